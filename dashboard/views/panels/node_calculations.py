"""Blocks that work out one candidate split's score, step by step."""

from math import isclose

from analytics.core.arrays import Floats
from analytics.explain.splits import compute_explained_variance, compute_gain
from analytics.learners.base import SplitCandidate
from analytics.learners.registry import METHODS
from analytics.messages import _
from analytics.models.node_statistics import Moments
from analytics.report.blocks import Block, Column, Grid, Text
from analytics.report.numbers import format_amount, format_number
from analytics.study.study import Study

MAX_TERMS = 8  # classes or branches written out in a formula
SCORE_TOLERANCE = 5e-4  # half of the last decimal shown


def has_calculation(study: Study) -> bool:
    """Return whether the method splits by information gain or on a numeric target."""
    return study.is_regression or METHODS[study.method].prunes_by_errors


def build_calculation_blocks(study: Study, candidate: SplitCandidate) -> list[Block]:
    """Return the step-by-step calculation of `candidate`'s score, if `has_calculation`."""
    if (moments := candidate.moments) is None:
        return build_gain_blocks(study, candidate)
    return _build_variance_blocks(study, candidate, moments)


def _format_sum(terms: list[str], total: str) -> str:
    """Return the first `MAX_TERMS` signed `terms` as an equation."""
    return " ".join(terms[:MAX_TERMS]).removeprefix("+ ") + " …" * (len(terms) > MAX_TERMS) + f" = {total}"


def _format_entropy(counts: Floats, entropy: float) -> str:
    total = format_number(counts.sum())
    terms = [f"− {format_number(count)}/{total}·log₂({format_number(count)}/{total})" for count in counts if count > 0]
    return _format_sum(terms, f"{entropy:.3f}")


def build_gain_blocks(study: Study, candidate: SplitCandidate) -> list[Block]:
    """Return the step-by-step calculation of `candidate`'s score, for a method that splits by information gain."""
    calculation = compute_gain(candidate)
    counts, before, after = calculation.counts, calculation.entropy_before, calculation.entropy_after
    row_counts = counts.sum(axis=1)
    terms = [
        f"+ {format_number(row_count)}/{format_number(row_counts.sum())} × {entropy:.3f}"
        for row_count, entropy in zip(row_counts, calculation.branch_entropies, strict=True)
    ]
    columns = [
        (Column(label=_("Branch")), [study.wording.format_condition(branch) for branch in calculation.branches]),
        (Column(label=" : ".join(study.model.classes)), [" : ".join(map(format_number, row)) for row in counts]),
        (Column(label=_("Entropy"), format="number"), calculation.branch_entropies),
    ]
    blocks: list[Block] = [
        Text(text=_("1. Entropy before the split: {formula}", formula=_format_entropy(counts.sum(axis=0), before))),
        Text(text=_("2. Entropy of each branch, by the same formula:")),
        Grid.from_columns(columns),
        Text(text=_("3. Their mean, weighted by rows: {formula}", formula=_format_sum(terms, f"{after:.3f}"))),
        Text(text=_("4. Gain: {formula}", formula=f"{before:.3f} − {after:.3f} = {calculation.gain:.3f}")),
    ]
    if not isclose(candidate.scores[0], calculation.gain, abs_tol=SCORE_TOLERANCE):
        text = _(
            "The method counts this as {gain}, after allowing for missing values, class weights and the number of "
            "splits that it tried.",
            gain=format_number(candidate.scores[0]),
        )
        blocks.append(Text(text=text, style="note"))
    if study.method == "c50":
        gain, information, ratio = map(format_number, candidate.scores)
        blocks.append(Text(text=_("5. Gain ratio: {formula}", formula=f"{gain} ÷ {information} = {ratio}")))
    return blocks


def _build_variance_blocks(study: Study, candidate: SplitCandidate, moments: Moments) -> list[Block]:
    calculation = compute_explained_variance(candidate.branches, moments)
    weights, variances = calculation.moments.weights, calculation.moments.variances
    before, after = format_amount(calculation.variance_before), format_amount(calculation.variance_after)
    share = calculation.explained_share
    terms = [
        f"+ {format_number(weight)}/{format_number(weights.sum())} × {format_amount(variance)}"
        for weight, variance in zip(weights, variances, strict=True)
    ]
    columns = [
        (Column(label=_("Branch")), [study.wording.format_condition(branch) for branch in calculation.branches]),
        (Column(label=_("Rows"), format="number"), weights),
        (Column(label=_("Mean"), format="amount"), calculation.moments.means),
        (Column(label=_("Variance"), format="amount"), variances),
    ]
    blocks: list[Block] = [
        Text(text=_("1. Variance before the split: {formula}", formula=before)),
        Text(text=_("2. Variance within each branch:")),
        Grid.from_columns(columns),
        Text(text=_("3. Their mean, weighted by rows: {formula}", formula=_format_sum(terms, after))),
        Text(text=_("4. Share of variance explained: {formula}", formula=f"1 − {after} ÷ {before} = {share:.3f}")),
    ]
    if study.method == "chaid":
        text = _(
            "5. F compares the explained with the remaining variance, each per degree of freedom: {value}",
            value=format_number(candidate.scores[0]),
        )
        blocks.append(Text(text=text))
    elif not isclose(candidate.scores[0], share, abs_tol=SCORE_TOLERANCE):
        text = _(
            "The method counts this as {share}, since it scores each row's smoothed value, not its raw one.",
            share=format_number(candidate.scores[0]),
        )
        blocks.append(Text(text=text, style="note"))
    return blocks
