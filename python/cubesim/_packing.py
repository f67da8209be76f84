"""Turns Python's values into the arguments of `cubesim_call_at`, and its results back."""

import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from . import _library
from ._library import (
    ARG_DATA,
    ARG_HEAD,
    ARG_INTEGER,
    ARG_REAL,
    ARG_SHAPE,
    ARG_TEXT,
    ARG_VALUE,
    ARG_VALUES,
    ARRAY_ARG,
    INTEGER_ARG,
    MAX_RANK,
    NONE_ARG,
    REAL_ARG,
    RESULT,
    SHAPE_ARGS,
    TYPE,
    VALUE_ARG,
)

_Type = tuple[str, tuple[int, ...], tuple[int, ...]]


class Value:
    """A tensor or an op's result. `valid` is the leading part of `shape` that holds data."""

    __slots__ = ("_packed", "_packer", "dtype", "shape", "valid")

    dtype: str
    shape: tuple[int, ...]
    valid: tuple[int, ...]
    _packed: bytes  # It is the CubesimArg that names this value.
    _packer: "Packer"

    def __repr__(self) -> str:
        valid = "" if self.valid == self.shape else f" (valid {list(self.valid)})"
        return f"<Value {self.dtype} {list(self.shape)}{valid}>"


class Packer:
    """Serves one graph, and keeps alive whatever its packed arguments point to.

    An argument that cannot be packed raises TypeError or ValueError.
    """

    def __init__(self) -> None:
        self.results = _library.new_results()
        self._addresses: dict[str, int] = {}
        self._kept: list[bytes] = []
        self._types: dict[bytes, _Type] = {}
        self._named: dict[tuple[str, bytes], bytes] = {}

    def _keep(self, data: bytes) -> int:
        self._kept.append(data)
        return _library.address_of(data)

    def _address(self, text: str) -> int:
        address = self._addresses.get(text)
        if address is None:
            address = self._addresses[text] = self._keep(_library.to_c(text))
        return address

    def _value(self, value: object) -> bytes:
        if not isinstance(value, Value) or value._packer is not self:
            raise TypeError(f"{value!r} is not a value of this graph")
        return value._packed

    def _handle(self, value: object) -> int:
        handle: int = VALUE_ARG.unpack(self._value(value))[1]
        return handle

    def _none(self, _: None) -> bytes:
        return NONE_ARG

    def _text(self, text: str) -> bytes:
        return ARRAY_ARG.pack(ARG_TEXT, self._address(text), 0)

    def _integer(self, integer: int) -> bytes:
        try:
            return INTEGER_ARG.pack(ARG_INTEGER, integer)
        except struct.error:
            return self._text(str(operator.index(integer)))

    def _real(self, real: float) -> bytes:
        return REAL_ARG.pack(ARG_REAL, float(real))

    def _data(self, data: bytes) -> bytes:
        data = bytes(data)
        return ARRAY_ARG.pack(ARG_DATA, self._keep(data), len(data))

    def _list(self, items: Sequence[Any]) -> bytes:
        if items and type(items[0]) is Value:
            handles = struct.pack(f"={len(items)}{_library.HANDLE}", *map(self._handle, items))
            return ARRAY_ARG.pack(ARG_VALUES, self._keep(handles), len(items))
        try:
            return SHAPE_ARGS[len(items)].pack(ARG_SHAPE, len(items), *items)
        except (IndexError, struct.error):
            # The library reads a longer list from text, and words the error for a wrong one.
            return self._text(f"[{','.join(map(str, items))}]")

    def named(self, name: str, argument: object) -> bytes:
        packed = packers[type(argument)](self, argument)
        with_name = self._named.get((name, packed))
        if with_name is None:
            kind, _ = ARG_HEAD.unpack_from(packed)
            with_name = ARG_HEAD.pack(kind, self._address(name)) + packed[ARG_HEAD.size :]
            self._named[name, packed] = with_name
        return with_name

    def result(self, offset: int = 0) -> Any:
        """Unpacks the result that starts at this byte of `results`."""
        kind, handle, key = RESULT.unpack_from(self.results, offset)
        if kind != ARG_VALUE:
            return self._plain_result(kind, offset)
        value = Value()
        value._packer = self
        value._packed = VALUE_ARG.pack(ARG_VALUE, handle)
        value.dtype, value.shape, value.valid = self._types.get(key) or self._new_type(key)
        return value

    def _new_type(self, key: bytes) -> _Type:
        dtype, rank, *extents = TYPE.unpack(key)
        shape, valid = extents[:rank], extents[MAX_RANK + 1 :][:rank]
        self._types[key] = (_library.text_at(dtype) if dtype else "", tuple(shape), tuple(valid))
        return self._types[key]

    def _plain_result(self, kind: int, offset: int) -> Any:
        if kind == ARG_SHAPE:
            _, rank, *extents = SHAPE_ARGS[MAX_RANK].unpack_from(self.results, offset)
            return tuple(extents[:rank])
        layout = INTEGER_ARG if kind == ARG_INTEGER else REAL_ARG
        return layout.unpack_from(self.results, offset)[1]


_Pack = Callable[[Packer, Any], bytes]


class _Packers(dict[type, _Pack]):
    """Leads from an argument's class to the method that packs it."""

    def __missing__(self, kind: type) -> _Pack:
        pack: _Pack
        if issubclass(kind, str):
            pack = Packer._text
        elif issubclass(kind, (list, tuple, range)):
            pack = Packer._list
        elif issubclass(kind, (bytes, bytearray, memoryview)):
            pack = Packer._data
        elif hasattr(kind, "__index__"):
            pack = Packer._integer
        elif hasattr(kind, "__float__"):
            pack = Packer._real
        else:
            raise TypeError(f"a {kind.__name__} cannot be an argument")
        self[kind] = pack
        return pack


packers = _Packers({Value: Packer._value, type(None): Packer._none})
