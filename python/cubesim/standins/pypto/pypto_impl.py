"""The few internals of PyPTO that its models reach for."""

from ._enums import ConvReLuType, ReLuType
from ._launch import output_folder
from ._numbers import Element
from ._scope import TileL0Info, TileL1Info
from ._tensor import Tensor
from .operation import div

__all__ = [
    "ConvReLuType",
    "Element",
    "GetCompilerMonitorTotalElapsed",
    "LogTopFolder",
    "ReLuType",
    "Reset",
    "ScalarDivS",
    "SetGlobalConfig",
    "TileL0Info",
    "TileL1Info",
]


def ScalarDivS(tensor: Tensor, element: Element, reverse: bool = False) -> Tensor:
    return div(element, tensor) if reverse else div(tensor, element)


def GetCompilerMonitorTotalElapsed() -> float:
    """Gives the seconds that PyPTO's compiler has run, which is none."""
    return 0.0


def SetGlobalConfig(config: object) -> None:
    """These settings are for PyPTO's compiler."""


def Reset() -> None:
    """Nothing of one kernel is left over for the next."""


def LogTopFolder() -> str:
    return str(output_folder().absolute())
