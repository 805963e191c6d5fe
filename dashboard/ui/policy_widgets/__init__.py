"""The custom components of the Policy page."""
