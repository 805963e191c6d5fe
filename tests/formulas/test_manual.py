"""docs/formulas.md and the formulas in docs/from-modeler.md agree with the code."""

import re
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from analytics.tables.formulas.derivation import MAX_NAME_LENGTH
from analytics.tables.formulas.functions import FUNCTIONS, SYNONYMS
from analytics.tables.formulas.parser import MAX_ARGUMENTS, MAX_DEPTH, MAX_FORMULA_LENGTH, MAX_NODES, parse_formula
from analytics.tables.formulas.syntax import MAX_NESTING
from analytics.tables.prepare import prepare_columns
from analytics.tables.schema import format_label
from analytics.tables.settings import MAX_FORMULAS, Preparation

DOCS = Path(__file__).parents[2] / "docs"


def read_section(page, title):
    return re.search(rf"^## {title}\n(.*?)(^## |\Z)", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)[1]


def read_examples(title):
    return re.findall(r"^\| `([^`]+)` \| ([^|]+) \|", read_section("formulas.md", title), re.MULTILINE)


def test_every_function_is_listed_once():
    assert sorted(example.partition("(")[0] for example, _ in read_examples("Functions")) == sorted(FUNCTIONS)


def test_every_synonym_is_listed():
    clauses = read_section("formulas.md", "Functions").partition("### Other names")[2].split(";")
    names = [re.findall(r"`(\w+)`", clause) for clause in clauses]
    assert {synonym: clause[-1] for clause in names for synonym in clause[:-1]} == SYNONYMS


@pytest.mark.parametrize("title", ["Functions", "Missing values"])
def test_examples_give_their_results(title):
    row = {"age": 42, "income": float("nan"), "code": "AB-1024", "joined": pd.Timestamp("2022-03-15 14:30")}
    examples = dict(read_examples(title))
    formulas = [{"name": f"f{index}", "expression": example} for index, example in enumerate(examples)]
    frame = prepare_columns(pd.DataFrame([row]), None, Preparation(formulas=formulas), date(2024, 6, 30)).frame
    values = {formula["expression"]: frame[formula["name"]].iloc[0] for formula in formulas}
    assert examples
    assert {text: "missing" if pd.isna(value) else format_label(value) for text, value in values.items()} == examples


def test_limits_are_current():
    limits = re.findall(r"\| ([\d,]+) \|", read_section("formulas.md", "Limits"))
    expected = (MAX_FORMULAS, MAX_FORMULA_LENGTH, MAX_NAME_LENGTH, MAX_NESTING, MAX_DEPTH, MAX_ARGUMENTS, MAX_NODES)
    assert limits == [f"{limit:,}" for limit in expected]


def test_translations_of_clem_are_valid():
    kinds = dict.fromkeys(["balance", "credit limit", "age", "income"], "number")
    kinds |= {"plan": "category", "code": "category", "joined": "date"}
    formulas = re.findall(r"\| `([^`]+)` \|$", read_section("from-modeler.md", "From CLEM to formulas"), re.MULTILINE)
    assert len(formulas) > 10
    assert all(parse_formula(formula, kinds).list_fields() for formula in formulas)
