import io

import pandas as pd

from tests.browser.assertions import expect
from tests.browser.page_actions import download_file, get_error_messages, go_to_page, select_option, upload_table
from tests.browser.server_process import ROOT, wait_until_idle

DIRECTORY = ROOT / "data" / "subscriptions"
NEXT_MONTH = DIRECTORY / "next_month"


def enter_as_of_date(page, digits):
    page.get_by_role("spinbutton", name="year, As-of date").click()
    page.keyboard.type(digits)
    page.keyboard.press("Enter")


def test_three_files_give_rules_and_score_the_next_month(page):
    upload_table(page, [DIRECTORY / name for name in ("usage.csv", "churned.csv", "customers.csv")])
    expect(page.get_by_role("combobox", name="Main table")).to_have_value("customers.csv")
    expect(page.get_by_text("usage runs from 2023-07-01 to 2024-09-30")).to_be_visible()
    go_to_page(page, "rules")
    expect(page.locator(".pk-lead")).to_contain_text("what is the as-of date?")
    page.get_by_role("link", name="Set the as-of date").click()
    expect(page.get_by_text("usage runs from")).to_be_visible()
    wait_until_idle(page)

    enter_as_of_date(page, "20240630")
    later_row_count = (pd.read_csv(DIRECTORY / "usage.csv")["month"] > "2024-06").sum()
    expect(page.get_by_text(f"no input uses the {later_row_count:,} later rows")).to_be_visible()
    expect(page.get_by_text("where churned is 1: 326 rows")).to_be_visible()
    wait_until_idle(page)
    page.get_by_role("button", name="Build the tree").click()
    page.get_by_text("See the rules").click()
    expect(page.locator(".st-key-page-rules")).to_contain_text("usage: data_gb")
    wait_until_idle(page)

    go_to_page(page, "score")
    page.locator("input[type=file]").set_input_files([NEXT_MONTH / "usage.csv", NEXT_MONTH / "customers.csv"])
    expect(page.locator(".pk-lead")).to_contain_text("Give the as-of date")
    wait_until_idle(page)
    enter_as_of_date(page, "20241031")
    customers = pd.read_csv(NEXT_MONTH / "customers.csv")
    expect(page.locator(".pk-lead")).to_contain_text(f"{len(customers):,} rows are scored")
    wait_until_idle(page)
    scored = pd.read_csv(io.BytesIO(download_file(page, "Scored file (CSV)")), index_col="customer_id")
    assert list(scored.index) == list(customers["customer_id"]) and not get_error_messages(page)

    # The sample's planted cause is falling data use, here in the new months.
    usage = pd.read_csv(NEXT_MONTH / "usage.csv").pivot(index="customer_id", columns="month", values="data_gb")
    is_falling = (usage["2024-10"] < 0.6 * usage["2024-04"]).reindex(scored.index, fill_value=False)
    assert scored["probability"][is_falling].mean() > 2 * scored["probability"][~is_falling].mean()


def test_times_in_utc_ask_for_the_time_zone(page, tmp_path):
    usage = pd.read_csv(DIRECTORY / "usage.csv")
    later_row_count = (usage["month"] > "2024-06").sum()
    usage["month"] = pd.to_datetime(usage["month"]).dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")
    usage.to_csv(tmp_path / "usage.csv", index=False)
    upload_table(page, [tmp_path / "usage.csv", DIRECTORY / "churned.csv", DIRECTORY / "customers.csv"])
    enter_as_of_date(page, "20240630")
    expect(page.locator(".pk-lead")).to_contain_text("what is your business's time zone?")
    wait_until_idle(page)
    select_option(page, "Time zone", "Asia/Shanghai")
    expect(page.get_by_text(f"no input uses the {later_row_count:,} later rows")).to_be_visible()
    expect(page.get_by_role("button", name="Build the tree")).to_be_visible()


def test_new_times_in_utc_ask_for_the_time_zone(page, tmp_path):
    usage = pd.read_csv(NEXT_MONTH / "usage.csv")
    usage["month"] = pd.to_datetime(usage["month"]).dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")
    usage.to_csv(tmp_path / "usage.csv", index=False)
    upload_table(page, [DIRECTORY / name for name in ("usage.csv", "churned.csv", "customers.csv")])
    enter_as_of_date(page, "20240630")
    expect(page.get_by_role("button", name="Build the tree")).to_be_visible()
    go_to_page(page, "score")
    page.locator("input[type=file]").set_input_files([tmp_path / "usage.csv", NEXT_MONTH / "customers.csv"])
    expect(page.locator(".pk-lead")).to_contain_text("Give the as-of date")
    wait_until_idle(page)
    enter_as_of_date(page, "20241031")
    expect(page.get_by_text("month has times in UTC")).to_be_visible()
    wait_until_idle(page)
    select_option(page, "Time zone", "Asia/Shanghai")
    expect(page.locator(".pk-lead")).to_contain_text("rows are scored")
