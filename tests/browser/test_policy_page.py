"""The Policy page: from the credit sample to a policy, its approval impact and its SQL."""

import re

import duckdb
import numpy as np
import pandas as pd

from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_text,
    download_file,
    enter_text,
    get_error_messages,
    get_metric_text,
    get_node,
    go_to_page,
    select_option,
)
from tests.browser.server_process import ROOT, wait_until_idle

CREDIT = ROOT / "data" / "credit_data.csv"


def open_policy_page(page, sample_title):
    page.get_by_role("button", name=sample_title).click()
    page.wait_for_url("**analysis=*")
    wait_until_idle(page)
    go_to_page(page, "policy")


def pick_field(page, label, name):
    """The list is virtual, so a field far down has to be searched for."""
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(name)
    page.get_by_role("option", name=name, exact=True).click()
    wait_until_idle(page)


def get_rows(page):
    return page.locator("tr[data-name]")


def list_conditions(page):
    return get_rows(page).locator("td.rule small").all_inner_texts()


def filter_by_path(frame, condition):
    """Evaluate `condition`, a tree's path, with pandas."""
    query = re.sub(r"(\w+) IS NULL", r"\1.isna()", condition).replace(" = ", " == ")
    return frame.eval(re.sub(r"\b(AND|OR|NOT|IN)\b", lambda match: match[0].lower(), query))


def test_five_rules_give_the_approval_impact_of_pandas_and_the_same_sql(page):
    open_policy_page(page, "Credit risk")
    frame, preview = pd.read_csv(CREDIT), page.locator(".st-key-policy-preview")
    assert page.get_by_test_id("stSidebarContent").evaluate("menu => menu.scrollHeight <= menu.clientHeight")

    pick_field(page, "Field 1", "Age")
    page.get_by_role("spinbutton", name="Value 1").fill("24")
    click_text(page, "Add a condition")
    pick_field(page, "Field 2", "Seniority")
    page.get_by_role("textbox", name="Name of the rule").fill("<i>Young</i> *and* new")
    wait_until_idle(page)
    page.get_by_role("spinbutton", name="Value 2").fill("1")  # no Enter: the click commits it
    click_text(page, "Add the rule")
    expect(get_rows(page)).to_contain_text(["<i>Young</i> *and* newAge <= 24 AND Seniority <= 1"])

    click_text(page, "Add a rule")
    click_text(page, "Type it")
    box = page.get_by_role("textbox", name="Condition", exact=True)
    box.fill("Amount / Prise > 0.9")
    expect(preview.locator("mark")).to_have_text("Prise")
    box.fill("Amount / Price > 0.9")
    expect(preview).to_contain_text("Hit rate")
    select_option(page, "Decision", "Manual review")
    click_text(page, "Add the rule")

    click_text(page, "Add a rule")
    click_text(page, "Paste a list")
    page.locator("textarea").fill("No income\tIncome IS NULL\treview\nRetired: Age >= 65 -> reject")
    click_text(page, "Add the rules")
    expect(get_rows(page)).to_have_count(4)

    go_to_page(page, "rules")
    page.get_by_role("button", name="Open").first.click()
    page.get_by_role("button", name="Add to the policy").click()
    expect(page.get_by_role("link", name="In Policy 1: Reject")).to_be_visible()
    page.get_by_role("button", name="Show in the tree").click()
    get_node(page, 0).wait_for()
    wait_until_idle(page)
    get_node(page, 1).click()
    wait_until_idle(page)
    click_text(page, "Add to the policy")
    page.get_by_role("link", name="In Policy 1").click()
    expect(get_rows(page)).to_have_count(6)
    wait_until_idle(page)

    get_rows(page).filter(has_text="Retired").click()
    click_text(page, "Delete")
    expect(get_rows(page)).to_have_count(5)
    get_rows(page).nth(3).drag_to(get_rows(page).first)
    expect(get_rows(page).nth(1)).to_contain_text("Young")
    get_rows(page).nth(1).click()
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuetext", "Age ≤ 24")
    slider.press("ArrowRight")
    expect(get_rows(page).nth(1)).to_contain_text("Age <= 25 AND")
    wait_until_idle(page)
    get_rows(page).nth(2).get_by_role("checkbox").click()
    expect(get_rows(page).nth(2)).to_contain_text("Disabled")
    wait_until_idle(page)
    page.locator(".st-key-history").get_by_role("button", name="Undo").click()
    expect(get_rows(page).nth(2).get_by_role("checkbox")).to_be_checked()

    model_rule, *_, node_rule = list_conditions(page)
    hits = [
        filter_by_path(frame, model_rule),
        (frame["Age"] <= 25) & (frame["Seniority"] <= 1),
        frame["Amount"] / frame["Price"] > 0.9,
        frame["Income"].isna(),
        filter_by_path(frame, node_rule),
    ]
    is_bad = frame["Status"] == "bad"
    node_action = "reject" if is_bad[hits[4]].mean() > is_bad.mean() else "approve"
    expected_actions = np.select(hits, ["reject", "reject", "review", "review", node_action], "approve")
    is_approved = expected_actions == "approve"
    select_option(page, "Rows to measure", "All rows")
    assert get_metric_text(page, "Approval rate") == f"{is_approved.mean():.1%}"
    assert get_metric_text(page, "Bad debt rate among the approved") == f"{is_bad[is_approved].mean():.1%}"
    for row, is_hit in zip(get_rows(page).all(), hits, strict=True):
        expect(row).to_contain_text(f"{is_hit.mean():.1%}{is_hit.sum():,}{is_bad[is_hit].mean():.1%}")

    page.get_by_role("button", name="SQL").click()
    expect(page.get_by_text("All 4,454 rows agree")).to_be_visible()
    wait_until_idle(page)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE customers AS FROM read_csv(?)", [str(CREDIT)])
        scored = database.sql(download_file(page, "Query (SQL)").decode()).df()
    assert scored["rule"].fillna(0).tolist() == np.select(hits, range(1, 6), 0).tolist()
    assert (scored["action"].str.lower() == "approve").tolist() == is_approved.tolist()
    assert not get_error_messages(page)


def test_a_chinese_policy_is_copied_changed_and_compared(open_page):
    page, frame = open_page(locale="zh-CN", color_scheme="dark"), pd.read_csv(CREDIT)
    open_policy_page(page, "信用风险")
    click_text(page, "批量粘贴")
    page.locator("textarea").fill("低龄：Age ≤ 24 且 Seniority ≤ 1 → 拒绝\n有不良记录：Records ＝ ‘yes’ → 人工审核")
    click_text(page, "全部添加")
    select_option(page, "统计范围", "全部记录")
    is_young, has_records = (frame["Age"] <= 24) & (frame["Seniority"] <= 1), frame["Records"] == "yes"
    assert get_metric_text(page, "通过率") == f"{(~is_young & ~has_records).mean():.1%}"

    click_text(page, "换入换出")
    click_text(page, "复制策略")
    get_rows(page).first.click()
    enter_text(page, "规则名称", "年轻且工龄短")
    click_text(page, "修改条件")
    page.get_by_role("spinbutton", name="取值 1").fill("21")
    click_text(page, "保存")
    expect(get_rows(page).first).to_contain_text("年轻且工龄短Age <= 21 AND Seniority <= 1")
    click_text(page, "换入换出")
    swap_in_count = (is_young & (frame["Age"] > 21) & ~has_records).sum()
    expect(page.locator("tr", has_text="换入").first.locator("td").nth(1)).to_have_text(str(swap_in_count))
    assert not get_error_messages(page)
