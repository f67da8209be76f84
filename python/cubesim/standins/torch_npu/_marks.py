"""Which tensors count as being on the device, and in which format.

The mark lies on the storage, so every view of a tensor shares it.
"""

import enum
from collections.abc import Iterable, Iterator

import torch

_MARK = "cubesim_npu_format"


class Format(enum.IntEnum):
    NCHW = 0
    ND = 2
    FRACTAL_NZ = 29


def tensors_among(items: Iterable[object]) -> Iterator[torch.Tensor]:
    for item in items:
        if isinstance(item, torch.Tensor):
            yield item
        elif isinstance(item, (list, tuple)) and item and not isinstance(item[0], (int, float)):
            yield from tensors_among(item)


def storage_of(tensor: torch.Tensor) -> torch.UntypedStorage | None:
    """Gives None for a tensor that has no plain storage, such as a sparse one."""
    with torch._C.DisableTorchFunction():
        # The transforms of `torch.func` wrap a tensor once each.
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        if tensor.layout != torch.strided or not tensor.is_cpu:
            return None
        return tensor.untyped_storage()


def device_format(tensor: torch.Tensor) -> Format | None:
    """Gives None for a tensor on the host."""
    return getattr(storage_of(tensor), _MARK, None)


def is_marked(storage: torch.UntypedStorage | None) -> bool:
    return hasattr(storage, _MARK)


def is_on_device(tensor: torch.Tensor) -> bool:
    return is_marked(storage_of(tensor))


def mark_storage(storage: torch.UntypedStorage | None, layout: Format = Format.ND) -> None:
    if storage is not None:
        setattr(storage, _MARK, layout)


def mark(tensor: torch.Tensor, layout: Format = Format.ND) -> torch.Tensor:
    mark_storage(storage_of(tensor), layout)
    return tensor


def get_npu_format(tensor: torch.Tensor) -> Format:
    found = device_format(tensor)
    return Format.ND if found is None else found


def npu_format_cast(tensor: torch.Tensor, acl_format: int) -> torch.Tensor:
    """Gives a copy with the same logical contents, which the device holds in that format."""
    return mark(tensor.clone(memory_format=torch.contiguous_format), Format(acl_format))


def npu_format_cast_(tensor: torch.Tensor, acl_format: int) -> torch.Tensor:
    return mark(tensor, Format(acl_format))
