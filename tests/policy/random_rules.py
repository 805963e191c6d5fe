"""A table of loan applications, and random rules on it, each with its result by pandas."""

import operator

import numpy as np
import pandas as pd

from analytics import Analysis, Study
from analytics.study import policy_edits

JOBS = ["fixed", "part time", "it's", "自由职业"]
OPERATORS = {"<": operator.lt, "<=": operator.le, "≤": operator.le, ">": operator.gt, "≥": operator.ge}
OPERATORS |= {"=": operator.eq, "<>": operator.ne}


def create_applications(row_count=600, seed=0):
    generator = np.random.default_rng(seed)

    def add_gaps(values):
        return pd.Series(values).mask(generator.random(row_count) < 0.1)

    age, price = generator.integers(18, 70, row_count), generator.integers(0, 20, row_count) * 100
    frame = pd.DataFrame(
        {
            "id": [f"A{number:05}" for number in range(row_count)],
            "age": age,
            "income": add_gaps(generator.normal(100, 80, row_count).round(1)),
            "amount": add_gaps(generator.integers(1, 20, row_count) * 100.0),
            "list price": price,
            "job": add_gaps(generator.choice(JOBS, row_count)),
            "applied": add_gaps(np.datetime64("2024-01-01") + generator.integers(0, 300, row_count)),
        }
    )
    risk = 0.1 + 0.4 * (age < 28) + 0.3 * (frame["job"] == "part time")
    return frame.assign(status=np.where(generator.random(row_count) < risk, "bad", "good"))


def create_study(directory, frame, rules="", **settings):
    """Return a study of `frame` whose policy has the pasted `rules`."""
    frame.to_csv(path := directory / "applications.csv", index=False)
    study = Study(path, Analysis(**{"target": "status"} | settings))
    return study.under(policy_edits.paste_rules(study, rules)) if rules else study


def _mask_unknown(result, values):
    return result.astype("boolean").mask(values.isna())


def _draw_comparison(generator, frame):
    kind, symbol = generator.integers(7), generator.choice(list(OPERATORS))
    if kind == 0:
        name = generator.choice(["income", "job", "applied"])
        return f"{name} IS NULL", frame[name].isna().astype("boolean")
    if kind == 1:
        jobs = generator.choice(JOBS, generator.integers(1, 3), replace=False)
        texts = ", ".join(f"'{job.replace("'", "''")}'" for job in jobs)
        return f"job IN ({texts})", _mask_unknown(frame["job"].isin(jobs), frame["job"])
    if kind == 2:
        dates, day = pd.to_datetime(frame["applied"]), f"2024-0{generator.integers(1, 10)}-15"
        return f"applied {symbol} '{day}'", _mask_unknown(OPERATORS[symbol](dates, day), dates)
    if kind == 3:
        subject, values = 'amount / "list price"', frame["amount"] / frame["list price"].replace(0, np.nan)
    else:
        subject = generator.choice(["age", "income"])
        values = frame[subject]
    bound = float(generator.choice(values.dropna()))
    return f"{subject} {symbol} {bound!r}", _mask_unknown(OPERATORS[symbol](values, bound), values)


def _draw_condition(generator, frame, depth):
    kind = generator.integers(4) if depth else 0
    if kind == 0:
        return _draw_comparison(generator, frame)
    (left, left_result), (right, right_result) = (_draw_condition(generator, frame, depth - 1) for _ in range(2))
    if kind == 1:
        return f"NOT ({left})", ~left_result
    if kind == 2:
        return f"({left}) {generator.choice(['AND', 'and', '且', '&'])} ({right})", left_result & right_result
    return f"({left}) {generator.choice(['OR', '或', '|'])} ({right})", left_result | right_result


def draw_rule(generator, frame):
    """Return a condition, and the rows in which it is true by the three-valued logic of pandas."""
    text, result = _draw_condition(generator, frame, 2)
    return text, result.fillna(False).to_numpy(bool)
