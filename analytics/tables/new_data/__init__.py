"""Rebuilding a model's derived fields from new files."""
