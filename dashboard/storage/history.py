"""An analysis's undo and redo stacks, in the `history` table. The current state is its row in `analyses`."""

import sqlite3
from typing import Literal, NamedTuple

type Stack = Literal["undo", "redo"]

MAX_STEPS = 100  # per stack
MAX_MODELS = 10  # per stack; a state further from the top loses its model, and is trained again when restored


class State(NamedTuple):
    file_name: str
    source: str
    settings: str
    model: bytes | None


def record_change(database: sqlite3.Connection, current: sqlite3.Row) -> None:
    """Push `current`, a row of `analyses` that is about to change, on the undo stack, and clear the redo stack."""
    database.execute("DELETE FROM history WHERE analysis = ? AND stack = 'redo'", [current["id"]])
    _push_state(database, current, "undo")


def swap_state(database: sqlite3.Connection, current: sqlite3.Row, stack: Stack) -> State | None:
    """Pop the top of `stack` and push `current` on the other stack. Return None if `stack` is empty."""
    if (top := get_top_state(database, current["id"], stack)) is None:
        return None
    query = "DELETE FROM history WHERE id = ? RETURNING file_name, source, settings, model"
    (state,) = database.execute(query, [top["id"]]).fetchall()
    _push_state(database, current, "redo" if stack == "undo" else "undo")
    return State(*state)


def get_top_state(database: sqlite3.Connection, analysis_id: str, stack: Stack) -> sqlite3.Row | None:
    query = "SELECT id, source, settings FROM history WHERE analysis = ? AND stack = ? ORDER BY id DESC LIMIT 1"
    return database.execute(query, [analysis_id, stack]).fetchone()


def _push_state(database: sqlite3.Connection, current: sqlite3.Row, stack: Stack) -> None:
    key = [current["id"], stack]
    database.execute(
        "INSERT INTO history (analysis, stack, file_name, source, settings, model) VALUES (?, ?, ?, ?, ?, ?)",
        [*key, *(current[column] for column in State._fields)],
    )
    below_top = "SELECT id FROM history WHERE analysis = ? AND stack = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    database.execute(f"DELETE FROM history WHERE id IN ({below_top})", [*key, MAX_STEPS])
    database.execute(f"UPDATE history SET model = NULL WHERE model NOTNULL AND id IN ({below_top})", [*key, MAX_MODELS])
