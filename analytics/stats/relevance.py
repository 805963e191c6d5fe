"""One field's relation to the target: the standard significance test, and an effect size comparable across fields."""

from dataclasses import dataclass, replace
from math import nan, sqrt

import numpy as np
from scipy import special

from ..core.arrays import Floats, Mask
from ..errors import DataError
from .anova import FTest, SumsOfSquares
from .binning import bin_field, estimate_design_effects
from .bins.tally import BinTally
from .clustering import RowPairs
from .contingency import ContingencyTable
from .correlation import Correlation, compute_pearson
from .rank_test import GroupScores, ScoredTarget
from .significance import compute_corrected_effect
from .summary import FieldSummary
from .target_proxy import check_proxy
from .variables import CategoricalVariable, NumericVariable, Variable

_MIN_LEAK_PHI = 0.99  # the correlation from which a value of the field is a proxy for a class

CHI_SQUARE, ANOVA, CORRELATION, NOT_TESTABLE = "chi-square", "ANOVA", "correlation", "not testable"


@dataclass(frozen=True)
class Relevance:
    # The standard test, on the rows that have a value
    test: str = NOT_TESTABLE
    statistic: float = nan
    p_value: float = nan
    is_p_reliable: bool = False  # each category has enough rows for the approximation behind `p_value`
    design_effect: float = 1.0  # by which a customer's repeated rows inflate the statistic; it is divided out
    # On bins or categories, with missing as one more
    effect: float = 0.0
    information_value: float = nan
    binned_p: float = nan  # without missing rows; conservative, and sensitive to nonlinear relations
    missing_effect: float = 0.0
    missing_p: float = nan
    is_target_proxy: bool = False
    is_missingness_proxy: bool = False  # it is a proxy by which rows are missing, not by its values
    has_disjoint_ranges: bool = False  # the classes' ranges, or a numeric target's ranges by bin, do not overlap
    # The rate of the rarer of two classes, or a numeric target's mean: in the most frequent category, and in the others
    rate_in_mode: float = nan
    rate_outside_mode: float = nan


def _compute_class_effect(table: ContingencyTable, design_effect: float) -> float:
    if not table.dof:
        return 0.0
    explained = table.pearson / table.total / (table.shape[1] - 1)
    return compute_corrected_effect(explained, table.total / design_effect, table.shape[0])


def _compute_conservative_p(table: ContingencyTable, design_effect: float) -> float:
    """Return the p-value of the smaller of Pearson's statistic and the likelihood ratio, over `design_effect`.

    With small counts each of the two is inflated, in different cases.
    """
    if not table.dof:
        return nan
    return float(special.chdtrc(table.dof, min(table.pearson, table.likelihood_ratio) / design_effect))


def _to_binary_counts(table: ContingencyTable) -> Floats:
    counts = np.zeros((len(table.row_totals), 2))
    counts[table.rows, table.columns] = table.counts
    return counts


def _is_target_proxy(table: ContingencyTable, is_single_value: Mask) -> bool:
    """Return whether single values of the field, or its missingness, identify all classes but at most one."""
    if not table.dof:
        return False
    matched_classes = table.columns[(table.compute_phi() >= _MIN_LEAK_PHI) & is_single_value[table.rows]]
    return len(set(matched_classes.tolist())) >= table.shape[1] - 1


def _has_disjoint_ranges(values: Floats, labels: np.ndarray, table: ContingencyTable) -> bool:
    if table.shape[1] < 2 or len(table.counts) >= sum(table.shape):  # too many bins hold several classes
        return False
    low, high = np.full((2, len(table.column_totals)), [[np.inf], [-np.inf]])
    np.minimum.at(low, labels, values)
    np.maximum.at(high, labels, values)
    order = np.argsort(low)[: table.shape[1]]
    return bool((high[order[:-1]] < low[order[1:]]).all())


def _measure_class_relevance(
    field: Variable, summary: FieldSummary, target: CategoricalVariable, pairs: RowPairs | None
) -> Relevance:
    codes, is_single_value = bin_field(field, summary)
    correlation = pairs.compute_agreement(target.codes) if pairs else 0.0
    design_effect, missing_design_effect = estimate_design_effects(codes, field, correlation, pairs).tolist()
    table = ContingencyTable.from_codes(codes, target.codes)
    present_rows = table.drop_row(0) if summary.present_count < summary.row_count else table
    result = Relevance(
        design_effect=design_effect,
        effect=_compute_class_effect(table, design_effect),
        binned_p=_compute_conservative_p(present_rows, design_effect),
        is_target_proxy=_is_target_proxy(table, is_single_value),
    )
    if present_rows is not table:
        missingness = table.collapse_other_rows(0)
        result = replace(
            result,
            missing_effect=_compute_class_effect(missingness, missing_design_effect),
            missing_p=_compute_conservative_p(missingness, missing_design_effect),
        )
    if len(target.levels) == 2:
        counts = _to_binary_counts(table)
        result = replace(result, information_value=BinTally(counts.sum(axis=1), counts[:, 1], True).information_value)
        if summary.distinct_count > 1 and is_single_value.all():
            mode_counts, rare_class = counts[1 + summary.counts.argmax()], target.counts.argmin()
            other_counts = counts[1:].sum(axis=0) - mode_counts
            result = replace(
                result,
                rate_in_mode=mode_counts[rare_class] / mode_counts.sum(),
                rate_outside_mode=other_counts[rare_class] / other_counts.sum(),
            )
    if not present_rows.dof:
        return result
    if isinstance(field, CategoricalVariable):
        return _add_chi_square(result, present_rows, not present_rows.is_sparse, design_effect)
    values, labels = field.values, target.codes
    if summary.present_count < summary.row_count:
        present = codes > 0
        values, labels = values[present], labels[present]
    result = replace(result, has_disjoint_ranges=_has_disjoint_ranges(values, labels, present_rows))
    is_p_reliable = summary.mode_share <= 0.9
    if _is_flag(field, summary):
        return _add_chi_square(result, present_rows, is_p_reliable, design_effect)
    return _add_anova(result, SumsOfSquares.from_values(values, labels), is_p_reliable, design_effect)


