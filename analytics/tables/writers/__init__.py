"""Writers for CSV, Parquet and Excel files."""
