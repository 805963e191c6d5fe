"""Formulas in `prepare` and `Study`: values, roles, edits, previews, steps and caching."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, DataError, Study
from analytics.settings_file import parse_settings, settings_json
from analytics.study.formula_edits import add_formula, edit_formula, list_dependents, remove_formula
from analytics.study.formula_preview import get_readable_kinds, preview_formula
from analytics.study.preparation_edits import add_filter, merge_categories, replace_preparation
from analytics.tables.formulas import evaluation
from analytics.tables.formulas.expression import FormulaError
from analytics.tables.prepare import prepare, prepare_columns
from analytics.tables.settings import MAX_FORMULAS, Preparation, RowFilter
from tests.formulas.tables import create_customers, create_preparation, list_formulas

CUSTOMERS = create_customers()
USAGE = 'balance / "credit limit"'


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    CUSTOMERS.to_csv(path := tmp_path_factory.mktemp("formulas") / "customers.csv", index=False)
    return path


def create_study(source, **formulas):
    return Study(source, Analysis(target="churn", preparation=create_preparation(**formulas)))


def test_missing_codes_and_zero_divisors_give_missing():
    preparation = create_preparation(usage=USAGE).changing("balance", missing_codes=["999"])
    expected = CUSTOMERS["balance"].replace(999, np.nan) / CUSTOMERS["credit limit"].replace(0, np.nan)
    assert (CUSTOMERS["balance"] == 999).any() and (CUSTOMERS["credit limit"] == 0).any()
    np.testing.assert_array_equal(prepare(CUSTOMERS, "churn", preparation).frame["usage"], expected)


def test_a_formula_reads_an_earlier_one_in_its_own_type_after_its_missing_codes():
    preparation = create_preparation(extra="calls - 1", double="extra * 2")
    prepared = prepare(CUSTOMERS, "churn", preparation.changing("extra", kind="category", missing_codes=["-1"]))
    assert prepared.fields["extra"].kind == "category"
    np.testing.assert_array_equal(prepared.frame["double"], (CUSTOMERS["calls"].replace(0, np.nan) - 1) * 2)


@pytest.mark.parametrize(
    ("expression", "plans"),
    [
        ("plan = 'gold'", ["gold"]),
        ("'paid' = plan", ["gold", "family"]),
        ("plan <> 'paid'", ["basic"]),
        ("plan IN ('paid', 'x')", ["gold", "family"]),
        ("LEFT(plan, 1) = 'g'", ["gold"]),
    ],
)
def test_a_merge_changes_only_comparisons_with_the_merged_name(expression, plans):
    preparation = create_preparation(flag=expression).changing("plan", merges=[("gold", "paid"), ("family", "paid")])
    prepared = prepare(CUSTOMERS, "churn", preparation)
    assert prepared.frame["flag"].tolist() == CUSTOMERS["plan"].isin(plans).tolist()
    assert prepared.derivation.apply(CUSTOMERS)["flag"].equals(prepared.frame["flag"])


def test_a_formula_of_the_target_is_no_input_whatever_its_role():
    preparation = create_preparation(left="churn = 'yes'", score="left + calls", usage=USAGE)
    prepared = prepare(CUSTOMERS, "churn", preparation.changing("left", "score", role="input"))
    assert {"left", "score", "usage", "calls"} & set(prepared.inputs) == {"usage", "calls"}


def test_the_sources_of_a_target_formula_are_inputs_only_on_request():
    preparation = create_preparation(usage=USAGE, half="balance / 2", high="usage > 0.5", busy="calls > 2")
    assert set(prepare(CUSTOMERS, "high", preparation).inputs) == {"plan", "calls", "joined", "churn", "busy"}
    assert (
        prepare_columns(CUSTOMERS, "high", preparation, default_roles={"balance": "input"}).roles["balance"]
        == "ignored"
    )
    assert "credit limit" in prepare(CUSTOMERS, "high", preparation.changing("credit limit", role="input")).inputs


def test_a_formula_of_a_later_outcome_can_be_the_target_but_no_input():
    preparation = create_preparation(busy="calls > 2", idle="calls = 0").changing("busy", "calls", role="input")
    for target in ("churn", "idle"):
        roles = prepare_columns(CUSTOMERS, target, preparation, outcome_fields=["calls"]).roles
        assert [roles[name] for name in ("calls", "busy", target)] == ["ignored", "ignored", "input"]


def test_the_source_of_a_target_is_not_taken_for_a_customer_id(tmp_path):
    codes = np.random.default_rng(0).integers(0, 60, len(CUSTOMERS))
    CUSTOMERS.drop(columns=["customer_id", "name"]).assign(overdue=codes).to_csv(tmp_path / "a.csv", index=False)
    study = create_study(tmp_path / "a.csv", bad="overdue > 30", double="overdue * 2")
    assert study.under(study.analysis.but(target="bad")).columns.find_customer_column("bad") is None


def test_formulas_do_not_change_which_rows_are_mostly_empty():
    preparation = create_preparation(a="NULL", b="NULL").but(most_missing=0.1)
    assert len(prepare(CUSTOMERS, "churn", preparation).frame) == len(CUSTOMERS)


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        (list_formulas(Balance="1"), "formula Balance .* a field balance already"),
        (list_formulas(a="1") * 2, "formula a .* a field a already"),
        (list_formulas(**{"": "1"}), "name must be"),
        (list_formulas(a="b + 1", b="1"), "formula a .* no such field"),
        (list_formulas(a="(SELECT 1)"), "formula a "),
        (list_formulas(a="read_text('notes.txt')"), "formula a .* no such function"),
        (list_formulas(a="current_setting('threads')"), "formula a .* no such function"),
        (list_formulas(a="1; DROP TABLE source"), "formula a "),
        (list_formulas(a="AS_OF() - joined"), "formula a .* as-of date"),
        (list_formulas(**{f"f{index}": "1" for index in range(MAX_FORMULAS + 1)}), "at most 100 formulas"),
    ],
)
def test_an_invalid_formula_in_a_settings_file_never_reaches_duckdb(source, monkeypatch, formulas, message):
    analysis = parse_settings(settings_json(Analysis(target="churn", preparation={"formulas": formulas})))
    monkeypatch.delattr(evaluation, "_get_database")
    with pytest.raises(DataError, match=message):
        Study(source, analysis).prepared  # noqa: B018


def test_the_as_of_date_is_fixed_or_a_column(source):
    study = create_study(source, days="AS_OF() - joined")
    fixed = study.under(study.analysis.with_setting("recipe.as_of", date(2024, 6, 30)))
    expected = (pd.Timestamp("2024-06-30") - CUSTOMERS["joined"]).dt.days
    assert fixed.prepared.frame["days"].tolist() == expected.tolist()
    next_month = fixed.prepared.derivation.with_as_of(date(2024, 7, 31))
    assert next_month.apply(CUSTOMERS)["days"].tolist() == (expected + 31).tolist()
    own = prepare(
        CUSTOMERS.assign(seen=CUSTOMERS["joined"] + pd.Timedelta(days=5)), "churn", study.analysis.preparation, "seen"
    )
    assert set(own.frame["days"]) == {5} and [field.name for field in own.derivation.sources] == ["joined", "seen"]


def test_a_change_recomputes_only_the_formulas_that_depend_on_it(source, monkeypatch):
    connections, connect = [], evaluation._get_database
    monkeypatch.setattr(evaluation, "_get_database", lambda: connections.append(None) or connect())
    study = create_study(source, usage=USAGE, high="usage > 0.5", busy="calls > 2")

    def count_evaluations(analysis):
        connections.clear()
        changed = study.under(analysis)
        frame, count = changed.columns.frame, len(connections)
        pd.testing.assert_frame_equal(frame, Study(source, analysis).columns.frame)
        return count

    assert count_evaluations(study.analysis) == 3
    assert count_evaluations(add_formula(study, "more", "busy + 1")) == 1
    preparation = study.analysis.preparation
    assert count_evaluations(study.analysis.but(preparation=preparation.changing("usage", role="ignored"))) == 0
    coded = preparation.changing("balance", missing_codes=["999"])
    assert count_evaluations(study.analysis.but(preparation=coded)) == 2


def test_a_derived_field_takes_merges_and_filters(source):
    study = create_study(source, band="BAND(calls, 0, 2)")
    study = study.under(merge_categories(study, "band", ["≤ 0", "0 – 2"], "few"))
    study = study.under(add_filter(study, RowFilter(field="band", categories=["few"])))
    assert len(study.prepared.frame) == (CUSTOMERS["calls"] <= 2).sum()
    assert [step.count for step in study.list_preparation_steps()] == [
        len(CUSTOMERS),
        (CUSTOMERS["calls"] <= 2).sum(),
        (CUSTOMERS["calls"] > 2).sum(),
    ]


def test_renaming_updates_dependents_and_settings(source):
    study = create_study(source, usage=USAGE, high="IF(plan = “gold”, USAGE, 0) > 0.5", text="CONCAT(plan, 'usage')")
    analysis = study.analysis.but(
        preparation=study.analysis.preparation.but(filters=[{"field": "usage", "low": 0.1}]),
        naming={"labels": [{"field": "usage", "unit": "%"}]},
        screening={"overrules": [("usage", True)]},
        rule_notes=[{"place": [{"field": "plan"}, {"field": "usage", "low": 1}], "name": "heavy"}],
    )
    study = study.under(analysis)
    renamed = study.under(edit_formula(study, "usage", "gold", USAGE))
    pd.testing.assert_frame_equal(renamed.prepared.frame, study.prepared.frame.rename(columns={"usage": "gold"}))
    assert settings_json(renamed.analysis).count(b"usage") == 1  # the text constant
    assert [part.field for part in renamed.analysis.rule_notes[0].place] == ["gold", "plan"]


def test_an_edit_may_read_a_later_formula_but_not_a_dependent(source):
    study = create_study(source, a="calls", b="a + 1", c="calls * 2")
    assert {"a", "b", "c"} & get_readable_kinds(study, "a").keys() == {"c"}
    edited = study.under(edit_formula(study, "a", "a", "c"))
    assert edited.prepared.frame["b"].tolist() == (CUSTOMERS["calls"] * 2 + 1).tolist()
    with pytest.raises(FormulaError):
        edit_formula(study, "a", "a", "b")
    with pytest.raises(DataError, match="formula b "):
        edit_formula(study, "a", "a", "plan")


def test_a_new_result_type_drops_the_filters_on_the_field(source):
    study = create_study(source, a="calls")
    study = study.under(add_filter(study, RowFilter(field="a", low=1)))
    assert len(study.under(edit_formula(study, "a", "a", "calls + 0")).prepared.frame) < len(CUSTOMERS)
    assert len(study.under(edit_formula(study, "a", "a", "plan")).prepared.frame) == len(CUSTOMERS)


def test_removing_or_undoing_a_formula_removes_its_dependents_and_settings(source):
    study = create_study(source, usage=USAGE, high="usage > 0.5", busy="calls > 2")
    study = study.under(study.analysis.but(target="high", naming={"labels": [{"field": "usage", "unit": "%"}]}))
    study = study.under(add_filter(study, RowFilter(field="usage", low=0.1)))
    expected = Analysis(preparation=create_preparation(busy="calls > 2"))
    assert list_dependents(study, "usage") == ["high"]
    assert remove_formula(study, "usage") == expected
    assert replace_preparation(study, study.list_preparation_steps()[0].undo(study.analysis.preparation)) == expected


def test_an_invalid_formula_can_be_corrected_or_removed(source):
    study = create_study(source, a="gone + 1", b="a * 2")
    assert len(study.list_preparation_steps()) == 2
    assert preview_formula(study, "calls", "a").missing_count == 0
    corrected = study.under(edit_formula(study, "a", "a", "calls"))
    assert corrected.prepared.frame["b"].tolist() == (CUSTOMERS["calls"] * 2).tolist()
    assert remove_formula(study, "a").preparation == Preparation()


def test_a_type_that_breaks_a_formula_is_refused(source):
    study = create_study(source, a="calls * 2")
    with pytest.raises(DataError, match="formula a "):
        replace_preparation(study, study.analysis.preparation.changing("calls", kind="category"))


@pytest.mark.parametrize(("name", "message"), [(" ", "a name"), ("PLAN", "field plan already")])
def test_adding_checks_the_name(source, name, message):
    with pytest.raises(DataError, match=message):
        add_formula(create_study(source), name, "1")


def test_the_preview_equals_the_added_formula(source):
    study = create_study(source, extra="calls - 1")
    preparation = study.analysis.preparation.changing("extra", missing_codes=["-1"])
    study = study.under(study.analysis.but(preparation=preparation.changing("plan", merges=[("gold", "basic")])))
    preview = preview_formula(study, text := "IF(plan = 'basic', extra, balance)")
    expected = study.under(add_formula(study, "new", text)).columns.frame["new"]
    assert (preview.missing_count, preview.row_count) == (expected.isna().sum(), len(CUSTOMERS))
    assert preview.results.equals(expected[preview.inputs.index]) and preview.results.hasnans
    assert list(preview.inputs) == ["plan", "extra", "balance"] and not preview.warnings


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("plan IN ('gold', 'silver')", ["plan never holds “silver”."]),
        (
            "plan = 'Gold'",
            [
                "plan never holds “Gold”.",
                "plan holds “gold”, which the formula does not match, since case and spaces count.",
            ],
        ),
        ("name = 'Nobody'", ["name never holds “Nobody”."]),
        ("calls / 0", ["The result is missing in every row."]),
    ],
)
def test_warnings(source, expression, expected):
    assert list(map(str, preview_formula(create_study(source), expression).warnings)) == expected
    assert str(create_study(source, a=expression).list_preparation_steps()[0].warning) == " ".join(expected)
