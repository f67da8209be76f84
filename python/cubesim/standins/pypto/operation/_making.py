"""Tensors that are made on the core."""

import math
from collections.abc import Sequence
from typing import Any

from .._enums import DataType, dtype_name
from .._numbers import Number, integers, number
from .._tensor import Tensor, wrap
from ..error import FeError
from ._values import vector


def full(
    size: Sequence[int],
    fill_value: Number,
    dtype: DataType,
    *,
    valid_shape: Sequence[int] | None = None,
) -> Tensor:
    valid = integers(valid_shape, "valid_shape") if valid_shape else None
    return wrap(
        vector("full", integers(size, "size"), number(fill_value), dtype_name(dtype), valid)
    )


def _filled(size: Sequence[Any], value: int, dtype: DataType | None) -> Tensor:
    is_one_list = len(size) == 1 and isinstance(size[0], Sequence)
    return full(size[0] if is_one_list else size, value, dtype or DataType.DT_FP32)


def zeros(*size: int | Sequence[int], dtype: DataType | None = None) -> Tensor:
    return _filled(size, 0, dtype)


def ones(*size: int | Sequence[int], dtype: DataType | None = None) -> Tensor:
    return _filled(size, 1, dtype)


def arange(start: float = 0, end: float | None = None, step: float = 1) -> Tensor:
    """As in Python, a lone bound is the end. The result is fp32 if any argument is a float."""
    start, end, step = map(number, (0, start, step) if end is None else (start, end, step))
    count = math.ceil((end - start) / step) if step else 0
    if count < 1:
        raise FeError(f"arange from {start} to {end} in steps of {step} has no elements")
    dtype = "fp32" if isinstance(start + end + step, float) else "int32"
    return wrap(vector("arange", count, dtype, start=start, step=step))
