import numpy as np
import pandas as pd
import pytest

from analytics.tables.inference.targets import suggest_positive, suggest_target
from analytics.tables.readers.reading import read_table
from analytics.tables.samples import SAMPLES

RNG = np.random.default_rng(0)
FLAG, LEVELS, AMOUNT = RNG.integers(0, 2, 200), RNG.choice(list("abcde"), 200), RNG.normal(size=200)


@pytest.mark.parametrize(("sample", "positive"), list(zip(SAMPLES[:3], ["yes", "bad", "是"], strict=True)))
def test_suggestions_for_sample_datasets(sample, positive):
    frame = read_table(sample.path).frame
    assert suggest_target(frame) == sample.target
    assert suggest_positive(frame[sample.target]) == positive


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"a": FLAG, "b": FLAG, "c": FLAG}, "c"),
        ({"a": AMOUNT, "hasChurned": FLAG, "c": FLAG}, "hasChurned"),
        ({"是否违约": FLAG, "学历": LEVELS}, "是否违约"),
        ({"a": AMOUNT, "default": FLAG, "b": LEVELS, "y": FLAG}, "y"),
        ({"a": FLAG, "class": LEVELS}, "class"),
        ({"species": LEVELS, "mass": AMOUNT, "sex": FLAG}, "species"),
        ({"churn_rate": AMOUNT, "constant": FLAG * 0}, "churn_rate"),
        ({"constant": FLAG * 0}, None),
    ],
)
def test_suggested_target(columns, target):
    assert suggest_target(pd.DataFrame(columns)) == target


@pytest.mark.parametrize(
    ("name", "counts", "positive"),
    [
        ("x", {"a": 9, "b": 1}, "b"),
        ("x", {"bad": 6, "good": 4}, "bad"),
        ("churn", {"No": 3, "Yes": 7}, "Yes"),
        ("是否按期还款", {1: 6, 0: 4}, "0"),
        ("Lost_User", {0: 2, 1: 8}, "1"),
        ("is_churned", {False: 2, True: 8}, "True"),
        ("ISBAD", {0: 2, 1: 8}, "1"),
        ("bad_flag", {"N": 2, "Y": 8}, "Y"),
        ("bad_flag", {-1: 2, 1: 8}, "1"),
        ("是否流失", {"否": 2, "是": 8}, "是"),
        ("未来三个月是否坏账", {0: 2, 1: 8}, "1"),
        ("not_churned", {0: 8, 1: 2}, "0"),
        ("retained", {"no": 8, "yes": 2}, "no"),
        ("good_bad", {0: 2, 1: 8}, "0"),
        ("badge", {0: 2, 1: 8}, "0"),
        ("x", {0: 5, 1: 5}, "1"),
        ("x", {"未流失": 2, "流失": 8}, "流失"),
    ],
)
def test_suggested_class_of_interest(name, counts, positive):
    assert suggest_positive(pd.Series(np.repeat(list(counts), list(counts.values())), name=name)) == positive
