"""A `Cubesim` handle: a kernel, its settings and inputs, and its latest run or sweep."""

import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from . import _arrays, _library
from ._library import Flag, Report, from_c, lib, to_c
from ._owner import Owner
from ._sites import print_once
from .errors import Error, InvalidError, error_from

Path = str | os.PathLike[str]
_T = TypeVar("_T")

# Tracing and compiling do not look at the flag that cancels a run, so Ctrl-C waits only this long.
_PATIENCE_SECONDS = 1.0


class TensorInfo(NamedTuple):
    name: str
    role: str
    dtype: str
    shape: tuple[int, ...]


def setting_text(value: object) -> str:
    """Spells a value as -D takes it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(setting_text, value))}]"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def run_flags(*, check: bool, timing_only: bool, strict: bool, timeline: bool = False) -> Flag:
    if check and timing_only:
        raise InvalidError("a check needs values, and a timing-only run skips them")
    return Flag(
        check * Flag.CHECK
        + timing_only * Flag.TIMING_ONLY
        + strict * Flag.STRICT
        + timeline * Flag.TIMELINE
    )


class Simulator(Owner):
    def __init__(
        self, settings: Mapping[str, str] | None = None, db: Path | None = None, jobs: int = 0
    ) -> None:
        super().__init__(lib.cubesim_new(), lib.cubesim_free)
        self._bound: dict[str, object] = {}
        self.lock = threading.RLock()  # Threads that share a graph or a result take turns.
        self._is_idle = threading.Event()
        self._is_idle.set()

        # The library calls this only off the main thread, where no signal can make it raise.
        notices: list[bytes] = []
        self._notices = notices
        self._on_notice = _library.Notice(lambda _, text: notices.append(text))
        lib.cubesim_on_notice(self.pointer, self._on_notice, None)

        if jobs < 0:
            raise InvalidError(f"jobs must be 1 or more, or 0 for all cores, not {jobs}")
        lib.cubesim_set_jobs(self.pointer, min(jobs, 1 << 16))
        lib.cubesim_set_command(self.pointer, os.fsencode(shlex.join(sys.orig_argv)))
        if db is not None:
            self.set_store(db)
        for name, text in (settings or {}).items():
            self.set(name, text)

    def close(self) -> None:
        # A worker that is still busy holds this object, which is collected once it lets go.
        if self._is_idle.is_set():
            super().close()

    def error(self, status: int) -> Error:
        return error_from(status, from_c(lib.cubesim_error(self.pointer)))

    def check(self, status: int) -> None:
        if status:
            raise self.error(status)

    def set_store(self, db: Path) -> None:
        lib.cubesim_set_store(self.pointer, os.fsencode(db))

    def set(self, name: str, text: str | None) -> None:
        lib.cubesim_set(self.pointer, to_c(name), None if text is None else to_c(text))

    def load(self, kernel: Path) -> None:
        name = os.fsencode(kernel)
        self.check(self.interruptibly(lambda: int(lib.cubesim_load(self.pointer, name))))

    def bind_bytes(self, name: str, memory: _arrays.Memory) -> None:
        self._bound[name] = memory
        lib.cubesim_bind(self.pointer, to_c(name), memory.address, memory.size_bytes)

    def bind_array(self, name: str, given: object) -> None:
        array = self._bound[name] = _arrays.row_major(name, given)
        shape = _library.Shape(len(array.shape), array.shape)
        lib.cubesim_bind_array(self.pointer, to_c(name), array.address, to_c(array.dtype), shape)

    def unbind_all(self) -> None:
        for name in self._bound:
            lib.cubesim_bind(self.pointer, to_c(name), None, 0)
        self._bound.clear()

    def interruptibly(self, work: Callable[[], _T]) -> _T:
        """Does the work on another thread, since Python heeds no signal while C holds this one."""
        outcome: list[_T] = []
        failure: list[BaseException] = []

        def work_and_tell() -> None:
            try:
                outcome.append(work())
            except BaseException as error:
                failure.append(error)
            finally:
                self._is_idle.set()

        self._is_idle.wait()
        lib.cubesim_set_cancelled(self.pointer, False)
        worker = threading.Thread(target=work_and_tell, name="cubesim", daemon=True)
        try:
            self._is_idle.clear()
            worker.start()
            self._is_idle.wait()
        except BaseException:
            lib.cubesim_set_cancelled(self.pointer, True)
            if not self._is_idle.wait(_PATIENCE_SECONDS) and not worker.is_alive():
                self._is_idle.set()
            raise
        worker.join()
        while self._notices:
            print_once(f"cubesim: {from_c(self._notices.pop(0))}")
        if failure:
            raise failure.pop()
        return outcome.pop()

    def save_and_check(self, status: int, db: Path | None) -> None:
        """Ends a run that gave `status`. One that failed its check is stored too."""
        error = self.error(status) if status else None
        has_record = lib.cubesim_report(self.pointer, 0, Report.JSON, _library.Text()) == 0
        if db is not None and has_record:
            path = os.fsencode(db)
            saved = self.interruptibly(lambda: int(lib.cubesim_save(self.pointer, path)))
            error = error or (self.error(saved) if saved else None)
        if error:
            raise error

    def report(self, report: Report, run_id: int = 0) -> str:
        text = _library.Text()
        with self.lock:
            self.check(lib.cubesim_report(self.pointer, run_id, report, text))
            return from_c(text.value or b"")

    def write_trace(self, run_id: int, path: Path) -> None:
        with self.lock:
            self.check(lib.cubesim_write_trace(self.pointer, run_id, os.fsencode(path)))

    def write_swimlane(self, run_id: int, path: Path) -> None:
        with self.lock:
            self.check(lib.cubesim_write_swimlane(self.pointer, run_id, os.fsencode(path)))

    def _described(self, describe: Callable[..., bool]) -> Iterator[TensorInfo]:
        info = _library.TensorInfo()
        index = 0
        while describe(self.pointer, index, info):
            shape = tuple(info.shape.extent[: info.shape.rank])
            yield TensorInfo(from_c(info.name), from_c(info.role), from_c(info.dtype), shape)
            index += 1

    def results(self) -> Sequence[TensorInfo]:
        tensors = self._described(lib.cubesim_tensor_info)
        return [tensor for tensor in tensors if tensor.role in ("output", "inout")]

    def probes(self) -> Sequence[TensorInfo]:
        return list(self._described(lib.cubesim_probe_info))

    def read(self, tensor: TensorInfo, *, as_torch: bool) -> Any:
        array = _arrays.empty(tensor.dtype, tensor.shape)
        name = to_c(tensor.name)
        self.check(lib.cubesim_read(self.pointer, name, array.ctypes.data, array.nbytes))
        return _arrays.present(array, tensor.dtype, as_torch=as_torch)
