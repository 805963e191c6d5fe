"""Each export selects its writer by the predictor's kind."""

from dataclasses import replace

import pytest

from analytics.errors import DataError
from analytics.export.model_file import serialize_model
from analytics.models.ensemble import Ensemble
from analytics.models.model import Model
from analytics.models.tree_predictor import TreePredictor
from tests.export.models import create_random_model

EXPORTS = {"SQL": lambda model: model.to_sql("t"), "PMML": Model.to_pmml, "DOT": Model.to_dot, "JSON": serialize_model}


class UnregisteredPredictor(TreePredictor):
    kind = "unregistered"


class UnregisteredEnsemble(Ensemble):
    kind = "unregistered"


@pytest.mark.parametrize("format_name", EXPORTS)
def test_a_kind_without_a_writer_is_rejected(format_name):
    model = create_random_model(0, 3, trials=2)
    for predictor in (UnregisteredPredictor(model.first_member.tree), UnregisteredEnsemble(model.predictor.members)):
        with pytest.raises(DataError, match=f"kind unregistered cannot be written as {format_name}"):
            EXPORTS[format_name](replace(model, predictor=predictor))


@pytest.mark.parametrize("format_name", ["SQL", "DOT", "JSON"])
def test_a_member_without_a_writer_is_rejected(format_name):
    model = create_random_model(0, 3)
    ensemble = Ensemble((UnregisteredPredictor(model.first_member.tree),) * 2)
    with pytest.raises(DataError, match=f"kind unregistered cannot be written as {format_name}"):
        EXPORTS[format_name](replace(model, predictor=ensemble))


def test_dot_of_an_ensemble_is_its_first_tree():
    model = create_random_model(0, 5, trials=3)
    assert model.to_dot() == replace(model, predictor=model.first_member).to_dot()


@pytest.mark.parametrize("trials", [1, 3])
def test_dot_rejects_rule_sets(trials):
    with pytest.raises(DataError, match="no tree to draw"):
        create_random_model(0, 3, rules=True, trials=trials).to_dot()
