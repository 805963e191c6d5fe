"""Compiles the kernels in subprocesses, so that the server stays responsive, and then loads them."""

import atexit
import hashlib
import os
import platform
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import platformdirs

from ..core.temporary_files import remove_orphaned_directories
from ..errors import DataError
from ..jit import precompilation
lazy from .workloads import run_workload

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Names that `workloads.run_workload` accepts. Each process takes the next one when it is free.
DEFAULT_WORKLOADS = ("c50 pruning", "c50 growth")  # the kernels from an upload to the rules
WORKLOADS = (
    *DEFAULT_WORKLOADS,
    *(
        "c50",
        "segment",
        "c50 options",
        "scorecard",
        "chaid",
        "quest",
        "search",
        "cart",
        "textbook",
        "regression",
        "report",
    ),
)
PROCESS_COUNT = 2

_start_lock = threading.Lock()
_share_done: float | None = None


def start_warmup() -> None:
    """Start the warm-up, once per process. `PONKAN_WARM_UP=0` leaves everything to first use."""
    global _share_done
    if _start_lock.acquire(blocking=False) and os.environ.get("PONKAN_WARM_UP") != "0":
        marker_path = _get_marker_path()
        _share_done = None if marker_path.exists() else 0.0
        if _share_done is not None:
            precompilation.finished.clear()
        threading.Thread(target=_run_warmup, args=[marker_path], name="warm-up", daemon=True).start()


def start_compilation() -> None:
    """Start the warm-up if kernels are missing. Otherwise it would only delay the first page, which starts it later."""
    if not _get_marker_path().exists():
        start_warmup()


def get_warmup_progress() -> float | None:
    """Return the completed share of the compilation, or None if none is running."""
    return _share_done


@cache
def _get_marker_path() -> Path:
    """Return the path of the marker file that shows the cache to be complete for this source on this machine."""
    digest = hashlib.sha256(f"{PACKAGE_DIRECTORY} {sys.version} {metadata.version('numba')} {platform.node()}".encode())
    for source in sorted(PACKAGE_DIRECTORY.rglob("*.py")):
        digest.update(source.read_bytes())
    directory = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("ponkan"))
    return directory / "kernels" / f"complete-{digest.hexdigest()[:16]}"


def _run_warmup(marker_path: Path) -> None:
    """Compile what is missing, and load the default path before a user waits for it."""
    global _share_done
    pending, done = list(WORKLOADS), list[str]()
    # Daemons, unlike a pool's threads, so that stopping the server does not wait for the compiler.
    threads = [
        threading.Thread(target=_run_worker, args=[pending, done], daemon=True)
        for _ in range(0 if _share_done is None else PROCESS_COUNT)
    ]
    for thread in threads:
        thread.start()
    try:
        remove_orphaned_directories()
        precompilation.finished.wait()
        with suppress(DataError):  # a full temporary directory
            for name in (*DEFAULT_WORKLOADS, "default path"):
                run_workload(name)
    finally:
        for thread in threads:
            thread.join()
        _share_done = None
    if len(done) == len(WORKLOADS):
        with suppress(OSError):  # without a cache, each start compiles again
            marker_path.touch()


def _run_worker(pending: list[str], done: list[str]) -> None:
    try:
        _run_worker_process(pending, done)
    finally:
        precompilation.finished.set()  # after a failure, the server compiles for itself


def _run_worker_process(pending: list[str], done: list[str]) -> None:
    global _share_done
    command = [sys.executable, "-m", f"{__package__}.workloads"]
    pipe, discarded = subprocess.PIPE, subprocess.DEVNULL  # a failure shows again, with its traceback, on first use
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=discarded, cwd=PACKAGE_DIRECTORY.parent, text=True, bufsize=1
    ) as process:
        atexit.register(process.kill)
        assert process.stdin and process.stdout
        with suppress(IndexError, BrokenPipeError):
            while True:
                name = pending.pop(0)
                print(name, file=process.stdin)
                if not process.stdout.readline():
                    return
                done.append(name)
                _share_done = len(done) / len(WORKLOADS)
                if set(done).issuperset(DEFAULT_WORKLOADS):
                    precompilation.finished.set()
