"""One analysis across tabs, reloads, server restarts and changes of its table."""

import io
from dataclasses import replace

import pandas as pd
import pytest

from analytics.study.analysis import Analysis
from dashboard.storage.store import Store
from tests.browser.assertions import expect
from tests.browser.page_actions import get_error_messages, go_to_page, select_option
from tests.browser.server_process import create_saved_analysis, wait_until_idle
from tests.support.customers import make_customers


@pytest.fixture
def store(server, monkeypatch):
    monkeypatch.setenv("PONKAN_HOME", str(server.home))
    return Store("local")


def get_question(page):
    return page.get_by_role("textbox", name="Business question")


def enter_question(page, text):
    get_question(page).fill(text)
    get_question(page).press("Enter")
    wait_until_idle(page)


def go_to_first_page(page):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Goal and data").click()
    get_question(page).wait_for()
    wait_until_idle(page)


def get_summary(page):
    return page.locator(".pk-lead").first


def count_training_rows(store, analysis_id):
    return round(store.open_analysis(analysis_id).load_model().first_member.class_totals.sum())


def click_history(page, label):
    """Click Undo or Redo, and wait for the server's answer, which replaces the button."""
    button = page.locator(".st-key-history").get_by_role("button", name=label)
    expect(button).to_be_enabled()
    clicked = button.element_handle()
    button.click()
    clicked.wait_for_element_state("hidden")
    wait_until_idle(page)


def upload_file(page, key, name, content):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.locator(f"[class*=st-key-{key}] input[type=file]").set_input_files(file)


def open_without_polling(open_page, address):
    """Return a tab that detects other tabs' changes only when it saves its own."""
    page = open_page(address)
    page.add_init_script("window.setInterval = () => 0")
    page.reload()
    get_question(page).wait_for()
    wait_until_idle(page)
    return page


def test_second_tab_writes_no_settings_and_shows_first_tab_changes(server, store, open_page):
    analysis_id = create_saved_analysis(server).id
    first_tab, second_tab = open_page(f"/?analysis={analysis_id}"), open_page(f"/?analysis={analysis_id}")
    enter_question(first_tab, "Who leaves?")
    go_to_page(second_tab, "tree")
    saved = store.open_analysis(analysis_id)
    assert (saved.analysis, saved.revision) == (Analysis(question="Who leaves?"), 1)
    assert saved.load_model().target.name == "churn"
    enter_question(first_tab, "Who stays?")
    go_to_first_page(second_tab)
    expect(get_question(second_tab)).to_have_value("Who stays?")
    enter_question(second_tab, "Why?")
    expect(get_question(first_tab)).to_have_value("Why?")
    assert store.open_analysis(analysis_id).model_file == saved.model_file


def test_concurrent_changes_merge_and_conflict_prompts(server, store, open_page):
    analysis_id = create_saved_analysis(server).id
    page = open_without_polling(open_page, f"/?analysis={analysis_id}")

    def save_concurrent_change(path, value):
        latest = store.open_analysis(analysis_id)
        store.save_analysis(replace(latest, analysis=latest.analysis.with_setting(path, value), model_file=None))

    save_concurrent_change("model.max_depth", 2)
    enter_question(page, "mine")
    assert store.open_analysis(analysis_id).analysis == Analysis(question="mine").with_setting("model.max_depth", 2)
    for number, (button, winner) in enumerate([("Keep theirs", "theirs"), ("Use mine", "mine")]):
        save_concurrent_change("question", f"theirs {number}")
        enter_question(page, f"mine {number}")
        expect(page.locator(".st-key-conflict")).to_contain_text(
            f"yours is “mine {number}”, theirs is “theirs {number}”"
        )
        page.get_by_role("button", name=button).click()
        expect(page.locator(".st-key-conflict")).to_have_count(0)
        expect(get_question(page)).to_have_value(f"{winner} {number}")
        assert store.open_analysis(analysis_id).analysis.question == f"{winner} {number}"


def test_undo_and_redo_cover_sheet_header_and_target_and_survive_a_reload(store, open_page):
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        make_customers().to_excel(writer, sheet_name="customers", index=False)
        pd.DataFrame({"shop": ["a", "b", "c"], "open": ["y", "n", "y"]}).to_excel(
            writer, sheet_name="shops", index=False
        )
    original = Analysis(target="churn", positive="no")
    original = original.but(preparation=original.preparation.changing("minutes", role="ignored"))
    analysis_id = store.create_analysis("book.xlsx", workbook.getvalue(), original).id
    page = open_page(f"/?analysis={analysis_id}")
    select_option(page, "Sheet", "shops")
    assert store.open_analysis(analysis_id).analysis == original.with_setting("reading.sheet", "shops")
    click_history(page, "Undo")
    expect(page.get_by_role("combobox", name="Sheet")).to_have_value("customers")
    page.get_by_text("Does the table look wrong?").click()
    page.get_by_role("button", name="Back to automatic").scroll_into_view_if_needed()
    select_option(page, "Header rows", "0")
    assert store.open_analysis(analysis_id).analysis == original.with_setting("reading.header_rows", 0)
    click_history(page, "Undo")
    enter_question(page, "Who leaves?")
    select_option(page, "Target", "plan")
    changed = store.open_analysis(analysis_id).analysis
    assert (changed.target, changed.positive) == ("plan", None)
    page.reload()
    go_to_page(page, "quality")
    page.locator(".st-key-history").get_by_role("button", name="Undo").dblclick()
    wait_until_idle(page)
    assert store.open_analysis(analysis_id).analysis == original.but(question="Who leaves?")
    click_history(page, "Redo")
    assert store.open_analysis(analysis_id).analysis == changed
    expect(page.locator(".st-key-history").get_by_role("button", name="Redo")).to_be_disabled()


