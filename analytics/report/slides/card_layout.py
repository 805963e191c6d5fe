"""The division of a scorecard into tables, two of which fit side by side on a slide."""

from itertools import groupby
from typing import NamedTuple

from ..blocks import Grid
from ..findings import Card
from .slide_writer import TableLayout, build_cells, measure_table
from .template import BODY, Placeholder

_FONT_SIZE, _MAX_LINE_COUNT = 11, 6
_COLUMN_GAP, _SPARE_LINE_HEIGHT = 24, 16
_COLUMN = BODY._replace(width=(BODY.width - _COLUMN_GAP) / 2)
COLUMN_AREAS = frozendict(
    {Placeholder.FIRST: _COLUMN, Placeholder.SECOND: _COLUMN._replace(left=BODY.left + _COLUMN.width + _COLUMN_GAP)}
)


class CardTable(NamedTuple):
    grid: Grid
    layout: TableLayout
    white_rows: list[int]  # those of every other field


def _paginate_rows(groups: list[list[int]], heights: list[float], max_height: float) -> list[list[int]]:
    """Return the row indices of each table. A group is divided only if it is taller than a table."""
    tables: list[list[int]] = [[]]
    for group in groups:
        is_divided = sum(heights[row] for row in group) > max_height
        for part in [[row] for row in group] if is_divided else [group]:
            if sum(heights[row] for row in tables[-1] + part) > max_height:
                tables.append([])
            tables[-1] += part
    return tables


def split_card(card: Card) -> list[CardTable]:
    """Return the rows of `card` as tables of one font size and the same column widths."""
    grid, group_numbers = card.grid, card.group_numbers
    is_wide = [column.wide for column in grid.columns]
    layout = measure_table(build_cells(grid), is_wide, _COLUMN.width, _FONT_SIZE, _MAX_LINE_COUNT)
    groups = [list(rows) for _number, rows in groupby(range(len(grid.rows)), group_numbers.__getitem__)]
    (header, *cells), (header_height, *heights) = layout.cells, layout.heights
    # LibreOffice starts a long list of Latin names, joined by "、", on a line of its own.
    heights = [
        height + _SPARE_LINE_HEIGHT * ("、" in row[0].text and height > 2 * _SPARE_LINE_HEIGHT)
        for row, height in zip(cells, heights, strict=True)
    ]
    return [
        CardTable(
            grid.model_copy(update={"rows": [grid.rows[row] for row in rows]}),
            layout._replace(
                cells=[header, *(cells[row] for row in rows)], heights=[header_height, *(heights[row] for row in rows)]
            ),
            [index for index, row in enumerate(rows) if group_numbers[row] % 2 == 0],
        )
        for rows in _paginate_rows(groups, heights, _COLUMN.height - header_height)
    ]
