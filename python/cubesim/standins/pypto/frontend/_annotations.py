"""Which parameters of a kernel are tensors, and whether an argument is what its annotation says."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from .._enums import StatusType
from .._tensor import Tensor
from ..error import FeError
from ..symbolic_scalar import Symbol


def tensor_annotations(function: Callable[..., Any], scope: Mapping[str, Any]) -> dict[str, Tensor]:
    """An annotation that was left as text is evaluated among the variables of `scope`."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = parameter.annotation
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, inspect.unwrap(function).__globals__, dict(scope))
            except NameError:
                # Other parameters may name types that only a type checker imports.
                if "tensor" in annotation.lower():
                    raise
        if isinstance(annotation, Tensor):
            found[name] = annotation
    return found


def _is_dynamic(item: object) -> bool:
    return (
        item is StatusType.DYNAMIC or isinstance(item, Symbol) or (type(item) is int and item == -1)
    )


def _is_fixed(item: object) -> bool:
    return not (item is Ellipsis or isinstance(item, StatusType) or _is_dynamic(item))


def dynamic_axes(annotation: Tensor, rank: int) -> list[int]:
    return [axis for axis, item in enumerate(annotation.declared_shape[:rank]) if _is_dynamic(item)]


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
