"""A policy and a scorecard on the pages that score files, make lists and export."""

from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd

from analytics.export.model_file import parse_model
from tests.browser.assertions import expect
from tests.browser.page_actions import (
    click_text,
    download_file,
    get_error_messages,
    get_metric_text,
    go_to_page,
    select_option,
    upload_table,
)
from tests.browser.server_process import ROOT, wait_until_idle

CREDIT = ROOT / "data" / "credit_data.csv"


def upload_new_file(page):
    page.locator("input[type=file]").first.set_input_files(CREDIT)
    expect(page.get_by_text("4,454 rows are scored")).to_be_visible()
    wait_until_idle(page)


def test_a_policy_scores_a_file_and_lists_an_action(page):
    upload_table(page, CREDIT)
    go_to_page(page, "policy")
    click_text(page, "Paste a list")
    page.locator("textarea").fill("*Young*: Age <= 24 -> reject\nLarge: Amount / Price > 0.9 -> call")
    click_text(page, "Add the rules")
    frame = pd.read_csv(CREDIT)
    expected = np.select([frame["Age"] <= 24, frame["Amount"] / frame["Price"] > 0.9], ["reject", "call"], "approve")

    go_to_page(page, "score")
    click_text(page, "Apply the policy “Policy 1”")
    upload_new_file(page)
    assert get_metric_text(page, "Call") == f"{(expected == 'call').sum():,}"
    assert pd.read_csv(BytesIO(download_file(page, "Scored file")))["action"].tolist() == expected.tolist()

    click_text(page, "Action list")
    select_option(page, "Decision", "Call")
    is_listed = (expected == "call") & (frame["Status"] == "good")
    expect(page.get_by_text(f"The list has {is_listed.sum():,} customers whose action is “Call”")).to_be_visible()
    assert sorted(pd.read_csv(BytesIO(download_file(page, "CSV")))["data row"] - 1) == frame.index[is_listed].tolist()

    go_to_page(page, "sql")
    expect(page.get_by_text("All 4,454 rows agree")).to_be_visible()
    click_text(page, "WHERE clause per rule")
    expect(page.get_by_text("*Young* → Reject")).to_be_visible()
    click_text(page, "PMML and model file")
    assert parse_model(download_file(page, "Policy (JSON)")).score(frame)["action"].tolist() == expected.tolist()
    click_text(page, "Apply the model")
    assert parse_model(download_file(page, "Model (JSON)")).method == "c50"
    assert not get_error_messages(page)


def test_a_scorecard_scores_a_file_and_exports_a_worksheet(page):
    upload_table(page, CREDIT)
    go_to_page(page, "tree")
    select_option(page, "Method", "Scorecard")
    go_to_page(page, "sql")
    expect(page.get_by_text("All 4,454 rows agree")).to_be_visible()
    click_text(page, "WHERE clause per bin")
    click_text(page, "PMML, worksheet and model file")
    model = parse_model(download_file(page, "Model (JSON)"))
    workbook = openpyxl.load_workbook(BytesIO(download_file(page, "Worksheet (Excel)")))
    assert workbook["Points table"]["C2"].value == model.scorecard.base_points

    go_to_page(page, "score")
    upload_new_file(page)
    scored = pd.read_csv(BytesIO(download_file(page, "Scored file")))
    assert scored["points"].tolist() == model.score(pd.read_csv(CREDIT))["points"].tolist()
    click_text(page, "Score bands")
    click_text(page, "Action list")
    assert "reason 3" in pd.read_csv(BytesIO(download_file(page, "CSV")))
    assert not get_error_messages(page)
