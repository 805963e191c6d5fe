"""The functions that a formula may call. No other name reaches a database."""

from typing import Literal, NamedTuple

from ...messages import Message
from .expression import ValueType

# "same": the type that all such arguments share. "count": a whole number, written as a constant.
type ParameterType = ValueType | Literal["same", "count"]


class FunctionSpec(NamedTuple):
    parameters: tuple[ParameterType, ...]
    result: ValueType | Literal["same"]
    usage: Message  # an example call, and what it gives
    optional_count: int = 0  # of the last parameters
    is_variadic: bool = False  # the last parameter repeats


_N: tuple[ParameterType, ...] = ("number",)
_T: tuple[ParameterType, ...] = ("text",)
_D: tuple[ParameterType, ...] = ("date",)
_SAME: tuple[ParameterType, ...] = ("same", "same")

FUNCTIONS: frozendict[str, FunctionSpec] = frozendict(
    IF=FunctionSpec(
        ("boolean", *_SAME), "same", Message("IF(age > 60, 'senior', 'other'): missing if age is missing"), 1
    ),
    IS_MISSING=FunctionSpec(("same",), "boolean", Message("IS_MISSING(income): 1 or 0")),
    COALESCE=FunctionSpec(_SAME, "same", Message("COALESCE(income, 0): the first that has a value"), is_variadic=True),
    NULLIF=FunctionSpec(_SAME, "same", Message("NULLIF(age, 999): missing where the two are equal")),
    BAND=FunctionSpec(
        _N * 2,
        "text",
        Message("BAND(age, 30, 50): ordered bands; a cut belongs to the band below it"),
        is_variadic=True,
    ),
    MIN=FunctionSpec(_SAME, "same", Message("MIN(a, b, …): the lowest of those that have a value"), is_variadic=True),
    MAX=FunctionSpec(_SAME, "same", Message("MAX(a, b, …): the highest of those that have a value"), is_variadic=True),
    SUM=FunctionSpec(_N * 2, "number", Message("SUM(a, b, …): the sum of those that have a value"), is_variadic=True),
    MEAN=FunctionSpec(
        _N * 2, "number", Message("MEAN(a, b, …): the mean of those that have a value"), is_variadic=True
    ),
    ABS=FunctionSpec(_N, "number", Message("ABS(x): without its sign")),
    ROUND=FunctionSpec(
        ("number", "count"), "number", Message("ROUND(x, 2): to 2 decimals; a half rounds away from 0"), 1
    ),
    FLOOR=FunctionSpec(_N, "number", Message("FLOOR(x): rounded down")),
    CEILING=FunctionSpec(_N, "number", Message("CEILING(x): rounded up")),
    MOD=FunctionSpec(_N * 2, "number", Message("MOD(a, b): the remainder of a ÷ b")),
    SQRT=FunctionSpec(_N, "number", Message("SQRT(x): the square root")),
    POWER=FunctionSpec(_N * 2, "number", Message("POWER(x, 2): the same as x ^ 2")),
    EXP=FunctionSpec(_N, "number", Message("EXP(x): e to the power x")),
    LN=FunctionSpec(_N, "number", Message("LN(x): the natural logarithm; missing unless x is above 0")),
    LOG10=FunctionSpec(_N, "number", Message("LOG10(x): the logarithm to base 10")),
    LEFT=FunctionSpec(("text", "count"), "text", Message("LEFT(code, 2): the first 2 characters")),
    RIGHT=FunctionSpec(("text", "count"), "text", Message("RIGHT(code, 2): the last 2 characters")),
    MID=FunctionSpec(("text", "count", "count"), "text", Message("MID(code, 7, 8): 8 characters, from the 7th")),
    LENGTH=FunctionSpec(_T, "number", Message("LENGTH(code): the number of characters")),
    TRIM=FunctionSpec(_T, "text", Message("TRIM(name): without spaces at either end")),
    UPPER=FunctionSpec(_T, "text", Message("UPPER(code): with a to z in upper case")),
    LOWER=FunctionSpec(_T, "text", Message("LOWER(code): with A to Z in lower case")),
    REPLACE=FunctionSpec(_T * 3, "text", Message("REPLACE(code, 'old', 'new'): with each old replaced by new")),
    CONCAT=FunctionSpec(_T * 2, "text", Message("CONCAT(region, '-', plan): the texts, joined"), is_variadic=True),
    CONTAINS=FunctionSpec(_T * 2, "boolean", Message("CONTAINS(plan, '5G'): 1 or 0")),
    STARTS_WITH=FunctionSpec(_T * 2, "boolean", Message("STARTS_WITH(code, 'A'): 1 or 0")),
    ENDS_WITH=FunctionSpec(_T * 2, "boolean", Message("ENDS_WITH(code, 'X'): 1 or 0")),
    NUMBER=FunctionSpec(_T, "number", Message("NUMBER('12.5'): the number in a text; missing if it is none")),
    TEXT=FunctionSpec(_N, "text", Message("TEXT(12.5): the number as text")),
    DATE=FunctionSpec(_T, "date", Message("DATE('2024-06-30'), DATE('20240630'): the date in a text")),
    AS_OF=FunctionSpec((), "date", Message("YEARS_BETWEEN(born, AS_OF()): AS_OF() is the as-of date")),
    YEAR=FunctionSpec(_D, "number", Message("YEAR(joined): such as 2024")),
    QUARTER=FunctionSpec(_D, "number", Message("QUARTER(joined): 1 to 4")),
    MONTH=FunctionSpec(_D, "number", Message("MONTH(joined): 1 to 12")),
    DAY=FunctionSpec(_D, "number", Message("DAY(joined): the day of the month")),
    WEEKDAY=FunctionSpec(_D, "number", Message("WEEKDAY(joined): 1 for Monday, to 7 for Sunday")),
    HOUR=FunctionSpec(_D, "number", Message("HOUR(called): 0 to 23")),
    ADD_DAYS=FunctionSpec(("date", "number"), "date", Message("ADD_DAYS(joined, 30): the same as joined + 30")),
    DAYS_BETWEEN=FunctionSpec(_D * 2, "number", Message("DAYS_BETWEEN(joined, left): calendar days")),
    MONTHS_BETWEEN=FunctionSpec(_D * 2, "number", Message("MONTHS_BETWEEN(joined, '2024-06-30'): completed months")),
    YEARS_BETWEEN=FunctionSpec(_D * 2, "number", Message("YEARS_BETWEEN(born, '2024-06-30'): completed years")),
)

# The names of the same functions in SQL and in spreadsheets.
SYNONYMS = frozendict(
    IFNULL="COALESCE",
    NVL="COALESCE",
    ISNULL="IS_MISSING",
    ISBLANK="IS_MISSING",
    LEAST="MIN",
    GREATEST="MAX",
    AVERAGE="MEAN",
    CEIL="CEILING",
    SUBSTR="MID",
    SUBSTRING="MID",
    LEN="LENGTH",
    SUBSTITUTE="REPLACE",
)
