"""A made-up table of customers, with several rows for each."""

import numpy as np
import pandas as pd


def create_customers(row_count=3_000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.integers(0, row_count // 2, row_count)],
            "tenure": rng.integers(0, 72, row_count),
            "fee %": np.where(rng.random(row_count) < 0.05, np.nan, rng.uniform(20, 120, row_count).round(2)),
            "套餐": rng.choice(np.array(["基础", "gold", "it's free", None]), row_count),
            "area": rng.choice(["010", "021", "755"], row_count),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1_500, row_count), "D"),
        }
    )
    risk = 0.1 + 0.4 * (frame["tenure"] < 12) + 0.3 * (frame["fee %"] > 100) + 0.15 * (frame["套餐"] == "gold")
    return frame.assign(churn=np.where(rng.random(row_count) < risk, "yes", "no"))
