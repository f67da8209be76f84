"""From PyTorch's tensors to PyPTO's."""

from collections.abc import Iterable

import torch

import torch_npu

from ._enums import DataType, TileOpFormat, dtype_of_torch
from ._numbers import type_name
from ._tensor import Tensor
from .error import FeError
from .symbolic_scalar import Symbol


def from_torch(
    tensor: torch.Tensor,
    name: str = "",
    dynamic_axis: Iterable[int] | None = None,
    tensor_format: TileOpFormat | None = None,
    dtype: DataType | None = None,
) -> Tensor:
    """Gives a tensor that refers to this one's memory."""
    title = f"'{name}'" if name else "the argument"
    if not isinstance(tensor, torch.Tensor):
        raise FeError(f"{title} must be a torch.Tensor, not a {type_name(tensor)}")
    if not tensor.is_contiguous():
        raise FeError(f"{title} is not contiguous; call .contiguous() on it")
    shape = list(tensor.shape) or [1]
    for axis in dynamic_axis or ():
        shape[axis] = Symbol(shape[axis])
    if tensor_format is None and torch_npu.get_npu_format(tensor) == torch_npu.Format.FRACTAL_NZ:
        tensor_format = TileOpFormat.TILEOP_NZ
    converted = Tensor(shape, dtype or dtype_of_torch(tensor.dtype), name, tensor_format)
    converted.data = tensor
    return converted
