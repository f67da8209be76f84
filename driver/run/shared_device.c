#include "driver/run/shared_device.h"

// Some launch used these bytes of a block, and left them with this hash.
typedef struct {
    const uint8_t *data;
    size_t size_bytes;
    ShortText hash;
} SeenBytes;

// A layout with padding takes more room on the device than on the host. Such a tensor has a record
// and a buffer of its own, beside that of the host's block.
typedef struct Block {
    const void *host_block;
    const uint8_t *origin; // This byte lies at the start of the buffer.
    int64_t device_bytes;
    BufferId buffer;
    VEC(SeenBytes) seen;
} Block;

static bool is_padded(const Tensor *tensor, size_t host_bytes)
{
    return tensor_bytes(&tensor->type) != (int64_t)host_bytes;
}

static bool overlaps(const SeenBytes *bytes, const uint8_t *data, size_t size_bytes)
{
    return bytes->data < data + size_bytes && data < bytes->data + bytes->size_bytes;
}

static ShortText hash_now(const SeenBytes *bytes)
{
    return content_hash(bytes->data, bytes->size_bytes);
}

static Block *find_or_add_block(SharedDevice *shared, const Tensor *tensor, const Binding *binding)
{
    const bool has_own = is_padded(tensor, binding->size_bytes);
    const Block wanted = {
        .host_block = binding->block,
        .origin = has_own ? binding->data : binding->block,
        .device_bytes = has_own ? tensor_bytes(&tensor->type) : (int64_t)binding->block_bytes,
    };
    VEC_EACH (block, &shared->blocks)
        if (block->host_block == wanted.host_block && block->origin == wanted.origin &&
            block->device_bytes == wanted.device_bytes)
            return block;
    VEC_PUSH(&shared->blocks, wanted);
    VEC_LAST(&shared->blocks).buffer = ++shared->last_id;
    return &VEC_LAST(&shared->blocks);
}

// Gives the block a new buffer if the host has changed any known bytes that the binding covers.
static void notice_refill(SharedDevice *shared, Block *block, const Binding *binding)
{
    VEC_EACH (bytes, &block->seen) {
        if (overlaps(bytes, binding->data, binding->size_bytes) &&
            !text_equal(hash_now(bytes).text, bytes->hash.text)) {
            device_release(shared->device, block->buffer);
            block->buffer = ++shared->last_id;
            block->seen.count = 0;
            return;
        }
    }
}

static TensorPlace place_in(Block *block, const Binding *binding)
{
    SeenBytes used = {.data = binding->data, .size_bytes = binding->size_bytes};
    bool is_known = false;
    VEC_EACH (bytes, &block->seen)
        is_known |= bytes->data == used.data && bytes->size_bytes == used.size_bytes;
    if (!is_known) {
        used.hash = hash_now(&used);
        VEC_PUSH(&block->seen, used);
    }
    return (TensorPlace){block->buffer, used.data - block->origin, block->device_bytes};
}

static const Binding *binding_in_block(const Inputs *inputs, const Tensor *tensor)
{
    const Binding *binding = inputs_binding_of(inputs, tensor);
    return binding && binding->block ? binding : NULL;
}

bool shared_device_launch(SharedDevice *shared, const Program *program, const Inputs *inputs,
                          const TimingOptions *options, SimResult *result, Diag *diag)
{
    if (!shared->device)
        shared->device = device_new(&program->chip);

    // Two tensors may share a block, so every refill is found before any place is given.
    VEC_EACH (tensor, &program->tensors) {
        const Binding *binding = binding_in_block(inputs, tensor);
        if (binding)
            notice_refill(shared, find_or_add_block(shared, tensor, binding), binding);
    }
    TensorPlace *places = MEM_NEW(TensorPlace, program->tensors.count);
    VEC_EACH (tensor, &program->tensors) {
        const Binding *binding = binding_in_block(inputs, tensor);
        if (binding)
            places[tensor - program->tensors.items] =
                place_in(find_or_add_block(shared, tensor, binding), binding);
    }
    if (shared->place)
        shared->place(shared->place_context, program, places);
    const bool ok = device_launch(shared->device, program, places, options, result, diag);
    free(places);
    return ok;
}

void shared_device_note_write(SharedDevice *shared, const Tensor *tensor, const void *data,
                              size_t size_bytes, const void *host_block)
{
    const void *origin = is_padded(tensor, size_bytes) ? data : host_block;
    VEC_EACH (block, &shared->blocks) {
        if (block->host_block != host_block || block->origin != origin)
            continue;
        VEC_EACH (bytes, &block->seen)
            if (overlaps(bytes, data, size_bytes))
                bytes->hash = hash_now(bytes);
    }
}

void shared_device_release(SharedDevice *shared, const void *host_block)
{
    size_t kept = 0;
    VEC_EACH (block, &shared->blocks) {
        if (block->host_block != host_block) {
            shared->blocks.items[kept++] = *block;
            continue;
        }
        device_release(shared->device, block->buffer);
        VEC_FREE(&block->seen);
    }
    shared->blocks.count = kept;
}

void shared_device_free(SharedDevice *shared)
{
    VEC_EACH (block, &shared->blocks)
        VEC_FREE(&block->seen);
    VEC_FREE(&shared->blocks);
    device_free(shared->device);
}
