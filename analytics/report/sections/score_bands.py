"""A scorecard's bands of points, with the outcome in each band and at each cut-off."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...evaluation.score_bands import ScoreBands, accumulate_tally, compute_ks
from ...messages import _
from ...stats.bins.tally import BinTally
from ...study.study import Study
from ..blocks import Block, Column, Grid, Text
from ..charts.statistics import plot_bins
from ..numbers import format_percent
from ..verdict import join_sentences
from .bins import format_holdout_label, get_value_title
from .evaluation_shared import get_depth
from .profit import get_profit_kind

EXAMPLE_APPROVAL_RATE = 0.8


def is_lending(study: Study) -> bool:
    """Return whether rows are approved from the top score down. A named event other than a default is a campaign's."""
    if study.is_regression:
        return False
    is_undecided = study.terms.event_name is None and study.analysis.evaluation.profit_kind is None
    return is_undecided or get_profit_kind(study) == "lending"


@dataclass(frozen=True, eq=False)
class BandView:
    """The bands in the order of selection: the highest points first, but for a campaign the fewest first."""

    study: Study

    @cached_property
    def is_lending(self) -> bool:
        return is_lending(self.study)

    @cached_property
    def _order(self) -> slice:
        return slice(None, None, 1 if self.is_lending or self.study.is_regression else -1)

    def _reorder_bands(self, tally: BinTally) -> BinTally:
        return replace(tally, rows=tally.rows[self._order], sums=tally.sums[self._order])

    @cached_property
    def training(self) -> BinTally:
        return self._reorder_bands(self._bands.training)

    @cached_property
    def holdout(self) -> BinTally | None:
        return self._bands.holdout and self._reorder_bands(self._bands.holdout)

    @property
    def judged(self) -> BinTally:
        return self.holdout or self.training

    @cached_property
    def _bands(self) -> ScoreBands:
        assert self.study.score_bands
        return self.study.score_bands

    def _format_points(self, points: int) -> str:
        assert self.study.model.scorecard
        return self.study.model.scorecard.format_points(points)

    @cached_property
    def labels(self) -> list[str]:
        if not (floors := self._bands.floors.tolist()):
            return [_("any value")]
        inner = (
            self._format_points(low) + f" – {self._format_points(high - 1)}" * (high - 1 > low)
            for high, low in pairwise(floors)
        )
        return [f"≥ {self._format_points(floors[0])}", *inner, f"< {self._format_points(floors[-1])}"][self._order]

    def describe_cutoff(self, at_best_ks: bool = False) -> str:
        """Return the outcome at a band limit that the training rows choose; empty if there is none.

        It is the limit nearest to a typical share of the rows, or with `at_best_ks` that with the highest KS.
        """
        study, floors = self.study, self._bands.floors[self._order]
        if not len(floors) or (at_best_ks and study.is_regression):
            return ""
        depth = EXAMPLE_APPROVAL_RATE if self.is_lending else get_depth(study)
        losses = -compute_ks(self.training) if at_best_ks else np.abs(self.training.shares.cumsum() - depth)
        index = int(losses[:-1].argmin())
        if not (selected := accumulate_tally(self.judged)).rows[index]:
            return ""
        values = {
            "points": self._format_points(int(floors[index])),
            "share": format_percent(selected.rows[index] / selected.rows[-1]),
            "rate": study.terms.rate,
            "value": study.scale.format_value(selected.values[index]),
            "base": study.scale.format_value(self.judged.overall),
        }
        if study.is_regression:
            text = _(
                "A prediction of {points} or more selects {share} of the rows, with {rate:a} of {value} against {base} "
                "overall",
                **values,
            )
        elif self.is_lending:
            text = _(
                "Approving from {points} points up gives an approval rate of {share}, and {rate:a} of {value} against "
                "{base} overall",
                **values,
            )
        else:
            text = _(
                "A score under {points} points selects {share} of the rows, with {rate:a} of {value} against {base} "
                "overall",
                **values,
            )
        return text if self.holdout else _("{text} (on the training rows)", text=text)

    def _list_columns(self, tally: BinTally) -> list[tuple[Column, np.ndarray]]:
        study, selected = self.study, accumulate_tally(tally)
        format, rate = study.scale.format, study.terms.rate
        help = _("Over this band and those above it in the table.")
        share_label = _("Approval rate") if self.is_lending else _("Cumulative share")
        rate_label = _("{rate} if approved", rate=study.terms.rate_title)
        columns = [
            (Column(label=_("Rows"), format="integer"), tally.rows),
            (Column(label=get_value_title(study), format=format), tally.values),
            (Column(label=share_label, format="percent", help=help), selected.rows / selected.rows[-1]),
            (
                Column(
                    label=rate_label if self.is_lending else _("Cumulative {rate}", rate=rate), format=format, help=help
                ),
                selected.values,
            ),
        ]
        if tally.is_rate:
            help = _(
                "The gap between the shares of the {cases} and of the other rows, down to this band. The KS under "
                "Evaluation is the largest gap at any score, so it can be a little higher.",
                cases=study.terms.cases,
            )
            columns.append((Column(label="KS", format="fixed", help=help), compute_ks(tally)))
        return columns

    def build_grid(self, is_full: bool = True) -> Grid:
        """Return a row per band: with `is_full` for training beside holdout, and otherwise for `judged` alone."""
        study = self.study
        title = _("Predicted {field}", field=study.terms.target_label) if study.is_regression else _("Score band")
        columns: list[tuple[Column, object]] = [(Column(label=title), self.labels)]
        if not is_full:
            return Grid.from_columns([*columns, *self._list_columns(self.judged)])
        help = _("The average prediction for the band's training rows.")
        columns.append(
            (
                Column(
                    label=_("Predicted mean") if study.is_regression else _("Predicted"),
                    format=study.scale.format,
                    help=help,
                ),
                self._bands.predicted[self._order],
            )
        )
        columns += self._list_columns(self.training)
        for column, values in self._list_columns(self.holdout) if self.holdout else ():
            columns.append((column.model_copy(update={"label": format_holdout_label(column.label)}), values))
        return Grid.from_columns(columns)

    @property
    def chart_title(self) -> str:
        return _("{rate} by score band", rate=self.study.terms.rate_title)

    def describe_basis(self) -> str:
        text = _("The bands' limits are round numbers near the deciles of the training rows.")
        if self.training.is_rate:
            text = join_sentences(text, _("KS is measured at these limits, so its peak can be below the model's KS."))
        if self.holdout:
            return text
        return join_sentences(text, _("Rates and shares are of the training rows, so they may be optimistic."))


def build_blocks(study: Study) -> list[Block]:
    """Return the bands of the study's scorecard; nothing if every training row has the same score."""
    view = BandView(study)
    if len(view.labels) < 2:
        return []
    series = {_("Training"): view.training.values} | ({_("Holdout"): view.holdout.values} if view.holdout else {})
    example, note = view.describe_cutoff(), view.describe_basis()
    if view.holdout:
        example = example and _("{text} (on the holdout)", text=example)
        note = join_sentences(_("Columns that do not name the holdout are of the training rows."), note)
    return [
        Text(text=_("Score bands"), style="heading"),
        *([Text(text=_("{text}.", text=example))] if example else []),
        view.build_grid(),
        Text(text=note, style="note"),
        plot_bins(view.labels, series, view.training.overall, view.chart_title, study.scale.format),
    ]
