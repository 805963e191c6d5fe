"""What pages and reports show is what `Model.score` does."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, precision_score, recall_score

from analytics import Study
from analytics.errors import DataError
from analytics.evaluation.assessment import assess
from analytics.evaluation.comparison import METHOD_VARIANTS, MethodVariant
from analytics.evaluation.settings import Partition
from analytics.evaluation.size_curve import compute_size_curve
from analytics.explain.row_lookup import find_rows
from analytics.models.conditions import match_conditions
from analytics.models.stored_conditions import Edit
from analytics.report import rule_files
from analytics.report.sections import compare, evaluation, evaluation_classes, rules, tree
from analytics.study.method_choice import adopt_variant, get_variant_in_use
from dashboard.views.panels.adoption_blocks import describe_adoption
from dashboard.views.panels.one_row_blocks import build_explanation_blocks
from dashboard.views.panels.size_chart import describe_size_chart

MODELS = {
    "tree": {},
    "costs": {"class_weight": "balanced"},
    "rule set": {"rules": True},
    "boosted": {"trials": 3},
    "cart": {"method": "cart"},
}


def make_frame(class_count):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 1500)).round(2)
    labels = np.digitize(x + 0.7 * z + random.normal(size=1500), [0.8, -0.6][: class_count - 1], right=True)
    names = np.array(["no", "yes"] if class_count == 2 else ["yes", "maybe", "no"])
    ids = [f"C{number:04}" for number in range(1500)]
    return pd.DataFrame(
        {"customer_id": ids, "x": x, "z": np.where(random.random(1500) < 0.1, np.nan, z), "y": names[labels]}
    )


def with_setting(study, path, value):
    return study.under(study.analysis.with_setting(path, value))


def get_text(blocks):
    return " ".join(block.text for block in blocks if block.kind == "text")


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_metrics_match_scoring_the_holdout(make_study, model, class_count):
    base = make_study(make_frame(class_count), positive="yes", model=MODELS[model], evaluation={"goal": "recall"})
    rows = base.prepared.frame.take(base.split.holdout)
    actual, tie = rows["y"].astype(str), float(base.model.score(rows)["probability"].iloc[0])
    for cutoff in (None, 0, 0.15, 0.8, tie, tie + 1e-12):
        study = with_setting(base, "evaluation.cutoff", cutoff)
        predicted = study.model.score(rows)["prediction"].astype(str)
        matrix = [row[1 : class_count + 1] for row in evaluation_classes.build_confusion_blocks(study)[0].rows]
        assert matrix == confusion_matrix(actual, predicted, labels=study.model.classes).tolist()
        figures = {figure.label: figure.value for figure in evaluation.build_figures(study).items}
        recall = recall_score(actual == "yes", predicted == "yes")
        assert figures["Accuracy"] == pytest.approx(accuracy_score(actual, predicted))
        assert figures["Recall"] == pytest.approx(recall)
        if (predicted == "yes").any():
            assert figures["Precision"] == pytest.approx(precision_score(actual == "yes", predicted == "yes"))
        assert f"the model reaches {recall:.1%}" in evaluation.build_conclusions(study)[1].text
        assert evaluation_classes.build_partition_blocks(study)[0].rows[1][3] == figures["Accuracy"]


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("model", ["tree", "costs", "rule set"])
@pytest.mark.parametrize("cutoff", [0.05, 0.9])
def test_a_rule_predicts_what_scoring_gives_the_rows_that_meet_only_it(make_study, model, class_count, cutoff):
    study = make_study(make_frame(class_count), positive="yes", model=MODELS[model], evaluation={"cutoff": cutoff})
    rows = study.prepared.frame.take(study.split.train)
    predicted = study.model.score(rows)["prediction"].to_numpy()
    matches = np.array(
        [match_conditions(rule.conditions, study.training.inputs) for rule in study.model.numbered_rules]
    )
    listed, exported = study.model.rules().set_index("rule"), json.loads(rule_files.to_json(study))
    assert exported["cutoff"] == cutoff
    checked_count = 0
    for entry in exported["rules"]:
        is_met = matches[entry["rule"] - 1]
        if (is_alone := is_met & (matches.sum(axis=0) == 1)).any():
            checked_count += 1
            assert set(predicted[is_alone]) == {entry["prediction"]} == {listed["prediction"][entry["rule"]]}
            assert entry["confidence"] == pytest.approx((rows["y"][is_met] == entry["prediction"]).mean())
    assert checked_count >= 2
    if model != "rule set":
        view = study.tree_view
        drawn = {rule: view.classes[label] for rule, label in zip(view.rules, view.labels, strict=True)}
        assert all(drawn[entry["rule"]] == entry["prediction"] for entry in exported["rules"])


@pytest.mark.parametrize("model", ["tree", "rule set", "boosted"])
def test_the_cutoff_is_named_and_explains_a_row(make_study, model):
    study = make_study(make_frame(2), positive="yes", model=MODELS[model], evaluation={"cutoff": 0.1225})
    frame = study.prepared.frame.head(20)
    for (_, row), scored in zip(frame.iterrows(), study.model.score(frame).itertuples(), strict=True):
        text = get_text(build_explanation_blocks(study, row.to_dict()))
        assert f"y is {scored.prediction}." in text and f"is {scored.probability:.1%}" in text and "12.25%" in text
    assert "12.25%" in evaluation.build_blocks(study)[0].text  # the report's summary quotes this block
    assert all("12.25%" in get_text(section.build_blocks(study)) for section in (tree, rules))
    assert b"12.25%" in rule_files.to_csv(study) and "12.25%" in rule_files.to_markdown(study)


def test_moving_the_cutoff_does_not_train_or_refit_folds(make_study):
    study = make_study(make_frame(2), partition=Partition(scheme="folds", folds=3))
    moved = with_setting(study, "evaluation.cutoff", 0.2)
    assert assess(moved) is assess(study) and moved.fit is study.fit
    uncached = assess(Study(study.source, moved.analysis)).judged
    assert (uncached.own.counts == assess(study).judged.own.counts).all()


def test_an_unknown_id_is_refused(make_study):
    study = make_study(make_frame(2))
    assert find_rows(study.prepared, "customer_id", " C0007 ")["customer_id"].tolist() == ["C0007"]
    for column, query in (("customer_id", "C9999"), (None, "1501"), (None, "0"), (None, "x")):
        with pytest.raises(DataError, match="No row has"):
            find_rows(study.prepared, column, query)


@pytest.mark.parametrize(
    ("path", "value", "difference"),
    [
        ("model.trials", 3, "boosting with 3 trials"),
        ("evaluation.cutoff", 0.2, "the cut-off of 20.0%"),
        ("edits", (Edit(place=()),), "edits (1)"),
    ],
)
def test_only_the_model_in_use_is_marked_or_given_an_estimate(classroom, path, value, difference):
    def get_marked(study):
        grid = next(block for block in compare.build_blocks(study) if block.kind == "grid")
        return [row[0] for row in grid.rows if "in use" in (row[-1] or "")]

    changed = with_setting(classroom, path, value)
    assert get_marked(classroom) == ["C5.0"] and get_marked(changed) == []
    assert difference in get_text(compare.build_blocks(changed)) and difference in get_text(describe_adoption(changed))
    assert (
        tree.build_figures(classroom).items[-1].value > 0
        and tree.build_figures(changed).items[-1].detail == "does not apply"
    )
    for entrant in METHOD_VARIANTS:
        adopted = changed.under(adopt_variant(changed.analysis, entrant))
        assert adopted.analysis.edits == changed.analysis.edits
        is_edited = path == "edits" and entrant not in (MethodVariant("c50", rules=True), MethodVariant("scorecard"))
        assert get_variant_in_use(adopted) == (None if is_edited else entrant)


def test_a_slow_comparison_is_reported_only_on_a_stored_request(classroom, monkeypatch):
    monkeypatch.setattr("analytics.study.method_choice.MAX_QUICK_VALUES", 0)
    requested = Study(classroom.source, classroom.analysis.but(compare_requested=True))
    assert compare.build_blocks(requested) and not compare.build_blocks(requested.under(classroom.analysis))


@pytest.mark.parametrize("model", ["rule set", "boosted"])
def test_the_size_chart_is_of_the_current_kind_of_model(make_study, model):
    study, stops = make_study(make_frame(2), model=MODELS[model]), (0.0, 0.75, 0.99)
    curve = compute_size_curve(study.learner, stops, study.positive)
    sizes = [with_setting(study, "model.prune_confidence", stop).model.size for stop in stops]
    assert curve.table["leaves"].tolist() == sizes
    edited = make_study(make_frame(2), edits=(Edit(place=()),))
    assert not describe_size_chart(study, curve) and "does not apply" in describe_size_chart(edited, curve)[0].text
