"""The files that each interface studies, and the settings that all interfaces share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from .. import tables

SEED = 11
AS_OF = date(2024, 11, 30)
FORMULA = "balance / income"
RULES = "\n".join(
    f"region = 'region{number}' AND balance / income > {(400 + number) / 10_000} AND tenure < 60"
    for number in range(20)
)
DATABASE_ROWS, DATABASE_SAMPLE_ROWS = 5_000, 2_000
TABLES: frozendict[str, Callable[[], pd.DataFrame]] = frozendict(
    {
        "5,000": lambda: tables.make_mixed_table(5_000, SEED),
        "100,000": lambda: tables.make_mixed_table(100_000, SEED),
        "1,000,000": lambda: tables.make_mixed_table(1_000_000, SEED),
        "wide": lambda: _add_mixed_fields(tables.make_wide_table(5_000, 1_970, SEED)),
        "categories": lambda: _add_mixed_fields(tables.make_many_category_table(100_000, seed=SEED)),
    }
)


@dataclass(frozen=True)
class Inputs:
    name: str  # a key of `TABLES`
    directory: Path  # also takes the outputs

    @property
    def customers(self) -> Path:
        """The table, with an ID and a date over 24 months."""
        return self.directory / "customers.csv"

    @property
    def payments(self) -> Path:
        """A related table with two rows per customer on average."""
        return self.directory / "payments.csv"

    @property
    def numeric(self) -> Path:
        """As many rows, with a numeric target."""
        return self.directory / "numeric.csv"

    @property
    def database(self) -> Path:
        """A DuckDB file whose table `customers` has the first `DATABASE_ROWS` rows."""
        return self.directory / "crm.duckdb"


def _add_mixed_fields(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the fields that `FORMULA` and `RULES` read."""
    mixed = tables.make_mixed_table(len(frame), SEED + 1)
    return pd.concat([mixed.drop(columns=frame.columns, errors="ignore"), frame], axis=1)


def write_inputs(name: str, directory: Path) -> Inputs:
    """Write the files of the table `name` to `directory`."""
    inputs, random, frame = Inputs(name, directory), np.random.default_rng(SEED), TABLES[name]()
    row_count = len(frame)

    def draw_dates(count: int) -> pd.Series:
        return pd.Series(np.datetime64("2023-01-01") + random.integers(730, size=count)).astype("date32[pyarrow]")

    ids = pd.DataFrame({"customer_id": np.arange(row_count) + 10_000_000, "opened": draw_dates(row_count)})
    customers = pd.concat([ids, frame], axis=1)
    payments = pd.DataFrame(
        {
            "customer_id": random.choice(ids["customer_id"], 2 * row_count),
            "date": draw_dates(2 * row_count),
            "amount": random.gamma(6, 11, 2 * row_count).round(2),
        }
    )
    numeric = tables.make_numeric_table(row_count, SEED)
    directory.mkdir()
    with duckdb.connect(inputs.database) as database:
        database.execute("SET enable_progress_bar = false")
        for path, table in ((inputs.customers, customers), (inputs.payments, payments), (inputs.numeric, numeric)):
            database.from_df(table).write_csv(str(path))
        database.read_csv(str(inputs.customers)).limit(DATABASE_ROWS).create("customers")
    return inputs
