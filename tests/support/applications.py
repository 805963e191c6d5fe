"""Loan applications over time, with no drift unless a test plants one."""

from string import ascii_lowercase

import numpy as np
import pandas as pd
from scipy.special import expit

DRIFT_START = "2024-07-01"
POLICY_SETTINGS = {
    "policies": [
        {
            "name": "Current",
            "rules": [
                {"name": "Temporary job", "condition": "job = 'temporary'"},
                {"name": "Young", "condition": "age <= 25", "action": "review"},
                {"name": "High debt", "condition": "debt > 0.5"},
            ],
        }
    ]
}


def generate_applications(row_count=12_000, seed=0, month_count=12, change_inputs=None, change_risk=None):
    """Return applications from January 2024 on.

    `change_inputs(frame)` edits the inputs before the outcomes are drawn. `change_risk(frame)` adds to their log-odds.
    """
    generator = np.random.default_rng(seed)
    day_count = (pd.Timestamp("2024-01-01") + pd.DateOffset(months=month_count) - pd.Timestamp("2024-01-01")).days
    frame = pd.DataFrame(
        {
            "applied": pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(0, day_count, row_count), "D"),
            "age": generator.integers(18, 70, row_count),
            "debt": generator.beta(2, 4, row_count).round(3),
            "income": np.where(
                generator.random(row_count) < 0.05, np.nan, generator.lognormal(8, 0.5, row_count)
            ).round(),
            "job": generator.choice(["fixed", "freelance", "temporary"], row_count, p=[0.6, 0.25, 0.15]),
            "channel": generator.choice(["branch", "web", "broker", "phone"], row_count, p=[0.5, 0.3, 0.17, 0.03]),
        }
    )
    if change_inputs:
        change_inputs(frame)
    log_odds = -2.4 + 2.2 * (frame["debt"] > 0.5) + 1.8 * (frame["job"] == "temporary") + 1.2 * (frame["age"] <= 25)
    log_odds += change_risk(frame) if change_risk else 0
    return frame.assign(status=np.where(generator.random(row_count) < expit(log_odds), "bad", "good"))


def raise_debt(frame):
    """From July on, debt is higher by 0.12, which is two thirds of its standard deviation."""
    frame.loc[frame["applied"] >= DRIFT_START, "debt"] += 0.12


def weaken_temporary_rule(frame):
    """From July on, a temporary job adds no risk."""
    return -1.8 * ((frame["job"] == "temporary") & (frame["applied"] >= DRIFT_START))


def add_noise_fields(frame, field_count, seed):
    """Add fields that are unrelated to anything: skewed numbers, rare flags and many categories."""
    generator, row_count = np.random.default_rng([seed, 1]), len(frame)
    samplers = (
        lambda: generator.lognormal(0, 1, row_count),
        lambda: (generator.random(row_count) < 0.02).astype(int),
        lambda: pd.Categorical.from_codes(generator.geometric(0.15, row_count) % 26, list(ascii_lowercase)),
    )
    return frame.assign(**{f"noise_{index}": samplers[index % 3]() for index in range(field_count)})


def repeat_customers(frame, row_count):
    """Give each row a customer ID, and repeat it `row_count` times, a day apart."""
    frame = frame.assign(customer_id=[f"C{index:05}" for index in range(len(frame))])
    repeated = frame.loc[frame.index.repeat(row_count)]
    offsets = pd.to_timedelta(np.tile(np.arange(row_count), len(frame)), "D")
    return repeated.assign(applied=repeated["applied"] + offsets).reset_index(drop=True)


def replace_target_with_loss(frame, seed):
    factors = np.random.default_rng([seed, 2]).lognormal(0, 1.2, len(frame))
    return frame.drop(columns="status").assign(loss=(100 + 900 * (frame["status"] == "bad")) * factors)
