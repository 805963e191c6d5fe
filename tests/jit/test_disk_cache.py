"""A kernel gives its result whatever the state of its disk cache."""

import errno
import os
import subprocess
import sys
from unittest.mock import Mock

import numba
import pytest

from analytics.jit import disk_cache, precompilation
from analytics.jit.decorators import jit_kernel


def add_one(value):
    return value + 1


def count_cache_hits():
    """Run the kernel as a new process would."""
    compiled = jit_kernel(add_one)
    assert compiled(41) == 42
    return compiled.stats.cache_hits.total()


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "CACHE_DIRECTORY", tmp_path / "kernels")
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "")
    return tmp_path / "kernels"


def flip_middle_byte(content):
    index = len(content) // 2
    return content[:index] + bytes([content[index] ^ 0xFF]) + content[index + 1 :]


CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"x" * len(content),
    "flipped": flip_middle_byte,
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_entry_is_compiled_again_and_replaced(cache_directory, suffix, corruption):
    assert count_cache_hits() == 0
    [path] = cache_directory.rglob(f"*.{suffix}")
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


def test_cache_directory_that_cannot_be_created(cache_directory):
    cache_directory.write_text("a file")
    assert [count_cache_hits(), count_cache_hits()] == [0, 0]


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_unwritable_cache_is_still_read(cache_directory, monkeypatch, code):
    count_cache_hits()
    monkeypatch.setattr(os, "makedirs", Mock(side_effect=OSError(code, os.strerror(code))))
    monkeypatch.setattr(os, "replace", Mock(side_effect=OSError(code, os.strerror(code))))
    assert count_cache_hits() == 1
    next(cache_directory.rglob("*.nbi")).write_bytes(b"corrupt")
    assert count_cache_hits() == 0


def test_cache_miss_waits_for_the_precompilation_and_loads_its_result(cache_directory, monkeypatch):
    count_cache_hits()
    compiled_directory = cache_directory.rename(cache_directory.with_name("compiled"))
    monkeypatch.setattr(precompilation, "finished", Mock(wait=lambda: compiled_directory.rename(cache_directory)))
    assert count_cache_hits() == 1


KERNEL_PROGRAM = """
import math, sys
import numpy as np
from analytics.jit.decorators import jit_kernel

@jit_kernel
def compute_log_gammas(values):
    if len(values) == 0:
        raise ValueError("values is empty")
    return np.array([math.lgamma(value) for value in values])

print(np.exp(compute_log_gammas(np.array([3.0, 5.0]))).round())
try:
    compute_log_gammas(np.zeros(0))
except ValueError as error:
    print(error)
print("registries imported:", "numba.np.linalg" in sys.modules)
print(jit_kernel(lambda values: values.sum())(np.arange(4, dtype=sys.argv[1])))
"""


def test_new_process_loads_a_kernel_without_numba_registries_and_can_still_compile(tmp_path, pytestconfig):
    (program := tmp_path / "program.py").write_text(KERNEL_PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(pytestconfig.rootpath)}

    def run_program(uncached_dtype):
        command = [sys.executable, program, uncached_dtype]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    assert run_program("int64") == ["[ 2. 24.]", "values is empty", "registries imported: True", "6"]
    assert run_program("float64") == ["[ 2. 24.]", "values is empty", "registries imported: False", "6.0"]
