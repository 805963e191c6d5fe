"""Charts, as Plotly dictionaries."""
