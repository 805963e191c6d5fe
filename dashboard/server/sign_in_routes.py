"""The routes that start and end a sign-in. They are form posts, since only an HTTP response can set a cookie."""

import asyncio
import secrets
import time
from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from .. import streamlit_compat
from . import access, sign_ins

SIGN_IN, SIGN_OUT = "sign-in", "sign-out"
REFUSAL = "refused"  # the query parameter that tells the form why it is shown again
_MAX_FORM_BYTES = 8192


class LoginRateLimiter:
    """After five wrong passwords from an address, the delay before each further attempt doubles."""

    FREE_ATTEMPTS, MAX_DELAY_SECONDS, RETENTION_SECONDS = 5, 60, 3600

    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, float]] = {}  # address: how many, and when the last one came

    def is_blocked(self, address: str) -> bool:
        count, last = self._failures.get(address, (0, 0.0))
        wait = min(2 ** (count - self.FREE_ATTEMPTS + 1), self.MAX_DELAY_SECONDS)
        return count >= self.FREE_ATTEMPTS and time.monotonic() - last < wait

    def record_attempt(self, address: str, is_correct: bool) -> None:
        now = time.monotonic()
        self._failures = {
            other: entry for other, entry in self._failures.items() if now - entry[1] < self.RETENTION_SECONDS
        }
        count, _last = self._failures.pop(address, (0, now))
        if not is_correct:
            self._failures[address] = (count + 1, now)


def create_routes(base: str) -> list[Route]:
    limiter = LoginRateLimiter()

    async def sign_in(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                return PlainTextResponse("Content Too Large", 413)
        form = dict(parse_qsl(body.decode(errors="replace")))
        address = request.client.host if request.client else ""
        query = dict(parse_qsl(form.get("query", "")))
        query.pop(REFUSAL, None)
        if limiter.is_blocked(address):
            query[REFUSAL] = "wait"
        else:
            is_correct = access.current.verify_password(form.get("password", ""))
            limiter.record_attempt(address, is_correct)
            if not is_correct:
                query[REFUSAL] = "wrong"
                await asyncio.sleep(0.5)
        page = form.get("page", "")
        response = RedirectResponse(f"{base}/{page if page.isidentifier() else ''}?{urlencode(query)}".rstrip("?"), 303)
        if REFUSAL not in query:
            token, seconds = secrets.token_urlsafe(32), int(access.current.sign_in_seconds)
            sign_ins.start_sign_in({sign_ins.PASSWORD_COOKIE: token})
            response.set_cookie(sign_ins.PASSWORD_COOKIE, token, seconds, path=base or "/", httponly=True)
        return response

    async def sign_out(request: Request) -> Response:
        sign_ins.end_sign_in(sign_ins.compute_key(request.cookies))
        sign_ins.close_ended_sessions()
        response = RedirectResponse(base + (streamlit_compat.OIDC_LOGOUT_PATH if access.current.oidc else "/"), 303)
        response.delete_cookie(sign_ins.PASSWORD_COOKIE, path=base or "/")
        return response

    routes = [Route(f"{base}/{SIGN_IN}", sign_in, methods=["POST"])] if access.current.password else []
    return [*routes, Route(f"{base}/{SIGN_OUT}", sign_out, methods=["POST"])]
