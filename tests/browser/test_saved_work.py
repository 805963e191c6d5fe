import socket
from http.client import HTTPConnection

import psutil

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import create_saved_analysis, wait_until_idle


def test_server_binds_loopback_and_rejects_other_host_headers(server):
    listening = [entry for entry in psutil.Process(server.process.pid).net_connections() if entry.status == "LISTEN"]
    assert [(entry.family, entry.laddr.ip) for entry in listening] == [(socket.AF_INET, "127.0.0.1")]
    for host, status in [("localhost", 200), ("elsewhere.example", 403)]:
        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/", headers={"Host": host})
        assert connection.getresponse().status == status
        connection.close()


def test_analysis_persists_and_can_be_renamed_copied_exported_and_deleted(server, open_page):
    analysis_id = create_saved_analysis(server).id
    page = open_page(f"/tree?analysis={analysis_id}")
    original_text = page.locator(".pk-lead").first.inner_text()
    page.get_by_role("slider").first.press("End")
    expect(page.locator(".pk-lead").first).not_to_have_text(original_text)
    wait_until_idle(page)
    changed_text = page.locator(".pk-lead").first.inner_text()
    server.restart()
    page.reload()
    expect(page.locator(".pk-lead").first).to_have_text(changed_text)

    def get_analysis_row(name):
        return page.locator("[class*=st-key-analysis-]").filter(has=page.get_by_text(name, exact=True))

    name = "<b>三月</b> *x*"
    page.get_by_role("link", name="My analyses").click()
    page.locator(f".st-key-analysis-{analysis_id}").get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_role("button", name="Save").click()
    get_analysis_row(name).get_by_role("button", name="Copy").click()
    expect(get_analysis_row(f"{name} (2)")).to_be_visible()
    wait_until_idle(page)
    exported = page_actions.download_file(page, "Export", within=get_analysis_row(name))
    get_analysis_row(name).get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(get_analysis_row(name)).to_have_count(0)

    page.get_by_role("button", name="Import").click()
    page.locator("input[type=file]").set_input_files({"name": "a.ponkan", "mimeType": "", "buffer": exported})
    get_analysis_row(name).get_by_role("button", name="Open").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Goal and data")
    page.get_by_role("link", name="Tree").first.click()
    expect(page.locator(".pk-lead").first).to_have_text(changed_text)
