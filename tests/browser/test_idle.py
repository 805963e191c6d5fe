"""The helper on which the other browser tests rely."""

import psutil
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from tests.browser.server_process import wait_until_idle


def test_the_page_is_not_idle_before_the_server_starts_a_requested_run(page, server):
    process = psutil.Process(server.process.pid)
    process.suspend()
    try:
        page.get_by_text("简体中文", exact=True).click()
        with pytest.raises(PlaywrightTimeoutError):
            wait_until_idle(page, timeout=1_500)
    finally:
        process.resume()
    wait_until_idle(page)
    assert page.locator("h1").inner_text() == "目标与数据"
