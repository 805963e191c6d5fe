"""The preparation as a list of steps in the order of application, each with its effect in rows or cells."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce

import pandas as pd

from ..errors import DataError
from ..messages import Listing, Message
from ..tables.formulas.derivation import append_columns
from ..tables.formulas.redaction import mask_private_constants
from ..tables.formulas.references import drop_formula
from ..tables.kinds import Kind
from ..tables.preparation.columns import PreparedColumns
from ..tables.preparation.effects import MissingCells, count_missing_cells
from ..tables.preparation.fields import infer_kind
from ..tables.preparation.formula_checks import list_formula_warnings
from ..tables.preparation.merges import MergedColumn, Merges, count_categories, resolve_merges
from ..tables.preparation.rows import RowStep, get_filter_values, select_rows
from ..tables.prepare import PreparedTable, build_target, prepare_categories
from ..tables.schema import format_label
from ..tables.settings import FieldChange, Formula, Preparation, RowFilter

KIND_NAMES = frozendict(
    {
        "number": Message("Number"),
        "category": Message("Category"),
        "ordered": Message("Ordered category"),
        "date": Message("Date"),
    }
)
ROLE_NAMES = frozendict(
    {
        "input": Message("Input"),
        "target": Message("Target"),
        "id": Message("ID"),
        "weight": Message("Weight"),
        "ignored": Message("Ignored"),
    }
)
_ABSENT_FIELD = Message("Not applied: the table has no such field.")
_NOT_CATEGORICAL = Message("Not applied: the field's type is not a category.")

type Undo = Callable[[Preparation], Preparation]


@dataclass(frozen=True, eq=False)
class PreparationStep:
    text: Message
    undo: Undo  # returns a preparation without this step
    field: str | None = None  # the field whose values `text` and `warning` quote
    count: int = 0  # the cells or rows that the step affects
    effect: Message | None = None  # `count` as a sentence
    warning: Message | None = None  # why the step, or a part of it, has no effect


def _make_field_undo(*names: str, **values: object) -> Undo:
    return lambda preparation: preparation.changing(*names, **values)


def _make_setting_undo(**values: object) -> Undo:
    return lambda preparation: preparation.but(**values)


def _remove_filter(row_filter: RowFilter, preparation: Preparation) -> Preparation:
    return preparation.but(filters=[other for other in preparation.filters if other != row_filter])


def _group_merges(merges: Merges) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for value, category in merges.items():
        groups.setdefault(category, []).append(value)
    return groups


def _count_cells(column: pd.Series, merges: Merges) -> Counter[str]:
    """Return the cell count of each category of `column` after `merges`."""
    counts: Counter[str] = Counter()
    for value, count in zip(column.cat.categories.tolist(), count_categories(column).tolist(), strict=True):
        counts[merges.get(value, value)] += count
    return counts


@dataclass(eq=False)
class _StepBuilder:
    """Holds the arguments of `build_preparation_steps`."""

    frame: pd.DataFrame
    preparation: Preparation
    target: str | None
    columns: PreparedColumns | None
    prepared: PreparedTable | None
    private_fields: Collection[str]

    def __post_init__(self) -> None:
        columns, self.column_names = self.columns, list(self.frame.columns)
        empty = pd.Series(index=self.frame.index, dtype=float)
        names = [formula.name for formula in self.preparation.formulas if formula.name not in self.frame]
        self.frame = columns.raw if columns else append_columns(self.frame, dict.fromkeys(names, empty))
        self.missing_cells: dict[str, MissingCells] = {}
        for change in self.preparation.changes:
            if columns and (name := change.name) in columns.fields and (change.kind or change.missing_codes):
                self.missing_cells[name] = count_missing_cells(
                    self.frame[name], columns.get_source(name), columns.fields[name], change.missing_codes
                )

    def quote_values(self, name: str, values: Iterable[str]) -> object:
        """Return `values` as a listing, or as a count if field `name` is private. Steps quote values only by this."""
        listing = Listing(values)
        return Message("({count:,} not shown)", count=len(listing.items)) if name in self.private_fields else listing

    def warn_unmatched(self, name: str, values: Sequence[str]) -> Message | None:
        return Message("No cell matches {values}.", values=self.quote_values(name, values)) if values else None

    def infer_default_kind(self, name: str) -> Kind:
        return self.columns.infer_default_kind(name) if self.columns else infer_kind(self.frame[name])

    def count_filled_cells(self, names: Iterable[str]) -> int:
        return sum(int(self.frame[name].count()) for name in names)

    def build_type_steps(self) -> Iterator[PreparationStep]:
        unchanged = Message("No effect: this is the type already.")
        groups: dict[tuple[str, Message | None], list[str]] = {}
        for change in self.preparation.changes:
            if change.kind and change.name not in self.frame:
                groups.setdefault((change.kind, _ABSENT_FIELD), []).append(change.name)
            elif change.kind:
                is_default = change.kind == self.infer_default_kind(change.name)
                groups.setdefault((change.kind, unchanged if is_default else None), []).append(change.name)
        for (kind, warning), names in groups.items():
            text = Message("Type set to {kind}: {names}", kind=KIND_NAMES[kind], names=Listing(names))
            if warning or not self.columns:
                yield PreparationStep(text, _make_field_undo(*names, kind=None), warning=warning)
                continue
            count, unreadable_count = (
                self.count_filled_cells(names),
                sum(self.missing_cells[name].unreadable_count for name in names),
            )
            effect = (
                Message(
                    "Cells converted: {count:,}, of which {lost:,} "
                    "{lost:does not fit and is|do not fit and are} missing.",
                    count=count,
                    lost=unreadable_count,
                )
                if unreadable_count
                else Message("Cells converted: {count:,}.", count=count)
            )
            yield PreparationStep(text, _make_field_undo(*names, kind=None), count=count, effect=effect)

    def build_role_steps(self) -> Iterator[PreparationStep]:
        is_target = Message("Not applied: the field is the target.")
        uses_target = Message("Not applied: the field would give the target away.")
        groups: dict[tuple[str, Message | None], list[str]] = {}
        for change in self.preparation.changes:
            if change.role:
                warning = _ABSENT_FIELD if change.name not in self.frame else None
                warning = uses_target if self.columns and change.name in self.columns.leaking_fields else warning
                groups.setdefault((change.role, is_target if change.name == self.target else warning), []).append(
                    change.name
                )
        for (role, warning), names in groups.items():
            text = Message("Role set to {role}: {names}", role=ROLE_NAMES[role], names=Listing(names))
            count = 0 if warning else self.count_filled_cells(names)
            effect = {
                "input": Message("Cells used as inputs: {count:,}.", count=count),
                "weight": Message("Rows with a weight: {count:,}.", count=count),
            }.get(role, Message("Cells kept out of the model: {count:,}.", count=count))
            yield PreparationStep(
                text, _make_field_undo(*names, role=None), None, count, None if warning else effect, warning
            )

    def build_missing_code_step(self, change: FieldChange) -> PreparationStep:
        name = change.name
        text = Message(
            "{name}: {values} counts as missing", name=name, values=self.quote_values(name, change.missing_codes)
        )
        step = partial(PreparationStep, text, _make_field_undo(name, missing_codes=()), name)
        if name not in self.missing_cells:
            return step(warning=None if name in self.frame else _ABSENT_FIELD)
        by_code = self.missing_cells[name].by_code
        count = sum(by_code.values())
        warning = self.warn_unmatched(name, [code for code, matches in by_code.items() if not matches])
        return step(count, Message("Cells made missing: {count:,}.", count=count), warning)

    def build_formula_step(self, formula: Formula) -> PreparationStep:
        name, columns = formula.name, self.columns
        undo = partial(drop_formula, name=name, column_names=self.column_names)

        def describe_formula(expression: str) -> Message:
            return Message("Formula: {name} = {expression}", name=name, expression=expression)

        if not columns:
            return PreparationStep(
                describe_formula(expression="…" if self.private_fields else formula.expression), undo, name
            )
        expression, results = columns.derivation.parse_expressions()[name], columns.raw[name]
        text = describe_formula(expression=mask_private_constants(formula, expression, self.private_fields))
        count = int(results.count())
        effect = Message("Cells computed: {count:,}; missing: {missing:,}.", count=count, missing=len(results) - count)
        warning = reduce(
            _join_sentences, list_formula_warnings(expression, results, columns, self.private_fields), None
        )
        return PreparationStep(text, undo, name, count, effect, warning)

    def build_spelling_steps(self) -> Iterator[PreparationStep]:
        merged = self.columns.merged.get(self.target or "") if self.columns else None
        if merged and merged.spelling_merges:
            name, counts = merged.field.name, _count_cells(merged.source, {})
            count = sum(counts[value] for value in merged.spelling_merges)
            text = Message("{name}: classes that differ only in case or spaces are merged", name=name)
            effect = Message("Cells changed: {count:,}.", count=count)
            yield PreparationStep(text, _make_setting_undo(merge_target_spellings=False), name, count, effect)

    def get_merged_column(self, change: FieldChange) -> MergedColumn | None:
        if not self.columns or change.name not in self.columns.fields:
            return None
        column, field = self.columns.frame[change.name], self.columns.fields[change.name]
        if change.name == self.target and field.kind == "number" and not self.preparation.target_cuts:
            with suppress(DataError):
                if build_target(column, field, self.preparation)[1].is_categorical:  # its numbers are its classes
                    return prepare_categories(column, change, "category", False)
        return self.columns.merged.get(change.name)

    def explain_unmerged(self, name: str) -> Message | None:
        return _ABSENT_FIELD if name not in self.frame else _NOT_CATEGORICAL if self.columns else None

    def build_merge_steps(self, change: FieldChange) -> Iterator[PreparationStep]:
        name, merged = change.name, self.get_merged_column(change)
        merges = merged.user_merges if merged else resolve_merges(change.merges, ())
        counts = _count_cells(merged.source, merged.spelling_merges) if merged else Counter()
        if not merges:
            text = Message("{name}: categories merged", name=name)
            yield PreparationStep(
                text, _make_field_undo(name, merges=()), name, warning=Message("No effect: no cell changes.")
            )
        for category, members in _group_merges(merges).items():
            text = Message(
                "{name}: {values} merged into {merged}",
                name=name,
                values=self.quote_values(name, members),
                merged=self.quote_values(name, [category]),
            )
            step = partial(PreparationStep, text, partial(_remove_merges, name, merges, category), name)
            if merged:
                count = sum(counts[value] for value in members)
                warning = self.warn_unmatched(name, [value for value in members if not counts[value]])
                yield step(count, Message("Cells changed: {count:,}.", count=count), warning)
            else:
                yield step(warning=self.explain_unmerged(name))

    def build_order_step(self, change: FieldChange) -> PreparationStep:
        name, merged = change.name, self.get_merged_column(change)
        order = list(dict.fromkeys(map(merged.get_category, change.order) if merged else change.order))
        text = Message("{name}: in the order {values}", name=name, values=self.quote_values(name, order))
        kind = change.kind
        if kind == "ordered" and name in self.frame:  # the type was set together with the order
            kind = "category" if self.infer_default_kind(name) in ("number", "date") else None
        step = partial(PreparationStep, text, _make_field_undo(name, order=(), kind=kind), name)
        if not merged:
            return step(warning=self.explain_unmerged(name))
        if merged.field.kind != "ordered":
            return step(warning=Message("No effect on the model: the field's type is not an ordered category."))
        count, present = int(merged.column.isin(order).sum()), set(merged.field.categories)
        warning = self.warn_unmatched(name, [value for value in order if value not in present])
        return step(count, Message("Cells ranked: {count:,}.", count=count), warning)

    def build_band_step(self) -> PreparationStep:
        name, cuts = self.target or "", sorted(set(self.preparation.target_cuts))
        text = Message("Band the target at {cuts}", cuts=self.quote_values(name, map(format_label, cuts)))
        step = partial(PreparationStep, text, _make_setting_undo(target_cuts=()), self.target)
        if not self.columns:
            return step()
        if name not in self.columns.fields or self.columns.fields[name].kind != "number":
            return step(warning=Message("Not applied: the target is not a number."))
        counts = count_categories(
            build_target(self.columns.frame[name], self.columns.fields[name], self.preparation)[0]
        )
        effect = Message("Rows in each band: {counts}.", counts=" / ".join(f"{count:,}" for count in counts))
        return step(int(counts.sum()), effect)

    def describe_filter(self, row_filter: RowFilter, values: Sequence[str]) -> Message:
        field = self.columns.fields.get(row_filter.field) if self.columns else None

        def quote_bound(value: float) -> object:
            text = str(pd.Timestamp(value, unit="s").date()) if field and field.kind == "date" else format_label(value)
            return self.quote_values(row_filter.field, [text])

        if values:
            test = Message(
                "{name} is one of {values}", name=row_filter.field, values=self.quote_values(row_filter.field, values)
            )
        elif row_filter.low is not None and row_filter.high is not None:
            test = Message(
                "{low} ≤ {name} ≤ {high}",
                name=row_filter.field,
                low=quote_bound(row_filter.low),
                high=quote_bound(row_filter.high),
            )
        elif row_filter.low is not None:
            test = Message("{name} ≥ {low}", name=row_filter.field, low=quote_bound(row_filter.low))
        elif row_filter.high is not None:
            test = Message("{name} ≤ {high}", name=row_filter.field, high=quote_bound(row_filter.high))
        else:
            test = Message("{name} has a value", name=row_filter.field)
        if row_filter.exclude:
            return Message("Drop the rows where {test}", test=test)
        return Message("Keep only the rows where {test}", test=test)

    def iter_row_steps(self) -> Iterator[RowStep]:
        if self.prepared:
            return iter(self.prepared.row_steps)
        return iter(select_rows(self.columns, self.preparation).steps if self.columns else ())

    def build_row_steps(self) -> Iterator[PreparationStep]:
        preparation, results = self.preparation, self.iter_row_steps()
        for row_filter in preparation.filters:
            values, unmatched = row_filter.categories, None
            if self.columns and values and row_filter.field in self.columns.fields:
                values, source = get_filter_values(row_filter, self.columns), self.columns.get_source(row_filter.field)
                present = set(source[source.isin(values)].unique())
                unmatched = self.warn_unmatched(row_filter.field, [value for value in values if value not in present])
            text = self.describe_filter(row_filter, values)
            yield _build_row_step(
                text, partial(_remove_filter, row_filter), next(results, None), row_filter.field, unmatched
            )
        if preparation.drop_duplicates:
            undo = _make_setting_undo(drop_duplicates=False)
            yield _build_row_step(Message("Drop duplicate rows"), undo, next(results, None))
        if preparation.most_missing is not None:
            text = Message("Drop the rows that are over {share:.0%} empty", share=preparation.most_missing)
            yield _build_row_step(text, _make_setting_undo(most_missing=None), next(results, None))

    def build_steps(self) -> list[PreparationStep]:
        changes = self.preparation.changes
        return [
            *self.build_type_steps(),
            *self.build_role_steps(),
            *(self.build_missing_code_step(change) for change in changes if change.missing_codes),
            *map(self.build_formula_step, self.preparation.formulas),
            *self.build_spelling_steps(),
            *(step for change in changes if change.merges for step in self.build_merge_steps(change)),
            *(self.build_order_step(change) for change in changes if change.order),
            *([self.build_band_step()] if self.preparation.target_cuts else []),
            *self.build_row_steps(),
        ]


def _join_sentences(first: Message | None, second: Message) -> Message | None:
    return Message("{first} {second}", first=first, second=second) if first else second


def _remove_merges(name: str, merges: Merges, category: str, preparation: Preparation) -> Preparation:
    return preparation.changing(name, merges=[pair for pair in merges.items() if pair[1] != category])


def _build_row_step(
    text: Message, undo: Undo, result: RowStep | None, field: str | None = None, warning: Message | None = None
) -> PreparationStep:
    if result is None or result.error:
        return PreparationStep(text, undo, field, warning=result.error.message if result and result.error else None)
    effect = Message(
        "Rows dropped: {count:,}; left: {left:,}.", count=result.dropped_count, left=result.remaining_count
    )
    if not (result.dropped_count or warning):
        return PreparationStep(text, undo, field, warning=Message("No effect: no row is dropped."))
    return PreparationStep(text, undo, field, result.dropped_count, effect, warning)


def build_preparation_steps(
    frame: pd.DataFrame,
    preparation: Preparation,
    target: str | None,
    columns: PreparedColumns | None,
    prepared: PreparedTable | None,
    private_fields: Collection[str] = (),
) -> list[PreparationStep]:
    """Return the steps of `preparation` on the raw table `frame`, in the order of application.

    `columns` and `prepared` are the preparation's results, each None if it failed. Without `columns`, the steps have no
    effects. The values of `private_fields` are counted, not quoted.
    """
    return _StepBuilder(frame, preparation, target, columns, prepared, private_fields).build_steps()
