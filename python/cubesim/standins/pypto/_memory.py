"""When a handle is memory that can be written, and when it is a variable that is only rebound."""

import math
from collections.abc import Sequence

from cubesim import Value, caller_site

from ._context import call
from ._coverage import Store
from ._tensor import (
    Contents,
    Memory,
    Tensor,
    contents_of,
    holding,
    new_workspace,
    read,
    symbolic_extents,
)


def _whole_view(x: Value) -> Value:
    """A view keeps what a tensor holds at this moment."""
    view: Value = call("view", x, x.shape)
    return view


def copied_to_workspace(x: Value) -> Value:
    workspace: Value = call("tensor", x.dtype, x.shape)
    call("assemble", x, [0] * len(x.shape), workspace)
    return workspace


def writable(x: Tensor) -> Contents:
    """A computed value moves to workspace first, and its in-place reshapes move with it."""
    held = contents_of(x)
    if held.memory is None:
        memory = Memory(copied_to_workspace(held.value))
        if held.part_of:
            held.trace.unread_copies[memory.value] = held.part_of, caller_site()
        for twin in held.twins or (held,):
            shape, valid = twin.value.shape, twin.value.valid
            twin.value = call("alias", memory.value, shape)
            twin.memory, twin.wide, twin.twins = memory, None, None
            twin.valid = None if valid == shape else valid
    return held


def as_part_of(source: Tensor, part: Tensor) -> Tensor:
    """Notes which argument a view or a reshape shows, since a store to it does not reach that."""
    held = contents_of(source)
    contents_of(part).part_of = held.memory.argument_name if held.memory else held.part_of
    return part


def _note(into: Contents, store: Store | None) -> None:
    if into.memory and into.memory.argument_name:
        into.trace.stores[into.memory.argument_name].append(store)


def writable_by_indices(x: Tensor) -> Value:
    into = writable(x)
    _note(into, None)
    return into.value


def updated(x: Tensor) -> Tensor:
    """Gives the result of an op that changed x in place."""
    result = holding(contents_of(x))
    result.is_update = True
    return result


def alias(x: Tensor, shape: Sequence[int], plain_shape: Sequence[int]) -> Tensor:
    """Gives another name for x, which is memory."""
    held = contents_of(x)
    if 0 in plain_shape and 0 in x.shape:
        return holding(new_workspace(x, shape))
    value = call("alias", held.value, plain_shape)
    extents = symbolic_extents(shape, value.shape)
    result = holding(Contents(held.trace, value, held.format, extents, memory=held.memory))
    result.stores_moves = True
    x.stores_moves |= held.memory is not None and held.memory.argument_name is None
    return result


def make_twins(original: Tensor, reshaped: Tensor) -> None:
    first, second = contents_of(original), contents_of(reshaped)
    first.twins = second.twins = first.twins or [first]
    second.twins.append(second)


def store(source: Tensor, offsets: Sequence[int], destination: Tensor, add: bool = False) -> None:
    value, into = read(source), writable(destination)
    held = contents_of(source)
    is_there = held.memory is into.memory and value.shape == into.value.shape
    _note(into, Store(into.value.shape, offsets, value.valid))
    if is_there and not add and not any(offsets):
        return
    if held.columns and held.memory is None and len(offsets) == len(value.shape):
        for index, column in enumerate(held.columns):
            place = [offsets[0], offsets[1] + index, *offsets[2:]]
            call("assemble", column, place, into.value, add=add)
    else:
        call("assemble", value, offsets, into.value, add=add)
    if into.valid is not None and all(value.valid):
        ends = (offset + extent for offset, extent in zip(offsets, value.valid, strict=False))
        into.valid = tuple(map(min, into.value.shape, map(max, into.valid, ends)))


def _store_whole(source: Tensor, into: Contents) -> None:
    """Shapes may differ where the bytes agree."""
    if contents_of(source).memory is into.memory:
        return
    value, memory = read(source), into.value
    lines_up = len(value.shape) == len(memory.shape) and value.valid != value.shape
    is_reshaped = value.shape != memory.shape and math.prod(value.shape) == math.prod(memory.shape)
    if is_reshaped and not lines_up:
        memory = call("alias", memory, value.shape)
    origin = [0] * len(memory.shape)
    call("assemble", value, origin, memory)
    _note(into, Store(memory.shape, origin, value.valid))


def move(destination: Tensor, source: Tensor) -> None:
    """Stores into an argument or an alias. Any other handle is made to hold what `source` does."""
    held = contents_of(source)
    if destination.stores_moves:
        _store_whole(source, contents_of(destination))
    elif source.is_update or source is destination:
        destination.contents, destination.is_update = held, source.is_update
    else:
        value = held.value if held.memory is None else _whole_view(read(source))
        destination.contents = Contents(
            held.trace, value, held.format, held.extents, held.wide, held.instance
        )
        destination.is_update = False
