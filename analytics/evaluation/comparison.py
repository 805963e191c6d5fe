"""Cross-validation of every method on the same folds of the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple, Protocol

import pandas as pd

from ..core.progress import get_progress
from ..core.threads import map_in_parallel
from ..errors import DataError
from ..learners.registry import METHODS, Method
from ..learners.settings import ModelSettings
from ..learners.training import train_model
from ..messages import Message
from ..models.encoding import Cases
from .folds import (
    FoldScore,
    Measure,
    aggregate_scores,
    choose_measure,
    score_fold,
    select_folds,
    select_within_one_standard_error,
)
from .training_sample import sample_cases, scale_min_cases

MAX_TRAINING_ROWS = 100_000  # per fold; training every method on these takes about as long as one large tree


class MethodVariant(NamedTuple):
    """A method, as a tree or as a rule set."""

    method: Method
    rules: bool = False

    @classmethod
    def from_settings(cls, settings: ModelSettings) -> MethodVariant:
        return cls(settings.method, settings.rules and METHODS[settings.method].has_rules_and_boosting)

    def apply_to_settings(self, settings: ModelSettings) -> ModelSettings:
        """Return `settings` with this variant and without boosting."""
        return settings.but(method=self.method, rules=self.rules, trials=1)


# Ties keep this order, in which C5.0 and its relatives come first.
METHOD_VARIANTS = tuple(
    MethodVariant(method, rules)
    for method, spec in sorted(METHODS.items(), key=lambda item: not item[1].prunes_by_errors)
    for rules in ((False, True) if spec.has_rules_and_boosting else (False,))
)


@dataclass(frozen=True, eq=False)
class Comparison:
    entrants: tuple[MethodVariant, ...]  # best first
    # A row per variant: size, and accuracy, accuracy_error, auc, auc_error and capture, or r2, r2_error, mae and rmse
    table: pd.DataFrame
    measure: Measure  # the column that ranks them
    pick: int  # the index of the smallest within one standard error of the best
    folds: int
    rows: int  # the total of the test folds
    sample_rows: int | None  # the mean training rows per fold, if they are a sample
    refusals: Mapping[MethodVariant, Message]  # methods that cannot train on this table, and why
    weighted_variants: tuple[MethodVariant, ...]  # those with class weights

    @property
    def is_regression(self) -> bool:
        return self.measure == "r2"


def cross_validate_variants(
    cases: Cases, variant_settings: Mapping[MethodVariant, ModelSettings], positive: int
) -> Comparison:
    """Cross-validate the settings of each variant on `cases`. `positive` is the index of the class of interest.

    Where a fold has more than `MAX_TRAINING_ROWS` training rows, every variant trains on one sample of them.
    """
    folds = select_folds(cases, positive)
    samples = [sample_cases(cases.take(fold.train), MAX_TRAINING_ROWS) for fold in folds]
    tasks, start_counter = list(product(range(len(folds)), variant_settings)), count()
    refusals: dict[MethodVariant, DataError] = {}

    def run_task(task: tuple[int, MethodVariant]) -> FoldScore | None:
        index, variant = task
        sample = samples[index]
        get_progress().report(Message("Training each method on the same folds"), next(start_counter) / len(tasks))
        try:
            model = train_model(sample.cases, scale_min_cases(variant_settings[variant], sample.share)).model
        except DataError as error:
            refusals[variant] = error
            return None
        return score_fold(model, cases.take(folds[index].test), positive)

    scores: dict[MethodVariant, list[FoldScore]] = {variant: [] for variant in variant_settings}
    for (_, variant), score in zip(tasks, map_in_parallel(run_task, tasks), strict=True):
        if score:
            scores[variant].append(score)
    trained_variants = [variant for variant in variant_settings if variant not in refusals]
    if not trained_variants:
        raise next(iter(refusals.values()))
    table = pd.DataFrame([aggregate_scores(scores[variant]) for variant in trained_variants])
    measure = choose_measure(cases, variant_settings.values(), has_auc=bool(table.notna().all(axis=None)))
    table = table.sort_values(measure, ascending=False, kind="stable")
    is_sampled = any(sample.share < 1 for sample in samples)
    return Comparison(
        entrants=tuple(trained_variants[index] for index in table.index),
        table=table.reset_index(drop=True),
        measure=measure,
        pick=select_within_one_standard_error(
            *(table[name].tolist() for name in ("size", measure, f"{measure}_error"))
        ),
        folds=len(folds),
        rows=sum(len(fold.test) for fold in folds),
        sample_rows=sum(len(sample.cases) for sample in samples) // len(samples) if is_sampled else None,
        refusals={variant: refusals[variant].message for variant in variant_settings if variant in refusals},
        weighted_variants=tuple(variant for variant in trained_variants if variant_settings[variant].class_weight),
    )


class ComparedStudy(Protocol):
    @property
    def comparison(self) -> Comparison: ...


def compare_methods(study: ComparedStudy) -> Comparison:
    """Return every method's cross-validated metrics, best first.

    Args:
        study: A `Study`. It supplies the training rows and settings, and caches the result.
    """
    return study.comparison
