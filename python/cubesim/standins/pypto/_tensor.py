"""A tensor is a mutable handle. `_methods` gives it its operators, its indexing and its methods."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch

from cubesim import Value, notice

from ._context import call, context, open_trace
from ._enums import DTYPE_OF_NAME, CachePolicy, DataType, TileOpFormat, dtype_name
from ._numbers import integers, type_name
from ._trace import Trace
from .error import FeError
from .symbolic_scalar import Expression, Scalar, SymbolicScalar

LAYOUTS = {TileOpFormat.TILEOP_ND: "nd", TileOpFormat.TILEOP_NZ: "nz"}


class Memory(NamedTuple):
    """A tensor in global memory."""

    value: Value
    argument_name: str | None = None  # Workspace has none.


@dataclass(slots=True, eq=False)
class Contents:
    """What a handle holds."""

    trace: Trace
    value: Value
    format: TileOpFormat = TileOpFormat.TILEOP_ND
    extents: Sequence[int] | None = None  # This is the shape, where some of it is symbolic.

    # An op of this instance rounded `value` from this fp32.
    wide: Value | None = None
    instance: int = 0

    # `value` is this memory or an alias of it, and so can be written.
    memory: Memory | None = None
    valid: Sequence[int] | None = None  # Only so much of a value that was copied there is valid.

    # `value` was taken from this argument, by views and reshapes alone.
    part_of: str | None = None

    # `value` is these, side by side along axis 1. The cube stores each, with no vector op.
    columns: Sequence[Value] = ()

    # In-place reshapes of one computed value share this list, and move to memory together.
    twins: "list[Contents] | None" = None


class Tensor:
    """The constructor declares a temporary or an argument, or makes a parameter's annotation."""

    contents: Contents | None = None
    name = ""
    declared_shape: Sequence[Any] = ()
    declared_dtype: DataType | None = None
    declared_format: TileOpFormat | None = None
    cache_policy: CachePolicy | None = None
    data: torch.Tensor | None = None  # It comes from `from_torch`.
    stores_moves = False  # A move writes its memory, where it would otherwise rebind the handle.
    is_update = False  # It is the result of an in-place op, and stands for the memory itself.

    __add__: ClassVar[Callable[["Tensor", "Tensor | float"], "Tensor"]]
    __sub__: ClassVar[Callable[["Tensor", "Tensor | float"], "Tensor"]]
    __mul__: ClassVar[Callable[["Tensor", "Tensor | float"], "Tensor"]]
    __truediv__: ClassVar[Callable[["Tensor", "Tensor | float"], "Tensor"]]

    # NumPy's scalars must leave `scalar * tensor` to the tensor.
    __array_ufunc__ = None

    def __init__(
        self,
        shape: Iterable[Any] | None = None,
        dtype: DataType | None = None,
        name: str = "",
        format: TileOpFormat | None = None,
        data_ptr: object = None,
        device: object = None,
        ori_shape: object = None,
    ) -> None:
        """The last three are notes that PyPTO keeps for itself."""
        if shape is not None and not isinstance(shape, Iterable):
            raise FeError(f"a tensor's shape is a list, not {shape!r}")
        self.declared_shape = () if shape is None else tuple(shape)
        self.declared_dtype = dtype
        self.name = name
        self.declared_format = format
        if context.on_declaration:
            context.on_declaration(self)

    def __class_getitem__(cls, key: Any) -> "Tensor":
        """Makes an annotation from items in any order, each known by its type."""
        if key is Ellipsis:
            return cls()
        parts: dict[str, Any] = {"dtype": DataType.DT_FP32}
        for item in key if isinstance(key, tuple) else (key,):
            if isinstance(item, Mapping):
                parts.update({part: item[part] for part in _PART_TYPES if part in item})
            parts.update({part: item for part, of in _PART_TYPES.items() if isinstance(item, of)})
        return cls(**parts)

    def __repr__(self) -> str:
        is_partial = self.contents is not None and self.valid_shape != self.shape
        valid = f", valid_shape={self.valid_shape}" if is_partial else ""
        return f"Tensor({self.shape}, {self.dtype}, {self.name!r}{valid})"

    def __iter__(self) -> Any:
        raise TypeError("a pypto.Tensor is not iterable; index it within pypto.loop")

    @property
    def shape(self) -> list[int]:
        held = self.contents
        return list(self.declared_shape if held is None else held.extents or held.value.shape)

    @property
    def valid_shape(self) -> list[SymbolicScalar]:
        held = self.contents
        valid = self.declared_shape if held is None else held.valid or held.value.valid
        return [Expression(extent) for extent in valid]

    @property
    def dim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DataType:
        if self.contents is None:
            return self.declared_dtype or DataType.DT_FP32
        return DTYPE_OF_NAME[self.contents.value.dtype]

    @property
    def format(self) -> TileOpFormat:
        if self.contents is None:
            return self.declared_format or TileOpFormat.TILEOP_ND
        return self.contents.format

    @property
    def id(self) -> int:
        return id(self)

    def is_empty(self) -> bool:
        return not self.shape

    def copy(self, name: str = "") -> "Tensor":
        """Gives a like tensor that nothing has written."""
        return Tensor(self.shape, self.dtype, name, self.format)

    def get_cache_policy(self, policy: CachePolicy) -> bool:
        return self.cache_policy is policy

    def set_cache_policy(self, policy: CachePolicy, value: bool) -> None:
        """The policy holds for the whole kernel, wherever in the body it is set."""
        if not value and self.cache_policy is not policy:
            return
        self.cache_policy = policy if value else None
        held = self.contents
        if held is None or held.trace is not context.trace:
            return
        if held.memory and held.memory.argument_name:
            held.trace.graph.set_default(f"cache.{held.memory.argument_name}", cache_of(self))
        else:
            notice("a cache policy has an effect only on an argument or an unused temporary")


