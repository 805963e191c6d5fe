"""The methods as scikit-learn estimators. They accept DataFrames with text, categories, dates and missing values."""

from .scorecards import ScorecardClassifier, ScorecardRegressor
from .tree_classifiers import (
    C50Classifier,
    CARTClassifier,
    CHAIDClassifier,
    QUESTClassifier,
    SegmentClassifier,
    TextbookClassifier,
)
from .tree_regressors import CARTRegressor, CHAIDRegressor, SegmentRegressor

__all__ = [
    "C50Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "QUESTClassifier",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "SegmentClassifier",
    "SegmentRegressor",
    "TextbookClassifier",
]
