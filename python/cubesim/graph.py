"""Kernels written in Python: a graph records calls to the ops of the kernel language."""

import linecache
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from . import _arrays
from ._library import RESULT, call_at, from_c, lib, to_c
from ._packing import Packer, Value, packers
from ._session import current_device, note_attempt
from ._simulator import setting_text
from ._sites import caller_site, user_files
from .device import Device
from .errors import Error, InvalidError, error_from
from .results import Result

__all__ = ["Graph", "Value", "launch"]


class Graph:
    """One trace of a kernel, which can then be launched any number of times.

    >>> import numpy as np
    >>> x = np.arange(6, dtype=np.float32).reshape(2, 3)
    >>> with Graph("double") as graph:
    ...     tensor = graph.argument("x", "fp32", x.shape, data=x)
    ...     graph.call("assemble", graph.call("*", tensor, 2), (0, 0), tensor)
    >>> graph.launch().outputs["x"] is x, x[1].tolist()
    (True, [6.0, 8.0, 10.0])
    """

    def __init__(
        self,
        name: str,
        device: Device | None = None,
        *,
        buffers: Mapping[str, object] | None = None,
    ) -> None:
        self.name = name
        self.device = device or current_device()
        self._simulator = self.device._new_simulator()
        self._packer = Packer()
        self._data: dict[str, object] = {}  # An argument with no data yet has None.
        self._files: set[bytes | None] = set()
        self._error: Error | None = None

        # It is None once the trace has ended.
        self._pointer: int | None = lib.cubesim_begin(self._simulator.pointer, to_c(name))
        if self._pointer is None:
            raise self._simulator.error(InvalidError.status)
        for tensor, data in (buffers or {}).items():
            self._bind(tensor, data)

    def _bind(self, name: str, data: object) -> None:
        self._simulator.bind_bytes(name, _arrays.memory_of(name, data))
        self._data[name] = data

    def call(
        self, op: str, /, *args: object, site: tuple[str, int] | None = None, **named: object
    ) -> Any:
        """Calls an op of docs/ops.md, citing `site` or else the user's line.

        It gives a Value, a number, a shape, None, or a tuple if the op has several results. The
        first error ends the graph, so every later call raises it again.
        """
        return self.apply(op, args, named, site, 1)

    def apply(
        self,
        op: str,
        args: Sequence[object],
        named: Mapping[str, object],
        site: tuple[str, int] | None = None,
        own_frames: int = 0,
    ) -> Any:
        """Does as `call`. The search for the user's line passes over `own_frames` callers."""
        # This is the whole cost of tracing, so it calls no helper that it can do without.
        if site is None:
            frame = sys._getframe(own_frames + 1)
            while (file := user_files[frame.f_code.co_filename]) is None and frame.f_back:
                frame = frame.f_back
            line = frame.f_lineno or 0
        else:
            file, line = user_files[site[0]], site[1]
        self._files.add(file)
        packer = self._packer
        packed = b""
        try:
            for argument in args:
                if type(argument) is Value and argument._packer is packer:
                    packed += argument._packed
                else:
                    packed += packers[type(argument)](packer, argument)
            for name in named:
                packed += packer.named(name, named[name])
        except (TypeError, ValueError) as error:
            self.fail(f"{op}: {error}")
        if self._pointer is None:
            self._raise()
        count = len(args) + len(named)
        given = call_at(self._pointer, file, line, op.encode(), packed, count, packer.results)
        if given == 1:
            return packer.result()
        if given == 0:
            return None
        if given < 0:
            self._raise()
        return tuple(packer.result(index * RESULT.size) for index in range(given))

    def argument(
        self, name: str, dtype: str, shape: Sequence[int], *, data: object = None, **named: Any
    ) -> Value:
        """Declares a tensor of the host's: an inout if the graph writes it, and else an input.

        `data` is bound as raw bytes, with no copy. It may wait for `launch`, unless `at` reads it.
        """
        value: Value = self.call("argument", name, dtype, shape, **named)
        self._data.setdefault(name, None)
        if data is not None:
            self._bind(name, data)
        return value

    def loop(self, start: int, stop: int, step: int = 1, **named: Any) -> Iterator[int]:
        """Counts as `range` does. Each iteration is an instance, unless `unroll` joins them."""
        loop = self.call("loop", start, stop, step, **named)
        try:
            while (index := self.call("next_iteration", loop)) is not None:
                yield index
        except GeneratorExit:
            if self._pointer is not None and not lib.cubesim_graph_error(self._pointer):
                self.call("end_loop", loop)
            raise

    def set_default(self, name: str, value: object) -> None:
        """Gives this kernel's launches a setting, unless the device has one of that name."""
        if name not in self.device.settings:
            self._simulator.set(name, setting_text(value))

    def fail(self, message: str) -> NoReturn:
        """Refuses the kernel with this message, at the user's line."""
        if self._pointer is not None:
            file, line = caller_site()
            lib.cubesim_site(self._pointer, os.fsencode(file), line)
            lib.cubesim_fail(self._pointer, to_c(message.replace("\0", "")))
        self._raise()

    def _raise(self) -> NoReturn:
        if self._pointer is not None:
            text = from_c(lib.cubesim_graph_error(self._pointer))
            raise error_from(InvalidError.status, text) from None
        raise self._error or InvalidError(f"the trace of '{self.name}' has ended") from None

    def finish(self) -> None:
        """Ends the trace, if it is still open."""
        if self._pointer is not None:
            self._pointer = None
            for file in sorted(filter(None, self._files)):
                if text := "".join(linecache.getlines(os.fsdecode(file))):
                    lib.cubesim_attach(self._simulator.pointer, file, to_c(text))
            status = lib.cubesim_end(self._simulator.pointer)
            self._error = self._simulator.error(status) if status else None
            self._simulator.unbind_all()
        if self._error:
            self._raise()

    def launch(
        self, buffers: Mapping[str, object] | None = None, *, timeline: bool = False
    ) -> Result:
        """Runs the graph on its device, stores the run, and writes the results in place.

        `buffers` take the place of the arguments' data, for this launch.
        """
        self.finish()
        buffers = {**self._data, **(buffers or {})}
        missing = [name for name, buffer in buffers.items() if buffer is None]
        if missing:
            raise InvalidError(f"the launch of '{self.name}' has no data for {', '.join(missing)}")
        try:
            with self._simulator.lock:
                return self.device._launch(self.name, self._simulator, buffers, timeline=timeline)
        except Error:
            note_attempt()
            raise

    def close(self) -> None:
        """Frees the graph, which can then be neither extended nor launched."""
        self._pointer = None
        self._error = InvalidError(f"the graph '{self.name}' is closed")
        self._data.clear()
        self._simulator.close()

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.finish()
        else:
            self.close()


def launch(
    name: str, build: Callable[[Graph], object], buffers: Mapping[str, object] | None = None
) -> Result:
    """Traces `build` on the current device, and launches what it made once."""
    graph = Graph(name, buffers=buffers)
    try:
        build(graph)
        return graph.launch()
    finally:
        graph.close()
