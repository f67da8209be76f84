"""One kernel, while it is traced into a cubesim graph."""

import collections
import contextlib
import difflib
import re

import cubesim

from ._coverage import Store
from ._option_table import OPTIONS, TUNED_OPTIONS
from ._scope import CubeTile, Option, Scope
from .error import Site

# No value has more axes, so further extents of a vector tile would never be used.
_MAX_RANK = 6


def _tile_text(*extents: int) -> str:
    return "x".join(map(str, extents))


def file_name(text: str) -> str:
    """Gives a name that cubesim can use for a tensor or a probe, and so for its file."""
    return re.sub(r"[^A-Za-z0-9_.-]|^\.", "_", text)[:100]


class Trace:
    def __init__(self, name: str, site: Site) -> None:
        self.graph = cubesim.Graph(name)
        self.site = site
        self.scope = Scope()  # The graph has been told of all this but the cube tile.
        self.instance = 0  # It changes wherever one instance ends and the next begins.
        self.has_computed = False  # Some op has given a tensor.
        self.argument_bytes: dict[str, int] = {}  # The names are in the order of the call.
        self.stores: dict[str, list[Store | None]] = collections.defaultdict(list)  # By argument.
        self.unread_arguments: set[str] = set()
        # Each is a part of this argument, which a store at this line moved to workspace.
        self.unread_copies: dict[cubesim.Value, tuple[str, Site]] = {}
        self.stray_views: dict[Site, str] = {}  # It describes each line's first one.
        self.named_extents: dict[str, list[int]] = collections.defaultdict(list)
        self._cube_tile: CubeTile | None = None

        self.graph.call("follow_pypto", site=site)
        self.graph.call("allow_undefined", site=site)
        for option in TUNED_OPTIONS:
            self._state_option(option, None)

    def name_argument(self, wanted: str) -> str:
        """PyPTO's tensors need no names, and may share them."""
        position = len(self.argument_bytes)
        name = file_name(wanted) or f"argument_{position}"
        while name in self.argument_bytes:
            name = f"{name}_{position}"
        return name

    def state(self, scope: Scope) -> None:
        """Tells the graph what has changed since the last op."""
        stated, self.scope = self.scope, scope
        if scope.vec_tile != stated.vec_tile:
            extents, site = scope.vec_tile or ((), self.site)
            self.graph.call("vec_tile", _tile_text(*extents[:_MAX_RANK]) or "auto", site=site)
        if scope.label != stated.label:
            self.graph.call("label", scope.label)
        if scope.options is not stated.options:
            for name in {**stated.options, **scope.options}:
                if scope.options.get(name) != stated.options.get(name):
                    self._state_option(name, scope.options.get(name))

    def state_cube_tile(self, tile: CubeTile | None) -> None:
        """Only a product calls this, as PyPTO lets a tile be wrong so long as none uses it."""
        if tile == self._cube_tile:
            return
        self._cube_tile = tile
        if tile is None:
            self.graph.call("cube_tile", "auto", site=self.site)
        else:
            text = _tile_text(*tile.m, *tile.k, *tile.n)
            self.graph.call("cube_tile", text, split_k=tile.splits_k, site=tile.site)

    def end_loop(self, number: int) -> None:
        """A loop also ends when the graph's own error leaves it, and that is not raised twice."""
        with contextlib.suppress(cubesim.Error):
            self.graph.call("end_loop", number)

    def _state_option(self, name: str, option: Option | None) -> None:
        """None puts the default back."""
        if name in OPTIONS:
            value, site = option or (OPTIONS[name].default, self.site)
            OPTIONS[name].effect(self.graph, name, value, site)
        elif option:
            hints = [f"; did you mean {near}?" for near in difflib.get_close_matches(name, OPTIONS)]
            cubesim.notice(
                f"cubesim knows no option {name}, and ignores it{''.join(hints[:1])}",
                site=option.site,
            )