_PART_TYPES: Mapping[str, Any] = {
    "shape": (list, tuple),
    "dtype": DataType,
    "format": TileOpFormat,
    "name": str,
}


def cache_of(x: Tensor) -> str:
    return x.cache_policy.value if x.cache_policy else "default"


def holding(contents: Contents) -> Tensor:
    x = object.__new__(Tensor)
    x.contents = contents
    return x


def wrap(value: Value, format: TileOpFormat = TileOpFormat.TILEOP_ND) -> Tensor:
    trace = context.trace or open_trace()
    trace.has_computed = True
    x = object.__new__(Tensor)
    x.contents = Contents(trace, value, format)
    return x


def symbolic_extents(shape: Sequence[Any], actual: Sequence[int]) -> list[int]:
    """Gives the actual extents, as scalars wherever `shape` has what a device learns only late."""
    return [
        stated.current() if isinstance(stated, Scalar) and not stated.IS_IMMEDIATE else extent
        for stated, extent in zip(shape, actual, strict=True)
    ]


def never_empty(shape: Sequence[int]) -> list[int]:
    """cubesim has no empty tensor, so one of these is padding and nothing else."""
    return [extent or 1 for extent in shape]


def in_memory(memory: Memory, format: TileOpFormat, shape: Sequence[Any]) -> Contents:
    plain = integers(shape, "a tensor's shape")
    valid = tuple(plain) if 0 in plain else None
    extents = symbolic_extents(shape, plain)
    return Contents(open_trace(), memory.value, format, extents, memory=memory, valid=valid)


def new_workspace(like: Tensor, shape: Sequence[Any]) -> Contents:
    extents = never_empty(integers(shape, "a temporary's shape"))
    layout, cache = LAYOUTS[like.format], cache_of(like)
    value = call("tensor", dtype_name(like.dtype), extents, layout=layout, cache=cache)
    return in_memory(Memory(value), like.format, shape)


def _make_workspace(x: Tensor) -> Contents:
    """A temporary that is used before anything is moved into it is memory."""
    open_trace()
    title = f"the tensor '{x.name}'" if x.name else "this tensor"
    if x.data is not None or x.stores_moves or (x.contents and not x.declared_shape):
        raise FeError(f"{title} comes from outside the kernel; pass it as an argument")
    if not x.declared_shape:
        raise FeError(f"{title} has no shape yet; declare it with one, or move a value into it")
    x.contents = None
    x.contents = new_workspace(x, x.declared_shape)
    return x.contents


def contents_of(x: Tensor) -> Contents:
    if not isinstance(x, Tensor):
        raise FeError(f"a {type_name(x)} stands where a pypto.Tensor is needed")
    held = x.contents
    return held if held is not None and held.trace is context.trace else _make_workspace(x)


def read(x: Tensor) -> Value:
    held = x.contents if type(x) is Tensor else None
    if held is None or held.trace is not context.trace:
        held = contents_of(x)
    if held.memory and held.memory.argument_name:
        held.trace.unread_arguments.discard(held.memory.argument_name)
    elif held.memory:
        held.trace.unread_copies.pop(held.memory.value, None)
    if held.valid is None:
        return held.value
    part: Value = call("view", held.value, held.value.shape, None, held.valid)
    return part
