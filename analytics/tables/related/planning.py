"""Resolving a recipe against its loaded tables, and building the study's table from the result."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...core.arrays import Indices
from ...errors import DataError
from ...messages import Message, speaking
from ..inference.targets import suggest_target
from ..readers.reading import Table
from ..schema import Field
from .aggregation import compute_fields
from .as_of import compute_as_of_days, to_day
from .collapsing import build_collapsed_frame, describe_collapse
from .column_roles import find_outcome_column
from .field_planning import FieldPlanner
from .loading import LoadedTable, LoadedTables
from .local_days import list_utc_columns, localize_table
from .outcome_rules import OutcomeRule
from .outcomes import Outcome, compute_activity_target, compute_column_target, compute_listed_target
from .plan import RecipePlan
from .relations import JoinedTable, join_table
from .reports import AsOfRequiredError, JoinReport, TimeZoneRequiredError, name_table
from .settings import Recipe, RelatedTable
from .sources import infer_source_field, with_local_time
from .summaries import describe_activity, make_unique_name


@dataclass(eq=False)
class ResolvedRecipe:
    """A recipe's plan and reports, and the targets that it takes from later rows."""

    main: Table  # appended and collapsed
    plan: RecipePlan = RecipePlan()  # noqa: RUF009
    reports: tuple[JoinReport, ...] = ()
    error: DataError | None = None  # the first, with its table's name
    target: str | None = None  # the field that the recipe offers as the target
    outcomes: dict[str, pd.Series] = field(default_factory=dict)
    event_flags: frozenset[str] = frozenset()  # the outcomes in which 1 is the event
    tables: dict[str, JoinedTable] = field(default_factory=dict)
    outcome_rules: dict[str, OutcomeRule] = field(default_factory=dict)  # of `outcomes` and a collapsed table's target

    def record_rule(self, name: str, table: str, outcome: Outcome) -> pd.Series:
        """Record the rule of the field `name`, which is taken from `table`, and return its values."""
        values, rule = outcome
        self.outcome_rules[name] = rule.but(table=table)
        return values


