"""The server's limit on the memory that all tabs' cached results hold."""

import os
from contextlib import AbstractContextManager
from functools import cache
from threading import Thread
from weakref import ref

import streamlit as st

from analytics.core.memory_budget import Cache, MemoryBudget
from analytics.errors import DataError

DEFAULT_MEGABYTES = 2_000
RECONNECT_SECONDS = 10  # a tab that reconnects within this time keeps its results


@cache
def get_cache_budget() -> MemoryBudget:
    """Return the server's budget. Call it before pyarrow is imported, since it also selects Arrow's allocator."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # mimalloc keeps the free pages of finished threads
    text = os.environ.get("PONKAN_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise DataError("PONKAN_CACHE_MB must be a whole number of megabytes; got {value}.", value=text)
    return MemoryBudget(int(text) * 10**6)


def _start_expiry(reference: ref[Cache]) -> None:
    if tab_cache := reference():
        Thread(target=get_cache_budget().expire_cache, args=(tab_cache, RECONNECT_SECONDS), daemon=True).start()


@st.cache_resource(
    scope="session",
    max_entries=1,
    show_spinner=False,
    validate=lambda reference: reference() is not None,  # a new cache can have the ID of a collected one
    on_release=_start_expiry,
)
def _register_tab_cache(_tab_cache: Cache, cache_id: int) -> ref[Cache]:
    """Expire `_tab_cache` when its tab disconnects. Streamlit frees a session only when a later one replaces it."""
    return ref(_tab_cache)


def use_tab_cache(tab_cache: Cache) -> AbstractContextManager[None]:
    """Return a context in which the current tab's cache is safe from the memory budget."""
    _register_tab_cache(tab_cache, id(tab_cache))
    return get_cache_budget().use_cache(tab_cache)
