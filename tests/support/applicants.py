"""A made-up table of loan applicants, with missing values and special codes."""

import numpy as np
import pandas as pd

from analytics import Analysis, Study

JOB_RISKS = {"clerk": 0.0, "driver": 0.1, "nurse": -0.9, "teacher": -0.8, "trader": 1.0, "=1+2": 1.1}


def make_applicants(row_count=4000, seed=0):
    """Risk falls with age, is U-shaped in amount, and is high where months is -999. noise says nothing."""
    generator = np.random.default_rng(seed)
    age, amount = generator.integers(18, 70, row_count), generator.uniform(0, 1000, row_count).round(1)
    months = np.where(generator.random(row_count) < 0.1, -999, generator.integers(0, 60, row_count))
    job = generator.choice(list(JOB_RISKS), row_count)
    log_odds = -1.7 - (age - 44) / 18 + ((amount - 500) / 380) ** 2 + pd.Series(job).map(JOB_RISKS).to_numpy()
    log_odds += np.where(months == -999, 1.0, (months - 30) / 40)
    return pd.DataFrame(
        {
            "age": np.where(generator.random(row_count) < 0.08, np.nan, age),
            "amount": amount,
            "months": months,
            "job": pd.Series(job).mask(generator.random(row_count) < 0.05),
            "noise": generator.normal(size=row_count).round(3),
            "status": np.where(generator.logistic(size=row_count) < log_odds, "bad", "good"),
            "loss": (100 + 20 * log_odds + generator.normal(0, 10, row_count)).round(2),
        }
    )


def create_study(directory, frame=None, target="status", **settings):
    """Return a study of `frame`, by default the applicants, without the target that is not used."""
    frame = make_applicants() if frame is None else frame
    frame.drop(columns=list({"status", "loss"} - {target}), errors="ignore").to_csv(
        directory / "table.csv", index=False
    )
    return Study(directory / "table.csv", Analysis(target=target, **settings))


def with_bins(study, *fields):
    return study.under(study.analysis.with_setting("bins.fields", fields))
