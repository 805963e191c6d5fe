"""Ten browsers at once on tables of their own, and a long fit beside a short study. Prints what was measured."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
import typer
from playwright.sync_api import Browser, BrowserContext, Page, sync_playwright
from playwright.sync_api import Error as PlaywrightError

from analytics import Analysis, Study
from analytics.report import rule_files
from analytics.tables.writers.csv_file import to_csv_bytes
from dashboard.server.cache_budget import RECONNECT_SECONDS
from tests.browser import page_actions
from tests.browser.server_process import VIEWPORT, Server, find_chromium, wait_until_idle

from . import tables

STEPS = ("quality", "importance", "tree", "evaluation", "rules", "deliver")
TIMEOUT_MILLISECONDS = 60_000


def _create_context(browser: Browser) -> BrowserContext:
    """Return one user's browser profile. Users share a Chromium, since ten of them would saturate the machine."""
    context = browser.new_context(viewport=VIEWPORT, reduced_motion="reduce")
    context.set_default_timeout(TIMEOUT_MILLISECONDS)
    return context


def _open_tab(context: BrowserContext, server: Server) -> Page:
    page = context.new_page()
    page.goto(server.url, wait_until="commit")
    return page


def _write_table(directory: str, rows: int, seed: int) -> Path:
    path = Path(directory, f"{rows}-{seed}.csv")
    path.write_bytes(to_csv_bytes(tables.make_mixed_table(rows, seed)))
    return path


def _complete_step(page: Page, current: str, following: str | None) -> None:
    """Wait for the page `current`, raise if it shows an error, and open the page `following`."""
    page.wait_for_function("location.search.includes('analysis=')")
    page.locator(f".st-key-page-{current}").wait_for()
    wait_until_idle(page, TIMEOUT_MILLISECONDS)
    if messages := page_actions.get_error_messages(page):
        raise RuntimeError(messages)
    if following:
        page.locator(f'[data-testid=stSidebarNav] a[href*="/{following}"]').click()


def _count_correct_studies(pages: list[Page], paths: list[Path]) -> int:
    """Return how many studies end without an error, in the rules that Python gives for the same table.

    Each tab starts its next step before the next tab is awaited, so the server works on all of them at once.
    """
    active = dict(zip(pages, paths, strict=True))

    def apply_to_tabs(action: Callable[[Page], object]) -> None:
        for page in list(active):
            try:
                action(page)
            except (PlaywrightError, RuntimeError) as error:
                print(f"A study failed at {page.url}: {error}", file=sys.stderr)
                del active[page]

    apply_to_tabs(lambda page: page.locator("input[type=file]").first.set_input_files(active[page]))
    expected = {page: json.loads(rule_files.to_json(Study(path, Analysis()))) for page, path in active.items()}
    for current, following in zip(("data", *STEPS), (*STEPS, None), strict=True):
        apply_to_tabs(partial(_complete_step, current=current, following=following))
    shown: dict[Page, object] = {}
    apply_to_tabs(lambda page: shown.update({page: json.loads(page_actions.download_file(page, "Rules (JSON)"))}))
    return sum(rules == expected[page] for page, rules in shown.items())


def run_rounds(browser: Browser, server: Server, directory: str, users: int, rows: int, rounds: int) -> bool:
    """Print a row per round, in which each user opens a new tab. Return whether every study was right."""
    process, done, samples = psutil.Process(server.process.pid), threading.Event(), list[float]()

    def sample_memory() -> None:
        while not done.wait(0.1):
            samples.append(process.memory_info().rss / 1e6)

    threading.Thread(target=sample_memory, daemon=True).start()
    contexts, peaks, correct_counts = [_create_context(browser) for _ in range(users)], [], []
    print(f"{users} browsers, {rows:,} rows each\n\n| Round | Right | Seconds | Server's peak, MB |\n|--:|--:|--:|--:|")
    for round_index in range(rounds):
        start, first_sample = time.perf_counter(), len(samples)
        pages = [_open_tab(context, server) for context in contexts]
        paths = [_write_table(directory, rows, round_index * users + user) for user in range(users)]
        correct_counts.append(_count_correct_studies(pages, paths))
        for page in pages:
            page.close()
        peaks.append(max(samples[first_sample:]))
        seconds = time.perf_counter() - start
        print(f"| {round_index + 1} | {correct_counts[-1]} | {seconds:.0f} | {peaks[-1]:,.0f} |", flush=True)
    time.sleep(RECONNECT_SECONDS + 5)
    done.set()
    if half := rounds // 2:
        print(
            f"\nThe peak after round {half} is {max(peaks[half:]) / max(peaks[:half]):.2f} times the peak until then."
        )
    print(f"With every tab closed, the server holds {samples[-1]:,.0f} MB.")
    return correct_counts == [users] * rounds


def time_click_during_fit(browser: Browser, server: Server, directory: str) -> None:
    other, page = (_open_tab(_create_context(browser), server) for _ in range(2))
    for tab, rows in ((other, 5_000), (page, 500_000)):
        page_actions.upload_table(tab, _write_table(directory, rows, 0))
        page_actions.go_to_page(tab, "tree")
    page_actions.click_text(page, "Advanced")
    page.get_by_role("spinbutton", name="Boosting trials").fill("100")
    page.keyboard.press("Enter")
    cancel = page.get_by_role("button", name="Cancel")
    cancel.wait_for()
    start = time.perf_counter()
    page_actions.go_to_page(other, "rules")
    print(f"\nDuring 100 boosting trials, a click elsewhere took {time.perf_counter() - start:.1f} s.")
    start, process = time.perf_counter(), psutil.Process(server.process.pid)
    cancel.click()
    page.get_by_text("You stopped this step").wait_for()
    while process.cpu_percent(0.2) > 30:
        pass
    print(f"After Cancel, the server was idle in {time.perf_counter() - start:.1f} s.")


def main(users: int = 10, rows: int = 50_000, rounds: int = 10, long_fit: bool = True, warm_up: bool = True) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(directory, environment={"PONKAN_WARM_UP": str(int(warm_up))}) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        is_correct = run_rounds(browser, server, directory, users, rows, rounds)
        if long_fit:
            time_click_during_fit(browser, server, directory)
    raise typer.Exit(not is_correct)


if __name__ == "__main__":
    typer.run(main)
