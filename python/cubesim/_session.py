"""What a whole script shares: its device, the stand-ins, and the journal of its launches.

Child processes, such as pytest's workers, find the session in their environment. Each has a device
of its own, and all write to one journal.
"""

import atexit
import contextlib
import importlib.abc
import importlib.machinery
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import _journal
from ._library import PACKAGE_FOLDER
from ._sites import notice
from .device import Device
from .errors import InvalidError

_VARIABLE = "CUBESIM_SESSION"
_STANDINS_FOLDER = str(PACKAGE_FOLDER / "standins")
_STANDINS = ("pypto", "torch_npu", "torchair")
_LAUNCH_OPTIONS = ("settings", "check", "strict", "timing_only", "timeline")


@dataclass
class _Current:
    device: Device | None = None


_current = _Current()


def _session() -> dict[str, Any] | None:
    session: dict[str, Any] | None = json.loads(os.environ.get(_VARIABLE) or "null")
    return session


def current_device() -> Device:
    """Gives the device that launches go to, which has the options of `python -m cubesim`."""
    if _current.device is None:
        session = _session()
        _current.device = Device(**session["options"]) if session else Device()
        if session:
            _current.device.listener = _journal.Journal(session["journal"]).add_launch
    return _current.device


@contextlib.contextmanager
def use_device(device: Device) -> Iterator[Device]:
    """Makes a device the current one within a `with` statement."""
    previous, _current.device = _current.device, device
    try:
        yield device
    finally:
        _current.device = previous


def note_attempt() -> None:
    """Tells the session of a run, a sweep or a failed launch, none of which the table lists."""
    if session := _session():
        _journal.Journal(session["journal"]).add_attempt()


def note_run() -> None:
    note_attempt()
    session = _session()
    if session and any(session["options"][name] for name in _LAUNCH_OPTIONS):
        notice("the options of `python -m cubesim` are for launches; run and sweep take their own")


def begin(device: Device) -> None:
    """Starts a session on this device. The table of its launches is printed at exit."""
    descriptor, path = tempfile.mkstemp(prefix="cubesim-", suffix=".jsonl")
    os.close(descriptor)
    options = {name: getattr(device, name) for name in (*_LAUNCH_OPTIONS, "db", "jobs")}
    os.environ[_VARIABLE] = json.dumps({"journal": path, "options": options})
    journal = _journal.Journal(path)
    device.listener = journal.add_launch
    _current.device = device
    process_id, folder = os.getpid(), os.getcwd()

    @atexit.register
    def end() -> None:
        if os.getpid() == process_id:
            journal.print_and_remove(device, folder)


def _with_torch_npu(spec: Any) -> Any:
    """Makes `import torch` load `torch_npu` too, as it does where that is installed."""
    if spec is None or spec.loader is None:
        return None
    load_torch = spec.loader.exec_module

    def load_both(module: object) -> None:
        load_torch(module)
        importlib.import_module("torch_npu")

    spec.loader.exec_module = load_both
    return spec


class _StandinFinder(importlib.abc.MetaPathFinder):
    """Finds the stand-ins first, whatever a script or pytest later puts on the path."""

    def find_spec(self, fullname: str, path: Sequence[str] | None, target: object = None) -> Any:
        if fullname == "torch":
            return _with_torch_npu(importlib.machinery.PathFinder.find_spec(fullname))
        if fullname not in _STANDINS:
            return None
        return importlib.machinery.PathFinder.find_spec(fullname, [_STANDINS_FOLDER])


def _pass_on_to_children() -> None:
    folders = [_STANDINS_FOLDER]
    if not (PACKAGE_FOLDER / "libcubesim.so").exists():
        folders.append(str(PACKAGE_FOLDER.parent))
    folders += os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))


def use_standins(*, table: bool = True) -> None:
    """Makes `pypto`, `torch_npu` and `torchair` ours, here and in child processes.

    With `table`, the launches are listed at exit. Calling it again does nothing more.
    """
    for name in _STANDINS:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not os.path.realpath(file).startswith(_STANDINS_FOLDER):
            raise InvalidError(f"{name} is imported already, from {file}; call this before that")
    if not any(isinstance(finder, _StandinFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _StandinFinder())
    _pass_on_to_children()
    # Without this, the vendor's examples print a hint and run nothing.
    os.environ.setdefault("TILE_FWK_DEVICE_ID", "0")
    # Otherwise `import torch` would call an installed torch_npu's entry point, which ours lacks.
    os.environ.setdefault("TORCH_DEVICE_BACKEND_AUTOLOAD", "0")
    if table and _session() is None:
        begin(current_device())
