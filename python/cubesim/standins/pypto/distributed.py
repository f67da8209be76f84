"""Communication among chips, which is not supported."""

from ._unsupported import NEEDS_SEVERAL_CHIPS, unsupported

create_shmem_tensor = unsupported("distributed.create_shmem_tensor", NEEDS_SEVERAL_CHIPS)
create_shmem_signal = unsupported("distributed.create_shmem_signal", NEEDS_SEVERAL_CHIPS)
my_symbolic_pe = unsupported("distributed.my_symbolic_pe", NEEDS_SEVERAL_CHIPS)
shmem_view = unsupported("distributed.shmem_view", NEEDS_SEVERAL_CHIPS)
shmem_put = unsupported("distributed.shmem_put", NEEDS_SEVERAL_CHIPS)
shmem_get = unsupported("distributed.shmem_get", NEEDS_SEVERAL_CHIPS)
shmem_signal = unsupported("distributed.shmem_signal", NEEDS_SEVERAL_CHIPS)
shmem_wait_until = unsupported("distributed.shmem_wait_until", NEEDS_SEVERAL_CHIPS)
shmem_barrier_all = unsupported("distributed.shmem_barrier_all", NEEDS_SEVERAL_CHIPS)
shmem_clear_data = unsupported("distributed.shmem_clear_data", NEEDS_SEVERAL_CHIPS)
shmem_clear_signal = unsupported("distributed.shmem_clear_signal", NEEDS_SEVERAL_CHIPS)
