"""One table, saved in each supported format, scores identically by file, by stream and by SQL, or is rejected."""

from functools import cache
from typing import NamedTuple

import pandas as pd
import pytest

import analytics
from analytics.export.sql import to_sql
from analytics.export.sql.verification import verify_query
from analytics.learners.settings import ModelSettings
from analytics.scoring import score_file
from tests.export.models import assert_same_scores
from tests.export.saved_tables import DELIMITED, INPUTS, SAVERS, create_table

TRAINING_FILES = ("plain.csv", "american.csv", "german.csv", "chinese.tsv", "table.xlsx", "table.sav")
PLAIN_FILES = ("plain.csv", "warehouse.csv", "codes.csv")
TABLE = create_table(seed=0)


class TrainedModel(NamedTuple):
    model: analytics.Model
    expected: pd.DataFrame  # its scores on `TABLE`


@pytest.fixture(scope="session")
def get_path(tmp_path_factory):
    """A function from a key of `SAVERS` to that file, which is saved on first use."""
    directory = tmp_path_factory.mktemp("saved")

    @cache
    def get_path(name):
        SAVERS[name](TABLE, directory / name)
        return directory / name

    return get_path


@pytest.fixture(scope="session")
def trained_models(get_path, tmp_path_factory):
    """The model from each of `TRAINING_FILES`, after a round trip through a model file."""
    settings = analytics.Analysis(target="churn", model=ModelSettings(method="cart", complexity=0, max_depth=5))
    model_path, models = tmp_path_factory.mktemp("models") / "model.json", {}
    for name in TRAINING_FILES:
        analytics.Study(get_path(name), settings).model.save(model_path)
        model = analytics.load_model(model_path)
        assert {model.fields[index].name for index in model.list_tested_fields()} == set(INPUTS)
        expected = model.score(TABLE)
        assert (expected["prediction"] == TABLE["churn"]).mean() > 0.8
        models[name] = TrainedModel(model, expected)
    return models


def list_training_files(scored_name):
    """Only the model from a labelled file can decode value codes."""
    return ("table.sav",) if scored_name == "codes.csv" else TRAINING_FILES


def is_readable_by_sql(scored_name, training_name):
    """Another notation may be rejected. So may the text 1.5 after training on decimal commas, where 1.500 is 1500."""
    is_plain = scored_name in PLAIN_FILES and training_name != "german.csv"
    return is_plain or scored_name in (training_name, "table.parquet")


@pytest.mark.parametrize("name", SAVERS)
def test_scores_by_file_and_by_stream(get_path, trained_models, name, tmp_path, subtests):
    frame = analytics.read_table(get_path(name)).frame
    for training_name in list_training_files(name):
        model, expected = trained_models[training_name]
        with subtests.test(training_name):
            assert_same_scores(model.score(frame), expected)
            score_file(model, get_path(name), tmp_path / "scored.csv")
            assert_same_scores(pd.read_csv(tmp_path / "scored.csv"), expected)


@pytest.mark.parametrize("name", [*DELIMITED, "table.parquet"])
def test_scores_by_sql(get_path, trained_models, engine, name, subtests):
    for loading, columns in engine.load_file(get_path(name), *DELIMITED.get(name, ())):
        run_query = cache(engine.run_query)  # files with the same notation give the same query
        for training_name in list_training_files(name):
            model, expected = trained_models[training_name]
            with subtests.test(f"{training_name}, {loading}"):
                try:
                    scored = run_query(to_sql(model, "customers", engine.dialect, columns))
                except Exception as error:  # each driver has its own class
                    assert not is_readable_by_sql(name, training_name), error
                    assert any(f"Cannot read {column} as" in str(error) for column in INPUTS), error
                else:
                    assert_same_scores(scored.iloc[scored["id"].astype(int).argsort()], expected)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize("name", sorted(SAVERS.keys() - DELIMITED.keys()))
def test_scores_by_sql_on_formats_that_no_database_loads(get_path, trained_models, name, dialect):
    checks = verify_query(trained_models["table.sav"].model, get_path(name), dialect=dialect).checks
    assert {(check.error, check.mismatch_count) for check in checks} == {("", 0)}
