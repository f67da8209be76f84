#include "sim/buffers.h"

#include <inttypes.h>

// Opens a gap at `index` of a vector, or closes one.
#define INSERT_AT(vec, index, item)                              \
    (VEC_PUSH(vec, item),                                        \
     memmove((vec)->items + (index) + 1, (vec)->items + (index), \
             ((vec)->count - 1 - (index)) * sizeof(item)),       \
     (void)((vec)->items[index] = (item)))
#define REMOVE_AT(vec, index)                                   \
    memmove((vec)->items + (index), (vec)->items + (index) + 1, \
            (--(vec)->count - (index)) * sizeof *(vec)->items)

static int64_t lines_of(const DeviceBuffers *buffers, int64_t bytes)
{
    return ceil_div(bytes, buffers->chip->l2.line_bytes);
}

// Returns the index at which the buffer is, or would go.
static size_t search_named(const DeviceBuffers *buffers, BufferId id)
{
    size_t low = 0;
    for (size_t high = buffers->named.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (buffers->named.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const DeviceBuffer *find_named(const DeviceBuffers *buffers, BufferId id)
{
    const size_t index = search_named(buffers, id);
    const bool found = index < buffers->named.count && buffers->named.items[index].id == id;
    return found ? &buffers->named.items[index] : NULL;
}

// Returns the index of the first taken range that ends after `line`.
static size_t search_taken(const DeviceBuffers *buffers, int64_t line)
{
    size_t low = 0;
    for (size_t high = buffers->taken.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (buffers->taken.items[middle].end_line <= line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static LineRange first_gap_from(const DeviceBuffers *buffers, int64_t line, int64_t lines)
{
    for (size_t next = search_taken(buffers, line);
         next < buffers->taken.count && buffers->taken.items[next].first_line < line + lines;
         next++)
        line = buffers->taken.items[next].end_line;
    return (LineRange){line, line + lines};
}

static DeviceBuffer allocate(DeviceBuffers *buffers, int64_t size_bytes, LaunchLayout *layout)
{
    if (size_bytes == 0)
        return (DeviceBuffer){0};
    const int64_t lines = lines_of(buffers, size_bytes);
    LineRange range = first_gap_from(buffers, buffers->next_line, lines);
    if (range.end_line > 2 * lines_of(buffers, buffers->chip->hbm_bytes))
        range = first_gap_from(buffers, 0, lines);
    const size_t index = search_taken(buffers, range.first_line);
    INSERT_AT(&buffers->taken, index, range);
    if (range.first_line < buffers->end_line)
        VEC_PUSH(&layout->recycled, range);
    buffers->next_line = range.end_line;
    buffers->end_line = max_i64(buffers->end_line, range.end_line);
    return (DeviceBuffer){.first_line = range.first_line, .size_bytes = size_bytes};
}

static void deallocate(DeviceBuffers *buffers, const DeviceBuffer *buffer)
{
    const size_t index = search_taken(buffers, buffer->first_line);
    if (buffer->size_bytes > 0)
        REMOVE_AT(&buffers->taken, index);
}

static TensorPlace place_of(const TensorPlace *places, size_t tensor)
{
    return places && places[tensor].buffer != NO_BUFFER ? places[tensor] : (TensorPlace){0};
}

// Returns the size of the buffer that this place would create.
static int64_t new_buffer_bytes(const Tensor *tensor, TensorPlace place)
{
    return place.buffer_bytes ? place.buffer_bytes
                              : add_saturating(place.offset_bytes, tensor_bytes(&tensor->type));
}

static bool check_place(const Tensor *tensor, TensorPlace place, int64_t buffer_bytes, Diag *diag)
{
    const int64_t bytes = tensor_bytes(&tensor->type);
    if (place.buffer_bytes && place.buffer_bytes != buffer_bytes)
        return diag_invalid(diag, tensor->site,
                            "the buffer of '%s' is said to have %" PRId64
                            " bytes, but was created with %" PRId64
                            "; release it first, or give this one another id",
                            tensor->name, place.buffer_bytes, buffer_bytes);
    if (place.offset_bytes < 0 || add_saturating(place.offset_bytes, bytes) > buffer_bytes)
        return diag_invalid(diag, tensor->site,
                            "'%s' takes %" PRId64 " bytes from offset %" PRId64
                            ", outside its buffer of %" PRId64
                            "; state a buffer's whole size where it is first used",
                            tensor->name, bytes, place.offset_bytes, buffer_bytes);
    return true;
}

// Checks that each tensor lies within its buffer, and that the new buffers fit beside the old.
static bool check_launch(const DeviceBuffers *buffers, const Program *program,
                         const TensorPlace *places, Diag *diag)
{
    Map creators = {0}; // It leads from a new buffer's id to the first tensor that names it.
    int64_t total_bytes = buffers->named_bytes;
    bool ok = true;
    for (uint32_t index = 0; ok && index < program->tensors.count; index++) {
        const Tensor *tensor = &program->tensors.items[index];
        const TensorPlace place = place_of(places, index);
        const DeviceBuffer *known = find_named(buffers, place.buffer);
        uint32_t creator = index;
        if (!known && place.buffer != NO_BUFFER) {
            uint32_t *first = map_entry(&creators, &place.buffer, sizeof place.buffer);
            creator = *first = *first == NO_INDEX ? index : *first;
        }
        const int64_t buffer_bytes =
            known ? known->size_bytes
                  : new_buffer_bytes(&program->tensors.items[creator], place_of(places, creator));
        ok = check_place(tensor, place, buffer_bytes, diag);
        if (ok && !known && creator == index)
            total_bytes = add_saturating(total_bytes, buffer_bytes);
        if (total_bytes > buffers->chip->hbm_bytes)
            ok = diag_invalid(
                diag, tensor->site,
                "with '%s' the device's buffers take %" PRId64 " bytes, and HBM holds %" PRId64
                "; %" PRId64 " belong to earlier launches, so release some of those",
                tensor->name, total_bytes, buffers->chip->hbm_bytes, buffers->named_bytes);
    }
    map_free(&creators);
    return ok;
}

// Returns the first line of a buffer, which it creates if need be.
static int64_t find_or_create(DeviceBuffers *buffers, BufferId id, int64_t size_bytes,
                              LaunchLayout *layout)
{
    const DeviceBuffer *known = find_named(buffers, id);
    if (known)
        return known->first_line;
    DeviceBuffer buffer = allocate(buffers, size_bytes, layout);
    buffer.id = id;
    if (buffer.id == NO_BUFFER) {
        VEC_PUSH(&layout->temporary, buffer);
    } else {
        const size_t index = search_named(buffers, buffer.id);
        INSERT_AT(&buffers->named, index, buffer);
        buffers->named_bytes += buffer.size_bytes;
    }
    return buffer.first_line;
}

static bool uses_shared_workspace(const Program *program, const TensorPlace *places, size_t tensor)
{
    return program->tensors.items[tensor].role == ROLE_WORKSPACE &&
           place_of(places, tensor).buffer == NO_BUFFER;
}

// Packs the launch's workspace into the shared buffer, which moves only when it has to grow.
static void place_workspace(DeviceBuffers *buffers, const Program *program,
                            const TensorPlace *places, LaunchLayout *layout)
{
    const int64_t line_bytes = buffers->chip->l2.line_bytes;
    int64_t bytes = 0;
    for (size_t index = 0; index < program->tensors.count; index++) {
        if (uses_shared_workspace(program, places, index)) {
            layout->addresses[index] = bytes;
            bytes += round_up(tensor_bytes(&program->tensors.items[index].type), line_bytes);
        }
    }
    if (bytes > buffers->workspace.size_bytes) {
        deallocate(buffers, &buffers->workspace);
        buffers->workspace = allocate(buffers, bytes, layout);
    }
    for (size_t index = 0; index < program->tensors.count; index++)
        if (uses_shared_workspace(program, places, index))
            layout->addresses[index] += buffers->workspace.first_line * line_bytes;
}

bool buffers_begin_launch(DeviceBuffers *buffers, const Program *program, const TensorPlace *places,
                          LaunchLayout *layout, Diag *diag)
{
    if (!check_launch(buffers, program, places, diag))
        return false;
    *layout = (LaunchLayout){.addresses = MEM_NEW(int64_t, program->tensors.count)};
    for (size_t index = 0; index < program->tensors.count; index++) {
        if (uses_shared_workspace(program, places, index))
            continue;
        const TensorPlace place = place_of(places, index);
        const int64_t line = find_or_create(
            buffers, place.buffer, new_buffer_bytes(&program->tensors.items[index], place), layout);
        layout->addresses[index] = line * buffers->chip->l2.line_bytes + place.offset_bytes;
    }
    place_workspace(buffers, program, places, layout);
    return true;
}

void buffers_end_launch(DeviceBuffers *buffers, LaunchLayout *layout)
{
    while (layout->temporary.count > 0)
        deallocate(buffers, &VEC_POP(&layout->temporary));
    VEC_FREE(&layout->temporary);
    VEC_FREE(&layout->recycled);
    free(layout->addresses);
}

LineRange buffers_locate(DeviceBuffers *buffers, BufferId id, int64_t size_bytes,
                         LaunchLayout *layout)
{
    const int64_t first_line = find_or_create(buffers, id, size_bytes, layout);
    return (LineRange){first_line, first_line + lines_of(buffers, size_bytes)};
}

DeviceBuffers buffers_copy(const DeviceBuffers *buffers, const Chip *chip)
{
    DeviceBuffers copy = {.chip = chip,
                          .workspace = buffers->workspace,
                          .named_bytes = buffers->named_bytes,
                          .next_line = buffers->next_line,
                          .end_line = buffers->end_line};
    VEC_EACH (buffer, &buffers->named)
        VEC_PUSH(&copy.named, *buffer);
    VEC_EACH (range, &buffers->taken)
        VEC_PUSH(&copy.taken, *range);
    return copy;
}

void buffers_release(DeviceBuffers *buffers, BufferId id)
{
    const DeviceBuffer *buffer = find_named(buffers, id);
    if (!buffer)
        return;
    deallocate(buffers, buffer);
    buffers->named_bytes -= buffer->size_bytes;
    const size_t index = (size_t)(buffer - buffers->named.items);
    REMOVE_AT(&buffers->named, index);
}

void buffers_free(DeviceBuffers *buffers)
{
    VEC_FREE(&buffers->named);
    VEC_FREE(&buffers->taken);
}
