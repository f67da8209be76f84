"""Convolution, as a matrix product whose rows are places and whose columns are taps of channels."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cubesim import Value, notice

from .._context import call, context, open_trace
from .._enums import ConvReLuType, DataType, check_member, dtype_name
from .._memory import copied_to_workspace
from .._numbers import integers
from .._tensor import Tensor, read, wrap
from ..error import FeError
from ._values import replaced, without_axes


class _Axis(NamedTuple):
    """A window slides in this way along one axis of the image."""

    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    def outputs(self, extent: int) -> int:
        reach = self.dilation * (self.taps - 1)
        return max(0, (self.before + extent + self.after - reach - 1) // self.stride + 1)

    def steps(self, extent: int) -> int:
        """So many strides cover the padded axis."""
        return -(-(self.before + extent + self.after) // self.stride)


def _axes(
    taps: Sequence[int], strides: Sequence[int], paddings: Sequence[int], dilations: Sequence[int]
) -> list[_Axis]:
    def checked(name: str, given: Sequence[int], count: int, least: int) -> list[int]:
        plain = integers(given, name)
        if len(plain) != count or min(plain) < least:
            raise FeError(f"conv: {name} is {plain}, but needs {count} numbers of {least} or more")
        return plain

    strides = checked("strides", strides, len(taps), 1)
    dilations = checked("dilations", dilations, len(taps), 1)
    paddings = checked("paddings", paddings, 2 * len(taps), 0)
    return list(map(_Axis, taps, strides, dilations, paddings[::2], paddings[1::2]))


def _epilogue(params: Mapping[str, Any], channels: int) -> tuple[Value | None, bool]:
    """Gives the bias, and whether to clamp at 0."""
    given = {key: x for key, x in params.items() if not (isinstance(x, Tensor) and x.is_empty())}
    bias, relu_type = given.pop("bias_tensor", None), given.pop("relu_type", ConvReLuType.NO_RELU)
    for key, value in given.items():
        if value:
            raise FeError(f"conv's extend_params takes bias_tensor and relu_type, not '{key}'")
    check_member("relu_type", relu_type, ConvReLuType)
    if bias is not None and bias.shape != [channels]:
        raise FeError(f"conv: bias_tensor is {bias.shape}, but must be [{channels}]")
    return None if bias is None else read(bias), relu_type is ConvReLuType.RELU


def _channels_last(x: Value) -> Value:
    moved: Value = call("permute", call("view", x, x.valid), [0, *range(2, len(x.shape)), 1])
    return moved


def _phase(image: Value, axes: Sequence[_Axis], phases: Sequence[int]) -> Value:
    """Gives one row for each stride's place in the padded image, from `phases` into that stride."""
    for at, (axis, phase) in enumerate(zip(axes, phases, strict=True), start=1):
        extent = image.shape[at]
        steps = axis.steps(extent)
        if axis.before:
            zeros = call("full", replaced(image.shape, at, axis.before), 0, image.dtype)
            image = call("cat", [zeros, image], at)
        image = call("pad", image, replaced(image.shape, at, steps * axis.stride))
        split = call("reshape", image, replaced(image.shape, at, steps, axis.stride))
        offsets = replaced([0] * len(split.shape), at + 1, phase)
        chosen = call("view", split, replaced(split.shape, at + 1, 1), offsets)
        image = without_axes(chosen, [at + 1])
    rows: Value = call("reshape", copied_to_workspace(image), [-1, image.shape[-1]])
    return rows


def _taps(image: Value, axes: Sequence[_Axis], grid: Sequence[int]) -> list[tuple[Value, int]]:
    """Each tap sees consecutive rows of one phase. This gives that phase and the first row."""
    rows_of: dict[tuple[int, ...], Value] = {}
    taps = []
    for tap in itertools.product(*(range(axis.taps) for axis in axes)):
        places = (divmod(i * axis.dilation, axis.stride) for i, axis in zip(tap, axes, strict=True))
        shifts, phases = zip(*places, strict=True)
        if phases not in rows_of:
            rows_of[phases] = _phase(image, axes, phases)
        first_row = sum(shift * math.prod(grid[at + 1 :]) for at, shift in enumerate(shifts))
        taps.append((rows_of[phases], first_row))
    return taps


