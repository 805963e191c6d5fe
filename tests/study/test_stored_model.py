import numpy as np
import pandas as pd
import pytest

from analytics.export.model_file import parse_model, serialize_model
from analytics.models.stored_conditions import Edit, NamedCondition
from analytics.study.analysis import Analysis
from analytics.study.stored_model import restore_model
from analytics.study.study import Study

CALLS_SPLIT = Edit(place=(), branches=(NamedCondition(field="calls", high=2), NamedCondition(field="calls", low=2)))


def restore_from_json(study, source=None, analysis=None):
    return restore_model(
        Study(source or study.source, analysis or study.analysis), parse_model(serialize_model(study.model))
    )


@pytest.fixture(scope="module")
def weighted_file(customers, tmp_path_factory):
    random, path = np.random.default_rng(1), tmp_path_factory.mktemp("weighted") / "customers.csv"
    calls = customers["calls"].mask(random.random(len(customers)) < 0.1)
    customers.assign(calls=calls, weight=random.integers(1, 5, len(customers)) / 2).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("weight_role", ["weight", "ignored"])
@pytest.mark.parametrize(
    "changes",
    [
        *(
            {"model": {"method": method}, "edits": edits}
            for method in ("c50", "textbook", "segment", "chaid", "cart", "quest")
            for edits in ((), (CALLS_SPLIT,))
        ),
        {"model": {"rules": True, "class_weight": "balanced"}},
        {"model": {"trials": 3}},
        {"model": {"trials": 3, "rules": True}, "missing_tests": False},
        {"model": {"costs": [("yes", "no", 3)]}, "missing_tests": False, "edits": (CALLS_SPLIT,)},
    ],
)
def test_a_model_fits_its_own_table_and_pins_nothing(weighted_file, weight_role, changes):
    study = Study(
        weighted_file, Analysis(preparation={"changes": [{"name": "weight", "role": weight_role}]}, **changes)
    )
    restored = restore_from_json(study)
    assert restored.analysis == study.analysis and restored.analysis.target is None
    assert serialize_model(restored.available_model) == serialize_model(study.model)


@pytest.mark.parametrize("rules", [False, True])
@pytest.mark.parametrize(
    "alter",
    [
        lambda frame: frame.head(599),
        lambda frame: frame.assign(calls=frame["calls"] + 1),
        lambda frame: frame.assign(churn=frame["churn"].to_numpy()[::-1]),
        lambda frame: frame.drop(columns="calls"),
    ],
    ids=["a row less", "other values", "other labels", "a field less"],
)
def test_a_model_does_not_fit_another_table(study, customers, tmp_path, alter, rules):
    alter(customers).to_csv(tmp_path / "other.csv", index=False)
    assert (
        restore_from_json(study.under(study.analysis.with_setting("model.rules", rules)), tmp_path / "other.csv")
        is None
    )


@pytest.mark.parametrize(
    "choices",
    [
        {"target": "plan"},
        {"positive": "no"},
        {"preparation": {"changes": [{"name": "calls", "kind": "category"}]}},
        {"screening": {"overrules": [("calls", False)]}},
    ],
)
def test_settings_that_differ_from_the_defaults_are_pinned(table_file, choices):
    study = Study(table_file, Analysis(**choices))
    restored = restore_from_json(study, analysis=Analysis())
    assert restored.analysis == study.analysis
    assert serialize_model(restored.available_model) == serialize_model(study.model)


@pytest.mark.parametrize("method", ["segment", "cart", "chaid"])
@pytest.mark.parametrize("weight_role", ["weight", "ignored"])
def test_a_regression_model_is_restored_only_over_its_own_target_values(weighted_file, tmp_path, method, weight_role):
    preparation = {"changes": [{"name": "weight", "role": weight_role}]}
    study = Study(weighted_file, Analysis(target="minutes", model={"method": method}, preparation=preparation))
    restored = restore_from_json(study)
    assert restored.analysis == study.analysis and restored.available_model.rules().equals(study.model.rules())
    frame = pd.read_csv(weighted_file)
    frame.assign(minutes=frame["minutes"] + 1).to_csv(tmp_path / "shifted.csv", index=False)
    assert restore_from_json(study, tmp_path / "shifted.csv") is None
