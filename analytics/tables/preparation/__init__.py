"""The steps of `prepare`: types, merges, bands and row filters."""
