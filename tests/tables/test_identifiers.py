import numpy as np
import pandas as pd
import pytest

from analytics.tables.inference.identifiers import is_id_column

RNG = np.random.default_rng(0)
FLAG, LEVELS, AMOUNT = RNG.integers(0, 2, 200), RNG.choice(list("abcde"), 200), RNG.normal(size=200)
CUSTOMER = np.repeat(np.arange(100), 36)
SHUFFLED = RNG.integers(0, 100, 3600)
SCATTERED = RNG.permutation(9000)[:100]


def format_values(template, numbers):
    return pd.Categorical([template.format(number) for number in numbers])


def mask_one_cell(values):
    return pd.Series(values).mask(lambda column: column.index == 7)


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("x", [f"C{n}" for n in range(200)], True),
        ("x", np.arange(200), True),
        ("x", 13_800_000_000 + RNG.permutation(200) * 977, True),
        ("customerID", RNG.permutation(900)[:200], True),
        ("客户编号", RNG.permutation(900)[:200], True),
        ("region_id", FLAG, False),
        ("paid", RNG.permutation(90_000)[:200], False),
        ("price index", AMOUNT, False),
        ("year", np.arange(1901, 2101), False),
        ("x", LEVELS, False),
        ("x", pd.date_range("2024", periods=200), False),
    ],
)
def test_row_id_detection(name, values, is_id):
    assert is_id_column(pd.Series(values, name=name)) == is_id


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer_id", format_values("C{:03}", CUSTOMER)),
        ("customer_id", np.repeat(np.arange(12), 60)),
        ("CLIENTNUM", 708_000_000 + RNG.permutation(900_000)[:200]),
        ("CLIENTNUM", 708_000_000 + SCATTERED[SHUFFLED]),
        ("CUSTNO", SHUFFLED),
        ("id_cliente", SHUFFLED),
        ("Customer", format_values("Firm {}", SHUFFLED)),
        ("ID", SHUFFLED),
        ("loan_id", SHUFFLED),
        ("用户ID", SHUFFLED),
        ("客户号", mask_one_cell(SHUFFLED)),
        ("姓名", format_values("张{}", SHUFFLED)),
        ("x", mask_one_cell(np.arange(200))),
        ("x", mask_one_cell(13_800_000_000 + RNG.permutation(200) * 977)),
        ("x", 13_800_000_001 + SCATTERED[SHUFFLED]),
        ("x", format_values("(415) 555-{:04}", SHUFFLED)),
        ("x", format_values("138****{:04}", SHUFFLED)),
        ("tel", format_values("382-{:04}", SHUFFLED)),
        ("x", format_values("person{}@example.com", SHUFFLED)),
        ("x", format_values("C{:03}", CUSTOMER)),
        ("x", format_values("{:032x}", SHUFFLED)),
        ("x", CUSTOMER),
    ],
)
def test_repeated_blank_and_contact_ids(name, values):
    assert is_id_column(pd.Series(values, name=name))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("region_code", format_values("R{:03}", CUSTOMER)),
        ("地区编码", 110_000 + SHUFFLED),
        ("product_id", SHUFFLED % 12),
        ("product_id", format_values("P{:07}", SHUFFLED)),
        ("zip", format_values("{:05}", SCATTERED[SHUFFLED])),
        ("x", format_values("{:05}", SCATTERED[SHUFFLED])),
        ("x", format_values("A{}", SHUFFLED)),
        ("customer_type_id", SHUFFLED % 30),
        ("customer_code", format_values("T{}", SHUFFLED % 12)),
        ("user_num", RNG.poisson(30, 3600)),
        ("num_accounts", SHUFFLED),
        ("customer_age", CUSTOMER),
        ("week", CUSTOMER),
        ("phone", format_values("Model {}", SHUFFLED)),
        ("income", 1_000_000_007 + SCATTERED[CUSTOMER]),
        ("x", (10_000 + SCATTERED[CUSTOMER]) * 1_000_000),
        ("x", 1_700_000_001 + SCATTERED[SHUFFLED]),
        ("x", format_values("{0}000-{0}999", SHUFFLED)),
        ("x", mask_one_cell(RNG.permutation(90_000)[:200])),
        ("customer_id", np.full(50, np.nan)),
    ],
)
def test_categories_and_amounts_are_not_ids(name, values):
    assert not is_id_column(pd.Series(values, name=name))
