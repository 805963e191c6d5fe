"""A rule's count is exactly the rows that meet its conditions, for every method."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.evaluation.rule_evidence import Evidence
from analytics.learners.registry import METHODS
from analytics.learners.settings import ModelSettings
from analytics.learners.training import train_model
from analytics.models.conditions import PathConditions
from analytics.models.coverage import count_by_end_node, find_node_rows
from analytics.models.encoding import Cases, encode_inputs
from analytics.models.node_paths import find_node, to_node_path
from analytics.tables.schema import infer_field

SETTINGS = [
    *(ModelSettings(method=method) for method in METHODS if method != "scorecard"),
    ModelSettings(rules=True),
    ModelSettings(trials=3),
    ModelSettings(group_categories=False, class_weight="balanced"),
]


def generate_cases(seed, rows, missing, classes):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.normal(size=rows).round(2),
            "count": random.integers(0, 6, rows).astype(float),
            "plan": pd.Categorical(random.choice(list("abcdef"), rows), list("abcdefg")),
            "grade": pd.Categorical(random.choice(list("wxyz"), rows), list("wxyz"), ordered=True),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    signal = frame["amount"] + frame["plan"].isin(["a", "d"]) * 2 + (frame["grade"] > "x") + (frame["joined"] > "2021")
    labels = pd.qcut(signal + random.normal(size=rows) / 2, classes, labels=False).to_numpy(np.int32)
    frame = frame.mask(random.random(frame.shape) < missing)
    fields = tuple(infer_field(frame[name]) for name in frame)
    target = infer_field(pd.Series(labels.astype(str), name="outcome"))
    return frame, Cases(fields, target, encode_inputs(frame, fields), labels)


def compute_naive_mask(frame, node_path):
    """Return whether each row of `frame` passes the stored conditions, using only pandas."""
    mask = pd.Series(True, frame.index)
    for condition in node_path:
        column = frame[condition.field]
        if condition.categories is not None:
            passes = column.isin(condition.categories)
        else:
            values = (column - pd.Timestamp(0)).dt.total_seconds() if condition.field == "joined" else column
            low = -np.inf if condition.low is None else condition.low
            passes = values.between(low, np.inf if condition.high is None else condition.high, "right")
        mask &= passes | (column.isna() & condition.or_missing)
    return mask.to_numpy()


table_parameters = st.tuples(
    st.integers(0, 10_000), st.integers(60, 500), st.sampled_from([0, 0.05, 0.3]), st.integers(2, 3)
)


@pytest.mark.parametrize("model_settings", SETTINGS, ids=lambda value: str(value.model_dump(exclude_defaults=True)))
@settings(max_examples=12, derandomize=True, deadline=None)
@given(table_parameters)
def test_conditions_select_exactly_the_counted_rows(model_settings, shape):
    frame, cases = generate_cases(*shape)
    parts = {"": np.arange(0, len(cases), 2), "holdout_": np.arange(1, len(cases), 2)}
    training, holdout = (cases.take(rows) for rows in parts.values())
    model = train_model(training, model_settings).model
    evidence = Evidence(model, training, holdout, positive=1)
    listed = evidence.list_rules()
    for (prefix, rows), coverage in zip(parts.items(), (evidence.training, evidence.holdout), strict=True):
        covered = np.zeros(len(rows), bool)
        for number, row in listed.iterrows():
            mask = compute_naive_mask(frame.iloc[rows], to_node_path(model.rule(number).conditions, model.fields))
            assert row[f"{prefix}rows"] == mask.sum()
            assert row[f"{prefix}hits"] == (cases.labels[rows][mask] == 1).sum()
            assert row[f"{prefix}adds"] == (mask & ~covered).sum()
            covered |= mask
        assert coverage.unmatched.sum() == (~covered).sum()
        if model_settings.method != "c50":
            assert covered.all()
        if not evidence.overlapping:
            assert listed[f"{prefix}rows"].sum() + coverage.unmatched.sum() == len(rows)


@pytest.mark.parametrize("method", METHODS)
def test_find_node_returns_the_node_that_its_conditions_select(method):
    frame, cases = generate_cases(1, 600, 0.1, 2)
    tree = train_model(cases, ModelSettings(method=method)).tree
    paths, counts = PathConditions(tree, cases.fields), tree.sum_subtrees(count_by_end_node(tree, cases))
    for node in np.flatnonzero(counts.any(axis=1)):
        node_path = to_node_path(paths.get_conditions(node), cases.fields)
        assert counts[node].sum() == compute_naive_mask(frame, node_path).sum()
        assert np.array_equal(counts[find_node(tree, cases.fields, node_path)], counts[node])


def test_row_fractions_at_a_node_sum_to_its_training_counts():
    _frame, cases = generate_cases(2, 600, 0.2, 2)
    tree = train_model(cases, ModelSettings()).tree
    for node in range(len(tree.field)):
        rows, parts = find_node_rows(tree, cases.fields, cases.inputs, node)
        assert np.bincount(cases.labels[rows], parts, 2) == pytest.approx(tree.counts[node], abs=0.1)
