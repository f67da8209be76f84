#include "driver/run/prefix_runs.h"

#include "driver/run/input_records.h"
#include "frontend/lower/lower.h"
#include "isa/analysis/stores.h"

static void keep_snapshot(Partial *partial, const ValuesReport *report, uint32_t tensor,
                          Snapshot *snapshot)
{
    HostTensor *contents = &partial->contents.items[tensor];
    const size_t count = (size_t)shape_elements(&contents->type.shape);
    snapshot->contents = *contents;
    contents->bytes = NULL;
    uint8_t *states = snapshot->states = memset(MEM_NEW(uint8_t, count), 1, count);
    Writers writers = program_find_writers(partial->program, &report->rows, tensor, states);
    VEC_FREE(&writers.sites);
    const Leak *leak = leak_of(&report->leaks, tensor);
    snapshot->origin = leak ? mem_string(leak->origin) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (states[i] == 1)
            states[i] = ELEMENT_UNWRITTEN;
        else
            states[i] = leak && leak->flags[i] ? ELEMENT_UNDEFINED : ELEMENT_WRITTEN;
    }
}

static bool execute(PrefixRuns *runs, const Program *program, uint32_t tensor, Snapshot *snapshot,
                    Diag *diag)
{
    Partial partial = partial_open(program, tensor);
    ValuesReport report = {0};
    for (size_t i = 0; i < program->tensors.count; i++)
        if (partial.excerpt.needs_tensor[i])
            inputs_note_read(runs->inputs, &program->tensors.items[i]);
    const bool ok = (!partial_find_withheld(&partial, runs->inputs, runs->fills) ||
                     diag_invalid(diag, NO_SITE, "at needs data that was withheld")) &&
                    partial_execute(&partial, runs->inputs,
                                    (TensorList){program->tensors.items, program->tensors.count},
                                    runs->values, &report, diag);
    if (ok)
        keep_snapshot(&partial, &report, tensor, snapshot);
    values_report_free(&report);
    partial_free(&partial);
    return ok;
}

// The whole kernel will be compiled later, and give its notices then.
bool run_prefix(void *context, const Graph *graph, uint32_t tensor, Snapshot *snapshot, Diag *diag)
{
    PrefixRuns *runs = context;
    const Setup *setup = runs->inputs->request.setup;
    Diag quiet = {0};
    const LowerOptions options = {.is_warm = setup->l2_start == L2_WARM, .is_prefix = true};
    Program *program = lower_graph(graph, &setup->chip, setup->scheduler, &options, NULL, &quiet);
    const bool ok = program && program_verify(program, &quiet) &&
                    execute(runs, program, tensor, snapshot, &quiet);
    program_free(program);
    return ok || diag_adopt(diag, &quiet);
}
