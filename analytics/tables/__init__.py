"""Reading, typing, preparation and writing of tables."""