def _is_flag(field: NumericVariable, summary: FieldSummary) -> bool:
    return summary.distinct_count == 2 and not field.is_date


def _add_chi_square(result: Relevance, table: ContingencyTable, is_p_reliable: bool, design_effect: float) -> Relevance:
    statistic = table.pearson / design_effect
    p_value = float(special.chdtrc(table.dof, statistic))
    return replace(result, test=CHI_SQUARE, statistic=statistic, p_value=p_value, is_p_reliable=is_p_reliable)


def _add_anova(result: Relevance, sums: SumsOfSquares, is_p_reliable: bool, design_effect: float) -> Relevance:
    test = sums.test
    if np.isnan(test.statistic):
        return result
    test = test.deflate(design_effect)
    return replace(result, test=ANOVA, statistic=test.statistic, p_value=test.p_value, is_p_reliable=is_p_reliable)


def _add_correlation(
    result: Relevance, field: NumericVariable, target: NumericVariable, design_effect: float
) -> Relevance:
    try:
        test = Correlation.from_variables(field, target)
    except DataError:
        return result
    p_value = FTest(test.statistic**2, 1, test.dof).deflate(design_effect).p_value
    return replace(result, test=CORRELATION, statistic=test.r, p_value=p_value)


@np.errstate(over="ignore", invalid="ignore")
def _add_mode_means(result: Relevance, values: Floats, codes: np.ndarray, summary: FieldSummary) -> Relevance:
    """Add the mean of `values` in the most frequent of the single-valued bins `codes`, and in the others."""
    sums, mode = np.bincount(codes, values)[1:], summary.counts.argmax()
    other_mean = np.delete(sums, mode).sum() / (summary.present_count - summary.counts[mode])
    return replace(result, rate_in_mode=sums[mode] / summary.counts[mode], rate_outside_mode=other_mean)


def _measure_numeric_relevance(
    field: Variable, summary: FieldSummary, target: ScoredTarget, pairs: RowPairs | None
) -> Relevance:
    """Measure `field` on the target's scores. One extreme value can decide the standard test, so it is only shown."""
    binned = bin_field(field, summary)
    codes, is_numeric = binned.codes.astype(np.intp, copy=False), isinstance(field, NumericVariable)
    correlation = pairs.compute_correlation(target.scores) if pairs else 0.0
    design_effect, missing_design_effect = estimate_design_effects(codes, field, correlation, pairs).tolist()
    all_rows = GroupScores.from_codes(codes, target)
    present_rows, has_missing = all_rows.drop_missing(), summary.present_count < summary.row_count
    present = codes > 0 if has_missing else slice(None)
    result = Relevance(
        design_effect=design_effect,
        effect=all_rows.compute_effect(design_effect),
        binned_p=present_rows.compute_p(design_effect, with_trend=is_numeric),
        **check_proxy(field, binned, all_rows, target)._asdict(),
    )
    if has_missing:
        missingness = all_rows.collapse_present()
        result = replace(
            result,
            missing_effect=missingness.compute_effect(missing_design_effect),
            missing_p=missingness.compute_p(missing_design_effect),
        )
    if summary.distinct_count > 1 and summary.mode_share > 0.5 and binned.is_single_value.all():
        result = _add_mode_means(result, target.values, codes, summary)
    if isinstance(field, CategoricalVariable) or _is_flag(field, summary):
        sums = SumsOfSquares.from_values(target.values[present], codes[present])
        return _add_anova(result, sums, False, design_effect)
    result = _add_correlation(result, field, target.variable, design_effect)
    if result.test == NOT_TESTABLE:
        return result
    # Few bins understate a linear relation, which explains r² of the variance with one parameter.
    explained = compute_pearson(field.values[present], target.scores[present]) ** 2
    linear_effect = compute_corrected_effect(explained, summary.present_count / design_effect, 2)
    return replace(result, effect=max(result.effect, linear_effect * sqrt(present_rows.total / all_rows.total)))


def measure_relevance(
    field: Variable, summary: FieldSummary, target: CategoricalVariable | ScoredTarget, pairs: RowPairs | None = None
) -> Relevance:
    """Measure `field` against `target`, which has no missing values.

    With `pairs`, the tests are corrected for a customer's repeated rows.
    """
    if not summary.distinct_count:
        return Relevance()
    if isinstance(target, CategoricalVariable):
        return _measure_class_relevance(field, summary, target, pairs)
    return _measure_numeric_relevance(field, summary, target, pairs)
