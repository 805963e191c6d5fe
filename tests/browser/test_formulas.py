"""Deriving fields on the Prepare page, and finding them in the rules."""

import numpy as np
import pandas as pd

from tests.browser.assertions import expect
from tests.browser.page_actions import click_text, get_error_messages, go_to_page, select_option, upload_table
from tests.browser.server_process import wait_until_idle


def make_accounts():
    """The outcome depends on the ratio of two columns, whose denominator is 0 in 10 rows."""
    random, count = np.random.default_rng(0), 1000
    limit = np.where(np.arange(count) < 10, 0, random.integers(10, 900, count) * 100)
    usage = random.random(count)
    is_bad = random.random(count) < np.where(usage > 0.7, 0.8, 0.05)
    return pd.DataFrame({"余额": (limit * usage).round(), "额度（元）": limit, "bad": np.where(is_bad, "yes", "no")})


def test_a_form_and_a_typed_formula_give_fields_that_the_rules_use(page, tmp_path):
    make_accounts().to_csv(path := tmp_path / "accounts.csv", index=False)
    upload_table(page, path)
    go_to_page(page, "prepare")
    click_text(page, "New fields")
    preview, formula_list = page.locator(".st-key-formula-preview"), page.locator(".st-key-formula-list")
    select_option(page, "Divide", "余额")
    select_option(page, "By", "额度（元）")
    expect(preview).to_contain_text("Missing in 10 of 1,000 rows")
    click_text(page, "Add the field")
    expect(formula_list).to_contain_text("余额 to 额度（元） ratio")

    click_text(page, "Formula")
    box = page.get_by_role("textbox", name="Formula", exact=True)
    box.press_sequentially("CONCAT（'<b>'，余颔）")  # no Enter: the preview is live
    expect(preview.locator("mark")).to_have_text("余颔")
    expect(preview).to_contain_text("CONCAT（'<b>'，余颔）")
    box.fill("1 -")
    select_option(page, "Insert a field", "余额 to 额度（元） ratio")
    expect(box).to_have_value('1 - "余额 to 额度（元） ratio"')
    click_text(page, "Several lines")
    expect(page.locator("textarea")).to_have_value('1 - "余额 to 额度（元） ratio"')
    box.fill("bad\n＝ 'yes'")
    page.get_by_role("textbox", name="Name of the new field").fill("copy")
    click_text(page, "Add the field")
    expect(formula_list).to_contain_text("It uses the target, so it cannot be an input.")

    formula_list.get_by_role("button", name="Edit").first.click()
    expect(box).to_have_value('余额 / "额度（元）"')
    wait_until_idle(page)
    page.get_by_role("textbox", name="Name of the new field").fill("使用率")
    click_text(page, "Save")
    expect(formula_list).to_contain_text("使用率")
    click_text(page, "Types, roles and values")
    select_option(page, "Field", "使用率")
    expect(page.get_by_text('Definition: 余额 / "额度（元）"')).to_be_visible()
    go_to_page(page, "rules")
    expect(page.locator(".st-key-page-rules")).to_contain_text("使用率 >")
    click_text(page, "Explain one row")
    for label, value in (("余额", "90"), ("额度（元）", "120")):
        page.get_by_role("spinbutton", name=label).fill(value)
        page.keyboard.press("Enter")
        wait_until_idle(page)
    expect(page.locator(".pk-grid", has_text="Computed from these")).to_contain_text("使用率0.75")
    assert not get_error_messages(page)
