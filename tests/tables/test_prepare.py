"""Preparation, and the equivalent encoding of the raw file for scoring."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from analytics.errors import DataError
from analytics.models.encoding import encode_inputs
from analytics.report.sections import data as data_section
from analytics.report.sections import prepare as prepare_section
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.preparation.fields import compute_quantile_cuts
from analytics.tables.prepare import prepare
from analytics.tables.readers import text, typed_files
from analytics.tables.readers.batches import read_batches
from analytics.tables.readers.reading import read_table
from analytics.tables.schema import Field
from analytics.tables.settings import FieldChange, Preparation, ReadOptions, RowFilter
from analytics.tables.values.dates import AmbiguousDates

ROW_COUNT = 600
DEFAULT_PREPARATION = Preparation()
CHANGED_PREPARATION = (
    DEFAULT_PREPARATION.changing("calls", missing_codes=["999"])
    .changing("zone", kind="category", merges=[("1.5", "2.5")])
    .changing("plan", kind="ordered", order=["small", "mid"], merges=[("big", "huge"), ("huge", "large")])
    .changing("joined", missing_codes=["2024-01-01"])
)


@pytest.fixture(scope="module")
def raw():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(ROW_COUNT) // 45, "D")  # the 13th comes late
    return pd.DataFrame(
        {
            "sim": [f"89860012345678{row:05}" for row in range(ROW_COUNT)],
            "plan": rng.choice(["small", " mid ", "big", "huge", "?"], ROW_COUNT),
            "zone": rng.choice([1.5, 2.5, 3.125], ROW_COUNT),
            "calls": rng.choice([0, 1, 2, 999], ROW_COUNT),
            "charge": rng.gamma(2, 900, ROW_COUNT).round(3),
            "age": rng.choice([*map(str, range(20, 70)), "unknown"], ROW_COUNT),
            "joined": days.strftime("%d/%m/%Y"),
            "left": rng.choice(["no", "yes", ""], ROW_COUNT, p=[0.7, 0.25, 0.05]),
        }
    )


@pytest.fixture(scope="module")
def path(raw, tmp_path_factory):
    path = tmp_path_factory.mktemp("raw") / "raw.csv"
    path.write_text("Export\n\n" + raw.to_csv(index=False, sep=";", decimal=",") + "Total;;;;1;;;\n")
    return path


@pytest.fixture(scope="module")
def frame(path):
    return read_table(path).frame


def test_default_types_and_roles(raw, frame):
    prepared = prepare(frame, "left", DEFAULT_PREPARATION)
    assert prepared.ids == ("sim",) and prepared.fields["sim"].categories == ()
    assert prepared.inputs == ("plan", "zone", "calls", "charge", "age", "joined")
    assert prepared.fields["age"].kind == "number" and prepared.fields["age"].specification.strays_missing
    assert_array_equal(prepared.rows, np.flatnonzero(raw["left"] != ""))
    assert [word in str(prepared.notes) for word in ("sim", "unknown", "no value for the target")] == [True] * 3


def test_changes_apply_without_modifying_the_input(frame):
    before = frame.copy()
    prepared = prepare(
        frame, "left", CHANGED_PREPARATION.changing("sim", role="input").changing("charge", role="weight")
    )
    assert prepared.fields["plan"].categories == ("small", "mid", "large") and prepared.frame["plan"].cat.ordered
    assert prepared.fields["zone"].categories == ("2.5", "3.125")
    assert prepared.frame["calls"].max() == 2 and prepared.frame["joined"].min() == pd.Timestamp("2024-01-02")
    assert (prepared.ids, prepared.weight, "charge" in prepared.inputs) == ((), "charge", False)
    assert_frame_equal(frame, before)


def assert_same_encoding(first, second):
    assert_array_equal(first.numbers, second.numbers)
    assert_array_equal(first.codes, second.codes)


@pytest.mark.parametrize(("target", "cuts"), [("left", ()), ("charge", (1000.5, 2000))])
def test_the_raw_file_encodes_as_the_prepared_table(raw, path, frame, monkeypatch, target, cuts):
    prepared = prepare(frame, target, CHANGED_PREPARATION.but(target_cuts=cuts))
    fields = [*(prepared.fields[name] for name in prepared.inputs), prepared.target]
    expected = encode_inputs(prepared.frame, fields)
    assert_same_encoding(encode_inputs(frame, fields).take(prepared.rows), expected)
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 9000)
    monkeypatch.setattr("analytics.tables.readers.body.CONTEXT_ROWS", 20)
    monkeypatch.setattr("analytics.tables.readers.batches._MIN_BATCH_ROWS", 1)
    batches = list(read_batches(path, fields))
    assert len(batches) > 2
    assert_same_encoding(
        encode_inputs(pd.concat(batch.inputs for batch in batches), fields).take(prepared.rows), expected
    )
    assert pd.concat(batch.rows for batch in batches)["sim"].to_dict() == raw["sim"].to_dict()


def test_batches_keep_text_as_it_was_written(write_file):
    content = 'id,charge,note\n007,"$1,200.50",?\n008,3.10, x \n'
    fields = [prepare(read_table(write_file(content)).frame, "id").fields["charge"]]
    (batch,) = read_batches(write_file(content), fields)
    assert batch.rows.to_csv(index=False, lineterminator="\n") == content
    assert encode_inputs(batch.inputs, fields).numbers.tolist() == [[1200.5, 3.1]]


def test_batches_raise_on_ambiguous_dates(write_file):
    path, fields = write_file("joined,x\n01/02/2024,1\n"), [Field(name="joined", kind="date")]
    with pytest.raises(AmbiguousDates):
        next(read_batches(path, fields))
    batch = next(read_batches(path, fields, ReadOptions(date_order="mdy")))
    assert batch.inputs["joined"][0] == pd.Timestamp("2024-01-02")


def test_parquet_batches_have_one_set_of_types(tmp_path, monkeypatch):
    sims = pd.array([8986001234567890101] * 3 + [None], "Int64")
    pd.DataFrame({"sim": sims, "plan": pd.Categorical(list("aabc"))}).to_parquet(path := tmp_path / "new.parquet")
    monkeypatch.setattr(typed_files, "CHUNK_CELLS", 4)
    monkeypatch.setattr("analytics.tables.readers.batches._MIN_BATCH_ROWS", 1)
    first, second = (batch.rows for batch in read_batches(path, ()))
    assert first.dtypes.equals(second.dtypes) and second["sim"][2] == 8986001234567890101


@pytest.mark.parametrize(
    ("row_filter", "query"),
    [
        (RowFilter(field="plan", categories=("big",)), "plan == 'big'"),
        (RowFilter(field="plan", categories=("big",), exclude=True), "plan != 'big'"),
        (RowFilter(field="plan"), "plan == plan"),
        (RowFilter(field="calls", low=1, high=2), "1 <= calls <= 2"),
        (RowFilter(field="joined", low=pd.Timestamp("2024-01-10").timestamp()), "joined >= '2024-01-10'"),
    ],
)
def test_filters(frame, row_filter, query):
    kept = prepare(frame, "left", Preparation(filters=[row_filter])).rows
    assert_array_equal(kept, frame.dropna(subset="left").query(query).index)


def test_dropping_duplicate_and_empty_rows():
    frame = pd.DataFrame({"a": [1, 1, None, None, 2], "b": ["x", "x", None, "y", "y"], "y": list("ppqqq")})
    assert prepare(frame, "y", Preparation(drop_duplicates=True)).rows.tolist() == [0, 2, 3, 4]
    assert prepare(frame, "y", Preparation(most_missing=0.5)).rows.tolist() == [0, 1, 3, 4]


def test_banding(frame):
    cuts = compute_quantile_cuts(frame["charge"], FieldChange(name="charge"), 4)
    counts = prepare(frame, "charge", Preparation(target_cuts=cuts)).frame["charge"].value_counts()
    assert counts.tolist() == [ROW_COUNT / 4] * 4


@pytest.mark.parametrize(
    ("target", "preparation", "message"),
    [
        ("absent", DEFAULT_PREPARATION, "no column absent"),
        ("charge", Preparation(target_type="classes"), "Band it"),
        ("charge", Preparation(target_cuts=[-5, 1000]), "No row falls"),
        ("joined", DEFAULT_PREPARATION, "holds dates"),
        ("sim", DEFAULT_PREPARATION, "600 classes"),
        ("left", DEFAULT_PREPARATION.changing("left", merges=[("yes", "no")]), "only one class, no"),
        ("left", DEFAULT_PREPARATION.changing("plan", kind="number"), "should hold numbers"),
        ("left", DEFAULT_PREPARATION.changing("joined", kind="number"), "should hold numbers"),
        ("left", DEFAULT_PREPARATION.changing("plan", role="weight"), "must hold numbers"),
        ("left", DEFAULT_PREPARATION.changing("calls", "zone", role="weight"), "Only one field"),
        (
            "left",
            DEFAULT_PREPARATION.changing("plan", "zone", "calls", "charge", "age", "joined", role="ignored"),
            "No field",
        ),
        ("left", Preparation(filters=[RowFilter(field="calls", low=1e6)]), "No row is left"),
        ("left", Preparation(filters=[RowFilter(field="plan", low=1)]), "no longer fits"),
        ("left", Preparation(filters=[RowFilter(field="gone")]), "lacks"),
    ],
)
def test_invalid_preparation_raises(frame, target, preparation, message):
    with pytest.raises(DataError, match=message):
        prepare(frame, target, preparation)


def test_every_step_can_be_undone(path):
    preparation = CHANGED_PREPARATION.but(
        filters=[RowFilter(field="calls", low=1)], drop_duplicates=True, most_missing=0.5, target_cuts=[1]
    )
    while steps := Study(path, Analysis(preparation=preparation)).list_preparation_steps():
        assert steps[-1].undo(preparation) != preparation
        preparation = steps[-1].undo(preparation)
    assert preparation == DEFAULT_PREPARATION


def test_report_sections_give_counts_without_id_values(raw, path):
    row_filter = RowFilter(field="sim", categories=(raw["sim"][0],), exclude=True)
    study = Study(path, Analysis(preparation=CHANGED_PREPARATION.but(filters=[row_filter])))
    goal, prepared = data_section.build_blocks(study), prepare_section.build_blocks(study)
    assert f"left is yes: {(raw['left'][1:] == 'yes').sum()} rows" in goal[0].text
    assert prepared[0].text.startswith(f"{(raw['left'][1:] != '').sum()} of 600 rows")
    assert "merged into large" in str(prepared) and "8986" not in str(goal + prepared)


def test_short_chunks_are_joined_into_batches(tmp_path, monkeypatch):
    pd.DataFrame({"n": range(12_000)}).to_parquet(path := tmp_path / "new.parquet")
    monkeypatch.setattr(typed_files, "CHUNK_CELLS", 1000)
    batches = list(read_batches(path, ()))
    assert [len(batch.rows) for batch in batches] == [5000, 5000, 2000] and pd.concat(batch.rows for batch in batches)[
        "n"
    ].tolist() == list(range(12_000))
