"""A table of customers, and short forms of formulas over it."""

import numpy as np
import pandas as pd

from analytics.tables.settings import Preparation


def create_customers(row_count=600):
    """Return a table in which a high ratio of balance to credit limit causes churn."""
    generator = np.random.default_rng(0)
    limit = generator.choice([0, 200, 500, 1000, 2000, 4000], row_count, p=[0.02, 0.18, 0.2, 0.2, 0.2, 0.2])
    usage = generator.random(row_count)
    return pd.DataFrame(
        {
            "customer_id": np.arange(row_count) + 70_001,
            "name": [f"Surname{index:04}" for index in range(row_count)],
            "balance": np.where(np.arange(row_count) % 40 == 0, 999, np.rint(usage * limit)),
            "credit limit": limit,
            "plan": generator.choice(["basic", "gold", "family"], row_count),
            "calls": generator.poisson(2, row_count),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(0, 1500, row_count), "D"),
            "churn": np.where(generator.random(row_count) < np.where(usage > 0.7, 0.9, 0.05), "yes", "no"),
        }
    )


def list_formulas(**expressions):
    return [{"name": name, "expression": expression} for name, expression in expressions.items()]


def create_preparation(**expressions):
    return Preparation(formulas=list_formulas(**expressions))
