"""Lets a script register operators for the NPU, though PyTorch sees only CPU tensors."""

import collections
import functools
from collections.abc import Callable
from typing import Any

import torch

from ._marks import is_on_device, tensors_among
from ._mode import in_device_mode

Function = Callable[..., Any]

# Each dispatch key of the device has a twin, under which PyTorch finds its kernels here.
_HOST_KEYS = {
    "NPU": "CPU",
    "PrivateUse1": "CPU",
    "AutogradNPU": "AutogradCPU",
    "AutogradPrivateUse1": "AutogradCPU",
}

# These keys serve any device that has no kernel of its own under that twin.
_GENERAL_KEYS = {
    "CPU": ("", "CompositeExplicitAutograd", "CompositeImplicitAutograd"),
    "AutogradCPU": ("Autograd",),
}

# By an operator's name, these are the kernels that the script gave it under each key.
_kernels: dict[str, dict[str, Function]] = collections.defaultdict(dict)


def _choosing(kernels: dict[str, Function], host_key: str) -> Function:
    """Gives one kernel for both twins. Where only one has a kernel, that serves every call."""
    device_keys = [key for key, twin in _HOST_KEYS.items() if twin == host_key]

    def run(*args: Any, **kwargs: Any) -> Any:
        keys = [host_key, *_GENERAL_KEYS[host_key], *device_keys]
        if any(map(is_on_device, tensors_among((*args, *kwargs.values())))):
            keys = [*device_keys, *keys]
        return next(kernels[key] for key in keys if key in kernels)(*args, **kwargs)

    return run


def _is_torchs_own(kernel: Function) -> bool:
    """PyTorch registers some of its own operators for every device, the CPU among them."""
    module = getattr(kernel, "__module__", None) or ""
    return module.startswith("torch.") and module != "torch._library.custom_ops"


def install() -> None:
    register: Function = torch.library.Library.impl

    @functools.wraps(register)
    def impl(self: Any, op_name: Any, fn: Function, dispatch_key: str = "", **kwargs: Any) -> None:
        key = dispatch_key or self.dispatch_key
        host_key = _HOST_KEYS.get(key, key)
        is_twin = host_key in _GENERAL_KEYS
        is_general = any(key in keys for keys in _GENERAL_KEYS.values())
        if (_is_torchs_own(fn) and key != "NPU") or not (is_twin or is_general):
            register(self, op_name, fn, dispatch_key, **kwargs)
            return
        name = op_name if isinstance(op_name, str) else op_name.name()
        name = name if "::" in name else f"{self.ns}::{name}"
        kernels, kernel = _kernels[name], in_device_mode(fn)
        twins = [known for known in kernels if _HOST_KEYS.get(known, known) == host_key]
        if not is_twin:
            register(self, op_name, kernel, key, **kwargs)
        elif not twins or not torch._C._dispatch_has_kernel_for_dispatch_key(name, host_key):
            # Any twins are those of a library that has since been destroyed.
            for known in twins:
                del kernels[known]
            register(self, op_name, _choosing(kernels, host_key), host_key, **kwargs)
        kernels[key] = kernel

    torch.library.Library.impl = impl  # type: ignore[method-assign]
