"""Reductions, scans and sorts, and the normalisations that are made of them."""

import math
from collections.abc import Callable, Sequence

from .._context import call, check_vec_tile
from .._enums import FLOATS, TopKAlgo, check_member
from .._numbers import integers
from .._tensor import Tensor, read, wrap
from .._unsupported import NEEDS_950
from ..error import FeError
from ._elementwise import exp, in_fp32, sqrt
from ._values import (
    also_spelt,
    arithmetic,
    as_dtype,
    axis_of,
    dtype_of,
    replaced,
    vector,
    with_valid,
    without_axes,
)


def _kept_or_dropped(reduced: Tensor, dims: Sequence[int], keepdim: bool) -> Tensor:
    if keepdim:
        return reduced
    return wrap(without_axes(read(reduced), [axis_of(reduced.dim, dim) for dim in dims]))


def _reduction(op: str) -> Callable[..., Tensor]:
    @also_spelt(self="input")
    def reduce(input: Tensor, dim: int, keepdim: bool = False) -> Tensor:
        return _kept_or_dropped(arithmetic(op, input, axis=dim), [dim], keepdim)

    return reduce


def _search(op: str) -> Callable[..., Tensor]:
    def search(input: Tensor, dim: int = -1, keepdim: bool = False) -> Tensor:
        return _kept_or_dropped(wrap(vector(op, read(input), dim)), [dim], keepdim)

    return search


sum, prod = _reduction("sum"), _reduction("prod")
amax, amin = _reduction("amax"), _reduction("amin")
argmax, argmin = _search("argmax"), _search("argmin")


def softmax(input: Tensor, dim: int) -> Tensor:
    def normalised(x: Tensor) -> Tensor:
        weights = exp(x - amax(x, dim, keepdim=True))
        return weights / sum(weights, dim, keepdim=True)

    return in_fp32(normalised, input)


def rms_norm(input: Tensor, gamma: Tensor | None = None, epsilon: float = 1e-6) -> Tensor:
    def normalised(x: Tensor) -> Tensor:
        mean_square = sum(x * x * (1 / read(x).shape[-1]), -1, keepdim=True)
        unit = x / sqrt(mean_square + epsilon)
        return unit if gamma is None else unit * as_dtype(gamma, "fp32")

    return in_fp32(normalised, input)


def var(
    input: Tensor,
    dim: int | Sequence[int] | None = None,
    correction: float = 1,
    keepdim: bool = False,
) -> Tensor:
    """With no `dim`, it takes in every axis."""
    valid = read(input).valid
    dims = [dim] if isinstance(dim, int) else integers(dim or range(len(valid)), "dim")
    axes = sorted({axis_of(len(valid), dim) for dim in dims}, reverse=True)
    count = math.prod(valid[axis] for axis in axes)

    def total(x: Tensor) -> Tensor:
        for axis in axes:
            x = sum(x, axis, keepdim=True)
        return x

    def variance(x: Tensor) -> Tensor:
        deviation = x - total(x) / count
        return total(deviation * deviation) / max(0, count - correction)

    return _kept_or_dropped(in_fp32(variance, input), axes, keepdim)


def cumsum(input: Tensor, dim: int) -> Tensor:
    """Integers are summed in int32, and give int64."""
    if dtype_of(input) in FLOATS:
        return arithmetic("cumsum", input, axis=dim)
    return as_dtype(arithmetic("cumsum", as_dtype(input, "int32"), axis=dim), "int64")


def cumprod(input: Tensor, dim: int) -> Tensor:
    return arithmetic("cumprod", input, axis=dim)


def topk(
    input: Tensor,
    k: int,
    dim: int | None = None,
    largest: bool = True,
    algo: TopKAlgo = TopKAlgo.MERGE_SORT,
) -> list[Tensor]:
    """Gives values and indices. All k places are valid, though fewer elements may have competed."""
    check_member("algo", algo, TopKAlgo)
    if algo is TopKAlgo.RADIX_SELECT:
        raise FeError(f"TopKAlgo.RADIX_SELECT is not supported: {NEEDS_950}")
    x = read(input)
    axis = axis_of(len(x.shape), -1 if dim is None else dim)
    check_vec_tile(len(x.shape))
    best = call("topk", x, k, largest=bool(largest), axis=axis)
    return [wrap(with_valid(part, replaced(part.valid, axis, int(k)))) for part in best]


def argsort(input: Tensor, dim: int | None = None, descending: bool = False) -> Tensor:
    return wrap(vector("argsort", read(input), descending=bool(descending), axis=dim))
