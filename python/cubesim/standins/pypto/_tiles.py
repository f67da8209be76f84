"""The calls that set and get tiles, and PyPTO's own rules for a cube tile."""

from collections.abc import Sequence

from cubesim import caller_site

from ._context import context
from ._numbers import integers
from ._scope import CubeTile, TileL0Info, TileL1Info, VecTile
from .error import FeError, Site

_FRACTAL_ROWS = 16
_BLOCK_BYTES = 32


def vec_tile(extents: Sequence[int], site: Site) -> VecTile:
    plain = tuple(integers(extents, "a vector tile"))
    if not plain or min(plain) < 1:
        raise FeError(f"a vector tile needs extents of 1 or more, not {list(plain)}")
    return VecTile(plain, site)


def cube_tile(
    site: Site, m: Sequence[int], k: Sequence[int], n: Sequence[int], enable_split_k: bool = False
) -> CubeTile:
    m, k, n = (tuple(integers(pair, "each part of a cube tile")) for pair in (m, k, n))
    if len(m) != 2 or len(n) != 2 or len(k) not in (2, 3):
        raise FeError("a cube tile's m and n are [L0, L1], and its k may add an L1 extent for B")
    return CubeTile(m, (k[0], k[1], k[-1]), n, bool(enable_split_k), site)


def check_cube_tile(tile: CubeTile, element_bytes: int, a_trans: bool, a_is_nz: bool) -> None:
    block = _BLOCK_BYTES // element_bytes
    grain = max(_FRACTAL_ROWS, block)
    row_grain = block if a_trans else _FRACTAL_ROWS if a_is_nz else 1
    parts = (("m", tile.m, row_grain), ("k", tile.k, grain), ("n", tile.n, grain))
    for axis, (l0, *l1s), multiple in parts:
        if min(l0, *l1s) < 1:
            problem = "its extents must be 1 or more"
        elif l0 % multiple:
            problem = f"for these operands, its L0 extent must be a multiple of {multiple}"
        elif any(l1 % l0 for l1 in l1s):
            problem = "its L1 extent must be a multiple of its L0 extent"
        else:
            continue
        file, line = tile.site
        raise FeError(f"the cube tile from {file}:{line} has {axis} = {[l0, *l1s]}, but {problem}")


def set_vec_tile_shapes(*extents: int) -> None:
    """Extent i cuts axis i of the vector ops that follow."""
    if extents and isinstance(extents[0], Sequence):
        raise FeError("set_vec_tile_shapes takes each extent as an argument; write *tile")
    context.scope = context.scope._replace(vec_tile=vec_tile(extents, caller_site()))


def get_vec_tile_shapes() -> list[int]:
    tile = context.scope.vec_tile
    return list(tile.extents) if tile else []


def set_cube_tile_shapes(
    m: Sequence[int],
    k: Sequence[int],
    n: Sequence[int],
    *flags: bool,
    enable_split_k: bool | None = None,
    enable_multi_data_load: bool | None = None,
) -> None:
    """In PyPTO 0.1, `enable_multi_data_load` came fourth. Its loads are now the rule."""
    if len(flags) > 2:
        raise FeError("set_cube_tile_shapes takes m, k, n and enable_split_k")
    splits_k = bool(flags and flags[-1]) if enable_split_k is None else enable_split_k
    tile = cube_tile(caller_site(), m, k, n, splits_k)
    if len(flags) == 1 and enable_split_k is None:
        tile = tile._replace(is_ambiguous=True)
    context.scope = context.scope._replace(cube_tile=tile)


def get_cube_tile_shapes() -> tuple[list[int], list[int], list[int], bool]:
    tile = context.scope.cube_tile
    if tile is None:
        return [0, 0], [0, 0, 0], [0, 0], False
    return list(tile.m), list(tile.k), list(tile.n), tile.splits_k


def set_conv_tile_shapes(tile_l1_info: TileL1Info, tile_l0_info: TileL0Info | None = None) -> None:
    """It is kept only to be read back, since `conv` chooses its own tiles."""
    context.scope = context.scope._replace(conv_tile=(tile_l1_info, tile_l0_info))


def get_conv_tile_shapes() -> tuple[TileL1Info, TileL0Info, bool]:
    l1, l0 = context.scope.conv_tile
    return l1 or TileL1Info(), l0 or TileL0Info(), l0 is not None


def set_matrix_size(size: Sequence[int]) -> None:
    """PyPTO needs the true shape of a reshaped NZ operand. cubesim follows the reshape itself."""
