"""Teaches numba-cuda's compiler the primitives: their types, and their LLVM code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import lower_builtin, models, register_model, type_callable

from course_utils.primitives import operations

FOUR_FLOATS = types.UniTuple(types.float32, 4)
FLOAT, BYTE, INT32, INT64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)
GLOBAL, SHARED, CONSTANT = 1, 3, 4  # NVVM's address spaces
AMPERE = 800


def _typed_by(primitive: Callable[..., Any]) -> Callable[[Any], Any]:
    """Register a function from argument types to the result's type (None if they are wrong)."""
    return lambda typer: type_callable(primitive)(lambda context: typer)


def _is_element(array: Any, index: Any) -> bool:
    indexes = tuple(index) if isinstance(index, types.BaseTuple) else (index,)
    return (
        isinstance(array, types.Array)
        and array.dtype == types.float32
        and len(indexes) == array.ndim
        and all(isinstance(i, types.Integer) for i in indexes)
    )


def _element(context: Any, builder: Any, sig: Any, args: Any, at: int) -> tuple[Any, Any, Any]:
    """The type and the fields of the array in argument `at`, and the indexes that follow it."""
    (array_type, index_type), (array, index) = sig.args[at : at + 2], args[at : at + 2]
    if isinstance(index_type, types.BaseTuple):
        typed = list(zip(cgutils.unpack_tuple(builder, index), index_type, strict=True))
    else:
        typed = [(index, index_type)]
    indexes = [context.cast(builder, value, kind, types.intp) for value, kind in typed]
    return array_type, context.make_array(array_type)(context, builder, array), indexes


def _pointer(context: Any, builder: Any, sig: Any, args: Any, at: int, count: int) -> Any:
    """A pointer to `count` floats, from the array in argument `at` and the index after it."""
    pointer = cgutils.get_item_pointer(context, builder, *_element(context, builder, sig, args, at))
    return builder.bitcast(pointer, (ir.VectorType(FLOAT, 4) if count == 4 else FLOAT).as_pointer())


def _global_pointer(builder: Any, kind: Any, view: Any, indexes: list[Any], element: Any) -> Any:
    """A pointer to a row, and then a step along it. The row's number is cut to 32 bits.

    Given one flat index, as Numba writes it, the compiler would redo it on each turn of a loop.
    """
    axes = list(zip(indexes, cgutils.unpack_tuple(builder, view.strides), strict=True))
    along = INT64(0) if kind.layout == "A" else axes.pop(-1 if kind.layout == "C" else 0)[0]
    address = builder.ptrtoint(view.data, INT64)
    for index, stride in axes:
        narrow = builder.zext(builder.trunc(index, INT32), INT64)
        address = builder.add(address, builder.mul(narrow, stride))
    row = builder.inttoptr(address, FLOAT.as_pointer(GLOBAL))
    return builder.bitcast(builder.gep(row, [along], inbounds=True), element.as_pointer(GLOBAL))


def _shared_address(builder: Any, pointer: Any) -> Any:
    shared = builder.addrspacecast(pointer, pointer.type.pointee.as_pointer(SHARED))
    return builder.ptrtoint(shared, INT32)


