from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from analytics.tables.related.main_table import choose_main_table


def make_tables(key):
    rng, keys = np.random.default_rng(0), np.array([f"K{number:04}" for number in range(200)])
    usage = pd.DataFrame({key: np.tile(keys, 6), "day": np.repeat([f"01/0{month}/2024" for month in range(1, 7)], 200)})
    customers = pd.DataFrame({key: keys, "age": rng.integers(18, 80, 200), "plan": "a", "fee": 9.5})
    return {
        "customers": customers,
        "few customers": customers.head(40),
        "usage": usage.assign(id=np.arange(1200), **{f"amount {index}": rng.random(1200) for index in range(5)}),
        "leavers": pd.DataFrame({key: keys[::5], "left on": "2024-07-15", "reason": "price"}),
        "labels": pd.DataFrame({key: keys, "churn": rng.integers(0, 2, 200)}),
        "plans": pd.DataFrame({"plan": list("abc"), **{f"price {index}": [1, 2, 3] for index in range(6)}}),
        "empty": pd.DataFrame(),
    }


@pytest.mark.parametrize("key", ["customer_id", "客户编号", "ref"])
@pytest.mark.parametrize(
    "names",
    [
        ("customers", "usage", "leavers"),
        ("customers", "labels", "plans"),
        ("usage", "leavers", "plans"),
        ("leavers", "empty"),
    ],
)
def test_the_first_named_table_is_chosen_in_any_order(tmp_path, key, names):
    for name in names:
        make_tables(key)[name].to_csv(tmp_path / f"{name}.csv", index=False)
    for order in permutations(names):
        assert order[choose_main_table([tmp_path / f"{name}.csv" for name in order])] == names[0]


def test_a_sample_of_the_customers_is_the_main_table(tmp_path):
    paths = [tmp_path / "usage.csv", tmp_path / "few customers.csv"]
    for path in paths:
        make_tables("customer_id")[path.stem].to_csv(path, index=False)
    assert choose_main_table(paths) == 1
