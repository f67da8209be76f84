"""A decorated kernel. Each call traces its body with the arguments at hand, and launches that."""

import functools
import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

import cubesim

from .._context import context
from .._launch import bind, bind_as_alias, launch, tracing
from .._options import Options, with_groups
from .._tensor import Tensor
from .._trace import Trace
from ..converter import from_torch
from ..error import FeError, ParserError, Site
from ..symbolic_scalar import Symbol, builtins_keep_scalars
from ._annotations import check_argument, dynamic_axes

_OUR_FOLDER = Path(cubesim.__file__).parent


def _as_parser_error(error: Exception) -> ParserError:
    """Cites the innermost line of the traceback that is not ours."""
    frames = traceback.extract_tb(error.__traceback__)
    sites = [
        (frame.filename, frame.lineno or 0)
        for frame in frames
        if not Path(frame.filename).is_relative_to(_OUR_FOLDER)
    ]
    return ParserError(f"{type(error).__name__}: {error}", *(sites[-1] if sites else ()))


def _is_converted(given: object) -> bool:
    return isinstance(given, Tensor) and given.data is not None


def _bind_all(trace: Trace, arguments: Sequence[Tensor]) -> None:
    first_of: dict[object, Tensor] = {}
    for x in arguments:
        assert x.data is not None
        first = first_of.setdefault((x.data.data_ptr(), x.data.nbytes, x.dtype), x)
        if first is x:
            bind(trace, x)
        else:
            bind_as_alias(x, first)


class Kernel:
    def __init__(
        self,
        body: Callable[..., Any],
        annotations: Mapping[str, Tensor],
        option_groups: Sequence[Options],
        site: Site,
    ) -> None:
        functools.update_wrapper(self, body)
        self._body, self._name, self._signature = body, body.__name__, inspect.signature(body)
        self._annotations = annotations
        self._option_groups = option_groups  # Scripts change these dicts between calls.
        self._site = site

    def __call__(self, *args: Any, **named: Any) -> None:
        if context.trace is not None:
            self._body(*args, **named)
            return
        names = self._tensor_names(args)
        self._check_call(names, args, named)
        tensors = list(map(self._argument, names, args))
        scope = with_groups(context.scope, self._option_groups, self._site)
        with tracing(self._name, self._site, scope) as trace:
            _bind_all(trace, tensors)
            self._run_body(*tensors, *args[len(tensors) :], **named)
        launch(trace)

    def _tensor_names(self, args: Sequence[Any]) -> list[str]:
        """What `from_torch` made is a tensor with no annotation."""
        given = dict(zip(self._signature.parameters, args, strict=False))
        return [
            name
            for name in self._signature.parameters
            if name in self._annotations or _is_converted(given.get(name))
        ]

    def _check_call(self, names: list[str], args: Sequence[Any], named: Mapping[str, Any]) -> None:
        if list(self._signature.parameters)[: len(names)] != names:
            raise FeError(f"{self._name}: its tensor parameters must come first", *self._site)
        if len(args) < len(names):
            raise FeError(
                f"{self._name} takes {len(names)} tensors by position ({', '.join(names)}), but "
                f"was given {len(args)}"
            )
        try:
            given = self._signature.bind(*args, **named).arguments
        except TypeError as error:
            raise FeError(f"{self._name}: {error}") from None
        for name, value in given.items():
            if name not in names and isinstance(value, (torch.Tensor, Tensor)):
                raise FeError(
                    f"{self._name}: '{name}' was given a tensor, but is not annotated as one; "
                    f"write {name}: pypto.Tensor([...], dtype), with the parentheses"
                )

    def _argument(self, name: str, given: Any) -> Tensor:
        annotation = self._annotations.get(name, given)
        if _is_converted(given):
            x = from_torch(given.data, name, tensor_format=given.format, dtype=given.dtype)
        else:
            x = from_torch(given, name, tensor_format=annotation.declared_format)
        check_argument(self._name, name, annotation, x)
        dynamic = dynamic_axes(annotation, x.dim)
        x.declared_shape = [Symbol(n) if axis in dynamic else n for axis, n in enumerate(x.shape)]
        return x

    def _run_body(self, /, *args: Any, **named: Any) -> None:
        try:
            with builtins_keep_scalars():
                result = self._body(*args, **named)
        except cubesim.Error:
            raise
        except Exception as error:
            raise _as_parser_error(error) from error
        if result is not None:
            raise ParserError(
                f"the kernel {self._name} returns a value; take a tensor for it, and write "
                "`out[:] = value`",
                *self._site,
            )
