"""The bins of a field: their settings, the automatic choice, edits, and WOE and information value."""
