"""Checks an installed `ponkan` from outside the checkout: python -m tests.browser.installed PATH_TO_PONKAN."""

import sys
import tempfile

from playwright.sync_api import expect, sync_playwright

from tests.browser import page_actions
from tests.browser.server_process import VIEWPORT, Server, find_chromium, wait_until_idle


def check_installation(command):
    expect.set_options(timeout=180_000)
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(
            directory, environment={"PONKAN_WARM_UP": "1"}, command=[command], working_directory=directory
        ) as server,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(viewport=VIEWPORT)
        page.set_default_timeout(180_000)
        page.goto(server.url)
        expect(page.get_by_test_id("stSidebar")).to_have_css("background-color", "rgb(253, 244, 233)")
        page.get_by_test_id("stColumn").get_by_role("button").last.click()
        page.wait_for_url("**analysis=*")
        wait_until_idle(page)
        page.get_by_role("link", name="Tree").first.click()
        expect(page.locator("svg g.node").first).to_be_visible()
        page.get_by_role("link", name="Reports").first.click()
        page.get_by_text("简体中文").click()
        assert "摘要" in page_actions.download_file(page, "HTML 报告").decode()
    print(f"{command} opens with its theme, samples, viewer, catalog and report")


if __name__ == "__main__":
    check_installation(sys.argv[1])
