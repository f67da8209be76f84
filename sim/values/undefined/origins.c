#include "sim/values/undefined/origins.h"

#include "isa/analysis/conflicts.h"
#include "isa/analysis/row_log.h"

// A mark has room for few origins. Any beyond them share the last number, which names no line.
enum { SHARED_ORIGIN = MARK_ORIGIN };

static Mark mark_for(Origins *origins, Origin origin)
{
    size_t index = 0;
    for (const Origin *known = origins->list.items; index < origins->list.count; known++, index++)
        if (known->site.file == origin.site.file && known->site.line == origin.site.line &&
            known->is_workspace == origin.is_workspace)
            break;
    if (index == origins->list.count && index + 1 < SHARED_ORIGIN)
        VEC_PUSH(&origins->list, origin);
    return (Mark)(MARK_UNDEFINED | (index + 1));
}

static void find_padding(const Program *program, Origins *origins)
{
    VEC_EACH (routine, &program->routines)
        for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
             instr++)
            if (instr->op == OP_VUNDEF && !origins->of_site[instr->site])
                origins->of_site[instr->site] =
                    mark_for(origins, (Origin){program_site_at(program, instr->site), false});
}

static bool note_unwritten_read(void *context, const Conflict *conflict)
{
    bool *is_suspect = context;
    is_suspect[conflict->tensor] |= conflict->earlier.task == NO_INDEX;
    return true;
}

// Which rows an indexed move reads or writes is not known yet, so its tensor is always suspect.
static void find_unwritten_workspace(const Program *program, const uint32_t *order,
                                     Origins *origins)
{
    bool *is_suspect = program_indexed_tensors(program);
    program_audit_accesses(program, order, note_unwritten_read, accept_any_proxy, is_suspect);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (is_suspect[i] && tensor->role == ROLE_WORKSPACE)
            origins->of_tensor[i] = mark_for(origins, (Origin){tensor->site, true});
    }
    free(is_suspect);
}

Origins origins_find(const Program *program, const uint32_t *order)
{
    Origins origins = {.of_site = MEM_NEW(Mark, program->sites.count + 1),
                       .of_tensor = MEM_NEW(Mark, program->tensors.count)};
    find_padding(program, &origins);
    if (program->allows_undefined)
        find_unwritten_workspace(program, order, &origins);
    return origins;
}

void origins_free(Origins *origins)
{
    VEC_FREE(&origins->list);
    free(origins->of_site);
    free(origins->of_tensor);
}

void origin_describe(const Origins *origins, Mark mark, Text *out)
{
    const size_t number = mark & MARK_ORIGIN;
    if (number == SHARED_ORIGIN) {
        text_printf(out,
                    "where it arises is not known, since more than %d lines make such elements",
                    SHARED_ORIGIN - 1);
        return;
    }
    const Origin *origin = &origins->list.items[number - 1];
    text_printf(out, "%s: it arises here, %s", site_citation(origin->site).text,
                origin->is_workspace ? "in a part of this workspace that was never written"
                                     : "as padding that is taken for data");
}

bool report_undefined_index(const Origins *origins, Mark mark, Site site, Diag *diag)
{
    Text origin = {0};
    origin_describe(origins, mark, &origin);
    diag_fault(diag, site, FAULT_UNDEFINED,
               "one is used as an index here\n  %s\n  a device could go anywhere in memory by it; "
               "cut it off with a view, or replace it with fill_padding or where",
               text_string(&origin));
    VEC_FREE(&origin);
    return false;
}
