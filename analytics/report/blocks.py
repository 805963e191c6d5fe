"""The display elements of results, shared by pages, reports and share links.

Text in a block is unescaped and already translated. Blocks hold aggregates only, never a customer's row or ID.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
lazy import pandas as pd

# "bars" is a list of heights, drawn as a small chart. "amount" is money or a mean: 1,234,568 or 82.4.
# "ratio" always has two decimals, and "fixed" three. "interval" is text that is aligned like a number.
Format = Literal["text", "interval", "integer", "number", "ratio", "fixed", "amount", "percent", "p", "bars"]
Cell = str | int | float | list[float] | None


class _Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants", defer_build=True)


class Text(_Block):
    kind: Literal["text"] = "text"
    text: str
    # "lead" is a step's conclusion; "note" is secondary text; "alert" is a failed check.
    style: Literal["lead", "heading", "body", "note", "warning", "alert"] = "body"


class Figure(_Block):
    label: str
    value: Cell
    format: Format = "number"
    detail: str = ""  # shown under the value, such as an interval
    help: str = ""  # what the term means, in a line


class Figures(_Block):
    """Headline numbers, side by side."""

    kind: Literal["figures"] = "figures"
    items: list[Figure]


class Column(_Block):
    label: str
    format: Format = "text"
    help: str = ""
    wide: bool = False  # for long text


class Grid(_Block):
    kind: Literal["grid"] = "grid"
    title: str = ""
    columns: list[Column]
    rows: list[list[Cell]]
    alert_rows: list[int] = []  # the indices of the rows that failed a check

    @classmethod
    def from_columns(
        cls, columns: Sequence[tuple[Column, Any]], title: str = "", alert_rows: Sequence[int] = ()
    ) -> Grid:
        """Build a grid from (header, values) pairs. A missing value becomes None, and a `Message` its text."""
        cells = [[_to_cell(value, column.format) for value in pd.Series(values).tolist()] for column, values in columns]
        return cls.model_construct(
            title=title,
            columns=[column for column, _ in columns],
            rows=[list(row) for row in zip(*cells, strict=True)],
            alert_rows=list(alert_rows),
        )


def _to_cell(value: Any, format: Format) -> Cell:
    if format == "bars":
        return [float(height) for height in value]
    if pd.isna(value):
        return None
    if format in ("text", "interval"):
        return str(value)
    return round(value) if format == "integer" else float(value)


class CardLine(_Block):
    text: str
    points: str
    is_alert: bool = False


class CardGroup(_Block):
    title: str
    detail: str = ""  # shown beside the title
    lines: list[CardLine]


class PointsCard(_Block):
    """A scorecard's bins and points, in columns. A `Grid` of the same lines follows it, which the workbook uses."""

    kind: Literal["card"] = "card"
    base: CardLine
    groups: list[CardGroup]  # per field
    bonus: CardGroup


class Chart(_Block):
    kind: Literal["chart"] = "chart"
    title: str = ""
    figure: dict[str, Any]  # Plotly's JSON form, from `charts.base.build_chart`


class Drawing(_Block):
    """A tree, for print and for the interactive viewer."""

    kind: Literal["drawing"] = "drawing"
    dot: str  # the top levels, for print
    view: dict[str, Any]  # the whole `TreeView`, for the viewer


Block = Annotated[Text | Figures | Grid | PointsCard | Chart | Drawing, Field(discriminator="kind")]


class Section(_Block):
    """One step of a study: a page of a share link, a chapter of the HTML report, a sheet of the workbook."""

    step: str  # the page's URL path
    title: str
    blocks: list[Block]
