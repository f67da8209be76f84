#include "driver/run/partial.h"

#include "reports/format/table.h"

Partial partial_open(const Program *program, uint32_t wanted)
{
    return (Partial){.program = program, .excerpt = excerpt_for_indices(program, wanted)};
}

void partial_free(Partial *partial)
{
    excerpt_free(&partial->excerpt);
    host_tensors_free(&partial->contents);
}

bool partial_find_withheld(const Partial *partial, const Inputs *inputs, Map *fills)
{
    bool any = false;
    for (size_t i = 0; i < partial->program->tensors.count; i++) {
        const Tensor *tensor = &partial->program->tensors.items[i];
        if (partial->excerpt.needs_tensor[i] && inputs_lack(inputs, tensor)) {
            *map_entry(fills, tensor->name, strlen(tensor->name)) = 0;
            any = true;
        }
    }
    return any;
}

static bool load_tensors(Partial *partial, const Inputs *inputs, TensorList declared, Diag *diag)
{
    const Program *program = partial->program;
    VEC_OF_ZEROS(&partial->contents, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (!partial->excerpt.needs_tensor[i] ||
            (tensor->role == ROLE_WORKSPACE && i != partial->excerpt.wanted))
            continue;
        if (tensor->init.is_withheld && i < declared.count)
            tensor = &declared.items[i];
        if (!inputs_load(inputs, tensor, &partial->contents.items[i], diag))
            return false;
    }
    return true;
}

bool partial_execute(Partial *partial, const Inputs *inputs, TensorList declared,
                     ValuesOptions options, ValuesReport *report, Diag *diag)
{
    options.excerpt = &partial->excerpt;
    const int64_t needed_bytes = values_memory_bytes(partial->program, &options);
    if (needed_bytes > host_memory_bytes())
        return diag_invalid(diag, NO_SITE,
                            "this run's cycles depend on values that it computes, which need %s of "
                            "host memory, and the limit here is %s; simulate a smaller case",
                            bytes_text(needed_bytes).text, bytes_text(host_memory_bytes()).text);
    return load_tensors(partial, inputs, declared, diag) &&
           values_run(partial->program, partial->contents.items, &options, report, diag);
}
