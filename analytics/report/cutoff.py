"""Text that states a model's cut-off beside the figures that depend on it."""

import numpy as np

from ..messages import _
from ..models.model import Model
from .blocks import Text


def format_cutoff(cutoff: float) -> str:
    """Return a percentage with at least one decimal, and with any further digits that `cutoff` has."""
    return np.format_float_positional(round(100 * cutoff, 7), min_digits=1) + "%"


def describe_cutoff(model: Model) -> list[Text]:
    """Return a note on the cut-off, or nothing if `model` has none."""
    if model.cutoff is None:
        return []
    text = _(
        "Predictions use a cut-off of {cutoff}: “{positive}” is predicted from that probability up, here and in scored "
        "files and SQL. The cut-off is set under Evaluation.",
        cutoff=format_cutoff(model.cutoff),
        positive=model.classes[model.positive],
    )
    if model.scorecard and 0 < model.cutoff < 1:
        points = model.scorecard.scaling.find_max_points(model.cutoff)
        text = _("{text} On the card, that is {points:,} points or fewer.", text=text, points=points)
    return [Text(text=text, style="note")]


def prefix_cutoff(text: Text, cutoff: float | None) -> Text:
    """Return `text` prefixed with `cutoff`, if any, for a conclusion that is also quoted by itself."""
    if cutoff is None:
        return text
    return text.model_copy(update={"text": _("Cut-off {cutoff}. {text}", cutoff=format_cutoff(cutoff), text=text.text)})
