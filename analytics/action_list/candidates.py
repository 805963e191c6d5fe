"""The rows of a file as candidates for an action list: scored once, and spooled to disk for each selection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.arrays import Codes, Floats, Mask
from ..core.temporary_files import TemporaryDirectory
from ..errors import DataError
from ..messages import Listing
from ..models.coverage import find_end_nodes
from ..models.encoding import EncodedInputs
from ..models.model import Model
from ..models.prediction import Prediction
from ..models.score_columns import REASON_COLUMNS
from ..models.scorecard import Characteristic, Scorecard
from ..scoring import BatchScorer, ScoreSummary, tolerate_strays
from ..tables.new_data.table import NewTable
from ..tables.readers.batches import Batch
from ..tables.schema import Field
from ..tables.values.alignment import match_columns, normalize_name
from ..tables.values.encoding import encode_categories, encode_numbers
from .customer_ids import IdKeys, compute_id_keys, format_ids, suggest_id_column

LOW_REASON_COLUMNS = tuple(f"low_{name}" for name in REASON_COLUMNS)  # for a list of the lowest amounts
_SPOOL_NAME = "candidates.arrow"


@dataclass(frozen=True, eq=False)
class Candidates:
    table: NewTable
    fields: tuple[Field, ...]  # those that were read
    columns: tuple[str, ...]  # of the file, and the derived fields
    id_column: str | None
    value_column: str | None
    scores: ScoreSummary  # of every row of the file
    row_count: int  # of the candidates
    directory: TemporaryDirectory  # holds the spool, and is deleted when this object is collected

    def iter_batches(self, *columns: str) -> Iterator[pd.DataFrame]:
        """Yield the candidates, with the `columns` of `_tabulate_candidates`; by default all."""
        with pa.OSFile(str(self.directory.path / _SPOOL_NAME)) as file:
            for batch in pa.ipc.open_stream(file):
                yield (batch.select(columns) if columns else batch).to_pandas(use_threads=False)

    def read_rows(self, indices: Sequence[int]) -> pd.DataFrame:
        """Return the file's rows at `indices`, in that order, as the file wrote them."""
        index = pd.Index(indices)
        batches = self.table.read_batches(self.fields)
        return pd.concat(batch.rows[index.get_indexer(batch.rows.index) >= 0] for batch in batches).loc[index]


def scan_candidates(
    model: Model,
    table: NewTable,
    id_column: str | None,
    value_field: Field | None,
    *,
    preferred_id_column: str | None = None,
    eligible_rows: Mask | None = None,
    force: bool = False,
) -> Candidates:
    """Score `table`, and spool the rows that `eligible_rows` marks; all of them by default.

    Without `id_column`, the ID is in `preferred_id_column` if the file has it, and is otherwise detected.
    `value_field` holds each customer's value. `force` is as for `score_file`.
    """
    if not force:
        table.require_reliable()
    scorer, directory = BatchScorer(model, table), TemporaryDirectory()
    fields = {field.name: field for field in scorer.fields}
    if value_field:
        name = match_columns(dict.fromkeys([*fields, *table.derived_names]), [value_field.name]).get(
            value_field.name, value_field.name
        )
        if (value_field := fields.setdefault(name, tolerate_strays(value_field.but(name=name)))).kind != "number":
            raise _create_value_error(name)
    writer, row_count, has_values, value_column = None, 0, False, None
    with directory.guard_writes() as path, pa.OSFile(str(path / _SPOOL_NAME), "wb") as file:
        for batch, inputs, prediction in scorer.predict_batches(list(fields.values())):
            if writer is None:
                columns = tuple(batch.rows.columns)
                if value_field:
                    value_column = _find_value_column(batch, value_field.name)
                id_column = _choose_id_column(model, table, batch, id_column, preferred_id_column, value_column)
            frame = _tabulate_candidates(model, batch, inputs, prediction, id_column, value_field)
            has_values |= bool(frame["value"].notna().any())
            frame = frame if eligible_rows is None else frame[eligible_rows[frame["row"]]]
            spooled = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
            writer = writer or pa.ipc.new_stream(file, spooled.schema)
            writer.write_table(spooled)
            row_count += len(frame)
        if value_column and not has_values:
            raise _create_value_error(value_column)
        scores = scorer.build_summary(force)
    return Candidates(table, tuple(fields.values()), columns, id_column, value_column, scores, row_count, directory)


