"""The decorators for compiled code."""

import inspect
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from .disk_cache import KernelCache
from .inner_compiler import InnerCompiler

# An index of this type skips the check for negative indices, which matters in inner loops.
unsigned: Any = np.uint64
# Casting a literal argument with one of these stops numba from specialising the callee on its value.
signed: Any = np.int64
boolean: Any = np.bool_

_NO_REFCOUNT_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": InnerCompiler}


def _compile_function[Function: Callable[..., Any]](
    function: Function, cached: bool = False, **options: Any
) -> Function:
    function = inspect.unwrap(function)
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if cached and dispatcher is not function:  # NUMBA_DISABLE_JIT returns the function itself
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call, cache it on disk, and run it without the GIL.

    `function` may be an inner function, for one that both Python and kernels call.
    """
    return _compile_function(function, cached=True, no_cfunc_wrapper=True)


def jit_inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It needs no Python wrapper, and is cached within its callers."""
    return _compile_function(function, no_cfunc_wrapper=True, **_INNER_OPTIONS)


def jit_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_inner`, for a function that allocates nothing: no reference counting, which threads contend on."""
    return _compile_function(function, **_INNER_OPTIONS, **_NO_REFCOUNT_OPTIONS)


def jit_force_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_no_refcount`, and LLVM always inlines the function."""
    return _compile_function(function, forceinline=True, **_INNER_OPTIONS, **_NO_REFCOUNT_OPTIONS)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a function with one caller before type inference: numba recompiles all callees at each call level."""
    return _compile_function(function, inline="always")


def jit_kernel_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_kernel`, without reference counting."""
    return _compile_function(function, cached=True, **_NO_REFCOUNT_OPTIONS)
