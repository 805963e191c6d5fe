"""The space that the tree gets, and the title bar beside a collapsed sidebar and on a phone."""

from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import ROOT, VIEWPORT, wait_until_idle

PHONE_VIEWPORT = {"width": 390, "height": 844}


def open_tree(page):
    page_actions.upload_table(page, ROOT / "data" / "credit_data.csv")
    page_actions.go_to_page(page, "tree")
    expect(page_actions.get_node(page, 0)).to_be_visible()


def wait_until_title_is_clear(page):
    page.wait_for_function(
        """() => {
            const title = document.querySelector('.st-key-top h1').getBoundingClientRect()
            const selector = '[data-testid=stHeaderLogo], [data-testid=stExpandSidebarButton]'
            const controls = [...document.querySelectorAll(selector)]
            return controls.length && controls.map(control => control.getBoundingClientRect())
                .every(box => box.right <= title.left || box.bottom <= title.top)
        }"""
    )


def test_tree_stays_readable_beside_a_node_and_fills_the_screen(page):
    open_tree(page)
    frame = page.locator(".frame")
    assert frame.bounding_box()["y"] < 0.4 * VIEWPORT["height"]
    page_actions.get_node(page, 1).click()
    page_actions.click_text(page, "Why split")
    deciding_column = page.locator(".st-key-node th").nth(1)
    expect(deciding_column).to_have_text("Gain ratio")
    expect(deciding_column).to_be_in_viewport(ratio=1)
    expect(page_actions.get_node(page, 1)).to_be_in_viewport(ratio=0.99)
    assert page_actions.get_node(page, 1).bounding_box()["width"] > 160

    page_actions.click_text(page, "Full screen")
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    assert frame.bounding_box()["height"] > 0.85 * VIEWPORT["height"]
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stSidebar")).to_be_visible()
    wait_until_idle(page)
    page_actions.click_text(page, "Best size")
    expect(page.get_by_role("button", name="Pick for me")).to_be_visible()


def test_title_is_clear_of_the_header_beside_a_collapsed_sidebar_and_on_a_phone(page):
    page.get_by_test_id("stSidebar").hover()
    page.get_by_test_id("stSidebarCollapseButton").get_by_role("button").click()
    wait_until_title_is_clear(page)
    page.set_viewport_size(PHONE_VIEWPORT)
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()
    wait_until_title_is_clear(page)
