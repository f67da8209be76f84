"""Matrix products."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from cubesim import Value, notice

from .._context import call, context, open_trace
from .._enums import DataType, ReLuType, TileOpFormat, TransMode, bytes_of, check_member, dtype_name
from .._numbers import number
from .._tensor import Tensor, contents_of, read, wrap
from .._tiles import check_cube_tile
from .._unsupported import NEEDS_950
from ..error import FeError
from ._values import converted, replaced, with_axis, without_axes

_EPILOGUE_KEYS = ("bias_tensor", "relu_type", "scale", "scale_tensor", "trans_mode")


class _Operands(NamedTuple):
    a: Value
    b: Value
    bias: Value | None = None
    scale: Value | float | None = None


def _epilogue(params: Mapping[str, Any]) -> tuple[Value | None, Value | float | None, bool]:
    """Gives the bias, the scale and whether to clamp at 0."""
    for key in params:
        if key not in _EPILOGUE_KEYS:
            raise FeError(f"extend_params has no '{key}'; it takes {', '.join(_EPILOGUE_KEYS)}")
    if params.get("trans_mode") not in (None, TransMode.CAST_NONE):
        raise FeError(f"trans_mode is not supported: {NEEDS_950}")
    bias, packed = (
        None if x is None or x.is_empty() else read(x)
        for x in (params.get("bias_tensor"), params.get("scale_tensor"))
    )
    scale: Value | float | None = number(params.get("scale") or 0) or None
    if packed is not None:
        if packed.dtype not in ("int64", "uint64"):
            raise FeError(
                f"scale_tensor is {packed.dtype}, but must be int64 or uint64, as "
                "torch_npu.npu_trans_quant_param gives it"
            )
        scale = call("bitcast", converted(packed, "int32"), "fp32")
    relu_type = params.get("relu_type") or ReLuType.NO_RELU
    check_member("relu_type", relu_type, ReLuType)
    return bias, scale, relu_type is ReLuType.RELU


def _state_tile(a: Tensor, a_trans: bool, out_dtype: str, has_epilogue: bool) -> None:
    tile = context.scope.cube_tile
    if tile is None:
        notice("no cube tile is set, so cubesim chooses one; PyPTO needs set_cube_tile_shapes")
    else:
        check_cube_tile(tile, bytes_of(a.dtype), a_trans, a.format is TileOpFormat.TILEOP_NZ)
        if tile.splits_k and (has_epilogue or out_dtype not in ("fp32", "int32")):
            rule = "with enable_split_k, a product gives fp32 or int32 and takes no extend_params"
            if not tile.is_ambiguous:
                raise FeError(rule)
            notice(
                f"{rule}, so this True is taken for PyPTO 0.1's enable_multi_data_load",
                site=tile.site,
            )
            tile = tile._replace(splits_k=False)
    open_trace().state_cube_tile(tile)


def _slice(x: Value, axis: int, index: int) -> Value:
    offsets = replaced([0] * len(x.shape), axis, index)
    return without_axes(call("view", x, replaced(x.shape, axis, 1), offsets), [axis])


def _stacked(parts: list[Value], axis: int, length: int) -> Value:
    """The parts may be fewer than `length`, and the rest is then padding."""
    stack = call("cat", [with_axis(part, axis) for part in parts], axis)
    padded: Value = call("view", stack, replaced(stack.shape, axis, length))
    return padded


def _product(operands: _Operands, out_dtype: str, **options: bool) -> Value:
    """cubesim's product has one batch axis and one epilogue, so the rest go a batch at a time."""
    a, b, bias, scale = operands
    rank = max(len(a.shape), len(b.shape))
    batched = [x for x in operands if isinstance(x, Value) and len(x.shape) == rank]
    if rank < 3 or (rank == 3 and all(x.shape[0] == 1 for x in batched if x in (bias, scale))):
        product: Value = call("matmul", a, b, out_dtype, bias=bias, scale=scale, **options)
        return product

    lengths = {x.shape[0] for x in batched} - {1}
    if len(lengths) > 1:
        raise FeError(f"matmul of {list(a.shape)} and {list(b.shape)}: batches must agree or be 1")
    count = min((x.valid[0] for x in batched if x.shape[0] > 1), default=1)

    def of_batch(x: Any, index: int) -> Any:
        return _slice(x, 0, index if x.shape[0] > 1 else 0) if x in batched else x

    parts = [
        _product(_Operands(*(of_batch(x, index) for x in operands)), out_dtype, **options)
        for index in range(max(count, 1))
    ]
    return _stacked(parts, 0, max(lengths, default=1))


def matmul(
    input: Tensor,
    mat2: Tensor,
    out_dtype: DataType,
    *,
    a_trans: bool = False,
    b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: Mapping[str, Any] | None = None,
) -> Tensor:
    a, b, dtype = read(input), read(mat2), dtype_name(out_dtype)
    if c_matrix_nz:
        raise FeError("c_matrix_nz is not supported: PyPTO refuses a result in NZ order")
    if a.dtype == "fp32" and TileOpFormat.TILEOP_NZ in (input.format, mat2.format):
        raise FeError("an fp32 operand of matmul cannot be in NZ order")
    bias, scale, relu = _epilogue(extend_params) if extend_params else (None, None, False)
    _state_tile(input, a_trans, dtype, bias is not None or scale is not None or relu)
    options = {"trans_a": bool(a_trans), "trans_b": bool(b_trans), "relu": relu}
    return wrap(_product(_Operands(a, b, bias, scale), dtype, **options))


def transposed_batchmatmul(tensor_a: Tensor, tensor_b: Tensor, out_dtype: DataType) -> Tensor:
    """Takes [m, batch, k] and [batch, k, n] to [m, batch, n], by strided views."""
    a, b, dtype = read(tensor_a), read(tensor_b), dtype_name(out_dtype)
    if len(a.shape) != 3 or len(b.shape) != 3 or a.shape[1] != b.shape[0]:
        raise FeError(
            "transposed_batchmatmul takes [m, batch, k] and [batch, k, n], not "
            f"{list(a.shape)} and {list(b.shape)}"
        )
    _state_tile(tensor_a, False, dtype, False)
    batches = range(max(min(a.valid[1], b.valid[0]), 1))
    parts = [call("matmul", _slice(a, 1, i), _slice(b, 0, i), dtype) for i in batches]
    result = wrap(_stacked(parts, 1, a.shape[1]))
    contents_of(result).columns = [with_axis(part, 1) for part in parts]
    return result
