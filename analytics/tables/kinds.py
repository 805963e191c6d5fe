"""The field kinds. They are separate from `schema` so that the settings load without pandas."""

from typing import Literal

Kind = Literal["number", "date", "category", "ordered"]
