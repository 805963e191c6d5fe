"""The sign-ins that the server has started and not yet ended. A cookie is worth nothing without its entry here."""

import hashlib
import time
from collections.abc import Mapping

from .. import streamlit_compat
from ..storage.database import open_transaction
from . import access

PASSWORD_COOKIE = "ponkan_pass"
_expiry_times: dict[str, float] = {}  # by key; every message of a browser is checked against it
_session_keys: dict[str, str] = {}  # the sign-in of each Streamlit session


def compute_key(cookies: Mapping[str, str]) -> str | None:
    """Return the key of the sign-in that `cookies` claim. A change of password changes every key."""
    name = streamlit_compat.OIDC_COOKIE_PREFIX if access.current.oidc else PASSWORD_COOKIE
    values = [value for other, value in sorted(cookies.items()) if other.startswith(name) and value]
    text = "\n".join([*values, access.current.password])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest() if values else None


def start_sign_in(cookies: Mapping[str, str]) -> bool:
    """Accept `cookies` from now on. Return False if they claim no sign-in."""
    if (key := compute_key(cookies)) is None:
        return False
    now = time.time()
    with open_transaction(writing=True) as database:
        database.execute("DELETE FROM sign_ins WHERE expires <= ?", [now])
        database.execute("INSERT OR REPLACE INTO sign_ins VALUES (?, ?)", [key, now + access.current.sign_in_seconds])
    return True


def end_sign_in(key: str | None) -> None:
    if key is not None and is_active(key):
        with open_transaction(writing=True) as database:
            database.execute("DELETE FROM sign_ins WHERE token_hash = ?", [key])
        _expiry_times[key] = 0


def is_active(key: str | None) -> bool:
    if key is None:
        return False
    if key not in _expiry_times:
        with open_transaction() as database:
            row = database.execute("SELECT expires FROM sign_ins WHERE token_hash = ?", [key]).fetchone()
        if row is None:
            return False
        _expiry_times.setdefault(key, row[0])
    return _expiry_times[key] > time.time()


def register_session(key: str) -> None:
    """Tie the current Streamlit session to a sign-in, with which it ends."""
    _session_keys[streamlit_compat.get_session_id()] = key


def close_ended_sessions() -> None:
    """Drop the state, callbacks and downloads of each session whose sign-in has ended. Call it on the event loop."""
    for session_id, key in list(_session_keys.items()):
        if not is_active(key):
            del _session_keys[session_id]
            streamlit_compat.close_session(session_id)
