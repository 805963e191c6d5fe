"""What a study knows about a model beyond its predictions. The model file carries it, for action lists."""

from typing import Annotated, Literal

from pydantic import Field as Limits

from ..core.frozen import Frozen
from ..tables.new_data.field_recipe import FieldRecipe
from ..tables.schema import Field
from .naming import Naming

RuleNumber = Annotated[int, Limits(ge=1, lt=2**31)]


class OutcomeGroup(Frozen):
    """The outcome in a group of unseen rows: 1 or 0 for the class of interest, or the value of a numeric target."""

    mean: Annotated[float, Limits(ge=-1e100, le=1e100)]
    variance: Annotated[float, Limits(ge=0, le=1e200)]
    row_count: Annotated[float, Limits(ge=0.5)]  # effective, given case weights and repeated customers


class Calibration(Frozen):
    """The outcomes of rows that did not train the model, by their score."""

    basis: Literal["holdout", "folds"]
    edges: tuple[float, ...]  # the upper bound of each bin's scores, but the last's
    bins: tuple[OutcomeGroup, ...]
    rules: tuple[tuple[RuleNumber, OutcomeGroup], ...] = ()  # for these leaves, in place of a bin


class Annotations(Frozen):
    naming: Naming = Naming()
    segment_names: tuple[tuple[RuleNumber, str], ...] = ()
    failed_rules: tuple[RuleNumber, ...] = ()  # those that the holdout contradicts
    flag_fields: tuple[int, ...] = ()  # indices of the numeric fields that hold only 0 and 1
    calibration: Calibration | None = None  # None without unseen rows
    id_column: str | None = None
    value_field: Field | None = None  # the action list's value column, with its notation and missing codes
    recipe: FieldRecipe | None = None  # the model's, extended by a derived value, ID or target; None if it is the same
