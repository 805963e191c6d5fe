"""A model as SQL, PMML, DOT or a file."""
