"""Runs the dashboard."""

import asyncio
import os
import socket
import tomllib
import webbrowser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
import uvicorn
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from analytics.errors import DataError
from analytics.messages import Listing, _

from ..streamlit_compat import load_config_options
from . import access
from .cache_budget import get_cache_budget
from .connections_file import read_connections
from .request_guard import RequestGuardMiddleware
from .sign_in_routes import create_routes

DASHBOARD_DIRECTORY = Path(__file__).parents[1]
FIRST_PORT = 8501
MIN_PASSWORD_LENGTH = 8
MAX_SIGN_IN_HOURS = 30 * 24  # the lifetime of Streamlit's OIDC cookie
_OIDC = {
    "server_metadata_url": "PONKAN_OIDC_METADATA_URL",
    "client_id": "PONKAN_OIDC_CLIENT_ID",
    "client_secret": "PONKAN_OIDC_CLIENT_SECRET",
}


class _PreloadMiddleware:
    """Imports the pages while the browser loads its scripts. A session waits until the import is complete."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.importing = ThreadPoolExecutor(1).submit(import_module, "..views.workbench", __package__)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await asyncio.wrap_future(self.importing)
        await self.app(scope, receive, send)


def read_access_policy(host: str, public_url: str) -> access.AccessPolicy:
    """Return the access policy from the environment. Raise if other machines could connect without a sign-in."""
    password = os.environ.get("PONKAN_PASSWORD", "")
    unset = [name for name in _OIDC.values() if not os.environ.get(name)]
    oidc = len(unset) < len(_OIDC)
    if oidc and unset:
        raise DataError("The OIDC sign-in is not complete. Set {names} too.", names=Listing(unset))
    if oidc and password:
        raise DataError("Both a password and OIDC are set up. Unset PONKAN_PASSWORD or the PONKAN_OIDC variables.")
    if password and len(password) < MIN_PASSWORD_LENGTH:
        raise DataError(
            "PONKAN_PASSWORD is too easy to guess. Use {count} characters or more.", count=MIN_PASSWORD_LENGTH
        )
    if not (oidc or password) and (public_url or not access.is_loopback(host)):
        raise DataError(
            "Other machines could reach this server, so it needs a sign-in. Set PONKAN_PASSWORD, or for OIDC: {names}.",
            names=Listing(unset),
        )
    public_url = _normalize_url(public_url) if public_url or not access.is_loopback(host) else ""
    return access.AccessPolicy(public_url, password, oidc, _read_sign_in_hours(), read_connections())


def _read_sign_in_hours() -> float | None:
    if not (text := os.environ.get("PONKAN_SIGN_IN_HOURS")):
        return None
    with suppress(ValueError):
        if 0 < float(text) <= MAX_SIGN_IN_HOURS:
            return float(text)
    raise DataError(
        "PONKAN_SIGN_IN_HOURS must be a number above 0 and up to {limit}; got {value}.",
        limit=MAX_SIGN_IN_HOURS,
        value=text,
    )


def _normalize_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        usual_port = {"http": 80, "https": 443}.get(parts.scheme)
        if usual_port and parts.hostname and not (parts.query or parts.fragment or parts.username):
            # As a browser writes it in the Origin header.
            authority = parts.netloc.lower().removesuffix(f":{usual_port}" if parts.port == usual_port else "")
            return f"{parts.scheme}://{authority}{parts.path.rstrip('/')}"
    raise DataError("Give --public-url the address that people will type, such as https://ponkan.example.com.")


def run_server(host: str, port: int | None, open_browser: bool, policy: access.AccessPolicy) -> None:
    """Serve until interrupted. Without a port, takes the first free one from 8501."""
    access.current = policy
    get_cache_budget()  # refuses an invalid setting before the server starts
    MultiPartParser.spool_max_size = 0  # no upload goes to the temporary directory: Streamlit holds it in memory anyway
    listener = _open_listener(host, port)
    port = listener.getsockname()[1]
    url = policy.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    name, base = urlsplit(url).hostname or host, urlsplit(url).path
    hosts = list(dict.fromkeys([name, host, "localhost", "127.0.0.1", "::1"]))
    options = {
        "server.address": host,
        "server.port": port,
        "server.allowedHosts": hosts,
        "server.baseUrlPath": base.strip("/"),
        "server.headless": True,
        "browser.serverAddress": name,
    }
    load_config_options(dict(_flatten_options(tomllib.loads(_find_config_file().read_text("utf-8")))) | options)
    app = st.App(
        DASHBOARD_DIRECTORY / "app.py",
        routes=create_routes(base) if policy.needs_sign_in else None,
        middleware=[Middleware(RequestGuardMiddleware, hosts=hosts), Middleware(_PreloadMiddleware)],
        secrets={"auth": _build_oidc_secrets(url)} if policy.oidc else None,
    )
    print(_("Ponkan is at {url} (press Ctrl+C to stop it)", url=url), flush=True)
    if open_browser:
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="websockets-sansio",
        ws_per_message_deflate=False,
        ws_ping_timeout=120,
        timeout_graceful_shutdown=3,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _open_listener(host: str, port: int | None) -> socket.socket:
    for candidate in range(FIRST_PORT, FIRST_PORT + 100) if port is None else [port]:
        try:
            listener = socket.create_server(
                (host, candidate), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            reason = error.strerror
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # inherited: small replies go at once
            return listener
    raise DataError(
        "Ponkan cannot listen on {host}, port {port} ({reason}). Choose another with --port.",
        host=host,
        port=candidate,
        reason=reason,
    )


def _find_config_file() -> Path:
    """Return Streamlit's configuration file: inside the package when installed, and beside it in a checkout."""
    installed = DASHBOARD_DIRECTORY / ".streamlit" / "config.toml"
    return installed if installed.exists() else DASHBOARD_DIRECTORY.parent / ".streamlit" / "config.toml"


def _flatten_options(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flatten_options(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _build_oidc_secrets(url: str) -> dict[str, Any]:
    provider = {key: os.environ[name] for key, name in _OIDC.items()}
    return provider | {"redirect_uri": f"{url}/oauth2callback", "cookie_secret": access.get_signing_key()}
