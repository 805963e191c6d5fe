"""The CSV writer: UTF-8 with a byte order mark, so that Excel decodes Chinese, and with formula-like text escaped."""

import codecs
import io
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..values.texts import combine_chunks

_FORMULA_SIGNS = "-=+@＝＋－＠"
_IS_FORMULA_BYTE = np.isin(np.arange(256), [start.encode()[0] for start in _FORMULA_SIGNS + " \t\r\n\f"])
_FORMULA = rf"^(\s*[{_FORMULA_SIGNS}]|[\t\r])"
# A formatted signed number, or a lone dash. Neither can call a function.
_SIGNED_NUMBER = r"^\s*(-|[+\-] ?[$€£¥￥]?([.,]?\d[\d.,]*)([eE][+\-]?\d+)? ?[%$€£¥￥]?)\s*$"


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return `frame` as the content of a CSV file."""
    buffer = io.BytesIO()
    write_csv(frame, buffer)
    return buffer.getvalue()


def write_csv(frame: pd.DataFrame, file: BinaryIO, header: bool = True) -> None:
    """Write the rows of `frame` to `file`. If `header` is false, omit the byte order mark and the column names."""
    names = _escape_formulas(pa.array([str(name) for name in frame.columns], pa.string())).to_pylist()
    table = pa.Table.from_arrays([_format_column(column) for _, column in frame.items()], names)
    if header:
        file.write(codecs.BOM_UTF8)
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=header, batch_size=16_384))


def _format_column(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        return _format_column(column.array.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if pd.api.types.is_datetime64_any_dtype(column):
        # Written in ISO form, without a time of day or a fraction that is zero.
        return pc.replace_substring_regex(pa.array(column).cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if pd.api.types.is_float_dtype(column):
        values = pa.array(column)
        is_integer = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 1e18))
        # As floats, long whole numbers would be written with an exponent.
        return values.cast(pa.int64()) if pc.all(is_integer).as_py() else values
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return pa.array(column)
    return _escape_formulas(pa.array(column if isinstance(column.dtype, pd.StringDtype) else column.astype("str")))


def _get_first_bytes(texts: pa.Array) -> np.ndarray:
    """Return the first byte of each of `texts`, 0 if it is empty. `utf8_slice_codeunits` is much slower."""
    _, offset_buffer, data = texts.buffers()
    if not data:
        return np.zeros(len(texts), np.uint8)
    offset_type: type[np.integer] = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    offsets = np.frombuffer(offset_buffer, offset_type, texts.offset + len(texts) + 1)[texts.offset :]
    return np.frombuffer(data, np.uint8).take(offsets[:-1], mode="clip") * (offsets[:-1] < offsets[1:])


def _escape_formulas(texts: pa.Array) -> pa.Array:
    """Prefix an apostrophe to the `texts` that a spreadsheet would evaluate as a formula."""
    texts = combine_chunks(texts)
    # The patterns are slow, so they run only on cells whose first byte can start a formula.
    if not (is_candidate := _IS_FORMULA_BYTE.take(_get_first_bytes(texts))).any():
        return texts
    candidates = texts.filter(is_candidate)
    digits = pc.replace_substring(pc.replace_substring(candidates, "-", "", max_replacements=1), ".", "")
    if pc.all(pc.ascii_is_decimal(digits), min_count=0).as_py():  # only negative numbers
        return texts
    is_formula = pc.and_not(
        pc.match_substring_regex(candidates, _FORMULA), pc.match_substring_regex(candidates, _SIGNED_NUMBER)
    )
    if not pc.any(is_formula).as_py():
        return texts
    return pc.replace_with_mask(
        texts, is_candidate, pc.if_else(is_formula, pc.utf8_replace_slice(candidates, 0, 0, "'"), candidates)
    )
