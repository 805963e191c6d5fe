"""The files of related tables in the data folder."""

import io
import json
import time
import zipfile
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from analytics.errors import DataError
from analytics.messages import speaking
from analytics.study.analysis import Analysis
from analytics.tables.related.settings import Recipe, RelatedTable
from dashboard.storage import analysis_file, attachments, history
from dashboard.storage.analysis_file import pack_analysis, unpack_analysis
from dashboard.storage.database import get_tables_directory, open_transaction
from dashboard.storage.store import StaleRevisionError, Store, Upload
from dashboard.storage.stored_tables import DamagedTableError, write_table
from dashboard.storage.table_replacement import replace_main_file, replace_related_file

MAIN, USAGE, LEFT = b"id,age\n1,30\n", b"id,gb\n1,5\n1,6\n", b"id\n1\n"
fuzz = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def list_stored_contents():
    paths = list(get_tables_directory().iterdir())
    with open_transaction() as database:
        assert {row[0] for row in database.execute("SELECT source FROM sources")} == {path.name for path in paths}
    return sorted(path.read_bytes() for path in paths)


def read_related_contents(saved):
    return {table.name: saved.attachment_paths[table.file].read_bytes() for table in saved.analysis.recipe.tables}


def save_tables(store, saved, tables):
    return store.save_analysis(replace(saved, analysis=saved.analysis.with_setting("recipe.tables", tables)))


def add_table(store, saved, name, content):
    table = RelatedTable(name=name, file=store.attach_file(saved.id, "file.csv", content))
    return save_tables(store, saved, (*saved.analysis.recipe.tables, table))


def make_workbook(*sheet_names):
    workbook, content = Workbook(write_only=True), io.BytesIO()
    for name in sheet_names:
        workbook.create_sheet(name).append(["id", name])
    workbook.save(content)
    return content.getvalue()


