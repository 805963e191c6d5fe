"""Shared by every method but C5.0: class count tables per node and field, breadth-first growth, and pruning."""
