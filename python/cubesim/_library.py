"""Mirrors the part of cubesim.h that the package uses. Only this module names C types."""

import ctypes
import enum
import struct
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_uint32,
    c_void_p,
)
from pathlib import Path
from typing import Any

PACKAGE_FOLDER = Path(__file__).resolve().parent
CHECKOUT_BUILD_FOLDER = PACKAGE_FOLDER.parent.parent / "build"

MAX_RANK = 6
MAX_RESULTS = 2


class Flag(enum.IntFlag):
    TIMING_ONLY = 1
    CHECK = 2
    TIMELINE = 4
    PROBES = 8
    ADVISE = 16
    STRICT = 32


class Report(enum.IntEnum):
    JSON = 0
    SUMMARY = 1
    HTML = 2
    VERDICT = 3
    BOUND = 4


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_int32), ("extent", c_int64 * MAX_RANK))


class TensorInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("role", c_char_p),
        ("dtype", c_char_p),
        ("layout", c_char_p),
        ("shape", Shape),
    )


class Buffer(ctypes.Structure):
    _fields_ = (
        ("tensor", c_char_p),
        ("data", c_void_p),
        ("size_bytes", c_size_t),
        ("block", c_void_p),
        ("block_bytes", c_size_t),
        ("is_read_only", c_bool),
    )


Text = c_char_p
Notice = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

# A trace makes hundreds of thousands of calls, and `struct` packs their arguments several times
# faster than ctypes could. A CubesimArg is a kind, a name's address, and a union of 56 bytes.
ARG_NONE, ARG_VALUE, ARG_INTEGER, ARG_REAL, ARG_TEXT, ARG_SHAPE, ARG_VALUES, ARG_DATA = range(8)
NONE_ARG = struct.pack("=i68x", ARG_NONE)
VALUE_ARG = struct.Struct("=i12xI52x")
INTEGER_ARG = struct.Struct("=i12xq48x")
REAL_ARG = struct.Struct("=i12xd48x")
ARRAY_ARG = struct.Struct("=i12xQQ40x")  # A text uses only the address.
SHAPE_ARGS = [
    struct.Struct(f"=i12xi4x{rank}q{8 * (MAX_RANK - rank)}x") for rank in range(MAX_RANK + 1)
]
ARG_HEAD = struct.Struct("=i4xQ")
HANDLE = "I"

# A CubesimType is a dtype's address, a shape and a valid shape. It follows the CubesimArg in a
# CubesimResult, and is left packed there, since few differ.
TYPE = struct.Struct("=Q i4x6q i4x6q")
RESULT = struct.Struct(f"=i12xI52x{TYPE.size}s")

# Each row gives the result's type, then those of the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "cubesim_version": (c_char_p,),
    "cubesim_new": (c_void_p,),
    "cubesim_free": (None, c_void_p),
    "cubesim_error": (c_char_p, c_void_p),
    "cubesim_on_notice": (None, c_void_p, Notice, c_void_p),
    "cubesim_set_store": (None, c_void_p, c_char_p),
    "cubesim_load": (c_int, c_void_p, c_char_p),
    "cubesim_set": (None, c_void_p, c_char_p, c_char_p),
    "cubesim_set_jobs": (None, c_void_p, c_uint),
    "cubesim_bind": (None, c_void_p, c_char_p, c_void_p, c_size_t),
    "cubesim_bind_array": (None, c_void_p, c_char_p, c_void_p, c_char_p, Shape),
    "cubesim_set_command": (None, c_void_p, c_char_p),
    "cubesim_set_cancelled": (None, c_void_p, c_bool),
    "cubesim_run": (c_int, c_void_p, c_uint),
    "cubesim_tensor_info": (c_bool, c_void_p, c_size_t, POINTER(TensorInfo)),
    "cubesim_probe_info": (c_bool, c_void_p, c_size_t, POINTER(TensorInfo)),
    "cubesim_read": (c_int, c_void_p, c_char_p, c_void_p, c_size_t),
    "cubesim_save": (c_int, c_void_p, c_char_p),
    "cubesim_sweep": (c_int, c_void_p, c_uint, c_char_p),
    "cubesim_report": (c_int, c_void_p, c_int64, c_int, POINTER(c_char_p)),
    "cubesim_write_trace": (c_int, c_void_p, c_int64, c_char_p),
    "cubesim_write_swimlane": (c_int, c_void_p, c_int64, c_char_p),
    "cubesim_device_new": (c_void_p,),
    "cubesim_device_free": (None, c_void_p),
    "cubesim_launch": (c_int, c_void_p, c_void_p, POINTER(Buffer), c_size_t, c_uint),
    "cubesim_device_release": (None, c_void_p, c_void_p),
    "cubesim_begin": (c_void_p, c_void_p, c_char_p),
    "cubesim_end": (c_int, c_void_p),
    "cubesim_attach": (None, c_void_p, c_char_p, c_char_p),
    "cubesim_setting_fits": (c_bool, c_void_p, c_char_p, c_char_p),
    "cubesim_site": (None, c_void_p, c_char_p, c_uint32),
    "cubesim_graph_error": (c_char_p, c_void_p),
    "cubesim_fail": (None, c_void_p, c_char_p),
    "cubesim_call_at": (
        c_int,
        c_void_p,
        c_char_p,
        c_uint32,
        c_char_p,
        c_char_p,
        c_size_t,
        c_void_p,
    ),
}


def _find_library() -> Path:
    for folder in (PACKAGE_FOLDER, CHECKOUT_BUILD_FOLDER):
        if (folder / "libcubesim.so").exists():
            return folder / "libcubesim.so"
    raise ImportError(
        f"libcubesim.so is in neither {PACKAGE_FOLDER} nor {CHECKOUT_BUILD_FOLDER}; "
        "run `./dev python` in a checkout, or install the package with pip"
    )


def _declare(library: ctypes.CDLL, name: str) -> Any:
    try:
        function = getattr(library, name)
    except AttributeError:
        raise ImportError(f"{library._name} is older than this package; build it again") from None
    function.restype, *parameters = FUNCTIONS[name]
    function.argtypes = parameters
    return function


lib = ctypes.CDLL(str(_find_library()))
for _name in FUNCTIONS:
    _declare(lib, _name)

# This one keeps the GIL: a call takes a microsecond, and winning the GIL back from a busy thread
# takes thousands.
call_at = _declare(ctypes.PyDLL(lib._name), "cubesim_call_at")


def to_c(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a null character")
    return text.encode(errors="surrogateescape")


def from_c(text: bytes) -> str:
    return text.decode(errors="replace")


def text_at(address: int) -> str:
    return from_c(ctypes.string_at(address))


def address_of(data: bytes) -> int:
    """Gives the address of the bytes, which the caller must keep."""
    return c_void_p.from_buffer(c_char_p(data)).value or 0


def new_results() -> "ctypes.Array[c_int64]":
    return (c_int64 * (MAX_RESULTS * RESULT.size // 8))()
