import io

from pptx import Presentation

from analytics.export.model_file import parse_model
from analytics.settings_file import parse_settings
from tests.browser import page_actions
from tests.browser.assertions import expect
from tests.browser.server_process import create_saved_analysis


def test_downloaded_report_renders_offline_without_overflow(server, open_page, tmp_path):
    page = open_page(f"/deliver?analysis={create_saved_analysis(server).id}", locale="zh-CN")
    assert parse_model(page_actions.download_file(page, "模型文件")).target.name == "churn"
    assert parse_settings(page_actions.download_file(page, "设置文件")).positive == "yes"
    (tmp_path / "report.html").write_bytes(page_actions.download_file(page, "HTML 报告"))

    report = open_page((tmp_path / "report.html").as_uri())
    expect(report.get_by_role("heading", level=2).first).to_have_text("摘要")
    chart_count = report.locator(".chart").count()
    expect(report.locator(".chart .plot-container")).to_have_count(chart_count)
    assert chart_count > 3 and report.locator("figure > img").evaluate("picture => picture.naturalWidth") > 100
    report.emulate_media(media="print")
    assert report.evaluate("document.body.scrollWidth <= document.body.clientWidth")
    # A4 less its margins, in CSS pixels
    assert report.locator("#summary").evaluate("summary => summary.getBoundingClientRect().bottom + scrollY") < 1009


def test_slides_download_in_the_language_of_the_page(server, open_page):
    page = open_page(f"/deliver?analysis={create_saved_analysis(server).id}", locale="zh-CN")
    slides = Presentation(io.BytesIO(page_actions.download_file(page, "幻灯片（PPT）"))).slides
    expect(page.locator(".pk-lead").last).to_have_text(f"{slides[1].shapes.title.text}。")
    assert slides[-1].shapes.title.text.startswith("分析方法")


def test_download_url_stays_valid_while_other_sessions_run(server, open_page):
    page, other_page = open_page(f"/deliver?analysis={create_saved_analysis(server).id}"), open_page()
    page.evaluate("HTMLAnchorElement.prototype.click = function () { window.address = this.href }")
    page.get_by_role("button", name="Model file").click()
    download_url = page.wait_for_function("window.address").json_value()
    for language, heading in [("简体中文", "目标与数据"), ("English", "Goal and data")] * 2:
        page_actions.click_text(other_page, language)
        expect(other_page.get_by_role("heading", level=1)).to_have_text(heading)
    assert parse_model(page.request.get(download_url).body()).target.name == "churn"
