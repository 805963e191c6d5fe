"""Scoring a file in bounded memory, with field checks and drift statistics."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from .core.atomic_files import write_atomically
from .core.progress import get_progress
from .core.threads import prefetch_items
from .errors import DataError
from .evaluation.field_checks import FieldCheck, FieldMonitor, UnseenValues, describe_check
from .evaluation.score_tallies import ScoreTally, ScoreTotals
from .messages import Listing, Message
from .models.encoding import EncodedInputs, encode_inputs
from .models.model import Model
from .models.prediction import Prediction
from .models.score_columns import choose_unused_names, get_score_columns, tabulate_scores
from .models.terminology import Terminology
from .tables.new_data.checks import TableCheck
from .tables.new_data.files import FileArgument, RelatedArgument, collect_files
from .tables.new_data.table import NewTable, make_unreliable_error, open_new_table
from .tables.readers.batches import Batch, read_batches
from .tables.schema import Field
from .tables.settings import ReadOptions
from .tables.writers.table_files import (
    choose_number_formats,
    write_csv_batches,
    write_excel_batches,
    write_parquet_batches,
)

OUTPUT_SUFFIXES = (".csv", ".parquet", ".xlsx")
PREVIEW_ROWS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreSummary(ScoreTotals):
    kind: str  # of the predictor
    columns: tuple[str, ...]  # the added columns, as named in the output
    default_columns: tuple[str, ...]  # their names where no column of the file has one of them
    terms: Terminology
    positive: str  # the class of interest; empty for a numeric target
    cutoff: float | None  # the model's
    unseen: dict[str, UnseenValues]  # by field, the target included; only those that have any
    fields: dict[str, FieldCheck]  # by tested field, and by column that a formula reads: with a fault, or in a policy
    preview: pd.DataFrame  # the first rows of the output
    notes: tuple[Message, ...]  # the reader's assumptions and skipped rows
    tables: tuple[TableCheck, ...]  # of the related tables, and of a collapsed main table
    as_of: date | None  # None if the model needs none, or each row has its own
    derived_columns: dict[str, str]  # the output's column for each derived field

    @property
    def is_regression(self) -> bool:
        return not self.terms.target.is_categorical

    @property
    def faults(self) -> list[FieldCheck]:
        """The checks of the fields that are empty, nearly all unseen, or on another scale."""
        return [check for check in self.fields.values() if check.status.is_fault]

    def describe_faults(self) -> list[Message]:
        """Return the faults of the related tables, and then those of the fields."""
        return [*(fault for check in self.tables for fault in check.faults), *map(describe_check, self.faults)]


def check_output_path(out: Path, suffixes: Sequence[str], *sources: Path) -> str:
    """Return the lower-case suffix of `out`. Raise `DataError` if it is not in `suffixes`, or `out` is a source."""
    if (suffix := out.suffix.lower()) not in suffixes:
        raise DataError(
            "The output's name, {name}, must end in one of: {endings}.", name=out.name, endings=Listing(suffixes)
        )
    if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
        raise DataError("The output would replace the file that is being scored. Give it another name.")
    return suffix


def score_file(
    model: Model,
    source: str | PathLike[str],
    out: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    related: RelatedArgument[FileArgument] = (),
    as_of: date | str | None = None,
    force: bool = False,
) -> ScoreSummary:
    """Write `source` to `out` with the derived fields and the columns of `Model.score`, and return a summary.

    Args:
        model: The model to score with.
        source: The file to score.
        out: The output file: .csv, .parquet or .xlsx. It is written atomically.
        options: How to read `source`; None detects the options.
        related: The files of the related tables: a list, matched by columns, or a mapping by table name.
        as_of: The as-of date of these rows, if the model has one.
        force: Report faults in the summary instead of raising.

    Raises:
        DataError: A file, a column or the as-of date is missing. Or, unless `force` is set, a tested field is empty,
            nearly all unseen or on another scale, or a related file does not cover the customers or the period.
            Nothing is written.
    """
    files, out = collect_files(source, options, related, as_of), Path(out)
    check_output_path(out, OUTPUT_SUFFIXES, files.path, *(file.path for file in files.related))
    table = open_new_table(model.scoring_recipe, files, model.list_tested_names(), model.target.name)
    return write_scores(model, table, out, force)


def write_scores(model: Model, table: NewTable, out: Path, force: bool) -> ScoreSummary:
    """Do as `score_file` for a `table` whose files are matched and joined."""
    if not force:
        table.require_reliable()
    suffix, scorer = out.suffix.lower(), BatchScorer(model, table)
    column_types = None if suffix == ".csv" else _detect_untested_types(model, table, suffix)
    with write_atomically(out) as temporary_path:
        batches = scorer.score_batches(column_types)
        if suffix == ".xlsx":
            # Writing is far slower than scoring, so a first pass finds each column's format and any fault.
            number_formats = choose_number_formats(batches)
            summary = scorer.build_summary(force)
            write_excel_batches(BatchScorer(model, table).score_batches(column_types), temporary_path, number_formats)
        else:
            (write_csv_batches if suffix == ".csv" else write_parquet_batches)(prefetch_items(batches), temporary_path)
            summary = scorer.build_summary(force)
    return summary


class BatchScorer:
    """Scores batches and accumulates their counts; no row is retained beyond the preview."""

    def __init__(self, model: Model, table: NewTable) -> None:
        self.model, self.table = model, table
        distributions = {distribution.field: distribution for distribution in model.distributions}
        self.tested_fields = [model.fields[index] for index in model.list_tested_fields()]
        # A policy tests its rules' results, so only the columns that they read are checked.
        self.monitors = {
            index: FieldMonitor(model.fields[index], distributions.get(index))
            for index in (() if model.policy else model.list_tested_fields())
        }
        self.source_monitors = [
            FieldMonitor(source, distribution)
            for distribution in model.source_distributions
            if (source := model.derivation.sources[distribution.field]) in table.derivation.sources
        ]
        self.derived_columns: dict[str, str] = {}
        self.tally = ScoreTally(model)
        self.columns = get_score_columns(model)
        self.preview = pd.DataFrame()
        self.notes = list(table.notes)

    @property
    def fields(self) -> tuple[Field, ...]:
        """The fields that scoring reads. Text in a numeric target, such as "pending", counts as no outcome."""
        target = tolerate_strays(self.model.target) if self.model.is_regression else self.model.target
        return *self.tested_fields, target

    def predict_batches(self, fields: Sequence[Field]) -> Iterator[tuple[Batch, EncodedInputs, Prediction]]:
        """Yield each batch of the table with its prediction. `fields` are read, and include `self.fields`."""
        for batch in prefetch_items(self.table.read_batches(fields, self.notes)):
            get_progress().report(Message("Scored {rows:,} rows", rows=int(batch.rows.index[0])))
            inputs = self.model.encode_inputs(batch.inputs)
            prediction = self.model.predict(inputs)
            for index, monitor in self.monitors.items():
                monitor.add_batch(batch.inputs[monitor.field.name], inputs.get_column(index))
            for monitor in self.source_monitors:
                encoded = encode_inputs(batch.inputs, [monitor.field]).get_column(0)
                monitor.add_batch(batch.inputs[monitor.field.name], encoded)
            self.derived_columns = {
                name: batch.columns[name] for name in self.table.derived_names if name in batch.columns
            }
            self.tally.add_batch(batch.inputs.get(self.model.target.name), inputs, prediction)
            yield batch, inputs, prediction

    def score_batches(self, column_types: Mapping[str, pa.DataType] | None) -> Generator[pd.DataFrame]:
        """Yield each batch of the table with its scores.

        Unless `column_types` is None, its columns and the tested number and date inputs are converted from text.
        """
        for batch, inputs, prediction in self.predict_batches(self.fields):
            rows = batch.rows if column_types is None else _convert_inputs(batch, self.tested_fields, column_types)
            scores = tabulate_scores(self.model, inputs, prediction, rows.index)
            self.columns = choose_unused_names(scores, rows.columns)
            result = pd.concat([rows, scores.set_axis(self.columns, axis=1)], axis=1)
            if self.preview.empty:
                self.preview = result.take(range(min(PREVIEW_ROWS, len(result))))
            yield result

    def build_summary(self, force: bool) -> ScoreSummary:
        """Raise `DataError` if a table or a field has a fault, unless `force` is set."""
        model, checks = self.model, {monitor.field.name: monitor.check_field() for monitor in self.monitors.values()}
        source_checks = (monitor.check_field() for monitor in self.source_monitors)
        checks |= {check.field.name: check for check in source_checks if model.policy or check.status.is_fault}
        unseen = {name: check.unseen for name, check in checks.items()}
        unseen[model.target.name] = self.tally.unseen_outcomes
        summary = ScoreSummary(
            **vars(self.tally.compute_totals()),
            kind=model.predictor.kind,
            columns=self.columns,
            default_columns=get_score_columns(model),
            terms=Terminology(model.target, model.positive, model.annotations.naming),
            positive="" if model.is_regression else model.classes[model.positive],
            cutoff=model.cutoff,
            unseen={name: values for name, values in unseen.items() if values.rows},
            fields=checks,
            preview=self.preview,
            notes=tuple(self.notes),
            tables=self.table.checks,
            as_of=self.table.as_of,
            derived_columns=self.derived_columns,
        )
        if not force and (faults := summary.describe_faults()):
            raise make_unreliable_error(faults)
        return summary


def tolerate_strays(field: Field) -> Field:
    """Return the number `field`, for which text that is no number counts as missing."""
    return field.but(specification=field.specification.but(strays_missing=True))


def _detect_untested_types(model: Model, table: NewTable, suffix: str) -> dict[str, pa.DataType]:
    """Return the type of each untested input whose text is all plain numbers or ISO dates. Any other stays text."""
    # A workbook has its own rule for numbers, which covers every column.
    types_by_kind = {"date": pa.timestamp("us")} | ({} if suffix == ".xlsx" else {"number": pa.float64()})
    tested = set(model.list_tested_fields())
    types = {
        field.name: types_by_kind[field.kind]
        for index, field in enumerate(model.fields)
        if index not in tested and field.kind in types_by_kind and table.rows is None
    }
    for batch in read_batches(table.main.path, (), table.main.reading) if types else ():
        get_progress().report(Message("Reading the table"))
        types = {
            name: column_type for name, column_type in types.items() if _can_cast(batch.rows.get(name), column_type)
        }
    return types


def _can_cast(column: pd.Series | None, column_type: pa.DataType) -> bool:
    if column is None or column.dtype != "str":
        return False
    try:
        _cast_text(column, column_type)
    except pa.ArrowInvalid:
        return False
    return True


def _cast_text(column: pd.Series, column_type: pa.DataType) -> np.ndarray:
    return pa.array(column.str.strip().replace("", None)).cast(column_type).to_numpy(zero_copy_only=False)


def _convert_inputs(batch: Batch, tested: Iterable[Field], column_types: Mapping[str, pa.DataType]) -> pd.DataFrame:
    """Return the rows of `batch` with typed columns. Missing codes, and text whose conversion is lossy, are kept."""
    rows = batch.rows.copy(deep=False)
    for name, column_type in column_types.items():
        rows[name] = _cast_text(rows[name], column_type)
    for field in tested:
        name, specification = batch.columns[field.name], field.specification
        is_lossy = (
            specification.bounded or specification.clock or specification.strays_missing or specification.value_labels
        )
        if not field.is_categorical and not is_lossy and pd.api.types.is_string_dtype(rows[name]):
            rows[name] = batch.inputs[field.name]
    return rows
