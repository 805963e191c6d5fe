"""Each rule as a segment: its words and figures in the current language, with no layout."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..evaluation.column_totals import describe_total, format_total, format_total_title
from ..evaluation.outcome_scale import Level
from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS, Mark, RuleCoverage
from ..messages import _
from ..models.conditions import Rule
from ..models.formatting import join_conditions, join_rule, join_rule_lines
from ..models.node_paths import to_node_path
from ..models.stored_conditions import RuleNote, find_note
lazy from ..study.study import Study


@dataclass(frozen=True)
class Measure:
    """A segment's figures in the training rows, or in the holdout rows. One that is undefined is NaN."""

    is_holdout: bool
    rows: int
    share: float  # of all rows in the partition
    value: float  # the rate of the class of interest, or the mean of a numeric target
    low: float  # the bounds of its 95% interval
    high: float
    base: float  # the rate or mean in the whole partition
    lift: float  # value / base
    caught: float  # the share of all rows in the class of interest, or of a numeric target's sum


@dataclass(frozen=True)
class SegmentTotal:
    title: str  # "Total revenue"
    description: str  # which rows it covers, and how they are weighted
    value: float
    text: str  # the value, with its unit
    share: float  # of the total over all rows; NaN for a mean


@dataclass(frozen=True)
class Segment:
    number: int
    user_name: str  # empty unless the user has named it
    note: str
    conditions: tuple[str, ...]  # with the fields' labels and units
    training: Measure
    holdout: Measure | None  # None if no holdout row meets the conditions
    mark: Mark
    level: Level | None  # of `measure`; None if the rule failed
    level_text: str  # "high risk"; empty if the rule failed
    conclusion: str  # what follows THEN. For a failed rule, it states the failure
    totals: tuple[SegmentTotal, ...]

    @property
    def name(self) -> str:
        return self.user_name or _("Segment {number}", number=self.number)

    @property
    def title(self) -> str:
        return format_rule_title(self.number, self.user_name)

    @property
    def measure(self) -> Measure:
        """The figures to lead with: the holdout's, unless it has too few rows."""
        return _select_measure(self.training, self.holdout)

    @property
    def has_failed(self) -> bool:
        return self.mark == Mark.FAILS

    @property
    def mark_text(self) -> str:
        return describe_mark(self.mark)

    @property
    def conditions_text(self) -> str:
        return join_conditions(self.conditions)

    @property
    def text(self) -> str:
        """The rule as IF … THEN …"""
        return join_rule(self.conditions, self.conclusion)

    @property
    def text_lines(self) -> str:
        """`text` with a line per condition."""
        return join_rule_lines(self.conditions, self.conclusion)


def _select_measure(training: Measure, holdout: Measure | None) -> Measure:
    return holdout if holdout and holdout.rows >= MIN_HOLDOUT_ROWS else training


def format_rule_title(number: int, name: str) -> str:
    return _("Rule {number}: {name}", number=number, name=name) if name else _("Rule {number}", number=number)


def describe_mark(mark: int) -> str:
    return {
        Mark.HOLDS: _("✓ Holds"),
        Mark.UNCONFIRMED: _("Not confirmed"),
        Mark.FEW_ROWS: _("⚠ Few rows"),
        Mark.FAILS: _("✗ Does not hold"),
    }[Mark(int(mark))]


def get_note(study: Study, rule: Rule) -> RuleNote:
    """Return the user's name and note for `rule`; both are empty if there is none."""
    return find_note(study.analysis.rule_notes, to_node_path(rule.conditions, study.fields))


def _read_measure(row: dict[str, Any], prefix: str, coverage: RuleCoverage) -> Measure:
    rows = int(row[f"{prefix}rows"])
    value, low, high, lift, caught = (row[prefix + name] for name in ("rate", "low", "high", "lift", "caught"))
    return Measure(bool(prefix), rows, rows / coverage.row_count, value, low, high, coverage.base, lift, caught)


def _describe_conclusion(study: Study, rule: Rule, measure: Measure, has_failed: bool) -> str:
    if study.uses_class_form:
        outcome = study.wording.format_outcome(rule.label)
        return _("{outcome} (✗ does not hold on the holdout)", outcome=outcome) if has_failed else outcome
    if has_failed:
        return _("no conclusion (✗ does not hold on the holdout)")
    if not measure.rows:
        return _("no conclusion (too few rows)")
    return study.scale.describe_outcome(measure.value, measure.base)


def _list_totals(study: Study, number: int) -> tuple[SegmentTotal, ...]:
    totals, terms = study.rule_totals, study.terms
    values, shares = totals.values[number - 1].tolist(), totals.shares[number - 1].tolist()
    return tuple(
        SegmentTotal(
            format_total_title(total, terms),
            describe_total(total, terms),
            value,
            format_total(value, total, terms),
            share,
        )
        for total, value, share in zip(totals.totals, values, shares, strict=True)
    )


def describe_segments(study: Study, numbers: Iterable[int], exact: bool = False) -> list[Segment]:
    """Return the segments with these rule `numbers`, which are in `study.evidence.table`.

    With `exact`, a condition lists every category.
    """
    evidence, wording, segments = study.evidence, study.wording.exact if exact else study.wording, []
    for number, row in evidence.table.loc[list(numbers)].to_dict("index").items():
        rule, has_failed = study.model.rule(number), row["mark"] == Mark.FAILS
        note, training = get_note(study, rule), _read_measure(row, "", evidence.training)
        holdout = _read_measure(row, "holdout_", evidence.holdout) if row["holdout_rows"] else None
        segments.append(
            Segment(
                number=number,
                user_name=note.name,
                note=note.note,
                conditions=tuple(map(wording.format_condition, rule.conditions)),
                training=training,
                holdout=holdout,
                mark=Mark(row["mark"]),
                level=None if has_failed else Level(row["level"]),
                level_text="" if has_failed else study.scale.describe_level(row["level"]),
                conclusion=_describe_conclusion(study, rule, _select_measure(training, holdout), has_failed),
                totals=_list_totals(study, number),
            )
        )
    return segments


def list_leading_segments(study: Study, max_count: int = 3, with_named: bool = False) -> list[Segment]:
    """Return up to `max_count` leading segments, and if `with_named` every other that the user has named.

    The choice and the order, most important first, ignore the holdout, so a segment may have `has_failed`.
    """
    numbers = study.evidence.leading(max_count).index
    if with_named:
        ordered = study.evidence.list_rules().index
        numbers = ordered[ordered.isin([*numbers, *study.segment_names])]
    return describe_segments(study, numbers)
