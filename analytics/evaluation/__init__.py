"""Partitions, metrics, curves, comparison and drift."""
