"""The data folder: analyses, their history, tables and links."""
