"""An analyst's clicks in Chromium, on a server that has just started."""

import tempfile
import time
from math import inf
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.browser.page_actions import click_slider, click_text, enter_text, get_node, select_option
from tests.browser.server_process import VIEWPORT, Server, find_chromium, wait_until_idle

from .inputs import AS_OF, DATABASE_SAMPLE_ROWS, RULES, Inputs
from .results import Figure, Results
from .timed_page import TimedPage

IDLE_SECONDS = 4  # on the first page, while a person finds her file
READING_SECONDS = 10  # once, on her final tree; the server prefetches meanwhile. No other click follows a pause
READ_TIMEOUT_MILLISECONDS = 120_000
UPLOAD_TO_RULES_BARS = frozendict({"5,000": 2.0, "100,000": 3.0})


def _click_element(page: Page, selector: str) -> None:
    page.locator(selector).first.click()
    wait_until_idle(page)


def _open_page(page: Page, name: str) -> None:
    _click_element(page, f'[data-testid=stSidebarNav] a[href*="/{name}"]')


def _click_button(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).first.click()
    wait_until_idle(page)


def _click_node(page: Page, node_id: int) -> None:
    get_node(page, node_id).click()
    wait_until_idle(page)


def _pick_option(page: Page, label: str, option: str) -> None:
    """Search for `option`, which a long list does not render until then."""
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    wait_until_idle(page)


def _enter_number(page: Page, label: str, value: int) -> None:
    box = page.get_by_role("spinbutton", name=label, exact=True)
    box.fill(str(value))
    box.press("Enter")
    wait_until_idle(page)


def _upload_files(page: Page, *paths: Path) -> None:
    page.locator("input[type=file]").first.set_input_files(paths)
    page.wait_for_function(
        "stopwatch.isAwaited || stopwatch.complete > stopwatch.input", timeout=READ_TIMEOUT_MILLISECONDS
    )
    wait_until_idle(page)


def _paste_rules(page: Page) -> None:
    page.locator("textarea").fill(RULES)
    page.locator("textarea").blur()
    wait_until_idle(page)


def _move_threshold(page: Page) -> None:
    page.get_by_role("slider").first.press("ArrowRight")
    page.wait_for_function("stopwatch.complete > stopwatch.input")
    wait_until_idle(page)


def _enter_as_of_date(page: Page) -> None:
    page.get_by_role("spinbutton", name="year, As-of date").click()
    page.keyboard.type(f"{AS_OF:%Y%m%d}")
    page.keyboard.press("Enter")
    wait_until_idle(page)


def _time_upload_to_rules(timed: TimedPage, inputs: Inputs) -> None:
    timed.time_action("upload", None, inf, _upload_files, inputs.customers)
    timed.time_action("build the tree", None, inf, click_text, "Build the tree")
    timed.time_action("see the rules", None, inf, click_text, "See the rules")
    seconds = sum(timed.results.get_values("upload", "build the tree", "see the rules"))
    timed.results.add_figure("upload to rules", Figure(seconds, UPLOAD_TO_RULES_BARS.get(inputs.name, inf)))


def _time_rules_and_tree(timed: TimedPage, _inputs: Inputs) -> None:
    timed.time_click("sort the rules", select_option, "Sort by", "Rows")
    timed.time_click("open a rule", _click_element, "tr[data-action]")
    timed.time_click("close the rule", click_text, "Done")
    timed.time_click("explain a row", click_text, "Explain one row")
    timed.time_click("open Tree", _open_page, "tree")
    timed.time_click("slider, down", click_slider, 0.4)
    timed.time_click("slider, up", click_slider, 0.9)
    timed.time_click("click a node", _click_node, 1)
    timed.time_click("why split", click_text, "Why split")
    timed.time_click("why pruned", click_text, "Pruning")
    timed.time_click("open Change", click_text, "Change")
    timed.time_job("split and regrow", click_text, "Split and regrow")
    timed.time_click("undo", click_text, "Undo edit (1)")
    timed.time_click("pruned branches", click_text, "Pruned branches")
    timed.time_click("icicle", click_text, "Icicle")
    time.sleep(READING_SECONDS)


def _time_statistics(timed: TimedPage, _inputs: Inputs) -> None:
    timed.time_click("open Quality", _open_page, "quality")
    timed.time_click("open Tests", _open_page, "tests")
    timed.time_click("ANOVA", _pick_option, "Field", "balance")
    timed.time_click("correlation", _pick_option, "Compared with", "income")
    timed.time_click("open Importance", _open_page, "importance")
    timed.time_click("open Bins", click_text, "Bins")
    timed.time_click("bins of another field", _pick_option, "Field", "tenure")
    timed.time_click("type the cuts", enter_text, "Cuts", "12 36 60")
    timed.time_click("redundancy", click_text, "Redundancy")
    timed.time_job("open Compare", _open_page, "compare")


