#include "driver/run/locate.h"

#include "isa/analysis/stores.h"

#include <inttypes.h>

enum { MAX_LINES_NAMED = 8, MAX_OUTPUTS_NAMED = 8 };

// Both corners lie inside the box, and a slice leaves out its end.
static void append_box(const char *name, const Shape *low, const Shape *high, Text *out)
{
    text_printf(out, "%s[", name);
    for (int32_t axis = 0; axis < low->rank; axis++)
        text_printf(out, "%s%" PRId64 ":%" PRId64, axis ? ", " : "", low->extent[axis],
                    high->extent[axis] + 1);
    text_printf(out, "]");
}

void locate_wrong_elements(const WrongElements *wrong, const char *name, const Shape *shape,
                           Text *out)
{
    text_printf(out, "%" PRId64 " wrong in ", wrong->count);
    append_box(name, &wrong->low, &wrong->high, out);
    text_printf(out, "; first: %s%s is %s, expected %s", name,
                shape_position_text(shape, wrong->first.index).text,
                number_message_text(wrong->first.actual).text,
                number_message_text(wrong->first.expected).text);
}

void locate_writers(const Program *program, const RowLog *log, uint32_t tensor, uint8_t *flags,
                    Text *out)
{
    Writers writers = program_find_writers(program, log, tensor, flags);
    for (size_t i = 0; i < writers.sites.count && i < MAX_LINES_NAMED; i++)
        text_printf(out, "%s%s", i ? ", " : "; written by ",
                    site_citation(program_site_at(program, writers.sites.items[i])).text);
    if (writers.sites.count > MAX_LINES_NAMED)
        text_printf(out, " and %zu more lines", writers.sites.count - MAX_LINES_NAMED);
    if (writers.unwritten)
        text_printf(out, "; no line writes %" PRId64 " of them", writers.unwritten);
    VEC_FREE(&writers.sites);
}

static const char *unwritten_warning(const Tensor *tensor, const Unwritten *unwritten, Arena *arena)
{
    Text text = {0};
    if (tensor->site.file)
        text_printf(&text, "%s: ", site_citation(tensor->site).text);
    text_printf(&text,
                "warning: %" PRId64 " of the %" PRId64
                " elements of output '%s' are never written, within ",
                unwritten->count, shape_elements(&tensor->type.shape), tensor->name);
    append_box(tensor->name, &unwritten->low, &unwritten->high, &text);
    text_printf(&text, "; they are 0 here, but could be anything on a device");
    const char *warning = arena_string(arena, text_string(&text));
    VEC_FREE(&text);
    return warning;
}

void locate_unwritten_outputs(const Program *program, const RowLog *log, Warnings *warnings,
                              Arena *arena)
{
    UnwrittenOutputs outputs = program_unwritten_outputs(program, log);
    for (size_t i = 0; i < outputs.count && i < MAX_OUTPUTS_NAMED; i++) {
        const Unwritten *unwritten = &outputs.items[i];
        VEC_PUSH(warnings,
                 unwritten_warning(&program->tensors.items[unwritten->tensor], unwritten, arena));
    }
    if (outputs.count > MAX_OUTPUTS_NAMED)
        VEC_PUSH(warnings, arena_printf(arena, "warning: %zu more outputs are not wholly written",
                                        outputs.count - MAX_OUTPUTS_NAMED));
    VEC_FREE(&outputs);
}

void locate_repeated_rows(const RepeatedRows *repeats, Warnings *warnings, Arena *arena)
{
    if (repeats->count == 0)
        return;
    VEC_PUSH(warnings,
             arena_printf(arena,
                          "%s: warning: %" PRId64
                          " indexed store%s a slot of a task that may run at "
                          "the same time: %s. Here the last in program and index order wins; on a "
                          "device, that would depend on timing",
                          site_citation(repeats->site).text, repeats->count,
                          repeats->count == 1 ? " repeats" : "s repeat", repeats->text));
}

void locate_masked_elements(const Program *program, const Leaks *leaks, Warnings *warnings,
                            Arena *arena)
{
    VEC_EACH (leak, leaks) {
        if (!leak->is_masked)
            continue;
        Text text = {0};
        leak_describe_masked(leak, program, &text);
        VEC_PUSH(warnings, arena_string(arena, text_string(&text)));
        VEC_FREE(&text);
        return;
    }
}
