import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from analytics.errors import DataError
from analytics.messages import speaking
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from dashboard.storage.analysis_file import pack_analysis
from dashboard.storage.database import get_tables_directory, open_transaction
from dashboard.storage.store import StaleRevisionError, Store
from dashboard.storage.stored_tables import DamagedTableError, verify_table, write_table
from dashboard.storage.table_replacement import replace_main_file


def test_table_settings_and_model_come_back(saved, study, table_file):
    again = Store("first").open_analysis(saved.id)
    assert (again.name, again.file_name, again.analysis) == ("customers", "customers.csv", study.analysis)
    assert again.source.read_bytes() == table_file.read_bytes()
    assert again.load_model().rules().equals(study.model.rules())


def test_a_model_is_stored_only_for_its_revision(store, saved, study):
    store.save_analysis(replace(saved, analysis=saved.analysis.with_setting("model.max_depth", 1), model_file=None))
    store.save_model(saved, study.model)
    assert store.open_analysis(saved.id).load_model() is None


def test_a_stale_revision_is_refused(store, saved):
    latest = store.save_analysis(replace(saved, analysis=Analysis(question="first")))
    for write in (store.save_analysis, lambda stale: store.restore_history_state(stale, "undo")):
        with pytest.raises(StaleRevisionError):
            write(saved)
    with pytest.raises(StaleRevisionError):
        replace_main_file(store, saved, "new.csv", b"a,b")
    assert store.open_analysis(saved.id) == latest and list(get_tables_directory().iterdir()) == [saved.source]


@pytest.mark.parametrize(
    ("given", "shown", "suffixes"),
    [
        ("../../up.csv", "up.csv", ".csv"),
        ("C:\\x\\流失.CSV.gz", "流失.CSV.gz", ".csv.gz"),
        ("a\0\nb", "a b", ""),
        ("", "table", ""),
    ],
)
def test_a_file_name_never_becomes_a_path(store, given, shown, suffixes):
    saved = store.create_analysis(given, b"a,b", Analysis())
    assert (saved.source.parent, "".join(saved.source.suffixes), saved.file_name) == (
        get_tables_directory(),
        suffixes,
        shown,
    )


def test_an_encoding_that_the_language_decides_is_stored_for_every_user(store):
    content = ("income,level,churn\n" + "".join(f"1000,{level},yes\n" for level in "高中低" * 2)).encode("gbk")
    with speaking("zh_CN"):
        created = store.create_analysis("levels.csv", content, Analysis())
        replaced = replace_main_file(
            store, store.create_analysis("a.csv", b"a,b\n1,2", Analysis()), "levels.csv", content
        )
    for saved in (created, replaced):
        assert set(Study(saved.source, store.open_analysis(saved.id).analysis).table.frame["level"]) == set("高中低")


def test_rename_copy_and_delete(store, saved):
    store.rename_analysis(saved.id, " 三月  churn ")
    copy = store.copy_analysis(saved.id)
    store.save_analysis(replace(copy, analysis=Analysis(question="other")))
    assert [entry.name for entry in store.list_entries()] == ["三月 churn (2)", "三月 churn"]
    assert store.open_analysis(saved.id).analysis == saved.analysis
    store.delete_analysis(saved.id)
    assert store.open_analysis(copy.id).source.exists()
    store.delete_analysis(copy.id)
    assert not store.list_entries() and not list(get_tables_directory().iterdir())


def test_another_owner_reaches_nothing(store, saved):
    other = Store("second")
    assert not other.list_entries()
    for attempt in (
        other.open_analysis,
        other.copy_analysis,
        other.delete_analysis,
        lambda id: other.rename_analysis(id, "mine"),
        other.read_version,
        lambda id: other.get_history_state(id, "undo"),
        lambda _id: other.save_analysis(saved),
        lambda _id: other.restore_history_state(saved, "undo"),
        lambda _id: replace_main_file(other, saved, "new.csv", b"a,b"),
    ):
        with pytest.raises(DataError, match="not yours"):
            attempt(saved.id)
    assert store.open_analysis(saved.id) == saved


