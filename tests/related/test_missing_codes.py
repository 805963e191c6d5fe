"""Missing codes in a related table stay out of its summaries."""

import numpy as np
import pandas as pd
import pytest

from analytics.tables.related.edits import set_missing_codes
from analytics.tables.related.missing_codes import propose_missing_codes

CUSTOMERS = {"customer_id": range(200), "churn": ["yes", "no"] * 100}


def create_usage(code):
    rng = np.random.default_rng(0)
    minutes = rng.integers(0, 300, 2_000)
    return pd.DataFrame({"customer_id": rng.integers(0, 200, 2_000), "minutes": np.where(minutes % 9, minutes, code)})


def assert_means_equal(study, usage):
    expected = usage.groupby("customer_id")["minutes"].mean().reindex(range(200))
    np.testing.assert_allclose(study.table.frame["usage: mean minutes"], expected, atol=1e-6)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("code", [-999, 99_999])
def test_nines_are_missing_by_default(request, create_study, code, is_streamed):
    if is_streamed:
        request.getfixturevalue("small_batches")
    study = create_study(CUSTOMERS, {"usage": (usage := create_usage(code))})
    assert_means_equal(study, usage.replace({"minutes": code}, np.nan))
    assert f"In minutes, these values count as missing: {code}." in map(str, study.join_reports[0].notes)


@pytest.mark.parametrize(("code", "codes"), [(-999, []), (777, ["777"])])
def test_declared_codes_replace_the_proposal(create_study, code, codes):
    study = create_study(CUSTOMERS, {"usage": (usage := create_usage(code))})
    assert len(study.table.frame) == 200
    recipe = set_missing_codes(study.analysis.recipe, "usage", "minutes", codes)
    expected = usage.replace({"minutes": code}, np.nan) if codes else usage
    assert_means_equal(study.under(study.analysis.but(recipe=recipe)), expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 5, -9999, -9998], ("-9999", "-9998")),
        ([10, 20, -999, -15], ()),  # refunds
        ([-999, -999], ()),
        ([9, 19, 29, 999, 999], ()),  # a price list
        ([*range(500), 999, 999], ()),
        ([*range(50), 999], ()),
        ([np.nan], ()),
    ],
)
def test_only_isolated_nines_are_proposed(values, expected):
    assert propose_missing_codes(np.array(values, float)) == expected
