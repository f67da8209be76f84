"""Changes PyTorch in the ways that importing the real `torch_npu` would."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch

from . import npu
from ._marks import is_marked, is_on_device, mark_storage
from ._mode import DeviceMode, is_npu

Function = Callable[..., Any]


def _to_npu(self: Any, device: object = None, non_blocking: bool = False) -> Any:
    return self.to("npu")


class _CompiledModule(torch.nn.Module):
    """It has the attributes of the module that it holds, under PyTorch's own name for that."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self._orig_mod = module

    def __getattr__(self, name: str) -> Any:
        module = super().__getattr__("_orig_mod")
        return module if name == "_orig_mod" else getattr(module, name)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        with npu.compiled_call():
            return self._orig_mod(*args, **kwargs)


def _compile(model: Function | None = None, **options: object) -> Function:
    """A compiled model gives the same values, and only launches its kernels in another way."""
    if model is None:
        return _compile
    if isinstance(model, torch.nn.Module):
        return _CompiledModule(model)
    return npu.compiled_call()(model)


def _in_device_mode(function: Function) -> Function:
    """PyTorch leaves the mode while it runs an operator, but the user's own code needs it."""

    @functools.wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with DeviceMode():
            return function(*args, **kwargs)

    return wrapped


def _register_npu_operators_for_cpu() -> None:
    register: Function = torch.library.Library.impl

    @functools.wraps(register)
    def impl(self: Any, op_name: Any, fn: Function, dispatch_key: str = "", **kwargs: Any) -> None:
        # PyTorch registers some of its own operators for every device, the CPU among them.
        module = getattr(fn, "__module__", None) or ""
        is_torchs_own = module.startswith("torch.") and module != "torch._library.custom_ops"
        if dispatch_key == "NPU" or (dispatch_key == "PrivateUse1" and not is_torchs_own):
            fn, dispatch_key = _in_device_mode(fn), "CPU"
        register(self, op_name, fn, dispatch_key, **kwargs)

    torch.library.Library.impl = impl  # type: ignore[method-assign]


class _AnyGenerator(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, torch._C.Generator)


class _Generator(torch.Generator, metaclass=_AnyGenerator):
    """The device draws the CPU's random numbers."""

    def __new__(cls, device: object = "cpu") -> Any:
        return torch._C.Generator("cpu" if is_npu(device) else device)  # type: ignore[arg-type]


def _saved_location(storage: Any) -> str | None:
    return "npu:0" if is_marked(storage) else None


def _loaded(storage: Any, location: str) -> Any:
    """Gives None for a location that is another device's."""
    if location.partition(":")[0] != "npu":
        return None
    mark_storage(storage)
    return storage


def install() -> None:
    torch.utils.backend_registration.rename_privateuse1_backend("npu")
    torch._register_device_module("npu", npu)
    backward = torch.autograd.function.BackwardCFunction
    additions = [
        (torch.Tensor, "npu", _to_npu),
        (torch.Tensor, "is_npu", property(is_on_device)),
        (torch.Tensor, "record_stream", npu.synchronize),
        (torch.nn.Module, "npu", _to_npu),
        (torch, "compile", _compile),
        (torch, "Generator", _Generator),
        (backward, "apply", _in_device_mode(backward.apply)),
    ]
    for owner, name, value in additions:
        setattr(owner, name, value)
    _register_npu_operators_for_cpu()
    if hasattr(torch, "accelerator"):
        torch.accelerator.synchronize = npu.synchronize
    # A priority below the CPU's 10 puts these first.
    torch.serialization.register_package(5, _saved_location, _loaded)

    # The mode is never left. It holds in the thread that imports this package.
    contextlib.ExitStack().enter_context(DeviceMode())
