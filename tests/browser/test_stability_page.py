from analytics import Analysis
from dashboard.storage.store import Store
from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle
from tests.support.applications import POLICY_SETTINGS, generate_applications, raise_debt


def test_a_planted_drift_is_named_on_the_evaluation_page(page, tmp_path):
    generate_applications(6_000, change_inputs=raise_debt).to_csv(path := tmp_path / "applications.csv", index=False)
    page_actions.upload_table(page, path)
    page_actions.go_to_page(page, "evaluation")
    page_actions.click_text(page, "Stability")
    conclusion = page.get_by_text("Changed over time:")
    expect(conclusion).to_contain_text("debt (from 2024-07 on)")
    expect(page.get_by_role("columnheader", name="AUC (Holdout set)")).to_be_visible()
    page_actions.select_option(page, "Period length", "Quarterly")
    expect(conclusion).to_contain_text("debt (from 2024Q3 on)")
    page_actions.click_text(page, "Field PSI")
    expect(page.locator("tr[data-alert]")).to_contain_text(["debt"])
    page_actions.click_text(page, "Rules by period")
    expect(page.get_by_text("Hit rate of each rule")).to_be_visible()
    page.reload()
    wait_until_idle(page)
    page_actions.click_text(page, "Stability")
    expect(conclusion).to_contain_text("debt (from 2024Q3 on)")
    assert not page_actions.get_error_messages(page)


def test_a_policy_has_its_stability_on_its_page_and_in_a_link(server, open_page, monkeypatch):
    monkeypatch.setenv("PONKAN_HOME", str(server.home))
    frame = generate_applications(6_000, change_inputs=raise_debt)
    analysis = Analysis(target="status", policy=POLICY_SETTINGS)
    saved = Store("local").create_analysis("applications.csv", frame.to_csv(index=False).encode(), analysis)
    page = open_page(f"/policy?analysis={saved.id}")
    page_actions.click_text(page, "Stability")
    expect(page.get_by_text("Changed over time:")).to_contain_text("the hit rate of “High debt” (from 2024-07 on)")
    expect(page.get_by_role("columnheader", name="Approval rate")).to_be_visible()
    page.get_by_role("button", name="Share").click()
    wait_until_idle(page)
    page.get_by_role("button", name="Create link").click()
    shared = open_page(page.get_by_role("dialog").locator("code").inner_text())
    page_actions.click_text(shared, "Stability")
    expect(shared.get_by_text("The rules of Current:")).to_contain_text("High debt")
    assert not page_actions.get_error_messages(page) and not page_actions.get_error_messages(shared)


def test_a_table_without_a_date_asks_for_the_period_field(page):
    page_actions.upload_table(page, ROOT / "data" / "credit_data.csv")
    page_actions.go_to_page(page, "evaluation")
    page_actions.click_text(page, "Stability")
    expect(page.get_by_text("No field looks like a date or a period.")).to_be_visible()
    page_actions.select_option(page, "Period field", "Time")
    expect(page.get_by_text("periods of Time, Time 6 to Time 72. PSI compares")).to_be_visible()
    assert not page_actions.get_error_messages(page)
