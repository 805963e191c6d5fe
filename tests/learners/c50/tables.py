"""Small generated tables with ties, missing values and rare categories."""

import numpy as np
import pandas as pd

from analytics.models.encoding import Cases, encode_inputs
from analytics.tables.schema import infer_field


def encode_cases(frame, weights=None):
    inputs, target = frame.drop(columns="target"), frame["target"].astype("category")
    fields = tuple(infer_field(column) for _, column in inputs.items())
    return Cases(
        fields, infer_field(target), encode_inputs(inputs, fields), target.cat.codes.to_numpy("int32"), weights
    )


def generate_table(seed, row_count=200, class_count=2, missing_rate=0.0, numbers_only=False):
    rng = np.random.default_rng(seed)
    smooth, steps, shop = (
        rng.normal(size=row_count),
        rng.integers(0, 9, row_count),
        rng.geometric(0.3, row_count).clip(1, 7) - 1,
    )
    grade, flag, rounded = (
        rng.integers(0, 5, row_count),
        rng.integers(0, 2, row_count),
        rng.exponential(size=row_count).round(1),
    )
    signals = np.column_stack([smooth, steps % 4 - 1.5, (shop % 3 == 1) * 2, grade - 2, flag * rounded])
    logits = signals @ rng.normal(size=(5, class_count))
    labels = (logits - logits.mean(axis=0) + rng.gumbel(size=(row_count, class_count))).argmax(axis=1)
    frame = pd.DataFrame({"smooth": smooth, "steps": steps, "rounded": rounded, "shop": shop, "grade": grade})
    frame = frame.assign(flag=flag, constant=1.0)
    if not numbers_only:
        frame = frame.astype({"shop": "category", "flag": "category", "grade": pd.CategoricalDtype(range(5), True)})
    return frame.mask(rng.random(frame.shape) < missing_rate).assign(target=pd.Categorical(labels, range(class_count)))


def split_target(frame):
    return frame.drop(columns="target"), frame["target"]
