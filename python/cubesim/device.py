"""A device, on which graphs are launched one after another."""

import collections
import itertools
import os
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from . import _arrays, _library
from ._library import Flag, lib, to_c
from ._owner import Owner
from ._simulator import Path, Simulator, run_flags, setting_text
from .errors import InvalidError
from .results import Result

DEFAULT_DB = "cubesim.db"

# It hears of each launch, and of the names of the settings that fitted its kernel.
Listener = Callable[[Result, Sequence[str]], None]


class _Block(NamedTuple):
    """What the device last knew of a block of the host's memory."""

    owner: "weakref.ref[object]"
    address: int
    version: int


def _buffer(name: str, memory: _arrays.Memory) -> _library.Buffer:
    return _library.Buffer(
        tensor=to_c(name),
        data=memory.address,
        size_bytes=memory.size_bytes,
        block=memory.block_address,
        block_bytes=memory.block_bytes,
        is_read_only=memory.is_read_only,
    )


class _DeviceHandle(Owner):
    """The library's device, and the blocks that it has buffers for."""

    def __init__(self) -> None:
        super().__init__(lib.cubesim_device_new(), lib.cubesim_device_free)
        self.process_id = os.getpid()
        self._lock = threading.Lock()
        self._blocks: dict[int, _Block] = {}  # The key is the id of the block's owner.

        # An owner may die on any thread, even during a launch, so its death is only queued.
        self._dead: collections.deque[int] = collections.deque()

    def _release(self, key: int) -> None:
        if key in self._blocks:
            lib.cubesim_device_release(self.pointer, self._blocks.pop(key).address)

    def _track(self, memory: _arrays.Memory) -> None:
        key, dead = id(memory.block_owner), self._dead
        known = self._blocks.get(key)
        if known and (known.address, known.version) == (memory.block_address, memory.version):
            return
        self._release(key)
        owner = weakref.ref(memory.block_owner, lambda _: dead.append(key))
        self._blocks[key] = _Block(owner, memory.block_address, memory.version)

    def launch(
        self, simulator: Simulator, memories: Mapping[str, _arrays.Memory], flags: Flag
    ) -> int:
        buffers = (_library.Buffer * len(memories))(*itertools.starmap(_buffer, memories.items()))
        with self._lock:
            while self._dead:
                self._release(self._dead.popleft())
            for memory in memories.values():
                self._track(memory)
            return int(
                lib.cubesim_launch(simulator.pointer, self.pointer, buffers, len(buffers), flags)
            )


class Device:
    """Keeps addresses, L2 and compiled programs between launches, and stores each in `db`.

    `settings` are those of -D. One that is for a label or a tensor applies to the kernels that
    have it. Threads may share a device, and take turns.
    """

    def __init__(
        self,
        chip: Path | None = None,
        *,
        settings: Mapping[str, object] | None = None,
        db: Path = DEFAULT_DB,
        check: bool = False,
        strict: bool = False,
        timing_only: bool = False,
        timeline: bool = False,
        jobs: int = 0,
    ) -> None:
        given = {**(settings or {}), **({} if chip is None else {"chip": chip})}
        self.settings = {name: setting_text(value) for name, value in given.items()}
        # A script may change its folder between launches.
        if os.path.isfile(self.settings.get("chip", "")):
            self.settings["chip"] = os.path.abspath(self.settings["chip"])
        self.db = os.path.abspath(db)
        self.check = check
        self.strict = strict
        self.timing_only = timing_only
        self.timeline = timeline
        self.jobs = jobs
        self.launch_count = 0
        self.listener: Listener | None = None
        self._handle = _DeviceHandle()

        # A wrong setting is refused here, rather than by the first kernel.
        self._flags()
        with self._new_simulator() as simulator:
            if not lib.cubesim_begin(simulator.pointer, b"script"):
                raise simulator.error(InvalidError.status)

    def _flags(self, *, timeline: bool = False) -> Flag:
        return Flag.PROBES | run_flags(
            check=self.check,
            timing_only=self.timing_only,
            strict=self.strict,
            timeline=self.timeline or timeline,
        )

    def _new_simulator(self) -> Simulator:
        return Simulator(self.settings, self.db, self.jobs)

    def _fit_settings(self, simulator: Simulator) -> list[str]:
        """Takes back the settings that do not fit the recorded kernel, and names the others."""
        fitted = []
        for name, text in self.settings.items():
            if lib.cubesim_setting_fits(simulator.pointer, to_c(name), to_c(text)):
                fitted.append(name)
            else:
                simulator.set(name, None)
        return fitted

    def _launch(
        self, kernel: str, simulator: Simulator, buffers: Mapping[str, object], *, timeline: bool
    ) -> Result:
        # A fork may have caught another thread in mid-launch, so the child starts afresh.
        if self._handle.process_id != os.getpid():
            self._handle.abandon()
            self._handle = _DeviceHandle()
        handle, flags = self._handle, self._flags(timeline=timeline)
        memories = {name: _arrays.memory_of(name, buffer) for name, buffer in buffers.items()}
        fitted = self._fit_settings(simulator)
        status = simulator.interruptibly(lambda: handle.launch(simulator, memories, flags))
        simulator.save_and_check(status, self.db)
        self.launch_count += 1
        result = Result(
            kernel,
            simulator,
            buffers,
            db=self.db,
            has_values=not self.timing_only,
            wrote_in_place=True,
        )
        if self.listener:
            self.listener(result, fitted)
        return result
