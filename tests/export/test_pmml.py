"""PMML, scored by pypmml and JPMML, against `Model.score`."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.models.conditions import Condition, Rule
from analytics.models.model import Model
from analytics.models.rule_set import RuleSet
from analytics.tables.schema import Field
from tests.export.models import (
    SPECIAL_TEXTS,
    assert_same_scores,
    create_category_model,
    create_frame,
    create_leaf,
    create_missing_test_model,
    create_random_model,
    create_raw_rows,
    create_split,
    create_target,
    create_threshold_model,
    create_tree_model,
    load_in_pypmml,
    score_with_jpmml,
)
from tests.export.notations import CATEGORIES, NUMBERS, create_field, create_value_model


@pytest.mark.parametrize(
    "shape",
    [
        {"size": 1},
        {"size": 60},
        {"size": 60, "spread": 0},
        {"size": 30, "costs": True},
        {"size": 40, "classes": 4, "spread": 0.6, "costs": True},
        {"size": 150, "chain": True},
    ],
    ids=str,
)
def test_trees(score_with_pmml, shape):
    model, frame = create_random_model(2, **shape), create_raw_rows(edge_cases=False)
    assert_same_scores(score_with_pmml(model, frame), model.score(frame))


def create_many_class_model(size, classes, spread=1.0, smoothing=1.0, weighted=False, **changes):
    """Return a tree whose leaves hold about two of the `classes` each."""
    loss = np.arange(1, classes + 1)[:, None] * (1 - np.eye(classes)) if weighted else None
    model = create_random_model(2, size, classes, spread=spread)
    return replace(model, loss=loss, smoothing=smoothing, **changes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"spread": 0},
        {"spread": 0, "smoothing": 0.0},
        {"weighted": True},
        {"positive": 7, "cutoff": 0.999},
        {"positive": 0, "cutoff": 0.01, "smoothing": 0.0},
    ],
    ids=str,
)
def test_trees_with_100_classes(score_with_pmml, options):
    model, frame = create_many_class_model(60, 100, **options), create_raw_rows(100, edge_cases=False)
    assert_same_scores(score_with_pmml(model, frame), model.score(frame))


def test_the_cutoff_can_give_a_spread_row_a_class_that_none_of_its_leaves_holds(score_with_pmml):
    pure = create_split(1, create_leaf(0, 5, 0, 0, upper=0.0), create_leaf(0, 3, 0, 0, upper=np.inf), upper=0.0)
    root = create_split(0, pure, create_leaf(2, 0, 9, 4, upper=np.inf))
    tree = create_tree_model(root, [Field(name=name, kind="number") for name in "xy"])
    model, frame = replace(tree, positive=1, cutoff=0.99), pd.DataFrame({"x": [-1.0], "y": [np.nan]})
    assert score_with_pmml(model, frame)["prediction"].tolist() == model.score(frame)["prediction"].tolist() == ["2"]


@pytest.mark.parametrize("options", [{}, {"weighted": True}, {"cutoff": 0.5}], ids=str)
def test_a_document_grows_with_the_leaves_and_not_with_leaves_times_classes(options):
    few, many = (len(create_many_class_model(400, classes, **options).to_pmml()) for classes in (10, 100))
    assert many < 1.5 * few


@pytest.mark.parametrize(
    "shape", [{"size": 0}, {"size": 30}, {"size": 30, "costs": True}, {"size": 30, "classes": 3}], ids=str
)
def test_rule_sets(score_with_pmml, shape):
    model, frame = create_random_model(2, rules=True, **shape), create_raw_rows(edge_cases=False)
    assert score_with_pmml(model, frame)["prediction"].tolist() == model.score(frame)["prediction"].tolist()


@pytest.mark.parametrize("default", [0, 1])
def test_a_tied_vote_goes_to_the_default_class(score_with_pmml, default):
    rules = tuple(Rule((Condition(0, low=0.0),), label, np.ones(2), 0.75) for label in (0, 1))
    rule_set = RuleSet(rules, default, np.ones(2), np.ones(2))
    model = Model("c50", (Field(name="x", kind="number"),), create_target(), rule_set)
    assert score_with_pmml(model, pd.DataFrame({"x": [1.0]}))["prediction"].tolist() == [model.classes[default]]


def test_special_characters_are_escaped(score_with_pmml):
    field = Field(name='plan "name" <x> & y', kind="category", categories=SPECIAL_TEXTS)
    frame = pd.DataFrame({field.name: [*SPECIAL_TEXTS, "new", None]})
    halves = create_tree_model(
        create_split(0, create_leaf(3, 1), create_leaf(1, 2), routes=np.arange(len(SPECIAL_TEXTS)) % 2), [field]
    )
    named = replace(halves, target=Field(name="a & b", kind="category", categories=("<=50K", ">50K")))
    for model in (create_category_model(field), named):
        assert_same_scores(score_with_pmml(model, frame), model.score(frame))


@pytest.mark.parametrize("shape", [{}, {"spread": 0}, {"classes": 3, "costs": True}], ids=str)
def test_a_cutoff_decides_the_class_of_interest(score_with_pmml, shape):
    model, frame = replace(create_random_model(2, 20, **shape), positive=0), create_raw_rows(100, edge_cases=False)
    for cutoff in model.score(frame)["probability"].quantile([0.1, 0.9], interpolation="nearest"):
        deployed = replace(model, cutoff=cutoff)
        assert_same_scores(score_with_pmml(deployed, frame), deployed.score(frame))


def test_is_missing_tests(score_with_pmml):
    model, frame = create_missing_test_model()
    assert_same_scores(score_with_pmml(model, frame), model.score(frame))


@pytest.mark.parametrize("notation", sorted(NUMBERS.keys() - {"flag"}))
def test_numbers_as_text(score_with_pmml, notation):
    options, values = NUMBERS[notation]
    model, expected = create_value_model(create_field("number", **options), values.values())
    assert score_with_pmml(model, create_frame(x=list(values)))["rule"].astype(float).fillna(0).tolist() == expected


@pytest.mark.parametrize("notation", sorted(CATEGORIES.keys() - {"case and padding"}))
def test_categories(score_with_pmml, notation):
    field, values = CATEGORIES[notation]
    model, frame = create_category_model(field), create_frame(x=[*values, f" {field.categories[0].upper()} "])
    assert_same_scores(score_with_pmml(model, frame), model.score(frame))


@pytest.mark.databases
@pytest.mark.parametrize(("options", "text"), [({}, "$1,200"), ({"decimal": ","}, "12.5")])
def test_jpmml_rejects_unparsable_text(options, text):
    with pytest.raises(Exception, match="fee"):
        score_with_jpmml(
            create_threshold_model(create_field("number", **options).but(name="fee"), 1.0), create_frame(fee=[text])
        )


@pytest.mark.databases
def test_an_infinite_value_is_missing():
    model = create_tree_model(
        create_split(0, create_leaf(9, 1, upper=0.0), create_leaf(1, 3, upper=np.inf)), [Field(name="x", kind="number")]
    )
    assert load_in_pypmml(model).predict({"x": np.inf})["prediction"] == "no"
    assert score_with_jpmml(model, pd.DataFrame({"x": [np.inf]}))["prediction"].tolist() == ["no"]


def test_node_ids_are_unique():
    ids = [
        node.get("id") for node in ElementTree.fromstring(create_random_model(2, 40).to_pmml()).iterfind(".//{*}Node")
    ]
    assert len(set(ids) - {None}) == len(ids) > 40


def test_document_is_pmml_4_4_with_unique_output_names():
    fields = [Field(name="prediction", kind="number"), Field(name="unused", kind="number")]
    root = ElementTree.fromstring(
        create_tree_model(
            create_split(0, create_leaf(9, 1, upper=0.0), create_leaf(1, 3, upper=np.inf)), fields
        ).to_pmml()
    )
    assert (root.tag, root.get("version")) == ("{http://www.dmg.org/PMML-4_4}PMML", "4.4")
    assert [field.get("name") for field in root.iterfind(".//{*}DataField")] == ["prediction", "churn"]
    outputs = [field.get("name") for field in root.iterfind(".//{*}OutputField") if not field.get("isFinalResult")]
    assert outputs == ["prediction_2", "confidence", "rule", "probability"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (create_random_model(0, 3, trials=3), "boosted"),
        (create_random_model(0, 3, rules=True, classes=3, costs=True), "costs"),
        (replace(create_random_model(0, 3, rules=True), cutoff=0.3), "cut-off"),
        (create_random_model(0, 400, chain=True), "deeper"),
        (create_category_model(Field(name="x", kind="category", categories=("a\x07", "b"))), "control character"),
    ],
)
def test_inexpressible_models_are_rejected(model, message):
    with pytest.raises(DataError, match=message):
        model.to_pmml()
