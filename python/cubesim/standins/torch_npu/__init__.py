"""Stands in for `torch_npu`, so that a PyPTO script's host code runs with no device.

A device tensor is a CPU tensor whose storage carries a mark. Importing this package teaches PyTorch
the device name `npu`, and gives it `torch.npu`.
"""

from typing import NoReturn

from . import _hooks, npu, profiler
from ._marks import Format, get_npu_format, npu_format_cast
from ._operators import (
    npu_add_rms_norm,
    npu_dynamic_quant,
    npu_quant_matmul,
    npu_quantize,
    npu_rms_norm,
    npu_rotary_mul,
    npu_swiglu,
    npu_trans_quant_param,
)

__all__ = [
    "Format",
    "get_npu_format",
    "npu",
    "npu_add_rms_norm",
    "npu_dynamic_quant",
    "npu_format_cast",
    "npu_quant_matmul",
    "npu_quantize",
    "npu_rms_norm",
    "npu_rotary_mul",
    "npu_swiglu",
    "npu_trans_quant_param",
    "profiler",
]

_hooks.install()


def npu_fusion_attention(*_arguments: object, **_options: object) -> NoReturn:
    """Is here only because `transformers` imports it wherever it finds an NPU."""
    raise NotImplementedError(
        "cubesim's torch_npu has no npu_fusion_attention; use scaled_dot_product_attention"
    )


def __getattr__(name: str) -> object:
    raise AttributeError(f"cubesim's torch_npu has no '{name}'; it has {', '.join(__all__)}")
