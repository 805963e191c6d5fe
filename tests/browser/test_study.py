"""The workflow from upload to report, and the Tree and Rules pages."""

import io

import pandas as pd
import pytest
from PIL import Image

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, wait_until_idle

CHURN = ROOT / "data" / "mlc_churn.csv"
CREDIT = ROOT / "data" / "credit_data.csv"


@pytest.fixture
def tree_page(page):
    page_actions.upload_table(page, CREDIT)
    page_actions.go_to_page(page, "tree")
    expect(page_actions.get_node(page, 0)).to_be_visible()
    return page


@pytest.mark.parametrize(
    ("locale", "leaves_label", "report_label"), [("en-US", "Leaves", "HTML"), ("zh-CN", "叶节点", "HTML")]
)
def test_from_upload_to_report(open_page, locale, leaves_label, report_label):
    page = open_page(locale=locale)
    page_actions.upload_table(page, CHURN)
    for step in page_actions.STEPS:
        page_actions.go_to_page(page, step)
        expect(page.locator(".pk-lead").first).to_be_visible()
        assert not page_actions.get_error_messages(page)
    page_actions.go_to_page(page, "tree")
    page_actions.click_slider(page, 0)
    initial_count = page_actions.get_leaf_count(page, leaves_label)
    page_actions.click_slider(page, 1)
    pruned_count = page_actions.get_leaf_count(page, leaves_label)
    assert pruned_count < initial_count
    page_actions.go_to_page(page, "deliver")
    assert "total_day" in page_actions.download_file(page, report_label).decode()
    page_actions.go_to_page(page, "tree")
    assert page_actions.get_leaf_count(page, leaves_label) == pruned_count


def test_page_without_a_table_prompts_for_upload(open_page):
    expect(open_page("/rules").get_by_text("First upload a table")).to_be_visible()


def test_click_a_node_edit_it_and_undo(tree_page):
    page, initial_count = tree_page, page_actions.get_leaf_count(tree_page)
    page_actions.get_node(page, 1).click()
    panel = page.locator(".st-key-node")
    expect(panel.locator(".pk-lead")).to_contain_text("IF ")
    rows = pd.read_csv(io.BytesIO(page_actions.download_file(page, "Its rows")))
    expect(page_actions.get_node(page, 1)).to_contain_text(f"{(rows['Partition'] == 'training').sum():,} rows")
    page_actions.click_text(page, "Why split")
    expect(panel).to_contain_text("Gain ratio")
    page_actions.click_text(page, "Pruning")
    expect(panel).to_contain_text("As a subtree")

    page_actions.click_text(page, "Change")
    page_actions.click_text(page, "Make it a leaf")
    edited_count = page_actions.get_leaf_count(page)
    assert edited_count < initial_count
    page_actions.select_option(page, "Split on", "Age")
    page.get_by_role("spinbutton", name="Threshold").fill("40")
    page.keyboard.press("Enter")
    wait_until_idle(page)
    page_actions.click_text(page, "Split and regrow")
    expect(page.locator("g.node", has_text="Age ≤ 40")).to_have_count(1)

    page.reload()
    page_actions.click_text(page, "Undo edit (2)")
    assert page_actions.get_leaf_count(page) == edited_count
    page_actions.click_text(page, "Undo edit (1)")
    assert page_actions.get_leaf_count(page) == initial_count


def test_viewer_folds_zooms_exports_and_shows_pruned_branches(tree_page):
    page, nodes = tree_page, tree_page.locator("g.node")
    node_count = nodes.count()
    page.locator('.handle[data-id="0"]').click()
    expect(nodes).to_have_count(1)
    page.locator('.handle[data-id="0"]').click()
    expect(nodes).to_have_count(node_count)
    width = page_actions.get_node(page, 0).bounding_box()["width"]
    page.get_by_title("Zoom in").click()
    assert page_actions.get_node(page, 0).bounding_box()["width"] > 1.2 * width
    assert b"All rows" in page_actions.download_file(page, "SVG")
    assert len(Image.open(io.BytesIO(page_actions.download_file(page, "PNG"))).getcolors(1 << 24)) > 50
    assert page_actions.download_file(page, "DOT").count(b"rule ") == page_actions.get_leaf_count(page)

    page_actions.click_slider(page, 1)
    page_actions.click_text(page, "Pruned branches")
    expect(page.locator("g.node", has_text="pruned away").first).to_be_attached()
    for view, element in (("Outline", ".line"), ("Icicle", ".slab")):
        page_actions.click_text(page, view)
        page.locator(f'{element}[data-id="0"]').click()
        expect(page.locator(".st-key-node")).to_contain_text("All rows")


def test_name_a_rule_and_explain_a_row(tree_page):
    page = tree_page
    page_actions.go_to_page(page, "rules")
    page.locator("tr[data-action]").first.click()
    page.get_by_role("textbox", name="Name").fill("**Young** <i>renters</i>")
    page.keyboard.press("Enter")
    wait_until_idle(page)
    page_actions.click_text(page, "Done")
    expect(page.locator("tr[data-action]").first).to_contain_text("**Young** <i>renters</i>")
    assert "**Young** <i>renters</i>" in page_actions.download_file(page, "Rules (CSV)").decode("utf-8-sig")
    page_actions.click_text(page, "Explain one row")
    expect(page.get_by_text("The prediction: Status is")).to_be_visible()


def test_markup_in_data_is_escaped(page, tmp_path):
    levels = ["<b>R&D</b>", "=1+2", "> 50", "![x](http://127.0.0.1:9/x.png)", "a*b*c", "back\\"]
    name, target = 'plan "name" [x]', "**in_come**; $a$"
    table = pd.DataFrame({name: levels * 20, "select": list(range(5)) * 24, target: ["<=50K", ">50K"] * 60})
    table.to_csv(tmp_path / "odd.csv", index=False)
    page_actions.upload_table(page, tmp_path / "odd.csv")
    for step in page_actions.STEPS:
        page_actions.go_to_page(page, step)
        assert not page_actions.get_error_messages(page)
        main = page.get_by_test_id("stMain")
        assert not main.locator("b:text-is('R&D'), em:text-is('b'), strong:text-is('in_come'), .katex").count()
    page_actions.go_to_page(page, "rules")
    rule_texts = page.locator("table:has(tr[data-action])").all_inner_texts()
    assert all(text in " ".join(rule_texts) for text in (name, target, *levels))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), ("a,y\n1,no\n1,no\n1,no\n", "target"), ("k,y\n" + "same,no\nsame,yes\n" * 5, "No usable field")],
)
def test_unusable_table_shows_an_error_message(page, tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    page_actions.upload_table(page, tmp_path / "bad.csv")
    page_actions.go_to_page(page, "tree")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text(cause)


def test_long_category_list_is_truncated_on_the_page_but_not_in_files(page, tmp_path):
    shops = [f"shop{number:03}" for number in range(200)]
    pd.DataFrame({"shop": shops * 50, "churn": ["no", "yes"] * 5000}).to_csv(tmp_path / "shops.csv", index=False)
    page_actions.upload_table(page, tmp_path / "shops.csv")
    page_actions.go_to_page(page, "rules")
    first_rule = page.locator("tr[data-action]").first
    expect(first_rule).to_contain_text("shop029 and 85 more")
    assert b"shop199" in page_actions.download_file(page, "Rules (CSV)")
    first_rule.click()
    page_actions.click_text(page, "Every category")
    expect(page.get_by_role("dialog")).to_contain_text("shop197, shop199}")