class _Resolver:
    def __init__(self, loaded: LoadedTables, recipe: Recipe, target: str | None) -> None:
        self.loaded, self.recipe, self.target = loaded, recipe, target
        self.result = ResolvedRecipe(loaded.main)
        self.reports = [table.report for table in loaded.tables]
        self.collapse_report = loaded.collapse.report if loaded.collapse else None
        self.as_of_field: Field | None = None
        self.as_of_days: Indices | None = None  # of each row of `result.main`
        self.as_of_error: DataError | None = None
        self.is_as_of_in_utc = False

    def resolve_choices(self) -> ResolvedRecipe:
        self._read_as_of()
        if self.recipe.collapse and self.loaded.collapse and self.collapse_report and not self.collapse_report.error:
            try:
                self._collapse_main(self.loaded.collapse, self.recipe.collapse)
            except DataError as error:
                self.collapse_report = self.collapse_report.with_error(error)
        if not (self.collapse_report and self.collapse_report.error):
            self._plan_tables(self._join_tables())
        result = self.result
        result.reports = tuple(filter(None, (self.collapse_report, *self.reports)))
        errors = (name_table(report.name, report.error) for report in result.reports if report.error)
        result.error = next(errors, result.error)
        result.plan = RecipePlan(
            tables=tuple(report.plan for report in self.reports if report.plan),
            collapse=self.collapse_report.plan if self.collapse_report else None,
            as_of=self.recipe.as_of,
            as_of_field=self.as_of_field,
        )
        return result

    def _read_as_of(self) -> None:
        main, name, collapse = self.loaded.main, self.recipe.as_of_column, self.loaded.collapse
        if name is None:
            self.as_of_days = np.full(len(main.frame), to_day(self.recipe.as_of)) if self.recipe.as_of else None
            return
        try:
            frame = localize_table(replace(main, frame=main.frame.filter([name])), self.recipe.time_zone).frame
            if name not in frame or (source := infer_source_field(frame[name])).kind != "date":
                raise DataError("The main table has no dates in {name}. Choose another as-of column.", name=name)
            # Where a value lacks its own offset, the least one gives the earliest day, which admits no later row.
            column, source = frame[name], with_local_time(source, self.recipe.time_zone)
            self.is_as_of_in_utc = bool(list_utc_columns(frame))
            source = source.but(
                specification=source.specification.but(utc_offsets=source.specification.utc_offsets[:1])
            )
            codes = collapse.staged.index.codes if collapse and collapse.staged else None
            self.as_of_field, self.as_of_days = source, compute_as_of_days(column, source, self.recipe.as_of, codes)
        except DataError as error:
            self.result.error = self.as_of_error = error.with_traceback(None)

    def _check_as_of(self, report: JoinReport) -> None:
        assert report.plan
        if report.plan.needs_as_of and self.as_of_days is None:
            raise self.as_of_error or AsOfRequiredError(report.name, report.plan.as_of_reason)
        utc_names = [name for name in report.plan.compared_columns if name in report.utc_columns]
        if report.plan.needs_as_of and self.is_as_of_in_utc and self.as_of_field:
            utc_names.append(self.as_of_field.name)
        if utc_names and self.recipe.time_zone is None:
            raise TimeZoneRequiredError(report.name, utc_names[0])

    def _check_outcome_table(self, name: str) -> None:
        """Raise unless the table `name`, which has only later rows, defines the activity target."""
        if not (activity := self.recipe.activity_target) or activity.table != name:
            raise DataError("No row is on or before the as-of date. Choose a later one.")

    def _collapse_main(self, loaded: LoadedTable, settings: RelatedTable) -> None:
        assert loaded.staged and loaded.report.key
        frame, index, key = self.loaded.main.frame, loaded.staged.index, loaded.report.key
        first_rows = index.find_first_rows()
        as_of_days = None if self.as_of_days is None else self.as_of_days[first_rows]
        table = join_table(loaded, settings, np.arange(len(index), dtype=np.int32), as_of_days, True)
        target = self.target if self.target in table.value_columns else table.outcome_column
        if target is None and self.recipe.activity_target is None:
            target = suggest_target(frame[table.value_columns], allow_quantities=False)
            target = target if target and frame[target].nunique() == 2 and target == frame.columns[-1] else None
        self.collapse_report = report = FieldPlanner(table, [key], target, target is not None).plan_table()
        self._check_as_of(report)
        assert report.plan
        is_kept = table.timeline.kept_counts > 0
        collapsed = build_collapsed_frame(frame[key].take(first_rows), table.rows, report.plan)
        for planned in (planned for planned in report.plan.fields if planned.is_target and planned.source):
            assert planned.source
            outcome = compute_column_target(table.rows, planned.source, frame[planned.source.name])
            collapsed[planned.name] = self.result.record_rule(planned.name, report.name, outcome)
            self.result.target = planned.name
        self.collapse_report = describe_collapse(report, is_kept)
        self.as_of_days = None if as_of_days is None else as_of_days[is_kept]
        main, collapsed = self.loaded.main, collapsed[is_kept].reset_index(drop=True)
        hashes = None if main.hashes is None else main.hashes[first_rows][is_kept]
        self.result.main = replace(main, frame=collapsed, hashes=hashes, offsets={})
        rows = replace(table.rows, codes=table.rows.codes[is_kept], as_of_days=self.as_of_days)
        self.result.tables[settings.name] = replace(table, rows=rows, report=report)

    def _join_tables(self) -> dict[int, JoinedTable]:
        frame, joined = self.result.main.frame, {}
        has_outcome = bool(self.recipe.activity_target or self.result.target or find_outcome_column(frame))
        for number, (table, settings) in enumerate(zip(self.loaded.tables, self.recipe.tables, strict=True)):
            if table.staged is None or table.report.error:
                continue
            try:
                index, main_key = table.staged.index, table.report.main_key
                if main_key not in frame:
                    raise DataError("The main table has no column {name}. Choose another key.", name=main_key)
                codes = index.find_codes(frame[main_key]) if self.collapse_report else index.codes
                joined[number] = join_table(table, settings, codes, self.as_of_days, has_outcome)
            except DataError as error:
                self.reports[number] = table.report.with_error(error)
        return joined

    def _find_target(self, joined: dict[int, JoinedTable]) -> tuple[int | None, str | None]:
        """Return the index of the table that holds the target, if any does, and the target's name."""
        frame = self.result.main.frame
        if self.target in frame:
            return None, self.target
        flags = {number: table for number, table in joined.items() if table.report.relation == "flag"}
        flag_names = {number: make_unique_name(table.settings.name, frame.columns) for number, table in flags.items()}
        for number, table in joined.items():
            if self.target == flag_names.get(number, "") or (
                number not in flags and self.target in table.value_columns
            ):
                return number, self.target
        if (outcome := self.result.target or find_outcome_column(frame)) or self.recipe.activity_target:
            return None, outcome
        for number, table in joined.items():
            if number not in flags and (outcome := table.outcome_column) and outcome not in frame:
                return number, outcome
        if self.target:  # a formula, which may rest on a list of who left, but leaves any other flag an input
            flags = {number: table for number, table in flags.items() if table.is_leaver_list or table.is_all_later}
        best = max(flags, key=lambda number: flags[number].is_leaver_list, default=None)
        return (None, None) if best is None else (best, flag_names[best])

    def _plan_tables(self, joined: dict[int, JoinedTable]) -> None:
        result = self.result
        target_number, target = self._find_target(joined)
        used_names = list(result.main.frame.columns)
        for number, table in joined.items():
            reserved_names = [target] if target and number != target_number else []
            report = FieldPlanner(table, used_names + reserved_names, target, number == target_number).plan_table()
            assert report.plan
            used_names += (planned.name for planned in report.plan.fields)
            try:
                self._check_as_of(report)
                if report.relation == "summary" and table.is_all_later and number != target_number:
                    self._check_outcome_table(report.name)
                self.result.tables[report.name] = replace(table, report=report)
                report = self._add_outcome(table, report) if number == target_number else report
            except DataError as error:
                report = report.with_error(error)
            self.reports[number] = report
        if activity := self.recipe.activity_target:
            self._add_activity(make_unique_name(describe_activity(activity), used_names))

    def _add_outcome(self, table: JoinedTable, report: JoinReport) -> JoinReport:
        assert report.plan
        result, planned = self.result, report.plan.fields[-1]
        result.target = planned.name
        if planned.source:
            sample = table.sample.frame[planned.source.name]
            outcome = compute_column_target(table.rows, planned.source, sample)
            result.outcomes[planned.name] = result.record_rule(planned.name, report.name, outcome)
            return report
        outcome = compute_listed_target(table.rows)
        result.outcomes[planned.name] = outcomes = result.record_rule(planned.name, report.name, outcome)
        result.event_flags |= {planned.name}
        if count := int(np.count_nonzero(outcomes.isna() & (table.rows.codes >= 0))):
            return report.but(
                Message("Customers who had left by the as-of date, and so have no target: {count:,}.", count=count)
            )
        return report

    def _add_activity(self, name: str) -> None:
        activity, result = self.recipe.activity_target, self.result
        assert activity
        result.target, result.event_flags = name, result.event_flags | {name}
        try:
            if (table := result.tables.get(activity.table)) is None:
                raise DataError("The target is activity in this table, which is not joined. Choose another target.")
            last_date = table.report.last_date
            outcome = compute_activity_target(table.rows, activity, to_day(last_date) if last_date else 0)
            result.outcomes[name] = result.record_rule(name, activity.table, outcome)
        except DataError as error:
            result.error = result.error or name_table(activity.table, error)


def resolve_recipe(loaded: LoadedTables, recipe: Recipe, target: str | None) -> ResolvedRecipe:
    """Resolve the open choices of `recipe`. `target` is the user's choice, if any. Errors are returned, not raised."""
    with speaking(recipe.language):
        return _Resolver(loaded, recipe, target).resolve_choices()


def build_table(resolved: ResolvedRecipe) -> Table:
    """Return the main table with the fields of every related table."""
    if resolved.error:
        raise resolved.error.with_traceback(None)
    main = resolved.main.frame
    columns = {str(name): column for name, column in main.items()}
    for plan in resolved.plan.tables:
        columns |= compute_fields(resolved.tables[plan.name].rows, plan)
    frame = pd.DataFrame(columns | resolved.outcomes, copy=False)
    frame.attrs = main.attrs
    return replace(resolved.main, frame=frame)
