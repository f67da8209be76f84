#include "driver/sweep/profile/stream.h"

#include "base/map.h"

// A kernel's tensor is the op's first operand of its size that no earlier tensor has taken.
static void place_tensors(void *context, const Program *program, TensorPlace *places)
{
    const OpStream *stream = context;
    const BufferUses uses = sharing_uses(stream->sharing, stream->op);
    bool *is_taken = MEM_NEW(bool, uses.count + 1);
    for (size_t index = 0; index < program->tensors.count; index++) {
        const Tensor *tensor = &program->tensors.items[index];
        for (size_t i = 0; role_is_external(tensor->role) && i < uses.count; i++) {
            if (!is_taken[i] && uses.items[i].writes == (tensor->role == ROLE_OUTPUT) &&
                uses.items[i].size_bytes == tensor_bytes(&tensor->type)) {
                places[index].buffer = uses.items[i].buffer;
                is_taken[i] = true;
                break;
            }
        }
    }
    free(is_taken);
}

void stream_open(OpStream *stream, const Sharing *sharing, const Chip *chip)
{
    *stream = (OpStream){
        .sharing = sharing,
        .chip = chip,
        .shared = {.device = device_new(chip), .place = place_tensors, .place_context = stream}};
}

// Releases the buffers that no later op uses.
static void finish_op(OpStream *stream, size_t op)
{
    const BufferUses uses = sharing_uses(stream->sharing, op);
    VEC_EACH (use, &uses) {
        bool is_known = false;
        VEC_EACH (buffer, &stream->live)
            is_known |= *buffer == use->buffer;
        if (!is_known)
            VEC_PUSH(&stream->live, (uint32_t)use->buffer);
    }
    size_t kept = 0;
    VEC_EACH (buffer, &stream->live) {
        if (stream->sharing->last_ops.items[*buffer] > op)
            stream->live.items[kept++] = *buffer;
        else
            device_release(stream->shared.device, *buffer);
    }
    stream->live.count = kept;
    stream->next_op = op + 1;
}

// L2 keeps what was used last, so nothing matters before ops whose buffers fill it. A quarter more
// covers the sets that fill late. Ops that go round a few buffers for long settle it too.
static size_t first_op_that_matters(const OpStream *stream, size_t op)
{
    enum { MAX_FILLS = 8 };
    const int64_t l2_bytes = stream->chip->l2_bytes;
    int64_t distinct_bytes = 0, moved_bytes = 0;
    Map seen = {0};
    while (op > stream->next_op && distinct_bytes < l2_bytes + l2_bytes / 4 &&
           moved_bytes < MAX_FILLS * l2_bytes) {
        const BufferUses uses = sharing_uses(stream->sharing, --op);
        VEC_EACH (use, &uses) {
            uint32_t *entry = map_entry(&seen, &use->buffer, sizeof use->buffer);
            distinct_bytes += *entry == NO_INDEX ? use->size_bytes : 0;
            moved_bytes += use->size_bytes;
            *entry = 0;
        }
    }
    map_free(&seen);
    return op;
}

void stream_seek(OpStream *stream, size_t op)
{
    for (size_t passing = first_op_that_matters(stream, op); passing < op; passing++) {
        const BufferUses uses = sharing_uses(stream->sharing, passing);
        device_pass_through_l2(stream->shared.device, uses.items, uses.count);
        finish_op(stream, passing);
    }
    stream->op = stream->next_op = op;
}

SharedDevice stream_fork(const OpStream *stream)
{
    SharedDevice fork = stream->shared;
    fork.device = device_copy(stream->shared.device);
    return fork;
}

void stream_note_launch(OpStream *stream)
{
    finish_op(stream, stream->op);
}

void stream_close(OpStream *stream)
{
    shared_device_free(&stream->shared);
    VEC_FREE(&stream->live);
}
