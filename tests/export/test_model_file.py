import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analytics.errors import DataError
from analytics.export import model_file
from analytics.export.model_file import load_model, parse_model, serialize_model
from analytics.models.encoding import encode_inputs
from analytics.tables.specification import InputSpecification
from tests.export.fuzz import VALID_MODELS, check_mutated_file
from tests.export.models import (
    FIELDS,
    create_leaf,
    create_random_model,
    create_raw_rows,
    create_split,
    create_tree_model,
)

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "models-1"


@pytest.mark.parametrize(
    "model", [*VALID_MODELS, create_random_model(0, 1), create_random_model(0, 3000, chain=True)], ids=repr
)
def test_round_trip_is_exact(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = load_model(str(tmp_path / "model.json"))
    assert (loaded.method, loaded.target, loaded.distributions) == (model.method, model.target, model.distributions)
    assert [(field.name, field.kind) for field in loaded.fields] == [(field.name, field.kind) for field in model.fields]
    assert all(loaded.fields[index] == model.fields[index] for index in model.list_tested_fields())
    for member, original in zip(loaded.predictor.members, model.predictor.members, strict=True):
        if original.kind == "tree":
            for array, expected in zip(member.tree, original.tree, strict=True):
                np.testing.assert_array_equal(array, expected, strict=True)
        else:
            assert [rule.conditions for rule in member.rules] == [rule.conditions for rule in original.rules]
    pd.testing.assert_frame_equal(loaded.score(create_raw_rows()), model.score(create_raw_rows()), check_exact=True)
    assert serialize_model(loaded) == serialize_model(model)


def test_the_file_is_plain_json():
    stored = json.loads(serialize_model(VALID_MODELS[0]), parse_constant=pytest.fail)
    assert (stored["format"], stored["version"]) == ("ponkan-model", 2)


@pytest.mark.parametrize("name", ["tree", "rules", "boosted"])
def test_format_1_loads_with_unchanged_scores(name):
    rows = pd.read_csv(FORMAT_1 / "rows.csv", parse_dates=["joined"])
    expected = pd.read_csv(FORMAT_1 / f"{name}.csv")
    model = load_model(FORMAT_1 / f"{name}.json")
    for loaded in (model, parse_model(serialize_model(model))):
        scores = loaded.score(rows)
        assert scores["prediction"].tolist() == expected["prediction"].tolist()
        assert scores["rule"].fillna(0).tolist() == expected["rule"].fillna(0).tolist()
        np.testing.assert_allclose(scores["confidence"], expected["confidence"], rtol=0, atol=1e-11)


@pytest.mark.parametrize("name", ["tree", "rules"])
@pytest.mark.parametrize(
    ("target_name", "classes", "counts", "expected"),
    [
        ("Status", ["bad", "good"], [700, 300], "bad"),
        ("churn", ["no", "yes"], [100, 900], "yes"),
        ("按期还款", ["否", "是"], [200, 800], "否"),
        ("grade", ["a", "b"], [1e60, 9e60], "a"),
        ("grade", ["a", "b"], [900.5, 0.25], "b"),
    ],
)
def test_format_1_gets_the_suggested_class_of_interest(name, target_name, classes, counts, expected):
    document = json.loads((FORMAT_1 / f"{name}.json").read_bytes())
    member = STUMP | {"counts": [counts, [2, 0], [0, 2]]}
    if name == "rules":
        member = {"kind": "rules", "rules": [], "default": 0, "uncovered": counts, "totals": counts}
    document |= {"members": [member], "loss": None}
    document["target"] |= {"name": target_name, "categories": classes}
    model = parse_model(json.dumps(document).encode())
    assert (document["version"], model.classes[model.positive], model.cutoff) == (1, expected, None)


def test_class_of_interest_and_cutoff_are_stored():
    model = replace(VALID_MODELS[0], positive=0, cutoff=0.8)
    scores = parse_model(serialize_model(model)).score(create_raw_rows())
    assert scores.equals(model.score(create_raw_rows()))
    assert (scores["prediction"] == "no").tolist() == (scores["probability"] >= 0.8).tolist()


def test_untested_fields_are_neither_stored_nor_required():
    labels = InputSpecification(value_labels=(("7", "secret"),))
    fields = [field.but(specification=labels) if field.name == "region" else field for field in FIELDS]
    model = create_tree_model(create_split(0, create_leaf(9, 1, upper=100.0), create_leaf(1, 9, upper=np.inf)), fields)
    model = replace(model, target=model.target.but(specification=InputSpecification(value_labels=(("1", "yes"),))))
    content = serialize_model(model.with_distributions(encode_inputs(create_raw_rows(), FIELDS)))
    assert not [text for text in ("gold", "north", "east", "unknown", "secret") if text.encode() in content]
    loaded = parse_model(content)
    assert loaded.target == model.target and [item.field for item in loaded.distributions] == [0]
    assert loaded.fields[1].missing_codes == ()
    frame = pd.DataFrame({"minutes": [50, 150], "age": ["not a number", "either"]})
    assert loaded.score(frame)["prediction"].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    "changes", [{"field": 6}, {"counts": [1]}, {"edges": [2, 1]}, {"magnitudes": [1.0]}, {"counts": [0, 0, 0]}]
)
def test_a_damaged_distribution_is_refused(changes):
    document, distribution = json.loads(create_file_with_member(STUMP)), {"field": 0, "missing": 0, "counts": [1, 1, 1]}
    distribution["edges"] = [1, 2]
    assert parse_model(json.dumps(document | {"distributions": [distribution]}).encode()).distributions
    with pytest.raises(DataError, match=r"damaged .*distributions"):
        parse_model(json.dumps(document | {"distributions": [distribution | changes]}).encode())


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", b"[]", b'{"format": "other", "version": 1}', b"\x80\x04K\x01.", b"[" * 100_000]
)
def test_other_formats_are_rejected(content):
    with pytest.raises(DataError, match="not a Ponkan model file"):
        parse_model(content)


