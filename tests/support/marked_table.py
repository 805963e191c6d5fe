"""A table whose identifying values all match `MARK`."""

import re

import numpy as np
import pandas as pd

MARK = re.compile(r"(?i)zqx\w|\b13,?977,?7\d")


def make_marked_table(random):
    """Return a churn table with 1 to 12 rows per customer, stray cells, and some of six identifying columns."""
    customer_count = int(random.integers(150, 400))
    customers = np.repeat(np.arange(customer_count), random.choice([1, 2, 6, 12]))
    words = ["".join(random.choice(list("abcdefghij"), 6)) for _ in range(customer_count)]
    is_monthly = random.random(customer_count) < 0.4
    identifying = {
        "contact": [f"zqx{word}@example.com" for word in words],
        "line": (13_977_700_000 + random.permutation(99_999)[:customer_count]).astype(str),
        "CLIENTNUM": [f"ZQX{index}" for index in range(customer_count)],
        "holder": [f"Zqx{word} {word[::-1].title()}" for word in words],
        "remark": [f"ask zqx{word}" if index % 8 == 0 else "none given" for index, word in enumerate(words)],
        "街道": [f"zqx{words[index // 2]}路" for index in range(customer_count)],
    }
    names = random.choice(list(identifying), random.integers(1, 5), replace=False).tolist()
    frame = pd.DataFrame({name: identifying[name] for name in names})
    frame["plan"] = np.where(is_monthly, "monthly", "yearly")
    frame["churn"] = np.where(random.random(customer_count) < np.where(is_monthly, 0.8, 0.1), "yes", "no")
    frame = frame.take(customers).reset_index(drop=True).astype(object)
    frame["fee"] = random.integers(10, 99, len(frame)).astype(object)
    frame["calls"] = random.poisson(3, len(frame))
    frame.loc[[3, 40], "fee"] = ["see zqxsmith", "call zqxlee"]
    frame.loc[int(random.integers(len(frame))), names] = None
    return frame
