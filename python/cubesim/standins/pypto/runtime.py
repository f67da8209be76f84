"""The older form of launch, which records a kernel first and binds its data afterwards."""

import contextlib
from collections.abc import Iterable, Iterator

import torch

from cubesim import caller_site

from ._context import context
from ._debugging import set_verify_golden_data as set_verify_golden_data
from ._enums import RunMode as RunMode
from ._launch import bind, launch, tracing
from ._numbers import type_name
from ._tensor import Tensor
from .error import FeError, Site


@contextlib.contextmanager
def _recording(name: str, site: Site, arguments: Iterable[Tensor]) -> Iterator[range]:
    context.recorded = None
    with tracing(name, site, context.scope) as trace:
        for argument in arguments:
            bind(trace, argument)
        yield range(1)
    context.recorded = trace


def function(
    name: str, *tensors: object, **ignored: object
) -> contextlib.AbstractContextManager[range]:
    """Records the `with` block as a kernel, whose arguments are the tensors among `tensors`."""
    lists = (given if isinstance(given, (list, tuple)) else [given] for given in tensors)
    arguments = [x for items in lists for x in items if isinstance(x, Tensor)]
    return _recording(name, caller_site(), arguments)


def _leading_bytes(x: object, size_bytes: int) -> torch.Tensor:
    """A device is given only an address, so a buffer may be larger than its tensor."""
    if not isinstance(x, Tensor) or x.data is None:
        raise FeError(f"a launch takes the results of pypto.from_torch, not a {type_name(x)}")
    return x.data.detach().view(-1).view(torch.uint8)[:size_bytes]


def _device_run_once_data_from_host(*tensors: Tensor) -> None:
    """Runs the kernel that was recorded last, on the raw bytes of these tensors."""
    trace = context.recorded
    if trace is None:
        raise FeError("there is no kernel to run; record one in `with pypto.function(...)`")
    sizes = trace.argument_bytes
    if len(tensors) != len(sizes):
        raise FeError(f"the kernel has {len(sizes)} tensors, but was given {len(tensors)}")
    pairs = zip(sizes.items(), tensors, strict=True)
    launch(trace, {name: _leading_bytes(x, size) for (name, size), x in pairs if size})


def _do_nothing() -> None:
    """The device is always ready, and a launch has ended when its call returns."""


_device_init = _device_fini = _device_synchronize = _do_nothing
