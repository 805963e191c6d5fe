"""Counts on all rows of a sampled database table, as aggregate queries that run in its engine."""
