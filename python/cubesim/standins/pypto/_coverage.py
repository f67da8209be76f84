"""Finds what a launch left unwritten. That is legal, but it explains most failed comparisons."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy


class Store(NamedTuple):
    shape: tuple[int, ...]  # The store saw its destination in this shape.
    offsets: Sequence[int]
    extents: Sequence[int]


# None stands for a store by indices, which may have written anything.
Stores = Mapping[str, Sequence[Store | None]]


def _first_gap(stores: Sequence[Store], shape: tuple[int, ...]) -> tuple[int, list[int]] | None:
    """Gives the number of unwritten elements and the first, on a grid cut at the stores' edges."""
    starts = numpy.array([store.offsets for store in stores])
    stops = starts + numpy.array([store.extents for store in stores])
    bounds = numpy.clip([starts, stops], 0, shape)
    edges = [numpy.union1d(bounds[:, :, axis], [0, length]) for axis, length in enumerate(shape)]
    is_unwritten = numpy.ones([len(along) - 1 for along in edges], bool)
    cells = [along.searchsorted(bounds[:, :, axis].T) for axis, along in enumerate(edges)]
    for box in zip(*cells, strict=True):
        is_unwritten[tuple(slice(*ends) for ends in box)] = False
    if not is_unwritten.any():
        return None
    sizes = functools.reduce(numpy.multiply.outer, map(numpy.diff, edges))
    first = numpy.unravel_index(is_unwritten.argmax(), is_unwritten.shape)
    position = [int(along[cell]) for along, cell in zip(edges, first, strict=True)]
    return int(sizes[is_unwritten].sum()), position


def describe_gaps(kernel: str, stores_of: Stores, untouched: Sequence[str]) -> Iterator[str]:
    """Passes over a tensor that was stored by indices, or in several shapes."""
    for name in untouched:
        yield (
            f"the last launch of {kernel} neither read nor wrote '{name}'; if it is an output, "
            f"note that `{name} = v` only rebinds the name, and `{name}[:] = v` stores"
        )
    for name, stores in stores_of.items():
        plain = [x for x in stores if x and len(x.shape) == len(x.offsets) == len(x.extents)]
        if len(plain) < len(stores) or len({store.shape for store in plain}) != 1:
            continue
        shape = plain[0].shape
        if gap := _first_gap(plain, shape):
            yield (
                f"the last launch of {kernel} never wrote {gap[0]:,} of the {math.prod(shape):,} "
                f"elements of '{name}' {list(shape)}, the first at {gap[1]}; if it should have, "
                "check its offsets, and that its loops reach the tail"
            )