def test_a_truncated_file_is_rejected():
    with pytest.raises(DataError, match="cut short"):
        parse_model(serialize_model(VALID_MODELS[0])[:-50])


def test_a_newer_version_is_rejected():
    with pytest.raises(DataError, match=r"newer Ponkan \(format 3\)"):
        parse_model(b'{"format": "ponkan-model", "version": 3, "forest": []}')


def test_a_missing_or_oversized_file_is_rejected(tmp_path, monkeypatch):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(DataError, match="cannot be read"):
            load_model(path)
    monkeypatch.setattr(model_file, "MAX_MEGABYTES", 1)
    (tmp_path / "large.json").write_bytes(b" " * 2**21)
    with pytest.raises(DataError, match="at most 1 MB"):
        load_model(tmp_path / "large.json")


STUMP = {
    "kind": "tree",
    "field": [0, -1, -1],
    "child_count": [2, 0, 0],
    "upper": [None, 1.5, "inf"],
    "routes": [[], [], []],
    "missing_branch": [-1, -1, -1],
    "counts": [[2, 2], [2, 0], [0, 2]],
    "shares": [[0.5, 0.5], [1, 0], [0, 1]],
}


def create_file_with_member(member):
    fields = [field.model_dump() for field in FIELDS]
    return json.dumps(
        json.loads(serialize_model(create_random_model(0, 1))) | {"fields": fields, "members": [member]}
    ).encode()


@pytest.mark.parametrize(
    ("changes", "part"),
    [
        ({"field": [6, -1, -1]}, "field"),
        ({"field": [-1, -1, -1]}, "child_count"),
        ({"child_count": [3, 0, 0]}, "child_count"),
        ({"field": [-1, 0, -1], "child_count": [0, 2, 0]}, "child_count"),  # its own child
        ({"missing_branch": [2, -1, -1]}, "missing_branch"),
        ({"field": [4, -1, -1]}, "routes"),
        ({"field": [4, -1, -1], "routes": [[0, 1, 2], [], []]}, "routes"),
        ({"upper": [None, "inf", 1.5]}, "upper"),
        ({"upper": [None, 1.5, 2.5]}, "upper"),
        ({"field": [2, -1, -1], "upper": [None, 1e18, "inf"]}, "upper"),  # no such date
        ({"counts": [[2, 2], [2], [0, 2]]}, "counts"),
        ({"counts": [[2, 2], [-1, 0], [0, 2]]}, "counts"),
        ({"shares": [[0.5, 0.5], [1, 1], [0, 1]]}, "shares"),
    ],
)
def test_a_damaged_tree_is_refused(changes, part):
    assert parse_model(create_file_with_member(STUMP)).size == 2
    with pytest.raises(DataError, match=f"damaged .*{part}"):
        parse_model(create_file_with_member(STUMP | changes))


def test_fuzzed_files_load_and_work_or_are_refused():
    outcomes = [check_mutated_file(seed) for seed in range(400)]
    assert 0 < sum(outcomes) < len(outcomes) / 2
