"""Which rule of a policy decides each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Mask
from ..messages import Message
from .settings import Policy

NO_RULE = -1


@dataclass(frozen=True, eq=False)
class RuleMatch:
    """The rows that one condition hits. An invalid condition has an `error`, and hits none."""

    bits: np.ndarray  # from `np.packbits`
    row_count: int
    error: Message | None = None

    @classmethod
    def from_mask(cls, mask: Mask, error: Message | None = None) -> RuleMatch:
        return cls(np.packbits(mask), len(mask), error)

    @property
    def mask(self) -> Mask:
        return _unpack_bits(self.bits, self.row_count)


def _unpack_bits(bits: np.ndarray, row_count: int) -> Mask:
    return np.unpackbits(bits, count=row_count).view(np.bool_)


@dataclass(frozen=True, eq=False)
class PolicyMatches:
    """The result of `policy` in each row. Rule indices count the disabled rules too."""

    policy: Policy
    rules: tuple[RuleMatch, ...]  # of each rule by itself, enabled or not
    first_rule: np.ndarray  # the index of the first enabled rule that hits, or `NO_RULE`
    is_shared: Mask  # two or more enabled rules hit

    @property
    def is_hit(self) -> Mask:
        """Whether any enabled rule hits, whatever its action."""
        return self.first_rule != NO_RULE

    @property
    def is_flagged(self) -> Mask:
        """Whether the row's action is neither "approve" nor "skip"."""
        return np.array([*(rule.is_flagging for rule in self.policy.rules), False])[self.first_rule]


def combine_matches(policy: Policy, matches: Sequence[RuleMatch], row_count: int) -> PolicyMatches:
    """Apply `policy`, given the `matches` of each of its rules."""
    first_rule = np.full(row_count, NO_RULE, np.int16)
    hit, shared = np.zeros((2, (row_count + 7) // 8), np.uint8)
    for index, (rule, match) in enumerate(zip(policy.rules, matches, strict=True)):
        if rule.enabled:
            first_rule[np.flatnonzero(_unpack_bits(match.bits & ~hit, row_count))] = index
            shared |= hit & match.bits
            hit |= match.bits
    return PolicyMatches(policy, tuple(matches), first_rule, _unpack_bits(shared, row_count))
