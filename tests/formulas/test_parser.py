"""Formulas as people type them parse alike, and anything else is an error that points at its position."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics import DataError
from analytics.tables.formulas.evaluation import evaluate_expression
from analytics.tables.formulas.expression import FormulaError
from analytics.tables.formulas.parser import parse_condition, parse_formula
from analytics.tables.formulas.tokens import quote_field, quote_text

FRAME = pd.DataFrame(
    {
        "age": [20.0, None],
        "fee": [5.0, 0.0],
        "age-fee": [1.0, 2.0],
        "credit limit": [9.0, 8.0],
        "消费（元）": [3.0, 4.0],
        "3月话费": [3.0, 4.0],
        "性别": ["男", None],
        "joined": pd.to_datetime(["2024-01-31", None]),
    }
)
KINDS = dict.fromkeys(FRAME, "number") | {"性别": "category", "joined": "date"}


def list_operations(text, kinds=KINDS):
    return [(node.operator, node.type, node.value) for node in parse_formula(text, kinds).iter_nodes()]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("＝ＩＦ（性别＝“男”，消费（元）×２，０．５）", "IF(性别 = '男', \"消费（元）\" * 2, 0.5)"),
        ("性别 ≠ ‘男’ 且 AGE ≥ 18", "性别 <> '男' AND age >= 18"),
        ("消费(元) ÷ 3月话费", '"消费（元）" / "3月话费"'),
        ("Credit Limit-fee", '"credit limit" - fee'),
        ("[credit limit] + `fee` + “age” + 【3月话费】", '"credit limit" + fee + age + "3月话费"'),
        ("nvl(age, 0)", "COALESCE(age, 0)"),
        ("age is missing", "IS_MISSING(age)"),
        ("fee--1", "fee - (-1)"),
        ("1 < fee ≤ 5", "1 < fee AND fee <= 5"),
        ("joined > '2024年1月5日'", "joined > DATE('20240105')"),
    ],
)
def test_spellings_parse_alike(typed, plain):
    assert list_operations(typed) == list_operations(plain)


@pytest.mark.parametrize(
    ("text", "excerpt", "reason"),
    [
        ("fee / agee", "agee", "Did you mean age?"),
        ('性别 = "男"', '"男"', "single quotes"),
        ("age-fee", "age-fee", "also a calculation"),
        ("fee + 性别", "性别", "this is text, but a number is needed"),
        ("(fee + 1", "(", "closing )"),
        ("fee + 1)", ")", "nothing is open"),
        ("fee * * 2", "*", "a value is missing"),
        ("fee age", "age", "an operator or a comma"),
        ("fee +", "", "a value is missing"),
        ("", "", "a value is missing"),
        ("fee > 5%", "%", "plain number"),
        ("ROUDN(fee)", "ROUDN", "Did you mean ROUND?"),
        ("TODAY() - joined", "TODAY", "day to day"),
        ("LEFT(性别)", "LEFT(性别", "LEFT(code, 2)"),
        ("LEFT(性别, fee)", "fee", "a whole number"),
        ("BAND(fee, 5, 3)", "3", "rising order"),
        ("joined > 2024-06-30", "2024-06-30", "in quotes"),
        ("joined > '30/06/2024'", "'30/06/2024'", "no date"),
        ("性别 > '男'", "性别", "no order"),
        ("age = NULL", "age", "IS NULL"),
        ("“年龄” = '男'", "“年龄” = '男'", "two constants"),
        ("-fee ^ 2", "fee ^ 2", "which is meant"),
        ("(SELECT 1)", "SELECT", "no such field"),
        ("read_csv('table.csv')", "read_csv", "no such function"),
        ("current_setting('home_directory')", "current_setting", "no such function"),
        ("CONCAT(fee, 6222021234567890123)", "6222021234567890123", "Write it in quotes"),
        ("fee; DROP TABLE source", ";", "no meaning"),
        ("(" * 16 + "fee" + ")" * 16, "(", "nested over 15"),
        ("-" * 3000 + "fee", "-", "nested over 15"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_points_at_its_cause(text, excerpt, reason):
    with pytest.raises(FormulaError) as raised:
        parse_formula(text, KINDS)
    assert text[slice(*raised.value.span)] == excerpt
    assert reason in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("+".join(["fee"] * 1200), "nested over 100"),
        ("1" + "<fee" * 90, "at most two"),
        (" " * 5001, "at most 5,000"),
        (f"CONCAT({'fee,' * 1200}fee)", "at most 250 values"),
        ("fee" + " BETWEEN 1 AND 2" * 90, "over 5,000 operations"),
        ("(0 < " * 15 + "fee" + " < 2)" * 15, "over 5,000 operations"),
        ("CASE " * 15 + "fee" + " WHEN 1 THEN 2 WHEN 2 THEN 3 WHEN 3 THEN 1 END" * 15, "over 5,000 operations"),
        ("性别 = '\udcff'", "At character 7"),
    ],
    ids=["depth", "chain", "length", "arguments", "nested between", "nested chain", "nested case", "surrogate"],
)
def test_limits(text, message):
    with pytest.raises(DataError, match=message):
        parse_formula(text, KINDS)


def test_a_condition_is_false_where_it_is_unknown():
    assert evaluate_expression(parse_condition("NOT age > 30", KINDS), FRAME, FRAME.index).tolist() == [True, False]
    with pytest.raises(FormulaError, match="a condition is needed"):
        parse_condition("age", KINDS)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(min_size=1), st.text(min_size=1))
def test_quoting_preserves_any_name_and_text(name, text):
    operations = list_operations(f"{quote_field(name)} = {quote_text(text)}", {name: "category"})
    assert [value for *_, value in operations[2:]] == [name, text]


WORDS = "age fee 性别 joined 1 2.5 'x' '2024-01-01' NULL TRUE ( ( ) ) , + - * / ^ = < & AND OR NOT IN IS BETWEEN "
WORDS += "CASE WHEN THEN ELSE END IF( MAX( ROUND( LEFT( DATE( BAND( NULLIF( COALESCE("


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_gives_values_or_a_data_error(text):
    try:
        expression = parse_formula(text, KINDS)
    except DataError:
        return
    assert len(evaluate_expression(expression, FRAME, FRAME.index)) == len(FRAME)
