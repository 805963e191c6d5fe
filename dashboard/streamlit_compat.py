"""Uses of Streamlit's private API. tests/dashboard/test_streamlit_compat.py has a contract test for each."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import inf

from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.scriptrunner_utils.script_run_context import ThreadState
from streamlit.runtime.state import SafeSessionState
from streamlit.typing import UploadedFile
from streamlit.web import bootstrap

type Container = DeltaGenerator  # what st.container, st.form and st.columns return

DOWNLOAD_GRACE_SECONDS = 30  # time that a browser has to start fetching a generated file
OIDC_COOKIE_PREFIX = "_streamlit_user"  # the cookies of st.login: the identity and the tokens, perhaps in chunks
OIDC_LOGIN_PATH, OIDC_LOGOUT_PATH = "/auth/login", "/auth/logout"
_remove_orphaned_files = MediaFileManager.remove_orphaned_files
_last_times = {"download": -inf, "cleanup": -inf}


def load_config_options(options: Mapping[str, object]) -> None:
    """Override Streamlit's configuration with `options`, keyed by dotted name, such as `server.port`."""
    bootstrap.load_config_options(dict(options))


def is_script_thread() -> bool:
    """Return whether this thread runs the page script, and so may call Streamlit."""
    return get_script_run_ctx(suppress_warning=True) is not None


def is_fragment_run() -> bool:
    """Return whether this script run executes only fragments."""
    context = get_script_run_ctx(suppress_warning=True)
    return bool(context and context.fragment_ids_this_run)


def is_callback_from_poll() -> bool:
    """Return whether the running callback is of a widget outside any fragment, in a run of fragments alone.

    A user's change to such a widget runs the whole script. So the value came with a fragment's timer, from a browser
    that has not yet received the server's newer one.
    """
    return is_fragment_run() and ThreadState.get().fragment_id is None


@contextmanager
def defer_reruns() -> Iterator[None]:
    """Run the block to its end.

    Streamlit otherwise aborts a callback at any access to the session state once a newer event has arrived.
    """
    context = get_script_run_ctx()
    assert context is not None
    interruptible = context.session_state
    context.session_state = SafeSessionState(interruptible._state, yield_callback=lambda: None)
    try:
        yield
    finally:
        context.session_state = interruptible


def get_session_id() -> str:
    """Return the ID of the current session, for `close_session`."""
    context = get_script_run_ctx()
    assert context is not None
    return context.session_id


def close_session(session_id: str) -> None:
    """End the session `session_id`, so that no socket can resume it. Call it on the event loop."""
    runtime.get_instance().close_session(session_id)


def release_upload(file: UploadedFile) -> None:
    """Free both references to the content of `file`. Streamlit keeps them until the session ends."""
    context = get_script_run_ctx()
    assert context is not None and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager)
    context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    file.close()


def retain_downloads() -> None:
    """Postpone the cleanup of generated files by up to `DOWNLOAD_GRACE_SECONDS`."""
    _last_times["download"] = time.monotonic()


def _remove_orphaned_files_after_grace(manager: MediaFileManager) -> None:
    """Streamlit cleans up after any session's run, and a second cleanup deletes a file that is not yet fetched."""
    if time.monotonic() - min(_last_times.values()) > DOWNLOAD_GRACE_SECONDS:
        _last_times["cleanup"] = time.monotonic()
        _remove_orphaned_files(manager)


MediaFileManager.remove_orphaned_files = _remove_orphaned_files_after_grace  # type: ignore[method-assign,assignment]
