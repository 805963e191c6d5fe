"""Whether a model meets the business goal."""

from collections.abc import Callable
from math import isnan

from ..evaluation.metrics import Estimate
from ..evaluation.settings import ERROR_GOALS, EvaluationSettings
from ..messages import _
from ..models.terminology import Terminology
from .blocks import Text
from .numbers import format_amount, format_percent


def _get_formatter(settings: EvaluationSettings) -> Callable[[float], str]:
    if settings.goal in ERROR_GOALS:
        return format_amount
    return "{:z.3f}".format if settings.goal in ("auc", "r2") else format_percent


def _describe_goal(settings: EvaluationSettings, level: float, terms: Terminology) -> str:
    share, depth = format_percent(level).replace(".0%", "%"), format_percent(settings.goal_depth, 0)
    capture = (
        _("catch {level} of the {cases} in the top {depth} of rows", level=share, cases=terms.cases, depth=depth)
        if terms.target.is_categorical
        else _(
            "{level} of the total {target} in the top {depth} of rows",
            level=share,
            target=terms.target_label,
            depth=depth,
        )
    )
    return {
        "capture": capture,
        "precision": _("a precision of {level}", level=share),
        "recall": _("a recall of {level}", level=share),
        "accuracy": _("an accuracy of {level}", level=share),
        "auc": _("an AUC of {level:.2f}", level=level),
        "r2": _("an R² of {level:.2f}", level=level),
        "mae": _("an average error of at most {level}", level=format_amount(level)),
        "rmse": _("an RMSE of at most {level}", level=format_amount(level)),
    }[str(settings.goal)]


def build_goal_verdict(settings: EvaluationSettings, estimate: Estimate, terms: Terminology) -> Text | None:
    """State whether `estimate` meets the goal in `settings`, allowing for its interval. None if no goal is set."""
    level = settings.goal_error if settings.goal in ERROR_GOALS else settings.goal_level
    if settings.goal is None or level is None:
        return None
    goal = _describe_goal(settings, level, terms)
    if isnan(estimate.value):
        return Text(text=_("The business goal ({goal}) cannot be judged on these rows.", goal=goal), style="warning")
    value = _get_formatter(settings)(estimate.value)
    # Positive where the goal is exceeded.
    surplus, *bounds = ((level - each) if settings.goal in ERROR_GOALS else (each - level) for each in estimate)
    if min(bounds) >= 0:
        text = _("The business goal ({goal}) is met: the model reaches {value}.", goal=goal, value=value)
        return Text(text=text, style="lead")
    if surplus >= 0:
        text = _(
            "The business goal ({goal}) is met, but within the margin of error: the model reaches {value}.",
            goal=goal,
            value=value,
        )
    elif max(bounds) >= 0:
        text = _(
            "The business goal ({goal}) is missed, but within the margin of error: the model reaches {value}.",
            goal=goal,
            value=value,
        )
    else:
        text = _("The business goal ({goal}) is missed: the model reaches {value}.", goal=goal, value=value)
    return Text(text=text, style="warning")
