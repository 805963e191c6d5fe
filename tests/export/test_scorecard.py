"""A scorecard in SQL, in PMML and in the model file, against `Model.score`."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from analytics.errors import DataError
from analytics.export.model_file import parse_model, serialize_model
from analytics.export.sql.verification import verify_query
from analytics.models.scorecard import Scaling
from tests.export.models import create_raw_rows
from tests.export.raw_tables import emulate_hive
from tests.export.scorecards import (
    assert_query_agrees,
    assert_same_columns,
    create_odd_scorecard,
    create_random_scorecard,
)


def create_rescaled_model():
    model = replace(create_random_scorecard(3, 12), positive=0, loss=np.array([[0.0, 3], [1, 0]]))
    return replace(model, predictor=model.predictor.rescale(Scaling(-20, 0.5, 1), 0))


def create_cutoff_model():
    """The cut-off is exactly some row's probability."""
    model = create_random_scorecard(4, 12)
    return replace(model, cutoff=model.score(create_raw_rows())["probability"].quantile(0.3, "nearest"))


MODELS = {
    "classes": lambda: create_random_scorecard(0, 24),
    "ties": lambda: create_random_scorecard(1, 16, has_ties=True),
    "rescaled, with costs": create_rescaled_model,
    "cut-off": create_cutoff_model,
    "one term": lambda: create_random_scorecard(2, 1),
    "no term": lambda: create_random_scorecard(2, 0),
    "cents": lambda: create_random_scorecard(5, 20, scale=2.0, has_ties=True),
    "billions": lambda: create_random_scorecard(6, 20, scale=3e10),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]()


def test_scores_have_points_and_reasons():
    scores = create_random_scorecard(0, 24).score(create_raw_rows())
    reasons = ["reason_1", "reason_2", "reason_3"]
    assert list(scores) == ["prediction", "confidence", "rule", "probability", "points", *reasons]
    np.testing.assert_allclose(scores["probability"], 1 / (1 + 50 * 2 ** ((scores["points"] - 600) / 20)))
    assert 0 < scores["reason_3"].count() < scores["reason_1"].count()
    amounts = create_random_scorecard(0, 24, scale=5.0).score(create_raw_rows())
    assert list(amounts) == ["prediction", "rule", "points", *reasons]
    assert amounts["points"].equals(amounts["prediction"])


def test_sql_equals_python(engine, model):
    assert_query_agrees(engine, model, create_raw_rows())


def test_sql_with_odd_names_and_special_codes(engine):
    assert_query_agrees(engine, *create_odd_scorecard())


@pytest.mark.databases
def test_hive_query_parses_and_agrees(get_engine):
    model, frame, spark = MODELS["classes"](), create_raw_rows(), get_engine("Spark")
    spark.load_frame(frame)
    with emulate_hive(spark) as run_query:
        assert_same_columns(run_query(model.to_sql("customers", "hive")).sort_values("id"), model.score(frame))


def test_sql_grows_linearly():
    small, large = (create_random_scorecard(0, count) for count in (16, 64))
    lengths = [len(model.to_sql("t")) / len(model.predictor.lines) for model in (small, large)]
    assert lengths[1] < lengths[0]


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("name", ["classes", "cents"])
def test_verification_compares_the_reasons(name, dialect, tmp_path, monkeypatch):
    model, path = MODELS[name](), tmp_path / "rows.csv"
    create_raw_rows(edge_cases=False).to_csv(path, index=False)
    assert all(check.passed for check in verify_query(model, path, dialect=dialect).checks)
    monkeypatch.setattr("analytics.export.sql.scorecard_scores.build_maximum", lambda terms, dialect: terms[0])
    assert all(check.mismatch_count for check in verify_query(model, path, dialect=dialect).checks)


def test_pmml_equals_python(score_with_pmml, model):
    frame = create_raw_rows(edge_cases=False)
    assert_same_columns(score_with_pmml(model, frame), model.score(frame).drop(columns="rule"))


def test_pmml_with_odd_names_and_special_codes(score_with_pmml):
    model, frame = create_odd_scorecard()
    assert_same_columns(score_with_pmml(model, frame), model.score(frame).drop(columns="rule"))


def test_pmml_is_a_scorecard_with_the_cards_points():
    model = MODELS["classes"]()
    element = ElementTree.fromstring(model.to_pmml()).find("{*}Scorecard")
    assert (element.get("useReasonCodes"), element.get("initialScore")) == ("true", str(model.predictor.base_points))
    attributes = [item for item in element.iterfind(".//{*}Attribute") if item.find("{*}True") is None]
    assert [int(item.get("partialScore")) for item in attributes] == model.predictor.line_points.tolist()


def test_model_file_round_trip(model):
    loaded, frame = parse_model(content := serialize_model(model)), create_raw_rows()
    assert loaded.score(frame).equals(model.score(frame))
    assert loaded.size == model.size
    assert serialize_model(loaded) == content


def find_bins(card, field):
    return next(lines for lines in card["characteristics"] if lines[0]["conditions"][0]["field"] == field)


DAMAGES = {
    "a gap between bins": lambda card: find_bins(card, 0)[0]["conditions"][0].update(high=-1e9),
    "no missing bin": lambda card: find_bins(card, 0).pop(),
    "two missing bins": lambda card: find_bins(card, 0)[0]["conditions"][0].update(or_missing=True),
    "a category in no bin": lambda card: find_bins(card, 3)[0]["conditions"][0]["categories"].pop(),
    "bins of two fields": lambda card: find_bins(card, 0)[1]["conditions"][0].update(field=1),
    "two bonus lines in one": lambda card: card["characteristics"][-1].append(card["characteristics"][-1][0]),
    "no line": lambda card: card["characteristics"].append([]),
    "no training row": lambda card: [line.update(counts=[0.0, 0.0]) for line in find_bins(card, 0)],
    "a huge weight": lambda card: find_bins(card, 0)[0].update(weight=1e30),
    "a mean for classes": lambda card: find_bins(card, 0)[0].update(mean=1.0),
    "a third class": lambda card: card["totals"].append(1.0),
    "a numeric target's totals": lambda card: card["totals"].pop(),
    "no scaling": lambda card: card.update(points_to_double=0.0),
    "an unknown event": lambda card: card.update(event=2),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_model_file_is_rejected(damage):
    document = json.loads(serialize_model(MODELS["classes"]()))
    DAMAGES[damage](document["members"][0])
    with pytest.raises(DataError, match="damaged"):
        parse_model(json.dumps(document).encode())


@pytest.mark.parametrize("change", [lambda item: {"members": item["members"] * 2}, lambda item: {"method": "c50"}])
def test_a_scorecard_is_the_only_member_of_its_method(change):
    document = json.loads(serialize_model(MODELS["classes"]()))
    with pytest.raises(DataError, match="damaged"):
        parse_model(json.dumps(document | change(document)).encode())
