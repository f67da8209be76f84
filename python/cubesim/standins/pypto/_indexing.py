"""What `x[key]` reads and what `x[key] = value` writes."""

import numbers
from typing import Any, NamedTuple

from cubesim import notice

from ._context import call
from ._memory import move, store
from ._numbers import integers, number, type_name
from ._tensor import Tensor, read, wrap
from .error import FeError
from .operation import gather, reshape, scatter, view
from .symbolic_scalar import Expression, SymbolicScalar

_WHOLE = slice(None)


class _Range(NamedTuple):
    """A key chooses this along one axis. A bound that it leaves out is None."""

    start: int | None
    stop: int | None
    keeps_axis: bool = True


def _position(item: Any, extent: int) -> int:
    """Only a plain int counts from the end, since a device cannot know a scalar's sign early."""
    if isinstance(item, bool) or not isinstance(item, (int, numbers.Integral)):
        raise FeError(f"a tensor is indexed by integers, slices and `...`, not a {type_name(item)}")
    position = int(item)
    return position + extent if position < 0 and not isinstance(item, SymbolicScalar) else position


def _range(item: Any, extent: int) -> _Range:
    if not isinstance(item, slice):
        position = _position(item, extent)
        return _Range(position, position + 1, keeps_axis=False)
    if item.step not in (None, 1):
        raise FeError("a slice of a tensor cannot have a step; gathermask keeps every 2nd or 4th")
    start, stop = (None if x is None else _position(x, extent) for x in (item.start, item.stop))
    return _Range(start, stop)


def _ranges(key: Any, shape: list[int]) -> list[_Range]:
    items = list(key) if isinstance(key, tuple) else [key]
    if any(item is None for item in items):
        raise FeError("None cannot add an axis to a tensor; use unsqueeze, or keepdim=True")
    dots = [place for place, item in enumerate(items) if item is Ellipsis]
    missing = len(shape) - len(items) + len(dots)
    if len(dots) > 1 or missing < 0:
        raise FeError(
            f"a tensor of {len(shape)} axes takes that many indices, or fewer and one ..."
        )
    place = dots[0] if dots else len(items)
    items[place : place + 1] = [_WHOLE] * missing
    return list(map(_range, items, shape))


def _is_whole(key: Any) -> bool:
    items = key if isinstance(key, tuple) else (key,)
    return all(
        item is Ellipsis
        or (isinstance(item, slice) and item.start is item.stop is item.step is None)
        for item in items
    )


def _is_gather(key: Any) -> bool:
    return isinstance(key, slice) and isinstance(key.stop, Tensor)


def get_item(x: Tensor, key: Any, *, valid_shape: list[int] | None = None) -> Any:
    if _is_whole(key):
        return x
    if _is_gather(key):
        return gather(x, key.start, key.stop)
    shape = integers(x.shape, "a tensor's shape")
    ranges = _ranges(key, shape)
    offsets = [along.start or 0 for along in ranges]
    if not any(along.keeps_axis for along in ranges):
        return int.__new__(Expression, call("at", read(x), offsets))

    stops = [
        n if along.stop is None else along.stop for along, n in zip(ranges, shape, strict=True)
    ]
    extents = [stop - start for start, stop in zip(offsets, stops, strict=True)]
    window = view(x, extents, offsets, valid_shape=valid_shape)
    kept = [extent for extent, along in zip(extents, ranges, strict=True) if along.keeps_axis]
    return window if len(kept) == len(extents) else reshape(window, kept)


def _offset(along: _Range, extent: int) -> int:
    """A store starts at `start`, and is as long as the value."""
    if along.start is not None or along.stop is None:
        return along.start or 0
    if along.stop != extent:
        notice(
            "PyPTO stores to a slice that has only a stop at that stop minus the destination's "
            "extent; to store from the first element, write 0:stop"
        )
    return along.stop - extent


def _with_axes_of(ranges: list[_Range], value: Tensor) -> Tensor:
    """The value gains the axes that the key names by integers."""
    if value.dim != sum(along.keeps_axis for along in ranges) or value.dim == len(ranges):
        return value
    x = read(value)
    shape, valid = (
        [next(extents) if along.keeps_axis else 1 for along in ranges]
        for extents in (iter(x.shape), iter(x.valid))
    )
    return reshape(value, shape, valid_shape=valid)


def set_item(x: Tensor, key: Any, value: Any) -> None:
    if _is_whole(key):
        move(x, value)
        return
    if _is_gather(key):
        notice("PyPTO drops the result of `x[dim:index] = value`; use scatter_ to change x")
        scatter(x, key.start, key.stop, value)
        return
    shape = integers(x.shape, "a tensor's shape")
    ranges = _ranges(key, shape)
    if not isinstance(value, Tensor):
        if any(along.keeps_axis for along in ranges):
            raise FeError("a slice is assigned a tensor; make one with pypto.full")
        value = wrap(call("full", [1] * len(shape), number(value), read(x).dtype))
    store(_with_axes_of(ranges, value), list(map(_offset, ranges, shape)), x)
