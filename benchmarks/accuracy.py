"""Agreement with Quinlan's C5.0, and ranking beside scikit-learn, out of fold: python -m benchmarks.accuracy DIRECTORY

Each Parquet table in DIRECTORY has the columns `target` and `fold`, and for each of `C50_SETTINGS` a column
`ref_<name>` with the out-of-fold predictions of R's C50. All other columns are inputs.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from analytics import C50Classifier, SegmentClassifier

C50_SETTINGS: frozendict[str, dict[str, Any]] = frozendict(
    tree={},
    tree_cf05={"prune_confidence": 0.95, "min_cases": 10},
    tree_plain={"group_categories": False, "global_pruning": False},
    winnow={"winnow": True},
    rules={"rules": True},
    cost4={},  # missing the minority class costs 4
    boost10={"trials": 10},
)


def select_inputs(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["target", "fold", *table.filter(regex="^ref_")])


def measure_agreement(table: pd.DataFrame, name: str) -> float:
    """Return the share of rows that the setting `name` predicts as the reference does."""
    inputs, target, settings = select_inputs(table), table["target"], C50_SETTINGS[name]
    if name == "cost4":
        settings = {"costs": {tuple(target.value_counts(ascending=True).index): 4}}
    match_count = 0
    for train, test in PredefinedSplit(table["fold"]).split():
        predicted = C50Classifier(**settings).fit(inputs.iloc[train], target.iloc[train]).predict(inputs.iloc[test])
        match_count += (predicted.astype(str) == table[f"ref_{name}"].iloc[test].to_numpy(str)).sum()
    return match_count / len(table)


def measure_aucs(table: pd.DataFrame) -> dict[str, float]:
    """Return each method's mean AUC over the folds of a two-class `table`."""
    inputs, target = select_inputs(table), table["target"].astype(str)
    one_hot = pd.get_dummies(inputs).to_numpy("float64", na_value=float("nan"))
    sizes = {"max_leaf_nodes": [4, 8, 16, 32, 64], "min_samples_leaf": [5, 0.02]}
    tuned_tree = GridSearchCV(
        DecisionTreeClassifier(criterion="entropy", random_state=0), sizes, scoring="roc_auc", cv=3
    )
    methods = {
        "C5.0 at its defaults": (C50Classifier(), inputs),
        "scikit-learn's tree, its size tuned by inner cross-validation": (tuned_tree, one_hot),
        "Segments": (SegmentClassifier(), inputs),
        "scikit-learn's gradient boosting": (HistGradientBoostingClassifier(random_state=0), one_hot),
    }

    def score_fold(estimator: Any, values: Any, actual: pd.Series) -> float:
        return roc_auc_score(actual == estimator.classes_[1], estimator.predict_proba(values)[:, 1])

    folds = PredefinedSplit(table["fold"])
    return {
        name: cross_val_score(estimator, values, target, scoring=score_fold, cv=folds).mean()
        for name, (estimator, values) in methods.items()
    }


def main(directory: str) -> None:
    tables = [pd.read_parquet(path) for path in sorted(Path(directory).glob("*.parquet"))]
    print("| C5.0 setting | Predictions equal to R's |\n|---|--:|")
    for name in C50_SETTINGS:
        shares = [measure_agreement(table, name) for table in tables if f"ref_{name}" in table]
        print(f"| {name} | {sum(shares) / len(shares):.1%} |", flush=True)
    aucs = pd.DataFrame([measure_aucs(table) for table in tables if table["target"].nunique() == 2])
    print(f"\n| Method, on {len(aucs)} two-class tables | Mean AUC |\n|---|--:|")
    for name, auc in aucs.mean().items():
        print(f"| {name} | {auc:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
