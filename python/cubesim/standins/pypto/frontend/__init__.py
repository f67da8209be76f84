"""The decorators that make kernels, and the functions that kernels inline."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from cubesim import caller_site

from .._options import Options
from .._tensor import Tensor
from ..symbolic_scalar import named_extent
from ._annotations import check_argument, result_annotation, tensor_annotations
from ._kernel import Kernel

__all__ = ["dynamic", "function", "jit"]

Function = Callable[..., Any]


def _callers_variables() -> Mapping[str, Any]:
    return sys._getframe(2).f_locals


def jit(
    func: Function | None = None,
    *,
    host_options: Options = None,
    codegen_options: Options = None,
    pass_options: Options = None,
    runtime_options: Options = None,
    verify_options: Options = None,
    debug_options: Options = None,
    new_ir: bool = True,
    create_new_logical_tensor: bool = False,
    infer_controlflow_shape: object = None,
) -> Any:
    """Makes a kernel. The last three parameters steer PyPTO's parsers, and we need none."""
    site, variables = caller_site(), _callers_variables()
    groups = (host_options, codegen_options, pass_options, runtime_options, verify_options)

    def decorate(body: Function) -> Kernel:
        annotations = tensor_annotations(body, variables), result_annotation(body, variables)
        return Kernel(body, *annotations, (*groups, debug_options), site)

    return decorate if func is None else decorate(func)


def function(func: Function | None = None) -> Function:
    """Marks a function to be inlined, as any other is, and checks its annotations at each call."""
    variables = _callers_variables()

    def decorate(body: Function) -> Function:
        annotations, signature = tensor_annotations(body, variables), inspect.signature(body)

        @functools.wraps(body)
        def checked(*args: Any, **named: Any) -> Any:
            for name, given in signature.bind(*args, **named).arguments.items():
                if name in annotations and isinstance(given, Tensor):
                    check_argument(body.__name__, name, annotations[name], given)
            return body(*args, **named)

        return checked

    return decorate if func is None else decorate(func)


dynamic = named_extent
