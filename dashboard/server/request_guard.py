"""What happens to a request before Streamlit sees it, and to the response after."""

import asyncio
from http.cookies import SimpleCookie
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import streamlit_compat
from . import access, sign_ins
from .sign_in_routes import SIGN_IN, SIGN_OUT

RECHECK_SECONDS = 1
_POLICY_VIOLATION = 1008  # a WebSocket close code
_RETURN_COOKIE = "ponkan_return"  # the page on which an OIDC sign-in started


class RequestGuardMiddleware:
    """Refuses other sites' pages, names that merely resolve to this server, and any write without a sign-in."""

    def __init__(self, app: ASGIApp, hosts: list[str]) -> None:
        self.app = app
        self.hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                _set_response_headers(connection, MutableHeaders(scope=message))
            await send(message)

        if self._is_own_origin(connection) and _is_permitted(connection):
            if scope["type"] == "websocket" and access.current.needs_sign_in:
                sign_ins.close_ended_sessions()  # or this socket could resume one
                receive = _wrap_signed_in_receive(connection, receive, send)
            await self.app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        else:
            await PlainTextResponse("Forbidden", 403)(scope, receive, send)
        return None

    def _is_own_origin(self, connection: HTTPConnection) -> bool:
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        try:
            own_origins = host, urlsplit(access.current.public_url).netloc or host
            return urlsplit(f"//{host}").hostname in self.hosts and (
                not origin or urlsplit(origin).netloc in own_origins
            )
        except ValueError:
            return False


def _is_permitted(connection: HTTPConnection) -> bool:
    """Without a sign-in, a request may only read, sign in or sign out, whatever its path."""
    base = urlsplit(access.current.public_url).path
    return (
        not access.current.needs_sign_in
        or connection.scope.get("method", "GET") in ("GET", "HEAD")
        or connection.scope["path"] in (f"{base}/{SIGN_IN}", f"{base}/{SIGN_OUT}")
        or sign_ins.is_active(sign_ins.compute_key(connection.cookies))
    )


def _wrap_signed_in_receive(connection: HTTPConnection, receive: Receive, send: Send) -> Receive:
    """Return a `receive` that closes a signed-in socket, and passes on nothing more, once its sign-in has ended."""
    key = sign_ins.compute_key(connection.cookies)

    async def receive_while_signed_in() -> Message:
        pending = asyncio.ensure_future(receive())
        try:
            while True:
                await asyncio.wait([pending], timeout=RECHECK_SECONDS)
                if not sign_ins.is_active(key):
                    break
                if pending.done():
                    return pending.result()
        finally:
            pending.cancel()
        sign_ins.close_ended_sessions()
        await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        return {"type": "websocket.disconnect", "code": _POLICY_VIOLATION}

    return receive_while_signed_in if sign_ins.is_active(key) else receive


def _set_response_headers(connection: HTTPConnection, headers: MutableHeaders) -> None:
    headers["Referrer-Policy"] = "same-origin"  # a share link's address is its key
    headers["X-Frame-Options"] = "SAMEORIGIN"
    if access.current.oidc:
        _handle_oidc_response(connection, headers)
    if access.current.public_url.startswith("https:") and (cookies := headers.getlist("set-cookie")):
        del headers["set-cookie"]
        for cookie in cookies:
            headers.append("set-cookie", cookie if "; secure" in cookie.lower() else f"{cookie}; Secure")


def _handle_oidc_response(connection: HTTPConnection, headers: MutableHeaders) -> None:
    """Record the sign-in that Streamlit has just completed, and lead back to the page on which it started."""
    base = urlsplit(access.current.public_url).path
    attributes = f"Path={base or '/'}; HttpOnly; SameSite=lax"
    if connection.scope["path"] == base + streamlit_compat.OIDC_LOGIN_PATH:
        page = connection.headers.get("referer", "").partition("://")[2].partition("/")[2]
        headers.append("set-cookie", f"{_RETURN_COOKIE}={quote(page, safe='')}; Max-Age=900; {attributes}")
    set_cookies = (SimpleCookie(header.partition(";")[0]) for header in headers.getlist("set-cookie"))
    if sign_ins.start_sign_in({name: morsel.value for cookie in set_cookies for name, morsel in cookie.items()}):
        if page := unquote(connection.cookies.get(_RETURN_COOKIE, "")).lstrip("/"):
            headers["location"] = "/" + quote(page, safe="/?&=%+")
        headers.append("set-cookie", f"{_RETURN_COOKIE}=; Max-Age=0; {attributes}")
