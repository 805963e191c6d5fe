"""Synthetic tables on which a naive evaluation overstates the model."""

import numpy as np
import pandas as pd


def make_snapshots(month_count=12, seed=0):
    """Return a row per month for each of 200 customers. The target `y` is random per customer."""
    random = np.random.default_rng(seed)
    customers = pd.DataFrame(
        {
            "customer_id": [f"C{index:03}" for index in range(200)],
            "age": random.integers(18, 80, 200),
            "income": random.integers(2_000, 20_000, 200),
            "y": random.permutation(["yes"] * 80 + ["no"] * 120),
        }
    )
    return pd.DataFrame({"month": range(1, month_count + 1)}).merge(customers, how="cross")


def make_leaky_table(noise=0.1):
    """Return a table in which `calls` predicts `y` moderately, and `old_score` is `y` plus `noise`."""
    random = np.random.default_rng(0)
    calls = random.poisson(3, 1_000)
    is_lost = random.random(1_000) < 0.1 + 0.07 * calls
    old_score = (is_lost + noise * random.normal(size=1_000)).round(3)
    return pd.DataFrame({"calls": calls, "old_score": old_score, "y": np.where(is_lost, "yes", "no")})
