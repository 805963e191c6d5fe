"""Notes on the settings that the study supplied, and on what they mean for the predictions."""

from ...learners.registry import METHODS
from ...learners.settings import StudySettings
from ...messages import Listing, _
from ...study.study import Study
from ..blocks import Text
from ..numbers import format_percent


def is_balance_preset(study: Study) -> bool:
    """Return whether the presets, and not the user, balance the classes."""
    return study.settings.class_weight == "balanced" != study.analysis.model.class_weight


def _list_presets(study: Study) -> list[str]:
    """Return a phrase for each preset that is in effect."""
    settings, user_settings, phrases = study.settings, study.analysis.model, []
    is_weighted = bool(settings.class_weight or settings.costs)
    if is_balance_preset(study):
        phrases.append(_("balanced classes"))
    if settings.min_cases != user_settings.min_cases:
        phrases.append(
            _("a minimum size of {rows:,} weighted rows", rows=settings.min_cases)
            if is_weighted
            else _("a minimum size of {rows:,} rows", rows=settings.min_cases)
        )
    if settings.global_pruning != user_settings.global_pruning and not is_weighted:
        phrases.append(_("global pruning") if settings.global_pruning else _("no global pruning"))
    if isinstance(settings, StudySettings) and settings.excluded_fields:
        labels = Listing(map(study.terms.get_label, settings.excluded_fields))
        phrases.append(_("no splits on {fields} (many values, little signal)", fields=labels))
    return phrases


def describe_presets(study: Study) -> str | None:
    """Return a sentence on the presets in effect, or None if there are none."""
    if not (phrases := _list_presets(study)):
        return None
    if study.preset_search:
        return _("Preset by cross-validation on the training rows: {presets}.", presets=Listing(phrases))
    positive = study.prepared.target.categories[study.positive]
    return _("Preset because “{positive}” is rare: {presets}.", positive=positive, presets=Listing(phrases))


def _describe_balancing(study: Study) -> str | None:
    """Return how balanced classes change the predictions, or None if the classes are not balanced."""
    settings, model = study.settings, study.model
    if settings.class_weight != "balanced":
        return None
    if model.cutoff is not None:
        return _("All counts and rates shown are real, not weighted.")
    if len(model.classes) > 2 or settings.costs or not (settings.is_single_tree or model.scorecard):
        return _("Counts and rates are real, but predictions favour the rarer classes, which lowers the accuracy.")
    totals = model.first_member.class_totals
    return _(
        "Rates are real. “{positive}” is predicted above the overall {share}, not above 50%, which lowers the "
        "accuracy.",
        positive=model.classes[study.positive],
        share=format_percent(totals[study.positive] / totals.sum()),
    )


def _describe_method_change(study: Study) -> str | None:
    if study.method == study.analysis.model.method:
        return None
    return _(
        "{method} has no regression, so the method is {used}. To use {method}, band the target.",
        method=METHODS[study.analysis.model.method].title,
        used=METHODS[study.method].get_title(study.is_regression),
    )


def _describe_rare_rows(study: Study) -> str | None:
    """Return what the model learns from beyond a database's sample, or what it lacks."""
    if study.rare_request is None:
        return None
    classes = study.prepared.target.categories
    names = Listing(f"“{classes[label]}”" for label, _limit in study.rare_request.hash_limits)
    if study.rare_rows is None:
        return _(
            "The sample has few rows of {names}. With the database connected, more are drawn to learn from.",
            names=names,
        )
    return _(
        "The sample has few rows of {names}, so the model also learns from {count:,} more from the database. "
        "They are weighted back to the table's rate, and no figure is measured on them.",
        names=names,
        count=len(study.learning_cases) - len(study.training),
    )


def build_preset_notes(study: Study) -> list[Text]:
    """Return one note on what the study chose for the user, or none."""
    describers = _describe_method_change, _describe_rare_rows, describe_presets, _describe_balancing
    sentences = filter(None, (describe(study) for describe in describers))
    if (text := next(sentences, None)) is None:
        return []
    for sentence in sentences:
        text = _("{first} {second}", first=text, second=sentence)
    return [Text(text=text, style="note")]
