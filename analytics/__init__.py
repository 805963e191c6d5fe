"""Ponkan's library: tables, screening, decision trees, rules, evaluation and exports.

Names load on first use, so that the command line and the first page start quickly.
"""

lazy from .database_scoring.writing import score_table
lazy from .errors import DataError
lazy from .estimators import (
    C50Classifier,
    CARTClassifier,
    CARTRegressor,
    CHAIDClassifier,
    CHAIDRegressor,
    QUESTClassifier,
    ScorecardClassifier,
    ScorecardRegressor,
    SegmentClassifier,
    SegmentRegressor,
    TextbookClassifier,
)
lazy from .export.model_file import load_model
lazy from .models.model import Model
lazy from .policy.frames import evaluate_rules
lazy from .policy.search.frames import search_rules
lazy from .stats.anova import anova
lazy from .stats.chi_square import chi_square
lazy from .stats.correlation import correlation
lazy from .stats.screening import screen
lazy from .study.analysis import Analysis
lazy from .study.database_tables import read_database
lazy from .study.study import Study
lazy from .tables.readers.reading import read_table

__all__ = [
    "Analysis",
    "C50Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "DataError",
    "Model",
    "QUESTClassifier",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "SegmentClassifier",
    "SegmentRegressor",
    "Study",
    "TextbookClassifier",
    "anova",
    "chi_square",
    "correlation",
    "evaluate_rules",
    "load_model",
    "read_database",
    "read_table",
    "score_table",
    "screen",
    "search_rules",
]
