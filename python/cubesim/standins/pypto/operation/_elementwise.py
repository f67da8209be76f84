"""Elementwise operations. `precision_type` changes nothing on the Atlas A2."""

from collections.abc import Callable

from cubesim import Value

from .._context import call
from .._enums import FLOATS, LogBaseType, PrecisionType, check_member, dtype_name
from .._memory import move
from .._numbers import Element, Number, number
from .._tensor import Tensor, read, wrap
from ..error import FeError
from ._values import (
    BF16,
    NARROW_FLOATS,
    Operand,
    also_spelt,
    arithmetic,
    as_dtype,
    converted,
    dtype_of,
    value_or_number,
    vector,
    with_valid,
)

Precision = PrecisionType | None

_any_first_name = also_spelt(self="input", a="input", x="input")


def _check_precision(given: object) -> None:
    if given is not None:
        check_member("precision_type", given, PrecisionType)


# Arithmetic


def widening(op: str, a: Operand, b: Operand) -> Tensor:
    """PyPTO takes these through fp32 for fp16 too, but only if both operands are tensors."""
    are_tensors = isinstance(a, Tensor) and isinstance(b, Tensor)
    return arithmetic(op, a, b, widens=NARROW_FLOATS if are_tensors else BF16)


def _scaled(x: Operand, alpha: Number) -> Operand:
    if alpha == 1:
        return x
    return mul(x, alpha) if isinstance(x, Tensor) else number(x) * number(alpha)


@also_spelt(input_tensor="input")
def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    return widening("+", input, _scaled(other, alpha))


