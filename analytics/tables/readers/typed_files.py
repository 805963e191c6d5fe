"""Readers for the formats that store column types: Parquet, SPSS, Stata and SAS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy import pyreadstat

from ...messages import Listing, Message
from ..kinds import Kind
from ..limits import check_column_count, check_unpacked_size
from ..schema import format_label
from ..settings import ReadOptions
from ..snapshot import HASH_COLUMN, parse_origin
from ..specification import InputSpecification
from .files import FileFormat
from .source import CHUNK_CELLS, TableSource, deduplicate_names, translate_parser_errors

_MAX_BOUND = 1e300  # stands for SPSS's LOWEST and HIGHEST, since JSON has no infinity


def open_parquet(path: Path, in_memory: bool) -> TableSource:
    """Return a source that streams `path`. If `in_memory`, the limit on the unpacked size applies."""
    notes: list[Message] = []
    with translate_parser_errors(), pq.ParquetFile(path) as file:
        origin = parse_origin(file.schema_arrow)
        names = deduplicate_names(file.schema_arrow.names, notes)
        if in_memory:
            check_unpacked_size(file.metadata.num_rows * len(names) * 8)
            check_unpacked_size(sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))

    def iter_chunks() -> Iterator[pa.Table]:
        with translate_parser_errors(), pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16) as file:
            for batch in file.iter_batches(CHUNK_CELLS // max(1, len(names))):
                batch.validate(full=True)
                yield pa.Table.from_batches([batch]).rename_columns(names)

    if origin is None:
        return TableSource(names, iter_chunks(), notes, kinds=dict.fromkeys(names, "category"))
    if drawn := origin.row_filters:
        notes.append(
            Message(
                "The sample is from the {count:,} rows that pass the filters on {names}, and describes only those.",
                count=drawn.row_count,
                names=Listing(item.field for item in drawn.filters),
            )
        )
    # A database often keeps dates and numbers as text, so a snapshot's text is inferred as a CSV file's is.
    columns = [name for name in names if not (origin.is_sample and name == HASH_COLUMN)]
    return TableSource(columns, (chunk.select(columns) for chunk in iter_chunks()), notes, origin=origin)


def _apply_value_labels(column: pd.Series, labels: dict[Any, str], measure: str) -> pd.Series | None:
    """Return `column` with `labels` in place of its codes, or None for a quantity with only a few labelled values."""
    codes, values = pd.factorize(column, sort=True)
    labelled_count = sum(value in labels for value in values)
    if not labelled_count or labelled_count < (len(values) / 2 if measure in ("nominal", "ordinal") else len(values)):
        return None
    merged, names = pd.factorize(pd.Index([labels.get(value, "").strip() or format_label(value) for value in values]))
    categories = pd.Categorical.from_codes(merged[codes], names, ordered=measure == "ordinal")
    return pd.Series(categories).where(codes >= 0)


def _describe_variable(labels: dict[Any, str], ranges: list[dict[str, Any]], is_labelled: bool) -> InputSpecification:
    """Return a variable's value labels and user-missing values, which an export of its codes no longer holds."""
    bounds = [(entry["lo"], entry["hi"]) if isinstance(entry, dict) else (entry, entry) for entry in ranges]
    texts = {code: text.strip() for code, text in labels.items() if text.strip()}
    missing_codes = [low for low, high in bounds if low == high]
    missing_codes += [code for code in texts if any(low <= code <= high for low, high in bounds)]
    return InputSpecification(
        value_labels=tuple((format_label(code), text) for code, text in texts.items() if is_labelled),
        user_missing=tuple(
            dict.fromkeys([*map(format_label, missing_codes), *filter(None, map(texts.get, missing_codes))])
        ),
        missing_ranges=tuple((max(low, -_MAX_BOUND), min(high, _MAX_BOUND)) for low, high in bounds if low != high),
    )


def open_statistical(path: Path, file_format: FileFormat, options: ReadOptions) -> TableSource:
    encoding = options.encoding and options.encoding.replace("_", "-")
    read = getattr(pyreadstat, f"read_{file_format}")
    with translate_parser_errors():
        _, metadata = read(
            path, metadataonly=True, encoding=encoding, **({"user_missing": True} if file_format == "sav" else {})
        )
        check_column_count(metadata.number_columns)
        check_unpacked_size((metadata.number_rows or 0) * metadata.number_columns * 8)
        frame = read(path, encoding=encoding, dates_as_pandas_datetime=True)[0]
        labelled_names = []
        for name, labels in metadata.variable_value_labels.items():
            if (
                column := _apply_value_labels(frame[name], labels, metadata.variable_measure.get(name, ""))
            ) is not None:
                frame[name] = column
                labelled_names.append(name)
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    notes = []
    if labelled_names:
        notes.append(
            Message("Value labels stand in for the codes of {names}.", names=Listing(labelled_names, max_items=5))
        )
    if metadata.missing_ranges:
        notes.append(Message("The file's own missing values apply to {names}.", names=Listing(metadata.missing_ranges)))
    names = deduplicate_names(table.column_names, notes)
    specifications = {
        name: _describe_variable(
            metadata.variable_value_labels.get(variable, {}),
            metadata.missing_ranges.get(variable, []),
            variable in labelled_names,
        )
        for name, variable in zip(names, table.column_names, strict=True)
    }
    kinds: dict[str, Kind] = dict.fromkeys(names, "category")
    return TableSource(names, iter([table.rename_columns(names)]), notes, options, kinds, specifications=specifications)
