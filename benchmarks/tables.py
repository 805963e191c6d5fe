"""Seeded tables for the benchmarks. The target is in the column `target`."""

import numpy as np
import pandas as pd


def _draw_categories(rng: np.random.Generator, rows: int, count: int, prefix: str) -> pd.Categorical:
    """Some categories are much more common than others."""
    shares = 1 / np.arange(2, count + 2)
    codes = rng.choice(count, rows, p=shares / shares.sum())
    return pd.Categorical.from_codes(codes, [f"{prefix}{code}" for code in range(count)])


def _draw_inputs(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """A telephone company's customers: 14 numbers and 6 categories."""
    columns = {
        "tenure": rng.integers(1, 121, rows),
        "age": rng.integers(18, 86, rows),
        "service_calls": rng.poisson(1.5, rows),
        "late_payments": rng.poisson(0.6, rows),
        "income": rng.lognormal(10.5, 0.6, rows).round(),
        "monthly_charge": rng.gamma(6, 11, rows).round(2),
        "balance": rng.normal(1200, 900, rows).round(2),
        "day_minutes": rng.gamma(10, 18, rows).round(1),
        "night_minutes": rng.gamma(12, 16, rows).round(1),
        "data_used": rng.exponential(8, rows).round(3),
        "credit_score": rng.normal(650, 70, rows).round(),
        "usage_trend": rng.normal(0, 1, rows),
        "signal_quality": rng.random(rows),
        "discount": rng.beta(2, 8, rows),
    }
    counts = {"paperless": 2, "contract": 3, "payment": 4, "plan": 6, "device": 12, "region": 30}
    return pd.DataFrame(columns | {name: _draw_categories(rng, rows, count, name) for name, count in counts.items()})


def _add_missing_values(rng: np.random.Generator, frame: pd.DataFrame) -> pd.DataFrame:
    shares = {"income": 0.08, "credit_score": 0.05, "data_used": 0.03, "payment": 0.04, "device": 0.02}
    return frame.assign(**{name: frame[name].mask(rng.random(len(frame)) < share) for name, share in shares.items()})


def _draw_target(rng: np.random.Generator, log_odds: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes((log_odds > rng.logistic(size=len(log_odds))).astype(np.int8), ["no", "yes"])


def _draw_signal(rng: np.random.Generator, frame: pd.DataFrame) -> np.ndarray:
    """Steps, slopes and interactions of the fields of `_draw_inputs`."""
    signal = (
        -2.2
        + 2.0 * ((frame.contract.cat.codes == 0) & (frame.tenure < 36))
        + 2.2 * (frame.service_calls > 3)
        + 1.8 * ((frame.day_minutes > 230) & (frame.plan.cat.codes % 2 == 0))
        + 0.025 * (frame.monthly_charge - 66)
        - 0.008 * (frame.credit_score - 650)
        - 0.8 * frame.usage_trend
        + 0.6 * frame.late_payments * (frame.income < 35_000)
        + 0.7 * (frame.payment.cat.codes == 1)
        + rng.normal(0, 0.5, 30)[frame.region.cat.codes]
    )
    return signal.to_numpy()


def make_mixed_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """20 mixed fields, five with missing values; churn follows steps, slopes and interactions, with noise."""
    rng = np.random.default_rng(seed)
    frame = _draw_inputs(rng, rows)
    log_odds = _draw_signal(rng, frame)
    return _add_missing_values(rng, frame).assign(target=_draw_target(rng, log_odds))


def make_numeric_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """The fields and signal of `make_mixed_table`, with a numeric target."""
    rng = np.random.default_rng(seed)
    frame = _draw_inputs(rng, rows)
    spend = 100 + 10 * (_draw_signal(rng, frame) + rng.normal(size=rows))
    return _add_missing_values(rng, frame).assign(target=spend)


def make_many_class_table(rows: int, classes: int = 26, seed: int = 0) -> pd.DataFrame:
    """The fields of `make_mixed_table`; each class is a noisy region in six of the numbers, shifted by the plan."""
    rng = np.random.default_rng(seed)
    frame = _draw_inputs(rng, rows)
    used = frame[["tenure", "age", "monthly_charge", "day_minutes", "credit_score", "usage_trend"]]
    merit = ((used - used.mean()) / used.std()).to_numpy() @ rng.normal(0, 2, (6, classes))
    merit += rng.normal(0, 2, (6, classes))[frame.plan.cat.codes] + rng.gumbel(size=(rows, classes))
    target = pd.Categorical.from_codes(merit.argmax(axis=1), [f"class{code:02}" for code in range(classes)])
    return _add_missing_values(rng, frame).assign(target=target)


def make_wide_table(rows: int, fields: int, seed: int = 0) -> pd.DataFrame:
    """Every fifth field is a category. The first four numbers carry the signal."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            f"field{index}": _draw_categories(rng, rows, 5, "c") if index % 5 == 4 else rng.normal(size=rows).round(3)
            for index in range(fields)
        }
    )
    log_odds = 1.5 * frame.field0 - frame.field1 + 2 * (frame.field2 > 0) * frame.field3 - 1
    return frame.assign(target=_draw_target(rng, log_odds.to_numpy()))


def make_many_category_table(rows: int, categories: int = 5000, seed: int = 0) -> pd.DataFrame:
    """A few fields of `make_mixed_table`, and a shop that has thousands of values and matters."""
    rng = np.random.default_rng(seed)
    frame = _draw_inputs(rng, rows)[["tenure", "monthly_charge", "usage_trend", "contract"]]
    shops = _draw_categories(rng, rows, categories, "shop")
    log_odds = rng.normal(-1, 1.5, categories)[shops.codes] - frame.usage_trend.to_numpy()
    return frame.assign(shop=shops, target=_draw_target(rng, log_odds))
