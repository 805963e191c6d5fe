"""LLVM intrinsics for kernels: bit casts between float64 and int64, bit counts, and prefetching."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _emit_cast_to_bits(context: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


def _emit_cast_to_float(context: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


def _emit_trailing_zeros(context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


def _emit_bit_count(context: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


def _emit_prefetch(context: Any, array: Any, index: Any) -> Any:
    def generate_code(target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(
            builder.gep(target.make_array(array)(target, builder, args[0]).data, [args[1]]), ir.IntType(8).as_pointer()
        )
        integer = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type, integer, integer, integer])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer.type], function_type)
        builder.call(function, [pointer, integer(0), integer(3), integer(1)])  # for reading, into every level, as data
        return target.get_dummy_value()

    return types.none(array, types.int64), generate_code


cast_to_bits: Any = intrinsic(_emit_cast_to_bits)
cast_to_float: Any = intrinsic(_emit_cast_to_float)
count_bits: Any = intrinsic(_emit_bit_count)
count_trailing_zeros: Any = intrinsic(_emit_trailing_zeros)  # the index of the lowest set bit; undefined for 0
prefetch_item: Any = intrinsic(_emit_prefetch)  # starts loading `array[index]` of a contiguous array into the cache
