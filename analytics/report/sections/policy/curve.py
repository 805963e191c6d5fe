"""The share of rows that a policy selects against their rate, rule by rule, beside the model's."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ....core.arrays import Floats
from ....errors import DataError
from ....evaluation.ranking import RankedTotals
from ....explain.palette import BLUE, GREY
from ....messages import _
from ....policy.totals import Part, Totals
from ....stats.intervals import compute_rate
from ....study.study import Study
from ...all_rows import get_basis_label
from ...blocks import Block, Chart, Text
from ...charts.base import build_chart, escape_label
from ...charts.evaluation import PERCENT_FORMAT, build_amount_axis, build_axis, build_line_trace
from ...numbers import format_percent
from .wording import PolicyWording

_MODEL_SHARES = np.arange(2, 101) / 100  # the rate in fewer rows is mostly noise
_MARGIN = 0.2  # as a share of the rows


class ModelCurve(NamedTuple):
    """The model's ranking of the rows that the policy is measured on."""

    ranking: RankedTotals
    selects_highest: bool  # the selected rows are those with the highest scores
    row_ratio: float = 1.0  # the ranking's rows per row of the policy's figures, if only one is of a sample
    basis: str = ""  # then the label of the ranking's rows

    def label_text(self, text: str) -> str:
        return _("{label} ({basis})", label=text, basis=self.basis) if self.basis else text

    def compute_rates(self, row_counts: ArrayLike) -> Floats:
        """Return the rate or mean if the model selects `row_counts` rows. Tied rows count in proportion."""
        ranking, row_counts = self.ranking, np.multiply(row_counts, self.row_ratio)
        if self.selects_highest:
            return compute_rate(ranking.sum_top_rows(row_counts), row_counts)
        return compute_rate(
            ranking.totals[-1] - ranking.sum_top_rows(np.subtract(ranking.rows, row_counts)), row_counts
        )


def create_curve_wording(study: Study, part: Part | None = None) -> PolicyWording:
    """Return the wording for `part`, with the holdout for all rows, of which the model has seen most."""
    return PolicyWording.create(study, None if part == "all" else part)


def find_model_curve(wording: PolicyWording, study: Study) -> ModelCurve | None:
    """Return None if no model can be trained."""
    try:
        assessment = study.assessment
    except DataError:
        return None
    training = study.policy_evidence.training
    flags_highest = not training.flagged.rate < training.total.rate
    performance = assessment.training if wording.part == "training" else assessment.judged
    curve = ModelCurve(performance.ranking, flags_highest == wording.is_campaign)
    if bool(study.evaluation_counts) == bool(study.policy_counts):
        return curve
    row_ratio = performance.ranking.rows / wording.population.total.rows
    return curve._replace(row_ratio=row_ratio, basis=get_basis_label(study, study.evaluation_counts))


def list_policy_points(wording: PolicyWording) -> tuple[list[str], Totals]:
    """Return the name of each rule that flags more rows, and the rows that are selected once it is applied."""
    evidence = wording.evidence
    indices = np.flatnonzero(np.diff(evidence.running.rows, prepend=0))
    names, flagged = [evidence.policy.rules[index].name for index in indices], list(evidence.running[indices])
    if not wording.is_campaign:
        names, flagged = [_("No rule"), *names], [evidence.total - evidence.total, *flagged]
    return names, wording.select_rows(Totals.stack(flagged))


def describe_comparison(wording: PolicyWording, model: ModelCurve) -> str:
    """Return the model's rate on as many rows as the policy selects, as a sentence without its full stop."""
    selected, study = wording.select_rows(wording.evidence.flagged), wording.study
    values = {
        "share": format_percent(wording.population.compute_share(selected)),
        "rate": study.terms.rate,
        "model": model.label_text(study.policy_scale.format_value(float(model.compute_rates(selected.rows)))),
        "policy": wording.format_rate(selected),
    }
    if wording.is_campaign:
        return _(
            "At a contact rate of {share}, the {rate} is {policy} by the policy and {model} by the model", **values
        )
    return _("At an approval rate of {share}, the {rate} is {policy} by the policy and {model} by the model", **values)


def _select_plotted_shares(wording: PolicyWording) -> Floats:
    """Return the shares of selected rows that the policy's points span, and a margin beyond its last point."""
    flagged_shares = _MODEL_SHARES if wording.is_campaign else 1 - _MODEL_SHARES
    return _MODEL_SHARES[flagged_shares <= wording.population.compute_share(wording.evidence.flagged) + _MARGIN]


def _plot_curve(wording: PolicyWording, model: ModelCurve | None) -> Chart:
    population, (names, selected) = wording.population, list_policy_points(wording)
    policy = build_line_trace(wording.study.active_policy.name, population.compute_share(selected), selected.rate, BLUE)
    traces: list[dict[str, Any]] = [
        policy | {"mode": "lines+markers", "text": list(map(escape_label, names)), "marker": {"size": 8}}
    ]
    shares = _select_plotted_shares(wording)
    if model:
        traces.append(
            build_line_trace(model.label_text(_("Model")), shares, model.compute_rates(shares * population.total.rows))
        )
    traces.append(build_line_trace(_("At random"), shares[[0, -1]], [float(population.total.rate)] * 2, GREY, "dash"))
    share_label, rate_label = wording.selected_share_column.label, wording.selected_rate_column.label
    is_mean = wording.study.is_regression
    return build_chart(
        traces,
        _("{label}, rule by rule: {part}", label=rate_label, part=wording.part_title),
        xaxis=build_axis(share_label, **PERCENT_FORMAT),
        yaxis=build_amount_axis(rate_label)
        if is_mean
        else build_axis(rate_label, **PERCENT_FORMAT, rangemode="tozero"),
    )


def is_dividing(wording: PolicyWording) -> bool:
    """Return whether the policy flags some of the rows, but not all."""
    return bool(wording.evidence.flagged.rows and wording.evidence.approved.rows)


def build_curve(study: Study, part: Part | None = None) -> list[Block]:
    """Return the curve and its conclusion. It trains the model, and omits it if none can be trained."""
    wording = create_curve_wording(study, part)
    model = find_model_curve(wording, study)
    note = _(
        "Each point adds the next rule. The model's line takes the rows in the order of their scores, "
        "and rows with the same score in proportion."
    )
    lead = [Text(text=_("{text}.", text=describe_comparison(wording, model)))] if model and is_dividing(wording) else []
    return [*lead, _plot_curve(wording, model), *([Text(text=note, style="note")] if model else [])]
