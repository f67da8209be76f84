"""The operations that PyPTO calls experimental."""

from ._options import get_operation_options, set_operation_options
from ._unsupported import NEEDS_950, NEEDS_SEVERAL_CHIPS, unsupported
from .operation._indexed import gather_in_l1, gather_in_ub
from .operation._products import transposed_batchmatmul

__all__ = [
    "gather_in_l1",
    "gather_in_ub",
    "get_operation_options",
    "nop",
    "online_softmax",
    "online_softmax_update",
    "set_operation_config",
    "set_operation_options",
    "shmem_load",
    "shmem_store",
    "transposed_batchmatmul",
]

# PyPTO 0.1 had this name.
set_operation_config = set_operation_options

online_softmax = unsupported("experimental.online_softmax", NEEDS_950)
online_softmax_update = unsupported("experimental.online_softmax_update", NEEDS_950)
shmem_load = unsupported("experimental.shmem_load", NEEDS_SEVERAL_CHIPS)
shmem_store = unsupported("experimental.shmem_store", NEEDS_SEVERAL_CHIPS)
nop = unsupported("experimental.nop", "cubesim orders tasks by the data that they touch")
