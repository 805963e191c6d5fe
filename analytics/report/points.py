"""A scorecard's points as a column of a grid."""

from collections.abc import Sequence
from typing import Any

from ..messages import _
from .blocks import Column
from .numbers import format_number
lazy from ..study.study import Study


def build_points_column(
    study: Study, points: Sequence[int | None], label: str = "", help: str = ""
) -> tuple[Column, Any]:
    """Return the header and cells of `points` on the study's scorecard. No digit is lost, so the cells add up."""
    card = study.model.scorecard
    assert card
    label = label or (study.terms.append_unit(_("Amount"), study.target) if card.is_regression else _("Points"))
    values = [None if value is None else float(card.to_units(value)) for value in points]
    if all(value is None or float(format_number(value).replace(",", "")) == value for value in values):
        return Column(label=label, format="number" if card.decimals > 0 else "integer", help=help), values
    return Column(label=label, help=help), [None if value is None else card.format_points(value) for value in points]
