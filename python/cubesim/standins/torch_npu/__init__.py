"""Stands in for `torch_npu`, so that a PyPTO script's host code runs with no device.

A device tensor is a CPU tensor whose storage carries a mark. Importing this package teaches PyTorch
the device name `npu`, and gives it `torch.npu`.
"""

# Every import here is an export.
# ruff: noqa: F401

from typing import NoReturn

import torch

from . import _hooks, profiler
from . import npu as npu
from ._marks import Format as Format
from ._marks import get_npu_format as get_npu_format
from ._marks import npu_format_cast, npu_format_cast_
from ._operators import (
    npu_add_rms_norm,
    npu_dtype_cast,
    npu_dynamic_quant,
    npu_fast_gelu,
    npu_gelu,
    npu_gemma_rms_norm,
    npu_interleave_rope,
    npu_moe_gating_top_k_softmax,
    npu_quant_matmul,
    npu_quantize,
    npu_rms_norm,
    npu_rotary_mul,
    npu_silu,
    npu_swiglu,
    npu_trans_quant_param,
)

# The real package has the version of the PyTorch that it is built for.
__version__ = torch.__version__.partition("+")[0]

_OPERATORS = {name: value for name, value in globals().items() if name.startswith("npu_")}

_hooks.install()
vars(torch.ops.npu).update(_OPERATORS)


def npu_fusion_attention(*_arguments: object, **_options: object) -> NoReturn:
    """Is here only because `transformers` imports it wherever it finds an NPU."""
    raise NotImplementedError(
        "cubesim's torch_npu has no npu_fusion_attention; use scaled_dot_product_attention"
    )


def __getattr__(name: str) -> object:
    raise AttributeError(f"cubesim's torch_npu has no '{name}'; it has {', '.join(_OPERATORS)}")
