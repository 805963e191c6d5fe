"""The commands `train`, `report`, `score` and `sql`."""
