"""A study's findings for a manager. The report's summary and the slides are two renderings of them.

Like blocks, they hold translated text and aggregates only.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from .blocks import Figure, Grid


class _Finding(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)


class ChartData(_Finding):
    title: str
    labels: list[str]
    series: dict[str, list[float | None]]  # by name, a finite value per label; None is a gap in a line
    format: Literal["percent", "amount"]
    highlighted: list[int] = []  # indices of labels
    category_title: str = ""
    kind: Literal["bars", "lines"] = "bars"  # bars have one series


class ChartFinding(_Finding):
    """A statement and the chart that supports it."""

    headline: str
    chart: ChartData
    caption: str


class TableFinding(_Finding):
    headline: str
    grid: Grid
    caption: str
    figures: list[Figure] = []  # shown above the table on its first slide


class Topic(_Finding):
    """A further subject, such as stability."""

    statements: list[str]  # whole sentences for the summary
    warnings: list[str] = []  # added to the caveats
    slides: list[ChartFinding | TableFinding] = []  # a long table continues on further slides


class PolicyTopic(Topic):
    """A policy, which comes before the model."""

    figures: list[Figure]
    rule_table: TableFinding

    @property
    def answer(self) -> str:
        """The first statement, without its full stop."""
        return self.statements[0].rstrip(".。")


class SegmentFinding(ChartFinding):
    """One rule, with its figures on the holdout where there is one."""

    conditions: list[str]
    note: str
    has_failed: bool
    figures: list[Figure]


class Gains(ChartFinding):
    is_cumulative: bool  # otherwise the chart has the mean per decile
    statements: list[str]


class TreeNode(_Finding):
    parent: int | None  # an index in `TreeOutline.nodes`
    depth: int
    condition: str
    figures: str
    outcome: str = ""
    is_highlighted: bool = False
    has_failed: bool = False


class TreeOutline(_Finding):
    """The part of a tree that fits a slide."""

    headline: str
    nodes: list[TreeNode]  # in preorder
    caption: str


class Card(TableFinding):
    """A scorecard's base points and lines."""

    group_numbers: list[int]  # per row; the bins of one field share a number


class ScorecardFindings(_Finding):
    card: Card
    band_chart: ChartFinding | None = None  # None if the scores do not clearly rank the rows
    band_table: TableFinding | None = None


class Findings(_Finding):
    answer: str  # one sentence, without its full stop
    details: list[str]  # the sentences that follow the answer
    figures: list[Figure]
    alert: str  # one line if the results may be invalid, as with a leak; otherwise empty
    warnings: list[str]
    segments: list[SegmentFinding]
    segment_table: TableFinding | None  # a row per segment
    drivers: list[ChartFinding]
    tree: TreeOutline | None  # None for a tree of one leaf, and for a scorecard
    scorecard: ScorecardFindings | None = None
    gains: Gains | None
    actions: TableFinding
    method: TableFinding
    basis: str = ""  # of a sampled table: whether the figures are of the sample or of all rows
    policy: PolicyTopic | None = None
    topics: list[Topic] = []
    new_fields: TableFinding | None = None  # the definitions of the summaries and formulas that the model uses
