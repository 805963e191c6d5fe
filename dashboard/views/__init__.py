"""The pages, their panels, and the layout around them."""
