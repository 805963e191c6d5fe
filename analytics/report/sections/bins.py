"""The bins of each field, and the fields by information value."""

from collections.abc import Iterable
from functools import reduce
from math import isnan

import numpy as np
import pandas as pd

from ...evaluation.bin_table import BinTable
from ...messages import Listing, _
from ...stats.bins.segmentation import MAX_AUTOMATIC_BINS, MIN_BIN_ROWS
from ...stats.bins.tally import BinTally
from ...tables.writers.csv_file import to_csv_bytes
from ..blocks import Block, Chart, Column, Format, Grid, Text
from ..charts.statistics import plot_bins
from ..numbers import format_cell
from ..verdict import join_sentences
lazy from ...study.study import Study

MAX_LISTED_CATEGORIES = 8
MAX_REPORTED_FIELDS, MAX_CHARTED_FIELDS = 12, 3  # the edited fields are reported as well
_STRENGTH_LIMITS = (0.02, 0.1, 0.3)

type _Columns = list[tuple[Column, object]]


def _get_format(study: Study) -> Format:
    return "amount" if study.is_regression else "percent"


def get_value_title(study: Study) -> str:
    title = study.terms.rate_title
    return study.terms.append_unit(title, study.target) if study.is_regression else title


def format_holdout_label(label: str) -> str:
    return _("{label} (holdout)", label=label)


def _build_strength_column(study: Study) -> Column:
    if study.is_regression:
        return Column(label="R²", format="fixed", help=_("The share of the target's variance that the bins explain."))
    help = _("Information value, as in credit scoring: under 0.02 is useless, over 0.3 is strong.")
    return Column(label="IV", format="fixed", help=help)


def _describe_strength(information_value: float) -> str:
    grades = _("useless"), _("weak"), _("medium"), _("strong")
    return grades[np.searchsorted(_STRENGTH_LIMITS, np.nan_to_num(information_value), "right")]


def _describe_trend(table: BinTable) -> str:
    """Return how the training rate or mean moves over the regular bins; empty for unordered categories."""
    values = table.training.values[: table.layout.regular_count]
    steps = np.diff(values[~np.isnan(values)])
    if table.layout.field.kind == "category" or not steps.any():
        return ""
    return _("rising") if (steps >= 0).all() else _("falling") if (steps <= 0).all() else _("not monotone")


def build_field_list(study: Study) -> list[Block]:
    """Return every input field by the strength of its bins."""
    tables, strength = study.bin_tables.values(), _build_strength_column(study)
    columns: _Columns = [
        (Column(label=_("Field")), [study.terms.get_label(name) for name in study.bin_tables]),
        (strength, [table.strength for table in tables]),
    ]
    if len(study.split.holdout):
        holdout = strength.model_copy(update={"label": format_holdout_label(strength.label)})
        columns.append((holdout, [table.holdout_strength for table in tables]))
    screening = study.screening.fields.reindex(list(study.bin_tables))
    if not study.is_regression:
        is_suspected = screening["suspicious"].eq(True) | screening["status"].eq("leak")
        grades = [
            _("possible leak") if is_leak else _describe_strength(table.strength)
            for table, is_leak in zip(tables, is_suspected, strict=True)
        ]
        columns.append((Column(label=_("Predictive power")), grades))
    columns += [
        (Column(label=_("Number of bins"), format="integer"), [len(table.shown_indices) for table in tables]),
        (Column(label=_("Trend")), [_describe_trend(table) or None for table in tables]),
        (Column(label=_("Bins")), [_("Edited") if table.settings.is_edited else _("Automatic") for table in tables]),
    ]
    notes: list[Block] = []
    if screening["information_value"].notna().any():
        columns.append((build_screening_column(), screening["information_value"]))
        text = _(
            "IV depends on the bins. The screening IV, also on the Ranking tab, is that of about ten equal bins, or of "
            "every category apart, so it includes some noise that these bins merge away."
        )
        notes.append(Text(text=text, style="note"))
    title = _("Fields by explained variance") if study.is_regression else _("Fields by information value")
    return [Grid.from_columns(columns, title), *notes]