def test_corrupt_table_is_reattached_and_newer_table_replaces_it(server, store, open_page):
    saved = create_saved_analysis(server)
    content = saved.source.read_bytes()
    page = open_page(f"/tree?analysis={saved.id}")
    summary, trained = get_summary(page).inner_text(), store.open_analysis(saved.id)
    saved.source.write_bytes(content[:9000])
    page.reload()
    expect(page.get_by_text("customers.csv is damaged")).to_be_visible()
    upload_file(page, "attach-table", "other.csv", content[:12000])
    expect(page.get_by_text("This file differs")).to_be_visible()
    wait_until_idle(page)
    upload_file(page, "attach-table", "customers.csv", content)
    expect(get_summary(page)).to_have_text(summary)
    assert store.open_analysis(saved.id) == trained

    go_to_first_page(page)
    page.get_by_text("Use a newer file in this analysis").click()
    upload_file(page, "replace-table", "july.csv", make_customers().head(300).to_csv(index=False).encode())
    expect(get_summary(page)).to_contain_text("300")
    go_to_page(page, "tree")
    assert count_training_rows(store, saved.id) == pytest.approx(0.7 * 300, abs=1)
    click_history(page, "Undo")
    expect(get_summary(page)).to_have_text(summary)
    assert store.open_analysis(saved.id).model_file == trained.model_file and not get_error_messages(page)


def test_mismatched_saved_model_is_reported_and_retrained(server, store, open_page):
    analysis_id = create_saved_analysis(server).id
    go_to_page(open_page(f"/?analysis={analysis_id}"), "tree")
    content = make_customers().head(300).to_csv(index=False).encode()
    other = store.create_analysis(
        "other.csv", content, Analysis(), model_file=store.open_analysis(analysis_id).model_file
    )
    page = open_page(f"/tree?analysis={other.id}")
    expect(page.get_by_text("The saved model does not fit")).to_be_visible()
    assert count_training_rows(store, other.id) == pytest.approx(0.7 * 300, abs=1)


def test_an_open_tab_recovers_from_a_restart_and_follows_a_rename(server, store, open_page):
    analysis_id = create_saved_analysis(server).id
    download_tab, navigation_tab = (
        open_page(f"/deliver?analysis={analysis_id}"),
        open_page(f"/deliver?analysis={analysis_id}"),
    )
    server.restart()
    for page in (navigation_tab, download_tab):
        wait_until_idle(page)
    go_to_page(navigation_tab, "tree")
    assert analysis_id in navigation_tab.url and "First upload" not in get_summary(navigation_tab).inner_text()
    with download_tab.expect_download() as download_info:
        download_tab.get_by_role("button", name="Model file").click()
    assert b"ponkan-model" in download_info.value.path().read_bytes()

    store.rename_analysis(analysis_id, "三月 v1.2")
    expect(download_tab.locator(".st-key-top")).to_contain_text("三月 v1.2")
    wait_until_idle(download_tab)
    with download_tab.expect_download() as download_info:
        download_tab.get_by_role("button", name="Model file").click()
    assert download_info.value.suggested_filename == "三月_v1_2-model.json"


def test_saving_a_setting_keeps_the_model_that_another_tab_trained(server, store, open_page):
    analysis_id = create_saved_analysis(server).id
    first_tab, second_tab = open_page(f"/?analysis={analysis_id}"), open_page(f"/tree?analysis={analysis_id}")
    model_file = store.open_analysis(analysis_id).model_file
    second_tab.close()
    enter_question(first_tab, "Who leaves?")
    saved = store.open_analysis(analysis_id)
    assert model_file and (saved.analysis.question, saved.model_file) == ("Who leaves?", model_file)


def test_a_poll_with_outdated_widget_values_does_not_revert_undo(store, open_page):
    analysis_id = store.create_analysis("customers.csv", make_customers().to_csv().encode(), Analysis()).id
    page, delayed_messages, sockets, sent_counts = open_page(f"/?analysis={analysis_id}"), None, [], [0]

    def route_socket(socket):
        def send_request(message):
            sent_counts[0] += 1
            server.send(message)

        sockets.append(socket)
        server = socket.connect_to_server()
        server.on_message(
            lambda message: (socket.send if delayed_messages is None else delayed_messages.append)(message)
        )
        socket.on_message(send_request)

    page.route_web_socket("**/_stcore/stream", route_socket)
    page.reload()
    enter_question(page, "Who leaves?")
    expect(page.locator(".st-key-history").get_by_role("button", name="Undo")).to_be_enabled()
    delayed_messages = []
    page.locator(".st-key-history").get_by_role("button", name="Undo").click()
    while store.open_analysis(analysis_id).analysis.question:
        page.wait_for_timeout(50)
    sent_counts[0] = 0
    while sent_counts[0] < 2:  # polls, which still carry the question
        page.wait_for_timeout(50)
    messages, delayed_messages = delayed_messages, None
    for message in messages:
        sockets[-1].send(message)
    wait_until_idle(page)
    go_to_page(page, "quality")
    assert store.open_analysis(analysis_id).analysis.question == ""
