"""Splitting a formula into tokens, with field names and full-width punctuation resolved."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from math import isfinite
from typing import Literal, NamedTuple

from ...messages import Message
from ..values.alignment import normalize_name
from .expression import FormulaError, Span

_KEYWORDS = frozendict(
    {word.lower(): word for word in ("AND", "OR", "NOT", "IN", "IS", "NULL", "BETWEEN", "TRUE", "FALSE")}
    | {word.lower(): word for word in ("CASE", "WHEN", "THEN", "ELSE", "END")}
    | {"missing": "NULL", "且": "AND", "并且": "AND", "或": "OR", "或者": "OR", "非": "NOT"}
)
_SYMBOLS = frozendict(
    {symbol: symbol for symbol in ("<=", ">=", "<>", "||", *"+-*/^=<>(),")}
    | {"==": "=", "!=": "<>", "≠": "<>", "/=": "<>", "≤": "<=", "≦": "<=", "≥": ">=", "≧": ">=", "&": "||"}
    | {"×": "*", "÷": "/", "−": "-", "、": ",", "《": "<", "》": ">", "《=": "<=", "》=": ">="}
)
_CLOSING_QUOTES = frozendict({"'": "'", "‘": "’", '"': '"', "“": "”", "`": "`", "[": "]", "【": "】"})
_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_CONNECTIVE = "并且|或者|且|或"  # it ends a word, since Chinese is written without spaces
_WORD_CONTINUATION = re.compile(rf"(?:(?!{_CONNECTIVE})\w)+")
_WORD = re.compile(rf"{_CONNECTIVE}|{_WORD_CONTINUATION.pattern}")
_OPENING = re.compile(r"\s*\(")


class Token(NamedTuple):
    kind: Literal["field", "text", "number", "function", "syntax", "name", "symbol"]  # the last two are unknown ones
    value: str | float  # a field's or a function's name, a constant, or a keyword or operator in SQL
    span: Span


def _fold_character(character: str) -> str:
    """Return the half-width form of `character`. It is one character, so positions do not change."""
    return unicodedata.normalize("NFKC", character) if "！" <= character <= "～" or character == "　" else character


class _Tokenizer:
    def __init__(self, text: str, field_names: Collection[str], allow_unknown: bool) -> None:
        self.allow_unknown = allow_unknown
        self.text, self.folded = text, "".join(map(_fold_character, text))
        self.field_names = field_names
        self._names_by_key: dict[str, list[str]] = {}
        for name in field_names:
            self._names_by_key.setdefault(normalize_name(name), []).append(name)
        self._name_lengths = sorted({len(name) for name in field_names if name}, reverse=True)

    def iter_tokens(self) -> Iterator[Token]:
        position = len(match[0]) if (match := re.match(r"\s*=", self.folded)) else 0  # as typed in a spreadsheet
        while position < len(self.text):
            if self.folded[position].isspace():
                position += 1
                continue
            yield (token := self._read_token(position))
            position = token.span.end

    def _read_token(self, start: int) -> Token:
        if self.folded[start] in _CLOSING_QUOTES:
            return self._read_quoted(start)
        word = _WORD.match(self.folded, start)
        if not word and not _NUMBER.match(self.folded, start):
            return self._read_symbol(start)
        token = self._read_number(start) or self._read_word(start, word.end() if word else start + 1)
        # A longer field name needs no quotes, even with spaces or brackets in it.
        for length in self._name_lengths if word else ():
            span = Span(start, start + length)
            if token.span.end < span.end <= len(self.text) and not _WORD_CONTINUATION.match(self.folded, span.end):
                if (
                    self.text[span.end - 1].isspace()
                    or (name := self._find_field(self.text[start : span.end], span)) is None
                ):
                    continue
                self._check_unambiguous(span)
                return Token("field", name, span)
        if token.kind == "field":
            return self._read_field(str(token.value), token.span)
        return token

    def _check_unambiguous(self, span: Span) -> None:
        """Reject the unquoted name at `span`, such as a-b, if it can also be read as an operation."""
        operands = re.split(r"[-+*/^<>=&,]+", self.folded[span.start : span.end])
        if len(operands) > 1 and all(
            _NUMBER.fullmatch(part.strip()) or normalize_name(part) in self._names_by_key for part in operands
        ):
            reason = Message("this is a field's name, and also a calculation. Put each field's name in double quotes.")
            raise FormulaError(self.text, span, reason)

    def _read_symbol(self, start: int) -> Token:
        for symbol in (self.folded[start : start + 2], self.folded[start]):
            if symbol in _SYMBOLS:
                return Token("syntax", _SYMBOLS[symbol], Span(start, start + len(symbol)))
        if self.allow_unknown:
            return Token("symbol", self.folded[start], Span(start, start + 1))
        if self.folded[start] == "%":
            reason = Message("write a percentage as a plain number, and a remainder as MOD(a, b).")
        else:
            reason = Message("this character has no meaning in a formula.")
        raise FormulaError(self.text, Span(start, start + 1), reason)

    def _read_number(self, start: int) -> Token | None:
        match = _NUMBER.match(self.folded, start)
        if not match or _WORD_CONTINUATION.match(self.folded, match.end()):
            return None
        if not isfinite(value := float(match[0])):
            raise FormulaError(self.text, Span(*match.span()), Message("this number is too large."))
        return Token("number", value, Span(*match.span()))

    def _read_word(self, start: int, end: int) -> Token:
        word, span = self.folded[start:end], Span(start, end)
        if word.lower() in _KEYWORDS:
            return Token("syntax", _KEYWORDS[word.lower()], span)
        if _OPENING.match(self.folded, end):
            return Token("function", word.upper(), span)
        return Token("field", self.text[start:end], span)

    def _read_quoted(self, start: int) -> Token:
        opening = self.folded[start]
        closing = _CLOSING_QUOTES[opening]
        source = self.text if self.text[start] == opening else self.folded  # a full-width quote closes only its like
        end = source.find(closing, start + 1)
        while end >= 0 and source.startswith(closing * 2, end):  # a doubled quote stands for itself
            end = source.find(closing, end + 2)
        if end < 0:
            reason = Message("the closing {symbol} is missing.", symbol=closing)
            raise FormulaError(self.text, Span(start, len(self.text)), reason)
        content, span = self.text[start + 1 : end].replace(closing * 2, closing), Span(start, end + 1)
        # Chinese quotation marks enclose text and names alike.
        if opening in "'‘" or (opening == "“" and self._find_field(content, span) is None):
            return Token("text", content, span)
        return self._read_field(content, span)

    def _find_field(self, name: str, span: Span) -> str | None:
        """Return the field called `name`: exactly, or else regardless of case, width and padding."""
        candidates = self._names_by_key.get(normalize_name(name), [])
        if name in candidates:
            return name
        if len(candidates) > 1:
            raise FormulaError(self.text, span, Message("several fields differ from this only in case or spaces."))
        return candidates[0] if candidates else None

    def _read_field(self, name: str, span: Span) -> Token:
        if (field_name := self._find_field(name, span)) is not None:
            return Token("field", field_name, span)
        if self.allow_unknown:
            return Token("name", name, span)
        if similar := get_close_matches(normalize_name(name)[:100], self._names_by_key, 1, 0.75):
            reason = Message("there is no such field. Did you mean {name}?", name=self._names_by_key[similar[0]][0])
        else:
            reason = Message("there is no such field. Text goes in single quotes, as in 'gold'.")
        raise FormulaError(self.text, span, reason)


def iter_tokens(text: str, field_names: Collection[str], allow_unknown: bool = False) -> Iterator[Token]:
    """Yield the tokens of `text`.

    An unknown character, or a name not in `field_names`, raises `FormulaError` unless `allow_unknown`.
    """
    return _Tokenizer(text, field_names, allow_unknown).iter_tokens()


def quote_field(name: str) -> str:
    """Return the field `name` as it is written in a formula."""
    is_plain = name.isidentifier() and _WORD.fullmatch(name) and name.lower() not in _KEYWORDS
    return name if is_plain and name == "".join(map(_fold_character, name)) else f'"{name.replace('"', '""')}"'


def quote_text(text: str) -> str:
    """Return `text` as a constant in a formula."""
    return f"'{text.replace("'", "''")}'"
