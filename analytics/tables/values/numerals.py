"""Parsing of formatted numbers: thousands marks, decimal commas, currency and percent signs."""

import pyarrow as pa
import pyarrow.compute as pc

from ...core.arrays import Floats, Mask
from ..specification import DecimalMark
from .texts import Texts, match_pattern

_CURRENCY = r"(?:(?:US|HK|NT|[RACS])?\$|[€£¥￥₹₩₽₺₪₫฿]|RMB|CNY|USD|EUR|GBP|JPY|CHF|HKD|元)"
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_UNIT_SIGN = rf"^([-+(]?){_SPACE}*{_CURRENCY}{_SPACE}*|{_SPACE}*(?:{_CURRENCY}|%)(\)?)$"
_PLAIN_NUMERAL = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$|^[-+]?(?i:inf|infinity)$"


def _replace_pattern(texts: Texts, pattern: str, replacement: str) -> Texts:
    has_match = pc.any(pc.match_substring_regex(texts, pattern)).as_py()
    return pc.replace_substring_regex(texts, pattern, replacement) if has_match else texts


def _strip_units(texts: Texts) -> Texts:
    """Return `texts` without currency and percent signs, and with (5) and 5.0- as -5 and -5.0."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")  # full-width digits and signs
    texts = _replace_pattern(texts, _UNIT_SIGN, r"\1\2")
    return _replace_pattern(texts, r"^\((\d.*)\)$|^(\d[\d.,]*[.,]\d+)-$", r"-\1\2")


def _get_grouping_pattern(decimal: DecimalMark) -> str:
    return "[, '’]" if decimal == "." else "[. '’]"


def _build_numeral_pattern(decimal: DecimalMark) -> str:
    point, mark = f"[{decimal}]", _get_grouping_pattern(decimal)
    integer_part = rf"(\d+|[1-9]\d{{0,2}}({mark}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"  # the last is India's grouping
    return rf"^[-+]?({integer_part}({point}\d*)?|{point}\d+)([eE][-+]?\d{{1,3}})?$|^[-+]?(?i:inf|infinity)$"


def normalize_numerals(texts: Texts, decimal: DecimalMark) -> Texts:
    """Return `texts`, written with the mark `decimal`, as float literals; null for a non-number. 12% gives 12."""
    if decimal == "." and are_all_plain(texts):
        return texts
    stripped = _strip_units(texts)
    numerals = _replace_pattern(
        pc.if_else(pc.match_substring_regex(stripped, _build_numeral_pattern(decimal)), stripped, None),
        _get_grouping_pattern(decimal),
        "",
    )
    numerals = pc.replace_substring(numerals, ",", ".")
    return pc.if_else(pc.match_substring_regex(numerals, _PLAIN_NUMERAL), numerals, None)


def are_all_plain(texts: Texts) -> bool:
    """Return whether all `texts` are float literals."""
    return pc.all(pc.match_substring_regex(texts, _PLAIN_NUMERAL)).as_py() is not False


def parse_numbers(texts: Texts, decimal: DecimalMark) -> Floats:
    """Return `texts`, written with the mark `decimal`, as floats; NaN for a non-number."""
    return normalize_numerals(texts, decimal).cast(pa.float64()).to_numpy(zero_copy_only=False)


def are_numerals(texts: Texts) -> Mask:
    """Return which `texts` are numbers with either decimal mark."""
    return match_pattern(_strip_units(texts), f"{_build_numeral_pattern('.')}|{_build_numeral_pattern(',')}")


def classify_marks(texts: Texts) -> tuple[Mask, Mask, Mask]:
    """Return the texts that need a decimal point, those that need a decimal comma, and those that fit either."""
    stripped = _strip_units(texts)
    point, comma = (
        match_pattern(stripped, _build_numeral_pattern(".")),
        match_pattern(stripped, _build_numeral_pattern(",")),
    )
    return point & ~comma, comma & ~point, point & comma & match_pattern(stripped, "[.,]")


def find_currency(texts: Texts) -> str:
    """Return the first currency sign or code in `texts`, or an empty string."""
    matches = pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})").drop_null()
    return matches[0]["sign"].as_py() if len(matches) else ""


def find_grouping_mark(texts: Texts, decimal: DecimalMark) -> str:
    """Return the first thousands mark in `texts`, or an empty string."""
    matches = pc.extract_regex(_strip_units(texts), rf"\d(?P<mark>{_get_grouping_pattern(decimal)})\d{{3}}").drop_null()
    return matches[0]["mark"].as_py() if len(matches) else ""
