"""Notes on whether the figures of the model and the policy are of a sample or of all rows. Other tables get none."""

from math import ceil

from ..all_rows.stored import Counted
from ..messages import _
from .all_rows import describe_basis
from .blocks import Text
from .numbers import format_percent
from .verdict import join_sentences
lazy from ..study.study import Study


def _extend_basis(study: Study, counted: Counted | None, *sentences: str) -> list[Text]:
    """Return `describe_basis`, with `sentences` added to its note."""
    texts = describe_basis(study, counted)
    for sentence in sentences if texts else ():
        texts[0] = Text(text=join_sentences(texts[0].text, sentence), style="note")
    return texts


def _describe_unknown_classes(study: Study) -> str:
    if not (counted := study.counted_model) or not (count := counted.unknown_class_count):
        return ""
    return _("Left out: {count:,} {count:row|rows} of a class that the sample lacks.", count=count)


def describe_model_basis(study: Study) -> list[Text]:
    """Return the note for a tree or a scorecard."""
    training = _("The model, its own estimates and its predictor importance come from the sample.")
    return _extend_basis(
        study, study.model_counts, _describe_unknown_classes(study), training * bool(study.model_counts)
    )


def describe_rule_basis(study: Study) -> list[Text]:
    overlaps = ""
    if (combined := study.evidence.combined_rules) is not None and not study.model.scorecard:
        overlaps = _(
            "Beyond the {count} most important rules, running totals are known only in the default order.",
            count=len(combined),
        )
    return _extend_basis(study, study.model_counts, _describe_unknown_classes(study), overlaps)


def _describe_binning(study: Study) -> str:
    if not (counted := study.evaluation_counts):
        return ""
    errors = [scores.error for scores in counted.result.scores]
    if not (share := max(error.row_share for error in errors)):
        return ""
    text = _(
        "Similar scores were counted together, in groups of up to {share} of the rows.", share=format_percent(share)
    )
    if study.is_regression:
        return join_sentences(text, _("MAE, RMSE and R² are exact."))
    auc, ks = (ceil(max(getattr(error, name) for error in errors) * 1e4) / 1e4 for name in ("auc", "ks"))
    return join_sentences(text, _("That changes AUC by at most {auc:.4f}, and KS by at most {ks:.4f}.", auc=auc, ks=ks))


def describe_evaluation_basis(study: Study) -> list[Text]:
    if study.analysis.partition.scheme == "folds":
        text = _("Cross-validation cannot run on all rows. Choose a holdout to count the evaluation on them.")
        return _extend_basis(study, None, text)
    return _extend_basis(study, study.evaluation_counts, _describe_unknown_classes(study), _describe_binning(study))


def describe_policy_basis(study: Study) -> list[Text]:
    return describe_basis(study, study.policy_counts)


def describe_sample_part(study: Study, counted: Counted | None) -> list[Text]:
    """Return the note for a part that is always the sample's, if the figures around it are `counted`."""
    return [Text(text=_("The figures below are of the sample."), style="note")] if counted and study.is_sample else []


def add_sample_prefix(study: Study, text: str) -> str:
    """Return `text`, which counts the study's own rows, after a prefix if those are a sample."""
    return _("In the sample: {text}", text=text) if study.is_sample else text


def is_sample_evidence(study: Study) -> bool:
    """Return whether the model's evidence is of a sample, and so must not be called the whole table's."""
    return study.is_sample and not study.model_counts


def describe_table_share(study: Study, share: float) -> str:
    if is_sample_evidence(study):
        return _("{share} of the sample", share=format_percent(share))
    return _("{share} of the whole table", share=format_percent(share))
