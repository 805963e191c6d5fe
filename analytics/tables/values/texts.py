"""Matching, trimming and missing-value detection on Arrow string arrays."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Mask

type Texts = pa.Array | pa.ChunkedArray

NULL_TEXTS = ("", "?", "？", "\\N", "#N/A")
_NULL_TEXTS = pa.array(NULL_TEXTS)
TEXT_MARKER = r"""^="\s*([^"]*?)\s*"$|^'([-+]?[\d.,][-\d.,:/ ]*%?)$"""  # ="007" and '-30
# Missing only in number and date columns: in text, NA can be a country code and None a category.
MISSING_WORD_PATTERN = (
    r"(?i)^(|\?+|\.+|[-–—_/\\*]+|n[./]?[ad]\.?|<na>|nan|nat|nil|null|\(null\)|none|missing|\(?blank\)?|\\n"
    r"|#(n/a|nv|div/0!|value!|ref!|num!|null!|name\?)|0000-00-00( 00:00:00)?|无|暂无|空|空值|缺失|不详|未知|？)$"
)


def match_pattern(texts: Texts, pattern: str) -> Mask:
    """Return which `texts` contain a match of the RE2 `pattern`; False for null."""
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def find_missing_words(texts: Texts) -> Mask:
    """Return which `texts` are null, or a word that denotes a missing number or date."""
    return match_pattern(texts.fill_null(""), MISSING_WORD_PATTERN)


def combine_chunks(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def trim_texts(texts: Texts) -> Texts:
    """Return `texts` in NFC form, without surrounding whitespace or spreadsheet text markers."""
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(texts), "\0\u200b\ufeff")
    if pc.any(pc.or_(pc.starts_with(texts, '="'), pc.starts_with(texts, "'"))).as_py():
        texts = pc.replace_substring_regex(texts, TEXT_MARKER, r"\1\2")
    if pc.all(pc.string_is_ascii(texts)).as_py() is False and match_pattern(texts, r"\p{Mn}").any():
        return pa.array([text and unicodedata.normalize("NFC", text) for text in texts.to_pylist()], pa.string())
    return texts


def nullify_texts(texts: Texts, null_texts: pa.Array = _NULL_TEXTS) -> Texts:
    """Return `texts` with null in place of each of `null_texts`."""
    return pc.if_else(pc.is_in(texts, null_texts), None, texts)
