"""The methods besides C5.0, beside scikit-learn's trees: python -m benchmarks.methods [ROWS ...]"""

import sys
from functools import partial

import pandas as pd
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

import analytics

from .tables import make_mixed_table, make_numeric_table
from .timing import measure_duration

CLASSIFIERS = ("TextbookClassifier", "SegmentClassifier", "CHAIDClassifier", "CARTClassifier", "QUESTClassifier")
REGRESSORS = ("SegmentRegressor", "CHAIDRegressor", "CARTRegressor")


def compare_estimators(inputs: pd.DataFrame, reference: BaseDecisionTree, names: tuple[str, ...]) -> None:
    """All at their defaults, from a DataFrame, with any inner cross-validation. scikit-learn gets category codes."""
    codes = inputs.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    target, target_codes, rows = inputs.pop("target"), codes.pop("target"), len(inputs)
    reference_wall, reference_cpu = measure_duration(partial(reference.fit, codes, target_codes))
    leaf_count = reference.get_n_leaves()
    print(
        f"| {rows:,} | {type(reference).__name__} | {leaf_count:,} | {reference_wall:.3f} | {reference_cpu:.3f} | | |"
    )
    for name in names:
        estimator = getattr(analytics, name)()
        wall, cpu = measure_duration(partial(estimator.fit, inputs, target))
        ratios = f"{reference_wall / wall:.1f} | {reference_cpu / cpu:.1f}"
        print(f"| {rows:,} | {name} | {estimator.size_} | {wall:.3f} | {cpu:.3f} | {ratios} |", flush=True)


def main(*sizes: int) -> None:
    print("| rows × 20 | method | leaves | seconds | CPU seconds | times faster | in CPU time |")
    print("|---|---|---|---|---|---|---|")
    for rows in sizes or (5_600, 100_000):
        compare_estimators(make_mixed_table(rows), DecisionTreeClassifier(random_state=0), CLASSIFIERS)
        compare_estimators(make_numeric_table(rows), DecisionTreeRegressor(random_state=0), REGRESSORS)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
