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

from cubesim import notice

from ._context import context
from .error import FeError


def _quotient(a: int, b: int) -> int:
    """Divides toward zero."""
    if not b:
        raise FeError(f"the scalar {a} is divided by zero")
    magnitude = int.__abs__(a) // int.__abs__(b)
    return magnitude if int.__lt__(a, 0) == int.__lt__(b, 0) else -magnitude


def _quotient_of_plain(b: int, a: int) -> int:
    """Whoever writes `1 / n` wants a fraction."""
    if a == 1 and int(b) > 1:
        notice("1 / n is 0 where n is a symbolic scalar, as in C; divide the tensor by n instead")
    return _quotient(a, b)


def _remainder(a: int, b: int) -> int:
    return int(a) - _quotient(a, b) * int(b)


def _operator(compute: Callable[[int, int], int], *, compares: bool = False) -> Callable[..., Any]:
    def method(self: "SymbolicScalar", other: object) -> Any:
        if not isinstance(other, int):
            if isinstance(other, NamedExtent):
                return NotImplemented
            if isinstance(other, numbers.Integral):
                other = int(other)
            elif isinstance(other, numbers.Real) and not compares:
                raise FeError(f"a symbolic scalar is an integer, and cannot meet the float {other}")
            else:
                return NotImplemented
        is_immediate = self.IS_IMMEDIATE and getattr(other, "IS_IMMEDIATE", True)
        return int.__new__(SymbolicScalar if is_immediate else Expression, compute(self, other))

    return method


class Scalar:
    """These are the questions that any scalar answers, whether or not it has a value yet."""

    IS_IMMEDIATE: ClassVar[bool] = False

    def current(self) -> "SymbolicScalar":
        """Gives its value in the kernel that is being traced."""
        raise NotImplementedError

    def concrete(self) -> int:
        return int(self.current())

    def is_immediate(self) -> bool:
        return self.IS_IMMEDIATE

    is_concrete = is_immediate

    def is_symbol(self) -> bool:
        return isinstance(self, Symbol)

    def is_expression(self) -> bool:
        return not (self.IS_IMMEDIATE or self.is_symbol())

    def simplify(self) -> "Scalar":
        return self

    def as_variable(self) -> None:
        """This is a hint to PyPTO's code generator."""


class SymbolicScalar(int, Scalar):
    """This class itself holds a constant. Its subclasses hold what a device learns as it runs."""

    IS_IMMEDIATE: ClassVar[bool] = True

    def __new__(cls, value: Any = 0, named_value: int | None = None) -> Any:
        if isinstance(value, str):
            # PyPTO carries variables round a loop by name, so a name means the caller's variable.
            known = sys._getframe(1).f_locals.get(value) if named_value is None else named_value
            if isinstance(known, int):
                return int.__new__(Symbol, known)
            if context.trace is None or value in context.trace.named_extents:
                return named_extent(value)
            return int.__new__(Symbol, 0)
        if isinstance(value, NamedExtent):
            value = value.current()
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
    __rtruediv__ = _operator(_quotient_of_plain)
    __rfloordiv__ = _operator(lambda b, a: _quotient(a, b))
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

    def __ceil__(self) -> int:
        notice("`/` of a symbolic scalar has rounded down before math.ceil; use pypto.ceildiv")
        return int(self)

    def current(self) -> "SymbolicScalar":
        return self

    @staticmethod
    def tenary(condition: int, if_true: int, if_false: int) -> "SymbolicScalar":
        return int.__new__(Expression, if_true if condition else if_false)


class Symbol(SymbolicScalar):
    IS_IMMEDIATE = False


class Expression(SymbolicScalar):
    IS_IMMEDIATE = False


class NamedExtent(Scalar):
    """A name that is declared outside any kernel, or arithmetic on one.

    It is no `int`, since each call of a kernel gives it a value: the extent of the axis that an
    annotation marks with it.
    """

    def __init__(self, evaluate: Callable[[], SymbolicScalar], name: str | None = None) -> None:
        self._evaluate = evaluate
        self.name = name

    def current(self) -> SymbolicScalar:
        return self._evaluate()

    def is_symbol(self) -> bool:
        return self.name is not None

    def __index__(self) -> int:
        return self.concrete()

    def __bool__(self) -> bool:
        return bool(self.concrete())

    def __repr__(self) -> str:
        return self.name or "DYNAMIC"


def _deferred(name: str) -> Callable[..., Any]:
    """Gives the method of that name, which waits for a kernel if none is being traced."""

    def method(self: NamedExtent, *others: Any) -> Any:
        if not all(isinstance(other, numbers.Real) for other in others):
            return NotImplemented

        def evaluate() -> Any:
            values = (x.current() if isinstance(x, NamedExtent) else x for x in others)
            return getattr(self.current(), name)(*values)

        return evaluate() if context.trace else NamedExtent(evaluate)

    return method


_OPERATORS = """
    add radd sub rsub mul rmul truediv rtruediv floordiv rfloordiv mod rmod and rand or ror
    eq ne lt le gt ge neg pos invert
"""
for _name in ("min", "max", *(f"__{word}__" for word in _OPERATORS.split())):
    setattr(NamedExtent, _name, _deferred(_name))
numbers.Integral.register(NamedExtent)


def named_extent(name: str) -> NamedExtent:
    def evaluate() -> SymbolicScalar:
        extents = context.trace.named_extents.get(name) if context.trace else None
        if not extents:
            raise FeError(
                f"the dynamic extent '{name}' has a value only within a kernel that has it in the "
                "shape of a parameter"
            )
        if len(set(extents)) > 1:
            notice(f"the axes that are named '{name}' have extents {extents}; it takes the first")
        return int.__new__(Symbol, extents[0])

    return NamedExtent(evaluate, name)


SymInt = int | SymbolicScalar


def _of_two_scalars(name: str) -> Callable[[int, int], SymbolicScalar]:
    def choose(*operands: int, **named: object) -> Any:
        if named or [isinstance(x, numbers.Integral) for x in operands] != [True, True]:
            raise FeError(
                f"pypto.{name} takes two integers; for tensors, use {name}imum or a{name}"
            )
        first, second = operands
        if isinstance(second, NamedExtent):
            first, second = second, first
        return getattr(first if isinstance(first, Scalar) else SymbolicScalar(first), name)(second)

    return choose


scalar_min, scalar_max = _of_two_scalars("min"), _of_two_scalars("max")


def ceildiv(a: int, b: int) -> int:
    return (a + b - 1) // b


def _keeping_scalars(builtin: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **named: Any) -> Any:
        chosen = builtin(*args, **named)
        if isinstance(chosen, NamedExtent):
            return chosen.current()
        if type(chosen) is int and any(isinstance(arg, Scalar) for arg in args):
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
