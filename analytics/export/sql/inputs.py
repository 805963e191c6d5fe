"""A raw column and its helper columns, shared by the readers of numbers, dates and categories."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import Self

from ...messages import _
from ...sql.dialects import Dialect
from ...sql.expressions import build_case, build_in_test
from ...sql.functions import Branches, get_functions
from ...sql.query import DATETIME, DOUBLE, TEXT, Query
from ...tables.schema import Field

INPUT_STEP = 0  # parses the table's columns; the formulas follow it
DERIVED_INPUT_STEP = INPUT_STEP + 10_000  # reads the formulas' results as the model's inputs
_STAGE_COUNT = 10  # a reader's stages precede the step of its result

# The usual forms of what `find_missing_words` accepts, and the numbers that are not finite. Others are errors.
MISSING_WORDS = (
    *("", "?", "??", "???", "？", ".", "..", "...", "-", "--", "---", "–", "—", "——", "_", "/", "\\", "*", "\\n"),
    *("na", "n/a", "n.a", "n.a.", "nd", "n/d", "n.d.", "<na>", "nan", "nat", "nil", "null", "(null)", "none"),
    *("missing", "blank", "(blank)", "#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
    *("0000-00-00", "0000-00-00 00:00:00", "无", "暂无", "空", "空值", "缺失", "不详", "未知"),
    *("inf", "-inf", "infinity", "-infinity"),
)


def format_literal(value: float, field: Field, dialect: Dialect) -> str:
    return dialect.format_timestamp(value) if field.kind == "date" else dialect.format_threshold(value)


class RawColumn:
    """The column `name` of `field`. Without a `query` for helper columns, as in a WHERE clause, they are inlined."""

    def __init__(self, field: Field, name: str, dialect: Dialect, query: Query | None = None) -> None:
        self.field = field
        self.name = name
        self.specification = field.specification
        self.dialect = dialect
        self.functions = get_functions(dialect)
        self.is_inline = query is None
        self.value = dialect.quote_column(name) if query is None else f"t.{dialect.quote_identifier(name)}"
        self._query = self._helpers = query
        self._type = DATETIME if field.kind == "date" else DOUBLE
        self._result_step = INPUT_STEP

    def with_helpers(self, query: Query) -> Self:
        """Return a copy that defines its helper columns in `query`."""
        column = copy(self)
        column._helpers = query
        return column

    def with_derived_value(self, value: str) -> Self:
        """Return a copy that reads the formula result `value` instead of a column of the table."""
        column = copy(self)
        column.value, column._result_step = value, DERIVED_INPUT_STEP
        return column

    def read_in_subquery(self, read: Callable[[Self], str]) -> str:
        """Return `read(self)` as a scalar subquery with helper columns, where inlining would multiply its length."""
        query = Query("t", self.dialect, [self.name])
        return query.build_scalar(read(self.with_helpers(query)))

    def define_helper(self, stage: int, name_hint: str, expression: str, sql_type: str = TEXT) -> str:
        """Return a reference to `expression` for the stages after `stage`."""
        if self._helpers is None:
            return expression
        step = self._result_step - _STAGE_COUNT + stage
        return self._helpers.define_helper(step, f"{self.field.name} {name_hint}", expression, sql_type)

    @cached_property
    def trimmed(self) -> str:
        text = self.functions.to_text(self.value)
        return f"TRIM({text})" if self.is_inline else self.functions.trim_whitespace(text)

    @cached_property
    def key(self) -> str:
        """The value as text, without padding and in lower case; stage 0."""
        return self.define_helper(0, "text", f"LOWER({self.trimmed})")

    def build_reader(self, branches: Branches, key: str) -> str:
        """Return a CASE over `branches`, in which any other text is missing if it is a missing word, or an error."""
        if self.specification.strays_missing:
            return build_case(branches)
        name = self.field.name
        if self.field.kind == "date":
            message = _("Cannot read {name} as a date", name=name)
        else:
            message = _("Cannot read {name} as a number", name=name)
        return build_case([*branches, (self.is_present(key), self._build_error(message))])

    def build_misload_branch(self, condition: str) -> tuple[str, str]:
        """Return a branch that stops the query where `condition` shows that a loader misread the notation."""
        return f"NOT ({self.functions.is_text_column(self.value)}) AND {condition}", self.build_misload_error()

    def build_misload_error(self) -> str:
        return self._build_error(_("Load {name} as text, since it was misread when loaded", name=self.field.name))

    def _build_error(self, message: str) -> str:
        return self.functions.build_error(f"Ponkan: {message}: ", self.functions.to_text(self.value), self._type)

    def is_present(self, key: str) -> str:
        """Return a condition that `key` is neither NULL, nor a missing word, nor a missing code."""
        field_words = (*self.field.missing_codes, *self.specification.user_missing, *self.specification.missing_words)
        if self._query is None:
            # Any other missing word is an error in a number or date column, but would pass for a text.
            return self._build_not_in_test(key, (*(MISSING_WORDS if self.field.is_categorical else [""]), *field_words))
        words = self._query.define_constant(INPUT_STEP - _STAGE_COUNT, "missing words", f"|{'|'.join(MISSING_WORDS)}|")
        is_not_missing_word = (
            f"NOT ({self.functions.contains_text(words, self.functions.concat_texts("'|'", key, "'|'"))})"
        )
        extra_words = [text for text in field_words if text.strip().lower() not in MISSING_WORDS]
        return (
            f"{is_not_missing_word} AND {self._build_not_in_test(key, extra_words)}"
            if extra_words
            else is_not_missing_word
        )

    def _build_not_in_test(self, key: str, texts: Iterable[str]) -> str:
        keys = dict.fromkeys(self.fold_case(text.strip()) for text in texts)
        return build_in_test(key, [*map(self.dialect.quote_string, keys)], is_negated=True)

    def fold_case(self, text: str) -> str:
        """Return `text` lowercased as by the database's LOWER, which may convert ASCII letters only."""
        return text.lower() if self.functions.lowers_unicode else text.encode().lower().decode()

    def drop_missing_codes(self, value: str, codes: Iterable[float], stage: int) -> str:
        """Return `value`, or NULL where it is one of `codes` or in a missing range."""
        literals = [format_literal(code, self.field, self.dialect) for code in codes]
        ranges = self.specification.missing_ranges if self.field.kind == "number" else ()
        if not literals and not ranges:
            return value
        value = self.define_helper(stage, "value", value, self._type)
        tests = [build_in_test(value, literals, is_negated=True)] if literals else []
        for low, high in ranges:
            tests.append(
                f"{value} NOT BETWEEN {self.dialect.format_threshold(low)} AND {self.dialect.format_threshold(high)}"
            )
        return build_case([(" AND ".join(tests), value)])
