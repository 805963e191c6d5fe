"""The exhaustive and the beam traversal of the search space. Both return the candidates for selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
lazy from scipy import special

from ...core.arrays import Floats, Indices, Mask
from ...core.progress import get_progress
from ...core.threads import get_thread_count, map_in_parallel
from ...messages import Message
from .bitsets import measure_pairs
from .extension import extend_rules
from .settings import MAX_CONDITIONS
from .space import SearchSpace

RULE_SIGNIFICANCE = 0.05  # shared by all rules
CONDITION_SIGNIFICANCE = 0.005  # shared by all conditions. It is lower, since each of many rules may gain one
MAX_EXHAUSTIVE_OPERATIONS = 1.5e9
MAX_EXHAUSTIVE_RULES = 5e7
MIN_BEAM_WIDTH, MAX_BEAM_WIDTH = 40, 400
_BEAM_CELLS = 80_000_000  # the beam's width times the table's cells
_REFINEMENT_ROUNDS = 2
_MAX_BATCH_EXTENSIONS, _MAX_BATCH_CELLS = 400_000, 200_000_000


def compute_critical_values(significance: float, log_weights: Floats) -> Floats:
    """Return the squared normal quantile of a one-sided test at `significance` times each weight."""
    return special.ndtri_exp(np.log(significance) + log_weights) ** 2


@dataclass(frozen=True, eq=False)
class Candidates:
    rules: Indices  # [rules, 3]
    row_counts: Indices
    level_sums: Indices

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, selection: Indices | Mask) -> Self:
        return type(self)(self.rules[selection], self.row_counts[selection], self.level_sums[selection])


class Traversal:
    """The traversals of `space`, for rules of up to `max_conditions` that match `min_rows` to `max_rows` rows.

    Before the exact tests of the selection, each comparison must reach half its critical value in the score statistic,
    which is quick to compute. For classes that loses no rule, since G is at most twice Pearson's chi-square.
    """

    def __init__(self, space: SearchSpace, max_conditions: int, min_rows: int, max_rows: int) -> None:
        self._space, self._max_conditions, self._min_rows, self._max_rows = space, max_conditions, min_rows, max_rows
        self._base, self._variance = float(space.levels.mean()), float(space.levels.var())
        self._root = np.full((1, 2), space.padding)
        self.critical_values = compute_critical_values(CONDITION_SIGNIFICANCE, space.log_priors)
        self.beam_width = int(np.clip(_BEAM_CELLS // space.bins.size, MIN_BEAM_WIDTH, MAX_BEAM_WIDTH))

    def compute_rule_critical_values(self, rules: Indices) -> Floats:
        """Return the Bonferroni critical values. Each length has an equal share of the significance level."""
        orderings = special.factorial(np.arange(MAX_CONDITIONS + 1))[self._count_conditions(rules)]
        log_weights = self._space.log_priors[rules].sum(axis=1) + np.log(orderings / self._max_conditions)
        return compute_critical_values(RULE_SIGNIFICANCE, np.minimum(log_weights, 0))

    def _count_conditions(self, rules: Indices) -> Indices:
        return (rules != self._space.padding).sum(axis=1)

    def _measure_pairs(self, pairs: Indices) -> Floats:
        space = self._space
        indices, keys = pd.factorize(pairs[:, 0] * len(space.fields) + pairs[:, 1])
        distinct = np.column_stack(np.divmod(keys, len(space.fields)))
        return measure_pairs(distinct, space.bitsets, space.level_planes, space.square_planes)[:, indices]

    def _extend_rules(
        self,
        parents: Indices,
        is_exhaustive: bool,
        max_rows: int,
        shares: tuple[float, float],
        is_screened: bool = True,
    ) -> Candidates:
        """Return the extensions of `parents`, and report progress from the first of `shares` to the second."""
        space, progress = self._space, get_progress()
        min_scores = self.critical_values / 2 * is_screened
        batch_size = min(_MAX_BATCH_EXTENSIONS // space.padding, _MAX_BATCH_CELLS // space.bins.size)
        batch_size = max(1, min(batch_size, len(parents) // (2 * get_thread_count())))

        def extend_batch(start: int) -> Candidates:
            progress.report(Message("Searching for rules"), float(np.interp(start, (0, len(parents)), shares)))
            batch = np.ascontiguousarray(parents[start : start + batch_size])
            found = extend_rules(batch, space, min_scores, self._base, self._min_rows, max_rows, is_exhaustive)
            return Candidates(np.sort(np.column_stack([batch[found[:, 0]], found[:, 1]])), *found[:, 2:].T)

        return Candidates.concatenate(map_in_parallel(extend_batch, range(0, max(1, len(parents)), batch_size)))

    def _screen_conditions(self, candidates: Candidates, positions: Sequence[int]) -> Candidates:
        """Return the `candidates` whose conditions at `positions` each raise the mean of the other conditions' rows."""
        for position in positions:
            conditions, counts = candidates.rules[:, position], candidates.row_counts
            outer_counts, sums, squares = self._measure_pairs(np.delete(candidates.rules, position, axis=1))
            means = sums / outer_counts
            excess = candidates.level_sums - counts * means
            variances = (squares / outer_counts - means**2) * counts * (1 - counts / outer_counts)
            is_raising = (counts < outer_counts) & (excess > 0)
            is_passing = is_raising & (excess**2 >= self.critical_values[conditions] / 2 * variances)
            candidates = candidates.take(is_passing | (conditions == self._space.padding))
        return candidates

    def _compute_scores(self, row_counts: np.ndarray, level_sums: np.ndarray) -> Floats:
        """Return the score statistic of each rule against all rows; 0 if its mean is lower."""
        excess = np.maximum(level_sums - row_counts * self._base, 0)
        return excess**2 / (self._variance * np.maximum(row_counts * (1 - row_counts / len(self._space.levels)), 0.5))

    def _rank_candidates(self, candidates: Candidates) -> Candidates:
        """Return `candidates` by descending quality; of two equal ones, the shorter first."""
        qualities = (candidates.level_sums - candidates.row_counts * self._base) / np.sqrt(candidates.row_counts)
        rules = candidates.rules
        return candidates.take(np.lexsort((*rules.T[::-1], self._count_conditions(rules), -qualities)))

    def _finish_candidates(self, candidates: Candidates) -> Indices:
        scores = self._compute_scores(candidates.row_counts, candidates.level_sums)
        is_passing = scores >= self.compute_rule_critical_values(candidates.rules) / 2
        return self._rank_candidates(candidates.take(is_passing & (candidates.row_counts <= self._max_rows))).rules

    # Exhaustive search

    @property
    def is_exhaustive_affordable(self) -> bool:
        condition_count, (row_count, field_count) = self._space.padding, self._space.bins.shape
        length = self._max_conditions
        parent_count = special.comb(condition_count, length - 1)
        operation_count = parent_count * row_count / 2 ** (length - 1) * (field_count / length + 2)
        return length == 1 or (
            operation_count <= MAX_EXHAUSTIVE_OPERATIONS
            and special.comb(condition_count, length) <= MAX_EXHAUSTIVE_RULES
        )

    def _prune_parents(self, parents: Indices) -> Indices:
        """Return the `parents` of which an extension could have enough rows and be significant."""
        space = self._space
        row_counts, level_sums, _ = self._measure_pairs(parents)
        # At best, an extension keeps the parent's whole sum in as few rows as can hold it.
        best_counts = np.maximum(self._min_rows, level_sums / space.levels.max())
        easiest = np.column_stack([parents, np.full(len(parents), space.log_priors[:-1].argmax())])
        is_promising = self._compute_scores(best_counts, level_sums) >= self.compute_rule_critical_values(easiest) / 2
        return parents[is_promising & (row_counts > self._min_rows)]

    def search_exhaustively(self) -> Indices:
        """Return every rule that can pass the selection, by descending quality."""
        space, parents, parts = self._space, self._root, []
        for length in range(1, self._max_conditions + 1):
            if length == 2:
                singles = np.arange(space.padding)
                parents = self._prune_parents(np.column_stack([singles, np.full_like(singles, space.padding)]))
            elif length == 3:
                pairs = parents[np.column_stack(np.triu_indices(len(parents), 1)), 0]
                parents = self._prune_parents(pairs[np.not_equal(*space.families[pairs].T)])
            shares = (0.05, 0.9) if length == self._max_conditions else (0.05, 0.05)
            parts.append(
                self._screen_conditions(self._extend_rules(parents, True, self._max_rows, shares), range(length - 1))
            )
        return self._finish_candidates(Candidates.concatenate(parts))

    # Beam search

    def _choose_beam(self, candidates: Candidates, length: int, width: int) -> Indices:
        """Return the best `width` rules of `length` conditions, no two with the same families."""
        rules = self._rank_candidates(candidates.take(self._count_conditions(candidates.rules) == length)).rules
        first_indices = np.unique(np.sort(self._space.families[rules]), axis=0, return_index=True)[1]
        return rules[np.sort(first_indices)[:width]]

    def search_beam(self) -> Indices:
        """Return the rules that a beam search reaches, by descending quality.

        After each length, every condition of the best rules is chosen again given the others.
        """
        row_count, all_positions = len(self._space.levels), range(MAX_CONDITIONS)
        # A first condition need not be significant alone: it may matter only together with a second.
        found = self._extend_rules(self._root, False, row_count, (0.05, 0.05), is_screened=False)
        parts, visited = [self._extend_rules(self._root, True, self._max_rows, (0.05, 0.05))], set[tuple[int, int]]()
        rounds = [
            (length, index) for length in range(2, self._max_conditions + 1) for index in range(1 + _REFINEMENT_ROUNDS)
        ]
        shares = np.linspace(0.05, 0.9, len(rounds) + 1).tolist()
        for number, (length, round_index) in enumerate(rounds):
            if round_index:
                rules = self._choose_beam(found, length, self.beam_width >> round_index)
                pairs = np.concatenate([np.delete(rules, position, axis=1) for position in range(length)])
            else:
                pairs = self._choose_beam(found, length - 1, self.beam_width)[:, :2]
            unvisited = sorted(set(map(tuple, pairs.tolist())) - visited)
            visited.update(unvisited)
            max_rows = self._max_rows if length == self._max_conditions else row_count
            parents = np.array(unvisited, np.int64).reshape(-1, 2)
            extensions = self._extend_rules(parents, False, max_rows, (shares[number], shares[number + 1]))
            parts.append(self._screen_conditions(extensions, all_positions))
            found = Candidates.concatenate(parts)
        found = Candidates.concatenate(parts)
        return self._finish_candidates(found.take(np.unique(found.rules, axis=0, return_index=True)[1]))
