"""Gives `Tensor` its operators and methods. They are the operations, which need the class first."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from cubesim import notice

from . import _unsupported
from . import operation as op
from ._enums import DataType
from ._indexing import get_item, set_item
from ._memory import move
from ._numbers import Number
from ._tensor import Tensor
from .error import FeError
from .operation._elementwise import widening

# Each of these methods is the function of that name, with the tensor first.
_FUNCTIONS = """
    abs neg add sub mul div fmod remainder hypot prelu gcd maximum minimum greater axpy_ matmul
    unsqueeze view clone permute transpose expand_clone pad fillpad triu tril
    exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal relu sin cos sinh cosh tanh asinh
    acosh erfc sign signbit ceil floor trunc round logical_not sigmoid
    softmax sum amax amin argmax argmin var cumsum cumprod topk
    gather gathermask scatter scatter_ scatter_update index_add index_add_
"""
_UNSUPPORTED = "sort32 mrgsort quant_mx"

# Users reach for these names of PyTorch's.
_INSTEAD = {
    **dict.fromkeys(("to", "float", "half", "bfloat16", "int"), "pypto.cast(x, dtype)"),
    **dict.fromkeys(("T", "t", "mT"), "pypto.transpose, or matmul's a_trans and b_trans"),
    **dict.fromkeys(("max", "min"), "amax and amin, or maximum and minimum"),
    "size": "x.shape",
    "ndim": "x.dim",
    "mean": "sum, and divide",
    "squeeze": "reshape",
    "expand": "expand_clone",
    "clamp": "pypto.clip",
    "cat": "pypto.concat",
    "stack": "pypto.unsqueeze and concat",
    "silu": "x * pypto.sigmoid(x)",
    "gelu": "x * 0.5 * (1 + pypto.erf(x * 0.5**0.5))",
    "logical_or": "logical_not of the logical_and of two logical_nots",
    "masked_fill": "pypto.where",
    "square": "x * x",
    "empty": "pypto.tensor(shape, dtype)",
    **dict.fromkeys(("mm", "bmm", "dot"), "pypto.matmul"),
}


def _product(a: Tensor, b: Tensor) -> Tensor:
    return op.matmul(a, b, DataType.DT_INT32 if b.dtype is DataType.DT_INT8 else b.dtype)


def _equality(compare: Callable[[Tensor, Any], Tensor]) -> Callable[[Tensor, object], Any]:
    """Python also asks whether a tensor equals None or a string, and that is no operation."""
    return lambda a, b: NotImplemented if b is None or isinstance(b, str) else compare(a, b)


def _reshape(
    x: Tensor,
    shape: Sequence[int],
    valid_shape: Sequence[int] | None = None,
    *,
    inplace: bool = False,
) -> Tensor:
    return op.reshape(x, shape, None if inplace else valid_shape, inplace=inplace)


def _moving_result(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(x: Tensor, *args: Any, **named: Any) -> Tensor:
        move(x, function(x, *args, **named))
        return x

    return method


def _filled(x: Tensor, value: Number) -> Tensor:
    return op.full(x.shape, value, x.dtype)


def _failing(name: str) -> Callable[..., None]:
    def method(*args: object, **named: object) -> None:
        raise FeError(f"the method .{name} always fails in PyPTO; call pypto.{name}")

    return method


def _missing(x: Tensor, name: str) -> NoReturn:
    instead = _INSTEAD.get(name, f"pypto.{name}" if name in op.__all__ else None)
    advice = f"; use {instead}" if instead else ""
    raise AttributeError(f"a pypto.Tensor has no '{name}'{advice}", name=name, obj=x)


def missing_function(name: str, known: Iterable[str]) -> AttributeError:
    near = [f"pypto.{x}" for x in difflib.get_close_matches(name, known, n=1, cutoff=0.75)]
    instead = _INSTEAD.get(name.removeprefix("reduce_"), "".join(near))
    if name.removeprefix("reduce_") in op.__all__:
        instead = f"pypto.{name.removeprefix('reduce_')}"
    return AttributeError(f"pypto has no '{name}'" + (f"; use {instead}" if instead else ""))


def _truth(x: Tensor) -> bool:
    """Programs may write `if bias:`, so only the truth of a condition is surely a mistake."""
    if x.dtype is DataType.DT_BOOL and x.contents and not x.contents.memory:
        notice(
            "a tensor is always true to Python's if, and, or, min and max, whatever it holds; "
            "use pypto.where, logical_and, minimum or maximum"
        )
    return True


def _no_operator(symbol: str, instead: str) -> Callable[..., NoReturn]:
    def refuse(*operands: object) -> NoReturn:
        raise FeError(f"PyPTO has no {symbol} of tensors; use {instead}")

    return refuse


def _given_to_torch(cls: type, /, function: object, *args: object, **named: object) -> NoReturn:
    name = getattr(function, "__name__", function)
    raise FeError(f"PyTorch's {name} was given a pypto.Tensor; a kernel computes only with pypto")


_OTHERS: dict[str, Any] = {
    "__add__": lambda a, b: widening("+", a, b),
    "__radd__": op.add,
    "__sub__": lambda a, b: widening("-", a, b),
    "__rsub__": lambda x, c: op.neg(x - c),
    "__mul__": lambda a, b: widening("*", a, b),
    "__rmul__": op.mul,
    "__truediv__": op.div,
    "__rtruediv__": lambda x, c: op.reciprocal(x) * c,
    "__floordiv__": lambda a, b: op.floor(a / b),
    "__rfloordiv__": lambda x, c: op.floor(op.div(c, x)),
    "__mod__": op.remainder,
    "__rmod__": lambda x, c: op.remainder(c, x),
    "__pow__": op.pow,
    "__rpow__": lambda x, c: op.pow(c, x),
    "__neg__": op.neg,
    "__pos__": lambda x: x,
    "__and__": _no_operator("&", "pypto.logical_and or bitwise_and"),
    "__or__": _no_operator("|", "pypto.bitwise_or"),
    "__invert__": _no_operator("~", "pypto.logical_not or bitwise_not"),
    "__matmul__": _product,
    "__lt__": op.lt,
    "__le__": op.le,
    "__gt__": op.gt,
    "__ge__": op.ge,
    "__eq__": _equality(op.eq),
    "__ne__": _equality(op.ne),
    "__getitem__": get_item,
    "__setitem__": set_item,
    "__getattr__": _missing,
    "__bool__": _truth,
    "__torch_function__": classmethod(_given_to_torch),
    "move": lambda self, other: move(self, other),
    "assemble": lambda self, input, offsets: op.assemble(input, offsets, self),
    "reshape": _reshape,
    "fill_": _moving_result(_filled),
    "triu_": _moving_result(op.triu),
    "tril_": _moving_result(op.tril),
    "where": _failing("where"),
    "lrelu": _failing("lrelu"),
}


def install() -> None:
    methods = {name: getattr(op, name) for name in _FUNCTIONS.split()}
    methods |= {name: getattr(_unsupported, name) for name in _UNSUPPORTED.split()}
    for name, method in (methods | _OTHERS).items():
        setattr(Tensor, name, method)
