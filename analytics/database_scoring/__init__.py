"""Scoring a table in its own database: a check on sample rows, then a new table or an action list."""
