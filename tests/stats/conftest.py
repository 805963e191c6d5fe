from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="session")
def textbook():
    return pd.read_csv(DATA / "textbook_churn.csv")


@pytest.fixture(scope="session")
def churn():
    return pd.read_csv(DATA / "mlc_churn.csv")


@pytest.fixture(scope="session")
def credit():
    return pd.read_csv(DATA / "credit_data.csv")


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def customers(rng):
    """The target `left` depends on `plan` and `spend`, with noise, and is independent of `age` and `region`."""
    rows = 2000
    plan, spend = rng.choice(["basic", "plus", "max"], rows), rng.gamma(4, 20, rows)
    risk = 1.5 * (plan == "basic") + (spend - 80) / 40 - 1.5
    return pd.DataFrame(
        {
            "plan": plan,
            "spend": spend,
            "age": rng.integers(18, 80, rows),
            "region": rng.choice(list("NESW"), rows),
            "left": np.where(risk > rng.logistic(size=rows), "yes", "no"),
        }
    )
