"""Dates are encoded as seconds since 1970."""

SECONDS_PER_DAY = 86_400
