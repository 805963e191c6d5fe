"""Field screening: decides from the measures which fields the model gets, and gives a reason for each."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..core.number_text import format_amount, format_number, format_percent
from ..messages import Message
from .measures import Measures, measure
from .settings import ScreeningSettings

__all__ = ["Measures", "Screening", "judge", "measure", "screen"]

MIN_EFFECT = 0.05
MIN_INFORMATION_VALUE = 0.1  # an alternative to `MIN_EFFECT`: with a very rare class every effect is small
SUSPICIOUS_EFFECT = 0.9
_STRICT_SIGNIFICANCE = 0.01  # the adjusted p needed to override a self-screen, or to flag a leak or missingness
_DOMINANT_INFORMATION, _DOMINANT_RATIO = 1.0, 3.0
_EXTREME_INFORMATION = 3.0  # about an AUC of 0.9 from one field
_MIN_EFFECT_GAIN = 0.05  # a field is kept beside its near-duplicate if its effect is larger by more than this
_MISSING_SHARE_STEP = 0.05  # near-duplicates are ordered by their share of missing values, in steps of this size

Status = Literal["important", "weak", "id", "constant", "self-screen", "leak", "duplicate"]


class FieldDecision(NamedTuple):
    keep: bool
    status: Status
    reason: Message
    rescued: bool = False  # it fails a self-screen, but clearly predicts


@dataclass(frozen=True, eq=False)
class Screening:
    """The result of `screen` or `judge`."""

    measures: Measures
    fields: pd.DataFrame  # as `table`, with untranslated messages
    kept: tuple[str, ...]  # in the frame's order

    def __repr__(self) -> str:
        return f"Screening(target={self.measures.target!r}, fields={len(self.fields)}, kept={len(self.kept)})"

    @property
    def table(self) -> pd.DataFrame:
        """A row per field, by descending effect."""
        return self.fields.assign(reason=[str(reason) for reason in self.fields["reason"]])


def _add_flags(measures: Measures, significance: float) -> pd.DataFrame:
    """Return `measures.table` with the Boolean columns that follow from it at `significance`."""
    table = measures.table
    effect, information = table["effect"], table["information_value"]
    min_p = np.fmin(table["binned_p"], table["p_adjusted"].where(table["is_p_reliable"]))
    linked = min_p <= significance
    is_large = (effect >= MIN_EFFECT) | (information >= MIN_INFORMATION_VALUE)
    missing_predicts = (table["missing_p"] <= _STRICT_SIGNIFICANCE) & (table["missing_effect"] >= MIN_EFFECT)
    is_strictly_significant = (table["binned_p"] <= _STRICT_SIGNIFICANCE) | missing_predicts
    leak = table["is_target_proxy"] & is_strictly_significant
    top_values = information[linked & ~leak].nlargest(3)
    has_dominant = len(top_values) == 3 and top_values.iloc[0] >= max(
        _DOMINANT_INFORMATION, _DOMINANT_RATIO * top_values.iloc[1]
    )
    is_dominant = table.index == top_values.index[0] if has_dominant else False
    # One or two extreme fields are flagged even without other linked fields, and may predict by missingness.
    extreme = is_strictly_significant & ~leak & (information >= _EXTREME_INFORMATION)
    next_information = information.where(linked & ~leak & ~extreme, 0).max()
    is_dominant = (extreme & (extreme.sum() <= 2) & (information >= _DOMINANT_RATIO * next_information)) | is_dominant
    return table.assign(
        linked=linked,
        clearly_predicts=linked & is_large & (min_p <= _STRICT_SIGNIFICANCE),
        important=(linked & is_large) | missing_predicts,
        missing_predicts=missing_predicts,
        leak=leak,
        suspicious=is_strictly_significant
        & ~leak
        & ((effect >= SUSPICIOUS_EFFECT) | table["has_disjoint_ranges"] | is_dominant),
    )


def _check_self_screens(field: Any, settings: ScreeningSettings) -> Message | None:
    """Return the description of the first self-screen that `field` fails; None if it passes all."""
    if field.missing > settings.max_missing:
        return Message("{share} of its values are missing", share=format_percent(field.missing))
    if field.categories > settings.max_categories:
        return Message("its categories number {share} of its rows", share=format_percent(field.categories))
    if field.one_category > settings.max_one_category:
        return Message("one category holds {share} of its rows", share=format_percent(field.one_category))
    if field.variation < settings.min_variation:
        return Message("its coefficient of variation is only {value}", value=format_number(field.variation))
    if field.deviation < settings.min_deviation:
        return Message("its standard deviation is only {value}", value=format_number(field.deviation))
    return None


def _explain_rescue(field: Any, failure: Message, measures: Measures) -> Message:
    if field.clearly_predicts and field.one_category > 0.5 and np.isfinite(field.rate_outside_mode):
        is_rate = measures.rare_class is not None
        format_value = format_percent if is_rate else format_amount
        return Message(
            "Kept although {fault}: it clearly predicts. The {rate} is {elsewhere} "
            "outside its commonest category, against {inside} inside.",
            fault=failure,
            rate=Message("share of {event}", event=f"“{measures.target} = {measures.rare_class}”")
            if is_rate
            else Message("mean {field}", field=measures.target),
            elsewhere=format_value(field.rate_outside_mode),
            inside=format_value(field.rate_in_mode),
        )
    return Message("Kept although {fault}: it clearly predicts the target.", fault=failure)


def _explain_weakness(field: Any, significance: float) -> Message:
    if field.linked:
        return Message("Weak: its link with the target is real but very small.")
    if field.p_adjusted <= significance:
        return Message("Weak: its small p may rest on a few rows, so it is not trusted.")
    return Message("Weak: by itself it shows no clear link with the target.")


def _decide_field(field: Any, settings: ScreeningSettings, measures: Measures, missing_tests: bool) -> FieldDecision:
    """Decide on `field`, a row of `_add_flags`, independently of the other fields."""
    if field.is_id:
        return FieldDecision(False, "id", Message("An ID: it names rows, and says nothing about new ones."))
    if field.leak:
        if field.is_missingness_proxy or field.missing_effect > SUSPICIOUS_EFFECT:
            return FieldDecision(False, "leak", Message("A leak: whether it is missing restates the target."))
        return FieldDecision(False, "leak", Message("A leak: it restates the target."))
    if field.is_private:
        return FieldDecision(
            False, "id", Message("Few customers share each of its values, so a rule on it could name them.")
        )
    if not field.distinct:
        return FieldDecision(False, "constant", Message("Empty: every value is missing."))
    if field.distinct == 1:
        if missing_tests and (field.missing_predicts or 1 - field.missing < settings.max_one_category):
            if field.missing_predicts:
                return FieldDecision(True, "important", Message("A flag: it has one value, or is blank."))
            reason = Message("Weak: a flag, with one value or a blank, that shows no clear link with the target.")
            return FieldDecision(not settings.important_only, "weak", reason)
        return FieldDecision(False, "constant", Message("A constant: it has only one value, so no spread."))
    if failure := _check_self_screens(field, settings):
        if field.clearly_predicts or (missing_tests and field.missing_predicts):
            return FieldDecision(True, "important", _explain_rescue(field, failure, measures), rescued=True)
        return FieldDecision(False, "self-screen", Message("Fails a self-screen: {fault}.", fault=failure))
    if not field.important:
        return FieldDecision(not settings.important_only, "weak", _explain_weakness(field, settings.significance))
    if field.linked and field.p_adjusted > settings.significance:
        return FieldDecision(
            True, "important", Message("Linked with the target, though not in a way that its test sees.")
        )
    if not field.linked:
        return FieldDecision(True, "important", Message("Its values show no clear link with the target."))
    return FieldDecision(True, "important", Message("Clearly linked with the target."))


def _reduce_duplicates(measures: Measures, decisions: list[FieldDecision], settings: ScreeningSettings) -> None:
    """Mark near-duplicates as dropped in `decisions`, in place.

    The field with the fewest missing values is kept, then the first in the table. That order is stable across samples.
    """
    names, overrules = measures.table.index.tolist(), dict(settings.overrules)
    effect, missing = measures.table["effect"].to_numpy(), measures.table["missing"].to_numpy()
    is_similar = measures.similarity >= np.float32(settings.duplicate_similarity)
    np.fill_diagonal(is_similar, False)
    is_kept = np.zeros(len(names), bool)
    for index in sorted(
        np.flatnonzero(is_similar.any(axis=1)), key=lambda index: missing[index] // _MISSING_SHARE_STEP
    ):
        duplicates = np.flatnonzero(is_similar[index] & is_kept & (effect + _MIN_EFFECT_GAIN >= effect[index]))
        if decisions[index].keep and len(duplicates):
            reason = Message(
                "A near-duplicate of {name}, which is kept (similarity {value:.3f}).",
                name=names[duplicates[0]],
                value=measures.similarity[index, duplicates[0]],
            )
            decisions[index] = decisions[index]._replace(keep=False, status="duplicate", reason=reason)
        is_kept[index] = overrules.get(names[index], decisions[index].keep)


def _build_full_reason(field: Any, decision: FieldDecision, keep: bool) -> Message:
    """Return `decision.reason` with any warnings, and with the user's overrule if `keep` differs from the decision."""
    reason = decision.reason
    if field.suspicious:
        reason = Message("{reason} Suspiciously strong: check that it is known before the outcome is.", reason=reason)
    if field.missing_predicts and not field.leak:
        reason = Message("{reason} Whether it is missing predicts the target.", reason=reason)
    if keep == decision.keep:
        return reason
    if keep:
        return Message("Kept by your choice. {reason}", reason=reason)
    return Message("Dropped by your choice. {reason}", reason=reason)


