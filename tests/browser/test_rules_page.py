"""Naming segments and totalling a column on the Rules page."""

import json

import pandas as pd
import pytest

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import wait_until_idle


def test_name_five_segments_and_see_their_totals(page):
    path = "data/credit_data.csv"
    page_actions.upload_table(page, path)
    page_actions.go_to_page(page, "rules")
    page_actions.click_text(page, "Name segments")
    boxes = page.get_by_role("textbox", name="Name of rule")
    expect(boxes).to_have_count(5)
    names = [f"<b>Group</b> {index}" for index in range(5)]
    for box, name in zip(boxes.all(), names, strict=True):
        box.fill(name)
        box.press("Tab")
    wait_until_idle(page)
    page.get_by_role("button", name="Totals").click()
    page_actions.select_option(page, "Add a column", "Price")
    total = pd.read_csv(path)["Price"].sum()
    expect(page.locator(".st-key-page-rules")).to_contain_text(f"Total Price: {total:,} in all rows")
    page.keyboard.press("Escape")
    page_actions.go_to_page(page, "deliver")
    rules = json.loads(page_actions.download_file(page, "Rules (JSON)"))["rules"]
    page_actions.go_to_page(page, "rules")
    assert [rule["name"] for rule in rules[:5]] == names
    assert sum(rule["totals"][0]["value"] for rule in rules) == pytest.approx(total, rel=0.02)
    expect(page.locator(".st-key-page-rules")).to_contain_text(f"Total Price: {rules[0]['totals'][0]['value']:,.0f}")
