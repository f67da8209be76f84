"""Operations that choose, arrange and store elements, and compute nothing."""

import math
from collections.abc import Sequence
from typing import Any

from cubesim import Value

from .._context import call
from .._enums import DataType, dtype_name
from .._memory import alias, as_part_of, make_twins, store
from .._numbers import Number, integers, number
from .._strays import note_view
from .._tensor import Tensor, contents_of, read, wrap
from ..error import FeError
from ._values import also_spelt, axis_of, vector, with_axis


@also_spelt(view_shape="shape", offset="offsets")
def view(
    input: Tensor,
    shape: Sequence[int] | None = None,
    offsets: Sequence[int] | None = None,
    valid_shape: Sequence[int] | None = None,
    *,
    dtype: DataType | None = None,
) -> Tensor:
    """Gives a window, which may overhang. With `dtype`, it gives the same bytes as that instead."""
    x = read(input)
    if dtype is not None:
        return wrap(call("bitcast", x, dtype_name(dtype)))
    if shape is None or offsets is None:
        raise FeError("view needs a shape and offsets, or else a dtype")
    valid = integers(valid_shape, "valid_shape") if valid_shape else None
    plain_shape, plain_offsets = integers(shape, "shape"), integers(offsets, "offsets")
    window = call("view", x, plain_shape, plain_offsets, valid)
    note_view(contents_of(input), plain_offsets, window)
    return as_part_of(input, wrap(window, input.format))


@also_spelt(inputs="input", srcs="input", src="input", dst="out")
def assemble(input: Any, offsets: Any = None, out: Any = None, parallel: bool = False) -> None:
    """Stores `input` into `out`. It may also be called with `[(input, offsets), ...]` and `out`."""
    if isinstance(input, (list, tuple)):
        for piece, its_offsets in input:
            store(piece, integers(its_offsets, "offsets"), out if offsets is None else offsets)
    else:
        store(input, integers(offsets, "offsets"), out)


def atomic_add(src: Tensor, offsets: Sequence[int], dst: Tensor) -> None:
    store(src, integers(offsets, "offsets"), dst, add=True)


def _reshaped(x: Value, shape: list[int], valid: list[int]) -> Value:
    """Where as many elements are valid as before, PyPTO moves just those, and so packs them."""
    reshaped: Value = call("reshape", x, shape, valid)
    if x.valid != x.shape and 0 < math.prod(x.valid) == math.prod(reshaped.valid):
        packed = call("reshape", call("view", x, x.valid), reshaped.valid)
        reshaped = call("view", packed, reshaped.shape)
    return reshaped


def reshape(
    input: Tensor,
    shape: Sequence[int],
    valid_shape: Sequence[int] | None = None,
    *,
    inplace: bool = False,
) -> Tensor:
    """Unless `valid_shape` says otherwise, all of the result is valid, padding included."""
    plain, held = integers(shape, "shape"), contents_of(input)
    if inplace and held.memory is not None and not valid_shape:
        return alias(input, shape, plain)
    x = read(input)
    if valid_shape:
        valid = integers(valid_shape, "valid_shape")
    else:
        # The builder clamps a valid shape, so all the elements stand in for an extent of -1.
        valid = [math.prod(x.shape) if extent == -1 else extent for extent in plain]
    result = as_part_of(input, wrap(_reshaped(x, plain, valid), input.format))
    if inplace and held.memory is None:
        make_twins(input, result)
    return result


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    x = read(input)
    return wrap(with_axis(x, axis_of(len(x.shape) + 1, dim)), input.format)


def clone(input: Tensor) -> Tensor:
    return wrap(vector("copy", read(input)))


def concat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """The parts lie at their static offsets, and all of the result is valid."""
    parts = [read(part) for part in tensors]
    if not parts:
        raise FeError("concat needs at least one tensor")
    whole = list(parts[0].shape)
    whole[axis_of(len(whole), dim)] = sum(math.prod(part.shape) for part in parts)
    return wrap(vector("cat", parts, dim, whole))


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    return wrap(vector("transpose", read(input), dim0, dim1))


@also_spelt(input_tensor="input", perm="dims")
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    return wrap(vector("permute", read(input), integers(dims, "dims")))


def expand_clone(
    input: Tensor, shape: Sequence[int], *, valid_shape: Sequence[int] | None = None
) -> Tensor:
    valid = integers(valid_shape or shape, "valid_shape")
    return wrap(vector("expand", read(input), integers(shape, "shape"), valid))


def _check_constant(mode: str) -> None:
    if mode != "constant":
        raise FeError(f"the only mode of padding is 'constant', not {mode!r}")


@also_spelt(x="input")
def fillpad(input: Tensor, mode: str = "constant", value: Number | str = 0) -> Tensor:
    _check_constant(mode)
    fill = float(str(value)) if value in ("inf", "-inf") else number(value)
    return wrap(vector("fill_padding", read(input), fill))


@also_spelt(x="input", pad="padding")
def pad(input: Tensor, padding: Sequence[int], mode: str = "constant", value: Number = 0) -> Tensor:
    """`padding` is (0, right), or (0, right, 0, bottom)."""
    _check_constant(mode)
    x, amounts = read(input), integers(padding, "padding")
    before, after = amounts[::2], amounts[1::2]
    if any(before) or len(before) != len(after) or len(after) > len(x.shape):
        raise FeError(f"padding is (0, right) or (0, right, 0, bottom), not {tuple(amounts)}")
    shape = list(x.shape)
    for back, amount in enumerate(after, start=1):
        shape[-back] += amount
    return wrap(vector("pad", x, shape, number(value)))


def _flat_bytes_as(x: Tensor, dtype: DataType) -> Tensor:
    return view(x if x.dim == 1 else reshape(x, [-1]), dtype=dtype)


@also_spelt(self="input")
def pack(input: Tensor) -> Tensor:
    return _flat_bytes_as(input, DataType.DT_UINT8)


@also_spelt(self="input", dstDataType="dtype")
def unpack(input: Tensor, dtype: DataType) -> Tensor:
    return _flat_bytes_as(input, dtype)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    return wrap(vector("triu", read(input), diagonal))


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    return wrap(vector("tril", read(input), diagonal))
