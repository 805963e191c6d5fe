"""Every page, run through the entry script with `AppTest`. tests/browser covers what needs a browser."""

import html
import importlib.util
import pkgutil
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from analytics.errors import DataError
from analytics.messages import LANGUAGES, speaking
from analytics.report.model_forms import SCORECARD_FORM
from analytics.study.analysis import Analysis
from dashboard.state import jobs
from dashboard.storage import links
from dashboard.storage.store import Store
from dashboard.views import pages, prefetch, registry, sign_in

APP_PATH = Path(registry.__file__).parents[1] / "app.py"
CONTENT_TYPES = {"html", "plotly_chart", "dataframe", "code", "bidi_component", "selectbox"}
# Per page: a pattern that its conclusion matches, by language.
EXPECTED_CONCLUSIONS = {
    "data": {"en": "churn is yes: 152 rows", "zh_CN": "共 152 条"},
    "quality": {"en": "600 rows and 6 fields, with no missing", "zh_CN": "600 行、6 个字段，无缺失值"},
    "tests": {"en": "Churn rate is .* where calls is", "zh_CN": "按 calls 看，.*流失率最高"},
    "prepare": {"en": "3 input fields to predict churn", "zh_CN": "3 个候选变量预测 churn"},
    "importance": {"en": "Most important for churn: calls, plan", "zh_CN": "最密切的是：calls、plan"},
    "tree": {"en": "first splits on calls, and ends in 8 leaves", "zh_CN": "按 calls 拆分.*8 个叶节点"},
    "compare": {"en": r"The best method here is .* AUC of 0\.8", "zh_CN": r"效果最好的是.*AUC 0\.8"},
    "rules": {"en": "On the holdout, 1 rule picks out 13% of the rows", "zh_CN": "在测试集上，1 条规则圈出 13%"},
    "evaluation": {"en": "top 20% by score hold 46% of all churn cases", "zh_CN": "20%.*覆盖.*46%"},
    "policy": {"en": "A policy is your own ordered list", "zh_CN": "策略是一组按顺序执行的规则"},
    "deliver": {"en": "Download a report", "zh_CN": "下载后即可用于汇报"},
    "score": {"en": "Upload new data.*probability of churn", "zh_CN": "上传新数据.*流失概率"},
    "sql": {"en": "All 600 rows agree", "zh_CN": "全部 600 条样本的 SQL 评分与文件评分一致"},
    "analyses": {"en": "Saved analyses: 1", "zh_CN": "已保存 1 个分析"},
}


@pytest.fixture
def store():
    """The store of a server without a sign-in. The `saved` fixture writes to it."""
    return Store(sign_in.SHARED_USER)


@pytest.fixture
def open_page(monkeypatch):
    """Return a function that runs the app at a page, with the given query parameters."""
    monkeypatch.setenv("PONKAN_WARM_UP", "0")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a script run replaces it

    def run_app(page_name, **query_parameters):
        # AppTest can switch only to a page that is a file, so make this page the default.
        monkeypatch.setattr(registry, "DEFAULT_PAGE", page_name)
        app = AppTest.from_file(APP_PATH, default_timeout=600)
        app.query_params.update(query_parameters)
        return run_without_errors(app)

    return run_app


def run_without_errors(target):
    """Run `target`, an app or one of its widgets, and return the app. Fail if the page shows an error."""
    app = target.run()
    assert not app.exception, app.exception[0].stack_trace
    assert [error.value for error in app.error] == []
    return app


def get_texts(app, css_class):
    """Return the text of each block whose class list has `css_class`."""
    bodies = [element.proto.body for element in app.get("html")]
    bodies = [body for body in bodies if re.match(rf'<\w+ class="[^"]*\b{css_class}\b', body)]
    return [html.unescape(re.sub(r"<[^>]*>", "", body)) for body in bodies]


def get_conclusion(app):
    return get_texts(app, "pk-lead")[0]


def click_button(app, label):
    return run_without_errors(next(button for button in app.button if button.label == label).click())


def select_each_tab(app, key):
    """Select each option of the segmented control `key` in turn, and yield its label."""
    for label in app.segmented_control(key=key).options:
        run_without_errors(app.segmented_control(key=key).set_value(label))
        yield label


def get_content(app):
    return str([element.proto for element in app.main if element.type in CONTENT_TYPES])


def assert_tabs_differ(app, key):
    contents = [get_content(app) for _label in select_each_tab(app, key)]
    assert len(set(contents)) == len(contents) > 1


def test_every_page_module_is_registered():
    assert {module.name for module in pkgutil.iter_modules(pages.__path__)} == {*registry.PAGES, SCORECARD_FORM.module}


@pytest.mark.parametrize("page_name", registry.PAGES)
def test_a_page_shows_its_conclusion_in_each_language(open_page, saved, page_name):
    app = open_page(page_name, analysis=saved.id)
    for language in LANGUAGES:
        run_without_errors(app.segmented_control(key="language-switch").set_value(language))
        assert re.search(EXPECTED_CONCLUSIONS[page_name][language], get_conclusion(app))
        with speaking(language):
            assert app.title[0].value == str(registry.PAGES[page_name].title)


@pytest.mark.parametrize(
    ("page_name", "key"),
    [
        ("prepare", "prepare part"),
        ("importance", "importance-view"),
        ("tree", "tree-view"),
        ("rules", "rules-part"),
        ("evaluation", "evaluation view"),
        ("sql", "sql part"),
    ],
)
def test_each_tab_has_its_own_content(open_page, saved, page_name, key):
    assert_tabs_differ(open_page(page_name, analysis=saved.id), f"{key}-en")


