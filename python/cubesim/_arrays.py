"""Finds the memory of NumPy arrays and torch tensors. It never imports torch itself."""

import sys
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ._library import MAX_RANK
from .errors import InvalidError

# NumPy has no bf16, so its bits pass through int16. It spells the other dtypes as we do.
_NUMPY_NAMES = {"fp16": "float16", "bf16": "int16", "fp32": "float32"}


class Memory(NamedTuple):
    """The bytes of a contiguous array, and the block of memory that they lie in."""

    array: object
    address: int
    size_bytes: int
    is_read_only: bool
    block_owner: object  # The block is freed no sooner than this object.
    block_address: int
    block_bytes: int
    version: int  # Torch counts the changes that it makes in place.


class RowMajor(NamedTuple):
    array: object
    address: int
    dtype: str
    shape: tuple[int, ...]


def is_torch(given: object) -> bool:
    return isinstance(given, getattr(sys.modules.get("torch"), "Tensor", ()))


def _as_plain_torch() -> Any:
    """Keeps torch's function modes, such as the stand-ins' own, from seeing what follows."""
    return sys.modules["torch"]._C.DisableTorchFunction()


def _check_torch(name: str, tensor: Any) -> None:
    if tensor.device.type != "cpu" or tensor.layout != sys.modules["torch"].strided:
        raise InvalidError(
            f"'{name}' must be a dense tensor in the host's memory, "
            f"not a {tensor.layout} one on {tensor.device}"
        )


def _check_contiguous(name: str, is_contiguous: bool) -> None:
    if not is_contiguous:
        raise InvalidError(
            f"'{name}' is not contiguous, and a launch uses its buffers where they lie; "
            "pass a contiguous copy"
        )


def _torch_memory(name: str, tensor: Any) -> Memory:
    with _as_plain_torch():
        _check_torch(name, tensor)
        _check_contiguous(name, tensor.is_contiguous() and not tensor.is_neg())
        storage = tensor.untyped_storage()
        return Memory(
            array=tensor,
            address=tensor.data_ptr(),
            size_bytes=tensor.numel() * tensor.element_size(),
            is_read_only=False,
            block_owner=storage,
            block_address=storage.data_ptr(),
            block_bytes=storage.nbytes(),
            version=0 if tensor.is_inference() else tensor._version,
        )


def memory_of(name: str, given: Any) -> Memory:
    """Takes a torch tensor, a NumPy array or any other buffer, and copies nothing."""
    if is_torch(given):
        return _torch_memory(name, given)
    try:
        array = given if isinstance(given, np.ndarray) else np.asarray(memoryview(given))
    except TypeError:
        raise InvalidError(
            f"'{name}' must be a torch tensor, a NumPy array or a buffer, "
            f"not a {type(given).__name__}"
        ) from None
    _check_contiguous(name, array.flags.c_contiguous)
    if array.dtype.hasobject or not array.dtype.isnative:
        raise InvalidError(f"'{name}' must hold numbers in the host's order, not {array.dtype}")
    block = array
    while isinstance(block.base, np.ndarray) and block.base.flags.forc:
        block = block.base
    return Memory(
        array=array,
        address=array.ctypes.data,
        size_bytes=array.nbytes,
        is_read_only=not array.flags.writeable,
        block_owner=block,
        block_address=block.ctypes.data,
        block_bytes=block.nbytes,
        version=0,
    )


def row_major(name: str, given: Any) -> RowMajor:
    """Gives an input in row-major order, which takes a copy only if it lies otherwise."""
    if is_torch(given):
        with _as_plain_torch():
            _check_torch(name, given)
            tensor = given.detach().resolve_neg().contiguous()
            dtype = str(tensor.dtype).removeprefix("torch.")
            result = RowMajor(tensor, tensor.data_ptr(), dtype, tuple(tensor.shape))
    else:
        array = np.asarray(given)
        array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
        result = RowMajor(array, array.ctypes.data, array.dtype.name, array.shape)
    if len(result.shape) > MAX_RANK or 0 in result.shape:
        raise InvalidError(
            f"'{name}' has shape {list(result.shape)}, "
            f"but a tensor has up to {MAX_RANK} axes, and none is empty"
        )
    return result


def empty(dtype: str, shape: tuple[int, ...]) -> npt.NDArray[Any]:
    return np.empty(shape, _NUMPY_NAMES.get(dtype, dtype))


def present(array: npt.NDArray[Any], dtype: str, *, as_torch: bool) -> Any:
    """Turns what `empty` gave into the user's kind of array. NumPy gets bf16 as float32."""
    if as_torch:
        torch = sys.modules["torch"]
        with _as_plain_torch():
            tensor = torch.from_numpy(array)
            return tensor.view(torch.bfloat16) if dtype == "bf16" else tensor
    return (array.astype(np.int32) << 16).view(np.float32) if dtype == "bf16" else array
