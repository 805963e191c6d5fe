import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.errors import DataError
from analytics.settings_file import parse_settings, settings_json
from analytics.study.stored_model import restore_model
from analytics.study.study import Study
from dashboard.storage.analysis_file import pack_analysis, unpack_analysis
from dashboard.storage.store import Store

fuzz = settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))


def replace_members(content, **parts):
    """`table`, or `settings` for settings.json; None removes a part."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            if (data := parts.get(name.removesuffix(".json"), old.read(name))) is not None:
                new.writestr(name, data)
    return result.getvalue()


def test_an_analysis_moves_to_another_machine(saved, tmp_path, monkeypatch):
    content = pack_analysis(saved)
    monkeypatch.setenv("PONKAN_HOME", str(tmp_path))
    imported = unpack_analysis(Store("there"), content)
    moved = Store("there").open_analysis(imported.id)
    assert (moved.name, moved.analysis, moved.model_file) == (saved.name, saved.analysis, saved.model_file)
    assert moved.source.read_bytes() == saved.source.read_bytes()


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"manifest": '{"format": "ponkan-analysis", "version": 99}'}, "newer Ponkan"),
        ({"settings": '{"format": "ponkan-settings", "version": 99}'}, "newer Ponkan"),
        ({"settings": '{"format": "ponkan-settings", "version": 1, "analysis": {"edits": 3}}'}, "at analysis.edits"),
        ({"manifest": "{}"}, "not a Ponkan analysis file"),
        ({"table": None}, "not a Ponkan analysis file"),
        ({"model": "[]"}, "not a Ponkan model file"),
        ({"settings": " " * 30_000_000}, "has 30,000,000 bytes, and the limit is"),
    ],
)
def test_a_newer_or_damaged_file_is_explained_and_adds_nothing(store, saved, parts, words):
    with pytest.raises(DataError, match=words):
        unpack_analysis(store, replace_members(pack_analysis(saved), **parts))
    assert len(store.list_entries()) == 1


def test_a_model_of_another_table_is_not_restored(store, saved):
    other = saved.source.read_bytes().replace(b"calls", b"visits")
    imported = unpack_analysis(store, replace_members(pack_analysis(saved), table=other))
    assert restore_model(Study(imported.source, imported.analysis), imported.load_model()) is None


def test_damaged_bytes_end_in_the_same_analysis_or_a_refusal(store, saved):
    content = pack_analysis(saved)
    # Most of what can go wrong is in the zip's first header and its directory at the end.
    places = st.integers(0, 60) | st.integers(len(content) - 260, len(content) - 1) | st.integers(0, len(content) - 1)

    @fuzz
    @given(st.lists(st.tuples(places, st.binary(max_size=2)), min_size=1, max_size=3))
    def check(damage):
        damaged = bytearray(content)
        for place, replacement in damage:
            damaged[place : place + 1] = replacement
        with suppress(DataError):
            again = store.open_analysis(unpack_analysis(store, bytes(damaged)).id)
            assert (again.analysis, again.source.read_bytes()) == (saved.analysis, saved.source.read_bytes())

    check()


def iter_json_paths(value, path=()):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from iter_json_paths(item, (*path, key))
    else:
        yield path


def test_any_settings_end_in_a_model_or_a_refusal(study):
    original = settings_json(study.analysis)
    names = st.sampled_from(["churn", "plan", "calls", "customer_id", "absent", "", "column", "folds", "balanced"])
    numbers = st.sampled_from([-1, 0, 1, 2, 10**30, 1e-300, 0.5, 0.999999, 1e308])
    values = st.recursive(st.none() | st.booleans() | names | numbers, lambda inner: st.lists(inner, max_size=3))

    @fuzz
    @given(
        st.lists(
            st.tuples(st.sampled_from(list(iter_json_paths(json.loads(original)))), values), min_size=1, max_size=2
        )
    )
    def check(changes):
        stored = json.loads(original)
        for path, value in changes:
            group = stored
            for key in path[:-1]:
                group = group[key]
            group[path[-1]] = value
        with suppress(DataError):
            assert Study(study.source, parse_settings(json.dumps(stored).encode())).model.size >= 0

    check()
