"""Stands in for Huawei's PyPTO, so that its programs run on cubesim unchanged.

A kernel is called as ordinary Python, and each operation adds to a cubesim graph. Nothing here
computes with a tensor's elements. docs/pypto.md says what is supported.
"""

# Every import here is an export.
# ruff: noqa: F401, F403

import sys as _sys

import torch_npu

from . import (
    _methods,
    converter,
    distributed,
    error,
    experimental,
    frontend,
    operation,
    platform,
    pypto_impl,
    runtime,
)
from ._control import cond, is_loop_begin, is_loop_end, loop, loop_unroll
from ._debugging import (
    get_global_config,
    get_pass_config,
    get_pass_configs,
    get_pass_default_config,
    log_debug,
    log_error,
    log_fatal,
    log_info,
    log_warn,
    log_warning,
    pass_verify_print,
    pass_verify_save,
    set_global_config,
    set_log_level,
    set_pass_config,
    set_pass_default_config,
    set_print_options,
    set_verify_golden_data,
)
from ._enums import (
    AtomicRMWMode,
    AtomicType,
    CachePolicy,
    CastMode,
    CompStage,
    ConvReLuType,
    DataType,
    DequantScaleRoundingMode,
    LogBaseType,
    OpType,
    OutType,
    PassConfigKey,
    PrecisionType,
    ReduceMode,
    ReLuType,
    RunMode,
    SaturationMode,
    ScatterMode,
    StatusType,
    TileOpFormat,
    TopKAlgo,
    TransMode,
    bytes_of,
)
from ._numbers import Element
from ._options import (
    get_codegen_options,
    get_debug_options,
    get_host_options,
    get_operation_options,
    get_pass_options,
    get_runtime_options,
    get_verify_options,
    options,
    reset_options,
    set_codegen_options,
    set_debug_options,
    set_host_options,
    set_options,
    set_pass_options,
    set_runtime_options,
    set_semantic_label,
    set_verify_options,
)
from ._tensor import Tensor
from ._tiles import (
    get_conv_tile_shapes,
    get_cube_tile_shapes,
    get_vec_tile_shapes,
    set_conv_tile_shapes,
    set_cube_tile_shapes,
    set_matrix_size,
    set_vec_tile_shapes,
)
from ._unsupported import (
    deinterleave,
    interleave,
    mrgsort,
    normal,
    quant_mx,
    scaled_mm,
    sort32,
    uniform,
    verify,
)
from .converter import from_torch
from .frontend import jit
from .operation import *
from .runtime import function
from .symbolic_scalar import SymbolicScalar, SymInt, ceildiv, scalar_max, scalar_min

_methods.install()

# PyPTO has a second name for each of these. One of them hides the module of that name.
tensor, element, symbolic_scalar, data_type = Tensor, Element, SymbolicScalar, DataType
min, max = scalar_min, scalar_max

# PyPTO gathers its names from these modules, and programs may import them from there.
config = enum = op = operator = _sys.modules[__name__]
for _module in ("config", "enum", "op", "operator", "tensor"):
    _sys.modules[f"{__name__}.{_module}"] = op

# PyPTO 0.1 had these names.
LReLU = operation.lrelu
set_operation_config = set_operation_options = experimental.set_operation_options

DYN = DYNAMIC = StatusType.DYNAMIC
STATIC = StatusType.STATIC
ROUND_UP, ROUND_DOWN = DequantScaleRoundingMode.ROUND_UP, DequantScaleRoundingMode.ROUND_DOWN

DT_INT4 = DataType.DT_INT4
DT_INT8 = DataType.DT_INT8
DT_INT16 = DataType.DT_INT16
DT_INT32 = DataType.DT_INT32
DT_INT64 = DataType.DT_INT64
DT_UINT8 = DataType.DT_UINT8
DT_UINT16 = DataType.DT_UINT16
DT_UINT32 = DataType.DT_UINT32
DT_UINT64 = DataType.DT_UINT64
DT_FP16 = DataType.DT_FP16
DT_BF16 = DataType.DT_BF16
DT_FP32 = DataType.DT_FP32
DT_DOUBLE = DataType.DT_DOUBLE
DT_BOOL = DataType.DT_BOOL
DT_FP8 = DataType.DT_FP8
DT_HF4 = DataType.DT_HF4
DT_HF8 = DataType.DT_HF8
DT_FP8E4M3 = DataType.DT_FP8E4M3
DT_FP8E5M2 = DataType.DT_FP8E5M2
DT_FP8E8M0 = DataType.DT_FP8E8M0
DT_FP4_E2M1 = DataType.DT_FP4_E2M1
DT_FP4_E2M1X2 = DataType.DT_FP4_E2M1X2
DT_FP4_E1M2 = DataType.DT_FP4_E1M2
DT_FP4_E1M2X2 = DataType.DT_FP4_E1M2X2
DT_BOTTOM = DataType.DT_BOTTOM


def __getattr__(name: str) -> object:
    raise _methods.missing_function(name, [known for known in globals() if known[0] != "_"])