@also_spelt(input_tensor="input")
def sub(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    return widening("-", input, _scaled(other, alpha))


@also_spelt(input_tensor="input")
def mul(input: Operand, other: Operand) -> Tensor:
    return widening("*", input, other)


@also_spelt(a="input")
def neg(input: Tensor) -> Tensor:
    return mul(input, -1)


def _as_float(x: Operand) -> Operand:
    return as_dtype(x, "fp32") if isinstance(x, Tensor) and read(x).dtype not in FLOATS else x


def div(input: Operand, other: Operand, precision_type: Precision = None) -> Tensor:
    """Integers give fp32."""
    _check_precision(precision_type)
    return arithmetic("/", _as_float(input), _as_float(other))


@also_spelt(a="input")
def reciprocal(input: Tensor, precision_type: Precision = None) -> Tensor:
    _check_precision(precision_type)
    return arithmetic("reciprocal", _as_float(input))


def fmod(input: Operand, other: Operand, precision_type: Precision = None) -> Tensor:
    _check_precision(precision_type)
    return widening("fmod", input, other)


def remainder(input: Operand, other: Operand, precision_type: Precision = None) -> Tensor:
    _check_precision(precision_type)
    return arithmetic("remainder", input, other)


def axpy_(y: Tensor, x: Tensor, alpha: Number = 1.0) -> Tensor:
    move(y, arithmetic("multiply_add", as_dtype(x, dtype_of(y)), alpha, y))
    return y


# Ops that are cubesim's own but for their names


def _of_one(op: str) -> Callable[..., Tensor]:
    @_any_first_name
    def apply(input: Tensor, precision_type: Precision = None) -> Tensor:
        _check_precision(precision_type)
        return arithmetic(op, input)

    return apply


def _of_two(op: str) -> Callable[[Operand, Operand], Tensor]:
    @also_spelt(self="input", input1="input", input2="other", first="input", second="other")
    def apply(input: Operand, other: Operand) -> Tensor:
        return arithmetic(op, input, other)

    return apply


abs, sign = _of_one("abs"), _of_one("sign")
ceil, floor, trunc = _of_one("ceil"), _of_one("floor"), _of_one("trunc")
sqrt, cbrt = _of_one("sqrt"), _of_one("cbrt")
exp, exp2, expm1 = _of_one("exp"), _of_one("exp2"), _of_one("expm1")
log2, log10, log1p = _of_one("log2"), _of_one("log10"), _of_one("log1p")
sin, cos, tan = _of_one("sin"), _of_one("cos"), _of_one("tan")
asin, acos, atan = _of_one("asin"), _of_one("acos"), _of_one("atan")
sinh, cosh, tanh = _of_one("sinh"), _of_one("cosh"), _of_one("tanh")
asinh, acosh, atanh = _of_one("asinh"), _of_one("acosh"), _of_one("atanh")
erf, erfc = _of_one("erf"), _of_one("erfc")
maximum, minimum = _of_two("maximum"), _of_two("minimum")
floor_div, ceil_div, gcd = _of_two("floor_div"), _of_two("ceil_div"), _of_two("gcd")
hypot, copysign = _of_two("hypot"), _of_two("copysign")
bitwise_and, bitwise_or = _of_two("bitwise_and"), _of_two("bitwise_or")
bitwise_xor, bitwise_not = _of_two("bitwise_xor"), _of_one("bitwise_not")
bitwise_left_shift, bitwise_right_shift = _of_two("shift_left"), _of_two("shift_right")


def atan2(y: Tensor, x: Tensor) -> Tensor:
    return arithmetic("atan2", y, x)


def round(input: Tensor, decimals: int = 0) -> Tensor:
    return arithmetic("round", input, decimals=decimals)


# Compositions


def in_fp32(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return as_dtype(function(as_dtype(x, "fp32")), dtype_of(x))


def _full_like(x: Tensor, value: float) -> Tensor:
    like = read(x)
    return wrap(vector("full", like.shape, value, like.dtype, like.valid))


def log(
    input: Tensor, base: LogBaseType | Precision = None, precision_type: Precision = None
) -> Tensor:
    """The precision may also come second, with no base."""
    _check_precision(precision_type)
    if base in (LogBaseType.LOG_2, LogBaseType.LOG_10):
        return log2(input) if base is LogBaseType.LOG_2 else log10(input)
    if not isinstance(base, LogBaseType | PrecisionType | None):
        raise FeError(f"{base!r} is not a pypto.LogBaseType or a pypto.PrecisionType")
    return in_fp32(lambda x: arithmetic("ln", x), input)


def rsqrt(input: Tensor, precision_type: Precision = None) -> Tensor:
    _check_precision(precision_type)
    return in_fp32(lambda x: _full_like(x, 1) / sqrt(x), input)


def sigmoid(input: Tensor) -> Tensor:
    return in_fp32(lambda x: _full_like(x, 1) / (exp(x * -1) + 1), input)


def expand_exp_dif(input: Tensor, other: Tensor) -> Tensor:
    return exp(input - other)


def clip(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    raised = input if min is None else maximum(input, min)
    return raised if max is None else minimum(raised, max)


@also_spelt(a="input")
def relu(input: Tensor) -> Tensor:
    return maximum(input, 0)


@also_spelt(other="input")
def lrelu(input: Tensor, negative_slope: Number = 0.01) -> Tensor:
    slope = number(negative_slope)
    if not 0 <= slope < float("inf"):
        raise FeError(f"negative_slope is {slope}, but must be finite and not negative")
    return where(ge(input, 0), input, input * slope)


@also_spelt(self="input")
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """There is one slope for each index of axis 1."""
    slopes = read(weight)
    later = (1,) * (input.dim - 2)
    along_axis_1 = wrap(call("reshape", slopes, slopes.shape + later, slopes.valid + later))
    return where(ge(input, 0), input, input * along_axis_1)


_POWERS: dict[float, Callable[[Tensor], Tensor]] = {
    0: lambda x: _full_like(x, 1),
    0.5: sqrt,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
}


def _promoted(dtypes: set[str]) -> str:
    floats = dtypes & FLOATS
    if len(dtypes) == 1 or len(floats) == 1:
        return next(iter(floats or dtypes))
    return "fp32" if floats else "int32"


@also_spelt(base="input")
def pow(input: Operand, other: Operand, precision_type: Precision = None) -> Tensor:
    """This is the one operation that promotes its operands."""
    _check_precision(precision_type)
    if isinstance(input, Tensor) and isinstance(other, Tensor):
        dtype = _promoted({dtype_of(input), dtype_of(other)})
        return arithmetic("pow", as_dtype(input, dtype), as_dtype(other, dtype))
    constant = number(other if isinstance(input, Tensor) else input)
    if isinstance(constant, float):
        input, other = _as_float(input), _as_float(other)
    if isinstance(input, Tensor) and constant in _POWERS and dtype_of(input) in FLOATS:
        return in_fp32(_POWERS[constant], input)
    return arithmetic("pow", input, other)


# Conditions


def _condition(op: str, *operands: Operand) -> Tensor:
    return wrap(converted(vector(op, *map(value_or_number, operands)), "bool"))


def _test_of_one(op: str) -> Callable[[Tensor], Tensor]:
    return _any_first_name(lambda input: _condition(op, input))


def _test_of_two(op: str) -> Callable[[Operand, Operand], Tensor]:
    return lambda input, other: _condition(op, input, other)


lt, le, eq = _test_of_two("lt"), _test_of_two("le"), _test_of_two("eq")
gt, ge, ne = _test_of_two("gt"), _test_of_two("ge"), _test_of_two("ne")
greater = gt
isfinite, isnan, signbit = _test_of_one("isfinite"), _test_of_one("isnan"), _test_of_one("signbit")
logical_not, logical_and = _test_of_one("logical_not"), _test_of_two("logical_and")


def _covering(choice: Value | float, mask: Value) -> Value | float:
    """The condition decides what is valid, so that it can mask the padding of a shorter choice."""
    if not isinstance(choice, Value) or len(choice.shape) != len(mask.shape):
        return choice
    axes = zip(choice.shape, choice.valid, mask.shape, mask.valid, strict=True)
    valid = [max(own, masked) if length == across else own for length, own, across, masked in axes]
    return with_valid(choice, valid)


def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    """Of two bare numbers, the result is fp32."""
    mask = read(condition)
    choices = [_covering(value_or_number(choice), mask) for choice in (input, other)]
    typed = [x.dtype for x in (input, other) if isinstance(x, Tensor)]
    typed += [x.dtype for x in (input, other) if isinstance(x, Element)]
    chosen = vector("where", mask, *choices)
    return wrap(converted(chosen, dtype_name(typed[0]) if typed else "fp32"))
