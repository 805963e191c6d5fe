"""Gregorian dates as PMML arithmetic on seconds since 1970, since PMML has no function for a date's parts.

Years start on 1 March here, so that a leap day ends one. Five months from March have 153 days.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ...core.time_units import SECONDS_PER_DAY
from .expressions import Term, apply_function

_DAYS_BEFORE_1970 = 719_468  # from 1 March of the year 0
_DAYS_PER_400_YEARS, _DAYS_PER_4_YEARS = 146_097, 1_461


class DateParts(NamedTuple):
    year: Term
    month: Term
    day: Term


def round_down(value: Term) -> Element:
    """An evaluator's floor gives a 32-bit integer, so the fraction is subtracted instead."""
    return apply_function("-", value, apply_function("modulo", value, 1.0))


def divide(dividend: Term, divisor: int) -> Element:
    return round_down(apply_function("/", dividend, float(divisor)))


def take_remainder(dividend: Term, divisor: int) -> Element:
    return apply_function("modulo", dividend, float(divisor))


def add_products(pairs: Iterable[tuple[Term, int]], constant: int = 0) -> Element:
    products = (term if factor == 1 else apply_function("*", term, float(factor)) for term, factor in pairs)
    return apply_function("sum", *products, float(constant))


def count_days(seconds: Term) -> Element:
    return divide(seconds, SECONDS_PER_DAY)


class Calendar:
    """`define` returns the name of a new field for an intermediate value."""

    def __init__(self, define: Callable[[Term], str]) -> None:
        self._define = define

    def _divide_days(self, days: Term, days_in_four: int) -> tuple[str, str]:
        """Return the whole periods in `days`, of which four have `days_in_four` days, and the days that remain."""
        quarters = self._define(add_products([(days, 4)], 3))
        return self._define(divide(quarters, days_in_four)), self._define(
            divide(take_remainder(quarters, days_in_four), 4)
        )

    def split_date(self, seconds: Term) -> DateParts:
        days = add_products([(count_days(seconds), 1)], _DAYS_BEFORE_1970)
        century, days_in_century = self._divide_days(days, _DAYS_PER_400_YEARS)
        year, days_in_year = self._divide_days(days_in_century, _DAYS_PER_4_YEARS)
        fifths = self._define(add_products([(days_in_year, 5)], 2))
        months = self._define(add_products([(divide(fifths, 153), 1)], 2))  # since the January before
        return DateParts(
            add_products([(century, 100), (year, 1), (divide(months, 12), 1)]),
            add_products([(take_remainder(months, 12), 1)], 1),
            add_products([(divide(take_remainder(fifths, 153), 5), 1)], 1),
        )

    def parse_number(self, number: str) -> Element:
        """Return the seconds of a date that is written as 20240630; missing if there is no such date."""
        month = take_remainder(divide(number, 100), 100)
        months = self._define(add_products([(divide(number, 10_000), 12), (month, 1)], -3))
        year = self._define(divide(months, 12))
        days: list[tuple[Term, int]] = [
            *((year, 365), (divide(year, 4), 1), (divide(year, 100), -1), (divide(year, 400), 1)),
            (divide(add_products([(take_remainder(months, 12), 153)], 2), 5), 1),
            (take_remainder(number, 100), 1),
        ]
        seconds = self._define(add_products([(add_products(days, -1 - _DAYS_BEFORE_1970), SECONDS_PER_DAY)]))
        rewritten = add_products(zip(self.split_date(seconds), (10_000, 100, 1), strict=True))
        return apply_function("if", apply_function("equal", rewritten, number), seconds)
