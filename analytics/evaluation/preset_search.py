"""Choosing C5.0's presets by cross-validation within the training rows."""

from dataclasses import dataclass, replace
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..core.progress import get_progress
from ..core.threads import map_in_parallel
from ..learners.base import Learner
from ..learners.missing_tests import select_missing_fields
from ..learners.presets import Presets
from ..learners.settings import StudySettings
from ..learners.training import create_learner, train_model
from ..models.encoding import Cases
from ..tables.stratification import assign_folds
from .ranking import Ranking
from .weak_fields import find_weak_fields

MIN_ROWS = 100  # fewer rows cannot tell the candidates apart
MAX_CLASSES = 100  # no tree for more classes is small enough to read
MAX_LEAVES = 32  # or two per class, if that is more
# Of the training rows. C5.0 splits on a field only if two categories each have that many, hence the last share.
MIN_CASES_SHARES = (0.08, 0.05, 0.03, 0.02, 0.01, 0.005, 0.001)
# The rows that one candidate trains on, summed over its folds. A wide table gets fewer, down to `MIN_BUDGET_ROWS`.
MIN_BUDGET_ROWS, MAX_BUDGET_ROWS, MAX_BUDGET_VALUES = 4_000, 16_000, 320_000
MAX_FOLDS = 5
MAX_SCORED_CLASSES = 20  # the most frequent ones
MIN_Z_SCORE = 1.645  # of the AUC above 0.5
SEED = 2  # differs from that of `folds`, so that no later comparison repeats the folds that chose the presets

# What a less readable candidate must gain in AUC.
LEAF_PENALTY = 0.0003
BALANCE_PENALTY = 0.002  # balancing lowers the accuracy
WEAK_FIELD_PENALTY = 0.02  # a split on such a field is a long list of categories


class Candidate(NamedTuple):
    is_balanced: bool
    min_cases_share: float
    global_pruning: bool | None  # None with balanced classes, where C5.0 skips it
    weak_fields: tuple[str, ...]

    def to_presets(self, row_count: int) -> Presets:
        min_cases = max(2, round(self.min_cases_share * row_count))
        return Presets(self.is_balanced, min_cases, self.global_pruning, self.weak_fields)


class CandidateScore(NamedTuple):
    merit: float  # the mean AUC less the penalties; if that AUC could be chance, minus the leaf count
    leaf_count: float


@dataclass(frozen=True, eq=False)
class PresetSearch:
    presets: Presets
    beats_chance: bool  # otherwise the presets are those of the smallest tree
    learner: Learner  # already grown on all the training rows, with `presets` and otherwise default settings


def get_leaf_limit(cases: Cases) -> int:
    """Return the most leaves that a default tree for `cases` may have."""
    return max(MAX_LEAVES, 2 * cases.class_count)


def _sample_cases(cases: Cases, row_count: int) -> Cases:
    """Return about `row_count` seeded rows. A rare class is oversampled, and weighted back to its true share."""
    if len(cases) <= row_count:
        return cases
    counts = np.maximum(np.bincount(cases.labels), 1)
    rates = np.clip(row_count / (5 * len(counts) * counts), row_count / len(cases), 1)
    rows = np.flatnonzero(np.random.default_rng(SEED).random(len(cases)) < rates[cases.labels])
    sample = replace(cases.take(rows), table_row_count=len(cases))
    if rates.min() == rates.max():
        return sample
    return replace(sample, weights=(1 if sample.weights is None else sample.weights) / rates[sample.labels])