def _slid(
    x: Value,
    weight: Value,
    axes: Sequence[_Axis],
    groups: int,
    bias: Value | None,
    relu: bool,
    dtype: str,
) -> Value:
    """Gives [batch, channels, steps...], of which each axis starts with its outputs."""
    batch, (filters, channels) = x.valid[0], weight.valid[:2]
    grid = list(map(_Axis.steps, axes, x.valid[2:]))
    taps = _taps(_channels_last(x), axes, grid)
    row_count = batch * math.prod(grid) - taps[-1][1]
    matrix, width = call("reshape", _channels_last(weight), [filters, -1]), filters // groups

    def of_group(group: int) -> Any:
        seen = [
            call("view", rows, [row_count, channels], [i, group * channels]) for rows, i in taps
        ]
        own = call("view", matrix, [width, matrix.shape[1]], [group * width, 0])
        own_bias = None if bias is None else call("view", bias, [width], [group * width])
        a = call("cat", seen, 1)
        return call("matmul", a, own, dtype, trans_b=True, bias=own_bias, relu=relu)

    products = call("cat", list(map(of_group, range(groups))), 1)
    every_place = call("pad", products, [batch * math.prod(grid), filters])
    image = call("reshape", every_place, [batch, *grid, filters])
    slid: Value = call("permute", image, [0, len(grid) + 1, *range(1, len(grid) + 1)])
    return slid


def _check_operands(x: Value, weight: Value, groups: int) -> None:
    shapes = f"conv of {list(x.shape)} and {list(weight.shape)}"
    if len(x.shape) != len(weight.shape) or not 3 <= len(x.shape) <= 5:
        raise FeError(f"{shapes}: both need the same number of axes, from 3 to 5")
    if groups < 1 or weight.shape[0] % groups or x.shape[1] != weight.shape[1] * groups:
        raise FeError(
            f"{shapes}: with groups={groups}, these must be [batch, groups * c, ...] and "
            "[groups * n, c, ...]"
        )
    cut_by_padding = x.valid[1] != x.shape[1] or weight.valid[1:] != weight.shape[1:]
    if cut_by_padding or (groups > 1 and weight.valid != weight.shape):
        raise FeError(f"{shapes}: a view must keep all input channels, all taps and whole groups")


def conv(
    input_conv: Tensor,
    weight: Tensor,
    out_dtype: DataType,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    *,
    groups: int = 1,
    transposed: bool = False,
    output_paddings: Sequence[int] | None = None,
    extend_params: Mapping[str, Any] | None = None,
) -> Tensor:
    """`paddings` has two numbers for each axis. They surround the valid part of the image."""
    if transposed:
        raise FeError("conv with transposed=True is not supported: PyPTO refuses it")
    x, filters, dtype = read(input_conv), read(weight), dtype_name(out_dtype)
    _check_operands(x, filters, groups)
    axes = _axes(filters.shape[2:], strides, paddings, dilations)
    bias, relu = _epilogue(extend_params or {}, filters.shape[0])
    shape, valid = (
        [image[0], kernel[0], *map(_Axis.outputs, axes, image[2:])]
        for image, kernel in ((x.shape, filters.shape), (x.valid, filters.valid))
    )
    if 0 in shape:
        raise FeError(f"conv: the window of {list(filters.shape)} does not fit in {list(x.shape)}")
    notice(
        "cubesim computes conv as copies and a matrix product in tiles of its own choice, so the "
        "values are right but the time is not a device's"
    )
    outer = context.scope
    context.scope = outer._replace(vec_tile=None)
    try:
        if 0 in valid or 0 in x.valid:
            return wrap(call("full", shape, 0, dtype, [0] * len(shape)))
        open_trace().state_cube_tile(None)
        slid = _slid(x, filters, axes, int(groups), bias, relu, dtype)
        return wrap(call("view", call("view", slid, valid), shape))
    finally:
        context.scope = outer