def test_users_save_at_the_same_time():
    def work(owner):
        store = Store(owner)
        id = store.create_analysis("t.csv", owner.encode(), Analysis()).id
        for turn in range(5):
            store.save_analysis(replace(store.open_analysis(id), analysis=Analysis(question=f"{owner} {turn}")))
        return store.open_analysis(id).analysis.question, store.open_analysis(id).source.read_text()

    owners = [f"user{number}" for number in range(10)]
    with ThreadPoolExecutor(10) as pool:
        assert list(pool.map(work, owners)) == [(f"{owner} 4", owner) for owner in owners]


SAVING_FOREVER = """
import itertools, sys
from dataclasses import replace
from analytics import Analysis
from dashboard.storage.store import Store
store = Store("first")
for turn in itertools.count():
    store.save_analysis(replace(store.open_analysis(sys.argv[1]), analysis=Analysis(question=f"{turn} " * 200_000)))
    print(turn, flush=True)
"""


def test_a_kill_during_a_save_loses_no_earlier_save(store, saved, scratch_home, pytestconfig):
    busy, journal, interrupted = store.copy_analysis(saved.id), scratch_home / "ponkan.sqlite3-journal", 0
    for _attempt in range(20):
        command = [sys.executable, "-c", SAVING_FOREVER, busy.id]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as process:
            finished = [process.stdout.readline()]
            while process.poll() is None and not journal.exists():
                pass
            time.sleep(0.001 * interrupted)
            process.kill()
            finished = int([*finished, *process.stdout][-1])
        interrupted += journal.exists()
        assert store.open_analysis(busy.id).analysis.question in (
            f"{turn} " * 200_000 for turn in (finished, finished + 1)
        )
        assert store.open_analysis(saved.id) == saved
        if interrupted == 2:
            return
    pytest.fail("no kill fell within a save")


@contextmanager
def limit_file_size(size):
    """The system refuses to let any file grow past this size."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_is_named_and_loses_nothing(store, saved):
    with limit_file_size(1_000_000):
        with pytest.raises(DataError, match="disk is full"):
            store.create_analysis("large.csv", bytes(2_000_000), Analysis())
        with pytest.raises(DataError, match="disk has room"):
            store.save_analysis(replace(saved, analysis=Analysis(question="?" * 2_000_000)))
    with pytest.raises(DataError, match="disk is full"), open_transaction(writing=True) as database:
        database.execute("PRAGMA max_page_count = 1")
        database.execute("UPDATE analyses SET model = zeroblob(2000000)")
    assert store.open_analysis(saved.id) == saved
    assert list(get_tables_directory().iterdir()) == [saved.source]


def test_a_newer_or_damaged_store_is_explained_and_left_alone(store, saved, scratch_home):
    path = scratch_home / "ponkan.sqlite3"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(DataError, match="newer version"):
        store.list_entries()
    path.write_bytes(b"rubbish" * 1000)
    with pytest.raises(DataError, match="is damaged"):
        store.create_analysis("t.csv", b"a", Analysis())
    assert path.read_bytes() == b"rubbish" * 1000


def test_an_analysis_that_lost_its_table_can_still_be_deleted(store, saved):
    saved.source.unlink()
    store.delete_analysis(saved.id)
    assert not store.list_entries()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"basic", b"basis", 1)),
    ],
    ids=["deleted", "truncated", "same size"],
)
def test_a_damaged_table_is_detected_and_only_the_original_repairs_it(store, saved, table_file, damage):
    verify_table(saved.source, saved.file_name)
    damage(saved.source)
    for read in (lambda: verify_table(saved.source, saved.file_name), lambda: pack_analysis(saved)):
        with pytest.raises(DamagedTableError, match=r"customers\.csv"):
            read()
    with pytest.raises(DataError, match="differs from the one"):
        write_table(saved.source, table_file.read_bytes() + b"\n")
    write_table(saved.source, table_file.read_bytes())
    verify_table(saved.source, saved.file_name)
    assert store.open_analysis(saved.id) == saved
