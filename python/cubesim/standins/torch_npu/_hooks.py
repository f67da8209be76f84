"""Changes PyTorch in the ways that importing the real `torch_npu` would."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint
from torch.autograd.function import BackwardCFunction

from . import _custom_operators, npu
from ._marks import is_marked, is_on_device, mark_storage, tensors_among
from ._mode import DeviceMode, in_device_mode, is_npu

Function = Callable[..., Any]

_ON_DEVICE = "cubesim_on_device"
_plain_apply: Function = vars(torch.autograd.Function)["apply"].__func__
_plain_backward: Function = BackwardCFunction.apply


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


def _apply_function(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """Notes on a custom function's context whether its results are on the device."""
    results = _plain_apply(cls, *args, **kwargs)
    for result in tensors_among((results,)):
        if isinstance(result.grad_fn, BackwardCFunction) and is_on_device(result):
            vars(result.grad_fn)[_ON_DEVICE] = True
    return results


def _apply_backward(context: Any, *gradients: Any) -> Any:
    """PyTorch computes gradients where no mode sees them, so they come with no mark."""
    if _ON_DEVICE in vars(context):
        gradients = tuple(x if x is None else _to_npu(x) for x in gradients)
    return _plain_backward(context, *gradients)


def _checkpointed_form(x: torch.Tensor) -> dict[str, object]:
    """A checkpoint must not compare devices, as it saves a tensor before that has its mark."""
    return {"shape": x.shape, "dtype": x.dtype}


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
    run_backward = torch.autograd.graph._engine_run_backward
    additions = [
        (torch.Tensor, "npu", _to_npu),
        (torch.Tensor, "is_npu", property(is_on_device)),
        (torch.Tensor, "record_stream", npu.synchronize),
        (torch.nn.Module, "npu", _to_npu),
        (torch, "compile", _compile),
        (torch, "Generator", _Generator),
        (torch.autograd, "_engine_run_backward", in_device_mode(run_backward)),
        (torch.autograd.Function, "apply", classmethod(_apply_function)),
        (BackwardCFunction, "apply", _apply_backward),
    ]
    for owner, name, value in additions:
        setattr(owner, name, value)
    _custom_operators.install()
    torch.utils.checkpoint._allowed_determinism_checks_to_fns["default"] = _checkpointed_form
    if hasattr(torch, "accelerator"):
        torch.accelerator.synchronize = npu.synchronize
    # A priority below the CPU's 10 puts these first.
    torch.serialization.register_package(5, _saved_location, _loaded)

    # The mode is never left. It holds in the thread that imports this package.
    contextlib.ExitStack().enter_context(DeviceMode())
