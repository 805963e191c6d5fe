"""Times in the browser's time zone."""

from datetime import UTC, datetime, timedelta

import streamlit as st


def format_local_time(timestamp: float) -> str:
    """Format the Unix `timestamp` in the browser's time zone."""
    local_time = datetime.fromtimestamp(timestamp, UTC) - timedelta(minutes=st.context.timezone_offset or 0)
    return f"{local_time:%Y-%m-%d %H:%M}"
