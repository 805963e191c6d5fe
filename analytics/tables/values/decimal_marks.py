"""Detection of the decimal mark: point or comma."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..specification import DecimalMark
from .numerals import are_numerals, classify_marks
from .texts import Texts, find_missing_words, match_pattern

_SAMPLE_CELLS = 40_000
_MIN_CLEAR_VALUES = 3  # fewer can be typing errors
_MAX_AMBIGUOUS_PER_CLEAR = 20  # of fractions with three decimals, about a tenth lose a trailing zero
_MIN_NUMERAL_SHARE = 0.8  # of a column's values, for it to be evidence
_PAIR = re.compile(r"([1-9]\d?),([1-9]\d?)")


class DecimalEvidence(NamedTuple):
    """Counts of distinct values, by the decimal mark with which they parse."""

    points: int = 0  # need a decimal point
    commas: int = 0  # need a decimal comma
    ambiguous: int = 0  # change with the mark, as 7.500 does

    @classmethod
    def from_texts(cls, texts: Texts) -> Self:
        return cls(*(int(mask.sum()) for mask in classify_marks(texts.filter(match_pattern(texts, "[.,，．]")))))

    def get_count(self, decimal: DecimalMark) -> int:
        return self.points if decimal == "." else self.commas


def sum_evidence(items: Collection[DecimalEvidence]) -> DecimalEvidence:
    return DecimalEvidence(*map(sum, zip(*items, strict=True)))


def swap_mark(decimal: DecimalMark) -> DecimalMark:
    return "," if decimal == "." else "."


def is_list_column(texts: Texts) -> bool:
    """Return whether the `texts` with a comma are ascending pairs such as 1,2 and 2,4: lists, not fractions."""
    pairs = [_PAIR.fullmatch(text) for text in texts.filter(match_pattern(texts, ","))[:200].to_pylist()]
    return all(pair and int(pair[1]) < int(pair[2]) for pair in pairs) and any(
        pair and pair[2] != "5" for pair in pairs
    )


@dataclass(frozen=True)
class FileDecimalMarks:
    """The decimal mark detected in the first rows of a file, and the evidence per column."""

    columns: dict[str, DecimalEvidence]  # the numeric columns that hold a mark
    decimal: DecimalMark
    is_guess: bool  # the other mark would fit too, and would change some value


def _encode_shapes(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct `texts` with every digit but 0 as 1, which classify alike, and the index of each text."""
    for digit in "23456789":
        texts = pc.replace_substring(texts, digit, "1")
    encoded = pc.dictionary_encode(texts, null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy()


def _collect_evidence(table: pa.Table) -> tuple[dict[str, DecimalEvidence], dict[str, Texts]]:
    """Return the evidence and the distinct values of each numeric column that holds a mark, in one pass over all."""
    head = table.slice(0, max(20, _SAMPLE_CELLS // max(1, table.num_columns)))
    distinct = {
        name: pc.unique(column)
        for name, column in zip(head.column_names, head.columns, strict=True)
        if pa.types.is_string(column.type)
    }
    texts = pc.utf8_trim(pa.chunked_array(distinct.values(), pa.string()), " \t'=\"")
    column_indices = np.repeat(np.arange(len(distinct)), [len(values) for values in distinct.values()])
    shapes, shape_indices = _encode_shapes(texts.combine_chunks())
    numeral_counts, value_counts, *marks = (
        np.bincount(column_indices[mask[shape_indices]], minlength=len(distinct))
        for mask in (are_numerals(shapes), ~find_missing_words(shapes), *classify_marks(shapes))
    )
    evidence = {
        name: DecimalEvidence(*counts)
        for name, counts, is_numeric in zip(
            distinct, np.transpose(marks).tolist(), numeral_counts >= _MIN_NUMERAL_SHARE * value_counts, strict=True
        )
        if is_numeric and any(counts)
    }
    return evidence, distinct


def detect_file_marks(table: pa.Table, separator: str | None) -> FileDecimalMarks:
    """Detect the decimal mark from the first rows of `table`. The file's `separator` breaks a tie."""
    columns, distinct = _collect_evidence(table)
    if separator != ";" or sum_evidence(columns.values()).ambiguous:
        columns = {
            name: evidence
            for name, evidence in columns.items()
            if not (evidence.commas and is_list_column(distinct[name]))
        }
    clear_evidence = sum_evidence(
        [
            evidence
            for evidence in columns.values()
            if (evidence.points + evidence.commas) * _MAX_AMBIGUOUS_PER_CLEAR > evidence.ambiguous
        ]
    )
    ambiguous_count = sum_evidence(columns.values()).ambiguous
    if clear_evidence.points or clear_evidence.commas or not ambiguous_count:
        return FileDecimalMarks(columns, "," if clear_evidence.commas > clear_evidence.points else ".", is_guess=False)
    # Every mark has three digits after it, which fractions seldom do. Semicolon files mostly use the decimal comma.
    dotted_count = (
        sum(int(match_pattern(distinct[name], r"\d\.\d{3}\b").sum()) for name in columns) if separator == ";" else 0
    )
    return FileDecimalMarks(columns, "," if dotted_count >= max(10, ambiguous_count) else ".", is_guess=True)


def choose_column_decimal(texts: Texts, file_decimal: DecimalMark) -> DecimalMark:
    """Return `file_decimal`, unless this column of a training file can only be read with the other mark."""
    points, commas, _ = DecimalEvidence.from_texts(texts)
    if file_decimal == ",":
        return "." if points and not commas else ","
    return "," if commas > 10 and not points and not is_list_column(texts) else "."


def choose_scoring_decimal(evidence: DecimalEvidence, expected: DecimalMark) -> DecimalMark:
    """Return `expected`, unless a column's `evidence` for the other mark is more than a typo could explain."""
    other_count = evidence.get_count(swap_mark(expected))
    is_clear = not evidence.ambiguous or other_count >= max(
        _MIN_CLEAR_VALUES, evidence.ambiguous / _MAX_AMBIGUOUS_PER_CLEAR
    )
    return swap_mark(expected) if other_count and is_clear and not evidence.get_count(expected) else expected
