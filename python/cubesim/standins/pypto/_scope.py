"""The tiles, label and options that are in force at some point of a program."""

from collections.abc import Mapping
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


class Option(NamedTuple):
    value: Any
    site: Site


class Scope(NamedTuple):
    """A scope never changes, so leaving a loop or a kernel only puts the outer one back.

    Each setting keeps the line that made it, which is the line that `cubesim tune` edits.
    """

    vec_tile: VecTile | None = None
    cube_tile: CubeTile | None = None
    label: str = ""
    options: Mapping[str, Option] = MappingProxyType({})

    def with_options(self, values: Mapping[str, Any], site: Site) -> "Scope":
        """An option whose value is None is left as it was."""
        given = {name: Option(value, site) for name, value in values.items() if value is not None}
        return self._replace(options={**self.options, **given})
