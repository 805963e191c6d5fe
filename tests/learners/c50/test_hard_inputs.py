import numpy as np
import pandas as pd
import pytest

from analytics import C50Classifier
from benchmarks.tables import make_many_category_table, make_many_class_table
from tests.learners.c50.tables import generate_table, split_target


@pytest.fixture(params=[{}, {"rules": True}, {"trials": 3}, {"winnow": True}, {"group_categories": False}], ids=str)
def classifier(request):
    return C50Classifier(**request.param)


def test_special_characters_and_constant_columns(classifier):
    names = ["北京, 朝阳", "上海：浦东", 'a,b."c"|d', "?", ""]
    inputs = pd.DataFrame({"城市, 区": names * 40, "constant": 1, "same": "x", "empty": np.nan, "nothing": None})
    target = inputs["城市, 区"].isin(names[:2]).map({True: "流失, 是", False: "否"})
    predicted = classifier.fit(inputs, target).predict(inputs)
    assert (predicted == target)[inputs["城市, 区"] != ""].all()


def test_no_usable_field_predicts_majority_class(classifier):
    inputs = pd.DataFrame({"constant": [1] * 9, "empty": np.nan})
    assert set(classifier.fit(inputs, list("aaaaaabbb")).predict(inputs)) == {"a"}
    assert classifier.predict_proba(inputs)[0] == pytest.approx([2 / 3, 1 / 3])


def test_two_rows(classifier):
    inputs = pd.DataFrame({"x": [1, 2]})
    assert classifier.fit(inputs, ["a", "b"]).predict_proba(inputs) == pytest.approx(0.5)


def test_five_thousand_categories(classifier):
    inputs, target = split_target(make_many_category_table(10_000))
    assert len(inputs["shop"].cat.categories) == 5000
    assert classifier.fit(inputs, target).score(inputs, target) > target.value_counts(normalize=True).max()


def test_fifty_classes(classifier):
    inputs, target = split_target(make_many_class_table(3000, classes=50))
    target = target.astype(str).mask(np.arange(3000) < 50, pd.Series(target.cat.categories))
    assert classifier.fit(inputs, target).score(inputs, target) > 0.5
    assert classifier.predict_proba(inputs).shape == (3000, 50)


def test_tree_deeper_than_2000_levels():
    inputs = pd.DataFrame({"x": np.arange(2100).repeat(25)})
    target = inputs["x"] % 2
    fitted = C50Classifier(global_pruning=False).fit(inputs, target)
    tree = fitted.model_.first_member.tree
    assert len(tree.find_path(len(tree.field) - 1)) > 2000
    assert fitted.score(inputs[::25], target[::25]) == 1
    assert fitted.feature_importances_.tolist() == [1]


def test_unseen_categories_and_reordered_columns(classifier):
    inputs, target = split_target(generate_table(0, 500))
    expected = classifier.fit(inputs, target).predict_proba(inputs.assign(shop=None))
    shuffled = inputs.assign(shop="never seen", extra=1).iloc[:, ::-1]
    assert np.array_equal(classifier.predict_proba(shuffled), expected)


@pytest.mark.parametrize(
    "pair",
    [
        (20180130, 20180131),
        (1.0, np.nextafter(1.0, 2)),
        (-1.7e308, 1.7e308),
        pd.to_datetime(["2018-01-30", "2018-01-31"]),
    ],
    ids=["integers", "neighbours", "extremes", "dates"],
)
def test_thresholds_keep_full_precision(classifier, pair):
    inputs = pd.DataFrame({"when": [pair[0]] * 20 + [pair[1]] * 20})
    target = [0] * 20 + [1] * 20
    assert classifier.fit(inputs, target).predict(inputs).tolist() == target


def test_a_date_threshold_is_shown_as_a_date():
    inputs = pd.DataFrame({"joined": pd.date_range("2018-01-01", periods=60)})
    model = C50Classifier().fit(inputs, inputs["joined"] > "2018-01-30").model_
    assert "2018-01-30" in model.rules().to_csv()


def test_an_ordered_field_is_cut_between_ranks():
    grades = pd.Categorical(["low", "middle", "high"] * 30, ["low", "middle", "high"], ordered=True)
    model = C50Classifier().fit(pd.DataFrame({"grade": grades}), grades == "middle").model_
    assert model.size == 3
    assert model.first_member.tree.child_count.max() == 2
