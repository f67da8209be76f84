"""Stands in for `torch.npu`. There is one device, and a launch has ended when its call returns."""

import contextlib
import types
from collections.abc import Callable, Iterator

# The number by which the vendor's runtime knows the 910B1.
_SOC_VERSION = 220

config = types.SimpleNamespace(allow_internal_format=False)


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


def get_soc_version() -> int:
    return _SOC_VERSION


def memory_reserved(device: object = None) -> int:
    return 0


def _do_nothing(*args: object, **kwargs: object) -> None:
    """Device tensors use the CPU's memory and random numbers, and nothing runs behind a call."""


set_device = synchronize = empty_cache = manual_seed = manual_seed_all = _do_nothing


def _is_in_bad_fork() -> bool:
    """`torch.manual_seed` asks every device's module."""
    return False


class Stream:
    npu_stream = 0
    synchronize = wait_stream = _do_nothing

    def __init__(self, device: object = None, priority: int = 0) -> None:
        self.device = device


def current_stream(device: object = None) -> Stream:
    return Stream(device)


def stream(chosen: Stream | None) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


class NPUGraph:
    """A device runs nothing while it captures. Here the capture runs, as the first replay.

    Later replays repeat the kernels' launches, and not the PyTorch calls between them.
    """

    _capturing: "NPUGraph | None" = None

    def __init__(self) -> None:
        self._launches: list[Callable[[], object]] = []
        self._has_replayed = False

    def capture_begin(self, *args: object, **kwargs: object) -> None:
        self._launches, self._has_replayed = [], False
        NPUGraph._capturing = self

    def capture_end(self) -> None:
        NPUGraph._capturing = None

    def reset(self) -> None:
        self._launches = []

    def replay(self) -> None:
        if self._has_replayed:
            for launch in self._launches:
                launch()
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


def run_launch(launch: Callable[[], object]) -> None:
    """Runs a kernel's launch, and keeps it for the replays of a graph that is being captured."""
    launch()
    if NPUGraph._capturing is not None:
        NPUGraph._capturing._launches.append(launch)
