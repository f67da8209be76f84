"""Operations that are driven by indices, which may be computed. One out of range is a fault."""

from collections.abc import Sequence

from cubesim import Value

from .._context import call
from .._enums import ScatterMode
from .._memory import copied_to_workspace, move, updated, writable_by_indices
from .._numbers import Number, number
from .._tensor import Tensor, read, wrap
from ..error import FeError
from ._values import (
    Operand,
    also_spelt,
    axis_of,
    converted,
    replaced,
    value_or_number,
    vector,
    with_valid,
    without_axes,
)

_REDUCTIONS = {ScatterMode.NONE: None, ScatterMode.ADD: "add", ScatterMode.MULTIPLY: "multiply"}

# Each pattern of `gathermask` keeps x[..., first::step].
_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4)}
_PATTERN_OF_ALL = 7

# PyPTO takes these as indices too, where cubesim's ops do not.
_OTHER_INDICES = ("int8", "uint8", "uint16", "uint32", "uint64")


def _indices(index: Tensor) -> Value:
    x = read(index)
    return converted(x, "int32") if x.dtype in _OTHER_INDICES else x


# Reading


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return wrap(vector("gather", read(input), dim, _indices(index)))


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return wrap(call("copy", call("index_select", read(input), dim, _indices(index))))


@also_spelt(self="input")
def gathermask(input: Tensor, pattern_mode: int) -> Tensor:
    if pattern_mode == _PATTERN_OF_ALL:
        return wrap(vector("copy", read(input)))
    if pattern_mode not in _PATTERNS:
        raise FeError(f"pattern_mode is {pattern_mode}, but must be from 1 to {_PATTERN_OF_ALL}")
    return wrap(vector("compact", read(input), *_PATTERNS[pattern_mode]))


def one_hot(input: Tensor, num_classes: int) -> Tensor:
    return wrap(call("one_hot", _indices(input), num_classes, "int64"))


def _paged_rows(cache: Value, indices: Tensor, block_table: Tensor, block_size: int) -> Value:
    row, table = read(indices), read(block_table)
    if len(cache.shape) != 2 or row.shape[:-1] != (1,):
        raise FeError(
            f"a paged gather takes a source of [slots, d] and indices of [1, k], not "
            f"{list(cache.shape)} and {list(row.shape)}"
        )
    tokens = without_axes(row, [0])
    rows: Value = call("index_select", cache, 0, tokens, block_table=table, block_size=block_size)
    return rows


def gather_in_ub(
    param: Tensor, indices: Tensor, block_table: Tensor, block_size: int, axis: int
) -> Tensor:
    """Gives the rows of a paged cache. A view of it gives only the origin and the columns."""
    if axis not in (-2, 0):
        raise FeError(f"gather_in_ub chooses rows, so its axis must be -2, not {axis}")
    return wrap(vector("copy", _paged_rows(read(param), indices, block_table, block_size)))


def gather_in_l1(
    src: Tensor,
    indices: Tensor,
    block_table: Tensor,
    block_size: int,
    size: int,
    is_b_matrix: bool,
    is_trans: bool,
) -> Tensor:
    """The compiler sees from the product how the rows are used, and so needs neither flag."""
    cache = read(src)
    columns = call("view", cache, [*cache.shape[:-1], size])
    return wrap(_paged_rows(columns, indices, block_table, block_size))


# Writing


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Operand, *, reduce: str | ScatterMode | None = None
) -> Tensor:
    how = _REDUCTIONS[reduce] if isinstance(reduce, ScatterMode) else reduce
    operands = read(input), dim, _indices(index), value_or_number(src)
    return wrap(vector("scatter_elements", *operands, reduce=how))


def scatter_(
    input: Tensor, dim: int, index: Tensor, src: Operand, *, reduce: str | ScatterMode | None = None
) -> Tensor:
    move(input, scatter(input, dim, index, src, reduce=reduce))
    return input


def _slots_and_rows(slots: Value, rows: Value) -> tuple[Value, Value]:
    """Gives slots as [b, s] and rows as [b, s, ...], both cut to what has a slot and a row."""
    if len(slots.shape) != 2 or len(rows.shape) not in (2, 4):
        raise FeError(
            "scatter_update takes an index of [b, s] and a src of [b * s, d] or [b, s, 1, d], not "
            f"{list(slots.shape)} and {list(rows.shape)}"
        )
    if len(rows.shape) == 4:
        both = list(map(min, slots.valid, rows.valid))
        return with_valid(slots, both), with_valid(rows, [*both, *rows.valid[2:]])
    (batch, length), (row_count, columns) = slots.shape, rows.valid
    both = list(map(min, slots.valid, (-(-row_count // length), row_count)))
    grouped = call("reshape", rows, [batch, length, rows.shape[1]], [*both, columns])
    return with_valid(slots, both), grouped


def scatter_update(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Writes rows into the slots of a cache, in place. It skips a negative slot."""
    if dim != -2:
        raise FeError(f"scatter_update writes rows, so its dim must be -2, not {dim}")
    slots, rows = _slots_and_rows(_indices(index), read(src))
    call("scatter", writable_by_indices(input), slots, rows, skip_negative=True)
    return updated(input)


def index_put_(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> None:
    slices = read(values)
    whole_slices = with_valid(slices, [slices.valid[0], *slices.shape[1:]])
    lists = [_indices(index) for index in indices]
    call("index_put", writable_by_indices(input), lists, whole_slices, add=bool(accumulate))


def _add_slices(memory: Value, dim: int, index: Tensor, source: Tensor, alpha: Number) -> None:
    slices = read(source)
    axis = axis_of(len(slices.shape), dim)
    whole = replaced(slices.shape, axis, slices.valid[axis])
    if list(slices.valid) != whole:
        slices = with_valid(call("fill_padding", slices, 0), whole)
    call("index_add", memory, axis, _indices(index), slices, alpha=number(alpha))


def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    _add_slices(writable_by_indices(input), dim, index, source, alpha)
    return input


# In PyPTO, this too updates its input.
index_add = index_add_


def index_add_ub(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    x = read(input)
    copy = copied_to_workspace(x)
    _add_slices(copy, dim, index, source, alpha)
    return wrap(call("view", copy, x.shape, None, x.valid))


def index_add__ub(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    move(input, index_add_ub(input, dim, index, source, alpha=alpha))
    return input