def judge(
    measures: Measures,
    settings: ScreeningSettings | None = None,
    missing_tests: bool = True,
    private: Collection[str] = (),
) -> Screening:
    """Apply thresholds and overrules to `measures`, without reading the rows again.

    Args:
        measures: The result of `measure`.
        settings: The thresholds and overrules. None uses the defaults.
        missing_tests: Whether the model can test "is missing". If so, a field can be kept for its missingness alone.
        private: The names of fields to drop because rules on them could identify customers.
    """
    settings = settings or ScreeningSettings()
    flagged, overrules = _add_flags(measures, settings.significance), dict(settings.overrules)
    rows = list(flagged.assign(is_private=flagged.index.isin(private)).itertuples())
    decisions = [_decide_field(field, settings, measures, missing_tests) for field in rows]
    _reduce_duplicates(measures, decisions, settings)
    keep = [overrules.get(name, decision.keep) for name, decision in zip(flagged.index, decisions, strict=True)]
    table = flagged.assign(
        keep=keep,
        advised=[decision.keep for decision in decisions],
        status=[decision.status for decision in decisions],
        rescued=[decision.rescued for decision in decisions],
        reason=[_build_full_reason(*parts) for parts in zip(rows, decisions, keep, strict=True)],
        importance=1 - flagged["p_value"],
    )
    columns = [
        *("keep", "reason", "test", "statistic", "p_value", "p_adjusted", "effect", "information_value", "importance"),
        *("status", "advised", "important", "rescued", "suspicious", "missing_predicts"),
        *("kind", "missing", "categories", "one_category", "variation", "deviation"),
    ]
    ranked = table.sort_values(["effect", "p_value"], ascending=[False, True], kind="stable")[columns]
    return Screening(measures, ranked, tuple(table.index[table["keep"]]))


def screen(frame: pd.DataFrame, target: str, settings: ScreeningSettings | None = None) -> Screening:
    """Screen every other column against `target`: `judge(measure(frame, target), settings)`.

    Args:
        frame: The training rows only, so that the holdout does not influence the selection.
        target: The name of the target column.
        settings: The thresholds and overrules. None uses the defaults.
    """
    return judge(measure(frame, target), settings)