def build_screening_column() -> Column:
    help = _(
        "Information value on about ten equal bins, or with every category apart: under 0.02 is useless, over 0.3 is "
        "strong. The Bins tab has the IV of each field's final bins."
    )
    return Column(label=_("Screening IV"), format="fixed", help=help)


def describe_bins(study: Study, table: BinTable) -> str:
    """Return a sentence on the range of the rate or mean over the bins, and on their strength."""
    values = table.training.values[table.training.rows > 0]
    names = {"field": study.terms.get_label(table.settings.field), "rate": study.terms.rate}
    if len(values) < 2:
        if table.settings.is_edited:
            return _("{field} has one bin, so it says nothing about the {rate}.", **names)
        return _("{field} stays in one bin: no division with this trend clearly changes the {rate}.", **names)
    text = _(
        "Over the bins of {field}, the {rate} runs from {low} to {high}.",
        low=format_cell(float(values.min()), _get_format(study)),
        high=format_cell(float(values.max()), _get_format(study)),
        **names,
    )
    figures = {"measure": _build_strength_column(study).label, "training": f"{table.strength:z.3f}"}
    if isnan(table.holdout_strength):
        return join_sentences(text, _("{measure}: {training} in training.", **figures))
    holdout = f"{table.holdout_strength:z.3f}"
    return join_sentences(
        text, _("{measure}: {training} in training, {holdout} on the holdout.", holdout=holdout, **figures)
    )


def _list_figure_columns(study: Study, table: BinTable, tally: BinTally) -> _Columns:
    """Return the columns of one partition, each with a last entry for the total."""

    def append_total(values: np.ndarray, total: float) -> np.ndarray:
        return np.append(values[table.shown_indices], total)

    is_training = tally is table.training
    columns: _Columns = [(Column(label=_("Rows"), format="integer"), append_total(tally.rows, tally.rows.sum()))]
    if is_training:
        columns.append((Column(label=_("Share"), format="percent"), append_total(tally.shares, 1)))
    if is_training and tally.is_rate:
        events = Column(label=_("Events"), format="integer", help=_("The number of {cases}.", cases=study.terms.cases))
        columns.append((events, append_total(tally.sums, tally.sums.sum())))
    value = Column(label=get_value_title(study), format=_get_format(study))
    columns.append((value, append_total(tally.values, tally.overall)))
    if tally.is_rate:
        help = _(
            "Weight of evidence: ln(the bin's share of the other rows / its share of the {cases}). It is positive "
            "where the {rate} is below average.",
            cases=study.terms.cases,
            rate=study.terms.rate,
        )
        parts = append_total(tally.information_values, tally.information_value)
        columns += [
            (Column(label="WOE", format="fixed", help=help), append_total(tally.woe, np.nan)),
            (_build_strength_column(study), parts),
        ]
    if is_training:
        return columns
    return [(item.model_copy(update={"label": format_holdout_label(item.label)}), cells) for item, cells in columns]


def _mark_pure_bins(table: BinTable) -> np.ndarray:
    is_pure = table.training.is_pure | (table.holdout.is_pure if table.holdout else False)
    return is_pure[table.shown_indices]


def build_bin_grid(study: Study, table: BinTable, is_exact: bool = False) -> Grid:
    """Return a row per bin and a total. With `is_exact`, a group lists every category."""
    labels = table.list_labels(None if is_exact else MAX_LISTED_CATEGORIES)
    marks = ["*" * bool(is_pure) for is_pure in _mark_pure_bins(table)]
    numbers = [f"{number}{mark}" for number, mark in enumerate(marks, 1)]
    field_title = study.terms.format_field_title(table.settings.field)
    columns: _Columns = [
        (Column(label="#"), [*numbers, ""]),
        (Column(label=field_title, wide=table.layout.field.is_categorical), [*labels, _("Total")]),
    ]
    for tally in filter(None, (table.training, table.holdout)):
        columns += _list_figure_columns(study, table, tally)
    return Grid.from_columns(columns)


