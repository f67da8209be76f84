"""Conversion between dtypes, and the quantisation that is made of it."""

from .._enums import CastMode, DataType, SaturationMode, check_member, dtype_name
from .._tensor import Tensor, read, wrap
from ._elementwise import ceil, copysign, floor, round, trunc
from ._moving import unsqueeze
from ._values import as_dtype, dtype_of, vector

_MODE_NAMES = {
    CastMode.CAST_NONE: None,
    CastMode.CAST_RINT: "rint",
    CastMode.CAST_ROUND: "round",
    CastMode.CAST_FLOOR: "floor",
    CastMode.CAST_CEIL: "ceil",
    CastMode.CAST_TRUNC: "trunc",
    CastMode.CAST_ODD: "odd",
}

# Adding 0.5 itself would carry this fp32 up to 1.
_JUST_UNDER_HALF = 0.5 - 2.0**-25

_TO_WHOLE_NUMBERS = {
    "rint": round,
    "round": lambda x: trunc(x + copysign(_JUST_UNDER_HALF, x)),
    "floor": floor,
    "ceil": ceil,
    "trunc": trunc,
    "odd": round,
}


def cast(
    input: Tensor,
    dtype: DataType,
    mode: CastMode = CastMode.CAST_NONE,
    satmode: SaturationMode = SaturationMode.OFF,
) -> Tensor:
    """A pair of dtypes that lacks the mode takes its default. fp32 to fp32 gives whole numbers."""
    check_member("mode", mode, CastMode)
    check_member("satmode", satmode, SaturationMode)
    x, rounding = read(input), _MODE_NAMES[mode]
    pair = x.dtype, dtype_name(dtype)
    if pair[0] == pair[1]:
        return _TO_WHOLE_NUMBERS[rounding](input) if rounding and x.dtype == "fp32" else input
    if pair == ("int32", "fp16") or (rounding == "odd" and pair != ("fp32", "fp16")):
        rounding = None
    saturate = True if satmode is SaturationMode.ON else None
    return wrap(vector("cast", x, pair[1], mode=rounding, saturate=saturate))


def _along(factors: Tensor, x: Tensor, axis: int) -> Tensor:
    """The factors lack the axis of x that they serve."""
    wide = as_dtype(factors, "fp32")
    return unsqueeze(wide, axis) if factors.dim < x.dim else wide


def quantize(
    input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None
) -> Tensor:
    scaled = input * _along(scale, input, axis)
    if zero_points is not None:
        scaled = scaled + _along(zero_points, input, axis)
    # The chip reaches one byte only from fp16.
    whole = cast(scaled, DataType.DT_INT32, CastMode.CAST_RINT, SaturationMode.ON)
    half = cast(whole, DataType.DT_FP16, satmode=SaturationMode.ON)
    return cast(half, otype, satmode=SaturationMode.ON)


def dequantize(
    input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None
) -> Tensor:
    x = as_dtype(as_dtype(input, "fp16") if dtype_of(input) == "int8" else input, "fp32")
    if zero_points is not None:
        x = x - _along(zero_points, input, axis)
    return cast(x * _along(scale, input, axis), otype)
