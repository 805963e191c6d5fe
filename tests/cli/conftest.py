import shlex
import shutil

import pytest
from typer.testing import CliRunner

from dashboard.launch import app


@pytest.fixture
def ponkan(table_file, tmp_path, monkeypatch):
    """A function that runs a command line in a directory that holds the table as t.csv."""
    shutil.copy(table_file, tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
