"""The charts and tables of stability by period, for a model or a policy."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..evaluation.drift import MODERATE_PSI
from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS
from ..evaluation.stability.windows import Change, ChangeKind
from ..explain.palette import BLUE, GREY, ORANGE
from ..messages import Listing, _
from ..models.terminology import capitalize_first
from ..tables.related.local_days import describe_utc_columns
from .blocks import Block, Chart, Column, Format, Grid, Text
from .charts.stability import add_intervals, build_period_trace, plot_lines, plot_psi, plot_volume
from .numbers import format_intervals
from .stability_text import StabilityText

MAX_LISTED_CHANGES = 20
MAX_LISTED_FIELDS = 200
MAX_PLOTTED_FIELDS = 5


def _build_note(text: str) -> Text:
    return Text(text=text, style="note")


def _append_part(title: str, part: str) -> str:
    return _("{measure} ({part})", measure=title, part=part)


def _mark_rows(grid: Grid, are_marked: Sequence[bool]) -> Grid:
    return grid.model_copy(update={"alert_rows": [index for index, is_marked in enumerate(are_marked) if is_marked]})


def _build_grid(table: pd.DataFrame, columns: dict[str, Column], title: str) -> Grid:
    """Return a row per period of `table`, with those of `columns`, by name, that have a value."""
    shown = [(column, table[name]) for name, column in columns.items() if table[name].notna().any()]
    return Grid.from_columns([(Column(label=_("Period")), table.index), *shown], title)


class StabilityBlocks(StabilityText):
    @property
    def _is_percent(self) -> bool:
        return not self.study.is_regression

    def _build_rate_column(self, label: str) -> Column:
        return Column(label=label, format=self.scale.format)

    # Findings

    def build_change_grid(self, changes: Sequence[Change], with_conditions: bool = True) -> Grid:
        subjects = [
            self.format_subject(change)
            if change.kind == "field"
            else capitalize_first(self.format_subject(change, with_conditions))
            for change in changes
        ]
        return Grid.from_columns(
            [
                (Column(label=_("What changed")), subjects),
                (Column(label=_("In which periods")), [self.format_periods(change.periods) for change in changes]),
                (Column(label=_("How it changed"), wide=True), list(map(self.describe_change, changes))),
            ]
        )

    def build_conclusions(self, changes: Sequence[Change]) -> list[Block]:
        return [Text(text=_("{text}.", text=self.describe_conclusion(changes)), style="lead")]

    def build_warnings(self) -> list[Block]:
        return [Text(text=text, style="warning") for text in self.list_warnings()]

    def build_changes(self, changes: Sequence[Change]) -> list[Block]:
        blocks: list[Block] = [self.build_change_grid(changes[:MAX_LISTED_CHANGES])] if changes else []
        if len(changes) > MAX_LISTED_CHANGES:
            text = _(
                "These are the first {shown} of {count:,} changes. The tables of fields and rules mark them all.",
                shown=MAX_LISTED_CHANGES,
                count=len(changes),
            )
            blocks.append(_build_note(text))
        return blocks

    def build_notes(self) -> list[Block]:
        zone_notes = [str(describe_utc_columns(names))] if (names := self.study.utc_period_fields) else []
        return list(map(_build_note, [*zone_notes, *self.describe_method()]))

    # Periods

    def _plot_rates(self, table: pd.DataFrame, name: str, title: str, *other_traces: dict[str, Any]) -> Chart:
        trace = add_intervals(build_period_trace(name, table["rate"]), table["low"], table["high"])
        return plot_lines([trace, *other_traces], title, self._is_percent)

    @property
    def _selection_titles(self) -> tuple[str, str]:
        """The titles of the share of the rows that the policy selects, and of their rate."""
        if self.policy and self.policy.is_campaign:
            return _("Share selected"), _("{rate} among the selected", rate=self.rate_title)
        return _("Approval rate"), _("{rate} among the approved", rate=self.rate_title)

    def _plot_performance(self) -> Chart:
        table, traces = self.result.table, []
        metrics = {"mae": ("MAE", ORANGE)} if self.study.is_regression else {"auc": ("AUC", ORANGE), "ks": ("KS", BLUE)}
        for name, (label, colour) in metrics.items():
            trace = build_period_trace(_append_part(label, self.unseen_title), table[name], colour)
            traces.append(add_intervals(trace, table["auc_low"], table["auc_high"]) if name == "auc" else trace)
            training_name = _append_part(label, _("Training set"))
            traces.append(build_period_trace(training_name, table[f"training_{name}"], colour, "dot"))
        chart = plot_lines(traces, _("Average error (MAE)") if self.study.is_regression else _("AUC and KS"))
        chart.figure["layout"]["showlegend"] = True  # a single line must still say which rows it is of
        return chart

    def plot_policy(self) -> list[Chart]:
        table, (share_title, rate_title) = self.result.table, self._selection_titles
        rate_traces = [
            build_period_trace(_("All rows"), table["selected_rate"]),
            build_period_trace(_("Holdout set"), table["holdout_selected_rate"], BLUE, "dot"),
        ]
        return [
            plot_lines([build_period_trace(share_title, table["selected_share"], BLUE)], share_title, True),
            plot_lines(rate_traces, rate_title, self._is_percent),
        ]

    def plot_periods(self) -> list[Chart]:
        table = self.result.table
        charts = [plot_volume(table["rows"], _("Rows")), self._plot_rates(table, self.rate_title, self.rate_title)]
        if self.policy:
            return charts + self.plot_policy()
        return [*charts, self._plot_performance(), plot_psi({_("Score PSI"): table["score_psi"]}, _("Score PSI"))]

    def _list_policy_columns(self) -> dict[str, Column]:
        share_title, rate_title = self._selection_titles
        return {
            "selected_share": Column(label=share_title, format="percent"),
            "selected_rate": self._build_rate_column(rate_title),
            "holdout_selected_rate": self._build_rate_column(_append_part(rate_title, _("Holdout set"))),
        }

    def _list_model_columns(self) -> dict[str, Column]:
        metrics: dict[str, tuple[str, Format]] = {"auc": ("AUC", "fixed"), "ks": ("KS", "fixed")}
        if self.study.is_regression:
            metrics = {"mae": ("MAE", "amount"), "rmse": ("RMSE", "amount"), "r2": ("R²", "number")}
        columns = {"mean_score": self._build_rate_column(_append_part(_("Mean prediction"), self.unseen_title))}
        for prefix, part in (("", self.unseen_title), ("training_", _("Training set"))):
            for name, (label, format) in metrics.items():
                columns[prefix + name] = Column(label=_append_part(label, part), format=format)
        help = _("How far the scores' distribution is from the baseline's. Under 0.1 is stable, and over 0.25 is not.")
        return columns | {"score_psi": Column(label=_("Score PSI"), format="fixed", help=help)}

    def _add_interval_texts(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(interval=format_intervals(table["low"], table["high"], self.scale.format))

    def build_period_table(self) -> list[Block]:
        table, undated = self.result.table, self.result.undated
        if undated["rows"]:
            table = pd.concat([table, undated.to_frame(_("No period")).T])
        columns = {"rows": Column(label=_("Rows"), format="integer")}
        if table["unlabelled_rows"].any():
            help = _("These rows count in the volume and in PSI, and in no rate.")
            columns["unlabelled_rows"] = Column(label=_("Without an outcome"), format="integer", help=help)
        columns |= {
            "rate": self._build_rate_column(self.rate_title),
            "interval": Column(label=_("95% interval"), format="interval"),
        }
        columns |= self._list_policy_columns() if self.policy else self._list_model_columns()
        grid = _build_grid(self._add_interval_texts(table), columns, _("Figures by period"))
        return [grid, _build_note(self.describe_basis())]

    # Fields

    def _build_matrix(
        self, headers: list[tuple[Column, Any]], values: pd.DataFrame, format: Format, title: str
    ) -> Grid:
        """Return `headers` and then `values`, whose columns are periods. A period without a value is left out."""
        periods = values.dropna(axis="columns", how="all").items()
        columns = [(Column(label=str(label), format=format), column) for label, column in periods]
        return Grid.from_columns(headers + columns, title)

    def build_field_blocks(self) -> list[Block]:
        result, get_label = self.result, self.terms.get_label
        drifted, peaks = result.drifted_fields, result.psi.max()
        names = list(dict.fromkeys([*drifted, *peaks.sort_values(ascending=False, kind="stable").index]))
        blocks: list[Block] = []
        if names := names[: max(MAX_LISTED_FIELDS, len(drifted))]:
            verdicts = [
                _("Drifted") if name in drifted else _("Within chance") if peaks[name] >= MODERATE_PSI else _("Stable")
                for name in names
            ]
            headers = [
                (Column(label=_("Field")), list(map(get_label, names))),
                (Column(label=_("Stability")), verdicts),
            ]
            grid = self._build_matrix(headers, result.psi[names].T, "fixed", _("PSI of each field"))
            series = {get_label(name): result.psi[name] for name in names[:MAX_PLOTTED_FIELDS]}
            blocks += [
                plot_psi(series, _("The fields with the highest PSI")),
                _mark_rows(grid, [name in drifted for name in names]),
            ]
        if len(names) < len(peaks):
            text = _("The other {count:,} fields have a lower PSI, and did not drift.", count=len(peaks) - len(names))
            blocks.append(_build_note(text))
        if result.restating_fields:
            labels = Listing(map(get_label, result.restating_fields))
            blocks.append(_build_note(_("Not compared, since they follow from the period: {names}.", names=labels)))
        return blocks

    # Rules

    def list_rule_numbers(self) -> list[int]:
        """Return the rules' numbers: a policy's in its order, and a model's with those that changed first."""
        changed = {change.name for change in self.result.changes if not self.policy}
        return sorted(self.result.rule_numbers, key=lambda number: number not in changed)

    def _build_rule_matrix(self, column: str, kind: ChangeKind, format: Format, title: str) -> Grid:
        result, numbers = self.result, self.list_rule_numbers()
        values = result.rules[column]
        if kind == "rule_rate":
            values = values.where(result.rules[column.replace("rate", "rows")] >= MIN_HOLDOUT_ROWS)
        values = values.unstack().reindex(index=numbers, columns=result.periods.index)
        header = Column(label=_("Rule"), wide=not self.policy), list(map(self.format_rule, numbers))
        changed = {change.name for change in result.changes if change.kind == kind}
        return _mark_rows(self._build_matrix([header], values, format, title), [item in changed for item in numbers])

    def build_rule_matrices(self) -> list[Block]:
        study, numbers = self.study, self.result.rule_numbers
        if not numbers:
            return []
        column, part = "rate", _("All rows")
        if not self.policy:
            column, part = ("holdout_rate", _("Holdout set")) if len(study.holdout) else ("rate", _("Training set"))
        rate_title = _append_part(_("{rate} of each rule", rate=self.rate_title), part)
        blocks: list[Block] = [
            self._build_rule_matrix("hit_rate", "hit_rate", "percent", _("Hit rate of each rule")),
            self._build_rule_matrix(column, "rule_rate", self.scale.format, rate_title),
            _build_note(_("A rule with under {count} rows in a period has no figure there.", count=MIN_HOLDOUT_ROWS)),
        ]
        if not self.policy and len(numbers) < (count := len(study.evidence.table)):
            text = _("These are the {shown} leading or largest of {count:,} rules.", shown=len(numbers), count=count)
            blocks.append(_build_note(text))
        return blocks

    def build_rule_detail(self, number: int) -> list[Block]:
        """Return two charts and a table of one rule."""
        table, holdout = self.result.rules.loc[number], _("Holdout set")
        hit_title = _("Hit rate")
        part = _("All rows") if self.policy or len(self.study.split.holdout) else _("Training set")
        other_traces = (
            build_period_trace(holdout, table["holdout_rate"], BLUE, "dot"),
            build_period_trace(_("Whole table"), self.result.table["rate"], GREY, "dash"),
        )
        columns = {
            "rows": Column(label=_("Rows"), format="integer"),
            "hit_rate": Column(label=hit_title, format="percent"),
            "rate": self._build_rate_column(_append_part(self.rate_title, part)),
            "interval": Column(label=_("95% interval"), format="interval"),
            "holdout_rate": self._build_rate_column(_append_part(self.rate_title, holdout)),
        }
        return [
            plot_lines([build_period_trace(hit_title, table["hit_rate"], BLUE)], hit_title, True),
            self._plot_rates(table, part, self.rate_title, *other_traces),
            _build_grid(self._add_interval_texts(table), columns, self.format_rule(number)),
        ]
