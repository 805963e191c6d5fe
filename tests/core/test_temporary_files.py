"""No traceback from a full temporary directory, and no rows left in it."""

import gc
import gzip
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pytest

from analytics import DataError, read_table
from analytics.core.atomic_files import write_atomically
from analytics.core.temporary_files import TemporaryDirectory
from analytics.tables.writers.workbook_file import open_workbook_writer


@pytest.fixture
def temporary_root(tmp_path, monkeypatch):
    (root := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(root))
    monkeypatch.setenv("TMPDIR", str(root))
    return root


@pytest.fixture
def archive_path(tmp_path):
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 500_000))
    return path


@contextmanager
def limit_file_size(max_bytes):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        gc.collect()  # a finalizer that writes fails the test
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_full_directory_is_named_and_emptied(temporary_root, archive_path):
    with limit_file_size(1 << 20), pytest.raises(DataError, match="temporary folder is full"):
        read_table(archive_path)
    assert not list(temporary_root.iterdir())


def write_workbook(path, row_count):
    with write_atomically(path) as partial_path, open_workbook_writer(partial_path, {}) as book:
        sheet = book.add_worksheet()
        for row in range(row_count):
            sheet.write_string(row, 0, f"customer {row}")


@pytest.mark.parametrize("row_count", [1, 60, 5000])
def test_workbook_on_a_full_disk_leaves_no_rows(temporary_root, tmp_path, row_count):
    with limit_file_size(4000), pytest.raises(DataError, match="disk is full"):
        write_workbook(tmp_path / "scored.xlsx", row_count)
    assert list(tmp_path.rglob("*")) == [temporary_root]


def test_missing_directory_is_named(temporary_root, archive_path):
    temporary_root.rmdir()
    with pytest.raises(DataError, match="TMPDIR"):
        read_table(archive_path)


def test_rows_of_a_killed_process_are_removed_and_those_in_use_stay(temporary_root, pytestconfig):
    script = "import os, analytics.core.temporary_files as t\n"
    script += "d = t.TemporaryDirectory(); (d.path / 'rows').touch(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)
    with TemporaryDirectory() as in_use:
        assert len(list(temporary_root.glob("*/rows"))) == 1
        for path in temporary_root.glob("*/*"):
            os.utime(path, (0, 0))
        TemporaryDirectory().close()
        assert list(temporary_root.iterdir()) == [in_use.path]
    assert not list(temporary_root.iterdir())
