"""Random nested formulas equal a naive Python evaluator, and no text makes the parser or DuckDB fail."""

import random
from contextlib import suppress

import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.tables.formulas.compiler import MAX_TEXT_LENGTH
from analytics.tables.formulas.evaluation import evaluate_expression
from analytics.tables.formulas.parser import parse_formula
from analytics.tables.prepare import prepare_columns
from tests.formulas.random_formulas import create_formulas
from tests.formulas.tables import create_preparation
from tests.formulas.test_values import FRAME, KINDS, ROWS, assert_equal_values


def evaluate_text(text, frame=FRAME):
    return evaluate_expression(parse_formula(text, KINDS), frame, frame.index)


@pytest.mark.parametrize("seed", range(3))
def test_random_formulas_equal_the_naive_evaluator(seed):
    for text, compute in create_formulas(60, seed):
        assert_equal_values(evaluate_text(text).tolist(), [compute(row) for row in ROWS], text)


def test_a_damaged_formula_is_evaluated_or_raises_a_data_error():
    rng, evaluated_count = random.Random(0), 0
    for text, _ in create_formulas(400, 9):
        index, frame = rng.randrange(len(text)), FRAME.head(20)
        insertion = rng.choice(["", "NULL", "''", ",", "(", "-", " s ", " d ", "1e308 * ", " NOT ", " IS ", "\0", "'"])
        with suppress(DataError):
            assert len(evaluate_text(text[:index] + insertion + text[index + rng.randrange(3) :], frame)) == 20
            evaluated_count += 1
    assert 20 < evaluated_count < 380


@pytest.mark.parametrize(
    "text",
    [
        "a * a",
        "a + a",
        "a / b",
        "ROUND(a * a)",
        "SQRT(a * a)",
        "MOD(a, b)",
        "LN(a * a - a * a)",
        "d + a * a",
        "TEXT(a)",
    ],
)
def test_an_overflow_gives_missing(text):
    frame = pd.DataFrame({"a": [1.7e308], "b": [1e-308], "d": [pd.Timestamp("2024-01-01")]})
    assert evaluate_text(text, frame).isna().all()


def test_empty_text_is_missing():
    assert evaluate_text("COALESCE(s, '')").isna().equals(FRAME["s"].isna())
    assert evaluate_text("IF(a > 1, a, '')").count() == (FRAME["a"] > 1).sum()


def test_a_chain_of_formulas_cannot_grow_a_text_without_bound():
    formulas = {f"t{index + 1}": f"t{index} & t{index}" for index in range(40)}
    frame = prepare_columns(pd.DataFrame({"t0": ["x"]}), None, create_preparation(**formulas)).frame
    lengths = [len(text) for text in frame.iloc[0].dropna()]
    assert lengths == [2**index for index in range(MAX_TEXT_LENGTH.bit_length())]
