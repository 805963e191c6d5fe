"""A `Derivation` gives the training values on a raw new table."""

import pandas as pd
import pytest

from analytics import DataError, read_table
from analytics.tables.formulas.derivation import Derivation
from analytics.tables.prepare import prepare_columns
from tests.formulas.tables import create_preparation

TRAINING = """fee;rate;joined;is_vip;plan;zip
1.200,50;12%;31/01/2024;1;gold;010
999;5%;02/03/2024;0;basic;020
"""
FORMULAS = {
    "cost": "fee * rate",
    "month": "MONTH(joined)",
    "bonus": "is_vip * 2",
    "label": "CONCAT(plan, '-', zip)",
    "double": "cost * 2",
}


@pytest.fixture
def derivation(tmp_path):
    header, *lines = TRAINING.splitlines()
    (path := tmp_path / "training.csv").write_text("\n".join([header, *lines * 20]))
    preparation = create_preparation(**FORMULAS).changing("fee", "plan", missing_codes=["999"])
    return prepare_columns(read_table(path).frame, None, preparation).derivation


def list_rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_other_spellings_give_the_same_values(derivation):
    frame = pd.DataFrame(
        {
            " FEE": ["1.200,50", "999,0", "3,5", "N/A"],
            "Rate": ["12 %", "5%", "10", "1"],
            "JOINED": ["2024-01-31", "02/03/2024", "5 Jun 2024", None],
            "Is_VIP": ["Yes", "0", "TRUE", "否"],
            "Plan": [" GOLD ", "999.0", " Platinum ", "N/A"],
            "ZIP": [10, 20, 30, None],
        },
        index=[7, 7, 3, 1],
    )
    stored = Derivation.model_validate_json(derivation.model_dump_json())
    assert list_rows(stored.apply(frame)[list(FORMULAS)]) == [
        [14406.0, 1.0, 2.0, "gold-010", 28812.0],
        [None, 3.0, 0.0, "-020", None],
        [35.0, 6.0, 2.0, "Platinum-30", 70.0],
        [None, None, 0.0, "-", None],
    ]


def test_a_column_with_the_name_of_a_formula_does_not_override_it(derivation):
    frame = pd.DataFrame({"fee": [2.0], "rate": [3.0], "COST": [100.0], "double": [100.0]})
    applied = derivation.restrict(["double"]).apply(frame)
    assert applied.to_dict("records") == [{"fee": 2.0, "rate": 3.0, "cost": 6.0, "double": 12.0}]


def test_a_restricted_derivation_needs_only_its_own_columns(derivation):
    restricted = derivation.restrict(["double", "plan"])
    assert (restricted.names, [field.name for field in restricted.sources]) == (("cost", "double"), ["fee", "rate"])
    assert derivation.restrict(["plan"]) == Derivation()
    with pytest.raises(DataError, match=r"lacks .*rate"):
        restricted.apply(pd.DataFrame({"fee": [1]}))


def test_an_empty_table_gives_empty_columns(derivation):
    frame = pd.DataFrame(columns=[field.name for field in derivation.sources])
    assert derivation.apply(frame).shape == (0, len(frame.columns) + len(FORMULAS))
