"""A decorated kernel. Each call traces its body with the arguments at hand, and launches that."""

import contextlib
import copy
import functools
import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

import cubesim

from .._context import context
from .._launch import bind, bind_as_alias, launch, tracing
from .._memory import move
from .._options import Options, with_groups
from .._tensor import Tensor
from .._trace import Trace
from ..converter import from_torch
from ..error import FeError, ParserError, Site
from ..symbolic_scalar import Symbol, builtins_keep_scalars
from ._annotations import check_argument, dynamic_axes, named_extents
from ._placement import warn_of_placement
from ._results import as_arguments, as_list, declaring_into, find_outputs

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


def _bind_all(trace: Trace, arguments: Iterable[Tensor]) -> None:
    first_of: dict[object, Tensor] = {}
    for x in arguments:
        assert x.data is not None
        first = first_of.setdefault((x.data.data_ptr(), x.data.nbytes, x.dtype), x)
        if first is x or not x.data.nbytes:
            bind(trace, x)
        else:
            bind_as_alias(x, first)


class Kernel:
    def __init__(
        self,
        body: Callable[..., Any],
        annotations: Mapping[str, Tensor],
        result_annotations: Sequence[Tensor],
        option_groups: Sequence[Options],
        site: Site,
    ) -> None:
        functools.update_wrapper(self, body)
        self._body, self._name, self._signature = body, body.__name__, inspect.signature(body)
        self._annotations, self._result_annotations = annotations, result_annotations
        self._option_groups = option_groups  # Scripts change these dicts between calls.
        self._site = site

    def __call__(self, *args: Any, **named: Any) -> Any:
        if context.trace is not None:
            return self._body(*args, **named)
        given = self._bound(args, named)
        warn_of_placement(self._name, given.arguments, self._annotations)
        if self._result_annotations:
            return self._call_for_results(given)
        with self._tracing(given) as (trace, body):
            if body() is not None:
                raise ParserError(
                    f"the kernel {self._name} returns a value; take a tensor for it, and write "
                    "`out[:] = value`",
                    *self._site,
                )
        launch(trace)
        return None

    def _call_for_results(self, given: inspect.BoundArguments) -> Any:
        cubesim.notice("only PyPTO 0.1 lets a kernel return tensors", site=self._site)
        tensors = [x for x in given.args if isinstance(x, torch.Tensor)]
        on_device = all(x.device.type == "npu" for x in tensors)
        with self._tracing(given) as (trace, body):
            outputs = find_outputs(body, self._result_annotations, on_device, self._site)
        trace.graph.close()
        arguments = as_arguments(outputs)
        with self._tracing(given) as (trace, body):
            for x in arguments.values():
                bind(trace, x)
            with declaring_into(outputs, arguments):
                returned = body()
            for place, x in arguments.items():
                move(x, as_list(returned)[place])
        launch(trace)
        results = tuple(output.data for output in outputs)
        return results[0] if isinstance(returned, Tensor) else results

    @contextlib.contextmanager
    def _tracing(self, given: inspect.BoundArguments) -> Iterator[tuple[Trace, Callable[[], Any]]]:
        """Opens a trace with the arguments bound, and gives it with the call of the body."""
        tensors = {
            name: self._argument(name, x)
            for name, x in given.arguments.items()
            if name in self._annotations or _is_converted(x)
        }
        call = copy.copy(given)
        call.arguments = {**given.arguments, **tensors}
        scope = with_groups(context.scope, self._option_groups, self._site)
        with tracing(self._name, self._site, scope) as trace:
            _bind_all(trace, tensors.values())
            for name, annotation in self._annotations.items():
                for symbol, extent in named_extents(annotation, tensors[name].shape):
                    trace.named_extents[symbol].append(extent)
            yield trace, functools.partial(self._run_body, call)

    def _bound(self, args: Sequence[Any], named: Mapping[str, Any]) -> inspect.BoundArguments:
        """What `from_torch` made is a tensor with no annotation, and may stand anywhere."""
        names, parameters = list(self._annotations), list(self._signature.parameters)
        has_converted = any(map(_is_converted, (*args, *named.values())))
        if parameters[: len(names)] != names and not has_converted:
            raise FeError(f"{self._name}: its tensor parameters must come first", *self._site)
        if len(args) < len(names) and not has_converted:
            raise FeError(
                f"{self._name} takes {len(names)} tensors by position ({', '.join(names)}), but "
                f"was given {len(args)}"
            )
        try:
            given = self._signature.bind(*args, **named)
        except TypeError as error:
            raise FeError(f"{self._name}: {error}") from None
        given.apply_defaults()
        for name, x in given.arguments.items():
            if name not in names and isinstance(x, (torch.Tensor, Tensor)) and not _is_converted(x):
                raise FeError(
                    f"{self._name}: '{name}' was given a tensor, but is not annotated as one; "
                    f"write {name}: pypto.Tensor([...], dtype)"
                )
        return given

    def _argument(self, name: str, given: Any) -> Tensor:
        annotation = self._annotations.get(name, given)
        if _is_converted(given):
            x = from_torch(given.data, name, tensor_format=given.format, dtype=given.dtype)
        else:
            x = from_torch(given, name, tensor_format=annotation.declared_format)
        check_argument(self._name, name, annotation, x)
        dynamic = dynamic_axes(annotation, x.dim)
        if _is_converted(given):
            dynamic += dynamic_axes(given, x.dim)
        x.declared_shape = [Symbol(n) if axis in dynamic else n for axis, n in enumerate(x.shape)]
        return x

    def _run_body(self, call: inspect.BoundArguments) -> Any:
        try:
            with builtins_keep_scalars():
                return self._body(*call.args, **call.kwargs)
        except cubesim.Error:
            raise
        except Exception as error:
            raise _as_parser_error(error) from error
