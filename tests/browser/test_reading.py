from tests.browser.assertions import expect
from tests.browser.server_process import wait_until_idle


def test_ambiguous_encoding_is_stored_and_unmatched_quotes_are_reported(open_page):
    rows = [f"{1000 + 37 * index},{'高中低'[index % 3]},ok,{('yes', 'no')[index % 3 > 0]}" for index in range(60)]
    rows[5], rows[30] = rows[5].replace("ok", '"call back'), rows[30].replace("ok", 'tv 42"')
    content = "\n".join(["income,level,note,churn", *rows]).encode("gbk")
    page = open_page(locale="zh-CN")
    page.locator("input[type=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_text("有 1 行的引号不成对（自第 7 行起）")).to_be_visible()
    wait_until_idle(page)
    english_page = open_page(page.url, locale="en-US")
    expect(english_page.get_by_text("unmatched quote")).to_be_visible()
    wait_until_idle(english_page)
    expect(english_page.get_by_test_id("stDataFrame").first).to_contain_text("高")
