"""A study's findings as PowerPoint slides, with native text, tables, charts and shapes."""

from .deck import to_slides

__all__ = ["to_slides"]
