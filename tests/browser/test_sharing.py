import io
import re
import zipfile

import numpy as np
import pytest

from analytics import Analysis
from dashboard.storage.store import Store
from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import create_saved_analysis, wait_until_idle
from tests.support.marked_table import MARK, make_marked_table

CUSTOMER_ID_PATTERN = re.compile(r"ZQX\d")


@pytest.fixture
def owner_page(server, open_page):
    return open_page(f"/rules?analysis={create_saved_analysis(server).id}")


def create_share_link(page, with_data=False):
    page.get_by_role("button", name="Share").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("works on this machine only")
    expect(dialog.get_by_role("button", name="HTML report")).to_be_visible()
    if with_data:
        dialog.get_by_text("Include the data").click()
        expect(dialog).to_contain_text("will get every row")
    wait_until_idle(page)
    dialog.get_by_role("button", name="Create link").click()
    return dialog.locator("code").inner_text()


def test_link_survives_restart_exposes_no_rows_and_can_be_revoked(owner_page, server, open_page):
    conclusion = owner_page.locator(".pk-lead").first.inner_text()
    link, owner_url = create_share_link(owner_page), owner_page.url
    owner_page.close()
    server.restart()

    reader_page, received = open_page("/?share=wrong"), []
    expect(reader_page.get_by_text("revoked, or is not complete")).to_be_visible()
    reader_page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(str(frame))))
    reader_page.goto(link)
    expect(reader_page.get_by_role("heading", level=1)).to_have_text("Rules")
    expect(reader_page.locator(".pk-lead").first).to_have_text(conclusion)
    expect(reader_page.get_by_role("button", name="Continue in a copy")).to_have_count(0)
    menu = reader_page.locator(".st-key-shared-menu button:visible")
    expect(menu.nth(8)).to_be_visible()
    for entry in menu.all():
        entry.click()
        wait_until_idle(reader_page)
        expect(reader_page.get_by_test_id("stException")).to_have_count(0)
    html = page_actions.download_file(reader_page, "HTML report").decode()
    workbook = zipfile.ZipFile(io.BytesIO(page_actions.download_file(reader_page, "Excel workbook")))
    received_text = "".join([*received, html, *(str(workbook.read(name)) for name in workbook.namelist())])
    assert "minutes" in "".join(received) and not CUSTOMER_ID_PATTERN.findall(received_text)

    reader_page.get_by_text("简体中文").click()
    expect(reader_page.get_by_role("heading", level=1)).to_have_text("设置")
    owner_page = open_page(owner_url)
    owner_page.get_by_role("button", name="Share").click()
    owner_page.get_by_role("button", name="Revoke").click()
    expect(reader_page.get_by_text("此链接已撤销")).to_be_visible()
    expect(reader_page.locator(".pk-lead")).to_have_count(0)
    expect(open_page(link).get_by_text("revoked, or is not complete")).to_be_visible()


def test_choosing_a_section_collapses_the_menu_on_a_phone(owner_page, open_page):
    link, reader_page = create_share_link(owner_page), open_page("/?share=wrong")
    reader_page.set_viewport_size({"width": 390, "height": 844})
    reader_page.goto(link)
    reader_page.get_by_test_id("stExpandSidebarButton").click()
    reader_page.locator(".st-key-menu-quality button").click()
    expect(reader_page.get_by_role("heading", level=1)).to_have_text("Quality")
    expect(reader_page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_link_with_data_can_be_copied(owner_page, open_page):
    reader_page = open_page(create_share_link(owner_page, with_data=True))
    reader_page.get_by_role("button", name="Continue in a copy").click()
    reader_page.get_by_role("link", name="Rules").first.click()
    expect(reader_page.locator(".pk-lead").first).to_have_text(owner_page.locator(".pk-lead").first.inner_text())
    original, copy = (re.search(r"analysis=(\w+)", page.url)[1] for page in (owner_page, reader_page))
    assert original != copy and "share" not in reader_page.url


@pytest.mark.parametrize("seed", [1, 2])
def test_default_link_traffic_contains_no_marked_value(server, open_page, monkeypatch, seed):
    monkeypatch.setenv("PONKAN_HOME", str(server.home))
    content = make_marked_table(np.random.default_rng(seed)).to_csv(index=False).encode()
    saved = Store("local").create_analysis("marked.csv", content, Analysis(target="churn"))
    link = create_share_link(open_page(f"/rules?analysis={saved.id}"))
    reader_page, frames = open_page("/?share=wrong"), []
    reader_page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    reader_page.goto(link)
    menu = reader_page.locator(".st-key-shared-menu button:visible")
    expect(menu.nth(8)).to_be_visible()
    for entry in menu.all():
        entry.click()
        wait_until_idle(reader_page)
    traffic = b"".join(frames).decode(errors="replace")
    assert "monthly" in traffic and not MARK.findall(traffic)
