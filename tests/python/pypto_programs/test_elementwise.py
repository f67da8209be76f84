"""Elementwise operations, operators and casts."""

import operator
import sys

import pytest

torch = pytest.importorskip("torch")
pypto = pytest.importorskip("pypto")

F = torch.nn.functional
FLOATS = [torch.float32, torch.float16, torch.bfloat16]
ANY_NUMBER = """abs neg ceil floor trunc round sign exp exp2 expm1 sin cos tan atan sinh cosh tanh
    asinh erf erfc sigmoid relu reciprocal"""
POSITIVE = "log log2 log10 log1p sqrt rsqrt"
WITHIN_ONE = "asin acos atanh"


def integers(low, high, *shape, dtype=torch.int32):
    return torch.randint(low, high, shape, dtype=dtype)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [(name, -4, 4) for name in ANY_NUMBER.split()]
    + [(name, 0.1, 50) for name in POSITIVE.split()]
    + [(name, -0.95, 0.95) for name in WITHIN_ONE.split()]
    + [("acosh", 1, 50)],
)
def test_functions_of_one_operand(check, name, low, high):
    for dtype in FLOATS:
        x = torch.empty(5, 19).uniform_(low, high).to(dtype)
        expected = getattr(torch, name)(x.float()).to(dtype)
        check(getattr(pypto, name), x, expected=expected, close=True)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "sub",
        "mul",
        "div",
        "maximum",
        "minimum",
        "fmod",
        "remainder",
        "hypot",
        "copysign",
        "atan2",
    ],
)
def test_functions_of_two_operands_broadcast(check, name):
    for dtype in FLOATS:
        a, b = torch.randn(3, 5, 19).to(dtype), (torch.rand(5, 1) + 0.5).to(dtype)
        expected = getattr(torch, name)(a.float(), b.float()).to(dtype)
        check(getattr(pypto, name), a, b, expected=expected, close=True)


@pytest.mark.parametrize(
    "name",
    ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge", "eq", "ne"],
)
def test_operators_take_a_number_on_either_side(check, name):
    apply, x = getattr(operator, name), integers(1, 9, 5, 19).float() / 2
    check(lambda t: apply(t, 1.5), x, expected=apply(x, 1.5), close=True)
    check(lambda t: apply(2.5, t), x, expected=apply(2.5, x), close=True)


@pytest.mark.parametrize(
    ("ours", "golden"),
    [
        (pypto.add, torch.add),
        (pypto.mul, torch.mul),
        (pypto.div, torch.div),
        (pypto.remainder, torch.remainder),
        (pypto.gcd, torch.gcd),
        (pypto.bitwise_and, torch.bitwise_and),
        (pypto.bitwise_or, torch.bitwise_or),
        (pypto.bitwise_xor, torch.bitwise_xor),
        (pypto.bitwise_left_shift, torch.bitwise_left_shift),
        (pypto.bitwise_right_shift, torch.bitwise_right_shift),
        (pypto.floor_div, torch.floor_divide),
        (pypto.ceil_div, lambda a, b: -(-a // b)),
    ],
)
def test_integers(check, ours, golden):
    a, b = integers(-30000, 30000, 5, 19, dtype=torch.int16), integers(1, 9, 5, 19).short()
    check(ours, a, b, expected=golden(a, b))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_chain_of_narrow_floats_is_rounded_once(check, dtype):
    a, b, c = (torch.randn(5, 19).to(dtype) for _ in range(3))
    once = (a.float() * b.float() + c.float() - a.float()).to(dtype)
    assert not torch.equal(once, a * b + c - a)
    check(lambda a, b, c: a * b + c - a, a, b, c, expected=once)


def test_a_number_continues_a_chain_of_bf16_and_ends_one_of_fp16(check):
    a, b = torch.randn(5, 19).bfloat16(), torch.randn(5, 19).bfloat16()
    once = ((a.float() * b.float()) * 0.3).bfloat16()
    check(lambda a, b: a * b * 0.3, a, b, expected=once)
    check(lambda a, b: a * b + 1.0, a.half(), b.half(), expected=a.half() * b.half() + 1.0)


def test_a_chain_is_rounded_at_a_written_cast_and_between_instances(check):
    a, b = torch.randn(5, 19).bfloat16(), torch.randn(5, 19).bfloat16()
    check(lambda a, b: pypto.cast(a * b, pypto.DT_FP32), a, b, expected=(a * b).float())

    def running(a, b, **unroll):
        for _ in pypto.loop(2, **unroll):
            a = a * b
        return a

    check(running, a, b, expected=a * b * b)
    once = (a.float() * b.float() * b.float()).bfloat16()
    check(lambda a, b: running(a, b, unroll_list=[2]), a, b, expected=once)


@pytest.mark.parametrize("exponent", [0, 0.5, 2, 3, -1.5])
def test_powers_by_a_number(check, exponent):
    x = torch.rand(5, 19).half() + 0.5
    check(lambda t: pypto.pow(t, exponent), x, expected=(x.float() ** exponent).half(), close=True)


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        (torch.int32, torch.int32, torch.int32),
        (torch.int32, torch.bfloat16, torch.bfloat16),
        (torch.float16, torch.bfloat16, torch.float32),
        (torch.float16, torch.float32, torch.float32),
    ],
)
def test_pow_promotes(check, first, second, result):
    a, b = integers(1, 5, 5, 19), integers(0, 4, 5, 19)
    check(pypto.pow, a.to(first), b.to(second), expected=(a**b).to(result), close=True)


