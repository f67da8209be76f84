"""Stands in for `torchair`. `torch.compile` runs the model itself, so a backend is only a name."""

import torch_npu  # noqa: F401  (it replaces torch.compile)

from .configs.compiler_config import CompilerConfig

__all__ = ["CompilerConfig", "get_npu_backend"]


def get_npu_backend(**options: object) -> str:
    return "eager"
