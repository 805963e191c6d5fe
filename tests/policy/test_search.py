"""`search_rules`: its text, its thresholds, what it leaves out, and its behaviour on noise."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytics import DataError, evaluate_rules, search_rules
from analytics.core.progress import CancelledError, Progress, track_progress
from analytics.models.encoding import encode_inputs
from analytics.policy.search import engine, traversal
from analytics.policy.search.settings import SearchSettings
from analytics.tables.schema import infer_field

DATA_DIRECTORY = Path(__file__).parents[2] / "data"


def make_inputs(row_count, seed=0):
    generator = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": generator.integers(18, 50, row_count),
            "income": np.where(generator.random(row_count) < 0.1, np.nan, generator.lognormal(10, 0.5, row_count)),
            "plan": generator.choice(["basic", "gold", "family", "student"], row_count),
            "region": generator.choice([f"area {letter}" for letter in "abcdefghijkl"], row_count),
        }
    )


def add_target(frame, is_planted, low=0.08, high=0.6, seed=1):
    is_bad = np.random.default_rng(seed).random(len(frame)) < np.where(is_planted, high, low)
    return frame.assign(status=np.where(is_bad, "bad", "good"))


def list_rules(frame, **options):
    return search_rules(frame, "status", "bad", **options)["rule"].tolist()


@pytest.fixture(params=["exhaustive", "beam"])
def _each_traversal(request, monkeypatch):
    monkeypatch.setattr(traversal, "MAX_EXHAUSTIVE_OPERATIONS", 0 if request.param == "beam" else np.inf)


@pytest.mark.usefixtures("_each_traversal")
@pytest.mark.parametrize(
    "rule",
    [
        "age <= 24",
        "age > 25 AND age <= 31",
        "income IS NULL AND plan IN ('basic', 'gold')",
        "age > 35 AND income <= 20000 AND plan <> 'family'",
        "age <= 30 AND region IN ('area b', 'area e', 'area k')",
    ],
)
def test_planted_rule_is_the_only_finding(rule):
    frame = make_inputs(4000)
    query = rule.replace(" AND ", " and ").replace(" IS NULL", ".isna()").replace(" IN ", " in ").replace("<>", "!=")
    assert list_rules(add_target(frame, frame.eval(query))) == [rule]


@pytest.mark.usefixtures("_each_traversal")
def test_conditions_that_matter_only_together_are_found():
    frame = make_inputs(4000)
    rules = list_rules(add_target(frame, (frame["age"] > 33) ^ frame["plan"].isin(["basic", "gold"])))
    assert set(rules) == {"age <= 33 AND plan IN ('basic', 'gold')", "age > 33 AND plan IN ('family', 'student')"}


@pytest.mark.usefixtures("_each_traversal")
def test_no_threshold_stands_in_for_having_a_value():
    frame = make_inputs(3000)
    frame["income"] = frame["income"].mask(frame.index % 3 == 0)
    is_planted = (frame["age"] <= 30) & frame["income"].notna()
    is_extreme = ~frame["income"].between(*frame["income"].quantile([0.004, 0.996]))
    frame = add_target(frame, is_planted & ~is_extreme)
    assert list_rules(frame) == ["age <= 30 AND income IS NOT NULL"]


def test_a_moved_threshold_is_no_further_rule():
    frame = make_inputs(6000)
    frame = add_target(frame, frame["age"] <= 20, low=np.where(frame["age"] <= 30, 0.35, 0.02), high=0.95)
    assert list_rules(frame) == ["age <= 20"]


def test_lowest_rate_and_numeric_target():
    frame, generator = make_inputs(3000), np.random.default_rng(2)
    is_planted = (frame["age"] > 40) & (frame["plan"] == "gold")
    expected = ["age > 40 AND plan = 'gold'"]
    assert list_rules(add_target(frame, is_planted, low=0.5, high=0.02), direction="lowest") == expected
    spend = generator.lognormal(3, 1, len(frame)) * np.where(is_planted, 4, 1)
    spend[np.flatnonzero(is_planted)[0]] = 1e9
    found = search_rules(frame.assign(spend=spend), "spend")
    assert found["rule"].tolist() == expected and found["rate"][0] == pytest.approx(spend[is_planted].mean())
    assert search_rules(frame.assign(loss=-spend), "loss", direction="lowest")["rule"].tolist() == expected


def make_awkward_table(generator, row_count=1500):
    days = pd.to_timedelta(generator.integers(0, 700, row_count), "D")
    return pd.DataFrame(
        {
            'debt "ratio"': generator.random(row_count).astype(np.float32),
            "end": generator.normal(0, 1e-7, row_count),
            "月消费": np.where(generator.random(row_count) < 0.2, np.inf, generator.normal(-5e12, 1e12, row_count)),
            "joined": pd.Timestamp("2022-01-01") + days,
            "seen": pd.Timestamp("2022-01-01") + pd.to_timedelta(generator.integers(0, 10**9, row_count), "ms"),
            "day": (pd.Timestamp("2020-01-01") + days[::-1]).strftime("%Y-%m-%d"),
            "grade": pd.Categorical(generator.choice(list("BAC"), row_count), list("CBAZ"), ordered=True),
            "job": generator.choice(np.array(["it's", "a AND b", " x ", "", "1", "“全职”", None]), row_count),
            "is member": generator.random(row_count) < 0.4,
            "calls": pd.array(generator.choice(np.array([0, 1, 2, None]), row_count), "Int64"),
        },
        index=generator.permutation(row_count) // 2,
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_rule_is_text_that_selects_the_rows_counted(seed):
    generator = np.random.default_rng(seed)
    frame = make_awkward_table(generator)
    names = frame.columns[2 * seed : 2 * seed + 2]
    ranks = [pd.factorize(frame[name], sort=True)[0] for name in names]
    frame = add_target(frame, sum(rank > np.quantile(rank, 0.45) for rank in ranks) == 2, high=0.8)
    frame.loc[frame.index[:20], "status"] = None
    for direction in ("highest", "lowest"):
        found = search_rules(frame, "status", "bad", direction=direction, max_conditions=2)
        assert all(any(name.split()[0] in rule for rule in found["rule"]) for name in names)
        pd.testing.assert_frame_equal(found, evaluate_rules(frame, "status", "bad", found["rule"]))


def test_credit_rules_are_short_distinct_and_within_the_limits():
    frame = pd.read_csv(DATA_DIRECTORY / "credit_data.csv")
    found = search_rules(frame, "Status", "bad", count=6, max_conditions=2, min_share=0.05, max_share=0.15)
    assert list(found.columns) == ["rule", "rows", "rate", "lift", "added_rows"] and len(found) == 6
    assert found["rows"].between(0.05 * len(frame), 0.15 * len(frame)).all()
    assert (found["added_rows"] >= 0.2 * found["rows"]).all() and (found["rule"].str.count(" AND ") <= 1).all()
    assert ((found["rate"] - (frame["Status"] == "bad").mean()) * found["rows"] ** 0.5).is_monotonic_decreasing
    assert all(len(number.strip("0")) <= 3 for number in re.findall(r"[\d.]+", " ".join(found["rule"])))


def test_ids_leaks_and_private_fields_are_not_searched():
    frame = make_inputs(2000)
    frame = add_target(frame, frame["age"] <= 24).sort_values("status", ignore_index=True)
    is_bad = frame["status"] == "bad"
    streets = np.random.default_rng(3).integers(0, 700, len(frame))
    frame = frame.assign(
        customer_id=frame.index + 1000,
        written_off=np.where(is_bad, "yes", "no"),
        recovery=np.where(is_bad, frame["age"] * 3.5, np.nan),
        address=np.where(is_bad & (streets < 300), "1 Main Street", [f"{number} High Street" for number in streets]),
    )
    assert list_rules(frame) == ["age <= 24"]


def test_a_sample_is_searched_but_all_rows_are_counted(monkeypatch):
    frame = make_inputs(6000)
    frame = add_target(frame, frame["age"] <= 24)
    monkeypatch.setattr(engine, "MAX_SEARCHED_ROWS", 1000)
    found = search_rules(frame, "status", "bad")
    assert found[["rule", "rows"]].values.tolist() == [["age <= 24", (frame["age"] <= 24).sum()]]


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    frame, results = pd.read_csv(DATA_DIRECTORY / "mlc_churn.csv"), []
    for thread_count in ("1", "3"):
        monkeypatch.setenv("PONKAN_THREADS", thread_count)
        results.append(search_rules(frame, "churn", "yes"))
    assert len(results[0]) > 3
    pd.testing.assert_frame_equal(*results)


NOISE_TARGETS = {
    "classes": lambda generator, count: generator.random(count) < 0.3,
    "rare class": lambda generator, count: generator.permutation(count) < 6,
    "skewed": lambda generator, count: generator.lognormal(0, 2, count),
    "mostly zero": lambda generator, count: generator.lognormal(0, 1, count) * (generator.permutation(count) < 12),
}


@pytest.mark.parametrize("has_repeats", [False, True])
@pytest.mark.parametrize("kind", NOISE_TARGETS)
def test_noise_gives_a_rule_in_at_most_one_run_in_ten(kind, has_repeats):
    generator, customer_count, run_count = np.random.default_rng(4), 250, 30
    customers = np.repeat(np.arange(customer_count), generator.geometric(0.25 if has_repeats else 1, customer_count))
    frame = make_inputs(customer_count).take(generator.permutation(customers))
    fields, customers = [infer_field(column) for _, column in frame.items()], frame.index.to_numpy(np.int32)
    inputs, finding_count = encode_inputs(frame, fields), 0
    for run in range(run_count):
        outcomes = NOISE_TARGETS[kind](generator, customer_count).astype(np.float64)[customers]
        settings = SearchSettings(direction="lowest" if run % 3 == 0 else "highest")
        finding_count += bool(
            engine.find_rules(fields, inputs, outcomes, settings, customers if has_repeats else None).rules
        )
    assert finding_count <= run_count / 10


def test_repeated_rows_of_a_customer_are_no_further_evidence():
    customers = make_inputs(300)
    customers = add_target(customers, customers["age"] <= 24, low=0.25, high=0.3)
    rows = customers.assign(customer_id=[f"C{number:04}" for number in customers.index]).iloc[np.arange(2400) % 300]
    assert not list_rules(rows)
    assert list_rules(rows.drop(columns=["customer_id", "income"]))  # the same rows, taken as independent
    strong = add_target(customers, customers["age"] <= 24, high=0.8)["status"]
    assert list_rules(rows.assign(status=strong)) == ["age <= 24"]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"status": ["bad", "good"] * 20}),
        pd.DataFrame({"status": ["bad", "good"] * 20, "constant": 1, "empty": np.nan, "text": None}),
        pd.DataFrame({"status": ["bad", "good"], "age": [1, 2]}),
    ],
)
def test_a_table_with_nothing_to_find_gives_no_rows(frame):
    found = search_rules(frame, "status", "bad")
    assert found.empty and list(found.columns) == ["rule", "rows", "rate", "lift", "added_rows"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_conditions": 4}, "max_conditions cannot be 4"),
        ({"count": 0}, "count cannot be 0"),
        ({"min_share": 2}, "min_share cannot be 2"),
        ({"direction": "up"}, "direction cannot be 'up'"),
        ({"min_share": 0.5, "max_share": 0.1}, "50.0%, is above the maximum share, 10.0%"),
    ],
)
def test_invalid_arguments_are_named(options, message):
    with pytest.raises(DataError, match=message):
        list_rules(add_target(make_inputs(100), False), **options)


@pytest.mark.usefixtures("_each_traversal")
def test_a_running_search_reports_progress_and_can_be_cancelled():
    class CancellingProgress(Progress):
        def report(self, stage, share=None):
            super().report(stage, share)
            if share and 0.1 < share < 0.9:
                self.cancel()

    frame = make_inputs(2000)
    with track_progress(CancellingProgress()), pytest.raises(CancelledError):
        list_rules(add_target(frame, (frame["age"] <= 30) & (frame["plan"] == "gold")))