def _create_value_error(name: str) -> DataError:
    return DataError("The value column {name} holds no numbers. Choose a numeric column.", name=name)


def _find_value_column(batch: Batch, name: str) -> str:
    if name not in batch.columns:
        raise DataError(
            "The table has no column {name}, and the model holds no such derived field. Choose one of: {names}. "
            "To store a derived field, train with --value.",
            name=name,
            names=Listing(batch.rows.columns, max_items=30),
        )
    return batch.columns[name]


def _require_column(columns: Sequence[str], name: str) -> str:
    if name not in (matches := match_columns(columns, [name])):
        raise DataError(
            "The table has no column {name}. Choose one of: {names}.", name=name, names=Listing(columns, max_items=30)
        )
    return matches[name]


def _choose_id_column(
    model: Model, table: NewTable, batch: Batch, chosen: str | None, preferred: str | None, value_column: str | None
) -> str | None:
    columns = list(batch.rows.columns)
    if chosen is not None:
        if (column := _require_column(columns, chosen)) == value_column:
            raise DataError("{name} cannot be both the ID and the value. Choose another column.", name=column)
        return column
    preferred = table.key or preferred
    if preferred and (column := match_columns(columns, [preferred]).get(preferred, "")) not in ("", value_column):
        return column
    used_names = {normalize_name(field.name) for field in (*model.fields, model.target)}
    used_names |= {normalize_name(batch.columns.get(name, name)) for name in table.derived_names}
    excluded_names = [name for name in columns if name == value_column or normalize_name(name) in used_names]
    return suggest_id_column(batch.rows, excluded_names)


def _find_segments(model: Model, inputs: EncodedInputs, prediction: Prediction) -> Codes:
    """Return each row's rule in the first member. Without one: -1 minus the tree node that spreads the row, or 0."""
    member = model.first_member
    rules = prediction.rules if member is model.predictor else member.predict(inputs, model.loss, model.smoothing).rules
    if member.tree is None or rules.all():
        return rules
    return np.where(rules > 0, rules, -1 - find_end_nodes(member.tree, inputs))


def _tabulate_candidates(
    model: Model,
    batch: Batch,
    inputs: EncodedInputs,
    prediction: Prediction,
    id_column: str | None,
    value_field: Field | None,
) -> pd.DataFrame:
    """Return a row per row of `batch`. One without an ID is a customer of its own."""
    index, target = batch.rows.index, model.target
    row_keys = pd.util.hash_array(index.to_numpy() + 1)
    ids = format_ids(batch.rows[id_column]) if id_column else pd.Series(None, index, "str")
    keys = compute_id_keys(ids) if id_column else IdKeys(row_keys, row_keys, np.ones(len(index), np.bool_))
    values: Floats | float = encode_numbers(batch.inputs[value_field.name], value_field) if value_field else np.nan
    has_event: Mask | bool = False
    if target.name in batch.inputs and not model.is_regression:
        has_event = encode_categories(batch.inputs[target.name], target) == model.positive % len(model.classes)
    columns = {
        "row": index,
        "id": ids,
        "has_id": ~keys.is_missing,
        "customer": np.where(keys.is_missing, row_keys, keys.exact),
        "loose": np.where(keys.is_missing, row_keys, keys.loose),
        "score": prediction.probabilities[:, model.positive],
        "value": values,
        "segment": _find_segments(model, inputs, prediction),
        "has_event": has_event,
    }
    if scorecard := model.scorecard:
        columns["points"] = scorecard.to_units(scorecard.compute_points(inputs))
        columns |= zip(REASON_COLUMNS, scorecard.find_reasons(inputs), strict=True)
        if model.is_regression:
            columns |= zip(LOW_REASON_COLUMNS, _negate_weights(scorecard).find_reasons(inputs), strict=True)
    return pd.DataFrame(columns, index)


def _negate_weights(scorecard: Scorecard) -> Scorecard:
    """Return a price list whose reasons are the lines that lower the amount of `scorecard` most."""
    characteristics = (
        Characteristic(tuple(replace(line, weight=-line.weight) for line in item.lines))
        for item in scorecard.characteristics
    )
    return replace(scorecard, characteristics=tuple(characteristics))
