"""The contract of `Predictor`, for every kind."""

import pickle

import numpy as np
import pandas as pd
import pytest

from analytics.learners.settings import ModelSettings
from analytics.learners.training import train_model
from analytics.models.encoding import encode_inputs
from analytics.models.routing import blend_leaf_values
from analytics.models.tree import Node, flatten_tree
from analytics.tables.schema import Field
from tests.models.test_coverage import generate_cases

KINDS = {
    ("tree", "tree"): ModelSettings(),
    ("rule_set", "rule_set"): ModelSettings(rules=True),
    ("ensemble", "tree"): ModelSettings(trials=3),
    ("ensemble", "rule_set"): ModelSettings(trials=3, rules=True),
}


@pytest.fixture(scope="module")
def cases():
    return generate_cases(0, 600, 0.1, 3)[1]


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def kinds(request):
    return request.param


@pytest.fixture(scope="module")
def model(cases, kinds):
    return train_model(cases, KINDS[kinds]).model


def test_kind_and_members_follow_the_settings(model, kinds):
    assert (model.predictor.kind, model.first_member.kind) == kinds
    assert len(model.predictor.members) == KINDS[kinds].trials
    assert (model.first_member.tree is None) == model.first_member.rules_overlap == KINDS[kinds].rules


def test_tested_fields_are_those_with_splits(model):
    splits = model.predictor.measure_fields(len(model.fields)).splits
    assert model.predictor.tested_fields == set(np.flatnonzero(splits))


def test_arrivals_of_the_training_rows_equal_the_stored_counts(model, cases):
    member = model.first_member
    arrivals = member.count_arrivals(cases, model.predict(cases.inputs).rules)
    assert arrivals[:-1] == pytest.approx(member.rule_counts, abs=0.1)
    assert arrivals[-1].sum() == member.unmatched_weight
    assert member.class_totals == pytest.approx(np.bincount(cases.labels))


def test_stored_counts_match_only_the_training_rows(model, cases):
    other_cases, weights = generate_cases(1, 600, 0.1, 3)[1], np.ones(len(cases))
    assert model.first_member.has_consistent_counts(cases, weights, 0.1)
    assert not model.first_member.has_consistent_counts(other_cases, weights, 0.1)


def test_model_pickles_after_its_rules_are_cached(model):
    expected = model.rules()
    assert pickle.loads(pickle.dumps(model)).rules().equals(expected)


def test_routing_blends_numeric_values_without_classes():
    children = [
        Node(np.array([30.0]), np.array([-10.0]), upper=5),
        Node(np.array([10.0]), np.array([50.0]), upper=np.inf),
    ]
    tree = flatten_tree(Node(np.array([40.0]), np.array([5.0]), 0, children))[0]
    inputs = encode_inputs(pd.DataFrame({"x": [1, 9, np.nan]}), [Field(name="x", kind="number")])
    values, end_nodes = blend_leaf_values(tree, inputs, tree.values)
    assert values[:, 0].tolist() == [-10, 50, 5]
    assert end_nodes.tolist() == [1, 2, 0]
