"""The related tables on the first page, run with `AppTest`."""

import io
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from dashboard.storage.store import Store
from dashboard.views import registry, sign_in
from tests.dashboard.test_pages import APP_PATH, click_button, get_conclusion, get_texts, run_without_errors
from tests.support import cased_keys

KEYS = np.array([f"{number:03}" for number in range(1, 201)])
CUSTOMERS = pd.DataFrame({"customer_id": KEYS, "age": 20 + np.arange(200) % 47, "plan": ["a", "b"] * 100, "fee": 9})
LEAVERS = pd.DataFrame({"customer_id": [*KEYS[:50], KEYS[0]]})
# Monthly rows for all but the last ten customers, and for one stranger. The first 30 have none after June.
USAGE = pd.DataFrame(
    [
        {"customer_id": number, "month": f"2024-{month:02}-01", "minutes": 100 + (number * 7 + month * month) % 31}
        for number in [*range(1, 191), 999]
        for month in range(1, 7 if number <= 30 else 10)
    ]
)
AS_OF = date(2024, 6, 30)


def to_file(name, frame):
    return f"{name}.csv", frame.to_csv(index=False).encode(), "text/csv"


@pytest.fixture
def upload_files(monkeypatch):
    """Return a function that uploads files together on the first page, and returns the app."""
    monkeypatch.setenv("PONKAN_WARM_UP", "0")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a script run replaces it

    def run_app(*files):
        app = AppTest.from_file(APP_PATH, default_timeout=600).run()
        return app.file_uploader[0].set_value(list(files)).run()

    return run_app


@pytest.fixture
def asked_app(upload_files):
    return upload_files(to_file("usage", USAGE), to_file("leavers", LEAVERS), to_file("customers", CUSTOMERS))


@pytest.fixture
def app(asked_app):
    return set_value(asked_app, "date_input", "As-of date", AS_OF)


def get_widget(app, kind, label):
    return next(widget for widget in app.get(kind) if widget.label == label)


def set_value(app, kind, label, value):
    return run_without_errors(get_widget(app, kind, label).set_value(value))


def get_page_text(app):
    return " ".join(text for style in ("body", "note", "warning") for text in get_texts(app, f"pk-{style}"))


def get_saved():
    store = Store(sign_in.SHARED_USER)
    return store.open_analysis(store.list_entries()[0].id)


def open_table(app, index, tab):
    buttons = [button for button in app.button if button.key and button.key.startswith(f"open table {index}-")]
    if buttons[0].label != "Close":
        run_without_errors(buttons[0].click())
    return run_without_errors(app.segmented_control(key=f"table tab {index}-en").set_value(tab))


def list_field_names(app):
    return get_widget(app, "selectbox", "Target").options


def test_the_as_of_date_is_asked_for_and_its_effect_is_counted(asked_app):
    assert get_saved().file_name == "customers.csv"
    assert "what is the as-of date? usage has dates" in get_conclusion(asked_app)
    assert "usage runs from 2024-01-01 to 2024-09-30" in get_page_text(asked_app)
    assert "Build the tree" not in [button.label for button in asked_app.button]
    app = set_value(asked_app, "date_input", "As-of date", AS_OF)
    assert "where leavers is 1: 50 rows" in get_conclusion(app)
    assert f"no input uses the {160 * 3} later rows" in get_page_text(app)


@pytest.mark.parametrize("page_name", registry.WORKFLOW_PAGES[1:])
def test_every_page_leads_back_to_the_as_of_question(asked_app, monkeypatch, page_name):
    monkeypatch.setattr(registry, "DEFAULT_PAGE", page_name)
    app = AppTest.from_file(APP_PATH, default_timeout=600)
    app.query_params["analysis"] = get_saved().id
    run_without_errors(app)
    assert "what is the as-of date?" in " ".join(get_texts(app, "pk-lead"))
    assert [link.proto.label for link in app.get("page_link")] == ["Set the as-of date"]
    assert get_saved().model_file is None


