"""Each function equals a naive Python version, in `evaluate_expression` and on every engine."""

import math
import random
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from inspect import signature

import pandas as pd
import pytest

from analytics.sql.dialects import get_dialect
from analytics.sql.functions import get_functions
from analytics.sql.query import Query
from analytics.tables.formulas.compiler import FormulaCompiler, SqlValue
from analytics.tables.formulas.evaluation import evaluate_expression
from analytics.tables.formulas.functions import FUNCTIONS
from analytics.tables.formulas.parser import parse_formula

KINDS = {"a": "number", "b": "number", "s": "category", "d": "date", "e": "date"}
NUMBERS = [None, 0.0, 1.0, -1.0, 2.0, 7.0, -7.5, 0.5, 2.675, -2.5, 1000.0, 1250.0, 0.001, 13912345678.0]
TEXTS = [
    None,
    "gold",
    "Gold",
    "it's",
    "金卡5G",
    "a b",
    "12.5",
    "20240229",
    "2023-02-29",
    "1990/05/17",
    "Éa",
    "50%",
    "x\\y",
]
DATES = [
    None,
    *map(datetime.fromisoformat, ["2024-01-31", "2024-02-29T23:30", "2023-02-28", "1961-07-04T08:00", "2025-03-01"]),
]


def make_rows():
    rng = random.Random(0)
    choices = {"a": NUMBERS, "b": NUMBERS, "s": TEXTS, "d": DATES, "e": DATES}
    return [{"id": index} | {name: rng.choice(values) for name, values in choices.items()} for index in range(300)]


def propagate_missing(function):
    """Return `function`, which takes fields by name, as a function of a row that is None if one of them is."""

    def compute_value(row):
        arguments = [row[name] for name in signature(function).parameters]
        try:
            return None if None in arguments else function(*arguments)
        except ValueError, ArithmeticError:
            return None

    return compute_value


def count_months(start, end):
    if end < start:
        return -count_months(end, start)
    return (end.year - start.year) * 12 + end.month - start.month - (end.day < start.day)


def round_half_up(value, decimals):
    return float(
        Decimal(repr(value)).quantize(
            Decimal(10) ** -decimals if decimals >= 0 else Decimal(f"1e{-decimals}"), ROUND_HALF_UP
        )
    )


def compute_power(a, b):
    return math.pow(a, b) if (a == 0 and b > 0) or abs(b * math.log(abs(a))) <= 700 else None


def list_present(row, *names):
    return [row[name] for name in names if row[name] is not None]


def format_number(value):
    if abs(value) > 2**53:
        mantissa, exponent = f"{value:.14E}".split("E")
        return f"{mantissa.rstrip('0').rstrip('.')}E{exponent}"
    exact = Decimal(value + 0.0)  # not -0.0
    decimals = max(15 - max(exact.adjusted() + 1, 0), 0)
    return f"{exact.quantize(Decimal(10) ** -decimals, ROUND_HALF_UP).normalize():f}"


def parse_date(text):
    digits = text.replace("-", "").replace("/", "")
    return datetime.strptime(digits, "%Y%m%d") if len(digits) == 8 else None


