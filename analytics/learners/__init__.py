"""The training methods and their registry."""
