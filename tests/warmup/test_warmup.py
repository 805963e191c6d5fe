import pkgutil
import subprocess
import sys
import threading
from importlib import import_module

import pytest
from numba.core.dispatcher import Dispatcher

import analytics
from analytics.jit import precompilation
from analytics.warmup import background
from benchmarks.tables import make_mixed_table

UNUSED_KERNELS = """
from analytics.warmup import background, workloads
from tests.warmup.test_warmup import list_kernels
for name in background.WORKLOADS:
    workloads.run_workload(name)
print(*(kernel.__name__ for kernel in list_kernels() if not kernel.signatures))
"""
DEFAULT_PATH_KERNELS = """
import sys
from analytics.study.analysis import Analysis
from analytics.study.study import Study
from analytics.warmup import background, workloads
from tests.warmup.test_warmup import list_kernels
for name in background.DEFAULT_WORKLOADS:
    workloads.run_workload(name)
print(sum(len(kernel.signatures) for kernel in list_kernels()))
study = Study(sys.argv[1], Analysis(target="target"))
study.audit, study.screening, study.tree_view, study.evidence
print(sum(len(kernel.signatures) for kernel in list_kernels()))
"""


def list_kernels():
    modules = [import_module(module.name) for module in pkgutil.walk_packages(analytics.__path__, "analytics.")]
    compiled = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    return [kernel for kernel in compiled if kernel.stats.cache_path]


def test_the_workloads_call_every_kernel(pytestconfig):
    command = [sys.executable, "-c", UNUSED_KERNELS]
    unused = subprocess.run(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert len(list_kernels()) > 10 and unused.split() == []


def test_default_path_needs_only_the_kernels_of_the_default_workloads(pytestconfig, tmp_path):
    make_mixed_table(30_000).to_csv(path := tmp_path / "table.csv", index=False)  # enough rows to be pruned in parts
    command = [sys.executable, "-c", DEFAULT_PATH_KERNELS, path]
    count_before, count_after = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).split()
    assert int(count_after) == int(count_before) > 10


@pytest.fixture
def run_warmup(tmp_path, monkeypatch):
    """Starts as a new process would, and returns the status at that moment once the work is over."""
    monkeypatch.delenv("PONKAN_WARM_UP", raising=False)
    monkeypatch.setattr(background, "PROCESS_COUNT", 1)
    monkeypatch.setattr(background, "_get_marker_path", lambda: tmp_path / "complete")

    def run_warmup(*workload_names):
        monkeypatch.setattr(background, "WORKLOADS", workload_names)
        monkeypatch.setattr(background, "_start_lock", threading.Lock())
        background.start_warmup()
        status = background.get_warmup_progress()
        for thread in threading.enumerate():
            if thread.name == "warm-up":
                thread.join()
        assert background.get_warmup_progress() is None and precompilation.finished.is_set()
        return status

    return run_warmup


def test_compiling_is_repeated_only_until_it_has_once_succeeded(run_warmup):
    assert run_warmup("textbook", "no such workload") == 0
    assert run_warmup("textbook") == 0
    assert run_warmup("textbook") is None
