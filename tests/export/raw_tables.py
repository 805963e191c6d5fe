"""Raw files of customers and their related rows, with the keys, dates and gaps that make a join go wrong."""

import random
from contextlib import contextmanager
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.tables.related.settings import Recipe, RelatedTable, Summary
from analytics.tables.settings import Preparation

AS_OF = date(2024, 6, 30)
CUSTOMER_COUNT = 240
EXTRA_SUMMARIES = (
    *(Summary(statistic=name, column="金额") for name in ("min", "max", "trend", "latest")),
    *(Summary(statistic=name, column="金额", window=45) for name in ("sum", "mean", "change", "count")),
    *(Summary(statistic=name, column="channel") for name in ("distinct", "latest")),
    Summary(statistic="change", window=45),
    Summary(statistic="days_since_first"),
)


def write_tables(directory, seed=0):
    """Write the CSV files to `directory`, and return their paths by table name."""
    rng, tables = random.Random(seed), {name: [] for name in ("clients", "payments", "meters", "profiles", "vips")}
    for number in range(CUSTOMER_COUNT):
        key, payment_count, is_vip = f"{number:04}", rng.randrange(8), rng.random() < 0.3
        level, slope, tier = rng.uniform(50, 90), rng.uniform(-6, 6), rng.choice(["gold", "Gold", "None", "银卡", ""])
        balance, limit, autopay = rng.randrange(3000), rng.choice([0, 1000, 2500, 4000]), rng.choice(["Yes", "No"])
        risk = (slope < -2) + (payment_count < 2) + (tier == "gold") + (limit > 0 and balance / limit > 0.8) - is_vip
        tables["clients"].append(
            {
                "client_id": key,
                "reviewed": f"{AS_OF - timedelta(rng.randrange(70)):%d/%m/%Y}",
                "balance": f"${balance:,}",
                "credit limit": rng.choice([limit] * 9 + [999]),
                "autopay": autopay,
                "area": rng.choice(["010", "021", "755"]),
                "note": rng.choice(["new", " New ", "moved", "N/A", "skip"]),
                "churn": "yes" if risk >= 1 else "no",
            }
        )
        for _ in range(payment_count):
            time = datetime(2024, 7, 20) - timedelta(days=rng.randrange(150), hours=rng.choice([0, 0, 5]))
            row = {
                "client_id": rng.choice([key, str(number), f" {number} ", f'="{key}"']),
                "paid": rng.choice([f"{time}"] * 19 + [""]),
                "金额": rng.choice([f"{rng.uniform(1, 2000):,.2f}"] * 9 + ["N/A", "-999.00"]),
                "channel": rng.choice(["web", "Web", "shop", "柜台", ""]),
            }
            tables["payments"] += [row, row | {"channel": "app"}][: rng.choice([1, 1, 2])]
        for month in range(rng.randrange(1, 4), 9):
            minutes = round(level + slope * month, 1)
            tables["meters"].append({"client_id": number, "month": 202400 + month, "minutes": minutes, "tier": tier})
        contact = AS_OF + timedelta(rng.randrange(-90, 20))
        profile = {"client_id": f"{number}.0", "tier": tier, "email": rng.choice(["Yes", "No"]), "contacted": contact}
        if number == 7:  # a loader that reads these keys as numbers cannot tell 0007 from 7
            continue
        tables["profiles"] += [profile, profile | {"email": "No"}][: rng.choice([0, 1, 1, 1, 2])]
        tables["vips"] += [{"client_id": key}] * (rng.choice([1, 2]) * is_vip)
    # 0007 and 7 are two customers, one customer is listed twice with two dates, and one has no key.
    # A1 makes a loader keep the column as text.
    for changes in ({"client_id": "7"}, {"reviewed": "15/03/2024"}, {"client_id": ""}, {"client_id": "A1"}):
        tables["clients"].append(tables["clients"][9] | changes)
    tables["payments"] += [tables["payments"][0] | {"client_id": key} for key in ("7", "0007", "07", "", "9999")]
    for row in tables["meters"]:
        client = tables["clients"][row["client_id"]]
        row |= {"reviewed": client["reviewed"], "churn": client["churn"]}
    for index, row in enumerate(tables["clients"]):
        row["id"] = index
    paths = {name: directory / f"{name}.csv" for name in tables}
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(paths[name], index=False)
    return paths


def create_study(paths, formulas=(), has_related=True, is_collapsed=False, **as_of):
    keys = {"key": "client_id", "main_key": "client_id"}
    tables = [
        RelatedTable(
            name="payments", file="payments", relation="summary", windows=(30,), added=EXTRA_SUMMARIES, **keys
        ),
        RelatedTable(name="profiles", file="profiles", relation="lookup", **keys),
        RelatedTable(name="vips", file="vips", relation="flag", **keys),
    ]
    meters = RelatedTable(name="meters", date_column="month", windows=(2,), **keys)
    if is_collapsed:
        recipe = Recipe(collapse=meters, tables=tables, **as_of)
    else:
        meters = meters.but(file="meters", relation="summary")
        recipe = Recipe(tables=[*tables, meters] if has_related else (), **as_of)
    preparation = Preparation(formulas=[{"name": name, "expression": text} for name, text in dict(formulas).items()])
    if not is_collapsed:
        preparation = preparation.changing("credit limit", missing_codes=("999",))
        preparation = preparation.changing("note", missing_codes=("skip",))
    analysis = Analysis(target="churn", recipe=recipe, preparation=preparation)
    return Study(paths["meters" if is_collapsed else "clients"], analysis, attachments=paths)


def load_tables(engine, paths):
    for name, path in paths.items():
        engine.load_csv(path, name)


def assert_same_values(actual, expected):
    """Compare a column from a database with one from Python."""
    if expected.dtype.kind == "M":
        actual, expected = (pd.to_datetime(column).astype("datetime64[us]") for column in (actual, expected))
        assert actual.tolist() == expected.tolist(), expected.name
    elif expected.dtype.kind in "fi":
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), 1e-12, err_msg=expected.name)
    else:
        actual, expected = (column.astype(object).where(column.notna(), None) for column in (actual, expected))
        assert actual.tolist() == expected.tolist(), expected.name


@contextmanager
def emulate_hive(spark):
    """Yield a function that parses a query with Hive's parser, and runs it on Spark without ANSI errors."""
    hive = spark.session._jvm.org.apache.hadoop.hive
    parser, configuration = hive.ql.parse.ParseDriver(), hive.conf.HiveConf()
    for setting in ("_hive.hdfs.session.path", "_hive.local.session.path"):
        configuration.set(setting, str(spark.directory))

    def run_query(query):
        context = hive.ql.Context(configuration)  # without one, the parser refuses a quoted name with a space
        assert "TOK_QUERY" in parser.parse(query, context).toStringTree().upper()
        return spark.run_query(query)

    spark.session.conf.set("spark.sql.ansi.enabled", "false")
    try:
        yield run_query
    finally:
        spark.session.conf.unset("spark.sql.ansi.enabled")
