"""Which parameters of a kernel are tensors, and whether an argument is what its annotation says."""

import inspect
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._enums import StatusType
from .._tensor import Tensor
from ..error import FeError
from ..symbolic_scalar import NamedExtent, Symbol


def _evaluated(annotation: Any, function: Callable[..., Any], scope: Mapping[str, Any]) -> Any:
    """An annotation that was left as text is evaluated among the variables of `scope`."""
    if isinstance(annotation, str):
        try:
            annotation = eval(annotation, inspect.unwrap(function).__globals__, dict(scope))
        except NameError:
            # Other annotations may name types that only a type checker imports.
            if "tensor" in annotation.lower():
                raise
    return _as_instance(annotation)


def _as_instance(annotation: Any) -> Any:
    return Tensor() if annotation is Tensor else annotation


def tensor_annotations(function: Callable[..., Any], scope: Mapping[str, Any]) -> dict[str, Tensor]:
    parameters = inspect.signature(function).parameters
    found = {name: _evaluated(x.annotation, function, scope) for name, x in parameters.items()}
    return {
        name: annotation for name, annotation in found.items() if isinstance(annotation, Tensor)
    }


def result_annotation(function: Callable[..., Any], scope: Mapping[str, Any]) -> list[Tensor]:
    """Gives the tensors that the function says it returns."""
    annotation = _evaluated(inspect.signature(function).return_annotation, function, scope)
    items = annotation if isinstance(annotation, (tuple, list)) else typing.get_args(annotation)
    return [x for x in map(_as_instance, items or [annotation]) if isinstance(x, Tensor)]


def _is_dynamic(item: object) -> bool:
    if isinstance(item, (Symbol, NamedExtent)):
        return True
    return item is StatusType.DYNAMIC or (type(item) is int and item == -1)


def _is_fixed(item: object) -> bool:
    return not (item is Ellipsis or isinstance(item, StatusType) or _is_dynamic(item))


def dynamic_axes(annotation: Tensor, rank: int) -> list[int]:
    return [axis for axis, item in enumerate(annotation.declared_shape[:rank]) if _is_dynamic(item)]


def named_extents(annotation: Tensor, shape: list[int]) -> Iterator[tuple[str, int]]:
    for item, extent in zip(annotation.declared_shape, shape, strict=False):
        if isinstance(item, NamedExtent) and item.name:
            yield item.name, int(extent)


def _shape_text(annotation: Tensor) -> str:
    words = {Ellipsis: "...", StatusType.STATIC: "STATIC", StatusType.DYNAMIC: "DYNAMIC"}
    items = [StatusType.DYNAMIC if _is_dynamic(x) else x for x in annotation.declared_shape]
    return f"[{', '.join(words.get(item, str(item)) for item in items)}]"


def _shape_matches(annotation: Tensor, shape: list[int]) -> bool:
    """A shape of ints alone fixes the rank. With markers, it gives only the least rank."""
    items = annotation.declared_shape
    stated = [item for item in items if item is not Ellipsis]
    if len(shape) < len(stated) or (len(shape) > len(items) > 0 and all(map(_is_fixed, items))):
        return False
    pairs = zip(stated, shape, strict=False)
    return all(item == extent for item, extent in pairs if _is_fixed(item))


def check_argument(kernel: str, name: str, annotation: Tensor, argument: Tensor) -> None:
    if Ellipsis in annotation.declared_shape[:-1]:
        raise FeError(f"{kernel}: `...` may only come last in the shape of '{name}'")
    if not _shape_matches(annotation, argument.shape):
        raise FeError(
            f"{kernel}: '{name}' is {argument.shape}, which does not match the shape of its "
            f"annotation, {_shape_text(annotation)}"
        )
    if annotation.declared_dtype not in (None, argument.dtype):
        raise FeError(
            f"{kernel}: '{name}' is {argument.dtype.name}, which does not match the dtype of its "
            f"annotation, {annotation.dtype.name}"
        )
