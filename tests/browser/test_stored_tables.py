"""An analysis of several tables: the sample, a damaged related file, Undo, and My analyses."""

from urllib.parse import parse_qs, urlsplit

from dashboard.storage.store import Store
from tests.browser.assertions import expect
from tests.browser.page_actions import get_error_messages, go_to_page
from tests.browser.server_process import wait_until_idle


def upload_file(page, key, content):
    file = {"name": "usage.csv", "mimeType": "text/csv", "buffer": content}
    page.locator(f"[class*=st-key-{key}] input[type=file]").set_input_files(file)


def test_the_sample_gives_rules_and_survives_a_damaged_related_file(server, page, monkeypatch):
    monkeypatch.setenv("PONKAN_HOME", str(server.home))
    page.get_by_role("button", name="Three tables").click()
    page.wait_for_url("**analysis=*")
    wait_until_idle(page)
    (analysis_id,) = parse_qs(urlsplit(page.url).query)["analysis"]
    go_to_page(page, "rules")
    first_rule, lead = page.locator("tr[data-action]").first, page.locator(".pk-lead").first
    expect(first_rule).to_contain_text("data_gb")
    conclusion, trained = lead.inner_text(), Store("local").open_analysis(analysis_id)
    path = trained.attachment_paths["usage.csv"]
    content = path.read_bytes()

    def truncate_file():
        path.write_bytes(content[:50_000])
        page.reload()
        expect(page.get_by_text("usage.csv is damaged")).to_be_visible()
        wait_until_idle(page)

    def undo_change():
        page.locator(".st-key-history").get_by_role("button", name="Undo").click()
        expect(page.get_by_text("usage.csv is damaged")).to_be_visible()
        wait_until_idle(page)

    truncate_file()
    page.get_by_text("I no longer have that file").click()
    page.get_by_role("button", name="Go on without usage").click()
    expect(first_rule).not_to_contain_text("data_gb")
    wait_until_idle(page)
    undo_change()
    page.get_by_text("I no longer have that file").click()
    upload_file(page, "replace-related", content.replace(b"data_gb", b"volume"))
    expect(first_rule).to_contain_text("volume")
    wait_until_idle(page)
    undo_change()
    upload_file(page, "attach-table", content)
    expect(lead).to_have_text(conclusion)
    restored = Store("local").open_analysis(analysis_id)
    assert (restored.analysis, restored.model_file) == (trained.analysis, trained.model_file)
    assert not get_error_messages(page)

    go_to_page(page, "analyses")
    expect(page.locator(f".st-key-analysis-{analysis_id}")).to_contain_text("customers.csv · 3 tables")
