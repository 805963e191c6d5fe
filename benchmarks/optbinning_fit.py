"""Time optbinning's scorecard, in its own environment: optbinning_fit.py TRAINING.csv TEST.csv. Prints JSON."""

import json
import sys

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from timing import measure_duration

FIELD_COUNT = 12  # those with the highest information value


def main(training_path: str, test_path: str) -> None:
    inputs, test_inputs = pd.read_csv(training_path), pd.read_csv(test_path)
    target, test_target = (inputs.pop("target") == "yes").astype(int), test_inputs.pop("target") == "yes"
    binning = BinningProcess(
        list(inputs),
        categorical_variables=list(inputs.select_dtypes(exclude="number")),
        selection_criteria={"iv": {"strategy": "highest", "top": FIELD_COUNT}},
    )
    scorecard = Scorecard(binning, LogisticRegression())
    duration = measure_duration(lambda: scorecard.fit(inputs, target))
    auc = roc_auc_score(test_target, scorecard.predict_proba(test_inputs)[:, 1])
    print(json.dumps([len(scorecard.table()), auc, *duration]))


if __name__ == "__main__":
    main(*sys.argv[1:])
