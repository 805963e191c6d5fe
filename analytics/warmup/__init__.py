"""Compilation of every kernel ahead of its first use."""
