"""Tables in databases and Spark: connections, and reading a table whole or as a sample."""
