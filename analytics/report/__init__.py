"""Results as text, tables and charts, and the reports that are built from them."""
