import errno
import os

import pytest

from analytics.core.atomic_files import write_atomically
from analytics.errors import DataError


@pytest.fixture
def old(tmp_path):
    (tmp_path / "file.txt").write_text("old")
    return tmp_path / "file.txt"


def test_the_old_file_stands_until_the_new_one_is_whole(old):
    old.chmod(0o600)
    with write_atomically(old) as temporary:
        temporary.write_text("new")
        assert old.read_text() == "old"
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    ("fault", "raised", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), DataError, "disk is full"),
        (OSError(errno.EACCES, "Permission denied"), DataError, "Permission denied"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failed_write_leaves_only_the_old_file(old, fault, raised, words):
    with pytest.raises(raised, match=words), write_atomically(old) as temporary:
        temporary.write_text("half")
        raise fault
    assert [(path.name, path.read_text()) for path in old.parent.iterdir()] == [("file.txt", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(DataError, match="folder exists"), write_atomically(tmp_path / "nowhere" / "file.txt"):
        pass


def test_a_pipe_or_folder_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path):
        with pytest.raises(DataError, match="not an ordinary file"), write_atomically(path):
            pass


def test_a_symbolic_link_keeps_pointing_at_the_file(old):
    link = old.with_name("link.txt")
    link.symlink_to(old)
    with write_atomically(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink() and old.read_text() == "new"
