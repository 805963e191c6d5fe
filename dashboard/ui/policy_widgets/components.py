"""A table whose rows are selected, switched off and dragged, and a slider whose figures follow the pointer."""

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st

from analytics.report import markup

from ..controls import make_callback

_ASSET_DIRECTORY = Path(__file__).parent
_STYLE = markup.STYLE + (_ASSET_DIRECTORY / "widgets.css").read_text("utf-8")
_rule_table, _threshold_slider = (
    st.components.v2.component(f"ponkan_{name}", css=_STYLE, js=(_ASSET_DIRECTORY / f"{name}.js").read_text("utf-8"))
    for name in ("rule_table", "threshold_slider")
)


def _make_event_callback(key: str, handle_event: Callable[..., object]) -> Callable[[], None]:
    def dispatch_event() -> None:
        if event := st.session_state[key].get("event"):
            handle_event(*event)

    return make_callback(dispatch_event)


def render_rule_table(
    html: str, key: str, selected: str | None, revealed: str | None, handle_event: Callable[[str, str, int], object]
) -> None:
    """Render the table `html`, in which the caller has escaped users' text and each row has a `data-name`.

    Args:
        html: The table.
        key: The element's key.
        selected: The name of the row to highlight.
        revealed: The name of a row to scroll to, whenever it or its index changes.
        handle_event: Receives ("select", name, 0), ("enable", name, 1 or 0) or ("move", name, new index).
    """
    data = {"html": html, "selected": selected, "revealed": revealed}
    _rule_table(data=data, key=key, on_event_change=_make_event_callback(key, handle_event))


def render_threshold_slider(
    key: str,
    titles: Sequence[str],
    values: Sequence[float],
    index: int,
    figures: dict[str, list[str]],
    set_value: Callable[[float], object],
) -> None:
    """Render a slider over `values`, at `index`. It calls `set_value` when released.

    `titles`, and each list in `figures`, by label, hold a plain text for each of `values`.
    """
    data = {"titles": list(titles), "values": list(values), "index": index, "figures": list(figures.items())}
    _threshold_slider(data=data, key=key, on_event_change=_make_event_callback(key, set_value))
