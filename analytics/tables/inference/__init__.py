"""Detection of column types, IDs, customers, private fields and the target."""
