"""Warns of arguments whose device or format PyPTO would refuse. Their values are right here."""

from collections.abc import Mapping

import torch

import cubesim
import torch_npu

from .._enums import TileOpFormat
from .._tensor import Tensor


def _warn_of_format(kernel: str, name: str, given: torch.Tensor, annotation: Tensor) -> None:
    wanted = annotation.declared_format
    is_nz = torch_npu.get_npu_format(given) == torch_npu.Format.FRACTAL_NZ
    # A device cannot cast uint8 to NZ, so PyPTO takes the annotation's word for it.
    if wanted in (None, TileOpFormat.TILEOP_NZ if is_nz else TileOpFormat.TILEOP_ND):
        return
    if given.dtype is not torch.uint8:
        held, code = ("NZ", 2) if is_nz else ("ND", 29)
        cubesim.notice(
            f"{kernel}: '{name}' is in {held} format and its annotation is not, which PyPTO "
            f"refuses; pass torch_npu.npu_format_cast({name}, {code})"
        )


def warn_of_placement(
    kernel: str, arguments: Mapping[str, object], annotations: Mapping[str, Tensor]
) -> None:
    """With no tensor on the device, a script is taken to be written for a host alone."""
    tensors = {name: x for name, x in arguments.items() if isinstance(x, torch.Tensor)}
    on_device = [name for name, x in tensors.items() if x.device.type == "npu"]
    for name, x in tensors.items():
        if name in on_device:
            _warn_of_format(kernel, name, x, annotations[name])
        elif on_device:
            cubesim.notice(
                f"{kernel}: '{name}' is on the host and '{on_device[0]}' on the device, which "
                f"PyPTO refuses; pass {name}.npu()"
            )
