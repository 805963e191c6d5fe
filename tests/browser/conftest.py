"""Fixtures for tests in a real browser.

def test_something(open_page):
    page = open_page("/rules", locale="zh-CN")  # a fresh browser context on the shared `server`
    page.get_by_role("button", name="...").click()
    wait_until_idle(page)
"""

from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.server_process import VIEWPORT, Server, find_chromium, wait_until_idle


@pytest.fixture(scope="session")
def chromium():
    return find_chromium() or pytest.skip("browser tests need Chromium on PATH")


@pytest.fixture(scope="module")
def browser(chromium):
    """Scoped to a module, since Playwright keeps an event loop running in this thread until it stops."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server(chromium, tmp_path_factory):
    """The server that all tests share."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def open_page(browser, request):
    """Return a function that opens a path on `server`, or a full URL. A request to another origin fails the test."""
    contexts, external_urls = [], []

    def open_page(address="/", locale="en-US", color_scheme="light", extra_origins=()):
        url = address
        if "://" not in address:
            server = request.getfixturevalue("server")
            url = urljoin(server.url, address)
            if not contexts:  # an earlier test's remembered address would change the connection form
                (server.home / "addresses.json").unlink(missing_ok=True)
        allowed_hosts = {"", *(urlsplit(allowed_url).netloc for allowed_url in (url, *extra_origins))}
        context = browser.new_context(viewport=VIEWPORT, locale=locale, color_scheme=color_scheme)
        context.set_default_timeout(60_000)
        contexts.append(context)

        def is_external(request_url):
            return urlsplit(request_url).netloc not in allowed_hosts

        context.route(is_external, lambda route: (external_urls.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("websocket", lambda socket: is_external(socket.url) and external_urls.append(socket.url))
        page.goto(url)
        if not url.startswith("file:"):
            wait_until_idle(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not external_urls, "requests left the server's origin"


@pytest.fixture
def page(open_page):
    """The first page, in English."""
    return open_page()
