"""The fields that a joined table adds."""

from collections.abc import Collection

from ...messages import Listing, Message
from ..kinds import Kind
from ..values.alignment import normalize_name
from .column_roles import has_leaving_name, has_reason_name, is_known_ahead
from .plan import PlannedField, TablePlan
from .relations import JoinedTable
from .reports import JoinReport
from .settings import Summary
from .summaries import (
    describe_summary,
    list_valid_statistics,
    make_unique_name,
    prefix_name,
    propose_summaries,
    propose_windows,
)

_MAX_LATEST_CATEGORIES = 200  # beyond it, text is free text


class FieldPlanner:
    """Plans one table's fields, with names in the current language that differ from `used_names`."""

    def __init__(self, table: JoinedTable, used_names: Collection[str], target: str | None, holds_target: bool) -> None:
        """`holds_target` says that the study's `target` is this table's flag or column."""
        self.table, self.report, self.sources = table, table.report, table.rows.staged.fields
        self._used_names, self._fields = list(used_names), list[PlannedField]()
        self._target = target if holds_target else None
        self._columns = [name for name in self.sources if not target or normalize_name(name) != normalize_name(target)]
        if table.outcome_column and table.report.relation == "lookup" and holds_target:
            self._columns = [name for name in self._columns if not has_reason_name(name)]

    def plan_table(self) -> JoinReport:
        """Return the table's report with its plan."""
        report, rows = self.report, self.table.rows
        assert report.relation and report.key and report.main_key
        if report.relation == "flag":
            self._add_field(self._target or report.name, is_target=self._target is not None)
        else:
            if report.relation == "lookup":
                self._add_lookups(self._columns)
            elif report.is_collapse:
                attributes = self._find_attributes()
                self._add_lookups(attributes)
                self._add_summaries([name for name in self._columns if name not in attributes])
            else:
                self._add_summaries(self._columns)
            if self._target:
                self._add_field(self._target, source=self.sources[self._target], is_target=True)
        plan = TablePlan(
            name=report.name,
            relation=report.relation,
            key=report.key,
            main_key=report.main_key,
            has_ambiguous_keys=rows.staged.index.is_ambiguous,
            key_case=rows.staged.key_case,
            has_letter_keys=rows.staged.index.has_letters,
            date_field=rows.date_field,
            time_unit=rows.time_unit,
            history=self.table.timeline.history,
            fields=tuple(self._fields),
        )
        return self.report.but(plan=plan)

    def _add_field(self, name: str, **values: object) -> None:
        self._used_names.append(name := make_unique_name(name, self._used_names))
        self._fields.append(PlannedField.from_values(name=name, **values))

    def _find_attributes(self) -> list[str]:
        """Return the columns of a collapsed table that are looked up: all but the numbers that vary for a customer."""
        rows, sample = self.table.rows, self.table.sample
        names = [name for name in self._columns if name != self.report.date_column]
        skipped = {*sample.id_columns, *sample.unreadable_date_columns}
        numbers = [name for name in names if self.sources[name].kind == "number" and name not in skipped]
        values = map(rows.staged.get_column, numbers)
        flags = rows.aggregate([f"CAST(MIN({value}) <> MAX({value}) AS INTEGER)" for value in values])
        varying = {name for name, is_varying in zip(numbers, flags, strict=True) if is_varying.any()}
        return [name for name in names if name not in varying or name in sample.date_columns]

    def _add_lookups(self, names: list[str]) -> None:
        sample, omitted = self.table.sample, []
        dates = {*sample.date_columns, *sample.unreadable_date_columns}
        event_dates = {name for name in names if name in dates and not is_known_ahead(name)}
        event_dates = set() if self.table.settings.date_column == "" else event_dates - {self.report.date_column}
        has_leaving_date = any(map(has_leaving_name, event_dates))
        for name in names:
            source = self.sources[name]
            cannot_hide_later = name in event_dates and source.kind != "date"
            if cannot_hide_later or (has_leaving_date and has_reason_name(name)):
                omitted.append(name)
                continue
            is_taken = make_unique_name(name, self._used_names) != name
            field_name = prefix_name(self.report.name, name) if is_taken else name
            self._add_field(field_name, source=source, hides_later=name in event_dates)
        if omitted:
            self.report = self.report.but(
                Message(
                    "Left out, since they may tell of events after the as-of date: {names}.", names=Listing(omitted)
                )
            )
        if self.report.relation == "lookup" and self.report.duplicate_key_count:
            self.report = self.report.but(
                Message(
                    "Where a key has several rows, the latest counts, and a value on which they disagree is missing."
                )
            )
        if self.report.relation == "lookup" and self.report.later_row_count:
            self.report = self.report.but(
                Message(
                    "Rows whose {name} is after the as-of date are left out. If that date moves with a customer's "
                    "activity, the gaps give the outcome away: export the table as it was on the as-of date.",
                    name=self.report.date_column,
                )
            )

    def _add_summaries(self, names: list[str]) -> None:
        settings, sample, rows = self.table.settings, self.table.sample, self.table.rows
        is_dated = rows.date_field is not None
        kinds: dict[str, Kind] = {
            name: "category" if name in sample.id_columns else self.sources[name].kind
            for name in names
            if name not in sample.date_columns and not (is_dated and name in sample.unreadable_date_columns)
        }
        plain = [name for name in kinds if name not in sample.id_columns]
        numbers = [name for name in plain if kinds[name] == "number"]
        categories = [name for name in plain if name not in numbers]
        categories = [name for name in categories if sample.frame[name].nunique() <= _MAX_LATEST_CATEGORIES]
        windows = settings.windows
        if windows is None or not is_dated:
            windows = propose_windows(self.table.timeline.history or 0, rows.time_unit)
        windows = tuple(sorted(set(windows)))
        defaults = propose_summaries(numbers, categories, windows, rows.time_unit if is_dated else None)
        self.report = self.report.but(windows=windows, summary_columns=tuple(kinds.items()))

        def is_valid(summary: Summary) -> bool:
            has_window = is_dated if summary.window else summary.statistic != "change"
            has_column = summary.column is None or summary.column in kinds
            statistics = list_valid_statistics(kinds.get(summary.column or ""), is_dated)
            return has_window and has_column and summary.statistic in statistics

        invalid_names = []
        for summary in dict.fromkeys([*(item for item in defaults if item not in settings.removed), *settings.added]):
            name = describe_summary(summary, rows.time_unit)
            if is_valid(summary):
                name = name if self.report.is_collapse else prefix_name(settings.name, name)
                self._add_field(name, source=self.sources.get(summary.column or ""), summary=summary)
            else:
                invalid_names.append(name)
        if invalid_names:
            self.report = self.report.but(
                Message(
                    "These summaries do not fit the table, and are left out: {names}.", names=Listing(invalid_names)
                )
            )
        summarised = {summary.column for summary in defaults}
        if omitted := [name for name in numbers + categories if name not in summarised]:
            self.report = self.report.but(
                Message(
                    "The table has too many columns to summarise them all. Left out: {names}.", names=Listing(omitted)
                )
            )
