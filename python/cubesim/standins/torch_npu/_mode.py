"""Sees every call into PyTorch, runs it on the CPU, and marks the results on the device."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from . import _goldens
from ._marks import is_marked, is_on_device, mark, mark_storage, storage_of, tensors_among

Function = Callable[..., Any]

_PROPERTIES: dict[object, Callable[[], object]] = {
    torch.Tensor.device.__get__: lambda: torch.device("npu", 0),
    torch.Tensor.is_cpu.__get__: lambda: False,  # type: ignore[attr-defined]
    torch.Tensor.get_device: lambda: 0,
}

# These hand back their argument's memory where they can.
_SHARING = (torch.as_tensor, torch.asarray)

_PARSING: tuple[object, ...] = (torch.device, torch._C._nn._parse_to)

# PyTorch excludes this key unless autocast is on for the device.
_AUTOCAST_KEY: Any = "AutocastPrivateUse1"


def is_npu(device: object) -> bool:
    # A bare integer names a device of the machine's accelerator.
    if isinstance(device, (str, torch.device)):
        return torch.device(device).type == "npu"
    return isinstance(device, int) and not isinstance(device, bool)


def _move(tensor: torch.Tensor, args: Sequence[Any], kwargs: dict[str, Any]) -> torch.Tensor:
    """Does `tensor.to(...)`. Crossing between host and device copies, as it does on a real one."""
    was_on_device = on_device = is_on_device(tensor)
    if args and isinstance(args[0], torch.Tensor):
        on_device = is_on_device(args[0])
    elif args and isinstance(args[0], (str, int, torch.device)):
        on_device = is_npu(args[0])
        args = ("cpu", *args[1:]) if on_device else args
    elif kwargs.get("device") is not None:
        on_device = is_npu(kwargs["device"])
        kwargs = {**kwargs, "device": "cpu"} if on_device else kwargs
    moved: torch.Tensor = tensor.to(*args, **kwargs)
    if moved is tensor and on_device == was_on_device:
        return tensor
    if moved is tensor:
        moved = tensor.clone()
    return mark(moved) if on_device else moved


def _on_cpu(function: Function, on_device: bool) -> Function:
    """The CPU does the work, so it must take over an autocast that was asked of the device."""
    if on_device and not torch._C._dispatch_tls_is_dispatch_key_excluded(_AUTOCAST_KEY):
        casting: Function = torch.autocast("cpu", torch.get_autocast_dtype("npu"))(function)
        return casting
    return _goldens.replacement(function, on_device)


def _compute(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    inputs = list(tensors_among((*args, *kwargs.values())))
    device = kwargs.get("device")
    # The mode of `set_default_device` lies below ours, where we would not see its device.
    default = torch.utils._device.CURRENT_DEVICE
    if device is None and default and function in torch.utils._device._device_constructors():
        device = default
    if kwargs.get("pin_memory"):
        kwargs = {**kwargs, "pin_memory": False}
    storages = [storage_of(tensor) for tensor in inputs]
    on_device = any(map(is_marked, storages)) if device is None else is_npu(device)
    if on_device and device is not None:
        kwargs = {**kwargs, "device": "cpu"}
    result = _on_cpu(function, on_device)(*args, **kwargs)
    if function in _SHARING and is_on_device(result) != on_device:
        result = result.clone()
        return mark(result) if on_device else result

    # A view, or the target of an in-place op, stays where it was.
    if on_device:
        for storage in map(storage_of, tensors_among((result,))):
            if storage not in storages:
                mark_storage(storage)
    return result


def _with_index_named(args: Sequence[Any]) -> Sequence[Any]:
    return (f"npu:{args[0]}", *args[1:]) if args and type(args[0]) is int else args


class DeviceMode(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Function,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        named = dict(kwargs or {})
        if func in _PROPERTIES and is_on_device(args[0]):
            return _PROPERTIES[func]()
        if func is torch.Tensor.to:
            return _move(args[0], args[1:], named)
        if func is torch.Tensor.cpu:
            return _move(args[0], ("cpu",), named)
        if func is torch.Tensor.type_as:
            return _move(args[0], args[1:] or [named["other"]], {})
        if func is torch.Tensor.pin_memory:
            return args[0]
        if func in _PARSING:
            return func(*_with_index_named(args), **named)
        return _compute(func, args, named)


def in_device_mode(function: Function) -> Function:
    """PyTorch leaves the mode while it runs an operator, but the user's own code needs it."""

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with DeviceMode():
            return function(*args, **kwargs)

    return wrapped
