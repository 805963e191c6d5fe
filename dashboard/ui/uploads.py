"""A file uploader that keeps no file in memory after handling it."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from ..streamlit_compat import release_upload
from . import controls
from .markdown import escape_markdown

type Upload = tuple[str, bytes]  # a file's name and content


def render_uploader(label: str, key: str, on_upload: Callable[[str, bytes], object], **options: Any) -> None:
    """Call `on_upload(file_name, content)` once per upload, as a callback, then empty the widget."""
    _render_widget(label, key, lambda uploads: on_upload(*uploads[0]), **options)


def render_multiple_uploader(label: str, key: str, on_upload: Callable[[list[Upload]], object], **options: Any) -> None:
    """Like `render_uploader`, but call `on_upload` once with all the files that were chosen together."""
    _render_widget(label, key, on_upload, accept_multiple_files=True, **options)


def _render_widget(label: str, key: str, on_upload: Callable[[list[Upload]], object], **options: Any) -> None:
    count_key = f"{key}-count"
    upload_count = st.session_state.get(count_key, 0)
    widget_key = f"{key}-{upload_count}"  # only a new key empties the widget

    def handle_upload() -> None:
        value = st.session_state[widget_key]
        # An event that arrives before the widget is emptied names each released file as a `DeletedFile`.
        if files := [
            file for file in (value if isinstance(value, list) else [value]) if isinstance(file, UploadedFile)
        ]:
            st.session_state[count_key] = upload_count + 1
            uploads = [(file.name, file.getvalue()) for file in files]
            for file in files:
                release_upload(file)
            on_upload(uploads)

    st.file_uploader(escape_markdown(label), key=widget_key, on_change=controls.make_callback(handle_upload), **options)