def test_new_fields_are_named_in_the_language_of_the_page(upload_files):
    app = upload_files(to_file("customers", CUSTOMERS))
    run_without_errors(app.segmented_control(key="language-switch").set_value("zh_CN"))
    run_without_errors(get_widget(app, "file_uploader", "添加文件").set_value([to_file("usage", USAGE)]))
    names = get_widget(set_value(app, "date_input", "观察点", AS_OF), "selectbox", "目标变量").options
    assert any("均值" in name for name in names) and not any("mean" in name for name in names)


def test_an_as_of_date_that_keeps_out_every_row_or_none_is_reported(app):
    assert "Every row" not in get_page_text(app)
    get_widget(app, "date_input", "As-of date").set_value(date(24, 6, 30)).run()
    assert ["No row is on or before the as-of date" in error.value.replace("\\", "") for error in app.error] == [True]
    assert "Every row of usage is used" in get_page_text(set_value(app, "date_input", "As-of date", date(2025, 1, 1)))
    assert "Its dates are not used" in get_page_text(
        set_value(open_table(app, 0, "join"), "selectbox", "Date of a row", "")
    )


def test_unmatched_and_duplicate_keys_are_shown_with_examples(app):
    text = get_page_text(open_table(app, 0, "join"))
    assert "not in the main table: 9." in text and "no match, and stay in the study: 10." in text
    assert "not in the main table, for example: 999." in text and "not in this one, for example: 191, 192" in text
    assert "Duplicate keys, for example: 001." in get_page_text(open_table(app, 1, "join"))


def test_a_wrong_key_is_reported_beside_its_table_and_can_be_undone(app):
    get_widget(open_table(app, 0, "join"), "selectbox", "Key in the main table").set_value("plan").run()
    assert get_conclusion(app).startswith("There is a problem with usage.") and len(app.error) == 1
    assert get_widget(app, "selectbox", "Key in the main table").value == "plan"
    assert "where leavers is 1" in get_conclusion(click_button(app, "Undo"))


def test_an_unreadable_file_can_be_removed(upload_files):
    app = upload_files(("broken.xlsx", b"PK\x03\x04 cut short", "text/csv"), to_file("customers", CUSTOMERS))
    assert get_conclusion(app).startswith("There is a problem with broken.") and len(app.error) == 1
    assert get_conclusion(click_button(app, "Remove the table")).startswith("The table has 200 rows and 4 fields")


def test_ambiguous_dates_are_asked_about_beside_their_table(upload_files):
    usage = USAGE.assign(month=pd.to_datetime(USAGE["month"]).dt.strftime("02/%m/%Y"))
    app = upload_files(to_file("customers", CUSTOMERS), to_file("usage", usage))
    click_button(app, "2024-01-02 (day, month, year)")
    assert "usage runs from 2024-01-02" in get_page_text(app)
    assert get_saved().analysis.reading.date_order is None


def test_summaries_and_windows_are_added_and_removed(app):
    default_names = list_field_names(open_table(app, 0, "fields"))
    set_value(set_value(app, "selectbox", "Summarise", "minutes"), "selectbox", "Statistic", "max")
    assert set(list_field_names(click_button(app, "Add the summary"))) == {*default_names, "usage: highest minutes"}
    run_without_errors(next(button for button in app.button if "usage: mean minutes" in (button.key or "")).click())
    assert "usage: mean minutes" in set(default_names).difference(list_field_names(app))
    click_button(set_value(app, "number_input", "New window, in months", 2), "Add the window")
    assert "usage: total minutes (last 2 months)" in list_field_names(app)
    assert not [name for name in list_field_names(click_button(app, "Last 3 months")) if "3 months" in name]
    assert list_field_names(click_button(app, "Back to the default summaries")) == default_names


def test_activity_becomes_the_target(app):
    set_value(app, "selectbox", "Target from a related table", "No row in usage after the as-of date")
    assert "where no usage in next 90 days is 1: 40 rows" in get_conclusion(app)
    assert "in next 30 days is 1: 40 rows" in get_conclusion(set_value(app, "number_input", "Within days", 30))
    get_widget(app, "number_input", "Within days").set_value(400).run()
    assert "Choose a shorter period" in app.error[0].value
    set_value(app, "selectbox", "Target from a related table", "Listed in leavers")
    assert "where leavers is 1: 50 rows" in get_conclusion(app)


