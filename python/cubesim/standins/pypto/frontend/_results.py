"""The tensors that a kernel returns, as kernels did in PyPTO 0.1.1.

A temporary that is returned is the output's own memory, with no copy. Only the body's end tells
which one that is, so a first trace finds the outputs and a second binds them.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .._context import context
from .._enums import StatusType, torch_dtype
from .._numbers import integers, type_name
from .._tensor import Tensor, contents_of, symbolic_extents
from ..converter import from_torch
from ..error import ParserError, Site


class Output(NamedTuple):
    data: torch.Tensor
    is_new: bool = True  # Otherwise the kernel returns an argument.
    declaration: int | None = None  # It counts the tensors that the body declares before it.


@contextlib.contextmanager
def _hearing_declarations(listener: Callable[[Tensor], None]) -> Iterator[None]:
    context.on_declaration = listener
    try:
        yield
    finally:
        context.on_declaration = None


def as_list(returned: Any) -> list[Any]:
    return list(returned) if isinstance(returned, (tuple, list)) else [returned]


def _shape(annotation: Tensor, returned: Tensor) -> list[int]:
    stated = annotation.declared_shape
    is_open = not stated or any(x is Ellipsis or isinstance(x, StatusType) for x in stated)
    shape = integers(returned.shape if is_open else stated, "the shape of a result")
    return integers(returned.shape, "the shape of a result") if -1 in shape else shape


def find_outputs(
    body: Callable[[], Any], annotations: Sequence[Tensor], on_device: bool, site: Site
) -> list[Output]:
    """Runs the body, and makes room for each tensor that it returns."""
    declared: list[Tensor] = []
    with _hearing_declarations(declared.append):
        results = as_list(body())
    if len(results) != len(annotations) or not all(isinstance(x, Tensor) for x in results):
        raise ParserError(
            f"the kernel returns {', '.join(map(type_name, results))}, but is annotated to return "
            f"{len(annotations)} of pypto.Tensor",
            *site,
        )
    place_of = {id(x): place for place, x in enumerate(declared)}

    def output(annotation: Tensor, x: Tensor) -> Output:
        if x.data is not None:
            return Output(x.data, is_new=False)
        shape, dtype = _shape(annotation, x), annotation.declared_dtype or x.dtype
        data = torch.zeros(shape, dtype=torch_dtype(dtype), device="npu" if on_device else "cpu")
        is_alike = list(x.declared_shape) == x.shape == shape and x.dtype is dtype
        place = place_of.pop(id(x), None) if is_alike else None
        return Output(data, declaration=place)

    return list(map(output, annotations, results))


def as_arguments(outputs: Sequence[Output]) -> dict[int, Tensor]:
    """Gives a tensor for each new output, by its place among the results."""
    return {
        place: from_torch(output.data, f"result_{place}")
        for place, output in enumerate(outputs)
        if output.is_new
    }


def declaring_into(
    outputs: Sequence[Output], arguments: dict[int, Tensor]
) -> contextlib.AbstractContextManager[None]:
    """Makes each temporary that will be returned another name for its output."""
    argument_of = {outputs[place].declaration: x for place, x in arguments.items()}
    places = itertools.count()

    def adopt(x: Tensor) -> None:
        if (argument := argument_of.get(next(places))) is not None:
            held = contents_of(argument)
            held.extents = symbolic_extents(x.declared_shape, argument.shape)
            x.contents, x.stores_moves = held, True

    return _hearing_declarations(adopt)