STRICT_CASES = {
    "a + b * 2 - 7 / 2": lambda a, b: a + b * 2 - 3.5,
    "a / b": lambda a, b: a / b,
    "-a - -3": lambda a: 3 - a,
    "a ^ b": compute_power,
    "POWER(a, 2)": lambda a: a * a,
    "ABS(a) + FLOOR(b) + CEILING(b)": lambda a, b: abs(a) + math.floor(b) + math.ceil(b),
    "ROUND(a, 2)": lambda a: round_half_up(a, 2),
    "ROUND(a)": lambda a: round_half_up(a, 0),
    "ROUND(a, -2)": lambda a: round_half_up(a, -2),
    "MOD(a, 3)": lambda a: a % 3,
    "SQRT(a)": lambda a: math.sqrt(a),
    "LN(a)": lambda a: math.log(a),
    "FLOOR(LOG10(a))": lambda a: math.floor(math.log10(a)),
    "EXP(a)": lambda a: math.exp(a),
    "0 < a <= 2": lambda a: float(0 < a <= 2),
    "a NOT BETWEEN 0 AND 2": lambda a: float(not 0 <= a <= 2),
    "(a > 1) + (b IN (1, 7))": lambda a, b: float((a > 1) + (b in (1, 7))),
    "IF(a > 1, 'high', 'low')": lambda a: "high" if a > 1 else "low",
    "IF(a, b)": lambda a, b: b if a else None,
    "NULLIF(a, 7)": lambda a: None if a == 7 else a,
    "NULLIF(s, 'gold')": lambda s: None if s == "gold" else s,
    "BAND(a, 0, 2.5)": lambda a: "≤ 0" if a <= 0 else "0 – 2.5" if a <= 2.5 else "> 2.5",
    "s = 'gold'": lambda s: float(s == "gold"),
    "s NOT IN ('Gold', 'it''s', 'x\\y', 12.5)": lambda s: float(s not in ("Gold", "it's", "x\\y", "12.5")),
    "LEFT(s, 2)": lambda s: s[:2],
    "RIGHT(s, 3)": lambda s: s[-3:],
    "MID(s, 4, 2)": lambda s: s[3:5] or None,
    "TRIM(MID(s, 2, 2))": lambda s: s[1:3].strip() or None,
    "LENGTH(s)": lambda s: len(s),
    "UPPER(s)": lambda s: s.encode().upper().decode(),
    "LOWER(s)": lambda s: s.encode().lower().decode(),
    "REPLACE(s, 'g', '')": lambda s: s.replace("g", ""),
    "CONTAINS(s, 'G')": lambda s: float("G" in s),
    "STARTS_WITH(s, '金') + ENDS_WITH(s, '0%') * 2": lambda s: s.startswith("金") + s.endswith("0%") * 2,
    "NUMBER(s)": lambda s: float(s),
    "LEFT(a, 3)": lambda a: format_number(a)[:3],
    "TEXT(a)": lambda a: format_number(a),
    "(s = LOWER(s)) + 2 * (LEFT(s, 2) = LOWER(LEFT(s, 2)))": lambda s: float(
        (s.encode() == s.encode().lower()) + 2 * (s[:2].encode() == s[:2].encode().lower())
    ),
    "IF(a = a, CONCAT('a', a / 8 + 0.01))": lambda a: f"a{format_number(a / 8 + 0.01)}",
    "IF(a = a, CONCAT('a', a * 1e18))": lambda a: f"a{format_number(a * 1e18)}",
    "TEXT(a * 1e60 * 1e60)": lambda a: format_number(a * 1e60 * 1e60),
    "TEXT(a / 7 * b)": lambda a, b: format_number(a / 7 * b),
    "TEXT(a * (1 - 2e-16) - 1e-17)": lambda a: format_number(a),
    "DATE(YEAR(d) & '-' & MONTH(d) & '.' & DAY(d))": lambda d: datetime(d.year, d.month, d.day),
    "DATE(s)": lambda s: parse_date(s),
    "YEAR(d) * 10000 + MONTH(d) * 100 + DAY(d)": lambda d: int(d.strftime("%Y%m%d")),
    "QUARTER(d) * 1000 + WEEKDAY(d) * 100 + HOUR(d)": lambda d: (
        (d.month + 2) // 3 * 1000 + d.isoweekday() * 100 + d.hour
    ),
    "e - d": lambda d, e: (e.date() - d.date()).days,
    "DAYS_BETWEEN(d, '2024/6/30')": lambda d: (datetime(2024, 6, 30).date() - d.date()).days,
    "MONTHS_BETWEEN(d, e)": lambda d, e: count_months(d.date(), e.date()),
    "YEARS_BETWEEN(d, e)": lambda d, e: math.trunc(count_months(d.date(), e.date()) / 12),
    "ADD_DAYS(d, a)": lambda a, d: d + timedelta(seconds=math.floor(a * 86400 + 0.5)),
    "d - 30 >= '2024-01-01'": lambda d: float(d - timedelta(30) >= datetime(2024, 1, 1)),
    " + ".join(["a"] * 40): lambda a: a * 40,
    "ROUND(" * 12 + "a" + ", 2)" * 12: lambda a: round_half_up(a, 2),
}
CASES = {text: propagate_missing(function) for text, function in STRICT_CASES.items()} | {
    "COALESCE(a, b, 0)": lambda row: [*list_present(row, "a", "b"), 0][0],
    "IS_MISSING(s) + (a IS NOT NULL)": lambda row: (row["s"] is None) + (row["a"] is not None),
    "MIN(a, b)": lambda row: min(list_present(row, "a", "b"), default=None),
    "MAX(d, e)": lambda row: max(list_present(row, "d", "e"), default=None),
    "SUM(a, b)": lambda row: sum(values) if (values := list_present(row, "a", "b")) else None,
    "MEAN(a, b)": lambda row: sum(values) / len(values) if (values := list_present(row, "a", "b")) else None,
    "CONCAT(s, '-') & s": lambda row: f"{row['s'] or ''}-{row['s'] or ''}",
    "CASE WHEN a > 1 OR b > 1 THEN 1 WHEN a < 0 THEN NULL ELSE 3 END": lambda row: (
        1 if max([0, *list_present(row, "a", "b")]) > 1 else None if (row["a"] or 0) < 0 else 3
    ),
    "CASE s WHEN 'gold' THEN 'G' WHEN 'Gold' THEN '' END": lambda row: "G" if row["s"] == "gold" else None,
    "YEAR(NULL) + LENGTH(NULL)": lambda row: None,
}
ROWS = make_rows()
FRAME = pd.DataFrame(ROWS).astype({"s": "category"})