def test_short_compositions(check):
    x, y, slopes = torch.randn(3, 5, 19), torch.randn(3, 5, 19), torch.rand(5)
    check(lambda t: pypto.clip(t, -0.5, 0.25), x, expected=x.clamp(-0.5, 0.25))
    check(lambda t, u: pypto.clip(t, max=u), x, y, expected=x.clamp(max=y))
    check(lambda t: pypto.lrelu(t, 0.2), x, expected=F.leaky_relu(x, 0.2))
    check(pypto.prelu, x, slopes, expected=F.prelu(x, slopes))
    check(pypto.expand_exp_dif, x, y, expected=(x - y).exp(), close=True)
    check(pypto.cbrt, x, expected=x.sign() * x.abs() ** (1 / 3), close=True)
    check(lambda t: pypto.round(t, 1), x, expected=x.round(decimals=1), close=True)
    check(lambda t, u: (t + 0).axpy_(u, 0.5), x, y.half(), expected=x + 0.5 * y.half().float())
    two = pypto.Element(pypto.DT_FP32, 2)
    check(lambda t: pypto.pypto_impl.ScalarDivS(t, two, True), x, expected=2 / x, close=True)


def test_conditions_are_bool(check):
    x = torch.tensor([[0.0, -0.0, 1.5, -2, float("inf"), float("nan")]])
    for name in ("isfinite", "isnan", "signbit", "logical_not"):
        check(getattr(pypto, name), x, expected=getattr(torch, name)(x))
    other = torch.tensor([[1, 1, 0, 1, 1, 0]], dtype=torch.int8)
    check(pypto.logical_and, x, other, expected=torch.logical_and(x, other))


def test_where_takes_its_dtype_from_a_tensor_or_an_element(check):
    x, half = torch.randn(5, 19), pypto.Element(pypto.DT_FP16, 3)
    masked = torch.where(x > 0, x, -torch.inf)
    check(lambda t: pypto.where(t > 0, t, -sys.float_info.max), x, expected=masked)
    check(lambda t: pypto.where(t > 0, 1, 2), x, expected=torch.where(x > 0, 1.0, 2.0))
    check(lambda t: pypto.where(t > 0, half, 2), x, expected=torch.where(x > 0, 3, 2).half())


def test_where_masks_the_padding_of_a_shorter_choice(check):
    x, keep = torch.randn(4, 16), (torch.arange(16) < 10).expand(4, 16).contiguous()

    def body(t, mask):
        return pypto.where(mask, pypto.view(t, [4, 16], [0, 0], valid_shape=[4, 10]) * 2, -1.0)

    check(body, x, keep, expected=torch.where(keep, x * 2, -1))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("RINT", [-2, -2, 0, 0, 2, 3]),
        ("ROUND", [-3, -2, 0, 1, 3, 3]),
        ("FLOOR", [-3, -2, 0, 0, 2, 2]),
        ("CEIL", [-2, -1, 1, 1, 3, 3]),
        ("TRUNC", [-2, -1, 0, 0, 2, 2]),
    ],
)
@pytest.mark.parametrize("dtype", [torch.int32, torch.float32])
def test_cast_modes(check, mode, expected, dtype):
    x = torch.tensor([-2.5, -1.5, 0.5 - 2**-25, 0.5, 2.5, 2.75])
    target = pypto.DT_INT32 if dtype == torch.int32 else pypto.DT_FP32
    rounding = pypto.CastMode[f"CAST_{mode}"]
    check(
        lambda t: pypto.cast(t, target, rounding), x, expected=torch.tensor(expected, dtype=dtype)
    )


def test_a_cast_keeps_low_bits_unless_it_saturates(check):
    x, on = torch.tensor([70000, -70000, 5], dtype=torch.int32), pypto.SaturationMode.ON
    check(lambda t: pypto.cast(t, pypto.DT_INT16), x, expected=x.short())
    clamped = x.clamp(-32768, 32767).short()
    check(lambda t: pypto.cast(t, pypto.DT_INT16, satmode=on), x, expected=clamped)


@pytest.mark.parametrize("axis", [-1, -2])
def test_quantisation(check, axis):
    x, scale, zero = torch.randn(8, 8) * 50, torch.rand(8) + 1, integers(100, 150, 8).float()
    x[0, 0] = 1e9
    s, z = scale.unsqueeze(axis), zero.unsqueeze(axis)
    signed = (x * s).round().clamp(-128, 127).char()
    check(lambda t, s: pypto.quantize(t, s, pypto.DT_INT8, axis), x, scale, expected=signed)
    unsigned = (x * s + z).round().clamp(0, 255).byte()
    check(
        lambda t, s, z: pypto.quantize(t, s, pypto.DT_UINT8, axis, z),
        *(x, scale, zero),
        expected=unsigned,
    )
    check(
        lambda t, s, z: pypto.dequantize(t, s, pypto.DT_FP32, axis, z),
        *(signed, scale, zero),
        expected=(signed - z) * s,
    )
