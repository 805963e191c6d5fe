"""User actions on a page, for the browser tests and the benchmarks."""

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from dashboard.views.registry import WORKFLOW_PAGES
from tests.browser.server_process import wait_until_idle

MAX_SELECT_ATTEMPTS = 6
STEPS = WORKFLOW_PAGES[1:]  # the pages after the upload


def upload_table(page, path):
    page.locator("input[type=file]").first.set_input_files(path)
    page.wait_for_url("**analysis=*")
    wait_until_idle(page)


def go_to_page(page, step):
    page.locator(f'[data-testid=stSidebarNav] a[href*="/{step}"]').click()
    page.locator(f".st-key-page-{step}").wait_for()
    wait_until_idle(page)


def click_text(page, text):
    page.get_by_text(text, exact=True).last.click()
    wait_until_idle(page)


def select_option(page, label, option):
    """Choose `option` in the select box `label`. A scroll or a layout shift closes its list, which is then reopened."""
    for attempt in range(1, MAX_SELECT_ATTEMPTS + 1):
        page.get_by_role("combobox", name=label).click()
        try:
            page.get_by_role("option", name=option, exact=True).click(timeout=5_000)
            break
        except PlaywrightTimeoutError:
            if attempt == MAX_SELECT_ATTEMPTS:
                raise
            page.keyboard.press("Escape")
    wait_until_idle(page)


def enter_text(page, label, text):
    box = page.get_by_role("textbox", name=label).first
    box.fill(text)
    box.press("Enter")
    wait_until_idle(page)


def click_slider(page, fraction):
    """Click the page's first slider at `fraction` of its width."""
    box = page.get_by_test_id("stSlider").first.bounding_box()
    thumb = page.get_by_role("slider").first.bounding_box()
    page.mouse.click(box["x"] + 8 + fraction * (box["width"] - 16), thumb["y"] + thumb["height"] / 2)
    wait_until_idle(page)


def get_node(page, node_id):
    return page.locator(f'g.node[data-id="{node_id}"]')


def get_metric_text(page, label):
    return page.locator(".pk-figures div", has=page.get_by_text(label, exact=True)).first.locator("dd").inner_text()


def get_leaf_count(page, label="Leaves"):
    return int(get_metric_text(page, label).replace(",", ""))


def download_file(page, label, within=None):
    """Click the download button `label`, inside the locator `within` if given, and return the file's bytes."""
    with page.expect_download() as download_info:
        (within or page).get_by_role("button", name=label).first.click()
    return download_info.value.path().read_bytes()


def get_error_messages(page):
    """Return the text of each traceback and error message on the page."""
    return page.locator("[data-testid=stException], [data-testid=stAlertContentError]").all_inner_texts()