def test_a_page_that_needs_a_table_asks_for_one(open_page):
    assert get_conclusion(open_page("tree")).startswith("First upload a table")


def test_an_upload_creates_an_analysis(open_page, store, table_file):
    app = open_page("data")
    run_without_errors(app.file_uploader[0].upload("customers.csv", table_file.read_bytes()))
    assert "600 rows and 6 fields" in get_conclusion(app)
    assert [entry.file_name for entry in store.list_entries()] == ["customers.csv"]


def test_a_newer_file_keeps_a_numeric_target(open_page, store, customers):
    content = customers.to_csv(index=False).encode()
    analysis_id = store.create_analysis("june.csv", content, Analysis(target="minutes")).id
    open_page("tree", analysis=analysis_id)
    assert store.open_analysis(analysis_id).load_model().is_regression
    uploader = open_page("data", analysis=analysis_id).file_uploader(key="replace-table-0")
    run_without_errors(uploader.upload("july.csv", customers.head(300).to_csv(index=False).encode()))
    replaced = store.open_analysis(analysis_id)
    assert (replaced.file_name, replaced.analysis, replaced.model_file) == (
        "july.csv",
        Analysis(target="minutes"),
        None,
    )


def test_a_changed_setting_is_saved_and_can_be_undone(open_page, store, saved):
    app = open_page("tree", analysis=saved.id)
    run_without_errors(app.number_input(key="model.max_depth-en").set_value(1))
    assert "2 leaves" in get_conclusion(app) and store.open_analysis(saved.id).analysis.model.max_depth == 1
    assert "8 leaves" in get_conclusion(click_button(app, "Undo"))


def test_the_node_panel_explains_and_edits_a_node(open_page, store, saved):
    app = open_page("tree", analysis=saved.id)
    run_without_errors(app.number_input(key="go-to-rule-en").set_value(1))
    assert_tabs_differ(app, "node-tab-en")
    click_button(app, "Split and regrow")
    assert len(store.open_analysis(saved.id).analysis.edits) == 1


def test_a_rule_opens_in_a_dialog(open_page, saved):
    app = click_button(open_page("rules", analysis=saved.id), "Open")
    assert app.text_input(key="rule-name-en").label == "Name"


def test_an_uploaded_file_is_scored(open_page, saved, table_file):
    app = open_page("score", analysis=saved.id)
    run_without_errors(app.file_uploader[0].upload("july.csv", table_file.read_bytes()))
    assert "600" in get_conclusion(app)
    assert_tabs_differ(app, "score view-en")


def test_a_share_link_shows_every_section(open_page, store, saved):
    app = click_button(click_button(open_page("tree", analysis=saved.id), "Share…"), "Create link")
    [link] = links.list_links(store, saved.id)
    app = open_page("data", share=link.token)
    assert app.title[0].value == "Tree" and app.get("bidi_component")
    for key, label in [(button.key, button.label) for button in app.sidebar.button]:
        assert run_without_errors(app.button(key=key).click()).title[0].value == label


def test_a_data_error_links_to_the_pages_that_can_fix_it(open_page, saved, monkeypatch):
    def raise_data_error():
        raise DataError("Pick values or type a bound first.")

    app = open_page("prepare", analysis=saved.id)
    monkeypatch.setattr("dashboard.views.pages.prepare.render_page", raise_data_error)
    assert app.run().error[0].value.startswith("Pick values")
    assert [link.proto.label for link in app.get("page_link")] == ["Goal and data", "Importance"]


def test_slow_jobs_show_progress_and_return_their_results(open_page, monkeypatch):
    results = []

    def run_slow_jobs():
        results.extend(jobs.run_job("slow", key, lambda: time.sleep(0.5) or "done") for key in range(2))

    monkeypatch.setattr(jobs, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr("dashboard.views.pages.tree.render_page", run_slow_jobs)
    app = open_page("tree")
    assert results == ["done", "done"] and "cancel-2" in app.session_state
    assert not app.get("progress")


def test_the_first_page_imports_neither_pandas_nor_numba():
    code = "import sys, dashboard.views.workbench, dashboard.views.shared_link, dashboard.views.pages.data;"
    code += "print(sorted({'pandas', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=APP_PATH.parents[1], text=True).strip() == "[]"


def test_every_preloaded_module_exists():
    prefetch._load_default_path()
    for name in (*prefetch._PAGE_PACKAGES, *prefetch._LAZY_MODULES):
        assert importlib.util.find_spec(name), name


def test_an_idle_tab_computes_the_next_pages_results(open_page, saved, monkeypatch):
    def get_prefetched_study(page_name):
        app = open_page(page_name, analysis=saved.id)
        app.session_state["jobs"]["prefetch"].future.result(600)
        return app.session_state["open"].study

    monkeypatch.setattr(prefetch, "_is_enabled", lambda: True)
    monkeypatch.setattr(prefetch, "_start_imports", lambda: None)
    monkeypatch.setattr(prefetch, "MIN_PREFETCHED_RESULT_CELLS", 0)
    study = get_prefetched_study("data")
    assert study.is_cached("_c50_search") and not study.is_cached("audit")
    study = get_prefetched_study("tree")
    assert all(map(study.is_cached, ("evidence", "audit", "assessment", "_automatic_bin_tables")))
