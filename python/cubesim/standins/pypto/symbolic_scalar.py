"""The integers that steer a kernel.

On a device they are unknown until the kernel runs. Here each call is traced with all of them known,
so a scalar is an `int` whose arithmetic follows C.
"""

import builtins
import contextlib
import numbers
import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from .error import FeError


def _quotient(a: int, b: int) -> int:
    """Divides toward zero."""
    if not b:
        raise FeError(f"the scalar {a} is divided by zero")
    magnitude = int.__abs__(a) // int.__abs__(b)
    return magnitude if int.__lt__(a, 0) == int.__lt__(b, 0) else -magnitude


def _remainder(a: int, b: int) -> int:
    return int(a) - _quotient(a, b) * int(b)


def _operator(compute: Callable[[int, int], int], *, compares: bool = False) -> Callable[..., Any]:
    def method(self: "SymbolicScalar", other: object) -> Any:
        if not isinstance(other, int):
            if isinstance(other, numbers.Integral):
                other = int(other)
            elif isinstance(other, numbers.Real) and not compares:
                raise FeError(f"a symbolic scalar is an integer, and cannot meet the float {other}")
            else:
                return NotImplemented
        is_immediate = self.IS_IMMEDIATE and getattr(other, "IS_IMMEDIATE", True)
        return int.__new__(SymbolicScalar if is_immediate else Expression, compute(self, other))

    return method


class SymbolicScalar(int):
    """This class itself holds a constant. Its subclasses hold what a device learns as it runs."""

    IS_IMMEDIATE: ClassVar[bool] = True

    def __new__(cls, value: int | str = 0, named_value: int | None = None) -> "SymbolicScalar":
        if isinstance(value, str):
            # PyPTO carries variables round a loop by name, so a name means the caller's variable.
            known = sys._getframe(1).f_locals.get(value) if named_value is None else named_value
            return int.__new__(Symbol, known if isinstance(known, int) else 0)
        if isinstance(value, SymbolicScalar) and cls is SymbolicScalar:
            return value
        if not isinstance(value, numbers.Integral):
            raise FeError(f"a symbolic scalar is made of an integer or a name, not {value!r}")
        return int.__new__(cls, value)

    __add__ = __radd__ = _operator(int.__add__)
    __sub__ = _operator(int.__sub__)
    __rsub__ = _operator(int.__rsub__)
    __mul__ = __rmul__ = _operator(int.__mul__)
    __truediv__ = __floordiv__ = _operator(_quotient)
    __rtruediv__ = __rfloordiv__ = _operator(lambda b, a: _quotient(a, b))
    __mod__ = _operator(_remainder)
    __rmod__ = _operator(lambda b, a: _remainder(a, b))

    __and__ = __rand__ = _operator(lambda a, b: bool(a and b))
    __or__ = __ror__ = _operator(lambda a, b: bool(a or b))

    __eq__ = _operator(int.__eq__, compares=True)
    __ne__ = _operator(int.__ne__, compares=True)
    __lt__ = _operator(int.__lt__, compares=True)
    __le__ = _operator(int.__le__, compares=True)
    __gt__ = _operator(int.__gt__, compares=True)
    __ge__ = _operator(int.__ge__, compares=True)
    __hash__ = int.__hash__

    min = _operator(lambda a, b: b if int.__lt__(b, a) else a)
    max = _operator(lambda a, b: b if int.__gt__(b, a) else a)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> "SymbolicScalar":
        return self

    def __invert__(self) -> Any:
        return self == 0

    def concrete(self) -> int:
        return int(self)

    def is_immediate(self) -> bool:
        return self.IS_IMMEDIATE

    is_concrete = is_immediate

    def is_symbol(self) -> bool:
        return isinstance(self, Symbol)

    def is_expression(self) -> bool:
        return isinstance(self, Expression)

    def simplify(self) -> "SymbolicScalar":
        return self

    def as_variable(self) -> None:
        """This is a hint to PyPTO's code generator."""

    @staticmethod
    def tenary(condition: int, if_true: int, if_false: int) -> "SymbolicScalar":
        return Expression(if_true if condition else if_false)


class Symbol(SymbolicScalar):
    IS_IMMEDIATE = False


class Expression(SymbolicScalar):
    IS_IMMEDIATE = False


SymInt = int | SymbolicScalar


def _of_two_scalars(name: str) -> Callable[[int, int], SymbolicScalar]:
    def choose(*operands: int, **named: object) -> SymbolicScalar:
        if named or [isinstance(x, numbers.Integral) for x in operands] != [True, True]:
            raise FeError(
                f"pypto.{name} takes two integers; for tensors, use {name}imum or a{name}"
            )
        return SymbolicScalar(getattr(SymbolicScalar(operands[0]), name)(operands[1]))

    return choose


scalar_min, scalar_max = _of_two_scalars("min"), _of_two_scalars("max")


def ceildiv(a: int, b: int) -> int:
    return (a + b - 1) // b


def _keeping_scalars(builtin: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **named: Any) -> Any:
        chosen = builtin(*args, **named)
        if type(chosen) is int and any(isinstance(arg, SymbolicScalar) for arg in args):
            return Expression(chosen)
        return chosen

    return choose


@contextlib.contextmanager
def builtins_keep_scalars() -> Iterator[None]:
    """In a kernel, the built-in `min` and `max` give a scalar if they were given one.

    Python's own may pick the plain `int`, whose `/` is another operation and which has no `.min`.
    """
    plain = {"min": builtins.min, "max": builtins.max}
    vars(builtins).update({name: _keeping_scalars(builtin) for name, builtin in plain.items()})
    try:
        yield
    finally:
        vars(builtins).update(plain)
