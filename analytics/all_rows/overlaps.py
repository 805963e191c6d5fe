"""How overlapping rules share rows, from which their running totals follow in any order."""

from collections.abc import Sequence
from itertools import batched, chain

import numpy as np

from ..core.arrays import Floats, Indices
from ..core.frozen import Frozen
from ..messages import Message
from ..sql.expressions import build_case, build_sum
from .cells import MAX_CELLS, Cells, Index, fetch_sums, require_consistent, require_groups
from .engine import AllRows
lazy from .model_columns import ModelColumns

MAX_COMBINED_RULES = 300
MAX_COMBINATION_CELLS = 20_000
MIN_COMBINED_RULES = 12  # if more rules are too many, or form too many combinations
_WORD_BITS = 30


class Overlaps(Frozen):
    """The rows of each combination of the first `combined_count` of `ranked_rules`.

    A row that meets none of those is counted under the first later rule that it meets, if there is one.
    """

    ranked_rules: tuple[Index, ...] = ()  # the indices of the rules that have rows, most important first
    combined_count: Index = 0
    combinations: tuple[tuple[Index, ...], ...] = ()  # of rule indices
    cells: Cells = Cells()  # by partition, class key and combination

    @property
    def is_complete(self) -> bool:
        return self.combined_count >= len(self.ranked_rules)

    def accumulate_sums(self, sums: Floats, order: Indices, rule_count: int) -> Floats:
        """Return `sums` [combinations, any] over the rows that meet each rule in `order`, or one before it.

        A result is NaN unless those rules are all combined, or are the first of `ranked_rules`.
        """
        members = np.fromiter(chain.from_iterable(self.combinations), np.int64)
        require_consistent(max((*self.ranked_rules, int(members.max(initial=-1)))) < rule_count)
        positions, first_positions = np.full(rule_count, len(order)), np.full(len(sums), len(order))
        positions[order] = np.arange(len(order))
        owners = np.arange(len(sums)).repeat([len(combination) for combination in self.combinations])
        np.minimum.at(first_positions, owners, positions[members])
        added = np.zeros((len(order) + 1, sums.shape[1]))
        np.add.at(added, first_positions, sums)
        ranks = np.full(rule_count, -1)
        ranks[list(self.ranked_rules)] = np.arange(len(self.ranked_rules))
        last_ranks = np.maximum.accumulate(ranks[order])
        is_known = last_ranks < np.maximum(self.combined_count, (ranks[order] >= 0).cumsum())
        return np.where(is_known[:, None], added[:-1].cumsum(axis=0), np.nan)


def _fetch_overlaps(
    rows: AllRows, columns: ModelColumns, ranked_rules: Sequence[int], count: int, addends: Sequence[str], limit: int
) -> Floats | None:
    """Group by partition, class key, the rank of a later rule or 0, and words with a bit per combined rule."""
    all_conditions = columns.list_rule_conditions()
    conditions = [all_conditions[index] for index in ranked_rules]
    words = [
        build_sum([build_case([(condition, str(1 << bit))], "0") for bit, condition in enumerate(batch)])
        for batch in batched(conditions[:count], _WORD_BITS, strict=False)
    ]
    ranks = [(condition, str(rank if rank >= count else 0)) for rank, condition in enumerate(conditions)]
    later_rank = build_case(ranks if count < len(conditions) else [], "0")
    keys = [columns.query.define_holdout(), columns.define_class_key(), later_rank, *words]
    return fetch_sums(rows, columns.query, keys, addends, Message("Counting the rules' overlaps"), limit)


def count_overlaps(rows: AllRows, columns: ModelColumns, ranked_rules: Sequence[int], center: float) -> Overlaps:
    """Count the combinations of all `ranked_rules` if they are few, and else of the first `MIN_COMBINED_RULES`."""
    count, addends, groups = len(ranked_rules), columns.list_addends(center, ())[:1], None
    if MIN_COMBINED_RULES < count <= MAX_COMBINED_RULES and not columns.model.scorecard:
        groups = _fetch_overlaps(rows, columns, ranked_rules, count, addends, MAX_COMBINATION_CELLS)
    if groups is None:
        count = min(count, MIN_COMBINED_RULES)
        groups = require_groups(_fetch_overlaps(rows, columns, ranked_rules, count, addends, MAX_CELLS))
    keys, codes, sums = np.hsplit(groups, [2, -1 - len(addends)])
    distinct, indices = np.unique(codes.astype(np.int64), axis=0, return_inverse=True)
    combinations = [
        [ranked_rules[later_rank]]
        if later_rank
        else [ranked_rules[rank] for rank in range(count) if words[rank // _WORD_BITS] >> rank % _WORD_BITS & 1]
        for later_rank, *words in distinct.tolist()
    ]
    cells = Cells.from_rows(np.column_stack([keys, indices, sums]), 3)
    return Overlaps.from_values(ranked_rules=ranked_rules, combined_count=count, combinations=combinations, cells=cells)
