"""Stability by period: how the rows, the outcome, the fields, the score and the rules change over time."""