def _ptx(builder: Any, text: str, constraints: str = "", *operands: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
    builder.asm(kind, text, constraints + "~{memory}", operands, side_effect=True)


@contextmanager
def _by_architecture(builder: Any) -> Iterator[Any]:
    """Branches for Ampere or later and for older GPUs. The compiler keeps only one of them."""
    name = cgutils.make_bytearray(b"__CUDA_ARCH\0")
    text = cgutils.add_global_variable(builder.module, name.type, "architecture", CONSTANT)
    text.initializer, text.global_constant, text.linkage = name, True, "private"
    kind = ir.FunctionType(INT32, [BYTE.as_pointer()])
    reflect = cgutils.get_or_insert_function(builder.module, kind, "__nvvm_reflect")
    first = builder.gep(text, [INT32(0), INT32(0)])
    architecture = builder.call(reflect, [builder.addrspacecast(first, BYTE.as_pointer())])
    with builder.if_else(builder.icmp_signed(">=", architecture, INT32(AMPERE))) as branches:
        yield branches


def _ptx_from_ampere(builder: Any, text: str) -> None:
    with _by_architecture(builder) as (ampere, older):
        with ampere:
            _ptx(builder, text)
        with older:
            pass


class _Unrolled(types.SimpleIteratorType):
    """What `unrolled` returns. The compiler cannot always count the turns of Numba's own range."""


UNROLLED = _Unrolled("unrolled", types.int64)


@register_model(_Unrolled)
class _UnrolledModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        position = types.EphemeralPointer(types.int64)
        members = [("position", position), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


@_typed_by(operations.unrolled)
def _type_unrolled(start: Any, stop: Any = None, step: Any = None) -> Any:
    whole = all(isinstance(bound, types.Integer | None) for bound in (start, stop, step))
    return UNROLLED if whole else None


@lower_builtin(operations.unrolled, types.VarArg(types.Integer))
def _unrolled(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    typed = zip(args, sig.args, strict=True)
    bounds = [context.cast(builder, value, kind, types.int64) for value, kind in typed]
    start, stop, step = [*[INT64(0)] * (len(bounds) == 1), *bounds, INT64(1)][:3]
    loop = context.make_helper(builder, UNROLLED)
    loop.position, loop.stop, loop.step = cgutils.alloca_once_value(builder, start), stop, step
    return loop._getvalue()


@lower_builtin("iternext", _Unrolled)
@iternext_impl(RefType.UNTRACKED)
def _next_turn(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    loop = context.make_helper(builder, UNROLLED, args[0])
    position = builder.load(loop.position)
    below, above = (builder.icmp_signed(test, position, loop.stop) for test in "<>")
    result.set_valid(builder.select(builder.icmp_signed(">", loop.step, INT64(0)), below, above))
    result.yield_(position)
    builder.store(builder.add(position, loop.step), loop.position)
    _pragma_unroll(builder)


def _pragma_unroll(builder: Any) -> None:
    """Label the loop that starts at this block as `#pragma unroll` does in C.

    LLVM reads the label from the jump that closes the loop: a jump back to this block or, once it
    has rotated the loop, the one that leaves it. Numba has yet to write either, so watch for them.
    """
    module, top = builder.module, builder.block
    label = ir.MDValue(module, [], name=str(len(module.metadata)))
    label.operands = (label, module.add_metadata(["llvm.loop.unroll.full"]))

    def labelling(write_jump: Callable[..., Any]) -> Callable[..., Any]:
        def write(*operands: Any) -> Any:
            jump = write_jump(*operands)
            if any(block is top for block in (builder.block, *operands)):
                jump.set_metadata("llvm.loop", label)
            return jump

        return write

    builder.branch, builder.cbranch = labelling(builder.branch), labelling(builder.cbranch)


@_typed_by(operations.load4)
def _type_load4(array: Any, index: Any) -> Any:
    return FOUR_FLOATS if _is_element(array, index) else None


@lower_builtin(operations.load4, types.Array, types.Any)
def _load4(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    pointer = _pointer(context, builder, sig, args, 0, 4)
    test = ir.FunctionType(ir.IntType(1), [BYTE.as_pointer()])
    is_shared = cgutils.get_or_insert_function(builder.module, test, "llvm.nvvm.isspacep.shared")
    in_shared = builder.call(is_shared, [builder.bitcast(pointer, BYTE.as_pointer())])
    result = cgutils.alloca_once(builder, ir.ArrayType(FLOAT, 4))
    with builder.if_else(in_shared) as (shared, elsewhere):  # the compiler keeps only one branch
        with shared:
            builder.store(cgutils.pack_array(builder, _load4_here(builder, pointer)), result)
        with elsewhere:
            vector = builder.load(pointer, align=16)
            values = [builder.extract_element(vector, INT32(i)) for i in range(4)]
            builder.store(cgutils.pack_array(builder, values), result)
    return builder.load(result)


def _load4_here(builder: Any, pointer: Any) -> list[Any]:
    """A shared load that stays where it was written. An ordinary one sinks to its first use."""
    kind = ir.FunctionType(ir.LiteralStructType([FLOAT] * 4), [INT32])
    text = "ld.volatile.shared.v4.f32 {$0, $1, $2, $3}, [$4];"
    operands = [_shared_address(builder, pointer)]
    four = builder.asm(kind, text, "=f,=f,=f,=f,r,~{memory}", operands, side_effect=True)
    return [builder.extract_value(four, i) for i in range(4)]


@_typed_by(operations.store4)
def _type_store4(array: Any, index: Any, values: Any) -> Any:
    return types.none if _is_element(array, index) and values == FOUR_FLOATS else None


@lower_builtin(operations.store4, types.Array, types.Any, types.UniTuple)
def _store4(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    vector = ir.VectorType(FLOAT, 4)(ir.Undefined)
    for i, value in enumerate(cgutils.unpack_tuple(builder, args[2])):
        vector = builder.insert_element(vector, value, INT32(i))
    builder.store(vector, _pointer(context, builder, sig, args, 0, 4), align=16)
    return context.get_dummy_value()


@_typed_by(operations.copy_async)
def _type_copy_async(
    shared: Any, shared_index: Any, source: Any, source_index: Any, count: Any, valid: Any
) -> Any:
    ends = _is_element(shared, shared_index) and _is_element(source, source_index)
    constant = isinstance(count, types.IntegerLiteral) and count.literal_value in (1, 4)
    return types.none if ends and constant and isinstance(valid, types.Boolean) else None


@lower_builtin(operations.copy_async, types.VarArg(types.Any))
def _copy_async(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    count, valid = sig.args[4].literal_value, args[5]
    target = _pointer(context, builder, sig, args, 0, count)
    size, element = 4 * count, target.type.pointee
    source = _global_pointer(builder, *_element(context, builder, sig, args, 2), element)
    with _by_architecture(builder) as (ampere, older):
        with ampere:
            cache = "cg" if count == 4 else "ca"  # only a 16-byte copy may bypass L1
            text = "{ .reg .pred skip; setp.eq.u32 skip, $2, 0; "
            text += f"cp.async.{cache}.shared.global.L2::128B [$0], [$1], {size}, skip; }}"
            address = _shared_address(builder, target)
            _ptx(builder, text, "r,l,r,", address, source, builder.zext(valid, INT32))
        with older:
            value = cgutils.alloca_once(builder, element)
            builder.store(element(None), value)
            with builder.if_then(valid):
                builder.store(builder.load(source, align=size), value)
            builder.store(builder.load(value), target, align=size)
    return context.get_dummy_value()


@_typed_by(operations.commit_copies)
def _type_commit_copies() -> Any:
    return types.none


@lower_builtin(operations.commit_copies)
def _commit_copies(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    _ptx_from_ampere(builder, "cp.async.commit_group;")
    return context.get_dummy_value()


@_typed_by(operations.wait_copies)
def _type_wait_copies(pending: Any) -> Any:
    return types.none if isinstance(pending, types.IntegerLiteral) else None


@lower_builtin(operations.wait_copies, types.IntegerLiteral)
def _wait_copies(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    _ptx_from_ampere(builder, f"cp.async.wait_group {sig.args[0].literal_value};")
    return context.get_dummy_value()
