"""A mutated formula, rule or database address ends in a result or a `DataError`."""

import re
from contextlib import suppress

import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.databases.address import parse_address
from analytics.study import policy_edits
from analytics.tables.formulas.functions import FUNCTIONS
from tests.formulas.random_formulas import create_formula
from tests.support.fuzzing import ROUNDS, mutate_text, run_fuzzer

CONSTANTS = "0 -1 0.5 1e308 -1e308 1e-320 99999999999999999999 NULL TRUE '' 'x' '2024-02-30' '9999-12-31' '0001-01-01'"
OPERANDS = [*CONSTANTS.split(), *"absde", "AS_OF()", "'\0'", "'%\\'", "'\ud800'", "(a > 1)"]
SYNTAX = (
    "( ) , + - * / ^ = < >= & | || AND OR NOT IN IS BETWEEN CASE WHEN THEN ELSE END 且 或 （ ） ≤ “ ” 【 ' \" ` ; % ."
)
WORDS = [*OPERANDS, *SYNTAX.split(), *(f"{name}(" for name in FUNCTIONS), "+a", "AND a>1", "IS NULL", "\0", "٣", "²"]
LINE_TEMPLATES = [
    "{}",
    "1. Young: {} -> reject",
    "规则一：如果{}，则拒绝。",
    "7\tName\t{}\treview\tnote",
    '"{}"\tcall',
    "| Name | {} | 人工审核 |",
    "- if {} then approve",
]
LINE_WORDS = [*WORDS, " ", "\t", "\n", "\r", ":", "->", "-", "reject", "则", "①", '""', "\u2028"]
ADDRESSES = [
    "postgresql+psycopg://user:Zq9secret@db.invalid:5432/crm?sslmode=require",
    "mysql://user:Zq9secret@[2001:db8::1]/crm",
    "sc://db.invalid:15002/;token=Zq9secret;use_ssl=true",
    "sqlite:///crm.db?mode=ro",
    "duckdb:///crm.duckdb",
]
ADDRESS_WORDS = [*":/@?;&=%[]#+ \n\0\\", "%40", "%00", "%ff", "://", "99999", "٣", "数据", "a=", "?a=", ":@", "\ud800"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A study of the fields that `create_formula` reads."""
    frame = pd.DataFrame(
        {
            "a": [0, -2.5, None, 1e9, 7] * 12,
            "b": [1, 0, 3, None] * 15,
            "s": ["o", "金", None, "Gold plan", "x", "."] * 10,
            "d": ["2024-02-29", None, "1970-01-01"] * 20,
            "e": ["2023-12-31", "2050-06-15", None, "2024-02-29"] * 15,
            "churn": ["yes", "no", "no"] * 20,
        }
    )
    frame.to_csv(path := tmp_path_factory.mktemp("fuzzing") / "table.csv", index=False)
    return Study(path, Analysis(target="churn", recipe={"as_of": "2024-06-30"}))


def generate_formula(rng, kinds):
    """Return a valid formula, in which operands may be replaced, or a call with arbitrary arguments."""
    if rng.random() < 0.3:
        return f"{rng.choice(list(FUNCTIONS))}({', '.join(rng.choices(OPERANDS, k=rng.randint(1, 3)))})"
    text = create_formula(rng, rng.choice(kinds), rng.randint(0, 3)).text
    return re.sub(r"\b[absde\d]\b", lambda match: rng.choice(OPERANDS) if rng.random() < 0.15 else match[0], text)


def export_policy(study):
    assert study.evaluate_policy(study.active_policy)
    study.policy_model.to_sql("customers", "postgres")
    study.policy_model.to_pmml()


def test_formulas(study):
    def check_formula(rng):
        text = generate_formula(rng, "nntdc")
        text = mutate_text(rng, text, WORDS) if rng.random() < 0.6 else text
        analysis = study.analysis.with_setting("preparation.formulas", [{"name": "new", "expression": text}])
        derived = study.under(analysis)
        assert len(derived.columns.frame["new"]) == 60
        export_policy(derived.under(policy_edits.add_rule(derived, "new IS NULL")))

    run_fuzzer(check_formula, 2 * ROUNDS)


def test_typed_rules(study):
    def check_rule(rng):
        text = rng.choice([generate_formula(rng, "c"), "s = 金 & a > 1 | s is not o", "s in (o, x) 且 0 < b <= 3"])
        edited = study.under(policy_edits.add_rule(study, mutate_text(rng, text, WORDS)))
        if edited.list_thresholds(edited.active_policy.rules[0].condition):
            with suppress(DataError):
                edited.sweep_threshold(edited.active_policy, 0, 0)
        export_policy(edited)

    run_fuzzer(check_rule, 2 * ROUNDS)


def test_pasted_rules(study):
    def check_rules(rng):
        lines = [rng.choice(LINE_TEMPLATES).format(generate_formula(rng, "c")) for _ in range(rng.randint(1, 2))]
        edited = study.under(policy_edits.paste_rules(study, mutate_text(rng, "\n".join(lines), LINE_WORDS)))
        assert edited.evaluate_policy(edited.active_policy)

    run_fuzzer(check_rules, 2 * ROUNDS)


def test_database_addresses():
    """The addresses are only parsed. No connection is opened."""

    def check_address(rng):
        address = parse_address(mutate_text(rng, rng.choice(ADDRESSES), ADDRESS_WORDS))
        assert address.dialect and str(address) and not address.strip_secrets().password
        if "Zq9secret" in address.password:
            assert "Zq9secret" not in address.redact_secrets(f"rejected: {address.password}")

    run_fuzzer(check_address, 10 * ROUNDS)
