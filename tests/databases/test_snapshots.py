"""A database table gives the rows that a file does, or a sample of whole customers."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from analytics import Study
from analytics.databases.hashing import select_with_hash
from analytics.databases.snapshots import create_snapshot
from analytics.errors import DataError
from analytics.tables.snapshot import HASH_COLUMN, HASH_RANGE
from tests.databases.customers import create_customers


def create_study(database, path, table="customers", **options):
    with database.connect() as connection:
        create_snapshot(connection, table, path, **options)
    return Study(path)


def test_a_whole_table_gives_the_model_of_its_file(database, tmp_path):
    database.load_frame(frame := create_customers())
    frame.to_csv(tmp_path / "customers.csv", index=False)
    study, expected = create_study(database, tmp_path / "rows.parquet"), Study(tmp_path / "customers.csv")
    assert not study.table.origin.is_sample
    pd.testing.assert_frame_equal(study.table.frame, expected.table.frame)
    pd.testing.assert_frame_equal(study.model.rules(), expected.model.rules())


def test_a_sample_holds_the_customers_whose_hash_is_low(database, tmp_path):
    database.load_frame(frame := create_customers())
    study = create_study(database, tmp_path / "rows.parquet", max_rows=1_000, seed=7)
    hashes = frame["customer_id"].map(lambda key: int(hashlib.md5(f"7:{key.lower()}".encode()).hexdigest()[:13], 16))
    expected = frame[hashes < HASH_RANGE // 3]
    assert list(study.table.frame) == list(frame)
    assert study.table.frame["customer_id"].tolist() == sorted(expected["customer_id"])
    assert (study.table.origin.key, study.table.origin.row_count) == ("customer_id", 3_000)


def test_the_engine_repeats_the_partition(database, tmp_path):
    database.load_frame(create_customers())
    study = create_study(database, tmp_path / "rows.parquet", max_rows=1_000)
    origin, test = study.table.origin, study.split.hash_partition.build_holdout_test(HASH_COLUMN)
    with database.connect() as connection:
        query = f"SELECT customer_id FROM ({select_with_hash(origin)}) t WHERE {test}"
        held_out = set(connection.fetch_table(query, None)[0].to_pylist())
    is_held_out = study.prepared.frame["customer_id"].isin(held_out)
    assert np.flatnonzero(is_held_out).tolist() == study.split.holdout.tolist()
    assert is_held_out.mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("has_blank_keys", [False, True])
def test_equal_rows_are_sampled_one_by_one(database, tmp_path, has_blank_keys):
    frame = pd.DataFrame({"plan": ["a", "b"] * 1_500, "churn": ["yes", "no", "no"] * 1_000})
    if has_blank_keys:
        frame["customer_id"] = [f"C{index}" if index < 600 else ("unknown", None)[index % 2] for index in range(3_000)]
    database.load_frame(frame)
    study = create_study(database, tmp_path / "rows.parquet", max_rows=1_000)
    counts = study.table.frame.groupby(["plan", "churn"]).size()
    np.testing.assert_allclose(counts, frame.groupby(["plan", "churn"]).size() / 3, rtol=0.25)


def test_a_key_with_few_values_is_refused(database, tmp_path):
    database.load_frame(create_customers(6_000).assign(country="CN"))
    with pytest.raises(DataError, match="country has too few different values"):
        create_study(database, tmp_path / "rows.parquet", max_rows=1_000, key="Country")
    assert not list(tmp_path.iterdir())
