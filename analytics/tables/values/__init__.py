"""Parsing of numbers, dates and categories, by a field's input specification."""
