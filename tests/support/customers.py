import numpy as np
import pandas as pd


def make_customers():
    """Every ID and phone number is a string that appears nowhere else."""
    random, count = np.random.default_rng(3), 600
    plan = random.choice(["basic", "=1+2", "<b>gold</b>"], count)
    calls = random.poisson(2, count)
    risk = 0.05 + 0.6 * (calls > 3) + 0.3 * (plan == "=1+2")
    return pd.DataFrame(
        {
            "customer_id": [f"ZQX{number}" for number in random.permutation(count) + 5000],
            "phone": 13_977_700_000 + 7 * random.permutation(count),
            "plan": plan,
            "calls": calls,
            "minutes": random.normal(200, 50, count).round(1),
            "churn": np.where(random.random(count) < risk, "yes", "no"),
        }
    )
