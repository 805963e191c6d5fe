"""`Analysis`, the settings of a study, and `Study`, which computes and caches its steps."""
