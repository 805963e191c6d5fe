"""Random formulas over the rows of `test_values`, each with a naive Python function of a row."""

import math
import operator
import random
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.formulas.test_values import compute_power, count_months, round_half_up


class RandomFormula(NamedTuple):
    text: str
    compute: object


def make_strict(function):
    def compute_value(*values):
        try:
            return None if None in values else function(*values)
        except ValueError, ArithmeticError:
            return None

    return compute_value


def ignore_missing(function):
    return lambda *values: function(present) if (present := [value for value in values if value is not None]) else None


def combine_conditions(decisive):
    return lambda *values: decisive if decisive in values else None if None in values else not decisive


def choose_branch(condition, first, second):
    return None if condition is None else first if condition else second


def shift_date(date, days):
    return date + timedelta(days) if 1601 < date.year + days / 365.25 < 9990 else None


COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
# By result type: (template, argument types, function). n is a number, t a text, d a date and c a condition.
STRICT_OPERATIONS = {
    "n": [
        ("({} + {})", "nn", operator.add),
        ("({} - {})", "nn", operator.sub),
        ("({} * {})", "nn", operator.mul),
        ("({} / {})", "nn", operator.truediv),
        ("(- {})", "n", operator.neg),
        ("POWER({}, 2)", "n", lambda value: compute_power(value, 2)),
        ("ABS({})", "n", abs),
        ("FLOOR({})", "n", lambda value: float(math.floor(value))),
        ("CEILING({})", "n", lambda value: float(math.ceil(value))),
        ("ROUND({}, 1)", "n", lambda value: value if abs(value) > 1e15 else round_half_up(round(value, 11), 1)),
        ("SQRT({})", "n", math.sqrt),
        ("({} + 0)", "c", float),
        ("LENGTH({})", "t", lambda text: float(len(text))),
        ("YEAR({})", "d", lambda date: float(date.year)),
        ("MONTH({})", "d", lambda date: float(date.month)),
        ("DAY({})", "d", lambda date: float(date.day)),
        ("WEEKDAY({})", "d", lambda date: float(date.isoweekday())),
        ("({} - {})", "dd", lambda end, start: float((end.date() - start.date()).days)),
        ("MONTHS_BETWEEN({}, {})", "dd", lambda start, end: float(count_months(start.date(), end.date()))),
    ],
    "t": [
        ("LEFT({}, 3)", "t", lambda text: text[:3]),
        ("RIGHT({}, 2)", "t", lambda text: text[-2:]),
        ("MID({}, 2, 4)", "t", lambda text: text[1:5] or None),
        ("UPPER({})", "t", lambda text: text.encode().upper().decode()),
        ("TRIM({})", "t", lambda text: text.strip() or None),
        ("BAND({}, 0, 5)", "n", lambda value: "≤ 0" if value <= 0 else "0 – 5" if value <= 5 else "> 5"),
    ],
    "d": [
        ("ADD_DAYS({}, FLOOR({}))", "dn", lambda date, days: shift_date(date, math.floor(days))),
    ],
    "c": [
        *((f"({{}} {sign} ({{}} + 0))", "nn", function) for sign, function in COMPARISONS.items()),
        ("({} >= ({} + 0))", "dd", operator.ge),
        ("({} = TRIM({}))", "tt", lambda first, second: first == second.strip() if second.strip() else None),
        ("(NOT {})", "c", operator.not_),
        ("CONTAINS({}, {})", "tt", operator.contains),
        ("STARTS_WITH({}, {})", "tt", str.startswith),
        ("ENDS_WITH({}, {})", "tt", str.endswith),
    ],
}
OPERATIONS = {
    kind: [(template, types, make_strict(function)) for template, types, function in operations]
    for kind, operations in STRICT_OPERATIONS.items()
}
for kind in "ntd":
    OPERATIONS[kind] += [
        ("IF({}, {}, {})", f"c{kind}{kind}", choose_branch),
        ("CASE WHEN {} THEN {} ELSE {} END", f"c{kind}{kind}", lambda test, first, second: first if test else second),
        ("COALESCE({}, {})", kind * 2, ignore_missing(operator.itemgetter(0))),
        ("NULLIF({}, {})", kind * 2, lambda value, other: None if value == other else value),
    ]
    OPERATIONS["c"].append(("({} IS NULL)", kind, lambda value: value is None))
OPERATIONS["n"] += [
    ("MIN({}, {})", "nn", ignore_missing(min)),
    ("SUM({}, {})", "nn", ignore_missing(sum)),
    ("MEAN({}, {})", "nn", ignore_missing(lambda values: sum(values) / len(values))),
]
OPERATIONS["d"].append(("MAX({}, {})", "dd", ignore_missing(max)))
OPERATIONS["t"] += [
    ("CONCAT({}, {})", "tt", ignore_missing("".join)),
    (
        "REPLACE({}, {}, {})",
        "ttt",
        lambda text, old, new: text.replace(old, new or "") or None if text and old else text,
    ),
]
OPERATIONS["c"] += [("({} AND {})", "cc", combine_conditions(False)), ("({} OR {})", "cc", combine_conditions(True))]

FIELDS = {"n": "ab", "t": "s", "d": "de"}
CONSTANTS = {
    "n": {"0": 0.0, "2": 2.0, "0.5": 0.5, "(-3)": -3.0},
    "t": {"'o'": "o", "'<&>] $1'": "<&>] $1", "'.'": ".", "'金'": "金", "' '": " "},
    "d": {"DATE('2024-02-29')": datetime(2024, 2, 29)},
}


def create_formula(rng, kind, depth):
    if kind != "c" and (depth <= 0 or rng.random() < 0.15):
        if rng.random() < 0.75:
            return RandomFormula(name := rng.choice(FIELDS[kind]), operator.itemgetter(name))
        text, value = rng.choice(list(CONSTANTS[kind].items()))
        return RandomFormula(text, lambda row: value)
    template, types, function = rng.choice([item for item in OPERATIONS[kind] if depth > 0 or "c" not in item[1]])
    arguments = [create_formula(rng, argument_kind, depth - 1) for argument_kind in types]
    return RandomFormula(
        template.format(*(argument.text for argument in arguments)),
        lambda row: function(*(argument.compute(row) for argument in arguments)),
    )


def create_formulas(count, seed=0):
    rng = random.Random(seed)
    return [create_formula(rng, rng.choice("nntdc"), 4) for _ in range(count)]
