"""Made-up tables to score, and the state of a database as an independent connection reads it."""

from datetime import date
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from analytics import Analysis, Study, load_model
from analytics.policy.settings import Policy, PolicyRule, PolicySettings
from analytics.scoring import score_file
from analytics.tables.settings import Preparation

AS_OF = date(2024, 6, 30)
KINDS = {
    "tree": {},
    "rule set": {"model.method": "c50", "model.rules": True},
    "boosted": {"model.method": "c50", "model.trials": 3},
    "scorecard": {"model.method": "scorecard"},
    "regression tree": {"target": "loss"},
    "price list": {"target": "loss", "model.method": "scorecard"},
    "policy": {},
}
RULES = (
    PolicyRule(name="新客户; it's 100%", condition="tenure < 6", action="call"),
    PolicyRule(name="Dear", condition='"fee per month" > 5 AND "套餐" <> \'gold\'', action="review"),
    PolicyRule(name="Gold", condition="\"套餐\" = 'gold' AND tenure < 40", action="call"),
)


@cache
def create_tables(seed, row_count=800):
    """Return customers, and their usage up to `AS_OF`."""
    rng = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "customer_id": np.arange(1, row_count + 1) + 10_000 * seed,
            "tenure": rng.integers(0, 72, row_count),
            "fee %": np.where(rng.random(row_count) < 0.05, np.nan, rng.uniform(20, 120, row_count).round(3)),
            "套餐": rng.choice(np.array(["基础", "gold", "it's free", None]), row_count),
            "note": rng.choice(["a", "b"], row_count),
        }
    )
    usage = pd.DataFrame(
        {
            "customer_id": rng.choice(customers["customer_id"], 4 * row_count),
            "day": pd.Timestamp(AS_OF) - pd.to_timedelta(rng.integers(0, 120, 4 * row_count), "D"),
            "minutes": rng.integers(1, 100, 4 * row_count),
        }
    )
    minutes = customers["customer_id"].map(usage.groupby("customer_id")["minutes"].sum()).fillna(0)
    is_dear = customers["fee %"] / (customers["tenure"] + 1) > 4
    risk = 0.03 + 0.4 * is_dear + 0.35 * (minutes < 120) + 0.2 * (customers["套餐"] == "gold")
    customers["churn"] = np.where(rng.random(row_count) < risk, "yes", "no")
    customers["loss"] = (100 * risk + rng.normal(0, 5, row_count)).round(2)
    return customers, usage


CUSTOMERS, USAGE = create_tables(1)


def create_study(directory, target="churn", has_usage=True, **settings):
    """Return a study of files, with a formula and by default a related table."""
    customers, usage = create_tables(0)
    customers.drop(columns=list({"churn", "loss"} - {target})).to_csv(directory / "customers.csv", index=False)
    usage.to_csv(directory / "usage.csv", index=False)
    analysis = Analysis(
        target=target,
        preparation=Preparation(formulas=[{"name": "fee per month", "expression": '"fee %" / (tenure + 1)'}]),
        recipe={"tables": [{"name": "usage", "file": "usage"}], "as_of": AS_OF} if has_usage else {},
        policy=PolicySettings(policies=[Policy(name="Calls", rules=RULES)]),
    )
    for path, value in settings.items():
        analysis = analysis.with_setting(path, value)
    return Study(directory / "customers.csv", analysis, attachments={"usage": directory / "usage.csv"})


@cache
def train_model(kind, has_usage=True):
    """Return a model of `KINDS` that was trained on files, as its model file gives it."""
    with TemporaryDirectory() as directory:
        study = create_study(Path(directory), has_usage=has_usage, **KINDS[kind])
        (study.policy_model if kind == "policy" else study.annotated_model).save(path := Path(directory, "model.json"))
        return load_model(path)


def load_tables(database, customers=CUSTOMERS, usage=USAGE):
    database.load_frame(customers, "july")
    database.load_frame(usage, "usage")
    drop_table(database, "scored")
    return database


def write_files(directory, customers, usage):
    customers.to_csv(directory / "new.csv", index=False)
    usage.to_csv(directory / "new usage.csv", index=False)
    return directory / "new.csv", {"related": {"usage": directory / "new usage.csv"}, "as_of": AS_OF}


def score_as_file(model, directory, customers, usage):
    path, options = write_files(directory, customers, usage)
    summary = score_file(model, path, directory / "scored.parquet", **options)
    return pd.read_parquet(directory / "scored.parquet")[list(summary.columns)]


def quote_name(database, name):
    mark = "`" if type(database).__name__ in ("MariaDB", "Spark") else '"'
    return mark + name.replace(mark, 2 * mark) + mark


def list_tables(database):
    queries = {
        "SQLite": "SELECT name FROM sqlite_schema",
        "DuckDB": "SELECT table_name FROM information_schema.tables",
        "PostgreSQL": "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace",
    }
    tables = database.run_query(queries.get(type(database).__name__, "SHOW TABLES"))
    return sorted(tables["tableName"] if "tableName" in tables else tables.iloc[:, 0])


def read_table(database, name):
    return database.run_query(f"SELECT * FROM {quote_name(database, name)} ORDER BY 1")


def read_state(database, *names):
    """Return the list of tables, the contents of `names`, and the directories of Spark's warehouse."""
    contents = [sorted(read_table(database, name).to_csv(index=False).splitlines()) for name in names]
    directories = sorted(database.directory.glob("warehouse/*")) if type(database).__name__ == "Spark" else []
    return list_tables(database), contents, directories


def drop_table(database, name):
    database.execute(f"DROP TABLE IF EXISTS {quote_name(database, name)}")
