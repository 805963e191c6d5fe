"""Main and usage tables whose keys differ in letter case, with each customer's total minutes according to pandas."""

from itertools import product

import numpy as np
import pandas as pd

TOTAL = "usage: total minutes"
CODES = [f"C{number:03}" for number in range(300)]
SALESFORCE_IDS = [f"0015000000Gv{''.join(letters)}" for letters in product("abcdefABCDEF", repeat=3)]


def create_main(keys):
    rows = np.arange(len(keys))
    return pd.DataFrame({"customer_id": keys, "age": rows % 37 + 20, "churn": np.where(rows % 3, "no", "yes")})


def create_usage(keys):
    return pd.DataFrame({"customer_id": keys * 2, "minutes": np.arange(2 * len(keys)) % 23 * 7 + 1})


def sum_minutes(main, usage, ignores_case):
    keys, usage_keys = (
        table["customer_id"].str.lower() if ignores_case else table["customer_id"] for table in (main, usage)
    )
    return keys.map(usage.groupby(usage_keys)["minutes"].sum()).fillna(0).tolist()


def create_history(keys):
    """Return six monthly rows for each of `keys`."""
    months = pd.date_range("2024-01-15", periods=6, freq=pd.DateOffset(months=1)).strftime("%Y-%m-%d")
    history = create_main(keys).merge(pd.Series(months, name="day"), how="cross")
    return history.assign(minutes=np.arange(len(history)) % 23 * 7 + 1)[["customer_id", "day", "minutes", "churn"]]


def convert_rows(table, step):
    """Return `table` with the key of every `step`-th row in lower case."""
    keys = table["customer_id"]
    return table.assign(customer_id=keys.mask(np.arange(len(table)) % step == 0, keys.str.lower()))


def create_case(main_keys, keys, ignores_case=True):
    main, usage = create_main(main_keys), create_usage(keys)
    return main, usage, sum_minutes(main, usage, ignores_case)


_LOWERCASE_CODES = [code.lower() for code in CODES]
_EMAILS = [f"{name}{number}@example.com" for number in range(100) for name in ("AnnLee", "bo", "Cy")]
_DISTINCT_IDS = list({key.lower(): key for key in np.random.default_rng(0).choice(SALESFORCE_IDS, 900)}.values())
CASES = {
    "codes": create_case(CODES, [*_LOWERCASE_CODES[:200], *CODES[150:], "x1"]),
    "all in another case": create_case(
        [f"Cust-{code}" for code in range(300)], [f"CUST-{code}" for code in range(300)]
    ),
    "main table in two cases": create_case([*_LOWERCASE_CODES[:150], *CODES[150:]], CODES),
    "one customer in two cases": create_case(["ab1", *CODES, "AB1"], [*_LOWERCASE_CODES, "AB1", "ab1", "Ab1"]),
    "duplicates in another case": create_case([*CODES, *_LOWERCASE_CODES[:20]], CODES),
    "emails": create_case(_EMAILS, [*_EMAILS, *map(str.lower, _EMAILS)]),
    "case-sensitive IDs": create_case(SALESFORCE_IDS[::5], SALESFORCE_IDS, ignores_case=False),
    "one of each set of IDs": create_case(list(map(str, _DISTINCT_IDS)), SALESFORCE_IDS, ignores_case=False),
}