def rewrite_archive(content, edit):
    """Return the archive after `edit(members)`, in which the JSON members are parsed."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members |= {name: json.loads(data) for name, data in members.items() if name.endswith(".json")}
    edit(members)
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data if isinstance(data, bytes) else json.dumps(data))
    return result.getvalue()


@pytest.fixture
def related(store):
    recipe = Recipe(tables=[RelatedTable(name="usage", file="u"), RelatedTable(name="left", file="l")])
    uploads = [Upload("u", "用量.csv", USAGE), Upload("l", "left.csv", LEFT)]
    return store.create_analysis("main.csv", MAIN, Analysis(recipe=recipe), attachments=uploads)


def test_any_sequence_of_changes_keeps_exactly_the_files_of_the_history(store):
    @settings(fuzz, max_examples=20)
    @given(st.lists(st.sampled_from(["add", "add", "remove", "replace", "main", "undo", "undo", "redo"]), min_size=5))
    def check_actions(actions):
        saved = store.create_analysis("main.csv", MAIN, Analysis())
        states, index = [(MAIN, {})], 0
        for number, action in enumerate(actions[:14]):
            (main, tables), content = states[index], f"content {number}".encode()
            first_name = next(iter(tables), None)
            if action in ("undo", "redo"):
                saved = store.restore_history_state(saved, action)
                index = max(index - 1, 0) if action == "undo" else min(index + 1, len(states) - 1)
            else:
                if action == "main":
                    saved, main = replace_main_file(store, saved, "main.csv", content), content
                elif action == "add" or not tables:
                    saved, tables = add_table(store, saved, str(number), content), tables | {str(number): content}
                elif action == "replace":
                    saved = replace_related_file(store, saved, first_name, "file.csv", content)
                    tables = tables | {first_name: content}
                else:
                    saved = save_tables(store, saved, saved.analysis.recipe.tables[1:])
                    tables = {name: data for name, data in tables.items() if name != first_name}
                states, index = [*states[: index + 1], (main, tables)], index + 1
            assert (saved.source.read_bytes(), read_related_contents(saved)) == states[index]
            assert list_stored_contents() == sorted(
                {data for main, tables in states for data in (main, *tables.values())}
            )
        store.delete_analysis(saved.id)
        assert not list_stored_contents()

    check_actions()


def test_a_file_is_deleted_when_its_last_undo_step_is_dropped(store, related, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 1)
    saved = save_tables(store, related, related.analysis.recipe.tables[:1])
    assert LEFT in list_stored_contents()
    store.save_analysis(replace(saved, analysis=saved.analysis.but(question="?")))
    assert list_stored_contents() == sorted([MAIN, USAGE])


def test_only_an_upload_that_no_settings_use_expires(store, related, monkeypatch):
    other = Store("second").create_analysis("other.csv", b"other", Analysis())
    copy = store.copy_analysis(related.id)
    assert store.attach_file(related.id, "用量.csv", USAGE) == "u"
    store.attach_file(related.id, "unused.csv", b"unused")
    saved = store.save_analysis(related)
    assert b"unused" in list_stored_contents()
    later = time.time() + attachments.UNUSED_LIFETIME_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    Store("second").delete_analysis(other.id)
    assert list_stored_contents() == sorted([MAIN, USAGE, LEFT])
    for id in (saved.id, copy.id):
        assert read_related_contents(store.open_analysis(id)) == {"usage": USAGE, "left": LEFT}


def test_a_key_is_never_given_to_other_content(store, related):
    keys = [store.attach_file(related.id, "../july.csv.gz", content) for content in (b"1", b"2", b"1", b"3")]
    assert keys == ["july.csv.gz", "july (2).csv.gz", "july.csv.gz", "july (3).csv.gz"]


def test_a_copy_takes_the_tables_in_use_and_outlives_the_original(store, related):
    replace_related_file(store, related, "usage", "july.csv", b"july")
    copy = store.copy_analysis(related.id)
    store.delete_analysis(related.id)
    assert read_related_contents(store.open_analysis(copy.id)) == {"usage": b"july", "left": LEFT}
    assert list_stored_contents() == sorted([MAIN, b"july", LEFT])
    store.delete_analysis(copy.id)
    assert not list_stored_contents()


def test_another_owner_cannot_reach_an_attachment_by_its_key_or_its_stored_name(store, related):
    other, source = Store("second"), related.attachment_paths["u"]
    for attempt in (
        lambda: other.attach_file(related.id, "用量.csv", USAGE),
        lambda: other.add_attachment(related.id, related.attachments["u"]),
        lambda: replace_related_file(other, related, "usage", "new.csv", b"new"),
    ):
        with pytest.raises(DataError, match="not yours"):
            attempt()
    tables = [RelatedTable(name=key, file=key) for key in ("u", source.name, str(source))]
    own = save_tables(other, other.create_analysis("own.csv", b"own", Analysis()), tables)
    assert not own.attachments and not other.copy_analysis(own.id).attachments
    with pytest.raises(DataError, match="missing from the data folder"):
        pack_analysis(own)
    assert store.open_analysis(related.id) == related
    assert list_stored_contents() == sorted([MAIN, USAGE, LEFT, b"own"])


@pytest.mark.parametrize(
    ("damage", "has_recorded_size"),
    [
        (lambda path: path.unlink(), False),
        (lambda path: path.write_bytes(USAGE[:-4]), False),
        (lambda path: path.write_bytes(USAGE.replace(b"5", b"7")), True),
    ],
    ids=["deleted", "truncated", "same size"],
)
def test_a_damaged_attachment_is_detected_and_only_the_original_repairs_it(store, related, damage, has_recorded_size):
    related.verify_files()
    damage(related.attachment_paths["u"])
    assert [(entry.table_count, entry.has_table) for entry in store.list_entries()] == [(3, has_recorded_size)]
    with pytest.raises(DamagedTableError, match=r"用量\.csv") as raised:
        pack_analysis(related)
    with pytest.raises(DataError, match="differs from the one"):
        write_table(raised.value.source, LEFT)
    write_table(raised.value.source, USAGE)
    related.verify_files()
    assert store.open_analysis(related.id) == related


def test_a_damaged_file_that_only_an_undo_step_uses_blocks_nothing(store, related):
    saved = replace_related_file(store, related, "usage", "july.csv", b"july")
    related.attachment_paths["u"].unlink()
    saved.verify_files()
    assert store.list_entries()[0].has_table


def test_replacing_a_related_file_keeps_the_choices_and_drops_the_model(store, related):
    usage, left = related.analysis.recipe.tables
    saved = save_tables(
        store, replace(related, model_file=b"model"), [usage := usage.but(key="id", windows=(3,)), left]
    )
    assert replace_related_file(store, saved, "usage", "用量.csv", USAGE) == saved
    replaced = replace_related_file(store, saved, "usage", "用量.csv", b"july")
    assert (replaced.analysis.recipe.tables, replaced.model_file) == ((usage.but(file="用量.csv"), left), None)
    assert store.restore_history_state(replaced, "undo").model_file == b"model"
    with pytest.raises(StaleRevisionError):
        replace_related_file(store, saved, "usage", "august.csv", b"august")
    with pytest.raises(DataError, match="no related table payments"):
        replace_related_file(store, saved, "payments", "august.csv", b"august")


@pytest.mark.parametrize("is_main_file", [True, False])
def test_sheets_move_to_a_newer_workbook_only_if_it_has_them(store, is_main_file):
    old, new = make_workbook("first", "second", "third"), make_workbook("first", "second")
    saved = store.create_analysis("main.xlsx", old, Analysis())
    key = None if is_main_file else store.attach_file(saved.id, "book.xlsx", old)
    names = ("first", "second", "third")
    saved = save_tables(store, saved, [RelatedTable(name=name, file=key, reading={"sheet": name}) for name in names])
    if is_main_file:
        saved = replace_main_file(store, saved, "new.xlsx", new)
    else:
        saved = replace_related_file(store, saved, "first", "new.xlsx", new)
    saved = unpack_analysis(store, pack_analysis(saved))
    tables = saved.analysis.recipe.tables
    assert [saved.attachment_paths.get(table.file, saved.source).read_bytes() for table in tables] == [new, new, old]
    saved = replace_related_file(store, saved, "second", "second.csv", USAGE)
    assert [table.reading.sheet for table in saved.analysis.recipe.tables] == ["first", None, "third"]


def test_an_encoding_that_the_language_decides_is_stored_for_a_related_table(store, related):
    content = ("income,level,churn\n" + "".join(f"1000,{level},yes\n" for level in "高中低" * 2)).encode("gbk")
    with speaking("zh_CN"):
        uploads = [Upload("u", "levels.csv", content)]
        created = store.create_analysis("main.csv", MAIN, related.analysis, attachments=uploads)
        replaced = replace_related_file(store, related, "usage", "levels.csv", content)
    for saved in (created, replaced):
        assert "高" in content.decode(saved.analysis.recipe.tables[0].reading.encoding)


def test_an_analysis_file_moves_the_tables_in_use(store, related, tmp_path, monkeypatch):
    store.attach_file(related.id, "unused.csv", b"unused")
    content = pack_analysis(store.open_analysis(related.id))
    monkeypatch.setenv("PONKAN_HOME", str(tmp_path))
    imported = unpack_analysis(Store("there"), content)
    assert (imported.analysis, read_related_contents(imported)) == (related.analysis, {"usage": USAGE, "left": LEFT})
    assert [file.file_name for file in imported.list_files()] == ["main.csv", "用量.csv", "left.csv"]
    assert list_stored_contents() == sorted([MAIN, USAGE, LEFT])


@pytest.mark.parametrize("name", ["../outside.csv", "{directory}/outside.csv", "..\\outside.csv", "a\0b", ""])
def test_no_key_or_name_in_an_analysis_file_becomes_a_path(store, related, tmp_path, name):
    name = name.format(directory=tmp_path)
    (outside := tmp_path / "outside.csv").write_bytes(b"outside")

    def rename_attachment(members):
        members["manifest.json"]["attachments"][0] = {"key": name, "file_name": name}
        members["settings.json"]["analysis"]["recipe"]["tables"][0]["file"] = name

    imported = store.save_analysis(unpack_analysis(store, rewrite_archive(pack_analysis(related), rename_attachment)))
    file = imported.attachments[name]
    assert (file.source.parent, file.source.read_bytes()) == (get_tables_directory(), USAGE)
    assert file.file_name in ("outside.csv", "a b", "table")
    store.delete_analysis(imported.id)
    assert outside.read_bytes() == b"outside" and list_stored_contents() == sorted([MAIN, USAGE, LEFT])


@pytest.mark.parametrize(
    "edit",
    [
        lambda members: members.pop("attachments/1"),
        lambda members: members["manifest.json"]["attachments"].pop(),
        lambda members: members["manifest.json"]["attachments"][1].update(key="u"),
        lambda members: members["manifest.json"]["attachments"][1].update(key=3),
        lambda members: members["settings.json"]["analysis"]["recipe"]["tables"].pop(),
        lambda members: members["settings.json"]["analysis"]["recipe"]["tables"][0].update(file="other.csv"),
    ],
)
def test_an_analysis_file_whose_tables_differ_from_its_settings_adds_nothing(store, related, edit):
    with pytest.raises(DataError, match="not a Ponkan analysis file"):
        unpack_analysis(store, rewrite_archive(pack_analysis(related), edit))
    assert len(store.list_entries()) == 1 and list_stored_contents() == sorted([MAIN, USAGE, LEFT])


def test_the_size_limits_apply_to_each_table_and_to_their_total(store, related, monkeypatch):
    content = pack_analysis(related)
    monkeypatch.setattr(analysis_file, "MAX_FILE_BYTES", len(USAGE) - 1)
    with pytest.raises(DataError, match=f"attachments/0 has {len(USAGE)} bytes"):
        unpack_analysis(store, content)
    monkeypatch.setattr(analysis_file, "MAX_TOTAL_BYTES", len(MAIN + USAGE + LEFT) - 1)
    for attempt in (lambda: unpack_analysis(store, content), lambda: pack_analysis(related)):
        with pytest.raises(DataError, match="bytes in all"):
            attempt()
    assert list_stored_contents() == sorted([MAIN, USAGE, LEFT])


def test_damaged_bytes_end_in_the_same_tables_or_a_refusal_that_leaves_no_file(store, related):
    content = pack_analysis(related)

    @settings(fuzz, max_examples=80)
    @given(st.integers(len(content) - 520, len(content) - 1), st.integers(1, 255))  # the attachments and the directory
    def check_damage(index, mask):
        damaged = bytearray(content)
        damaged[index] ^= mask
        with suppress(DataError):
            imported = unpack_analysis(store, bytes(damaged))
            assert read_related_contents(imported) == {"usage": USAGE, "left": LEFT}
            store.delete_analysis(imported.id)
        assert list_stored_contents() == sorted([MAIN, USAGE, LEFT])

    check_damage()
