"""Infrastructure without domain logic: settings base, cache, files, threads, progress and versioned JSON."""
