import json

import pytest

from analytics.core.versioning import JsonFormat
from analytics.errors import DataError

FORMAT = JsonFormat(
    "sample",
    [lambda document: document["steps"].append(1), lambda document: document["steps"].append(2)],
    invalid_error=lambda: DataError("invalid"),
    newer_error=lambda version: DataError("newer: {version}", version=version),
)


@pytest.mark.parametrize(("version", "expected"), [(1, [1, 2]), (2, [2]), (3, [])])
def test_the_pending_migrations_run_in_order(version, expected):
    content = json.dumps({"format": "sample", "version": version, "steps": []}).encode()
    assert json.loads(FORMAT.upgrade_content(content)) == {"format": "sample", "version": 3, "steps": expected}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"format": "sample", "version": 4}', "newer: 4"),
        (b'{"format": "other", "version": 3}', "invalid"),
        (b'{"format": "sample", "version": 0}', "invalid"),
        (b'{"format": "sample", "version": 1}', "invalid"),
        (b'{"format": "sam', "invalid"),
    ],
)
def test_a_newer_or_invalid_document_is_refused(content, expected):
    with pytest.raises(DataError, match=expected):
        FORMAT.upgrade_content(content)
