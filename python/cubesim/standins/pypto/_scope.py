"""The tiles, label and options that are in force at some point of a program."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

from .error import Site


class VecTile(NamedTuple):
    extents: tuple[int, ...]
    site: Site


class CubeTile(NamedTuple):
    m: tuple[int, ...]  # L0 and L1
    k: tuple[int, ...]  # L0, L1 of A and L1 of B
    n: tuple[int, ...]  # L0 and L1
    splits_k: bool
    site: Site
    is_ambiguous: bool = False  # `splits_k` came fourth, where PyPTO 0.1 had another flag.


@dataclass
class TileL1Info:
    tileHin: int = 0
    tileHout: int = 0
    tileWin: int = 0
    tileWout: int = 0
    tileCinFmap: int = 0
    tileCinWeight: int = 0
    tileN: int = 0
    tileBatch: int = 0


@dataclass
class TileL0Info:
    tileH: int = 0
    tileW: int = 0
    tileK: int = 0
    tileN: int = 0


class Option(NamedTuple):
    value: Any
    site: Site


class Scope(NamedTuple):
    """A scope never changes, so leaving a loop or a kernel only puts the outer one back.

    Each setting keeps the line that made it, which is the line that `cubesim tune` edits.
    """

    vec_tile: VecTile | None = None
    cube_tile: CubeTile | None = None
    conv_tile: tuple[TileL1Info | None, TileL0Info | None] = (None, None)
    label: str = ""
    options: Mapping[str, Option] = MappingProxyType({})

    def with_options(self, values: Mapping[str, Any], site: Site) -> "Scope":
        """An option whose value is None is left as it was."""
        given = {name: Option(value, site) for name, value in values.items() if value is not None}
        return self._replace(options={**self.options, **given})
