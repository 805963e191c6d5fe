from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle

CREDIT = ROOT / "data" / "credit_data.csv"


def enter_amount(page, label, amount):
    page.get_by_role("spinbutton", name=label).fill(amount)
    page.keyboard.press("Enter")
    wait_until_idle(page)


def test_lending_profit_needs_both_amounts(page):
    page_actions.upload_table(page, CREDIT)
    page_actions.go_to_page(page, "evaluation")
    page_actions.click_text(page, "Profit")
    enter_amount(page, "Loss per bad loan", "900")
    expect(page.get_by_text("Enter both amounts")).to_be_visible()
    enter_amount(page, "Margin per good loan", "250")
    expect(page.get_by_text("for approving everyone")).to_be_visible()
    page_actions.click_text(page, "Use the recommended cut-off")
    cutoff = page_actions.get_metric_text(page, "Cut-off")
    expect(page.get_by_text(f"Decline from a probability of {cutoff} up")).to_be_visible()


def test_a_numeric_target_has_its_views_and_goals(page, tmp_path):
    path = tmp_path / "spend.csv"
    path.write_text(
        "plan,target\n" + "".join(f"{'abc'[row % 3]},{row % 3 * 40 + row % 97 / 10}\n" for row in range(600))
    )
    page_actions.upload_table(page, path)
    page_actions.go_to_page(page, "evaluation")
    expect(page.get_by_text("of the total target, ")).to_be_visible()
    page_actions.click_text(page, "Residuals")
    expect(page.get_by_text("Distribution of the residuals")).to_be_visible()
    page.get_by_role("button", name="Business goal").click()
    page_actions.click_text(page, "Average error: close on a typical row")
    enter_amount(page, "It must be at most", "5")
    expect(page.get_by_text("(an average error of at most 5) is met")).to_be_visible()
