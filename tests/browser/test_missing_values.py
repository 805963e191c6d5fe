"""Informative missing values, from upload to the rules and a tree edit."""

import numpy as np
import pandas as pd
import pytest

from tests.browser import page_actions
from tests.browser.assertions import expect


@pytest.mark.parametrize(
    ("locale", "condition", "edit_tab", "split_button"),
    [("en-US", "debt is missing", "Change", "Split and regrow"), ("zh-CN", "debt 缺失", "修改", "拆分并重新生长")],
)
def test_rules_name_a_missing_value(open_page, tmp_path, locale, condition, edit_tab, split_button):
    rng = np.random.default_rng(0)
    is_missing = rng.random(1000) < 0.3
    frame = pd.DataFrame(
        {"debt": np.where(is_missing, np.nan, rng.integers(1, 40, 1000)), "age": rng.integers(20, 70, 1000)}
    )
    frame["default"] = np.where(rng.random(1000) < np.where(is_missing, 0.8, 0.1), "yes", "no")
    frame.to_csv(tmp_path / "loans.csv", index=False)
    page = open_page(locale=locale)
    page_actions.upload_table(page, tmp_path / "loans.csv")
    page_actions.go_to_page(page, "tree")
    page_actions.get_node(page, 0).click()
    page_actions.click_text(page, edit_tab)
    page_actions.click_text(page, split_button)
    assert not page_actions.get_error_messages(page)
    page_actions.go_to_page(page, "rules")
    expect(page.get_by_text(condition).first).to_be_visible()
