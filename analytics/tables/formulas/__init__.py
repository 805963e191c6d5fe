"""The formula language: parsing and type checking, SQL for every dialect, and evaluation on DuckDB."""
