"""The conclusions of an evaluation of classes, in non-technical language."""

from ..evaluation.assessment import Assessment
from ..evaluation.metrics import ConfusionMatrix, Performance, auc
from ..evaluation.ranking import Ranking
from ..messages import _
from ..models.model import Model
from ..models.terminology import Terminology
from .cutoff import format_cutoff
from .numbers import format_percent

MIN_POSITIVE_COUNT = 30
MIN_USEFUL_AUC = 0.6
MAX_AUC_GAP = 0.05  # between training and unseen rows, before a warning of overfitting


def join_sentences(first: str, second: str) -> str:
    return _("{first} {second}", first=first, second=second) if first and second else first or second


def describe_majority(confusion: ConfusionMatrix, terms: Terminology) -> str:
    """Return the baseline's answer: in terms of the event, such as "no churn", if that is one of two classes."""
    if len(confusion.counts) > 2 or not terms.event_name:
        return terms.target.categories[confusion.majority]
    return terms.event if confusion.majority == confusion.positive else _("no {event}", event=terms.event)


def describe_verdict(assessment: Assessment[Performance], model: Model, terms: Terminology, depth: float) -> str:
    """State what the top share `depth` of the rows holds, and compare `model` with always predicting the majority."""
    ranking, confusion = assessment.judged.ranking, assessment.judged.compute_confusion(model.cutoff)
    figures = _(
        "it is right on {accuracy} of the rows, against {baseline} for always answering “{majority}”",
        accuracy=format_percent(confusion.accuracy.value),
        baseline=format_percent(confusion.baseline),
        majority=describe_majority(confusion, terms),
    )
    if model.cutoff is not None:
        figures = _("at a cut-off of {cutoff} {figures}", cutoff=format_cutoff(model.cutoff), figures=figures)
    if assessment.basis == "training":
        return _(
            "The model is judged on its own training rows, which says little about new ones: {figures}.",
            figures=figures,
        )
    ranks_above_chance = auc(ranking).low > 0.5
    if confusion.beats_baseline:
        judgement = _("The model beats the baseline: {figures}.", figures=figures)
    elif not ranks_above_chance:
        judgement = _("The model is not clearly better than guessing: {figures}.", figures=figures)
    elif ranking.auc < MIN_USEFUL_AUC:
        judgement = _("The model ranks only slightly better than guessing, and {figures}.", figures=figures)
    else:
        judgement = join_sentences(
            _("The model is useful for its ranking, not its accuracy: {figures}.", figures=figures),
            _explain_accuracy(confusion, terms),
        )
    return join_sentences(_describe_ranking(ranking, model, terms, depth) if ranks_above_chance else "", judgement)


def _explain_accuracy(confusion: ConfusionMatrix, terms: Terminology) -> str:
    """Return what the model gains for its errors over the baseline, or how to make it flag rows."""
    recall = confusion.estimate_recall(confusion.positive).value
    if confusion.majority == confusion.positive:
        return ""
    if not recall:
        return _("It catches no {cases} until the cut-off is lowered.", cases=terms.cases)
    return _(
        "It accepts false alarms to catch {recall} of the {cases}, where that answer catches none.",
        recall=format_percent(recall, 0),
        cases=terms.cases,
    )


def _describe_ranking(ranking: Ranking, model: Model, terms: Terminology, depth: float) -> str:
    capture = ranking.compute_capture(depth)
    values = {
        "depth": format_percent(depth, 0),
        "capture": format_percent(capture, 0),
        "cases": terms.cases,
        "lift": capture / depth,
    }
    if model.scorecard:  # a high probability is a low score
        return _(
            "On unseen rows, the {depth} with the fewest points hold {capture} of all {cases}, {lift:.1f} times what "
            "chance gives.",
            **values,
        )
    return _(
        "On unseen rows, the top {depth} by score hold {capture} of all {cases}, {lift:.1f} times what chance gives.",
        **values,
    )


def list_warnings(assessment: Assessment[Performance], terms: Terminology) -> list[str]:
    """Return each reason to distrust `assessment` that is specific to classes."""
    ranking, training_ranking = assessment.judged.ranking, assessment.training.ranking
    texts = []
    if not ranking.has_both_classes:
        texts.append(
            _(
                "Either none or all of the rows judged are {cases}, so the ranking cannot be measured. "
                "Choose another partition, such as k-fold.",
                cases=terms.cases,
            )
        )
    elif assessment.basis != "training" and ranking.positives < MIN_POSITIVE_COUNT:
        texts.append(
            _(
                "The {cases} among the rows judged number only {count:,}, so the figures about them are rough.",
                count=ranking.positives,
                cases=terms.cases,
            )
        )
    if training_ranking.auc - ranking.auc > MAX_AUC_GAP and training_ranking.auc > auc(ranking).high:
        texts.append(
            _(
                "The model ranks its training rows clearly better than unseen ones (AUC {trained:.2f} against "
                "{judged:.2f}). A smaller tree may hold up better.",
                trained=training_ranking.auc,
                judged=ranking.auc,
            )
        )
    return texts
