"""Audit, screening and significance tests."""
