from tests.browser.assertions import expect
from tests.browser.page_actions import click_text, get_error_messages, go_to_page
from tests.browser.server_process import wait_until_idle


def upload_csv(page, name, content):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content.encode()})


def search_and_select(page, label, option):
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()


def test_ambiguous_reading_settings_are_resolved_on_the_data_page(page):
    rows = "".join(f"0{n % 9 + 1}/02/2024,{n * 10.5}\n" for n in range(40))
    upload_csv(page, "spend.csv", f"Export\n\nday,**spend**\n{rows}Total,8190\n")
    page.get_by_role("button", name="2024-02-01").click()
    expect(page.get_by_text("**spend** is predicted as a number")).to_be_visible()
    expect(page.get_by_text("left out below the table: 1")).to_be_visible()
    wait_until_idle(page)
    click_text(page, "Bands")
    page.get_by_role("button", name="2 even bands").first.click()
    expect(page.get_by_text("where **spend** is > 199.5: 20 rows")).to_be_visible()
    wait_until_idle(page)
    page.get_by_text("Does the table look wrong?").click()
    page.get_by_text("Keep totals and remarks").click()
    expect(page.get_by_text("The table has 41 rows")).to_be_visible()


def test_preparation_steps_are_applied_and_undone(page):
    page.get_by_role("button", name="Credit risk").click()
    expect(page.get_by_text("where Status is bad: 1,254 rows")).to_be_visible()
    page.get_by_role("link", name="Prepare").first.click()
    expect(page.get_by_text("All 4,454 rows are used, with 13 input fields")).to_be_visible()
    wait_until_idle(page)
    search_and_select(page, "Role", "Ignored")
    expect(page.get_by_text("with 12 input fields")).to_be_visible()
    wait_until_idle(page)
    search_and_select(page, "Field", "Home")
    wait_until_idle(page)
    page.get_by_role("button", name="Merge categories").click()
    search_and_select(page, "Categories to merge", "priv")
    page.get_by_text("New name").click()
    page.get_by_role("textbox", name="New name").fill("other")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.get_by_text("Home: priv merged into other")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_text("Filter rows").click()
    search_and_select(page, "Rows where", "Seniority")
    page.get_by_role("spinbutton", name="At least").fill("1")
    page.get_by_role("button", name="Keep only these rows").click()
    expect(page.get_by_text("3,919 of 4,454 rows are used")).to_be_visible()
    wait_until_idle(page)
    page.get_by_role("button", name="Undo all").click()
    expect(page.get_by_text("All 4,454 rows are used, with 13 input fields")).to_be_visible()


def upload_contracts(page):
    rows = (
        f"{['month', 'one', 'two'][n % 3]},{n * 1.25},{['No', 'No', 'No', 'Yes', 'YES', 'Paused', 'Yes', ''][n % 8]}\n"
        for n in range(120)
    )
    upload_csv(page, "contracts.csv", "contract,charge,churn\n" + "".join(rows))
    page.wait_for_url("**analysis=*")
    wait_until_idle(page)


def merge_categories(page, field, members, name):
    search_and_select(page, "Field", field)
    wait_until_idle(page)
    page.get_by_role("button", name="Merge categories").click()
    for member in members:
        search_and_select(page, "Categories to merge", member)
    page.get_by_text("New name").click()
    page.get_by_role("textbox", name="New name").fill(name)
    page.get_by_role("button", name="Merge", exact=True).dblclick()
    expect(page.get_by_text(f"merged into {name}")).to_be_visible()
    page.keyboard.press("Escape")
    wait_until_idle(page)


def test_double_click_applies_once_and_merge_preserves_filter(page):
    upload_contracts(page)
    go_to_page(page, "prepare")
    steps = page.locator(".st-key-preparation-steps")
    undo_buttons = steps.get_by_role("button", name="Undo")
    page.get_by_text("Filter rows").click()
    wait_until_idle(page)
    search_and_select(page, "Is one of", "one")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Drop these rows").dblclick(delay=60)
    expect(steps.get_by_text("Rows dropped: 40; left: 80.")).to_be_visible()
    wait_until_idle(page)
    expect(undo_buttons).to_have_count(2)  # the target's spellings, and the filter
    assert not get_error_messages(page)
    page.get_by_text("Types, roles and values").click()
    wait_until_idle(page)
    merge_categories(page, "contract", ["one", "two"], "long")
    merge_categories(page, "churn", ["Yes", "Paused"], "Gone")
    expect(page.get_by_text("70 of 120 rows are used")).to_be_visible()
    undo_buttons.nth(1).dblclick(delay=60)
    expect(steps.get_by_text("merged into long")).to_have_count(0)
    wait_until_idle(page)
    expect(undo_buttons).to_have_count(3)
    expect(page.get_by_text("70 of 120 rows are used")).to_be_visible()
    page.get_by_role("link", name="Goal and data").click()
    expect(page.get_by_text("where churn is Gone: 40 rows")).to_be_visible()


def test_quality_opens_without_classes_and_cuts_can_be_typed_and_cleared(page):
    upload_contracts(page)
    go_to_page(page, "quality")
    expect(page.get_by_text("120 rows and 3 fields. Worth a look: missing values in churn")).to_be_visible()
    page.get_by_role("link", name="Goal and data").click()
    wait_until_idle(page)
    search_and_select(page, "Target", "charge")
    cuts = page.get_by_role("textbox", name="Band charge at")
    expect(page.get_by_text("charge is predicted as a number")).to_be_visible()
    go_to_page(page, "quality")
    expect(page.get_by_text("categories spelt in several ways in churn")).to_be_visible()
    go_to_page(page, "prepare")
    click_text(page, "Numeric target")
    cuts.fill("50,100")
    cuts.press("Enter")
    expect(page.get_by_text("Rows in each band: 41 / 40 / 39.")).to_be_visible()
    wait_until_idle(page)
    cuts.fill("")
    cuts.press("Enter")
    expect(page.get_by_text("Nothing has been changed")).to_be_visible()
