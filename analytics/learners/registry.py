"""The registry of training methods. It imports no learner, so it loads without pandas or numba."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from ..messages import Message


class MethodSpec(NamedTuple):
    """What settings, menus and commands need to know about a method without importing it."""

    learner: str  # the `Learner` subclass, as "module:class" relative to this package
    title: Message
    summary: Message
    prunes_by_errors: bool = False  # it prunes by pessimistic error estimates, and its default leaves are small
    spreads_missing: bool = False  # it sends a missing value down every branch of a test
    has_rules_and_boosting: bool = False  # it reads the settings `rules` and `trials`
    regression_learner: str | None = None  # like `learner`, for a numeric target
    regression_summary: Message | None = None
    regression_title: Message | None = None  # if it differs from `title`
    is_two_class: bool = False  # it refuses a target with more classes

    @property
    def has_regression(self) -> bool:
        return self.regression_learner is not None

    def get_title(self, is_regression: bool) -> Message:
        return self.regression_title if is_regression and self.regression_title else self.title

    def get_summary(self, is_regression: bool) -> Message:
        return self.regression_summary if is_regression and self.regression_summary else self.summary


# In menu order. The keys are stored in settings and model files.
METHODS: frozendict[str, MethodSpec] = frozendict(
    c50=MethodSpec(
        "c50.learner:C50Learner",
        Message("C5.0"),
        Message("makes the fewest wrong predictions, as in Modeler"),
        prunes_by_errors=True,
        spreads_missing=True,
        has_rules_and_boosting=True,
    ),
    segment=MethodSpec(
        "segment:SegmentLearner",
        Message("Risk segments"),
        Message("a few large groups, ranked by risk"),
        regression_learner="segment_regression:SegmentRegressionLearner",
        regression_summary=Message("a few large groups, ranked by their mean"),
        regression_title=Message("Segmentation"),
    ),
    scorecard=MethodSpec(
        "scorecard.learner:ScorecardLearner",
        Message("Scorecard"),
        Message("points that add up to a score; it ranks best"),
        regression_learner="scorecard.learner:ScorecardLearner",
        regression_summary=Message("amounts that add up to the prediction, like a price list"),
        is_two_class=True,
    ),
    chaid=MethodSpec(
        "chaid:CHAIDLearner",
        Message("CHAID"),
        Message("several branches per split, by chi-square tests"),
        regression_learner="chaid:CHAIDRegressionLearner",
        regression_summary=Message("several branches per split, by F tests"),
    ),
    cart=MethodSpec(
        "cart:CARTLearner",
        Message("C&RT"),
        Message("two branches per split, by Gini impurity"),
        regression_learner="cart:CARTRegressionLearner",
        regression_summary=Message("two branches per split, by variance"),
    ),
    quest=MethodSpec(
        "quest:QUESTLearner",
        Message("QUEST"),
        Message("two branches per split, with no bias toward fields of many values"),
    ),
    textbook=MethodSpec(
        "textbook:TextbookLearner",
        Message("Textbook tree"),
        Message("information gain and pruning as taught in class"),
        prunes_by_errors=True,
    ),
)
DEFAULT_REGRESSION_METHOD = "segment"

# A key of `METHODS`. pydantic and Typer validate against the literal, which a type checker cannot evaluate.
if TYPE_CHECKING:
    Method = str
else:
    Method = Literal[*METHODS]
