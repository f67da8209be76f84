#include "driver/run/kept_inputs.h"

#include "base/tensor/tensor_order.h"
#include "driver/run/input_records.h"
#include "isa/analysis/row_log.h"
#include "sim/values/excerpt.h"

enum { MAX_KEPT_MIB = 256 };

static InputRecord *record_of(Inputs *inputs, const Tensor *tensor)
{
    VEC_EACH (record, &inputs->records)
        if (text_equal(record->tensor, tensor->name))
            return record;
    return NULL;
}

static bool admit(KeptInputs *kept, const char *hash, int64_t size_bytes)
{
    if (size_bytes < SHARED_CONTENTS_BYTES ||
        map_get(&kept->hashes, hash, strlen(hash)) != NO_INDEX)
        return true;
    if (kept->size_bytes + size_bytes > (int64_t)MAX_KEPT_MIB * MIB)
        return false;
    *map_entry(&kept->hashes, hash, strlen(hash)) = 0;
    kept->size_bytes += size_bytes;
    return true;
}

static bool keep_input(KeptInputs *kept, Inputs *inputs, const Tensor *tensor, Diag *diag)
{
    InputRecord *record = inputs_binding_of(inputs, tensor) ? record_of(inputs, tensor) : NULL;
    if (!record || record->contents)
        return true;
    const int64_t elements = shape_elements(&tensor->type.shape);
    const size_t size_bytes = row_major_bytes(&tensor->type);
    if (!admit(kept, record->hash, (int64_t)size_bytes)) {
        diag_notice(diag,
                    "warning: indices are computed from '%s', which is not stored, since such "
                    "inputs would pass %d MiB; to repeat the run as run:ID, give it with --inputs",
                    tensor->name, MAX_KEPT_MIB);
        return true;
    }
    HostTensor loaded = {0};
    if (!inputs_load(inputs, tensor, &loaded, diag))
        return false;
    void *contents = arena_alloc(&inputs->arena, size_bytes, 1);
    tensor_read_elements(&loaded, 0, elements, contents);
    host_tensor_free(&loaded);
    record->contents = contents;
    record->size_bytes = size_bytes;
    // The store finds contents by their hash, and these may have been rounded from the array's.
    record->hash = arena_string(&inputs->arena, content_hash(contents, size_bytes).text);
    return true;
}

bool keep_index_inputs(KeptInputs *kept, Inputs *inputs, const Program *program, Diag *diag)
{
    if (!inputs->request.binding_count ||
        !(program_uses_indices(program) || program->read_backs.count))
        return true;
    Excerpt excerpt = excerpt_for_indices(program, NO_INDEX);
    bool ok = true;
    for (size_t i = 0; ok && i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (excerpt.needs_tensor[i] || inputs_were_read(inputs, tensor))
            ok = keep_input(kept, inputs, tensor, diag);
    }
    excerpt_free(&excerpt);
    return ok;
}

void kept_inputs_free(KeptInputs *kept)
{
    map_free(&kept->hashes);
}
