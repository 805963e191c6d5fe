"""The Streamlit dashboard. Pages edit the analysis and draw results; `analytics` computes them."""
