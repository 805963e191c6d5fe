"""A model file's formulas and related tables are validated when it is loaded."""

import json
import random
from contextlib import suppress

import pytest

from analytics import DataError
from analytics.export.model_file import parse_model, serialize_model


def replace_value(model, path, value):
    """Return the file of `model` with `value` at `path`, a list of keys and indices."""
    document = parent = json.loads(serialize_model(model))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    "expression",
    [
        "(SELECT 1)",
        "read_text('notes.txt')",
        "current_setting('threads')",
        "balance; DROP TABLE t",
        "unknown + 1",
        "load + 1",
        "DAYS_BETWEEN(AS_OF(), AS_OF())",
        "(" * 5000,
    ],
)
def test_an_invalid_formula_is_refused(related_study, expression):
    with pytest.raises(DataError, match="The formula load cannot be computed"):
        parse_model(replace_value(related_study.model, ["derivation", "formulas", 0, "expression"], expression))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["relation"], "append"),
        (["key"], ""),
        (["date_field"], None),
        (["date_field", "kind"], "category"),
        (["history"], -1),
        (["fields", 0, "name"], "load"),
        (["fields", 0, "is_target"], True),
        (["fields", 0, "source"], None),
        (["fields", 0, "source", "kind"], "category"),
        (["fields", 0, "summary"], {"statistic": "change", "column": "minutes"}),
        (["fields", 0, "summary", "window"], "3 OR TRUE"),
        (["fields", 0, "summary", "statistic"], "read_csv"),
    ],
)
def test_an_invalid_plan_is_refused(related_study, path, value):
    with pytest.raises(DataError):
        parse_model(replace_value(related_study.model, ["recipe_plan", "tables", 0, *path], value))


def iter_paths(value, path):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from iter_paths(item, [*path, key]) if key != "specification" else ()


def test_fuzzed_recipes_score_or_are_refused(related_study, july):
    study = related_study.under(related_study.analysis.with_setting("action_list.value_column", "annual"))
    model, generator = study.annotated_model, random.Random(0)
    document = json.loads(serialize_model(model))
    paths = [
        path for key in ("derivation", "recipe_plan", "table_layouts") for path in iter_paths(document[key], [key])
    ]
    values = [None, [], {}, 0, 10**6, True, "", "month", "minutes", "customer_id", "date", "lookup", "day", "'\"; --"]
    scored_count = 0
    for _ in range(120):
        content = replace_value(related_study.model, generator.choice(paths), generator.choice(values))
        with suppress(DataError):
            parse_model(content).score(july[0][:20], related=july[1][:240], as_of="2024-07-31", force=True)
            scored_count += 1
    assert 0 < scored_count < 120
    with pytest.raises(DataError, match="cannot be computed"):
        parse_model(replace_value(model, ["annotations", "recipe", "derivation", "formulas", -1, "expression"], "f(1)"))
