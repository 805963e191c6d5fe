"""A rule's WHERE clause, which reads the raw columns without the helper columns of a scoring query."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache

from ...errors import DataError
from ...messages import _
from ...models.conditions import Condition
from ...models.model import Model
from ...models.tree import MIN_NODE_WEIGHT
from ...sql.dialects import Dialect, get_dialect
from ...sql.expressions import LINE_BREAK, TRUE, build_conjunction, build_in_test
from ...sql.query import InlineQuery, Query, finish_query
from ...tables.schema import Field
from ..raw_values import has_date_notation, has_number_notation, list_numeric_missing_codes
from .category_inputs import CategoryReader
from .conditions import ConditionWriter, add_missing_test, build_bound_tests
from .date_inputs import read_date
from .field_reader import FieldReader, read_input
from .inputs import RawColumn, format_literal
from .joins import RelatedNames, join_tables
from .layout import QueryLayout, describe_layout

_MAX_INLINE_LENGTH = 1_000  # characters; a longer condition on a formula becomes a subquery with helper columns


def where_clause(
    conditions: Iterable[Condition],
    fields: Sequence[Field] | Model,
    dialect: str = "duckdb",
    columns: Sequence[str] = (),
    *,
    as_of: date | None = None,
) -> str:
    """Return the text after WHERE that selects the rows that meet `conditions`.

    Args:
        conditions: The conditions of a rule.
        fields: The model, whose fields the conditions index. Without formulas and related tables, its fields suffice.
        dialect: A key of `DIALECTS`.
        columns: The table's column names as the database spells them, if known.
        as_of: As for `to_sql`. With related tables, the clause reads the result of `build_joined_query`.
    """
    if isinstance(fields, Model):
        return _build_clause(conditions, fields.fields, get_dialect(dialect), describe_layout(fields, columns, as_of))
    return _build_clause(conditions, fields, get_dialect(dialect), QueryLayout(tuple(columns)))


def list_rule_conditions(model: Model) -> list[tuple[int, tuple[Condition, ...]]]:
    """Return the number and the conditions of each rule that covers training rows; under boosting, the first trial's.

    Every line of a scorecard is listed, and every rule of a policy, which ignores the rules before it.
    """
    if model.policy:
        return [(rule.number, (rule.hit_condition,)) for rule in model.policy.rules]
    numbered = enumerate(model.numbered_rules, 1)
    return [
        (number, rule.conditions)
        for number, rule in numbered
        if model.scorecard or rule.counts.sum() >= MIN_NODE_WEIGHT
    ]


def rule_queries(
    model: Model,
    table: str,
    dialect: str = "duckdb",
    columns: Sequence[str] = (),
    *,
    related: RelatedNames | None = None,
    as_of: date | None = None,
) -> str:
    """Return a script with a SELECT for each of `list_rule_conditions`.

    The arguments are those of `to_sql`.
    """
    sql_dialect, layout = get_dialect(dialect), describe_layout(model, columns, as_of)
    source, definitions = join_tables(layout, table, sql_dialect, related)
    select = finish_query(f"SELECT * FROM {sql_dialect.quote_table(source)}", definitions)
    return "\n".join(
        f"-- {_('Rule {number}', number=number)}\n"
        f"{select} WHERE {_build_clause(conditions, model.fields, sql_dialect, layout)};\n"
        for number, conditions in list_rule_conditions(model)
    )


def _build_clause(
    conditions: Iterable[Condition], fields: Sequence[Field], dialect: Dialect, layout: QueryLayout
) -> str:
    tests = []
    for condition in conditions:
        field = fields[condition.field]
        if layout.is_computed(field.name):
            tests.append(_build_computed_test(condition, fields, dialect, layout))
        else:
            build_test = _build_category_test if field.is_categorical else _build_range_test
            tests.append(build_test(condition, RawColumn(field, layout.find_column(field.name), dialect)))
    return build_conjunction(tests, wrap_lines=True).replace(LINE_BREAK, "\n")


def _build_computed_test(condition: Condition, fields: Sequence[Field], dialect: Dialect, layout: QueryLayout) -> str:
    """Return `condition` on a formula or on a related table's field."""

    def build_test(query: Query) -> str:
        reader = FieldReader(query, layout, is_clause=True)
        return query.build_scalar(ConditionWriter(reader, fields).write_condition(condition))

    if dialect.name == "hive":  # it has no scalar expression with helper columns
        return build_test(InlineQuery(dialect))
    with suppress(DataError):  # an error other than the length limit recurs below
        return build_test(InlineQuery(dialect, _MAX_INLINE_LENGTH))
    return build_test(Query("t", dialect, layout.reserved_names))


@lru_cache(maxsize=256)
def _create_category_reader(field: Field, name: str, dialect: Dialect) -> CategoryReader:
    return CategoryReader(RawColumn(field, name, dialect))


def _build_category_test(condition: Condition, column: RawColumn) -> str:
    reader = _create_category_reader(column.field, column.name, column.dialect)
    codes = condition.categories or frozenset()
    if not condition.or_missing:
        return reader.build_membership_test(codes)
    others = set(range(len(column.field.categories))) - codes
    return f"({reader.build_membership_test(others)}) IS NOT TRUE" if others else TRUE


def _can_compare_directly(column: RawColumn) -> bool:
    """Return whether `column` needs no parsing: training had plain values, and the database is strictly typed."""
    specification = column.specification
    has_notation = has_date_notation if column.field.kind == "date" else has_number_notation
    notations = specification.clock, specification.is_flag, specification.serial_dates
    missing_markers = specification.missing_words, specification.missing_ranges
    return column.functions.is_strictly_typed and not (
        has_notation(column.field) or any((*notations, *missing_markers))
    )


def _build_range_test(condition: Condition, column: RawColumn) -> str:
    field, dialect, is_direct = column.field, column.dialect, _can_compare_directly(column)
    if field.kind == "date" and has_date_notation(field) and dialect.name != "hive":
        value = column.read_in_subquery(read_date)
    else:
        value = column.value if is_direct else read_input(column)[0]
    tests = build_bound_tests(value, condition, field, dialect) if condition.low < condition.high else None
    if tests and condition.or_missing and not is_direct:  # avoids a second copy of the parsing expression
        return f"({' AND '.join(tests)}) IS NOT FALSE"
    codes = [format_literal(code, field, dialect) for code in list_numeric_missing_codes(field)] if is_direct else []
    if codes and tests is not None and not condition.or_missing:
        tests.append(build_in_test(value, codes, is_negated=True))
    return add_missing_test(value, tests, condition.or_missing, build_in_test(value, codes) if codes else "")
