#include "sim/values/undefined/leaks.h"

#include "isa/analysis/stores.h"
#include "sim/values/undefined/tracker.h"

#include <inttypes.h>

// Of a store and the atomic adds after it, the one to blame is the first that carried a mark.
static Site find_store(const Tracker *tracker, const Program *program, const RowLog *rows,
                       const Leak *leak)
{
    const Tensor *tensor = &program->tensors.items[leak->tensor];
    uint8_t *flags = MEM_NEW(uint8_t, (size_t)shape_elements(&tensor->type.shape));
    flags[leak->first] = 1;
    Writers writers = program_find_writers(program, rows, leak->tensor, flags);
    Site site = tensor->site;
    for (size_t i = writers.sites.count; i-- > 0;)
        if (tracker_site_stored_marks(tracker, writers.sites.items[i]))
            site = program_site_at(program, writers.sites.items[i]);
    VEC_FREE(&writers.sites);
    free(flags);
    return site;
}

static void add_element(Leak *leak, const Tracker *tracker, const TensorType *type, int64_t index,
                        Mark mark)
{
    if (leak->count++ == 0) {
        Text origin = {0};
        origin_describe(tracker_origins(tracker), mark, &origin);
        leak->origin = mem_string(text_string(&origin));
        VEC_FREE(&origin);
        leak->first = index;
        leak->flags = MEM_NEW(uint8_t, (size_t)shape_elements(&type->shape));
    }
    leak->flags[index] = 1;
}

// `found` has the undefined elements first, and the masked ones second.
static void search_tensor(const Tracker *tracker, const TensorType *type, const Mark *marks,
                          Leak found[2])
{
    const int64_t cols = shape_cols(&type->shape), element_bytes = dtype_bytes(type->dtype);
    for (int64_t row = 0, end = shape_elements(&type->shape); row < end; row += cols) {
        if (type->layout == LAYOUT_ND &&
            marks_are_clear(marks + row * element_bytes, cols * element_bytes))
            continue;
        for (int64_t index = row; index < row + cols; index++) {
            const Mark mark = marks_joined(marks + tensor_offset_bytes(type, index), element_bytes);
            if (mark)
                add_element(&found[!mark_is_undefined(mark)], tracker, type, index, mark);
        }
    }
}

Leaks leaks_find(const Tracker *tracker, const Program *program, const RowLog *rows,
                 uint32_t wanted)
{
    Leaks leaks = {0};
    for (uint32_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        const Mark *marks = tracker_tensor_marks(tracker, i);
        if (!marks || (tensor->role == ROLE_WORKSPACE && i != wanted) ||
            marks_are_clear(marks, tensor_bytes(&tensor->type)))
            continue;
        Leak found[2] = {{.tensor = i}, {.tensor = i, .is_masked = true}};
        search_tensor(tracker, &tensor->type, marks, found);
        for (Leak *leak = found; leak < found + COUNT_OF(found); leak++)
            if (leak->count)
                VEC_PUSH(&leaks, *leak);
    }
    // Finding a store takes a pass over the program, and messages name only the first of each kind.
    bool is_placed[2] = {false, false};
    VEC_EACH (leak, &leaks) {
        if (!is_placed[leak->is_masked])
            leak->store = find_store(tracker, program, rows, leak);
        is_placed[leak->is_masked] = true;
    }
    return leaks;
}

void leaks_free(Leaks *leaks)
{
    VEC_EACH (leak, leaks) {
        free(leak->flags);
        free(leak->origin);
    }
    VEC_FREE(leaks);
}

const Leak *leak_of(const Leaks *leaks, uint32_t tensor)
{
    // The list is in the order of the tensors, and there may be one for each call to `probe`.
    size_t low = 0;
    for (size_t high = leaks->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (leaks->items[middle].tensor < tensor)
            low = middle + 1;
        else
            high = middle;
    }
    const Leak *leak = low < leaks->count ? &leaks->items[low] : NULL;
    return leak && leak->tensor == tensor && !leak->is_masked ? leak : NULL;
}

// Returns a text such as "y[2, 3] and 5 more of its elements".
static ShortText elements_text(const Leak *leak, const Program *program)
{
    const Tensor *tensor = &program->tensors.items[leak->tensor];
    const ShortText first = short_printf(
        "%.60s%s", tensor->name, shape_position_text(&tensor->type.shape, leak->first).text);
    return leak->count == 1 ? first
                            : short_printf("%s and %" PRId64 " more of its elements", first.text,
                                           leak->count - 1);
}

bool leaks_check(const Leaks *leaks, const Program *program, Diag *diag)
{
    VEC_EACH (leak, leaks)
        if (!leak->is_masked)
            return diag_fault(diag, leak->store, FAULT_UNDEFINED,
                              "one is stored here, and stays in the output: %s\n  %s\n  a device "
                              "would have stale bytes there; cut them off with a view, or replace "
                              "them with fill_padding or where",
                              elements_text(leak, program).text, leak->origin);
    return true;
}

void leak_describe_masked(const Leak *leak, const Program *program, Text *out)
{
    text_printf(out,
                "%s: warning: %s would be NaN on a device whose stale bytes are not finite, since "
                "only a zero factor or an infinite term hides an undefined element; replace it "
                "first, with fill_padding or where\n  %s",
                site_citation(leak->store).text, elements_text(leak, program).text, leak->origin);
}
