"""Each field's chi-square, ANOVA or correlation with the target, on all prepared rows and on the training rows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.frozen import Frozen
from ..errors import DataError
from ..messages import Message
from ..sql.expressions import build_case, build_lookup
from ..stats.anova import SumsOfSquares
from ..stats.counted_tests import CountedTest, CrossTable, GroupSums, Side
from ..stats.pair import convert_dates_to_days
from ..stats.variables import CategoricalVariable, to_tested_variable
from ..tables.formulas.primitives import cast_to_double
from ..tables.limits import MAX_CLASSES
from ..tables.schema import Field, format_label
from .engine import AllRows
from .moments import Count, build_offset, compute_centered_squares, find_centre, iter_batches, to_sum
from .query import ROWS, RowsQuery, join_field_indices

MAX_LEVELS = 200  # of a field whose categories are fetched; the database pools the others
_MAX_STORED_CELLS = 100_000  # of all fields together
_ALL, _TRAINING = 0, 1

type _Row = dict[str, Any]
type _Tests = dict[tuple[int, str], CountedTest | None]  # by scope and field


class RelationCounts(Frozen):
    """The tests by field. A field that cannot be tested is absent."""

    row_count: Count
    training_count: Count | None  # None: the database cannot repeat the partition
    tests: dict[str, CountedTest]
    training_tests: dict[str, CountedTest]  # without details


def describe_side(column: pd.Series, field: Field) -> Side:
    """Return what the sample's prepared `column` tells of `field`."""
    if field.is_categorical:
        return Side(field.name, field.categories)
    variable, centre = convert_dates_to_days(to_tested_variable(column)), find_centre(column, field)
    if isinstance(variable, CategoricalVariable):
        return Side(field.name, tuple(variable.get_labels()), centre)
    return Side(field.name, (), centre, variable.origin or ("1970-01-01" if field.kind == "date" else None))


class _Sums(NamedTuple):
    """The row count of a group, and the sums of its offsets from a centre and of their squares."""

    row_count: int
    total: float
    squares: float


def _sum_rows(rows: Iterable[_Row], name: str, columns: Sequence[str]) -> _Sums:
    count, total, squares = np.sum([[to_sum(row[column], name) for column in columns] for row in rows], axis=0)
    return _Sums(int(count), float(total), float(squares))


def _summarize_groups(
    groups: Sequence[_Sums], levels: Sequence[int], centre: float, by_field: bool
) -> CountedTest | None:
    counts = [group.row_count for group in groups]
    offsets, squares = (
        [group.total / group.row_count for group in groups],
        [compute_centered_squares(*group) for group in groups],
    )
    sums = SumsOfSquares(centre, np.array(counts, np.float64), np.array(offsets), np.array(squares))
    if len(groups) < 2 or np.isnan(sums.test.statistic):
        return None
    details = GroupSums(
        is_field_grouped=by_field,
        levels=tuple(levels),
        centre=centre,
        counts=tuple(counts),
        offsets=tuple(offsets),
        squares=tuple(squares),
    )
    return CountedTest(
        test="ANOVA",
        row_count=sum(counts),
        dof=len(groups) - 1,
        effect=sums.explained,
        statistic=sums.test.statistic,
        details=details,
    )


def _summarize_pooled_groups(rows: Sequence[_Row], name: str) -> CountedTest | None:
    """Return the ANOVA of groups of which only the sum of `ratio`, total² / count, is known."""
    sums, dof = _sum_rows(rows, name, ("n", "total", "squares")), max(int(row["last_rank"]) for row in rows) - 1
    whole = compute_centered_squares(*sums)
    if not whole or sums.row_count <= dof + 1:
        return None
    between = sum(to_sum(row["ratio"], name) for row in rows) - sums.total * (sums.total / sums.row_count)
    explained = min(max(between / whole, 0.0), 1.0)
    statistic = explained / dof / ((1 - explained) / (sums.row_count - dof - 1)) if explained < 1 else inf
    return CountedTest(test="ANOVA", row_count=sums.row_count, dof=dof, effect=explained, statistic=statistic)


