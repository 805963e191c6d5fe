"""The conclusions of an evaluation of a numeric target, in non-technical language."""

from ..evaluation.assessment import Assessment
from ..evaluation.folds import CAPTURE_DEPTH
from ..evaluation.regression_performance import TAIL_SHARE, RegressionPerformance
from ..messages import _
from ..models.terminology import Terminology
from .numbers import format_amount, format_percent
from .verdict import join_sentences

MIN_ROW_COUNT = 30
MIN_USEFUL_R2 = 0.05
MAX_R2_GAP = 0.05  # between training and unseen rows, before a warning of overfitting
MAX_RELATIVE_BIAS = 0.25  # the mean residual over the RMSE
MAX_EXTREME_ERROR_SHARE = 0.5


def format_target_amount(value: float, terms: Terminology) -> str:
    """Format `value` with the target's unit, if it has one."""
    return f"{format_amount(value)} {terms.get_unit(terms.target.name)}".rstrip()


def describe_verdict(assessment: Assessment[RegressionPerformance], terms: Terminology, depth: float) -> str:
    """State what the top share `depth` of the rows holds, and compare the errors with those of predicting the mean."""
    judged, metrics = assessment.judged, assessment.judged.metrics
    figures = _(
        "it is off by {error} on average, against {baseline} for always predicting the mean",
        error=format_target_amount(metrics.mae.value, terms),
        baseline=format_target_amount(metrics.baseline_mae, terms),
    )
    if assessment.basis == "training":
        return _(
            "The model is judged on its own training rows, which says little about new ones: {figures}.",
            figures=figures,
        )
    ranks_above_chance = judged.estimate_top_excess(CAPTURE_DEPTH).low > 0
    if metrics.beats_baseline and metrics.mae_reduction.value > 0:
        judgement = (
            _("The model is only slightly better than the baseline: {figures}.", figures=figures)
            if metrics.r2.value < MIN_USEFUL_R2 and metrics.mae_reduction.value < MIN_USEFUL_R2
            else _("The model beats the baseline: {figures}.", figures=figures)
        )
    elif metrics.mae_reduction.low > 0 and ranks_above_chance:
        judgement = _(
            "The model beats the baseline on typical rows, but not clearly on large errors: {figures}.", figures=figures
        )
    elif ranks_above_chance:
        judgement = _("The model is useful for its ranking, not its single predictions: {figures}.", figures=figures)
    else:
        judgement = _("The model is not clearly better than guessing: {figures}.", figures=figures)
    return join_sentences(_describe_ranking(judged, terms, depth) if ranks_above_chance else "", judgement)


def _describe_ranking(judged: RegressionPerformance, terms: Terminology, depth: float) -> str:
    ranking = judged.ranking
    if not judged.has_shares:
        return _(
            "On unseen rows, the top {depth} by prediction have {rate:a} of {top}, against {mean} overall.",
            depth=format_percent(depth, 0),
            rate=terms.rate,
            top=format_target_amount(ranking.compute_top_mean(depth), terms),
            mean=format_target_amount(ranking.mean, terms),
        )
    capture = ranking.compute_capture(depth)
    return _(
        "On unseen rows, the top {depth} by prediction hold {capture} of the total {target}, {lift:.1f} times what "
        "chance gives.",
        depth=format_percent(depth, 0),
        capture=format_percent(capture, 0),
        target=terms.target_label,
        lift=capture / depth,
    )


def list_warnings(assessment: Assessment[RegressionPerformance], terms: Terminology) -> list[str]:
    """Return each reason to distrust `assessment` that is specific to a numeric target."""
    judged, metrics, training_r2 = assessment.judged, assessment.judged.metrics, assessment.training.metrics.r2.value
    texts = []
    if not judged.is_rankable:
        texts.append(
            _(
                "All rows judged have the same {target}, so R² and the ranking cannot be measured. "
                "Choose another partition, such as k-fold.",
                target=terms.target_label,
            )
        )
    elif assessment.basis != "training" and metrics.rows < MIN_ROW_COUNT:
        texts.append(_("Only {count:,} {count:row is|rows are} judged, so the figures are rough.", count=metrics.rows))
    if metrics.rows * TAIL_SHARE >= 1 and judged.extreme_error_share > MAX_EXTREME_ERROR_SHARE:
        text = _(
            "The {tail} of rows with the largest errors make up {share} of the squared error, so R² and RMSE "
            "mostly describe them. The average error is the steadier guide.",
            tail=format_percent(TAIL_SHARE, 0),
            share=format_percent(judged.extreme_error_share, 0),
        )
        texts.append(text if judged.row_performance is judged else _("In the sample: {text}", text=text))
    bias = judged.mean_residual
    # A shift in level also lowers R², and a smaller tree would not remove it.
    if bias.low * bias.high > 0 and abs(bias.value) > MAX_RELATIVE_BIAS * metrics.rmse.value:
        texts.append(
            _(
                "The {rate} of the rows judged is {actual}, but the model predicts {predicted}. Their level differs "
                "from that in training, as it does after a change over time or with case weights.",
                rate=terms.rate,
                actual=format_target_amount(judged.ranking.mean, terms),
                predicted=format_target_amount(judged.ranking.mean - bias.value, terms),
            )
        )
    elif training_r2 - metrics.r2.value > MAX_R2_GAP and training_r2 > metrics.r2.high:
        texts.append(
            _(
                "The model fits its training rows clearly better than unseen ones (R² {trained:z.2f} against "
                "{judged:z.2f}). A smaller tree may hold up better.",
                trained=training_r2,
                judged=metrics.r2.value,
            )
        )
    return texts
