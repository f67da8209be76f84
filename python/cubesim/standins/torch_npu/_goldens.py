"""The few PyTorch calls that goldens need to behave as on a device, or to be quick on a CPU."""

import functools
from collections.abc import Callable
from typing import Any

import numpy
import torch
from numpy.typing import NDArray

Function = Callable[..., Any]

_PRODUCTS = {
    torch.matmul,
    torch.mm,
    torch.bmm,
    torch.Tensor.matmul,
    torch.Tensor.__matmul__,
    torch.Tensor.mm,
    torch.Tensor.bmm,
}

_NARROW_FLOATS = (torch.float16, torch.bfloat16)

# A product of more terms would take the host seconds in the cube's order, and is left to BLAS.
_MOST_ORDERED_TERMS = 2**30
_CACHED_TERMS = 2**16


def _largest_magnitude(x: torch.Tensor) -> int:
    return max(-int(x.min()), int(x.max())) if x.numel() else 0


def exact_integer_product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Gives a·b in int64, by way of the narrowest float that holds every partial sum."""
    bound = _largest_magnitude(a) * _largest_magnitude(b) * a.shape[-1]
    carrier = torch.float32 if bound < 2**24 else torch.float64 if bound < 2**53 else torch.int64
    return torch.matmul(a.to(carrier), b.to(carrier)).to(torch.int64)


def _by_k(x: torch.Tensor, rank: int, k_axis: int) -> NDArray[numpy.float32]:
    """Puts k first, in NumPy, whose calls cost far less than PyTorch's."""
    return x[(None,) * (rank - x.dim())].movedim(k_axis, 0).float().contiguous().numpy()


def _product_in_cube_order(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Adds the terms one by one in ascending k, as the cube does.

    On a device, a golden's product runs on the same cube as the kernel's. So some goldens allow
    less than a last place of bf16, which a sum in another order would cross.
    """
    rank = max(a.dim(), b.dim())
    columns, rows = _by_k(a, rank, -1)[..., :, None], _by_k(b, rank, -2)[..., None, :]
    with numpy.errstate(all="ignore"):
        total = columns[0] * rows[0]
        step = max(1, _CACHED_TERMS // total.size)
        for k in range(1, len(rows), step):
            for term in columns[k : k + step] * rows[k : k + step]:
                total += term
    return torch.from_numpy(total).to(a.dtype)


def _can_follow_cube(a: torch.Tensor, b: torch.Tensor) -> bool:
    is_tracked = a.requires_grad or b.requires_grad
    if a.dtype != b.dtype or a.dtype not in (*_NARROW_FLOATS, torch.float32) or is_tracked:
        return False
    if min(a.dim(), b.dim()) < 2 or a.shape[-1] != b.shape[-2]:
        return False
    return 0 < max(a.numel() * b.shape[-1], b.numel() * a.shape[-2]) <= _MOST_ORDERED_TERMS


def _product(function: Function, on_device: bool, *args: Any, **kwargs: Any) -> Any:
    """Many CPUs have no quick product of narrow floats or of integers."""
    if len(args) == 2 and not kwargs and all(isinstance(x, torch.Tensor) for x in args):
        a, b = args
        if on_device and _can_follow_cube(a, b):
            return _product_in_cube_order(a, b)
        if a.dtype == b.dtype and a.dtype in _NARROW_FLOATS:
            return function(a.float(), b.float()).to(a.dtype)
        if a.dtype == b.dtype and a.dtype in (torch.int8, torch.int16, torch.int32) and a.dim():
            return exact_integer_product(a, b).to(a.dtype)
    return function(*args, **kwargs)


def _topk(
    input: torch.Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    axis: int | None = None,
) -> Any:
    """The device's result is always sorted, with the lower index first among equals."""
    dim = dim if axis is None else axis
    order = torch.sort(input, dim=dim, descending=largest, stable=True)
    values, indices = (part.narrow(dim, 0, k).contiguous() for part in order)
    return torch.return_types.topk((values, indices))


def _drawn(draw: Function, *size: Any, dtype: torch.dtype | None = None, **kwargs: Any) -> Any:
    """The device accepts an integer dtype, and truncates."""
    if dtype is None or dtype.is_floating_point or dtype.is_complex:
        return draw(*size, dtype=dtype, **kwargs)
    return draw(*size, **kwargs).to(dtype)


_ON_DEVICE: dict[object, Function] = {
    torch.topk: _topk,
    torch.Tensor.topk: _topk,
    torch.rand: functools.partial(_drawn, torch.rand),
    torch.randn: functools.partial(_drawn, torch.randn),
}


def replacement(function: Function, on_device: bool) -> Function:
    """Gives what to call in place of `function`, which is nearly always the function itself."""
    if function in _PRODUCTS:
        return functools.partial(_product, function, on_device)
    return _ON_DEVICE.get(function, function) if on_device else function
