"""The Evaluation step: the verdict, figures and views. The target's type selects the module that builds them."""

from types import ModuleType

import pandas as pd

from ...evaluation.assessment import assess
from ...evaluation.curves import compute_deciles
from ...messages import _
from ...study.study import Study
from ..blocks import Block, Figures, Text
from ..cutoff import prefix_cutoff
from ..evidence_basis import add_sample_prefix, describe_evaluation_basis
from ..goal_verdict import build_goal_verdict
from ..model_forms import get_model_form
from . import evaluation_classes, evaluation_numbers
from .evaluation_shared import View

CUTOFF_GOALS = ("precision", "recall", "accuracy")  # they depend on the cut-off


def _get_builder(study: Study) -> ModuleType:
    return evaluation_numbers if study.is_regression else evaluation_classes


def build_blocks(study: Study) -> list[Block]:
    view_blocks = [block for view in list_views(study).values() for block in view.build_blocks(study)]
    notes = [*describe_evaluation_basis(study), describe_partition(study)]
    return [*build_conclusions(study), *notes, build_figures(study), *view_blocks]


def list_views(study: Study) -> dict[str, View]:
    """Return the views that the judged rows allow, by name, business figures first."""
    views, is_rankable = _get_builder(study).list_views(), assess(study).judged.is_rankable
    return {name: view for name, view in views.items() if is_rankable or not view.needs_ranking}


def describe_verdict(study: Study) -> str:
    """Return what the top rows hold, and how the model compares with the baseline."""
    return _get_builder(study).describe_verdict(study)


def build_conclusions(study: Study) -> list[Text]:
    """Return the verdict, that on any business goal, and the warnings."""
    settings = study.analysis.evaluation
    texts = [Text(text=describe_verdict(study), style="lead")]
    if goal := build_goal_verdict(settings, assess(study).judged.estimate_goal_metric(settings), study.terms):
        texts.append(prefix_cutoff(goal, settings.cutoff) if settings.goal in CUTOFF_GOALS else goal)
    return texts + build_warnings(study)


def build_warnings(study: Study) -> list[Text]:
    """Return a warning for each reason to distrust the assessment."""
    assessment, texts = assess(study), []
    if assessment.basis == "training":
        texts.append(
            _(
                "All figures here are on the training rows, so they flatter the model. "
                "For a fair test, add rows or choose k-fold cross-validation."
            )
        )
    if len(assessment.training.ranking.scores) == 1:
        step = get_model_form(study.method).title
        texts.append(
            _("The model gives every row the same score. The {step} step says why, and what to change.", step=step)
        )
    return [Text(text=text, style="warning") for text in texts + _get_builder(study).list_warnings(study)]


def describe_partition(study: Study) -> Text:
    return Text(text=add_sample_prefix(study, str(study.split.note)), style="note")


def build_figures(study: Study) -> Figures:
    return Figures(items=_get_builder(study).list_figures(study))


def compute_gains(study: Study) -> pd.DataFrame | None:
    """Return `compute_deciles` of the judged rows, or None if their target is constant."""
    judged = assess(study).judged
    return compute_deciles(judged.ranking, judged.has_shares) if judged.is_rankable else None
