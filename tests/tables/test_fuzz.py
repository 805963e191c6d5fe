"""A valid table is read exactly, and other input ends in a table or a DataError.

PONKAN_FUZZ_ROUNDS sets a longer run.
"""

import csv
import io
import random

import pytest

from analytics.errors import DataError
from analytics.models.encoding import encode_inputs
from analytics.tables.inference.targets import suggest_positive, suggest_target
from analytics.tables.prepare import prepare
from analytics.tables.readers.batches import read_batches
from analytics.tables.readers.reading import read_table
from analytics.tables.settings import ReadOptions
from tests.support.fuzzing import ROUNDS
from tests.tables.test_formats import FRAME, WRITERS

CELLS = [
    "",
    " ",
    "?",
    "NA",
    "a",
    "b",
    "Total",
    "合计",
    "#",
    '"',
    '"x\ny"',
    "1",
    "007",
    "1,5",
    "1.234",
    "$5",
    "(3)",
    "1e999",
]
CELLS += [
    "-",
    "inf",
    "9" * 25,
    "٣",
    "²",
    "2024-01-31",
    "1/2/24",
    "31/02/2024",
    "9999-12-31",
    "2024年1月",
    "\0",
    "\ufeff",
]
OPTIONS = [{}] * 6 + [{"skip_rows": 2}, {"header_rows": 0}, {"header_rows": 3}, {"decimal": ","}, {"separator": " "}]


def generate_text(rng):
    pools = [rng.sample(CELLS, rng.randint(1, 4)) for _ in range(rng.randint(1, 6))]
    rows = [[rng.choice(pool) for pool in pools] for _ in range(rng.randint(0, 30))]
    for _ in range(rng.randint(0, 3)):
        rows.insert(rng.choice([0, 1, len(rows)]), rng.choices(CELLS, k=rng.choice([0, 1, len(pools), len(pools)])))
    start = rng.choice([""] * 9 + ["@relation r\n" + "@attribute a real\n" * len(pools) + "@data\n"])
    return start + "\n".join(map(rng.choice(",;\t| ").join, rows))


def read_and_check(path, options=None):
    """Return the table's row count, or 0 if it is refused. A file that reads whole must also read in batches."""
    try:
        frame = read_table(path, options).frame
    except DataError:
        return 0
    assert len(frame) and frame.columns.is_unique
    assert sum(len(batch.rows) for batch in read_batches(path, (), options)) == len(frame)
    try:
        prepared = prepare(frame, suggest_target(frame) or frame.columns[-1])
    except DataError:
        return len(frame)
    assert suggest_positive(prepared.frame[prepared.target.name]) in prepared.target.categories
    fields = [prepared.fields[name] for name in prepared.inputs]
    for batch in read_batches(path, fields, options):
        encode_inputs(batch.inputs, fields)
    return len(frame)


def test_random_text(write_file):
    generators = map(random.Random, range(ROUNDS))
    row_counts = [
        read_and_check(write_file(generate_text(rng)), ReadOptions(**rng.choice(OPTIONS))) for rng in generators
    ]
    assert sum(map(bool, row_counts)) >= 0.4 * ROUNDS


def test_well_formed_text_is_read_exactly(write_file):
    """Every row that a CSV writer produces round-trips, whatever its text cell contains."""
    pieces = ["call back", "a", "7", " ", ", ", ",", ";", "|", "\t", '"', "\n", "\n", "共", "#", "Total", ": "]
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        names = rng.sample(["id", "note", "calls", "plan"], 4)
        rows = [
            {
                "id": f"C{index}",
                "note": f"x{''.join(rng.choices(pieces, k=rng.randint(0, 12)))}x",
                "calls": rng.randrange(100),
                "plan": rng.choice(["basic", "plus"]),
            }
            for index in range(rng.randint(5, 40))
        ]
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
        writer = csv.DictWriter(buffer := io.StringIO(), names, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
        assert read_table(write_file(buffer.getvalue())).frame.to_dict("records") == rows, seed


@pytest.mark.parametrize("suffix", [suffix for suffix in WRITERS if suffix != "ods"])
def test_damaged_files(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    assert read_and_check(path) == len(FRAME)
    intact = path.read_bytes()
    for seed in range(ROUNDS // 10):
        rng, content = random.Random(seed), bytearray(intact)
        for _ in range(rng.randint(1, 5)):
            content[rng.randrange(len(content))] = rng.choice([0, 127, 255, rng.randrange(256)])
        path.write_bytes(content[: rng.choice([None, None, rng.randrange(len(content))])])
        read_and_check(path)
