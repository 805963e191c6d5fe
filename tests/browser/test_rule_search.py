from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle


def test_found_and_suggested_rules_join_the_policy(open_page):
    page = open_page()
    page_actions.upload_table(page, ROOT / "data" / "credit_data.csv")
    page_actions.go_to_page(page, "policy")
    page_actions.click_text(page, "Find rules")
    results, panel = page.locator(".st-key-search-results"), page.locator(".st-key-policy-tab-search")
    expect(results).to_contain_text("Seniority ≤ 9 AND Records is yes")
    assert "Seniority <= 9 AND Records = 'yes'" in page_actions.download_file(page, "Rules (CSV)").decode()

    results.get_by_role("button", name="Add", exact=True).first.click()
    expect(results.get_by_role("button", name="Added")).to_be_disabled()
    expect(page.locator(".st-key-policy-overview")).to_contain_text("approves 88.1%")
    page_actions.click_text(page, "Suggest the next rule")
    expect(panel).to_contain_text("In the 2,770 training rows that the policy does not hit")

    page_actions.click_text(page, "Lowest")
    expect(panel).to_contain_text("clearly lower")
    results.get_by_role("button", name="Add", exact=True).first.click()
    wait_until_idle(page)
    expect(panel).not_to_contain_text("In the 2,770 training rows")
    expect(page.locator(".st-key-policy-overview")).to_contain_text("approves 88.1%")  # a low-risk rule approves

    maximum = page.get_by_role("spinbutton", name="Max. hit rate (%)")
    maximum.fill("1")
    maximum.press("Enter")
    expect(panel).to_contain_text("is above the maximum share")
    assert not page_actions.get_error_messages(page)
