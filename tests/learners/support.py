"""Tables and shortcuts for the tests of the levelwise methods."""

from pathlib import Path

import numpy as np
import pandas as pd

from analytics.learners.base import load_learner_class
from analytics.learners.settings import ModelSettings
from analytics.models.encoding import Cases, encode_inputs
from analytics.tables.schema import infer_field
from analytics.tables.values.encoding import encode_categories

DATA = Path(__file__).parents[2] / "data"
METHODS = ["textbook", "segment", "chaid", "cart", "quest"]


def build_cases(frame, weights=None):
    fields = tuple(infer_field(frame[name]) for name in frame if name != "target")
    is_regression = frame["target"].dtype == np.float64
    target = infer_field(frame["target"] if is_regression else frame["target"].astype("category"))
    labels = frame["target"].to_numpy(copy=True) if is_regression else encode_categories(frame["target"], target)
    weights = None if weights is None else np.asarray(weights, np.float64)
    return Cases(fields, target, encode_inputs(frame, fields), labels, weights)


def build_learner(method, frame, weights=None, **settings):
    cases = build_cases(frame, weights)
    return load_learner_class(method, cases.is_regression)(cases, ModelSettings(method=method, **settings))


def fit_method(method, frame, weights=None, **settings):
    tree_learner = build_learner(method, frame, weights, **settings)
    return tree_learner.fit(getattr(tree_learner.settings, tree_learner.size_setting))


def evaluate_node(tree_learner, rows=None):
    rows = np.arange(len(tree_learner.cases)) if rows is None else np.flatnonzero(rows)
    return tree_learner.evaluate_splits(rows, np.ones(len(rows)))


def index_candidates(tree_learner, contest):
    return {tree_learner.cases.fields[candidate.field].name: candidate for candidate in contest.candidates}


def load_sample(name):
    target = {"mlc_churn": "churn", "credit_data": "Status", "textbook_churn": "是否流失"}[name]
    return pd.read_csv(DATA / f"{name}.csv").rename(columns={target: "target"})


def make_mixed_table(rows=600, classes=2, seed=0):
    """Return a table with every kind of field, most with missing values, and a target that depends on several."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": rng.normal(size=rows),
            "calls": rng.poisson(2, rows).astype(float),
            "plan": rng.choice(list("abcde"), rows),
            "grade": pd.Categorical(rng.choice(list("EDCBA"), rows), list("EDCBA"), ordered=True),
            "shop": rng.integers(300, size=rows).astype(str),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
        }
    )
    signal = frame.amount + 2 * frame.plan.isin(["a", "d"]) + 0.5 * frame.grade.cat.codes + (frame.calls > 3)
    target = pd.qcut(signal + rng.normal(size=rows), classes, [f"k{label}" for label in range(classes)])
    for name in ("amount", "plan", "grade", "joined"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.1)
    return frame.assign(target=target.astype(str))


def make_numeric_table(rows=600, seed=0):
    """Return the fields of `make_mixed_table`, with a numeric target that depends on several."""
    frame = make_mixed_table(rows, seed=seed)
    signal = frame.amount.fillna(1) + 2 * frame.plan.isin(["a", "d"]) + 0.5 * frame.grade.cat.codes + (frame.calls > 3)
    return frame.assign(target=signal + np.random.default_rng(seed + 100).normal(size=rows))


def expand_counts(counts, name="x"):
    """Return a table with `counts[value][label]` rows of each value of column `name` and each class."""
    rows = [
        (value, f"k{label}")
        for value, class_counts in counts.items()
        for label, n in enumerate(class_counts)
        for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=[name, "target"])


def assert_same_tree(actual, expected):
    for name, values in actual._asdict().items():
        np.testing.assert_allclose(values, getattr(expected, name), atol=1e-9, err_msg=name)
