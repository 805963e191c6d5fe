import io

import pandas as pd

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle


def test_from_a_table_to_a_list_in_chinese(open_page, tmp_path):
    frame = pd.read_csv(ROOT / "data" / "mlc_churn.csv")
    frame.insert(0, "customer_id", [f"{number:06}" for number in frame.index])
    frame.to_csv(tmp_path / "customers.csv", index=False)
    page = open_page(locale="zh-CN")
    page_actions.upload_table(page, tmp_path / "customers.csv")
    page_actions.go_to_page(page, "score")
    page_actions.click_text(page, "行动名单")
    page_actions.select_option(page, "客户价值", "total_day_charge")
    expect(page.locator(".pk-lead")).to_contain_text("“流失概率 × total_day_charge”最高的 500 位客户")
    expect(page.get_by_text("已剔除现有的流失客户（707 条）")).to_be_visible()
    workbook = page_actions.download_file(page, "下载 500 人名单")
    calls = pd.read_excel(io.BytesIO(workbook), engine="openpyxl", dtype={"customer_id": str})
    assert len(calls) == 500 and calls["概率×价值"].is_monotonic_decreasing and set(calls["churn"]) == {"no"}

    page.get_by_role("button", name="排除名单").click()
    page.get_by_label("要排除的客户 ID").fill("\n".join(calls["customer_id"][:2].str.lstrip("0")) + "\nother")
    page.get_by_role("button", name="排除这些 ID").click()
    expect(page.get_by_text("排除名单共 3 个 ID，匹配 2 个")).to_be_visible()
    page.keyboard.press("Escape")
    wait_until_idle(page)
    remaining = pd.read_csv(io.BytesIO(page_actions.download_file(page, "CSV")), dtype={"customer_id": str})
    assert remaining["customer_id"][:498].tolist() == calls["customer_id"][2:].tolist()

    frame.tail(900).drop(columns="churn").to_csv(tmp_path / "july.csv", index=False)
    page_actions.click_text(page, "用新数据")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "july.csv")
    expect(page.locator(".pk-lead")).to_contain_text("最高的 90 位客户")
    assert not page_actions.get_error_messages(page)
