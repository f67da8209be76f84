"""What operations share: the vector op, chains of narrow floats, and changes of rank."""

import functools
from collections.abc import Callable, Container, Sequence
from typing import Any, TypeVar, cast

from cubesim import Value

from .._context import apply, call, check_vec_tile, open_trace
from .._enums import FLOATS
from .._numbers import Number, number
from .._tensor import Contents, Tensor, contents_of, holding, read, wrap
from ..error import FeError

Operand = Tensor | Number

# The vector unit has no bf16 arithmetic, so that always runs in fp32.
BF16 = ("bf16",)
NARROW_FLOATS = ("bf16", "fp16")


_Function = TypeVar("_Function", bound=Callable[..., Any])


def also_spelt(**ours: str) -> Callable[[_Function], _Function]:
    """PyPTO's manual and its package give some parameters different names. Both serve here."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def renaming(*args: Any, **named: Any) -> Any:
            if named:
                named = {ours.get(name, name): value for name, value in named.items()}
            return function(*args, **named)

        return cast(_Function, renaming)

    return decorate


def vector(op: str, *args: Any, **named: Any) -> Value:
    """Calls an op that the vector tile cuts."""
    value: Value = apply(op, args, named)
    check_vec_tile(len(value.shape))
    return value


def converted(x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else call("cast", x, dtype)


def as_dtype(x: Tensor, dtype: str) -> Tensor:
    value = read(x)
    return x if value.dtype == dtype else wrap(call("cast", value, dtype))


def dtype_of(*operands: Operand) -> str:
    """Gives that of the first tensor."""
    for operand in operands:
        if isinstance(operand, Tensor):
            return contents_of(operand).value.dtype
    raise FeError(f"at least one operand must be a pypto.Tensor, but they are {operands}")


def value_or_number(operand: Operand) -> Value | float:
    return read(operand) if isinstance(operand, Tensor) else number(operand)


def _widened(x: Tensor) -> Value:
    """Where one widened op feeds another in an instance, the casts between them cancel."""
    held = contents_of(x)
    if held.wide is not None and held.instance == held.trace.instance:
        return held.wide
    return converted(read(x), "fp32")


def arithmetic(op: str, *operands: Operand, widens: Container[str] = BF16, **named: Any) -> Tensor:
    """Applies a vector op, in fp32 if the operands' dtype is among `widens`."""
    values = [read(x) if isinstance(x, Tensor) else number(x) for x in operands]
    dtype = values[0].dtype if isinstance(values[0], Value) else dtype_of(*operands)
    if dtype not in FLOATS and any(isinstance(value, float) for value in values):
        raise FeError(f"a float cannot meet a tensor of {dtype}; write an int, or cast the tensor")
    if dtype not in widens or any(isinstance(x, Value) and x.dtype != dtype for x in values):
        # Most ops of a trace end here, so this does the work of `vector` without calling it.
        result = apply(op, values, named)
        check_vec_tile(len(result.shape))
        return wrap(result)

    wide_of = {id(x): x for x in operands if isinstance(x, Tensor)}
    wide_values = {key: _widened(x) for key, x in wide_of.items()}
    pairs = zip(operands, values, strict=True)
    wide = vector(op, *[wide_values.get(id(x), value) for x, value in pairs], **named)
    # The compiler drops this rounding if only widened ops go on to use the result.
    trace, narrow = open_trace(), call("cast", wide, dtype)
    return holding(Contents(trace, narrow, wide=wide, instance=trace.instance))


def with_valid(x: Value, valid: Sequence[int]) -> Value:
    """What becomes valid beyond x's own data is undefined."""
    return x if tuple(valid) == x.valid else call("view", x, x.shape, None, valid)


def replaced(extents: Sequence[int], axis: int, *new: int) -> list[int]:
    return [*extents[:axis], *new, *extents[axis + 1 :]]


def axis_of(rank: int, dim: int) -> int:
    if not -rank <= dim < rank:
        raise FeError(f"dim is {dim}, but must be from {-rank} to {rank - 1}")
    return int(dim) % rank


def with_axis(x: Value, axis: int) -> Value:
    """Adds an axis of length 1, and keeps the valid shape."""
    shape, valid = ([*extents[:axis], 1, *extents[axis:]] for extents in (x.shape, x.valid))
    reshaped: Value = call("reshape", x, shape, valid)
    return reshaped


def without_axes(x: Value, axes: Container[int]) -> Value:
    """Drops axes of length 1, and keeps the valid shape. One axis always remains."""
    shape, valid = (
        [extent for axis, extent in enumerate(extents) if axis not in axes] or [1]
        for extents in (x.shape, x.valid)
    )
    if not all(x.valid):
        valid[0] = 0
    reshaped: Value = call("reshape", x, shape, valid)
    return reshaped
