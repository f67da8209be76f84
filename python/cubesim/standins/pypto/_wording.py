"""The library words its advice for Lua and the command line. This puts it in PyPTO's words."""

import re
from collections.abc import Callable

from ._enums import DTYPE_OF_NAME


def _cast(match: re.Match[str]) -> str:
    return f"pypto.cast({match[1]}, pypto.{DTYPE_OF_NAME[match[2]].name})"


def _vec_tile(match: re.Match[str]) -> str:
    return f"try pypto.set_vec_tile_shapes({match[1].replace('x', ', ')})"


def _cube_tile(match: re.Match[str]) -> str:
    extents = match[1].split("x")
    each = len(extents) // 3
    pairs = (f"[{extents[i]}, {extents[i + each - 1]}]" for i in range(0, len(extents), each))
    return f"try pypto.set_cube_tile_shapes({', '.join(pairs)})"


_REWORDINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r'(not .*\bint64 \[.*cast\(\w+), "fp32"': r'\1, "int32"',
    r"^at reads integers, not": "a single element can be read only from integers, not from",
    rf'\bcast\((\w+), "({"|".join(DTYPE_OF_NAME)})"\)': _cast,
    r"try vec_tile=([\dx]+)": _vec_tile,
    r"try cube_tile=([\dx]+), or auto": _cube_tile,
    r"^cube tile ([\dx]+) does": r"cube tile \1 (m, k and n, cut down to the matrices) does",
    r"give its data where it is declared": "give pypto.function a tensor from pypto.from_torch",
    r"trans_a or trans_b": "a_trans or b_trans",
    r"\bfill_padding\b": "fillpad",
    r"^cat\b": "concat",
    r"^scatter_elements\b": "scatter",
}


def in_pypto_words(message: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return message
