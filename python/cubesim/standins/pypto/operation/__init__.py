"""The operations on tensors, a family to a file. cubesim's builder checks shapes and dtypes."""

from collections.abc import Callable

from ._casts import (cast, dequantize, quantize)
from ._elementwise import (abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, axpy_, bitwise_and, bitwise_left_shift, bitwise_not, bitwise_or, bitwise_right_shift, bitwise_xor, cbrt, ceil, ceil_div, clip, copysign, cos, cosh, div, eq, erf, erfc, exp, exp2, expand_exp_dif, expm1, floor, floor_div, fmod, gcd, ge, greater, gt, hypot, isfinite, isnan, le, log, log10, log1p, log2, logical_and, logical_not, lrelu, lt, maximum, minimum, mul, ne, neg, pow, prelu, reciprocal, relu, remainder, round, rsqrt, sigmoid, sign, signbit, sin, sinh, sqrt, sub, tan, tanh, trunc, where)
from ._indexed import (gather, gathermask, index_add, index_add_, index_add__ub, index_add_ub, index_put_, index_select, one_hot, scatter, scatter_, scatter_update)
from ._making import (arange, full, ones, zeros)
from ._moving import (assemble, atomic_add, clone, concat, expand_clone, fillpad, pack, pad, permute, reshape, transpose, tril, triu, unpack, unsqueeze, view)
from ._products import (matmul)
from ._reductions import (amax, amin, argmax, argmin, argsort, cumprod, cumsum, prod, rms_norm, softmax, sum, topk, var)

__all__ = ['abs', 'acos', 'acosh', 'add', 'amax', 'amin', 'arange', 'argmax', 'argmin', 'argsort', 'asin', 'asinh', 'assemble', 'atan', 'atan2', 'atanh', 'atomic_add', 'axpy_', 'bitwise_and', 'bitwise_left_shift', 'bitwise_not', 'bitwise_or', 'bitwise_right_shift', 'bitwise_xor', 'cast', 'cbrt', 'ceil', 'ceil_div', 'clip', 'clone', 'concat', 'copysign', 'cos', 'cosh', 'cumprod', 'cumsum', 'dequantize', 'div', 'eq', 'erf', 'erfc', 'exp', 'exp2', 'expand_clone', 'expand_exp_dif', 'expm1', 'fillpad', 'floor', 'floor_div', 'fmod', 'full', 'gather', 'gathermask', 'gcd', 'ge', 'greater', 'gt', 'hypot', 'index_add', 'index_add_', 'index_add__ub', 'index_add_ub', 'index_put_', 'index_select', 'isfinite', 'isnan', 'le', 'log', 'log10', 'log1p', 'log2', 'logical_and', 'logical_not', 'lrelu', 'lt', 'matmul', 'maximum', 'minimum', 'mul', 'ne', 'neg', 'one_hot', 'ones', 'pack', 'pad', 'permute', 'pow', 'prelu', 'prod', 'quantize', 'reciprocal', 'relu', 'remainder', 'reshape', 'rms_norm', 'round', 'rsqrt', 'scatter', 'scatter_', 'scatter_update', 'sigmoid', 'sign', 'signbit', 'sin', 'sinh', 'softmax', 'sqrt', 'sub', 'sum', 'tan', 'tanh', 'topk', 'transpose', 'tril', 'triu', 'trunc', 'unpack', 'unsqueeze', 'var', 'view', 'where', 'zeros']


def op_wrapper(function: Callable[..., object]) -> Callable[..., object]:
    """PyPTO unwraps tensors for its internals with this, and ours take them as they are."""
    return function