def test_settings_follow_a_renamed_table_and_go_with_a_removed_one(app):
    set_value(app, "selectbox", "Target", "usage: mean minutes")
    set_value(open_table(app, 0, "file"), "text_input", "Name of the table", "calls")
    assert get_saved().analysis.target == "calls: mean minutes"
    assert "calls: mean minutes is predicted as a number" in get_conclusion(app)
    assert "where leavers is 1" in get_conclusion(click_button(app, "Remove the table"))


def test_a_related_table_is_replaced_with_a_newer_file(app):
    uploader = next(item for item in open_table(app, 1, "file").file_uploader if "replace-related" in item.key)
    assert "is 1: 70 rows" in get_conclusion(
        run_without_errors(uploader.set_value(to_file("b", CUSTOMERS[:70][["customer_id"]])))
    )


def test_a_related_table_becomes_the_main_one(upload_files):
    app = upload_files(to_file("leavers", LEAVERS))
    run_without_errors(get_widget(app, "file_uploader", "Add files").set_value([to_file("customers", CUSTOMERS)]))
    set_value(app, "selectbox", "Main table", "customers")
    assert get_saved().file_name == "customers.csv" and "where leavers is 1: 50 rows" in get_conclusion(app)
    click_button(app, "Undo")
    assert get_saved().file_name == "leavers.csv" and get_saved().analysis.recipe.tables[0].name == "customers"


def test_another_sheet_is_added_and_becomes_the_main_table(upload_files):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        CUSTOMERS.to_excel(writer, sheet_name="customers", index=False)
        LEAVERS.to_excel(writer, sheet_name="leavers", index=False)
    app = set_value(upload_files(("book.xlsx", content.getvalue(), "text/csv")), "selectbox", "Sheet", "leavers")
    assert get_widget(app, "selectbox", "Add another sheet").options == ["customers"]
    set_value(app, "selectbox", "Add another sheet", "customers")
    set_value(app, "selectbox", "Main table", "customers")
    assert "200 rows" in get_conclusion(app) and "where leavers is 1: 50 rows" in get_conclusion(app)
    assert "Add another sheet" not in [box.label for box in app.selectbox]


def test_a_table_with_a_row_per_customer_and_month_is_summarised(upload_files):
    app = upload_files(to_file("usage", USAGE.assign(churn=np.where(USAGE["customer_id"] <= 30, "yes", "no"))))
    assert "what is the as-of date?" in get_conclusion(click_button(app, "Summarise to a row per customer"))
    conclusion = get_conclusion(set_value(app, "date_input", "As-of date", AS_OF))
    assert "191 rows" in conclusion and "where churn is yes: 30 rows" in conclusion
    assert f"{len(USAGE):,} rows" in get_conclusion(click_button(app, "Keep its rows as they are"))


def test_each_customer_can_have_an_as_of_date(upload_files):
    customers = CUSTOMERS.assign(applied=np.where(np.arange(200) < 100, "2024-06-30", "2024-08-31"))
    app = upload_files(to_file("customers", customers), to_file("usage", USAGE), to_file("leavers", LEAVERS))
    set_value(app, "selectbox", "Each customer's own as-of date", "applied")
    assert f"each row's applied, so no input uses the {70 * 3 + 90} later rows" in get_page_text(app)


def test_ambiguous_letter_case_is_resolved_beside_its_table(upload_files):
    keys = cased_keys.SALESFORCE_IDS[::23]
    main, usage = cased_keys.create_main(keys), cased_keys.create_usage([key.lower() for key in keys])
    app = upload_files(to_file("customers", main), to_file("usage", usage))
    assert "only in letter case" in app.error[0].value
    assert not set_value(app, "selectbox", "Letter case", "ignored").error
    assert get_saved().analysis.recipe.tables[0].key_case == "ignored"


def test_main_table_in_utc_offers_the_time_zone(upload_files):
    customers = CUSTOMERS.assign(joined="2024-06-30T20:00:00Z", churn=["yes", "no", "no", "no"] * 50)
    app = upload_files(to_file("customers", customers))
    [selectbox] = [item for item in app.selectbox if item.label == "Time zone"]
    selectbox.set_value("Asia/Shanghai").run()
    assert not app.exception
    assert "2024-07-01 04:00" in str(app.dataframe[0].value["joined"].iloc[0])
