"""A module per step of a study, which builds the blocks that the step's page and report section show."""
