"""Selects the significance test for two fields from their types."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..core.time_units import SECONDS_PER_DAY
from .anova import Anova
from .chi_square import ChiSquare
from .correlation import Correlation
from .significance import validate_significance
from .variables import CategoricalVariable, NumericVariable, Variable, get_column, to_tested_variable

PairTest = ChiSquare | Anova | Correlation


def convert_dates_to_days(field: Variable) -> Variable:
    """Convert a date `field` to days since the start of its first year, so that its statistics are readable."""
    if isinstance(field, CategoricalVariable) or not field.is_date or not field.present.any():
        return field
    year = np.datetime64(int(np.floor(np.nanmin(field.values))), "s").astype("datetime64[Y]")
    days = field.values / SECONDS_PER_DAY - year.astype("datetime64[D]").astype(np.int64)
    return NumericVariable(field.name, days, origin=str(year.astype("datetime64[D]")))


def run_pair_test(
    frame: pd.DataFrame, first: str, second: str, significance: float = 0.05, get_label: Callable[[str], str] = str
) -> PairTest:
    """Test `first` and `second`: chi-square if both are categorical, correlation if both numeric, else ANOVA.

    A number with two values, such as a 0/1 flag, is categorical. The result names the fields by `get_label`.
    """
    level = validate_significance(significance)
    first_variable, second_variable = (
        convert_dates_to_days(to_tested_variable(get_column(frame, name).rename(get_label(name))))
        for name in (first, second)
    )
    if isinstance(first_variable, CategoricalVariable):
        return (
            ChiSquare.from_variables(first_variable, second_variable, level)
            if isinstance(second_variable, CategoricalVariable)
            else Anova.from_variables(second_variable, first_variable, level)
        )
    return (
        Anova.from_variables(first_variable, second_variable, level)
        if isinstance(second_variable, CategoricalVariable)
        else Correlation.from_variables(first_variable, second_variable, level)
    )
