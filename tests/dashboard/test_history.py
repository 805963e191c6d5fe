from dataclasses import replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.study.analysis import Analysis
from dashboard.storage import history, links
from dashboard.storage.database import get_tables_directory
from dashboard.storage.table_replacement import replace_main_file


def test_any_sequence_of_changes_agrees_with_a_list_and_an_index(store):
    @settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(["setting", "table", "undo", "redo"]), min_size=4, max_size=12))
    def check(actions):
        saved = store.create_analysis("start.csv", b"start", Analysis())
        states, index = [("", b"start")], 0
        for number, action in enumerate(actions):
            question, content = states[index]
            if action in ("undo", "redo"):
                saved = store.restore_history_state(saved, action)
                index = max(index - 1, 0) if action == "undo" else min(index + 1, len(states) - 1)
            else:
                if action == "setting":
                    saved = store.save_analysis(replace(saved, analysis=Analysis(question=(question := str(number)))))
                else:
                    saved = replace_main_file(store, saved, "next.csv", content := str(number).encode())
                states, index = [*states[: index + 1], (question, content)], index + 1
            assert (saved.analysis.question, saved.source.read_bytes()) == states[index]
            assert {path.read_bytes() for path in get_tables_directory().iterdir()} == {table for _, table in states}
        store.delete_analysis(saved.id)

    check()


def test_the_history_is_bounded(store, saved, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 3)
    monkeypatch.setattr(history, "MAX_MODELS", 1)
    for number in range(5):
        saved = store.save_analysis(replace(saved, analysis=Analysis(question=str(number))))
    restored = [saved := store.restore_history_state(saved, "undo") for _ in range(4)]
    assert [(state.analysis.question, bool(state.model_file)) for state in restored] == [
        ("3", True),
        ("2", False),
        ("1", False),
        ("1", False),
    ]


def test_a_link_keeps_the_table_as_it_was_shared(store, saved, study, table_file, monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 0)
    link = links.create_link(store, saved.id, study, "tree", with_data=True)
    replace_main_file(store, saved, "july.csv", b"a,b")
    copy = links.copy_shared_analysis(store, link.token)
    assert (copy.file_name, copy.source.read_bytes()) == ("customers.csv", table_file.read_bytes())
    store.delete_analysis(copy.id)
    links.revoke_link(store, link.token)
    assert [path.read_bytes() for path in get_tables_directory().iterdir()] == [b"a,b"]
