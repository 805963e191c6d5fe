from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics import Analysis, Study
from analytics.tables.related.settings import Recipe, RelatedTable

FORMULAS = [
    {"name": "load", "expression": "balance / credit_limit"},
    {"name": "share", "expression": '"usage: total minutes (last 3 months)" / fee'},
    {"name": "annual", "expression": "fee * 12"},
]


def generate_tables(seed, last_month, customer_count=600):
    """Return customers, a year of their usage up to `last_month`, and the list of those who leave."""
    generator = np.random.default_rng(seed)
    ids = [f"{number:05}" for number in range(1, customer_count + 1)]
    limits = generator.choice([1000, 2000, 5000, 20000], customer_count)
    loads, is_fading = generator.random(customer_count), generator.random(customer_count) < 0.2
    customers = pd.DataFrame(
        {
            "customer_id": ids,
            "plan": generator.choice(["basic", "gold"], customer_count),
            "fee": generator.choice([19, 29, 49], customer_count),
            "balance": (limits * loads).round(),
            "credit_limit": limits,
        }
    )
    minutes = generator.integers(200, 400, (customer_count, 12))
    minutes[is_fading, -3:] //= 10
    months = pd.period_range(end=last_month, periods=12, freq="M").astype(str)
    usage = pd.DataFrame(
        {"customer_id": np.repeat(ids, 12), "month": np.tile(months, customer_count), "minutes": minutes.ravel()}
    )
    return customers, usage, customers.loc[is_fading | (loads > 0.85), ["customer_id"]]


@pytest.fixture(scope="session")
def training_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("june")
    for name, frame in zip(("customers", "usage", "leavers"), generate_tables(0, "2024-06"), strict=True):
        frame.to_csv(directory / f"{name}.csv", index=False)
    return directory


@pytest.fixture(scope="session")
def related_study(training_directory):
    """A study whose model tests the formula load, and the minutes of the last 3 months."""
    names = ("usage", "leavers")
    recipe = Recipe(tables=[RelatedTable(name=name, file=name) for name in names], as_of=date(2024, 6, 30))
    analysis = Analysis(recipe=recipe, preparation={"formulas": FORMULAS}, presets=False)
    attachments = {name: training_directory / f"{name}.csv" for name in names}
    study = Study(training_directory / "customers.csv", analysis, attachments=attachments)
    inputs = ("load", "usage: total minutes (last 3 months)")
    overrules = [(name, name in inputs) for name in study.prepared.inputs]
    study = study.under(analysis.with_setting("screening.overrules", overrules))
    assert set(study.model.list_tested_names()) == set(inputs)
    return study


@pytest.fixture
def july(tmp_path, monkeypatch):
    """Next month's customers and usage, also as july.csv and export_0731.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    customers, usage, _ = generate_tables(1, "2024-07")
    customers.to_csv("july.csv", index=False)
    usage.to_csv("export_0731.csv", index=False)
    return customers, usage