def assert_values(text, actual):
    assert_equal_values(actual, [CASES[text](row) for row in ROWS], text)


def assert_equal_values(actual, expected, text):
    convert = pd.Timestamp if any(isinstance(value, datetime) for value in expected) else lambda value: value
    actual = [None if pd.isna(value) else convert(value) for value in actual]
    assert actual == [pytest.approx(value, rel=1e-13) if isinstance(value, float) else value for value in expected], (
        text
    )


def test_the_cases_use_every_function():
    used = {node.operator for text in CASES for node in parse_formula(text, KINDS).iter_nodes()}
    assert used >= FUNCTIONS.keys() - {"AS_OF"}  # it is replaced before compilation


@pytest.mark.parametrize("text", CASES, ids=lambda text: text[:40])
def test_evaluation_equals_the_naive_version(text):
    assert_values(text, evaluate_expression(parse_formula(text, KINDS), FRAME, FRAME.index).tolist())


def test_bands_are_ordered():
    bands = evaluate_expression(parse_formula("BAND(a, -5, 100)", KINDS), FRAME, FRAME.index)
    assert bands.dtype == pd.CategoricalDtype(["≤ -5", "-5 – 100", "> 100"], ordered=True)


def test_every_engine_equals_the_naive_version(engine, subtests):
    engine.load_frame(pd.DataFrame(ROWS, dtype=object))
    dialect = get_dialect(engine.dialect)
    functions = get_functions(dialect)
    fields = {name: SqlValue(f"t.{name}", 0) for name in KINDS} | {"s": SqlValue(functions.to_text("t.s"), 0)}
    fields |= {name: SqlValue(functions.to_timestamp(f"t.{name}"), 0) for name in "de"}
    for text in CASES:
        with subtests.test(text[:40]):
            query = Query("customers", dialect, FRAME.columns)
            result = FormulaCompiler(query, fields).compile_expression(parse_formula(text, KINDS))
            scored = engine.run_query(query.build_select({"result": result.text}))
            assert_values(text, scored.sort_values("id")["result"].tolist())
