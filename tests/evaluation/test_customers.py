"""Tables with several rows per customer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics import DataError
from analytics.evaluation.assessment import assess
from analytics.evaluation.comparison import compare_methods
from analytics.evaluation.metrics import auc
from analytics.evaluation.ranking import Ranking
from analytics.evaluation.rule_evidence import Mark
from analytics.evaluation.settings import Partition
from analytics.evaluation.size_curve import compute_size_curve
from analytics.learners.settings import ModelSettings
from analytics.stats.screening import judge, measure
from analytics.tables.inference.customers import encode_customers, find_customer_column
from analytics.tables.settings import Preparation, RowFilter
from analytics.tables.stratification import assign_folds, draw_holdout
from tests.evaluation.snapshots import make_snapshots


def get_customer_ids(frame, study, rows):
    return set(frame["customer_id"].iloc[study.prepared.rows[rows]])


@pytest.mark.parametrize("role", [None, "id", "ignored", "input"])
@pytest.mark.parametrize("month_count", [3, 36])
def test_no_customer_is_on_both_sides(make_study, role, month_count):
    frame = make_snapshots(month_count=month_count).sample(frac=1, random_state=0)
    study = make_study(frame, preparation=Preparation().changing("customer_id", role=role))
    if role == "input":
        study = study.under(study.analysis.with_setting("screening.overrules", (("customer_id", True),)))
    training, holdout = (get_customer_ids(frame, study, rows) for rows in (study.split.train, study.split.holdout))
    assert training.isdisjoint(holdout) and len(holdout) == 60
    assert "Whole customers are held out (by customer_id)" in str(study.split.note)
    assert ("customer_id" in study.screening.kept) == (role == "input")
    assert auc(assess(study).judged.ranking).value < 0.7


@pytest.mark.parametrize("role", [None, "ignored"])
def test_unnamed_id_is_detected_from_the_fields_that_it_determines(make_study, role):
    frame = make_snapshots().sample(frac=0.6, random_state=0).rename(columns={"customer_id": "v1"})
    if role:
        frame["v1"] = frame["v1"].str[1:].astype(int)
    preparation = Preparation().changing("v1", "income", role=role)
    assert make_study(frame, preparation=preparation).split.customers.column == "v1"
    category = frame.assign(y=np.random.default_rng(0).permutation(frame["y"]))
    assert make_study(category, preparation=preparation).split.customers is None


def test_a_table_without_repeats_is_split_by_rows(make_study):
    frame = make_snapshots(month_count=1).assign(employee_id=np.arange(200) % 25)
    default, by_rows = make_study(frame), make_study(frame, partition=Partition(by_customer=False))
    assert default.split.customers is None and default.training.groups is None
    assert default.split.holdout.tolist() == by_rows.split.holdout.tolist()


def test_a_filter_to_one_month_leaves_no_repeats(make_study):
    preparation = Preparation(filters=(RowFilter(field="month", high=1),))
    assert make_study(make_snapshots(), preparation=preparation).split.customers is None


@pytest.mark.parametrize("by_customer", [True, False])
def test_cross_validations_do_not_reward_memorising(make_study, by_customer):
    study = make_study(make_snapshots(), partition=Partition(by_customer=by_customer), presets=False)
    folded = study.under(study.analysis.with_setting("partition.scheme", "folds"))
    areas = [
        assess(folded).judged.ranking.auc,
        compare_methods(study).table["auc"].max(),
        compute_size_curve(study.learner, study.learner.list_sizes()[:2], study.positive).table["quality"].max(),
    ]
    assert max(areas) < 0.65 if by_customer else min(areas) > 0.85


@pytest.mark.parametrize("method", ["cart", "quest", "segment"])
def test_grouped_inner_folds_select_a_small_tree(make_study, method):
    grouped, ungrouped = (
        make_study(make_snapshots(), model=ModelSettings(method=method), partition=Partition(by_customer=by_customer))
        for by_customer in (True, False)
    )
    assert grouped.model.size <= 4 and ungrouped.model.size > 10


def test_winnowing_drops_fields_that_only_identify_customers(make_study):
    frame = make_snapshots().assign(calls=lambda frame: (frame["y"] == "yes") * 3 + frame["age"] % 4)
    grouped, ungrouped = (
        make_study(frame, model=ModelSettings(winnow=True), partition=Partition(by_customer=by_customer))
        for by_customer in (True, False)
    )
    assert len(grouped.model.list_tested_fields()) < len(ungrouped.model.list_tested_fields())


def test_a_chosen_column_groups_rows_and_is_no_input(make_study):
    frame = make_snapshots().assign(branch=np.repeat(np.arange(20), 120))
    study = make_study(frame, partition=Partition(customer_column="branch"))
    assert set(frame["branch"][study.split.train]).isdisjoint(frame["branch"][study.split.holdout])
    assert "branch" not in study.screening.kept


@pytest.mark.parametrize(("column", "cause"), [("gone", "not in the table"), ("y", "target"), ("one", "single value")])
def test_an_unusable_customer_column_is_refused(make_study, column, cause):
    with pytest.raises(DataError, match=cause):
        _ = make_study(make_snapshots().assign(one=1), partition=Partition(customer_column=column)).split


def test_a_partition_by_column_counts_the_customers_on_both_sides(make_study):
    frame = make_snapshots().query("month > 9 or customer_id >= 'C050'")
    study = make_study(frame, partition=Partition(scheme="column", column="month", held_from=10))
    assert "150 of the 200 customers held out" in str(study.split.note)


ROW = np.arange(600)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": ROW, "account_no": ROW // 2, "客户号": ROW // 6}, "客户号"),
        ({"id": ROW, "loan_id": ROW // 12}, "loan_id"),
        ({"id": ROW, "contact": [f"p{index // 6}@example.com" for index in ROW]}, "contact"),
        ({"customer_id": ROW, "user_id": ROW % 30, "phone": 13_800_000_001 + ROW // 2}, None),
        ({"id": ROW, "phone": 13_800_000_001 + np.maximum(ROW, 3)}, None),
        ({"id": ROW, "agent_email": [f"a{index % 30}@example.com" for index in ROW]}, None),
        ({"id": ROW % 1, "product_id": ROW % 12, "zip": 10_000 + ROW // 6, "income": 7 * (ROW // 6)}, None),
    ],
)
def test_customer_column(columns, expected):
    assert find_customer_column(pd.DataFrame(columns), {"id": "id", "product_id": "id"}, "y") == expected


def test_blank_and_placeholder_ids_are_separate_customers():
    addresses = [f"p{index}@example.com" for index in range(50)]
    codes = encode_customers(pd.Series([*addresses, "P0@Example.com", None, None, *["unknown"] * 5]))
    assert codes.tolist() == [*range(50), 0, *range(50, 57)]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 15)), min_size=1, max_size=80), st.floats(0.05, 0.95))
def test_groups_stay_whole_and_every_class_is_trained_on(rows, share):
    labels, groups = np.array(rows, np.int32).T
    is_held = draw_holdout(labels, np.arange(len(rows)), share, 1, groups)
    folds = assign_folds(labels, 4, 1, groups)
    assert set(labels[~is_held]) == set(labels)
    assert len(set(zip(groups, is_held, folds, strict=True))) == len(set(groups))
    assert np.ptp(np.bincount(list(dict(zip(groups, folds, strict=True)).values()), minlength=4)) <= 1


def test_the_holdout_is_stratified_although_customers_differ_in_size():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(1_000), random.integers(1, 30, 1_000)).astype(np.int32)
    labels = (random.random(1_000) < 0.1).astype(np.int32)[groups]
    is_held = draw_holdout(labels, np.arange(len(groups)), 0.3, 1, groups)
    assert [is_held[labels == label].mean() for label in (0, 1)] == pytest.approx([0.3, 0.3], abs=0.01)


def test_screening_counts_customer_traits_once_and_still_finds_a_monthly_signal():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 24).astype(np.int32)
    noise = {f"number{index}": random.normal(size=200)[groups] for index in range(100)}
    noise |= {f"category{index}": pd.Categorical(random.choice([*"abc", None], 200)[groups]) for index in range(100)}
    labels = (random.random(200) < 0.3)[groups]
    frame = pd.DataFrame(noise | {"calls": 0.2 * labels + random.normal(size=len(groups)), "y": labels})
    corrected, naive = (judge(measure(frame, "y", customers)).fields for customers in (groups, None))
    one_row_each = judge(measure(frame.iloc[::24], "y")).fields
    assert (corrected["p_value"] - one_row_each["p_value"]).drop("calls").abs().max() < 0.005
    assert corrected["important"]["calls"] and not one_row_each["important"]["calls"]
    assert corrected["important"].mean() < 0.05 and naive["important"].mean() > 0.8


def test_auc_variance_matches_its_spread_over_samples_of_customers():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(80), 12).astype(np.int32)
    rankings = []
    for _ in range(300):
        is_positive = (random.random(80) < 0.4)[groups]
        scores = is_positive * 0.5 + random.normal(size=80)[groups] + random.normal(size=len(groups))
        rankings.append(Ranking.from_scores(scores, is_positive, groups))
    spread = np.var([ranking.auc for ranking in rankings])
    assert np.mean([ranking.auc_variance for ranking in rankings]) == pytest.approx(spread, rel=0.2)


def test_noise_is_seldom_reported_as_a_finding(make_study):
    studies = [make_study(make_snapshots(month_count=36, seed=seed)) for seed in range(12)]
    assert sum(auc(assess(study).judged.ranking).low > 0.5 for study in studies) <= 1
    assert not any(assess(study).judged.own.beats_baseline for study in studies)
    assert np.concatenate([study.evidence.table["mark"] == Mark.HOLDS for study in studies]).mean() < 0.03
