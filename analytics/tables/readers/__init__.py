"""Readers that turn a file of any supported format into chunks of named columns, and into a typed table."""
