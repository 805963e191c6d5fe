"""A sampled database table, and the same rows in pandas with a partition that is computed independently."""

from hashlib import md5

import numpy as np
import pandas as pd

from analytics.databases.address import parse_address
from analytics.databases.engines import connect_database
from analytics.databases.snapshots import create_snapshot
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from tests.databases.customers import create_customers

TABLE = "evidence_customers"


def create_table(row_count=6_000):
    """Return customers with three targets: `churn`, `tier` with three classes, and the number `spend`."""
    frame, rng = create_customers(row_count).drop(columns="joined"), np.random.default_rng(1)
    fee, noise = frame["fee %"].fillna(70), rng.normal(size=(3, row_count))
    frame["tenure"] = frame["tenure"].where(rng.random(row_count) > 0.06)
    frame["balance"] = (rng.normal(500, 300, row_count) + 150 * (frame["churn"] == "yes")).round(1)
    frame["tier"] = np.array(["low", "mid", "top"])[
        np.digitize(fee + 25 * (frame["area"] == "010") + 15 * noise[0], [60, 95])
    ]
    frame["spend"] = (1e4 + 3 * fee + frame["balance"] / 5 + 80 * (frame["套餐"] == "gold") + 40 * noise[1]).round(2)
    return frame


def open_sample(database, frame, path, **settings):
    """Load `frame`, and return a study of a quarter of its customers."""
    database.load_frame(frame, TABLE)
    with connect_database(address := parse_address(database.url)) as connection:
        create_snapshot(connection, TABLE, path, max_rows=len(frame) // 4, key="customer_id")
    return Study(path, Analysis(**settings), address=address)


def select_target(study, target, **settings):
    """Return `study` with one of the three targets, and without the other two."""
    changes = [{"name": name, "role": "ignored"} for name in ("churn", "tier", "spend") if name != target]
    return study.under(Analysis(target=target, presets=False, preparation={"changes": changes}, **settings))


def match_holdout(study, frame):
    hashes = [int(md5(f"1:{key.lower()}".encode()).hexdigest()[:13], 16) for key in frame["customer_id"]]
    return study.split.hash_partition.match_holdout(np.array(hashes))


def match_conditions(frame, fields, conditions):
    mask = pd.Series(True, frame.index)
    for condition in conditions:
        field = fields[condition.field]
        values = frame[field.name]
        if condition.categories is None:
            passes = (values > condition.low) & (values <= condition.high)
        else:
            passes = values.isin([field.categories[code] for code in condition.categories])
        mask &= passes | (values.isna() & condition.or_missing)
    return mask.to_numpy()
