"""Clickable views, as one small custom component."""
