"""Text that qualifies a model's probabilities where they are shown as figures."""

from ..messages import _
from ..models.model import Model
from .blocks import Text


def describe_averaged_probabilities(model: Model) -> list[Text]:
    """Return a warning if `model` averages the rates of several rules or trials, and otherwise nothing."""
    if model.predictor.kind not in ("rule_set", "ensemble"):
        return []
    text = _(
        "This model averages the rates of several rules or trials. Its probabilities rank the rows, but the high ones "
        "are usually too low and the low ones too high. Evaluation, under ROC and calibration, has the actual rates."
    )
    return [Text(text=text, style="warning")]
