"""A policy's evidence and swap sets on all rows, against pandas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from analytics.study import policy_edits
from tests.databases.sampled_tables import create_table, match_holdout, open_sample, select_target

FRAME = create_table()
RULES = [  # the settings of each rule, and its hits
    (
        {"condition": "tenure < 3 AND balance > 600", "action": "approve"},
        (FRAME["tenure"] < 3) & (FRAME["balance"] > 600),
    ),
    ({"condition": "tenure < 12", "action": "reject"}, FRAME["tenure"] < 12),
    ({"condition": "area = '010'", "action": "reject", "enabled": False}, FRAME["area"] == "010"),
    ({"condition": 'balance / "fee %" > 14', "action": "review"}, FRAME["balance"] / FRAME["fee %"] > 14),
    ({"condition": "absent > 1", "action": "reject"}, FRAME["tenure"] < 0),
    ({"condition": "套餐 = 'it''s free' OR 套餐 IS NULL", "action": "review"}, ~FRAME["套餐"].isin(["基础", "gold"])),
]
POLICIES = [
    {"name": "new", "rules": [{"name": f"rule {index}", **rule} for index, (rule, _) in enumerate(RULES)]},
    {"name": "old", "rules": [{"name": "fee", "condition": '"fee %" > 100', "action": "reject"}]},
]


def count_policy(database, path, target):
    settings = {"policies": POLICIES, "active": "new", "baseline": "old", "value_column": "balance"}
    study = select_target(open_sample(database, FRAME, path / "rows.parquet"), target, policy=settings)
    return study.count_all_rows(study.policy_count_request)


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_evidence_and_swap_sets_equal_those_of_the_same_rows(database, tmp_path, target):
    study = count_policy(database, tmp_path, target)
    outcomes = (FRAME["spend"] if study.is_regression else FRAME["churn"] == "yes").to_numpy(float)
    hits, is_holdout = np.array([mask for _, mask in RULES]), match_holdout(study, FRAME)
    enabled = hits & np.array([[rule.get("enabled", True)] for rule, _ in RULES])
    added = enabled & (enabled.cumsum(axis=0) == 1)
    is_flagged, was_flagged = added[1:].any(axis=0), (FRAME["fee %"] > 100).to_numpy()
    table, swaps = study.policy_evidence.table, study.swap_sets
    for prefix, name, part in (("", "training", ~is_holdout), ("holdout_", "holdout", is_holdout)):
        evidence = study.policy_evidence.select_part(name)
        for totals, masks in (
            (evidence.hit, hits),
            (evidence.added, added),
            (evidence.unique, enabled & (enabled.sum(axis=0) == 1)),
            (evidence.approved, ~is_flagged),
            (swaps.newly_flagged.select_part(name), is_flagged & ~was_flagged),
            (swaps.newly_approved.select_part(name), was_flagged & ~is_flagged),
        ):
            assert_array_equal(totals.rows, (masks & part).sum(axis=-1))
            assert_allclose(totals.outcomes, (masks & part) @ outcomes)
            assert_allclose(totals.values, (masks & part) @ FRAME["balance"].to_numpy())
        values, design_effect = outcomes[hits[1] & part], evidence.population.design_effect
        assert design_effect == study.policy_populations[name].design_effect
        if study.is_regression:
            margin = stats.norm.ppf(0.975) * stats.sem(values) * design_effect**0.5
            assert table.at[1, f"{prefix}high"] - values.mean() == pytest.approx(margin, rel=0.01)
        else:
            expected = (FRAME["balance"] * outcomes)[hits[1] & part].sum()
            assert table.at[1, f"{prefix}event_value"] == pytest.approx(expected)
    assert not study.is_cached("learner")


def test_an_edit_returns_the_figures_to_the_sample(get_database, tmp_path):
    study = count_policy(get_database("DuckDB"), tmp_path, "churn")
    for analysis in (
        policy_edits.edit_rule(study, 1, condition="tenure < 13"),
        policy_edits.edit_rule(study, 1, enabled=False),
        policy_edits.move_rule(study, 0, 3),
    ):
        edited = study.under(analysis)
        assert edited.policy_counts is None and edited.policy_evidence.pooled.total.rows == len(study.labels)
        assert edited.swap_sets.approved_by_both.sum().rows < len(study.labels)
    renamed = study.under(policy_edits.edit_rule(study, 1, name="short tenure"))
    assert renamed.policy_evidence.pooled.total.rows == len(FRAME)
