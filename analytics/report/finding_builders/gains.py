"""What the rows with the highest scores hold."""

from ...evaluation.assessment import assess
from ...evaluation.curves import GROUP_COUNT
from ...messages import _
from ...study.study import Study
from ..findings import ChartData, Gains
from ..numbers import format_percent
from ..sections import evaluation, profit
from ..sections.evaluation_shared import get_depth
from .segments import describe_total_outcome

STATED_DEPTHS = (0.1, 0.3, 0.5)


def _has_points(study: Study) -> bool:
    """Return whether the model is a scorecard for classes, on which a high probability is a low score."""
    return study.model.scorecard is not None and not study.is_regression


def _describe_depth(study: Study, depth: float) -> str:
    judged, scale = assess(study).judged, study.scale
    if judged.has_shares:
        values = {
            "depth": format_percent(depth, 0),
            "capture": format_percent(judged.ranking.compute_capture(depth), 0),
            "outcome": describe_total_outcome(study),
        }
        if _has_points(study):
            return _("The {depth} of rows with the fewest points hold {capture} of {outcome}", **values)
        return _("The top {depth} of rows by score hold {capture} of {outcome}", **values)
    return _(
        "The top {depth} of rows by score have {rate:a} of {value}, against {base} overall",
        depth=format_percent(depth, 0),
        rate=study.terms.rate,
        value=scale.format_value(judged.ranking.compute_top_mean(depth)),
        base=scale.format_value(judged.ranking.mean),
    )


def _build_cumulative_chart(study: Study) -> ChartData:
    depths, ranking = [index / GROUP_COUNT for index in range(GROUP_COUNT + 1)], assess(study).judged.ranking
    return ChartData(
        title=_("Share of {outcome}", outcome=describe_total_outcome(study)),
        labels=[format_percent(depth, 0) for depth in depths],
        series={_("By the model"): list(map(ranking.compute_capture, depths)), _("At random"): [*depths]},
        format="percent",
        category_title=_("Share of the rows, fewest points first")
        if _has_points(study)
        else _("Share of the rows, highest scores first"),
    )


def build_gains(study: Study) -> Gains | None:
    """Return the gains on the judged rows, or None if they cannot be ranked."""
    assessment, deciles = assess(study), evaluation.compute_gains(study)
    if deciles is None or len(assessment.training.ranking.scores) == 1:
        return None
    if assessment.judged.has_shares:
        chart = _build_cumulative_chart(study)
    else:
        chart = ChartData(
            title=_("{rate} by tenth of the rows, highest scores first", rate=study.terms.rate_title),
            labels=list(map(str, deciles.index)),
            series={study.terms.rate_title: deciles["rate"].tolist()},
            format=study.scale.format,
            highlighted=[0],
        )
    depth, row_count = get_depth(study), assessment.judged.ranking.rows
    statements = [_("{text}.", text=_describe_depth(study, other)) for other in STATED_DEPTHS if other != depth]
    statements += filter(None, [profit.describe_profit(study), profit.describe_assumptions(study)])
    headline, caption = _describe_depth(study, depth), _("On {count:,} rows that the model never saw.", count=row_count)
    if assessment.basis == "training":
        headline = _("{text} (on the training rows)", text=headline)
        caption = _("Rates and shares are of the training rows, so they may be optimistic.")
    return Gains(
        headline=headline,
        chart=chart,
        caption=caption,
        is_cumulative=assessment.judged.has_shares,
        statements=statements,
    )
