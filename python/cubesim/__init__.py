"""Simulate kernels for Ascend-style NPUs. docs/python.md is the manual."""

from . import _library
from ._failures import hint
from ._session import current_device, use_device, use_standins
from ._sites import caller_site, notice
from .device import Device
from .errors import Error, FaultError, InvalidError
from .graph import Graph, Value, launch
from .kernels import run, sweep
from .results import Result, Rows

__version__: str = _library.lib.cubesim_version().decode()

__all__ = [
    "Device",
    "Error",
    "FaultError",
    "Graph",
    "InvalidError",
    "Result",
    "Rows",
    "Value",
    "caller_site",
    "current_device",
    "hint",
    "launch",
    "notice",
    "run",
    "sweep",
    "use_device",
    "use_standins",
]
