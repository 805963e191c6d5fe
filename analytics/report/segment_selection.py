"""The segments that a study's findings show, and those of them that count as findings."""

from collections.abc import Sequence
from math import sqrt

import pandas as pd

from ..evaluation.rule_evidence import MIN_HOLDOUT_ROWS, Mark
from ..stats.intervals import Z_95
from ..study.study import Study
from .segments import Segment, describe_segments, get_note

MAX_SEGMENTS = 12


def select_segments(study: Study) -> list[Segment]:
    """Return the leading rules and those with a name or a note, most important first, and any failed ones last."""
    leading, ordered = study.evidence.leading().index, study.evidence.list_rules().index
    numbers = list(leading)
    if study.analysis.rule_notes:
        notes = {number: get_note(study, study.model.rule(number)) for number in ordered.difference(leading, False)}
        numbers += [number for number, note in notes.items() if note.name or note.note]
    segments = describe_segments(study, ordered[ordered.isin(numbers[:MAX_SEGMENTS])])
    return sorted(segments, key=lambda segment: segment.has_failed)


def is_supported(study: Study, segment: Segment) -> bool:
    """Return whether the holdout confirms `segment`; without a holdout, whether its training rows set it apart."""
    if len(study.holdout):
        return segment.mark == Mark.HOLDS
    measure = segment.training
    return segment.mark != Mark.FEW_ROWS and (measure.low > measure.base or measure.high < measure.base)


def combine_segments(study: Study, segments: Sequence[Segment]) -> pd.Series:
    """Return the running totals of `Evidence` over the distinct rows of `segments`."""
    evidence = study.evidence
    return evidence.with_running_totals(evidence.table.loc[[segment.number for segment in segments]]).iloc[-1]


def _is_confirmed_together(study: Study, segments: Sequence[Segment]) -> bool:
    """Return whether the holdout rows of `segments`, taken as one group, are clearly above the average."""
    totals, holdout = combine_segments(study, segments), study.evidence.holdout
    if (row_count := totals["holdout_running"]) < MIN_HOLDOUT_ROWS:
        return False
    variance = study.holdout.labels.var() if study.is_regression else holdout.base * (1 - holdout.base)
    margin = Z_95 * sqrt(variance * holdout.design_effect / row_count)
    return bool(totals["holdout_running_rate"] - holdout.base > margin)


def list_supported_segments(study: Study, segments: Sequence[Segment]) -> list[Segment]:
    """Return the findings: those of `segments` that are above the average and supported.

    Segments too small to be confirmed one by one are findings if none is, and the holdout confirms them together.
    """
    above = [item for item in segments if not item.has_failed and item.training.value > item.training.base]
    above = [item for item in above if study.evidence.is_combinable(item.number)]
    supported = [item for item in above if is_supported(study, item) and item.measure.value > item.measure.base]
    if not supported and above and _is_confirmed_together(study, above):
        return [item for item in above if item.measure.value > item.measure.base]
    return supported
