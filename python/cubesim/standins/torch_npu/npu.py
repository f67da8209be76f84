"""Stands in for `torch.npu`. There is one device, and a launch has ended when its call returns."""

import contextlib
import functools
import os
import types
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

import cubesim

# The number by which the vendor's runtime knows the 910B1.
_SOC_VERSION = 220

config = types.SimpleNamespace(allow_internal_format=False)
matmul, conv = (types.SimpleNamespace(allow_hf32=False) for _ in range(2))
amp = types.SimpleNamespace(autocast=functools.partial(torch.autocast, "npu"))

# The device's clock runs only during launches.
_clock = types.SimpleNamespace(time_us=0.0)


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


is_bf16_supported = is_available


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def get_soc_version() -> int:
    return _SOC_VERSION


def get_device_name(device: object = None) -> str:
    chip = cubesim.current_device().settings.get("chip", "")
    return f"Ascend{os.path.splitext(os.path.basename(chip))[0].upper() or '910B1'}"


class DeviceProperties(NamedTuple):
    name: str
    total_memory: int
    cube_core_num: int
    vector_core_num: int
    L2_cache_size: int


def get_device_properties(device: object = None) -> DeviceProperties:
    with contextlib.closing(cubesim.Graph("properties")) as asked:
        names = ("hbm.size_gib", "cores.cube", "cores.vector", "l2.size_mib")
        hbm_gib, cubes, vectors, l2_mib = (int(asked.call("chip_figure", name)) for name in names)
    return DeviceProperties(get_device_name(), hbm_gib << 30, cubes, vectors, l2_mib << 20)


def mem_get_info(device: object = None) -> tuple[int, int]:
    """Gives the free bytes and all of them, which are the same, as tensors lie on the host."""
    total_bytes = get_device_properties().total_memory
    return total_bytes, total_bytes


def memory_reserved(device: object = None) -> int:
    return 0


memory_allocated = max_memory_allocated = max_memory_reserved = memory_reserved


def device(chosen: object) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def get_rng_state(device: object = None) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(state: torch.Tensor, device: object = None) -> None:
    torch.set_rng_state(state)


def _do_nothing(*args: object, **kwargs: object) -> None:
    """Device tensors use the CPU's memory and random numbers, and nothing runs behind a call."""


set_device = synchronize = empty_cache = manual_seed = manual_seed_all = _do_nothing
init = set_compile_mode = set_option = reset_peak_memory_stats = _do_nothing
reset_max_memory_allocated = seed = seed_all = set_stream = _do_nothing
initial_seed = torch.initial_seed


def _is_in_bad_fork() -> bool:
    """`torch.manual_seed` asks every device's module."""
    return False


class Stream:
    npu_stream = 0
    synchronize = wait_stream = wait_event = _do_nothing

    def __init__(self, device: object = None, priority: int = 0) -> None:
        self.device = device

    def query(self) -> bool:
        return True

    def record_event(self, event: "Event | None" = None) -> "Event":
        recorded = event or Event()
        recorded.record(self)
        return recorded


def current_stream(device: object = None) -> Stream:
    return Stream(device)


default_stream = current_stream


class Event:
    """The time between two events is that of the launches between them, as simulated."""

    synchronize = wait = _do_nothing

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._time_us: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self._time_us = _clock.time_us

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        """Gives milliseconds."""
        if self._time_us is None or end_event._time_us is None:
            raise RuntimeError("both events must be recorded before the time between them is read")
        return (end_event._time_us - self._time_us) / 1000


stream = device


class NPUGraph:
    """A device runs nothing while it captures. Here the capture runs, as the first replay.

    Later replays repeat the kernels' launches, and not the PyTorch calls between them.
    """

    _capturing: "NPUGraph | None" = None

    def __init__(self) -> None:
        self._launches: list[Callable[[], float]] = []
        self._has_replayed = False
        self._captured_us = 0.0

    def capture_begin(self, *args: object, **kwargs: object) -> None:
        self._launches, self._has_replayed, self._captured_us = [], False, 0.0
        NPUGraph._capturing = self

    def capture_end(self) -> None:
        NPUGraph._capturing = None

    def reset(self) -> None:
        self._launches = []

    def replay(self) -> None:
        if self._has_replayed:
            for launch in self._launches:
                _clock.time_us += launch()
        else:
            _clock.time_us += self._captured_us
        self._has_replayed = True


@contextlib.contextmanager
def graph(captured: NPUGraph, *args: object, **kwargs: object) -> Iterator[None]:
    captured.capture_begin()
    try:
        yield
    finally:
        captured.capture_end()


def is_current_stream_capturing() -> bool:
    return NPUGraph._capturing is not None


_compiled = types.SimpleNamespace(calls_under_way=0)


@contextlib.contextmanager
def compiled_call() -> Iterator[None]:
    """On a device, a model from `torch.compile` runs as a captured graph."""
    _compiled.calls_under_way += 1
    try:
        yield
    finally:
        _compiled.calls_under_way -= 1


def is_in_graph() -> bool:
    return is_current_stream_capturing() or _compiled.calls_under_way > 0


def run_launch(launch: Callable[[], float]) -> None:
    """Runs a launch, which gives its microseconds. A graph that is being captured keeps it."""
    time_us, captured = launch(), NPUGraph._capturing
    if captured is None:
        _clock.time_us += time_us
    else:
        captured._launches.append(launch)
        captured._captured_us += time_us
