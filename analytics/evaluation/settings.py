"""The settings of the partition, the cut-off, the profit and the business goal."""

from typing import Annotated, Literal, Self

from pydantic import Field as Limits

from ..core.frozen import Frozen
from ..core.versioning import Document

Scheme = Literal["holdout", "folds", "column"]
Goal = Literal["capture", "precision", "recall", "accuracy", "auc", "r2", "mae", "rmse"]
ProfitKind = Literal["campaign", "lending"]
Share = Annotated[float, Limits(ge=0, le=1)]
Money = Annotated[float, Limits(ge=0, le=1e12)]

ERROR_GOALS = ("mae", "rmse")  # their level is `goal_error`, an upper bound
_VERSION_1_PROFIT = frozendict(contact_cost=10.0, save_value=100.0, save_rate=1.0)


class Partition(Frozen):
    """How rows are divided between training and evaluation."""

    scheme: Scheme = "holdout"
    share: Annotated[float, Limits(gt=0, lt=1)] = 0.3  # the share of the rows that is held out
    folds: Annotated[int, Limits(ge=2, le=20)] = 5
    seed: Annotated[int, Limits(ge=0, lt=2**32)] = 1

    by_customer: bool = True  # where an ID repeats, all of a customer's rows stay on one side
    customer_column: str | None = None  # the customer's ID, which is then never an input; None: the detected one

    # By a column, which is then never an input. Until one is named, rows are held out at random.
    column: str | None = None
    held_values: tuple[str, ...] = ()  # the categories held out; empty: those named like a test set, else the last
    held_from: float | None = None  # the lowest number, or date in seconds since 1970, held out; None: the top `share`

    @property
    def is_by_column(self) -> bool:
        return self.scheme == "column" and self.column is not None

    def without_column(self) -> Self:
        """Return a copy without `column` and its held values. The scheme "column" becomes "holdout"."""
        scheme = "holdout" if self.scheme == "column" else self.scheme
        return self.but(scheme=scheme, column=None, held_values=(), held_from=None)

    @property
    def reserved_columns(self) -> set[str | None]:
        """The columns that divide the rows, and so are not inputs."""
        return {self.column, self.customer_column if self.by_customer else None}


class EvaluationSettings(Frozen):
    cutoff: Share | None = None  # flag a row from this probability up; None: the model's own predictions

    # Profit is computed once both amounts of its kind are set.
    profit_kind: ProfitKind | None = None  # None: the kind that has amounts, else the one that suits the event
    contact_cost: Money | None = None
    save_value: Money | None = None
    save_rate: Share = 1.0  # of the contacted rows in the class of interest, those saved
    loss_per_bad: Money | None = None  # per approved row in the class of interest
    margin_per_good: Money | None = None  # per other approved row

    goal: Goal | None = None
    goal_level: Share = 0.7
    goal_error: Annotated[float, Limits(ge=0)] | None = None  # in the target's unit
    goal_depth: Annotated[float, Limits(gt=0, le=1)] = 0.2  # "capture": the share of rows that can be contacted


def migrate_evaluation_from_1(evaluation: Document) -> None:
    """Remove version 1's profit values if all are its defaults, which it stored unasked. Otherwise keep all three."""
    values = {name: evaluation.pop(name, default) for name, default in _VERSION_1_PROFIT.items()}
    if values != dict(_VERSION_1_PROFIT):
        evaluation.update(values)
