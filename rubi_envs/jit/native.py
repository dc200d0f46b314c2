"""What threads need and numba lacks: atomic access, locks without the GIL, and calls through an address."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, typeof, types
from numba.core import cgutils


class Span(NamedTuple):
    """The worlds from `first` up to `last`. No other span of the same call has its `number`."""

    number: int
    first: int
    last: int


FAILED = -1
WORD = ir.IntType(64)
CALLER = ir.FunctionType(WORD, [WORD] * 5)

intrinsic: Any = extending.intrinsic
external: Any = types.ExternalFunction

# Python's own locks, which exist on every platform.
new_lock = external("PyThread_allocate_lock", types.intp())
free_lock = external("PyThread_free_lock", types.void(types.intp))
acquire = external("PyThread_acquire_lock", types.int32(types.intp, types.int32))
release = external("PyThread_release_lock", types.void(types.intp))


def _cell(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def read(typing: Any, cells: Any, index: Any) -> Any:
    """`cells[index]`, as the last thread to write there left it. The cells are int64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, values), "seq_cst", 8)

    return types.int64(cells, types.intp), generate


def _atomic(operation: str) -> Any:
    @intrinsic
    def change(typing: Any, cells: Any, index: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _cell(context, builder, signature, values), values[2], "seq_cst")

        return types.int64(cells, types.intp, types.int64), generate

    return change


exchange, add = _atomic("xchg"), _atomic("add")
"""Each takes `(cells, index, value)`, changes that cell in one indivisible move, and returns what it held."""


@intrinsic
def pack(typing: Any, arguments: Any) -> Any:
    """Two addresses for `call`: of a caller for `arguments` of these types, and of the arguments.

    The second is on the stack of the function that asks, so it holds only until that returns.
    """
    parameters = (typeof(Span(0, 0, 0)), *arguments)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = cgutils.alloca_once_value(builder, values[0])
        caller = ir.Function(builder.module, CALLER, builder.module.get_unique_name("caller"))
        caller.linkage = "internal"
        inner, (kernel, address, *span) = ir.IRBuilder(caller.append_basic_block()), caller.args
        unpacked = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, packed.type)), len(arguments))
        callee = inner.inttoptr(kernel, context.call_conv.get_function_type(types.int64, parameters).as_pointer())
        given = [context.make_tuple(inner, parameters[0], span), *unpacked]
        status, result = context.call_conv.call_function(inner, callee, types.int64, parameters, given)
        inner.ret(inner.select(status.is_error, WORD(FAILED), result))
        addresses = [builder.ptrtoint(it, WORD) for it in (caller, packed)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.int64, 2)(arguments), generate


@intrinsic
def call(typing: Any, caller: Any, kernel: Any, arguments: Any, number: Any, first: Any, last: Any) -> Any:
    """Call the `kernel` at that address on a span. Return its result, 0 if it has none, or FAILED if it raised."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], CALLER.as_pointer()), values[1:])

    return types.int64(*[types.int64] * 6), generate
