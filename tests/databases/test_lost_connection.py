"""A connection that is lost during a query gives a clear error, and changes nothing."""

import gc
import threading
from math import inf

import pytest

from analytics.databases.address import parse_address
from analytics.databases.engines import connect_database
from analytics.errors import DataError
from dashboard.storage.database import get_tables_directory
from tests.dashboard.test_pages import click_button
from tests.dashboard.test_pages import open_page as open_page
from tests.databases.customers import create_customers
from tests.databases.proxy import Proxy
from tests.support.database_app import click_for_error, enter_url, get_saved, get_widget, start_analysis

pytestmark = pytest.mark.databases
SLOW_QUERIES = {
    "PostgreSQL": "SELECT CAST(pg_sleep(3) AS TEXT)",
    "MariaDB": "SELECT SLEEP(3)",
    "Spark": "SELECT reflect('java.lang.Thread', 'sleep', 3000L)",
}


@pytest.mark.parametrize("name", SLOW_QUERIES)
def test_a_loss_while_the_engine_works_is_reported(get_database, name):
    with Proxy(get_database(name).url) as proxy, connect_database(parse_address(proxy.url)) as connection:
        threading.Timer(0.5, proxy.drop_connections).start()
        with pytest.raises(DataError, match=r"The connection to \w+://127.0.0.1:\d+\S* was lost. Try again"):
            connection.fetch_table(SLOW_QUERIES[name], None)


@pytest.mark.parametrize("name", SLOW_QUERIES)
def test_a_loss_while_rows_arrive_keeps_the_analysis(get_database, open_page, name):
    database = get_database(name)
    database.load_frame(create_customers(20_000))
    with Proxy(database.url) as proxy:
        app = start_analysis(click_button(enter_url(open_page("data"), proxy.url), "Connect"))
        saved, files = get_saved(app), set(get_tables_directory().iterdir())

        get_widget(app, "number_input", "Most rows to read").set_value(15_000)
        proxy.remaining_bytes = 100_000
        assert "was lost. Try again" in click_for_error(app, "Read the table again")
        assert (get_saved(app), set(get_tables_directory().iterdir())) == (saved, files)
        gc.collect()  # a cursor that was left open would warn

        proxy.remaining_bytes = inf
        assert get_saved(click_button(app, "Read the table again")).revision == saved.revision + 1
