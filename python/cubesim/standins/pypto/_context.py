"""The package's only state, and the calls through which operations reach the open graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cubesim

from ._scope import Scope
from ._trace import Trace
from ._wording import in_pypto_words
from .error import FeError, PyptoError, PyptoRtError


@dataclass(slots=True)
class Context:
    scope: Scope = field(default_factory=Scope)
    trace: Trace | None = None  # This kernel is being traced.
    recorded: Trace | None = None  # `pypto.function` traced this one last.
    on_declaration: Callable[[Any], None] | None = None  # It is given each Tensor that is declared.


context = Context()


def as_pypto_error(error: cubesim.Error, refusal: type[PyptoError]) -> PyptoError:
    if isinstance(error, PyptoError):
        return error
    kind = PyptoRtError if isinstance(error, cubesim.FaultError) else refusal
    return kind(in_pypto_words(error.message), error.file, error.line)


def open_trace() -> Trace:
    if context.trace is None:
        raise FeError(
            "operations and loops belong in a kernel: decorate the function with "
            "@pypto.frontend.jit, or use `with pypto.function(...)`"
        )
    return context.trace


def apply(op: str, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """Calls a row of cubesim's table of ops, under the tiles and options in force.

    The user's code lies at least three frames out: this one, its caller, and an operation.
    """
    trace = context.trace or open_trace()
    try:
        if context.scope is not trace.scope:
            trace.state(context.scope)
        return trace.graph.apply(op, args, named, None, 3)
    except cubesim.Error as error:
        raise as_pypto_error(error, FeError) from None


def call(op: str, *args: Any, **named: Any) -> Any:
    return apply(op, args, named)


def check_vec_tile(rank: int) -> None:
    """PyPTO cuts each vector op by the tile in force, and has none of its own to fall back on."""
    tile = context.scope.vec_tile
    if tile is None:
        raise FeError(
            f"no vector tile is set; call pypto.set_vec_tile_shapes with {rank} extents first. "
            "A tile that is set in a loop lasts only to the end of its body"
        )
    if len(tile.extents) < rank:
        file, line = tile.site
        raise FeError(
            f"this operation has {rank} axes, but the vector tile {list(tile.extents)} from "
            f"{file}:{line} has only {len(tile.extents)}; give it an extent for each axis"
        )
