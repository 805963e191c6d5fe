"""A study's evidence, sweeps and swap sets, against pandas and SciPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analytics import DataError
from analytics.models.conditions import Condition, match_conditions
from analytics.models.encoding import encode_inputs
from analytics.policy.matching import RuleMatcher
from analytics.policy.settings import Policy, PolicyRule
from analytics.study import policy_edits, recipe_edits
from analytics.tables.settings import Formula
from tests.policy.random_rules import create_applications, create_study, draw_rule

FRAME = create_applications()


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return create_study(tmp_path_factory.mktemp("policy"), FRAME, policy={"value_column": "amount"})


def draw_policy(study, seed):
    """Return a random policy, each rule's mask, and each row's deciding rule by a plain loop."""
    generator, rules, masks = np.random.default_rng(seed), [], []
    while len(rules) < 6:
        text, mask = draw_rule(generator, FRAME)
        if mask.mean() < 0.5:
            condition, action = (
                policy_edits.check_condition(study, text),
                generator.choice(["reject", "review", "approve"]),
            )
            rules.append(
                PolicyRule(name=f"r{len(rules)}", condition=condition, action=str(action), enabled=len(rules) != 2)
            )
            masks.append(mask)
    first = [
        next((index for index, rule in enumerate(rules) if rule.enabled and masks[index][row]), -1)
        for row in FRAME.index
    ]
    is_flagged = [index >= 0 and rules[index].action != "approve" for index in first]
    return Policy(name="random", rules=rules), np.array(masks), np.array(first), np.array(is_flagged)


def assert_totals(totals, rows):
    bad = rows[rows["status"] == "bad"]
    actual = totals.rows, totals.outcomes, totals.values, totals.event_values
    assert actual == (len(rows), len(bad), rows["amount"].sum(), bad["amount"].sum())


@pytest.mark.parametrize("seed", range(4))
def test_evidence_equals_pandas_filters(study, seed):
    policy, masks, first, is_flagged = draw_policy(study, seed)
    evidence, hit_counts = study.evaluate_policy(policy), np.delete(masks, 2, axis=0).sum(axis=0)
    assert study.match_policy(policy).first_rule.tolist() == first.tolist()
    for part, rows in (("training", study.split.train), ("holdout", study.split.holdout), ("all", FRAME.index)):
        actual, in_part = evidence.select_part(part), FRAME.index.isin(rows)
        assert_totals(actual.approved, FRAME[in_part & ~is_flagged])
        assert sum(totals.rows for totals in actual.sum_by_action().values()) == len(rows)
        assert_totals(actual.sum_by_action()["approve"], FRAME[in_part & ~is_flagged])
        for index, rule in enumerate(policy.rules):
            assert_totals(actual.hit[index], FRAME[in_part & masks[index]])
            assert_totals(actual.added[index], FRAME[in_part & (first == index)])
            assert_totals(actual.unique[index], FRAME[in_part & masks[index] & (hit_counts == 1) & rule.enabled])
            assert_totals(actual.running[index], FRAME[in_part & is_flagged & (first <= index)])


def test_swap_sets_equal_pandas_filters(study):
    (policy, _, first, is_flagged), (baseline, _, former_first, was_flagged) = (
        draw_policy(study, seed) for seed in (0, 1)
    )
    swaps = study.compare_policies(policy, baseline)
    assert swaps.newly_flagged.sum().rows and swaps.newly_approved.sum().rows
    assert_totals(swaps.approved_by_both.sum(), FRAME[~is_flagged & ~was_flagged])
    assert_totals(swaps.flagged_by_both.sum(), FRAME[is_flagged & was_flagged])
    for index in range(6):
        assert_totals(swaps.newly_flagged_by_rule.sum()[index], FRAME[is_flagged & ~was_flagged & (first == index)])
        assert_totals(
            swaps.newly_approved_by_rule.sum()[index], FRAME[~is_flagged & was_flagged & (former_first == index)]
        )


def test_rate_interval_is_wilsons(study):
    row = study.under(policy_edits.add_rule(study, "age < 30")).policy_evidence.table.iloc[0]
    holdout = FRAME.iloc[study.split.holdout]
    is_bad = holdout.query("age < 30")["status"] == "bad"
    expected = stats.binomtest(int(is_bad.sum()), len(is_bad)).proportion_ci(method="wilson")
    assert (row["holdout_low"], row["holdout_high"]) == pytest.approx(tuple(expected))
    assert row["holdout_lift"] == pytest.approx(is_bad.mean() / (holdout["status"] == "bad").mean())


def test_mean_interval_is_students_even_far_from_zero(tmp_path):
    frame = FRAME.assign(income=FRAME["income"] + 1e9)
    study = create_study(tmp_path, frame, "age < 30", target="income")
    values = frame.iloc[study.prepared.rows[study.split.train]].query("age < 30")["income"] - 1e9
    row = study.policy_evidence.table.iloc[0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["low"] - 1e9, row["high"] - 1e9) == pytest.approx(tuple(expected), rel=1e-4)


def test_repeated_rows_of_a_customer_do_not_narrow_the_interval(study, tmp_path):
    def get_width(study):
        evidence = study.under(policy_edits.add_rule(study, "age < 30")).policy_evidence.pooled
        tally = evidence.population.compute_tally(evidence.hit)
        return (tally.high - tally.low).item()

    repeated = create_study(tmp_path, pd.concat([FRAME] * 5), partition={"customer_column": "id"})
    assert get_width(repeated) == pytest.approx(get_width(study), rel=0.02)


@pytest.mark.parametrize(
    ("condition", "labels"),
    [
        ("age <= 24 AND income > -20.5", ["age", "income"]),
        ("30 <= age < 40 OR job = 'fixed'", ["age", "age"]),
        ("NOT (amount / \"list price\" >= 0.9) AND applied < '2024-03-01'", ['amount / "list price"', "applied"]),
        ("(age + 1) * 2 BETWEEN 50 AND 60 OR ABS(income) > 250", ["(age + 1) * 2", "(age + 1) * 2", "ABS(income)"]),
        ("(age < 25) + (income < 0) >= 1 OR income IS NULL", ["age", "income", "(age < 25) + (income < 0)"]),
    ],
)
@pytest.mark.parametrize("action", ["reject", "approve"])
def test_sweep_equals_moving_the_threshold(study, condition, labels, action):
    study = study.under(policy_edits.paste_rules(study, f"age > 65 -> approve\n{condition}\namount > 1500", action))
    study = study.under(policy_edits.edit_rule(study, 2, action="review"))
    assert [threshold.label for threshold in study.list_thresholds(condition)] == labels
    for index in range(len(labels)):
        sweep = study.sweep_threshold(study.active_policy, 1, index)
        for position in {0, len(sweep.positions) // 3, sweep.current_index}:
            moved = study.under(policy_edits.move_threshold(study, 1, index, sweep.positions[position]))
            for part in ("training", "holdout"):
                expected = moved.policy_evidence.select_part(part)
                assert sweep.hit.select_part(part)[position].sums.tolist() == expected.hit[1].sums.tolist()
                assert sweep.flagged.select_part(part)[position].sums.tolist() == expected.flagged.sums.tolist()


def test_holdout_values_choose_no_position(study, tmp_path):
    frame = FRAME.copy()
    frame.loc[study.split.holdout, "age"] += 100
    changed = create_study(tmp_path, frame, "age > 30")
    assert changed.sweep_threshold(changed.active_policy, 0, 0).positions.max() == 69


def test_editing_a_rule_evaluates_only_that_rule_and_trains_no_model(tmp_path, monkeypatch):
    study = create_study(tmp_path, FRAME, "age < 25\nincome < 0\njob = 'fixed'")
    assert len(study.policy_evidence.table) == 3
    evaluated, match = [], RuleMatcher.match_expression
    monkeypatch.setattr(RuleMatcher, "match_expression", lambda self, node: evaluated.append(node) or match(self, node))
    study = study.under(policy_edits.edit_rule(study, 1, condition="income < 10"))
    study = study.under(policy_edits.move_rule(study, 2, 0))
    assert study.policy_evidence.pooled.hit.rows[2] == (FRAME["income"] < 10).sum()
    assert [node.list_fields() for node in evaluated] == [["income"]]
    assert not study.is_cached("training")


PREPARATION = {
    "changes": [
        {"name": "job", "merges": [("fixed", "employed"), ("part time", "employed")], "missing_codes": ["it's"]},
        {"name": "age", "missing_codes": ["30"]},
        {"name": "decade", "kind": "category"},
    ],
    "formulas": [
        {"name": "ratio", "expression": 'amount / "list price"'},
        {"name": "band", "expression": "BAND(income, 0, 100, 200)"},
        {"name": "decade", "expression": "FLOOR(age / 10)"},
    ],
    "filters": [{"field": "list price", "low": 100}],
}


def draw_condition(generator, fields, inputs):
    index, or_missing = int(generator.integers(len(fields))), bool(generator.integers(2))
    if fields[index].is_categorical:
        codes = np.flatnonzero(generator.random(len(fields[index].categories)) < 0.6)
        return Condition(index, categories=frozenset(codes.tolist()), or_missing=or_missing)
    values = inputs.get_column(index)
    bounds = np.sort(generator.choice(values[~np.isnan(values)], 2)) + generator.choice([0, 0.25])
    low, high = np.where(generator.random(2) < 0.4, [-np.inf, np.inf], bounds)
    return Condition(index, float(low), float(high), or_missing=or_missing)


def test_written_conditions_hit_the_same_rows_in_the_study_and_on_the_raw_table(tmp_path):
    study, generator = create_study(tmp_path, FRAME, preparation=PREPARATION), np.random.default_rng(0)
    fields = [study.prepared.fields[name] for name in study.prepared.inputs]
    inputs = encode_inputs(study.prepared.frame, fields)
    rules = [[draw_condition(generator, fields, inputs) for _ in range(1 + index % 3)] for index in range(60)]
    texts = [study.write_policy_condition(conditions, fields) for conditions in rules]
    formulas = [Formula(name=f"rule {index}", expression=text) for index, text in enumerate(texts)]
    deployed = study.derive_rules(formulas).compute_columns(pd.read_csv(study.source))
    for conditions, formula in zip(rules, formulas, strict=True):
        expected = match_conditions(conditions, inputs).tolist()
        assert study.match_policy_rule(formula.expression).tolist() == expected, formula.expression
        assert (deployed[formula.name].take(study.prepared.rows) == 1).tolist() == expected, formula.expression


def test_missing_code_is_reported_and_unknown_rows_are_counted(tmp_path):
    study = create_study(tmp_path, FRAME, preparation=PREPARATION | {"filters": []})
    with pytest.raises(DataError, match="counts as missing"):
        study.match_policy_rule("job = 'it''s'")
    assert study.count_unknown_rows("income < 0 AND amount > 0") == len(
        FRAME.query("(income.isna() or amount.isna()) and not income >= 0")
    )


@pytest.fixture(scope="module")
def leaky_study(tmp_path_factory):
    frame = FRAME.assign(collected=np.where(FRAME["status"] == "bad", "yes", "no"), copy=FRAME["age"])
    formulas = [
        {"name": "is bad", "expression": "status = 'bad'"},
        {"name": "young and collected", "expression": "collected = 'yes' AND age < 20"},
    ]
    return create_study(tmp_path_factory.mktemp("leak"), frame, preparation={"formulas": formulas})


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("age < 30 AND status = 'bad'", "this is the target"),
        ('"is bad" = 1', "part of the outcome"),
        ("collected = 'yes'", "collected restates the target"),
        ('"young and collected" = 1', "collected restates the target"),
    ],
)
def test_rule_on_the_outcome_is_refused(leaky_study, condition, message):
    with pytest.raises(DataError, match=message):
        policy_edits.add_rule(leaky_study, condition)


def test_leak_is_refused_even_if_ignored_unless_the_user_keeps_it(leaky_study):
    analysis = leaky_study.analysis
    ignored = leaky_study.under(analysis.but(preparation=analysis.preparation.changing("collected", role="ignored")))
    with pytest.raises(DataError, match="restates the target"):
        ignored.match_policy_rule("collected = 'yes'")
    kept = leaky_study.under(analysis.with_setting("screening.overrules", [("collected", True)]))
    assert kept.match_policy_rule("collected = 'yes'").sum() == (FRAME["status"] == "bad").sum()


def test_rule_may_read_a_field_that_screening_dropped(leaky_study):
    assert "copy" not in leaky_study.screening.kept
    assert leaky_study.match_policy_rule("copy < 30").tolist() == (FRAME["age"] < 30).tolist()


def test_rule_that_a_new_file_invalidates_is_reported_and_blocks_deployment(study, tmp_path):
    analysis = policy_edits.paste_rules(study, "Poor: income < 0\nYoung: age < 25")
    renamed = create_study(tmp_path, FRAME.rename(columns={"income": "salary"})).under(analysis)
    assert renamed.policy_evidence.invalid_rules == [0]
    with pytest.raises(DataError, match=r"The rule Poor is invalid.*no such field"):
        renamed.require_valid_policy(renamed.active_policy)
    repaired = renamed.under(policy_edits.edit_rule(renamed, 0, enabled=False))
    repaired.require_valid_policy(repaired.active_policy)
    assert repaired.policy_evidence.pooled.flagged.rows == (FRAME["age"] < 25).sum()


def test_rule_reads_the_as_of_date_and_a_related_tables_summary(tmp_path):
    calls = pd.DataFrame({"id": FRAME["id"][:50].repeat(2), "minutes": np.arange(100)})
    calls.to_csv(path := tmp_path / "calls.csv", index=False)
    recipe = {"as_of": "2024-12-31", "tables": [{"name": "calls", "file": "calls"}]}
    study = replace(create_study(tmp_path, FRAME, recipe=recipe), attachments={"calls": path})
    expected = (pd.Timestamp("2024-12-31") - FRAME["applied"]).dt.days > 200
    assert study.match_policy_rule("AS_OF() - applied > 200").tolist() == expected.tolist()
    count_name = study.recipe_plan.tables[0].fields[0].name
    study = study.under(policy_edits.add_rule(study, f'"{count_name}" >= 2'))
    renamed = study.under(recipe_edits.rename_table(study, "calls", "contacts"))
    assert renamed.active_policy != study.active_policy
    assert renamed.policy_evidence.pooled.flagged.rows == 50
