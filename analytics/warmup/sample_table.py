"""The table that the warm-up trains on."""

import numpy as np
import pandas as pd

ROW_COUNT = 400


def create_sample_table(is_regression: bool = False) -> pd.DataFrame:
    """Return a numeric and a categorical input, both with missing values, and the column `target`."""
    random = np.random.default_rng(0)
    number, category = random.normal(size=ROW_COUNT), random.integers(6, size=ROW_COUNT)
    frame = pd.DataFrame({"number": number, "category": [f"kind {code}" for code in category]})
    signal = number + category % 2 + random.normal(size=ROW_COUNT) / 2
    frame["target"] = signal if is_regression else np.where(signal > 0.5, "yes", "no")
    frame.loc[::17, "number"] = frame.loc[::19, "category"] = None
    return frame