def _list_bin_numbers(is_selected: np.ndarray) -> Listing:
    return Listing(np.flatnonzero(is_selected) + 1)


def build_bin_notes(study: Study, table: BinTable) -> list[Block]:
    """Return a note on the empty, small and pure bins of `table`; nothing if it has none."""
    rows, texts = table.training.rows[table.shown_indices], []
    if (rows == 0).any():
        texts.append(
            _("No training row is in bin {numbers}, so it has no figures.", numbers=_list_bin_numbers(rows == 0))
        )
    if (is_small := (rows > 0) & (rows < MIN_BIN_ROWS)).any():
        text = _(
            "Fewer than {limit} training rows are in bin {numbers}, so its figures are uncertain.",
            limit=MIN_BIN_ROWS,
            numbers=_list_bin_numbers(is_small),
        )
        texts.append(text)
    if _mark_pure_bins(table).any():
        text = _(
            "* Where the {rate} is 0% or 100%, WOE would be infinite. The WOE and IV shown add 0.5 to both counts.",
            rate=study.terms.rate,
        )
        texts.append(text)
    return [Text(text=reduce(join_sentences, texts), style="note")] if texts else []


def build_bin_chart(study: Study, table: BinTable) -> Chart:
    series = {_("Training"): table.training.values[table.shown_indices]}
    if table.holdout:
        series[_("Holdout")] = table.holdout.values[table.shown_indices]
    title = _("{rate} by {field}", rate=study.terms.rate_title, field=study.terms.get_label(table.settings.field))
    return plot_bins(table.list_labels(2), series, table.training.overall, title, _get_format(study))


def describe_method(study: Study) -> Text:
    text = _(
        "Automatic bins are chosen on the training rows only: up to {limit}, each clearly unlike its neighbours.",
        limit=MAX_AUTOMATIC_BINS,
    )
    if len(study.prepared.target.categories) > 2:
        text = join_sentences(text, _("The {cases} are compared with all other classes.", cases=study.terms.cases))
    return Text(text=text, style="note")


def _list_public_tables(study: Study) -> list[BinTable]:
    return [table for name, table in study.bin_tables.items() if name not in study.private_fields]


def _stack_grids(study: Study, tables: Iterable[BinTable]) -> pd.DataFrame:
    grids = [build_bin_grid(study, table, is_exact=True) for table in tables]
    header = [_("Field"), "#", _("Bin"), *(column.label for grid in grids[:1] for column in grid.columns[2:])]
    return pd.DataFrame([[grid.columns[1].label, *row] for grid in grids for row in grid.rows], columns=header).round(8)


def to_csv(study: Study) -> bytes:
    """Return the bins of every field that is not private, as one table."""
    return to_csv_bytes(_stack_grids(study, _list_public_tables(study)))


def build_blocks(study: Study) -> list[Block]:
    """Return the list of fields, and the bins of the strongest and the edited ones. A private field is only listed."""
    tables = [
        table
        for rank, table in enumerate(_list_public_tables(study))
        if table.settings.is_edited or (rank < MAX_REPORTED_FIELDS and len(table.shown_indices) > 1)
    ]
    lead = describe_bins(study, tables[0]) if tables else _("No field has bins that clearly differ.")
    blocks: list[Block] = [Text(text=lead, style="lead"), *build_field_list(study), describe_method(study)]
    for rank, table in enumerate(tables):
        label = study.terms.get_label(table.settings.field)
        title = _("{field}: edited bins", field=label) if table.settings.is_edited else label
        blocks += [build_bin_grid(study, table).model_copy(update={"title": title}), *build_bin_notes(study, table)]
        if rank < MAX_CHARTED_FIELDS:
            blocks.append(build_bin_chart(study, table))
    return blocks
