import asyncio
import secrets
import socket
import time

import pytest
from starlette.responses import PlainTextResponse

from analytics.errors import DataError
from dashboard.server import access, runner, sign_ins
from dashboard.server.request_guard import RequestGuardMiddleware
from dashboard.server.sign_in_routes import LoginRateLimiter

PASSWORD = "a long password"


@pytest.mark.parametrize(
    ("host", "url", "environment", "words"),
    [
        ("0.0.0.0", "", {}, "needs a sign-in"),
        ("127.0.0.1", "https://ponkan.example", {}, "needs a sign-in"),
        ("0.0.0.0", "", {"PONKAN_PASSWORD": PASSWORD}, "--public-url"),
        ("0.0.0.0", "ponkan.example", {"PONKAN_PASSWORD": PASSWORD}, "--public-url"),
        ("0.0.0.0", "http://ponkan.example:port", {"PONKAN_PASSWORD": PASSWORD}, "--public-url"),
        ("127.0.0.1", "", {"PONKAN_PASSWORD": "short"}, "easy to guess"),
        ("127.0.0.1", "", {"PONKAN_OIDC_CLIENT_ID": "x"}, "PONKAN_OIDC_CLIENT_SECRET"),
        ("127.0.0.1", "", {"PONKAN_PASSWORD": PASSWORD, "PONKAN_SIGN_IN_HOURS": "a day"}, "got a day"),
    ],
)
def test_an_unsafe_or_incomplete_set_up_is_refused(host, url, environment, words, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(DataError, match=words):
        runner.read_access_policy(host, url)


def test_the_public_url_is_written_as_a_browser_would(monkeypatch):
    monkeypatch.setenv("PONKAN_PASSWORD", PASSWORD)
    assert (
        runner.read_access_policy("127.0.0.1", "HTTPS://Ponkan.Example:443/a/").public_url == "https://ponkan.example/a"
    )


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(DataError, match="--port"):
        runner.run_server("127.0.0.1", taken.getsockname()[1], False, access.AccessPolicy())


def start_sign_in(monkeypatch, **policy):
    """Return the cookies of a new sign-in on a server with this `policy`."""
    monkeypatch.setattr(access, "current", access.AccessPolicy(**policy))
    cookies = {"_streamlit_user" if policy.get("oidc") else sign_ins.PASSWORD_COOKIE: secrets.token_hex()}
    assert sign_ins.start_sign_in(cookies)
    return cookies


def is_signed_in(cookies):
    return sign_ins.is_active(sign_ins.compute_key(cookies))


@pytest.mark.parametrize(
    ("policy", "hours"), [({"password": PASSWORD}, 336), ({"oidc": True}, 10), ({"oidc": True, "sign_in_hours": 2}, 2)]
)
def test_a_sign_in_expires(monkeypatch, policy, hours):
    cookies, expiry = start_sign_in(monkeypatch, **policy), time.time() + 3600 * hours
    assert not any(is_signed_in(dict.fromkeys(cookies, value)) for value in ["", "密", "0" * 64])
    monkeypatch.setattr(time, "time", lambda: expiry - 60)
    assert is_signed_in(cookies)
    monkeypatch.setattr(time, "time", lambda: expiry + 1)
    assert not is_signed_in(cookies)


def test_a_sign_in_ends_with_sign_out_or_a_new_password(monkeypatch):
    first, second = (start_sign_in(monkeypatch, password=PASSWORD) for _ in range(2))
    assert access.current.verify_password(PASSWORD) and not access.current.verify_password(PASSWORD[:-1])
    sign_ins.end_sign_in(sign_ins.compute_key(first))
    assert not is_signed_in(first) and is_signed_in(second)
    access.current.password = "another password"
    assert not is_signed_in(second)


def test_guessing_is_slowed_for_the_guesser_alone(monkeypatch):
    limiter, clock, tries = LoginRateLimiter(), [0], 0
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    for clock[0] in range(3600):
        while not limiter.is_blocked("guesser"):
            limiter.record_attempt("guesser", is_correct=False)
            tries += 1
    assert 60 < tries < 75
    assert not limiter.is_blocked("colleague")


def send_request(path="/", kind="http", method="GET", **headers):
    """Return the first message of the answer."""

    async def send(message):
        answers.append(message)

    answers, response = [], PlainTextResponse("page")
    response.set_cookie("any", "value")
    pairs = [(name.encode(), text.encode()) for name, text in headers.items()]
    scope = {"type": kind, "path": path, "headers": pairs} | ({"method": method} if kind == "http" else {})
    asyncio.run(RequestGuardMiddleware(response, ["localhost", "::1"])(scope, None, send))
    return answers[0]


def is_request_allowed(*arguments, **options):
    return send_request(*arguments, **options).get("status") == 200


@pytest.mark.parametrize("kind", ["http", "websocket"])
def test_the_gate_refuses_foreign_hosts_and_origins(kind):
    assert is_request_allowed(kind=kind, host="localhost:8501", origin="http://localhost:8501")
    assert is_request_allowed(kind=kind, host="[::1]:8501")
    assert not is_request_allowed(kind=kind, host="elsewhere.example:8501")
    assert not is_request_allowed(kind=kind, host="[")
    assert not is_request_allowed(kind=kind, host="localhost:8501", origin="http://localhost:9000")
    assert not is_request_allowed(kind=kind, host="localhost:8501", origin="null")


@pytest.mark.parametrize("method", ["PUT", "POST", "DELETE", "PATCH"])
def test_only_a_signed_in_browser_may_write_to_any_path(monkeypatch, method):
    ((name, token),) = start_sign_in(monkeypatch, password=PASSWORD).items()
    assert is_request_allowed("/any/path", method=method, host="localhost", cookie=f"{name}={token}")
    assert not is_request_allowed("/any/path", method=method, host="localhost", cookie=f"{name}=other")
    assert not is_request_allowed("/any/path/sign-in", method=method, host="localhost")


@pytest.mark.parametrize(("url", "expected"), [("https://localhost", True), ("http://localhost", False)])
def test_every_cookie_is_secure_under_https(monkeypatch, url, expected):
    monkeypatch.setattr(access, "current", access.AccessPolicy(url, oidc=True))
    assert dict(send_request(host="localhost")["headers"])[b"set-cookie"].endswith(b"; Secure") is expected
