"""Loops and conditions. They run as ordinary Python, and tell the graph where instances begin."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cubesim import notice

from ._context import call, context, open_trace
from ._numbers import integers
from .error import FeError
from .symbolic_scalar import Expression, Symbol, SymbolicScalar


class LoopIndex(Symbol):
    is_first = is_last = False


_BOUND_KEYWORDS = {"start", "stop", "end", "step"}
_NAME_KEYWORDS = {"name", "idx_name"}


def _with_keywords(bounds: tuple[int, ...], named: Mapping[str, Any]) -> tuple[int, ...]:
    for keyword in sorted(named.keys() - _BOUND_KEYWORDS - _NAME_KEYWORDS):
        notice(f"a loop has no keyword {keyword}, and ignores it, as in PyPTO")
    if not named.keys() & _BOUND_KEYWORDS:
        return bounds
    notice("PyPTO takes a loop's start, stop and step by position, and may ignore their keywords")
    stop = named.get("stop", named.get("end"))
    if stop is not None:
        bounds = (*bounds, stop)
    if len(bounds) == 1:
        bounds = (named.get("start", 0), *bounds)
    return (*bounds, named["step"]) if "step" in named else bounds


def _indices(bounds: tuple[int, ...], named: Mapping[str, Any]) -> range:
    bounds = _with_keywords(bounds, named)
    if not 1 <= len(bounds) <= 3:
        raise FeError("a loop takes a stop, or a start, a stop and perhaps a step")
    plain = integers(bounds, "a loop's bounds")
    if plain[2:] == [0]:
        raise FeError("a loop's step cannot be 0")
    return range(*plain)


def _runs(indices: range, unroll_list: Iterable[int] | None) -> Iterator[tuple[range, int]]:
    """Gives each factor with its indices. The largest takes as many whole groups as fit."""
    factors = sorted({1, *integers(unroll_list or (), "unroll_list")}, reverse=True)
    if factors[-1] < 1:
        raise FeError(f"each factor of unroll_list must be 1 or more, not {factors[-1]}")
    for factor in factors:
        count = len(indices) - len(indices) % factor
        if count:
            yield indices[:count], factor
        indices = indices[count:]


def _iterate(
    indices: range,
    unroll_list: Iterable[int] | None,
    submits: bool,
    parallel: bool,
    once_per_group: bool,
) -> Iterator[tuple[LoopIndex, int]]:
    """Gives each index, and how far it is to the next. Each starts from the scope of the loop."""
    trace, outer = open_trace(), context.scope
    if submits:
        call("submit")
    for run, factor in _runs(indices, unroll_list):
        step, unroll = (run.step * factor, 1) if once_per_group else (run.step, factor)
        # The setting `unroll` reaches only a loop that states a factor.
        factors = {} if once_per_group else {"unroll": [unroll]}
        number = call("loop", run.start, run.stop, step, parallel=parallel, **factors)
        try:
            for count, first in enumerate(range(run.start, run.stop, step)):
                trace.graph.call("next_iteration", number)
                trace.instance += count % unroll == 0
                index = int.__new__(LoopIndex, first)
                index.is_first, index.is_last = first == indices.start, first + step not in indices
                context.scope = outer
                yield index, step
        finally:
            # After an exception, Python may close this generator long after the trace has ended.
            if context.trace is trace:
                context.scope = outer
                trace.instance += 1
                trace.end_loop(number)


def loop(
    *bounds: int,
    unroll_list: Iterable[int] | None = None,
    submit_before_loop: bool = False,
    parallel: bool = False,
    **named: Any,
) -> Iterator[SymbolicScalar]:
    """Counts as `range` does. Each iteration, or each unrolled group of them, is an instance."""
    indices = _indices(bounds, named)
    steps = _iterate(indices, unroll_list, submit_before_loop, bool(parallel), once_per_group=False)
    return (index for index, _ in steps)


def loop_unroll(
    *bounds: int,
    unroll_list: Iterable[int] | None = None,
    submit_before_loop: bool = False,
    parallel: bool = False,
    **named: Any,
) -> Iterator[tuple[SymbolicScalar, int]]:
    """Runs once for each unrolled group, and gives its first index and the span that it covers."""
    indices = _indices(bounds, named)
    return _iterate(indices, unroll_list, submit_before_loop, bool(parallel), once_per_group=True)


def _loop_index(scalar: int) -> LoopIndex:
    if not isinstance(scalar, LoopIndex):
        raise FeError(f"{scalar!r} is not an index as pypto.loop or pypto.loop_unroll gave it")
    return scalar


def is_loop_begin(scalar: int) -> SymbolicScalar:
    return int.__new__(Expression, _loop_index(scalar).is_first)


def is_loop_end(scalar: int) -> SymbolicScalar:
    return int.__new__(Expression, _loop_index(scalar).is_last)


def cond(scalar: int) -> int:
    return scalar
