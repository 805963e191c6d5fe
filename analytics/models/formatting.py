"""Formatting of conditions and rules as text, in the current language."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import floor, isinf

import numpy as np

from ..core.number_text import format_amount
from ..messages import Listing, _
from ..tables.schema import Field
from ..tables.specification import ClockFormat
from .conditions import Condition, find_open_bound
from .terminology import Terminology

MAX_UNNEGATED_CATEGORIES = 2  # a set of up to this many categories is never written as its complement
MAX_LISTED_CATEGORIES = 15  # the most categories that a page lists
_LEADING_UNITS = frozenset("$€£¥￥")


def attach_unit(text: str, unit: str) -> str:
    """Return the number `text` with `unit`: "12 months", "12%", "12元" or "$12"."""
    if unit in _LEADING_UNITS:
        return f"-{unit}{text[1:]}" if text.startswith("-") else unit + text
    return f"{text} {unit}" if unit[:1].isascii() and unit[:1].isalnum() else text.removesuffix(unit) + unit


def _format_clock(total_seconds: float, clock: ClockFormat) -> str:
    """Return h:mm:ss, h:mm or m:ss. Seconds and their decimals are never dropped."""
    whole, _point, decimals = np.format_float_positional(abs(total_seconds), trim="-").partition(".")
    minutes, seconds = divmod(int(whole), 60)
    text = ("-" if total_seconds < 0 else "") + (
        str(minutes) if clock == "m:s" else f"{minutes // 60}:{minutes % 60:02}"
    )
    if clock == "h:m" and not seconds and not decimals:
        return text
    return f"{text}:{seconds:02}.{decimals}".removesuffix(".")


def format_threshold(value: float, field: Field) -> str:
    """Return the threshold `value` without rounding, in the notation of `field`."""
    if field.kind == "date":
        return (
            str(np.datetime64(round(value * 1e6), "us"))
            .replace("T", " ")
            .removesuffix(".000000")
            .removesuffix(" 00:00:00")
        )
    if field.specification.clock:
        return _format_clock(value, field.specification.clock)
    text = str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    return f"{text}%" if field.specification.percent == "sign" else text


def holds_integers(field: Field, values: np.ndarray) -> bool:
    """Return whether `field` is a number whose encoded `values` are all integers or missing."""
    return field.kind == "number" and not (values > np.floor(values)).any()


def find_only_integer(low: float, high: float) -> float | None:
    """Return the integer x with `low` < x <= `high`; None unless there is exactly one."""
    return None if isinf(low) or isinf(high) or floor(high) - floor(low) != 1 else float(floor(high))


def join_conditions(conditions: Iterable[str]) -> str:
    return _(" AND ").join(conditions) or _("any row")


def negate_conditions(text: str) -> str:
    return _("Bonus line not met: {conditions}", conditions=text)


def join_rule(conditions: Iterable[str], outcome: str) -> str:
    return _("IF {conditions} THEN {outcome}", conditions=join_conditions(conditions), outcome=outcome)


def join_rule_lines(conditions: Iterable[str], outcome: str) -> str:
    """Return the text of a rule with a line per condition."""
    lines = f"\n{_(' AND ').lstrip()}".join(conditions) or _("any row")
    return _("IF {conditions}\nTHEN {outcome}", conditions=lines, outcome=outcome)


@dataclass(frozen=True)
class RuleFormatter:
    """Formats the conditions and rules of a model with these `fields` and this `target`."""

    fields: Sequence[Field]
    target: Field
    complete: Collection[int] = ()  # fields with no missing value, for which "or missing" is omitted
    flags: Collection[int] = ()  # numeric fields that hold only 0 and 1
    max_listed: int | None = None  # a longer list of categories ends in "and 40 more"
    terms: Terminology | None = None  # the user's labels and units; None: the column names
    has_bins: bool = False  # the conditions are bins: an unseen category is in the missing one, and in no complement
    integers: Collection[int] = ()  # numeric fields that hold only integers

    @property
    def exact(self) -> RuleFormatter:
        """A copy that lists every category."""
        return replace(self, max_listed=None)

    @property
    def _terms(self) -> Terminology:
        return self.terms or Terminology(self.target)

    def format_value(self, value: float, field: Field) -> str:
        """Return `value` without rounding, in the notation of `field` and with its unit."""
        text = format_threshold(value, field)
        is_plain = field.kind == "number" and not field.specification.clock
        return attach_unit(text, self._terms.get_unit(field.name)) if is_plain else text

    def format_only_value(self, condition: Condition) -> str:
        """Return the only value of an integer field that passes `condition`; empty unless there is exactly one."""
        value = find_only_integer(condition.low, condition.high) if condition.field in self.integers else None
        return "" if value is None else self.format_value(value, self.fields[condition.field])

    def format_condition(self, condition: Condition) -> str:
        field = self.fields[condition.field]
        if condition.categories == frozenset() and condition.or_missing and self.has_bins:
            return _("{field} is missing or new", field=self._terms.get_label(field.name))
        if condition.categories == frozenset() or condition.low >= condition.high:
            return (
                _("{field} is missing", field=self._terms.get_label(field.name))
                if condition.or_missing
                else _("no row")
            )
        text = (
            self._format_categories(condition, field) if field.is_categorical else self._format_range(condition, field)
        )
        if condition.or_missing and condition.field not in self.complete:
            return _("{condition} (or missing)", condition=text)
        return text

    def format_conditions(self, conditions: Iterable[Condition]) -> str:
        return join_conditions(map(self.format_condition, conditions))

    def format_outcome(self, prediction: float) -> str:
        """Return "churn is yes" for a `prediction` that is a class index, or "mean spend is 82.4" for a mean."""
        terms = self._terms
        if self.target.is_categorical:
            return _("{field} is {value}", field=terms.target_label, value=self.target.categories[int(prediction)])
        value = attach_unit(format_amount(prediction), terms.get_unit(self.target.name))
        return _("{field} is {value}", field=terms.rate, value=value)

    def format_rule(self, conditions: Iterable[Condition], prediction: float) -> str:
        """Return the rule that concludes with `prediction`, an entry of `Model.rule_labels`."""
        return join_rule(map(self.format_condition, conditions), self.format_outcome(prediction))

    def _format_range(self, condition: Condition, field: Field) -> str:
        name = self._terms.get_label(field.name)
        has_low, has_high = not isinf(condition.low), not isinf(condition.high)
        if not has_low and not has_high:
            return _("{field} has a value", field=name)
        if condition.field in self.flags:
            passing = [flag for flag in (0, 1) if condition.low < flag <= condition.high]
            if len(passing) == 1:
                return _("{field} is {value}", field=name, value=passing[0])
        if value := self.format_only_value(condition):
            return _("{field} is {value}", field=name, value=value)
        if field.kind == "number":
            return self._format_interval(condition, field, name)
        low = self.format_value(condition.low, field) if has_low else ""
        high = self.format_value(condition.high, field) if has_high else ""
        if low and high:
            return _("{field} is after {low} and no later than {high}", field=name, low=low, high=high)
        if low:
            return _("{field} is after {low}", field=name, low=low)
        return _("{field} is no later than {high}", field=name, high=high)

    def _format_interval(self, condition: Condition, field: Field, name: str) -> str:
        open_low, open_high = find_open_bound(condition.low), find_open_bound(condition.high)
        low, high = (
            "" if isinf(bound) else self.format_value(bound if open_bound is None else open_bound, field)
            for bound, open_bound in ((condition.low, open_low), (condition.high, open_high))
        )
        if open_low == condition.high:
            return _("{field} is {value}", field=name, value=low)
        if not high:
            return f"{name} {'>' if open_low is None else '≥'} {low}"
        text = f"{name} {'≤' if open_high is None else '<'} {high}"
        return f"{low} {'<' if open_low is None else '≤'} {text}" if low else text

    def _format_categories(self, condition: Condition, field: Field) -> str:
        name, names, codes = self._terms.get_label(field.name), field.categories, sorted(condition.categories or ())
        if len(codes) == 1:
            return _("{field} is {value}", field=name, value=names[codes[0]])
        if len(codes) == len(names) and not self.has_bins:
            return _("{field} has a value", field=name)
        if field.kind == "ordered" and len(codes) > 2 and codes[-1] - codes[0] == len(codes) - 1:
            return _("{field} is from {low} to {high}", field=name, low=names[codes[0]], high=names[codes[-1]])
        if len(codes) <= max(MAX_UNNEGATED_CATEGORIES, len(names) // 2) or self.has_bins:
            return _("{field} is in {{{values}}}", field=name, values=self._list_names(names[code] for code in codes))
        others = [names[code] for code in sorted(set(range(len(names))).difference(codes))]
        if len(others) == 1:
            return _("{field} is not {value}", field=name, value=others[0])
        return _("{field} is not in {{{values}}}", field=name, values=self._list_names(others))

    def _list_names(self, names: Iterable[str]) -> Listing:
        """Return `names` as a list, quoting any that contains a list separator."""
        return Listing((f"“{name}”" if "," in name or "、" in name else name for name in names), self.max_listed)