def _summarize_pooled_cells(rows: Sequence[_Row]) -> CountedTest | None:
    """Return the chi-square test of cells of which only the sum of `ratio`, count² / row total, is known by class."""
    classes = pd.DataFrame(rows).astype({"n": float, "ratio": float}).groupby("y")[["n", "ratio"]].sum()
    level_count, row_count = max(int(row["last_rank"]) for row in rows), int(classes["n"].sum())
    if len(classes) < 2:
        return None
    phi_squared = max(0.0, float((classes["ratio"] / classes["n"]).sum()) - 1)
    return CountedTest(
        test="chi-square",
        row_count=row_count,
        dof=(level_count - 1) * (len(classes) - 1),
        effect=min(1.0, sqrt(phi_squared / (min(level_count, len(classes)) - 1))),
        statistic=row_count * phi_squared,
    )


def _sort_keys[Key](levels: Mapping[Key, int]) -> list[Key]:
    """Return the keys of `levels` in the sample's order, followed by those that it lacks."""
    return sorted(levels, key=lambda key: (levels[key] < 0, levels[key], key))


class _RelationCounter:
    def __init__(self, rows: AllRows, sides: Mapping[str, Side]) -> None:
        assert rows.source.selection
        self._rows, self._sides, self._fields = rows, sides, rows.source.fields
        self._target_field = rows.source.selection.target
        self._target = sides[self._target_field.name]
        self._has_classes = self._target_field.is_categorical
        self.has_partition = rows.source.has_repeatable_partition
        self._class_indices = {label: index for index, label in enumerate(self._target.labels)}
        self._max_levels = min(MAX_LEVELS, max(2, _MAX_STORED_CELLS // len(sides) // max(3, len(self._class_indices))))
        self.row_counts = [0, 0]  # by scope

    def _create_query(self) -> tuple[RowsQuery, dict[str, str]]:
        """Return a query, and its columns `h`, the holdout flag, and `y`: the class, or the offset of a number."""
        query, field = self._rows.create_query(), self._target_field
        outcome = query.define_target() if field.cuts else query.define_value(field.name)
        if not self._has_classes:
            outcome = build_offset(query.dialect, outcome, self._target.centre or 0)
        return query, {"y": outcome, "h": query.define_holdout() if self.has_partition else "0"}

    def _find_class(self, value: Any) -> int:
        return int(value) if self._target_field.cuts else self._class_indices.get(format_label(value), -1)

    def count_numbers(self, names: Sequence[str], stage: Message) -> _Tests:
        """Test the number and date fields `names`, and set `row_counts`."""
        (query, columns), aggregates = self._create_query(), {"n": "COUNT(*)"}
        for index, name in enumerate(names):
            value = f"v{index}"
            columns[value] = build_offset(query.dialect, query.define_number(name), self._sides[name].centre or 0)
            terms = {"total": value, "squares": f"{value} * {value}"}
            if not self._has_classes:
                outcome = build_case([(f"{value} IS NOT NULL", "y")])
                terms |= {"y_total": outcome, "y_squares": f"y * {outcome}", "products": f"y * {value}"}
            aggregates[f"{value}_n"] = f"COUNT({value})"
            aggregates |= {f"{value}_{key}": f"SUM({term})" for key, term in terms.items()}
        keys, limit = "y, h" if self._has_classes else "h", 2 * MAX_CLASSES + 1
        select_list = ", ".join(f"{text} AS {name}" for name, text in aggregates.items())
        select = f"SELECT {keys}, {select_list} FROM {ROWS} GROUP BY {keys} LIMIT {limit}"
        result = self._rows.fetch_aggregates(query, columns, select, stage)
        if len({row.get("y") for row in result}) > MAX_CLASSES:
            raise DataError(
                "In all rows, the target {name} has more than {limit} classes. Merge some, or choose another target.",
                name=self._target.name,
                limit=MAX_CLASSES,
            )
        tests: _Tests = {}
        summarize = self._summarize_classes if self._has_classes else self._summarize_products
        for scope, rows in ((_ALL, result), (_TRAINING, [row for row in result if not row["h"]])):
            self.row_counts[scope] = sum(int(row["n"]) for row in rows)
            for index, name in enumerate(names):
                present = [row for row in rows if row[f"v{index}_n"]]
                tests[scope, name] = summarize(present, f"v{index}", name) if present else None
        return tests

    def _summarize_classes(self, rows: Sequence[_Row], value: str, name: str) -> CountedTest | None:
        levels = {row["y"]: self._find_class(row["y"]) for row in rows}
        keys, columns = _sort_keys(levels), [f"{value}_{key}" for key in ("n", "total", "squares")]
        groups = [_sum_rows((row for row in rows if row["y"] == key), name, columns) for key in keys]
        return _summarize_groups(groups, [levels[key] for key in keys], self._sides[name].centre or 0, False)

    def _summarize_products(self, rows: Sequence[_Row], value: str, name: str) -> CountedTest | None:
        first, second = (
            _sum_rows(rows, name, (f"{value}_n", f"{prefix}_total", f"{prefix}_squares"))
            for prefix in (value, f"{value}_y")
        )
        if first.row_count < 3 or not (
            scale := sqrt(compute_centered_squares(*first)) * sqrt(compute_centered_squares(*second))
        ):
            return None
        products = sum(to_sum(row[f"{value}_products"], name) for row in rows)
        r = min(max((products - first.total * (second.total / first.row_count)) / scale, -1.0), 1.0)
        return CountedTest(test="correlation", row_count=first.row_count, dof=1, effect=r, statistic=r)

    def _build_category_select(self, query: RowsQuery, field_count: int) -> str:
        """Return a row per field, scope, class and category. Beyond `_max_levels`, the categories share one rank."""
        dialect, count = query.dialect, cast_to_double(query.dialect, "COUNT(*)")
        source = join_field_indices(dialect, field_count)
        value = build_lookup("f.field_", [f"v{index}" for index in range(field_count)])
        if self._has_classes:
            by_class, sums, totals, ratio = ", y", "", "", "n * n / size_"
        else:
            by_class, sums, ratio = "", ", SUM(y) AS total, SUM(y * y) AS squares", "total * (total / n)"
            totals = ", SUM(total) AS total, SUM(squares) AS squares"
        pooled_rank = f"CASE WHEN rank_ > {self._max_levels} THEN 0 ELSE rank_ END"
        return f"""WITH ponkan_values_ AS (SELECT f.field_, {value} AS value_, y, h {source}),
            ponkan_cells_ AS (
              SELECT field_, value_, h{by_class}, {count} AS n{sums} FROM ponkan_values_
              GROUP BY field_, value_, h{by_class}),
            ponkan_scopes_ AS (
              SELECT field_, scope_, value_{by_class}, SUM(n) AS n{totals}
              FROM ponkan_cells_ c CROSS JOIN (SELECT {_ALL} AS scope_ UNION ALL SELECT {_TRAINING}) s
              WHERE value_ IS NOT NULL AND (scope_ = {_ALL} OR h = 0) GROUP BY field_, scope_, value_{by_class}),
            ponkan_sizes_ AS (
              SELECT c.*, SUM(n) OVER (PARTITION BY field_, scope_, value_) AS size_ FROM ponkan_scopes_ c),
            ponkan_ranks_ AS (
              SELECT c.*, DENSE_RANK() OVER (PARTITION BY field_, scope_ ORDER BY size_ DESC, value_) AS rank_
              FROM ponkan_sizes_ c)
            SELECT field_, scope_{by_class}, MAX(rank_) AS last_rank, MIN({pooled_rank}) AS level_rank,
              MIN(CASE WHEN rank_ <= {self._max_levels} THEN value_ END) AS label, SUM({ratio}) AS ratio,
              SUM(n) AS n{totals}
            FROM ponkan_ranks_ GROUP BY field_, scope_{by_class}, {pooled_rank}"""

    def count_categories(self, names: Sequence[str], stage: Message) -> _Tests:
        """Test the category fields among `names`, and the numbers that have at most two values in the scope."""
        query, columns = self._create_query()
        for index, name in enumerate(names):
            value = query.define_value(name)
            columns[f"v{index}"] = (
                value if self._fields[name].is_categorical else query.functions.to_ordered_text(value)
            )
        groups = defaultdict(list)
        for row in self._rows.fetch_aggregates(query, columns, self._build_category_select(query, len(names)), stage):
            groups[int(row["scope_"]), names[int(row["field_"])]].append(row)
        return {
            key: self._summarize_categories(rows, key[1])
            for key, rows in groups.items()
            if self._fields[key[1]].is_categorical or max(row["last_rank"] for row in rows) <= 2
        }

    def _summarize_categories(self, rows: Sequence[_Row], name: str) -> CountedTest | None:
        if not all(row["level_rank"] for row in rows):
            return (
                _summarize_pooled_cells(rows)
                if self._has_classes
                else _summarize_pooled_groups(rows, self._target.name)
            )
        indices = {label: index for index, label in enumerate(self._sides[name].labels)}
        to_label = str if self._fields[name].is_categorical else lambda text: format_label(float(text))
        levels = {row["level_rank"]: indices.get(to_label(row["label"]), -1) for row in rows}
        ranks = _sort_keys(levels)
        if not self._has_classes:
            by_rank = {
                row["level_rank"]: _sum_rows([row], self._target.name, ("n", "total", "squares")) for row in rows
            }
            groups = [by_rank[rank] for rank in ranks]
            return _summarize_groups(groups, [levels[rank] for rank in ranks], self._target.centre or 0, True)
        classes = {row["y"]: self._find_class(row["y"]) for row in rows}
        keys, cells = _sort_keys(classes), {(row["level_rank"], row["y"]): int(row["n"]) for row in rows}
        if min(len(ranks), len(keys)) < 2:
            return None
        details = CrossTable(
            levels=tuple(levels[rank] for rank in ranks),
            classes=tuple(classes[key] for key in keys),
            counts=tuple(tuple(cells.get((rank, key), 0) for key in keys) for rank in ranks),
        )
        table = details.create_test(self._sides[name], self._target, 0.05).table
        return CountedTest(
            test="chi-square",
            row_count=int(table.total),
            dof=table.dof,
            effect=table.cramers_v,
            statistic=table.pearson,
            details=details,
        )


def count_relations(
    sample: pd.DataFrame, names: Sequence[str], private_names: Collection[str], rows: AllRows
) -> RelationCounts:
    """Test the fields `names` against the target. `sample` is `Study.prepared.frame`."""
    assert rows.source.selection
    target = rows.source.selection.target
    fields = {name: rows.source.fields[name] for name in names}
    sides = {name: describe_side(sample[name], field) for name, field in (fields | {target.name: target}).items()}
    counter = _RelationCounter(rows, sides)
    tests: _Tests = {}
    numbers = [name for name in names if not fields[name].is_categorical]
    # The first query runs even without numbers, since it counts the rows and limits the classes.
    for batch, stage in list(iter_batches(numbers)) or [((), Message("Counting the rows"))]:
        tests |= counter.count_numbers(batch, stage)
    grouped = [
        name
        for name in names
        if fields[name].is_categorical or (fields[name].kind == "number" and sample[name].nunique() <= 2)
    ]
    for batch, stage in iter_batches(grouped):
        tests |= counter.count_categories(batch, stage)

    def list_tests(scope: int) -> dict[str, CountedTest]:
        return {
            name: test if scope == _ALL and name not in private_names else test.but(details=None)
            for name in names
            if (test := tests.get((scope, name)))
        }

    return RelationCounts(
        row_count=counter.row_counts[_ALL],
        training_count=counter.row_counts[_TRAINING] if counter.has_partition else None,
        tests=list_tests(_ALL),
        training_tests=list_tests(_TRAINING) if counter.has_partition else {},
    )
