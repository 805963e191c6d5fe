"""The formulas that the editor's forms write, each with a suggested name in the current language."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Literal

from ...messages import Listing, _
from ..schema import format_label
from ..settings import Formula
from ..values.alignment import normalize_name
from .derivation import MAX_NAME_LENGTH
from .tokens import quote_field, quote_text

type AgeUnit = Literal["DAYS", "MONTHS", "YEARS"]
type Comparison = Literal[">", ">=", "<", "<=", "=", "<>"]

_MAX_NAMED_VALUES = 3
_SUFFIX_LENGTH = 4  # of the number that makes a name unique


def make_unique_name(name: str, used_names: Iterable[str]) -> str:
    """Return `name` as a valid name for a formula, numbered if it is among `used_names`."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    name = " ".join(printable.split())[: MAX_NAME_LENGTH - _SUFFIX_LENGTH].rstrip()
    used = set(map(normalize_name, used_names))
    candidates = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if normalize_name(candidate) not in used)


@dataclass(frozen=True)
class FormulaWriter:
    """Writes formulas. Their names use `labels`, by field name, and quote no value of `private_fields`."""

    labels: Mapping[str, str] = frozendict()
    private_fields: frozenset[str] = frozenset()

    def get_label(self, name: str) -> str:
        return self.labels.get(name) or name

    def write_ratio(self, numerator: str, denominator: str) -> Formula:
        name = _("{first} to {second} ratio", first=self.get_label(numerator), second=self.get_label(denominator))
        return Formula(name=name, expression=f"{quote_field(numerator)} / {quote_field(denominator)}")

    def write_difference(self, first: str, second: str) -> Formula:
        name = _("{first} minus {second}", first=self.get_label(first), second=self.get_label(second))
        return Formula(name=name, expression=f"{quote_field(first)} - {quote_field(second)}")

    def _write_flag(self, field: str, test: str, name: str) -> Formula:
        if field in self.private_fields:  # reports show every field's name
            name = _("{field} flag", field=self.get_label(field))
        return Formula(name=name, expression=f"{quote_field(field)} {test}")

    def write_comparison(self, field: str, operator: Comparison, value: float | date) -> Formula:
        values = {"field": self.get_label(field), "value": (text := format_label(value))}
        names = {
            ">": _("{field} over {value}", **values),
            ">=": _("{field} at least {value}", **values),
            "<": _("{field} under {value}", **values),
            "<=": _("{field} at most {value}", **values),
            "=": _("{field} equals {value}", **values),
            "<>": _("{field} other than {value}", **values),
        }
        if isinstance(value, date):
            text = quote_text(text)
            names |= {"<": _("{field} before {value}", **values), ">=": _("{field} from {value} on", **values)}
        return self._write_flag(field, f"{operator} {text}", names[operator])

    def write_membership(self, field: str, categories: Sequence[str], is_negated: bool) -> Formula:
        values = {"field": self.get_label(field), "value": Listing(categories, _MAX_NAMED_VALUES)}
        name = _("{field} other than {value}", **values) if is_negated else _("{field} equals {value}", **values)
        return self._write_flag(field, f"{'NOT ' * is_negated}IN ({', '.join(map(quote_text, categories))})", name)

    def write_missing_flag(self, field: str) -> Formula:
        name = _("{field} not given", field=self.get_label(field))
        return Formula(name=name, expression=f"IS_MISSING({quote_field(field)})")

    def write_age(self, start: str, end: str | None, unit: AgeUnit) -> Formula:
        """Return the time from the date field `start` to `end`, or to the as-of date if that is None."""
        unit_name = {"DAYS": _("Days"), "MONTHS": _("Months"), "YEARS": _("Years")}[unit]
        values = {"unit": unit_name, "start": self.get_label(start)}
        if end is None:
            name, end_text = _("{unit} since {start}", **values), "AS_OF()"
        else:
            name, end_text = _("{unit} from {start} to {end}", end=self.get_label(end), **values), quote_field(end)
        return Formula(name=name, expression=f"{unit}_BETWEEN({quote_field(start)}, {end_text})")

    def write_bands(self, field: str, cuts: Sequence[float]) -> Formula:
        expression = f"BAND({quote_field(field)}, {', '.join(map(format_label, cuts))})"
        return Formula(name=_("{field} band", field=self.get_label(field)), expression=expression)
