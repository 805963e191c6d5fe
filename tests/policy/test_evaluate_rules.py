"""`evaluate_rules` on raw DataFrames."""

import io

import numpy as np
import pandas as pd
import pytest

from analytics import DataError, evaluate_rules
from tests.policy.random_rules import create_applications, draw_rule

FRAME = create_applications()


@pytest.mark.parametrize("seed", range(4))
def test_counts_equal_pandas_filters(seed):
    text = create_applications(400, seed).to_csv(index=False)
    frame = pd.read_csv(
        io.StringIO(text),
        **[{}, {"dtype_backend": "pyarrow"}, {"dtype": {"job": "category"}}, {"parse_dates": ["applied"]}][seed],
    )
    generator, is_bad = np.random.default_rng(seed), (frame["status"] == "bad").to_numpy(bool)
    rules, masks = zip(*(draw_rule(generator, pd.read_csv(io.StringIO(text))) for _ in range(25)), strict=True)
    result = evaluate_rules(frame.set_axis([7] * len(frame)), "status", "bad", rules)
    assert list(result.columns) == ["rule", "rows", "rate", "lift", "added_rows"]
    assert result["rule"].tolist() == list(rules)
    assert result["rows"].tolist() == [mask.sum() for mask in masks]
    assert result["added_rows"].cumsum().tolist() == np.logical_or.accumulate(masks).sum(axis=1).tolist()
    rates = np.array([pd.Series(is_bad[mask]).mean() for mask in masks])
    np.testing.assert_allclose(result["rate"], rates)
    np.testing.assert_allclose(result["lift"], rates / is_bad.mean())


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        ("Age ≤ 24 and INCOME ≥ 100", "age <= 24 and income >= 100"),
        ("年龄≤24且job＝自由职业", "age <= 24 and job == '自由职业'"),
        ("年龄>60或者年龄<20", "age > 60 or age < 20"),
        ("或有负债>100并且离异或丧偶=1", "income > 100 and age > 40"),
        ('job == "fixed" & age > 30', "job == 'fixed' and age > 30"),
        ("job = 'fixed' && id = 'A00003' || age > 68", "job == 'fixed' and id == 'A00003' or age > 68"),
        ("job is not fixed", "job != 'fixed' and job.notna()"),
        ('job not in (fixed, "part time")', "job not in ['fixed', 'part time'] and job.notna()"),
        ("job & '/' & age = 'fixed/30'", "job == 'fixed' and age == 30"),
        ("is_old = TRUE", "age > 40"),
        ("age <= '24'", "age <= 24"),
        ("id IN ('A00001', 'Z9')", "id == 'A00001'"),
    ],
)
def test_accepts_what_analysts_type(rule, query):
    is_old = FRAME["age"] > 40
    frame = FRAME.assign(年龄=FRAME["age"], 或有负债=FRAME["income"], 离异或丧偶=is_old.astype(int), is_old=is_old)
    assert evaluate_rules(frame, "status", "bad", rule)["rows"].item() == len(FRAME.query(query)) > 0


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("job = 'Fixed'", "Did you mean 'fixed'"),
        ("job <> parttime", "Did you mean 'part time'"),
        ("job IN ('fixed', 'zzz')", "job never holds this value. It holds 'fixed'"),
        ("id IN ('Z8', 'Z9')", "id never holds this value"),
        ("incom > 5", "Did you mean income"),
        ("age > incom", "Did you mean income"),
        ("age", "a condition is needed"),
        ("", "a value is missing"),
        ("status = 'bad'", "reads the target"),
        (5, "must be text"),
    ],
)
def test_invalid_rule_raises_and_is_never_zero(rule, message):
    with pytest.raises(DataError, match=message):
        evaluate_rules(FRAME, "status", "bad", [rule])


@pytest.mark.parametrize(
    ("dtype", "positive"), [(int, 1), (float, 1), (bool, True), (bool, 1), (int, True), (int, "1")]
)
def test_flag_target(dtype, positive):
    is_bad = FRAME["status"] == "bad"
    result = evaluate_rules(FRAME.assign(status=is_bad.astype(dtype)), "status", positive, ["age < 30"])
    assert result["rate"].item() == pytest.approx(is_bad[FRAME["age"] < 30].mean())


def test_numeric_target_gives_means_of_the_rows_that_have_one():
    row = evaluate_rules(FRAME, "income", None, ["age < 30"]).iloc[0]
    incomes = FRAME.query("age < 30")["income"].dropna()
    assert (row["rows"], row["rate"]) == (len(incomes), pytest.approx(incomes.mean()))
    assert row["lift"] == pytest.approx(incomes.mean() / FRAME["income"].mean())


def test_no_rules_give_an_empty_table():
    assert evaluate_rules(FRAME, "status", "bad", []).shape == (0, 5)


@pytest.mark.parametrize(
    ("frame", "target", "positive", "message"),
    [
        (FRAME, "status", "worse", "has no class worse. Choose one of: bad, good"),
        (FRAME, "status", None, "name its class of interest"),
        (FRAME, "state", "bad", "state"),
        (FRAME[:0], "status", "bad", "no rows"),
        (FRAME[["age", "age", "status"]], "status", "bad", "Several columns"),
        ("applications.csv", "status", "bad", "must be a pandas DataFrame"),
    ],
)
def test_invalid_table_raises(frame, target, positive, message):
    with pytest.raises(DataError, match=message):
        evaluate_rules(frame, target, positive, ["age < 30"])