def _create_folds(cases: Cases) -> list[tuple[Cases, Cases]]:
    """Return the training and test cases of each fold in which both have several classes."""
    budget = int(np.clip(MAX_BUDGET_VALUES // len(cases.fields), MIN_BUDGET_ROWS, MAX_BUDGET_ROWS))
    sample = _sample_cases(cases, budget)
    fold_count = int(np.clip(1 + budget // len(sample), 2, MAX_FOLDS))
    numbers = assign_folds(sample.labels, fold_count, SEED, sample.groups)
    folds = [
        (sample.take(np.flatnonzero(numbers != number)), sample.take(np.flatnonzero(numbers == number)))
        for number in range(fold_count)
    ]
    return [fold for fold in folds if all(np.count_nonzero(np.bincount(part.labels)) > 1 for part in fold)]


def _score_settings(train: Cases, test: Cases, settings: StudySettings) -> tuple[float, float, int]:
    """Train on `train`. Return the AUC on `test` and its variance, averaged over the classes, and the leaf count."""
    get_progress().check_cancelled()
    model = train_model(train, settings).model
    probabilities, counts = model.predict(test.inputs).probabilities, np.bincount(test.labels)
    class_count = 1 if test.class_count == 2 else min(np.count_nonzero(counts), MAX_SCORED_CLASSES)
    labels = np.argsort(-counts, kind="stable")[:class_count]
    rankings = [Ranking.from_scores(probabilities[:, label], test.labels == label, test.groups) for label in labels]
    auc, variance = np.mean([(ranking.auc, ranking.auc_variance) for ranking in rankings], axis=0).tolist()
    return auc, variance, model.size


def _sort_candidates(scores: dict[Candidate, CandidateScore]) -> list[Candidate]:
    """Return the best last. On a tie the later one wins: its lower minimum size leaves the size control more range."""
    return sorted(scores, key=lambda candidate: scores[candidate].merit)


def _score_candidates(
    cases: Cases, folds: list[tuple[Cases, Cases]], settings: StudySettings
) -> dict[Candidate, CandidateScore]:
    """Score each class balance at each minimum size, then vary the global pruning and the fields of the best."""
    scores: dict[Candidate, CandidateScore] = {}
    weak_fields = find_weak_fields(cases)

    def add_score(candidate: Candidate) -> CandidateScore:
        def score_fold(fold: tuple[Cases, Cases]) -> tuple[float, float, int]:
            return _score_settings(*fold, candidate.to_presets(len(fold[0])).apply_to(settings, {}, ()))

        auc, variance, leaf_count = np.mean(map_in_parallel(score_fold, folds), axis=0).tolist()
        penalty = LEAF_PENALTY * leaf_count + BALANCE_PENALTY * candidate.is_balanced
        penalty += WEAK_FIELD_PENALTY * (candidate.weak_fields != weak_fields)
        beats_chance = auc - 0.5 > MIN_Z_SCORE * sqrt(variance / len(folds))
        scores[candidate] = CandidateScore(auc - penalty if beats_chance else -leaf_count, leaf_count)
        return scores[candidate]

    def get_best_candidate() -> Candidate:
        return _sort_candidates(scores)[-1]

    def add_each_size(is_balanced: bool) -> None:
        for share in MIN_CASES_SHARES:
            candidate = Candidate(is_balanced, share, None if is_balanced else False, weak_fields)
            if add_score(candidate).leaf_count > get_leaf_limit(cases):
                break

    add_each_size(is_balanced=False)
    add_score(get_best_candidate()._replace(global_pruning=True))
    add_each_size(is_balanced=True)
    if weak_fields:  # a field that is weak alone can matter together with another
        add_score(get_best_candidate()._replace(weak_fields=()))
    return scores


def search_presets(cases: Cases, settings: StudySettings) -> PresetSearch | None:
    """Return the presets with the best cross-validated AUC, among those whose tree is within `get_leaf_limit`.

    Return None if `cases` have too few rows or too many classes. `settings` are the defaults to add presets to.
    """
    if len(cases) < MIN_ROWS or cases.class_count > MAX_CLASSES or not (folds := _create_folds(cases)):
        return None
    fold_settings = settings.but(missing_fields=select_missing_fields(cases, settings), short_thresholds=False)
    scores = _score_candidates(cases, folds, fold_settings)
    pending = _sort_candidates(scores)
    while True:
        # The folds only estimate the size, so it is checked on all the rows.
        candidate = pending.pop()
        presets = candidate.to_presets(len(cases))
        learner = create_learner(cases, presets.apply_to(settings, {}, ()))
        leaf_count = learner.fit(None).model.size
        if is_too_large := leaf_count > get_leaf_limit(cases):
            pending = [
                other
                for other in pending
                if other.is_balanced != candidate.is_balanced or other.min_cases_share > candidate.min_cases_share
            ]
        beats_chance = scores[candidate].merit > 0
        if not pending or not (is_too_large or (beats_chance and leaf_count == 1)):
            return PresetSearch(presets, beats_chance, learner)
