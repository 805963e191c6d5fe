"""Actions on the dashboard's database panels, for `AppTest`."""

from dashboard.storage.store import Store
from dashboard.views import sign_in
from tests.dashboard.test_pages import click_button, run_without_errors


def get_widget(app, kind, label):
    return next(widget for widget in app.get(kind) if widget.label == label)


def choose_option(app, label, option):
    return run_without_errors(get_widget(app, "selectbox", label).set_value(option))


def click_for_error(app, label):
    """Click the button `label`, and return the text of the one error that the page then shows."""
    app = get_widget(app, "button", label).click().run()
    assert not app.exception
    [error] = app.error
    return error.value.replace("\\", "").replace("\u2060", "")


def enter_url(app, url):
    if any(box.label == "Recent connections" for box in app.selectbox):
        choose_option(app, "Recent connections", "")
    get_widget(choose_option(app, "Kind of database", "url"), "text_input", "URL").set_value(url)
    return app


def start_analysis(app, table="customers", max_rows=1_000):
    """Start an analysis of `table` on the first page of a connected `app`."""
    choose_option(app, "Table or view", table)
    get_widget(app, "number_input", "Most rows to read").set_value(max_rows)
    return click_button(app, "Start the analysis")


def get_saved(app):
    return Store(sign_in.SHARED_USER).open_analysis(app.session_state["open"].saved.id)
