import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.tables.related import sources, staging
from analytics.tables.related.edits import add_table, change_table
from analytics.tables.related.settings import Recipe


@pytest.fixture
def write_table(tmp_path):
    def write_csv(name, table):
        pd.DataFrame(table).to_csv(path := tmp_path / f"{name}.csv", index=False)
        return path

    return write_csv


@pytest.fixture
def create_study(write_table):
    """Return a function from a main table and related ones, by name, to a study. `choices` are per table."""

    def create_from_tables(main, tables=None, choices=None, analysis=None, **recipe_values):
        recipe, attachments = Recipe(), {}
        for name, table in (tables or {}).items():
            attachments[name] = write_table(name, table)
            recipe = change_table(add_table(recipe, name, name), name, **(choices or {}).get(name, {}))
        settings = Analysis(recipe=recipe.but(**recipe_values), **(analysis or {}))
        return Study(write_table("customers", main), settings, attachments=attachments)

    return create_from_tables


@pytest.fixture
def small_batches(monkeypatch):
    """Make a file of a few thousand rows take the route of a huge one: sampled, streamed, partitioned and on disk."""
    monkeypatch.setattr("analytics.tables.readers.text._BLOCK_CHARACTERS", 8_000)
    monkeypatch.setattr("analytics.tables.readers.batches._MIN_BATCH_ROWS", 100)
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(staging, "_PARTITION_BYTES", 25_000)
    monkeypatch.setattr(staging, "_MAX_MEMORY_BYTES", 1_000)
