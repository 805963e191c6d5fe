"""An inner function gets machine code only as part of a kernel."""

import numba
import numpy as np
import pytest

from analytics.jit.decorators import jit_force_inline, jit_inner, jit_kernel


@jit_force_inline
def square(value):
    return value * value


@jit_inner
def allocate_squared_length(length):
    if length < 0:
        raise ValueError("length is negative")
    return np.empty(square(length))


def test_inner_function_is_not_loaded_but_returns_and_raises_through_its_caller():
    kernel = numba.njit(lambda length: allocate_squared_length(length))
    assert len(kernel(3)) == 9
    with pytest.raises(ValueError, match="length is negative"):
        kernel(-1)
    for function in (square, allocate_squared_length):
        [result] = function.overloads.values()
        assert result.library.get_pointer_to_function(result.fndesc.llvm_func_name) == 0


def test_inner_function_can_be_a_kernel_too():
    assert jit_kernel(square)(4) == 16
