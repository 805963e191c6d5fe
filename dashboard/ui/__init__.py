"""Widgets and rendering that any page can use."""
