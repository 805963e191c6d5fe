"""Choosing a cut-off: the current one, and the chart of recall against precision."""

from analytics.evaluation import curves
from analytics.evaluation.assessment import assess
from analytics.explain.palette import BLUE, GREY
from analytics.messages import _
from analytics.report.blocks import Chart
from analytics.report.charts.base import build_chart
from analytics.report.charts.evaluation import HEIGHT, build_line_trace, build_share_axis
from analytics.study.study import Study


def get_effective_cutoff(study: Study) -> float:
    """Return the chosen cut-off or, if there is none, the one that the model's own predictions imply."""
    cutoff = study.analysis.evaluation.cutoff
    return assess(study).judged.equivalent_cutoff if cutoff is None else cutoff


def build_trade_off_chart(study: Study) -> Chart:
    """Return recall and precision at each cut-off, with the effective cut-off marked."""
    table, cutoff = curves.compute_cutoff_curve(assess(study).judged.ranking), get_effective_cutoff(study)
    cutoffs = table["cutoff"].to_numpy()
    traces = [
        build_line_trace(_("Recall"), cutoffs, table["recall"].to_numpy()),
        build_line_trace(_("Precision"), cutoffs, table["precision"].to_numpy(), BLUE),
        build_line_trace(_("Cut-off"), (cutoff, cutoff), (0, 1), GREY, "dash"),
    ]
    title = _("A lower cut-off catches more, with more false alarms")
    return build_chart(traces, title, HEIGHT, xaxis=build_share_axis(_("Cut-off")), yaxis=build_share_axis(""))
