"""Views that take data from outside their tensor. That is legal, but it explains many faults."""

from collections.abc import Sequence

import cubesim

from ._tensor import Contents
from ._trace import Trace


def note_view(source: Contents, offsets: Sequence[int], window: cubesim.Value) -> None:
    if not source.memory or not source.memory.argument_name or not all(window.valid):
        return
    shape = source.value.shape
    for offset, valid, extent in zip(offsets, window.valid, shape, strict=False):
        if offset < 0 or offset + valid > extent:
            source.trace.stray_views.setdefault(
                cubesim.caller_site(),
                f"a view here takes {list(window.valid)} valid elements at {list(offsets)}, which "
                f"reach outside '{source.memory.argument_name}' {list(shape)}",
            )
            return


def with_stray_views(error: cubesim.Error, trace: Trace) -> cubesim.Error:
    """Adds to a fault what is known of the line at which it says an undefined element arose."""
    lines = [error.message]
    for (file, line), text in trace.stray_views.items():
        if f"{file}:{line}: it arises here" in error.message:
            lines.append(f"  {file}:{line}: {text}")
    return type(error)("\n".join(lines), error.file, error.line)
