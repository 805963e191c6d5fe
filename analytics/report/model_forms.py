"""How the modelling step presents each method's model, on its page and in a report."""

from typing import NamedTuple

from ..messages import Message

MODEL_STEP = "tree"  # the page's URL path and the report's step, whatever the method


class ModelForm(NamedTuple):
    module: str  # in `report.sections`, and in the dashboard's `pages`
    title: Message
    icon: str  # the name of a Material Symbols icon


TREE_FORM = ModelForm("tree", Message("Tree"), "account_tree")
SCORECARD_FORM = ModelForm("scorecard", Message("Scorecard"), "scoreboard")


def get_model_form(method: str | None) -> ModelForm:
    return SCORECARD_FORM if method == "scorecard" else TREE_FORM
