"""The numbers that a kernel gives to operations, as operands or as extents."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

from ._enums import DataType
from .error import FeError

# From here on, a number rounds to an infinity in fp32.
_FP32_OVERFLOW = 2.0**128 - 2.0**103


class Element:
    """A number with a dtype."""

    def __init__(self, dtype: DataType, value: float) -> None:
        self.dtype = dtype
        is_integer = "INT" in dtype.name or dtype is DataType.DT_BOOL
        self.value: float = int(value) if is_integer else float(value)

    def __repr__(self) -> str:
        return f"Element({self.dtype}, {self.value})"


Number = float | Element


def number(given: object) -> float:
    """Gives a plain int or float. Models write minus infinity as `-sys.float_info.max`."""
    if isinstance(given, Element):
        given = given.value
    if isinstance(given, float):
        return math.copysign(math.inf, given) if abs(given) >= _FP32_OVERFLOW else float(given)
    if isinstance(given, (int, numbers.Integral)):
        return int(given)
    if isinstance(given, numbers.Real):
        return float(given)
    raise FeError(f"a {type_name(given)} stands where a pypto.Tensor or a number is needed")


def integers(given: Iterable[Any], what: str) -> list[int]:
    """Gives plain ints, whose arithmetic is Python's."""
    try:
        return [item.__index__() for item in given]
    except (AttributeError, TypeError):
        raise FeError(f"{what} must be a list of integers, not {given!r}") from None


def type_name(given: object) -> str:
    kind = type(given)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"
