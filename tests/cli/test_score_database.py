"""`ponkan score` on a database's table."""

import pandas as pd
import pytest

from tests.databases.scored_tables import CUSTOMERS, USAGE, list_tables, load_tables, read_table, train_model
from tests.databases.servers import SQLite


@pytest.fixture
def database(ponkan, tmp_path):
    train_model("tree").save("model.json")
    database = load_tables(SQLite(tmp_path))
    database.load_frame(USAGE, "usage_07")
    yield database
    database.close()


SCORE = "score model.json sqlite:///crm.db --source-table july --as-of 2024-06-30"


def test_scores_are_written_once(ponkan, database):
    database.execute("DROP TABLE usage")
    result = ponkan(line := f"{SCORE} --related usage_07 --output-table scored --key-only")
    assert result.exit_code == 0, result.output
    assert "Wrote 800 rows from july to the new table scored." in result.output
    assert "agree on all 800 checked rows" in result.output
    types = database.run_query("SELECT name, type FROM pragma_table_info('scored')")
    assert dict(types.to_numpy()) == {
        "customer_id": "INT",
        "prediction": "TEXT",
        "confidence": "REAL",
        "rule": "INT",
        "probability": "REAL",
    }
    result = ponkan(line)
    assert (result.exit_code, len(read_table(database, "scored"))) == (1, len(CUSTOMERS))
    assert "scored already exists" in result.output


def test_top_writes_a_file_and_no_table(ponkan, database):
    before = list_tables(database)
    result = ponkan(f"{SCORE} --top 25 --value 'fee %' --out calls.xlsx")
    assert result.exit_code == 0, result.output
    assert pd.read_excel("calls.xlsx", engine="openpyxl")["rank"].tolist() == list(range(1, 26))
    assert list_tables(database) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (SCORE, "give --output-table"),
        (f"{SCORE} --out scored.csv", "give --output-table"),
        (f"{SCORE} --top 5 --output-table calls", "An action list is a file"),
        (f"{SCORE} --top 5", "Name the file to write with --out"),
        (f"{SCORE} --output-table x --related usage=a --related usage=b", "gives usage twice"),
        ("score model.json sqlite:///crm.db --output-table x", "Name the table with --source-table"),
        ("score model.json t.csv --output-table x", "--output-table needs a database URL"),
        ("score model.json t.csv", "Name the file to write with --out"),
    ],
)
def test_a_wrong_combination_says_what_to_do(ponkan, database, line, message):
    result = ponkan(line)
    assert result.exit_code == 1
    assert message in result.output
