"""The joins of a training table: those of scoring, and the targets that are taken from later rows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from ..core.time_units import SECONDS_PER_DAY
from ..export.sql.joins import Customers, DatabaseTable, JoinBuilder
from ..export.sql.layout import JoinedColumn, QueryLayout
from ..sql.dialects import get_dialect
from ..sql.expressions import build_case
from ..sql.query import Columns, build_select_list
from ..tables.related.as_of import to_day
from ..tables.related.outcome_rules import OutcomeRule
from ..tables.related.plan import PlannedField, RecipePlan, TablePlan
from ..tables.related.settings import Summary
from ..tables.schema import Field
from ..tables.snapshot import HASH_COLUMN
from .source import RowSource


@dataclass(frozen=True, eq=False)
class _PartialLayout(QueryLayout):
    """A layout with part of a plan, whose columns keep the names that they have in the whole plan."""

    all_columns: frozendict[str, JoinedColumn] = field(default_factory=frozendict)

    @cached_property
    def joined_columns(self) -> frozendict[str, JoinedColumn]:
        return self.all_columns


def _extend_plan(source: RowSource) -> RecipePlan:
    """Return the plan with a table for each target alone. A collapsed customer keeps its lowest hash."""
    plan = source.plan
    tables = {table.name: table.restrict(plan.field_names) for table in plan.all_tables}
    outcomes = [
        tables[rule.table].but(fields=[PlannedField(name=name, source=rule.source, is_target=True)])
        for name, rule in source.outcome_rules.items()
    ]
    if collapse := plan.collapse and tables[plan.collapse.name]:
        hashes = Field(name=HASH_COLUMN, kind="number")
        lowest = PlannedField(name=HASH_COLUMN, source=hashes, summary=Summary(statistic="min"))
        collapse = collapse.but(fields=(*collapse.fields, lowest))
    return plan.but(tables=[*(tables[table.name] for table in plan.tables), *outcomes], collapse=collapse)


def describe_layout(source: RowSource) -> QueryLayout:
    plan = _extend_plan(source)
    as_of = None if plan.as_of_field else plan.as_of
    return QueryLayout((*source.origin.columns, HASH_COLUMN), plan, source.derivation, as_of)


def _restrict_layout(layout: QueryLayout, names: Collection[str]) -> QueryLayout:
    def restrict_table(table: TablePlan, kept_names: Collection[str]) -> TablePlan:
        return table.but(fields=[planned for planned in table.fields if planned.name in kept_names])

    tables = [table for whole in layout.plan.tables if (table := restrict_table(whole, names)).fields]
    collapse = layout.plan.collapse
    collapse = collapse and restrict_table(collapse, {*names, *(table.main_key for table in tables)})
    plan = layout.plan.but(tables=tables, collapse=collapse)
    return _PartialLayout(layout.columns, plan, layout.derivation, layout.as_of, all_columns=layout.joined_columns)


class _TrainingJoinBuilder(JoinBuilder):
    def __init__(self, source: RowSource, layout: QueryLayout, main: str) -> None:
        tables = {name: DatabaseTable(origin.table, origin.columns) for name, origin in source.related.items()}
        if source.plan.collapse:
            tables[source.plan.collapse.name] = DatabaseTable(main, layout.columns)
        super().__init__(layout, main, get_dialect(source.origin.dialect), tables)
        self._source = source

    def _find_rule(self, plan: TablePlan) -> OutcomeRule | None:
        return self._source.outcome_rules.get(plan.fields[0].name) if plan.fields else None

    def _build_blank_as_of(self, field: Field) -> str:
        as_of = self._source.plan.as_of
        if as_of is None:
            return super()._build_blank_as_of(field)
        return self._dialect.format_timestamp(to_day(as_of) * SECONDS_PER_DAY)

    def _build_activity(self, rule: OutcomeRule, plan: TablePlan) -> str:
        distance = "-age_"
        if plan.time_unit == "month":  # `age_` counts from the last complete month, and the period from the current one
            next_day = f"({self._functions.add_seconds('as_of_', str(SECONDS_PER_DAY))})"
            distance = f"{self._count_months(next_day)} - 1 - {self._count_months('as_of_')} - age_"
        return f"MAX(CASE WHEN {distance} BETWEEN 1 AND {rule.length:d} THEN {int(not rule.is_inactivity)} END)"

    def _build_outcome(self, rule: OutcomeRule, plan: TablePlan, value: str) -> str:
        """Return the aggregate of a customer's rows that `outcomes` computes for `rule`."""
        is_later = "age_ < 0" if plan.date_field else "1 = 1"
        match rule.kind:
            case "listed":
                return f"MAX(CASE WHEN {is_later}{' OR age_ IS NULL' if plan.date_field else ''} THEN 1 ELSE 0 END)"
            case "activity":
                return self._build_activity(rule, plan)
            case "agreed":
                return build_case([(f"MIN({value}) = MAX({value})", f"MAX({value})")])
            case "first":
                return f"MIN(CASE WHEN time_ = first_time_ THEN {value} END)"
        assert rule.source
        dialect = self._dialect
        event = (
            dialect.quote_string(rule.event)
            if rule.source.is_categorical
            else dialect.format_threshold(float(rule.event))
        )
        later_event, later_value = (
            f"MAX(CASE WHEN {condition} THEN {value} END)"
            for condition in (f"{is_later} AND {value} = {event}", is_later)
        )
        outcome = f"COALESCE({later_event}, {later_value})"
        is_at_risk = f"MAX(CASE WHEN age_ >= 0 AND {value} = {event} THEN 1 END) IS NULL"
        return build_case([(is_at_risk, outcome)]) if rule.is_lasting else outcome

    def _finish_outcome(self, rule: OutcomeRule, aggregate: str) -> str:
        """Return the target of the customer `c`. `aggregate` is NULL if it has no row."""
        if rule.kind == "listed":
            return build_case([(f"{aggregate} IS NULL", "0"), (f"{aggregate} = 1", "1")])
        if rule.last_as_of is None:
            return aggregate
        end = self._dialect.format_timestamp((to_day(rule.last_as_of) + 1) * SECONDS_PER_DAY)
        return build_case([(f"c.as_of_ < {end}", f"COALESCE({aggregate}, {int(rule.is_inactivity)})")])

    def _define_summaries(self, plan: TablePlan, table: DatabaseTable, customers: Customers) -> str:
        if (rule := self._find_rule(plan)) is None:
            return super()._define_summaries(plan, table, customers)
        rows, value_names = self._define_matches(plan, table, customers)
        names, value = [name for name, _expression in customers.id_expressions], next(iter(value_names.values()), "")
        ids = ", ".join(names)
        if rule.kind == "first":
            first_time = f"MIN(CASE WHEN age_ < 0 AND {value} IS NOT NULL THEN time_ END) OVER (PARTITION BY {ids})"
            rows = self._define_table("dated", f"SELECT m.*, {first_time} AS first_time_ FROM {rows} m")
        select = build_select_list(ids, [("a0_", self._build_outcome(rule, plan, value))])
        groups = self._define_table("outcomes", select, f"FROM {rows}", f"GROUP BY {ids}")
        return self._define_table(
            "targets",
            build_select_list(", ".join(f"c.{name}" for name in names), [("a0_", self._finish_outcome(rule, "g.a0_"))]),
            f"FROM {customers.name} c LEFT JOIN {groups} g ON {' AND '.join(f'g.{name} = c.{name}' for name in names)}",
        )

    def _list_results(self, plan: TablePlan, alias: str) -> Columns:
        if self._find_rule(plan) is None:
            return super()._list_results(plan, alias)
        return [(self._dialect.quote_identifier(self._layout.find_column(plan.fields[0].name)), f"{alias}.a0_")]


def join_training_tables(
    source: RowSource, layout: QueryLayout, main: str, names: Collection[str]
) -> tuple[str, list[str]]:
    """Return the name of the table `main` with the joined fields among `names`, and the definitions that it needs."""
    builder = _TrainingJoinBuilder(source, _restrict_layout(layout, names), main)
    return builder.define_joined_table(), builder.definitions
