"""PyPTO's enumerations, and how its dtypes are spelled in cubesim and in PyTorch."""

from enum import Enum, IntEnum, auto

import torch

from .error import FeError


class DataType(Enum):
    DT_INT4 = auto()
    DT_INT8 = auto()
    DT_INT16 = auto()
    DT_INT32 = auto()
    DT_INT64 = auto()
    DT_UINT8 = auto()
    DT_UINT16 = auto()
    DT_UINT32 = auto()
    DT_UINT64 = auto()
    DT_FP16 = auto()
    DT_BF16 = auto()
    DT_FP32 = auto()
    DT_DOUBLE = auto()
    DT_BOOL = auto()
    DT_FP8 = auto()
    DT_HF4 = auto()
    DT_HF8 = auto()
    DT_FP8E4M3 = auto()
    DT_FP8E5M2 = auto()
    DT_FP8E8M0 = auto()
    DT_FP4_E2M1 = auto()
    DT_FP4_E2M1X2 = auto()
    DT_FP4_E1M2 = auto()
    DT_FP4_E1M2X2 = auto()
    DT_BOTTOM = auto()


# These are the dtypes that cubesim simulates, with its name for each and PyTorch's.
_SIMULATED = (
    (DataType.DT_INT8, "int8", torch.int8),
    (DataType.DT_INT16, "int16", torch.int16),
    (DataType.DT_INT32, "int32", torch.int32),
    (DataType.DT_INT64, "int64", torch.int64),
    (DataType.DT_UINT8, "uint8", torch.uint8),
    (DataType.DT_UINT16, "uint16", torch.uint16),
    (DataType.DT_UINT32, "uint32", torch.uint32),
    (DataType.DT_UINT64, "uint64", torch.uint64),
    (DataType.DT_FP16, "fp16", torch.float16),
    (DataType.DT_BF16, "bf16", torch.bfloat16),
    (DataType.DT_FP32, "fp32", torch.float32),
    (DataType.DT_BOOL, "bool", torch.bool),
)
_NAMES = {dtype: name for dtype, name, _ in _SIMULATED}
DTYPE_OF_NAME = {name: dtype for dtype, name, _ in _SIMULATED}
_TORCH_DTYPES = {name: torchs for _, name, torchs in _SIMULATED}
_DTYPE_OF_TORCH = {torchs: dtype for dtype, _, torchs in _SIMULATED} | {
    torch.float64: DataType.DT_DOUBLE,
    torch.float8_e4m3fn: DataType.DT_FP8E4M3,
    torch.float8_e5m2: DataType.DT_FP8E5M2,
}
_BYTES = {dtype: torchs.itemsize for torchs, dtype in _DTYPE_OF_TORCH.items()}

FLOATS = frozenset({"fp16", "bf16", "fp32"})


def dtype_name(dtype: DataType) -> str:
    """Gives cubesim's name for a dtype that is about to be computed with."""
    if not isinstance(dtype, DataType):
        raise FeError(f"{dtype!r} is not a dtype, such as pypto.DT_FP32")
    name = _NAMES.get(dtype)
    if name is None:
        known = ", ".join(known.name for known in _NAMES)
        raise FeError(f"{dtype.name} is not supported: cubesim simulates {known}")
    return name


def check_member(name: str, given: object, kind: type[Enum]) -> None:
    if not isinstance(given, kind):
        members = " or ".join(f"pypto.{kind.__name__}.{member.name}" for member in kind)
        raise FeError(f"{name} is {given!r}, but must be {members}")


def dtype_of_torch(dtype: torch.dtype) -> DataType:
    if dtype not in _DTYPE_OF_TORCH:
        raise FeError(f"{dtype} is not supported: the Atlas A2 has no such dtype")
    return _DTYPE_OF_TORCH[dtype]


def torch_dtype(dtype: DataType) -> torch.dtype:
    return _TORCH_DTYPES[dtype_name(dtype)]


def bytes_of(dtype: DataType) -> int:
    """Gives the size of an element. A dtype of 4 bits counts as a byte."""
    return _BYTES.get(dtype, 1)


class CastMode(Enum):
    CAST_NONE = auto()
    CAST_RINT = auto()
    CAST_ROUND = auto()
    CAST_FLOOR = auto()
    CAST_CEIL = auto()
    CAST_TRUNC = auto()
    CAST_ODD = auto()


class SaturationMode(Enum):
    OFF = auto()
    ON = auto()


class PrecisionType(Enum):
    INTRINSIC = auto()
    HIGH_PRECISION = auto()


class LogBaseType(Enum):
    LOG_E = auto()
    LOG_2 = auto()
    LOG_10 = auto()


class TileOpFormat(Enum):
    TILEOP_ND = auto()
    TILEOP_NZ = auto()


class CachePolicy(Enum):
    """The values are cubesim's names."""

    NONE_CACHEABLE = "bypass"
    PREFETCH = "prefetch"


class ReLuType(Enum):
    NO_RELU = auto()
    RELU = auto()


class ConvReLuType(Enum):
    NO_RELU = auto()
    RELU = auto()


class TransMode(Enum):
    CAST_NONE = auto()
    CAST_RINT = auto()
    CAST_ROUND = auto()


class TopKAlgo(Enum):
    MERGE_SORT = auto()
    RADIX_SELECT = auto()


class ScatterMode(Enum):
    NONE = auto()
    ADD = auto()
    MULTIPLY = auto()


class OpType(Enum):
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()


class OutType(Enum):
    BOOL = auto()
    BIT = auto()


class ReduceMode(Enum):
    ATOMIC_ADD = auto()


class AtomicRMWMode(Enum):
    ADD = auto()
    MIN = auto()
    MAX = auto()


class AtomicType(Enum):
    SET = auto()
    ADD = auto()


class DequantScaleRoundingMode(Enum):
    ROUND_UP = auto()
    ROUND_DOWN = auto()


class PassConfigKey(Enum):
    KEY_DUMP_GRAPH = auto()


class StatusType(Enum):
    """An annotation has one of these in place of an extent."""

    DYN = auto()
    DYNAMIC = DYN
    STATIC = auto()


class RunMode(IntEnum):
    NPU = 0
    SIM = 1


class CompStage(IntEnum):
    ALL_COMPLETE = 0
    TENSOR_GRAPH = 1
    TILE_GRAPH = 2
    EXECUTE_GRAPH = 3
    CODEGEN_INSTRUCTION = 4
    CODEGEN_BINARY = 5
