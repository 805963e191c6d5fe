import pytest

from analytics.tables.readers.reading import read_table
from analytics.tables.settings import ReadOptions


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def read_content(write_file):
    return lambda content, name="table.csv", **options: read_table(write_file(content, name), ReadOptions(**options))