def _time_evaluation(timed: TimedPage, _inputs: Inputs) -> None:
    timed.time_click("open Evaluation", _open_page, "evaluation")
    timed.time_click("profit", click_text, "Profit")
    timed.time_click("confusion matrix", click_text, "Cut-off and confusion matrix")
    timed.time_click("move the cut-off", click_slider, 0.3)
    timed.time_click("remove the cut-off", click_text, "Back to the model's own predictions")
    timed.time_click("open Stability", click_text, "Stability")
    timed.time_click("stability by quarter", select_option, "Period length", "Quarterly")
    timed.time_click("rules by period", click_text, "Rules by period")


def _time_deployment(timed: TimedPage, inputs: Inputs) -> None:
    timed.time_click("open Reports", _open_page, "deliver")
    with timed.results.record_failure("download the slides"), timed.page.expect_download(timeout=60_000) as download:
        timed.page.get_by_role("button", name="Slides (PowerPoint)").hover()
        timed.page.mouse.down()
        timed.results.time_call("download the slides", lambda: (timed.page.mouse.up(), download.value))
    timed.time_click("open SQL", _open_page, "sql")
    timed.time_click("open Share", _click_button, "Share")
    timed.time_click("create a link", click_text, "Create link")
    timed.page.keyboard.press("Escape")
    timed.time_click("open Scores", _open_page, "score")
    timed.time_job("make an action list", click_text, "Action list")
    timed.time_click("resize the list", _enter_number, "List size", 300)


def _time_policy(timed: TimedPage, _inputs: Inputs) -> None:
    timed.time_click("open Policy", _open_page, "policy")
    timed.time_click("open the paste box", click_text, "Paste a list")
    timed.time_click("preview 20 pasted rules", _paste_rules)
    timed.time_click("add the 20 rules", click_text, "Add the rules")
    timed.time_click("select a policy rule", _click_element, "tr[data-name] td.rule")
    timed.time_click("move its threshold", _move_threshold)
    timed.time_click("trade-off", click_text, "Trade-off")
    timed.time_click("the policy's stability", click_text, "Stability")
    timed.time_job("search for rules", click_text, "Find rules")


def _time_formula_and_scorecard(timed: TimedPage, _inputs: Inputs) -> None:
    timed.time_click("open Prepare", _open_page, "prepare")
    timed.time_click("open New fields", click_text, "New fields")
    timed.time_click("pick a numerator", _pick_option, "Divide", "balance")
    timed.time_click("preview a formula", _pick_option, "By", "income")
    timed.time_click("add the formula", click_text, "Add the field")
    timed.time_job("train with the formula", _open_page, "tree")
    timed.time_job("train a scorecard", select_option, "Method", "Scorecard")
    timed.time_job("resize the scorecard", _enter_number, "Lines", 14)
    timed.time_click("score bands", click_text, "Score bands")


def _time_numeric_target(timed: TimedPage, inputs: Inputs) -> None:
    timed.time_action("upload a numeric target", None, inf, _upload_files, inputs.numeric)
    timed.time_job("build a regression tree", click_text, "Build the tree")
    timed.time_click("its rules", click_text, "See the rules")
    timed.time_click("its evaluation", _open_page, "evaluation")


def _time_related_table(timed: TimedPage, inputs: Inputs) -> None:
    timed.time_action("upload two related tables", None, inf, _upload_files, inputs.customers, inputs.payments)
    timed.time_job("summarise as of a date", _enter_as_of_date)


def _time_database(timed: TimedPage, inputs: Inputs) -> None:
    click_text(timed.page, "Or connect to a database")
    select_option(timed.page, "Kind of database", "DuckDB")
    timed.time_job("connect to DuckDB", enter_text, "Path of the database file", str(inputs.database))
    timed.time_job("choose its table", select_option, "Table or view", "customers")
    timed.page.get_by_role("spinbutton", name="Most rows to read").fill(str(DATABASE_SAMPLE_ROWS))
    timed.time_job("read a sample", _click_button, "Start the analysis")
    timed.time_job("rules from the sample", _open_page, "rules")
    timed.time_job("count on all rows", _click_button, "Count on all rows")


# Each analysis starts on the first page of a new session.
ANALYSES = (
    (
        _time_upload_to_rules,
        _time_rules_and_tree,
        _time_statistics,
        _time_evaluation,
        _time_deployment,
        _time_policy,
        _time_formula_and_scorecard,
    ),
    (_time_numeric_target,),
    (_time_related_table,),
    (_time_database,),
)


def measure_steps(inputs: Inputs, results: Results) -> None:
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(viewport=VIEWPORT)
        start = time.perf_counter()
        with Server(home, environment={"PONKAN_WARM_UP": "1"}) as server:
            timed = TimedPage(page, server.process.pid, results)
            for index, parts in enumerate(ANALYSES):
                page.goto(server.url)
                page.locator("input[type=file]").wait_for(state="attached", timeout=READ_TIMEOUT_MILLISECONDS)
                if not index:
                    results.add_figure("command to first page", Figure(time.perf_counter() - start))
                    time.sleep(IDLE_SECONDS)
                else:
                    timed.wait_for_idle_server()
                wait_until_idle(page)
                for time_part in parts:
                    time_part(timed, inputs)
