#include "traces/record_timeline.h"

#include "isa/casm/statements.h"

#include <inttypes.h>

void timeline_fill_spans(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    VEC_EACH (span, &result->timeline) {
        const Routine *routine = program_routine(program, &program->tasks.items[span->task]);
        const Instr *instr = &routine->instrs[span->instr];
        insert_integer(rows, "task", span->task);
        insert_integer(rows, "instruction", span->instr);
        insert_integer(rows, "core", result->tasks.items[span->task].core);
        insert_text(rows, "pipe", pipe_names[span->pipe]);
        insert_text(rows, "mnemonic", opcode_mnemonic(instr->op));
        insert_index(rows, "site", instr->site);
        insert_integer(rows, "start_cycle", span->start_cycle);
        insert_integer(rows, "end_cycle", span->end_cycle);
        insert_integer(rows, "l2_cycles", span->stalls.l2_cycles);
        insert_integer(rows, "hbm_cycles", span->stalls.hbm_cycles);
        insert_integer(rows, "previous_task_cycles", span->stalls.previous_task_cycles);
        insert_integer(rows, "full_queue_cycles", span->stalls.full_queue_cycles);
        const bool was_raised = instr->op == OP_CROSS_WAIT;
        insert_index(rows, "raiser_task", was_raised ? span->raiser.task : NO_INDEX);
        insert_index(rows, "raiser_instruction", was_raised ? span->raiser.instr : NO_INDEX);
        inserter_end_row(rows);
    }
}

// Names each routine's arguments: after its tensor if every task passes one of the same name, and
// otherwise by its number. A routine that no task runs has NULL.
static const char ***name_arguments(const Program *program, Arena *arena)
{
    const char ***names = ARENA_NEW(arena, const char **, program->routines.count);
    VEC_EACH (task, &program->tasks) {
        const uint32_t arg_count = program_routine(program, task)->arg_count;
        const bool is_first = !names[task->routine];
        if (is_first)
            names[task->routine] = ARENA_NEW(arena, const char *, arg_count + 1);
        for (uint32_t arg = 0; arg < arg_count; arg++) {
            const char **name = &names[task->routine][arg];
            const char *tensor =
                program->tensors.items[program_arg(program, task, arg)->tensor].name;
            const bool agrees = is_first || (*name && text_equal(*name, tensor));
            *name = agrees && *tensor ? tensor : NULL;
        }
    }
    for (size_t routine = 0; routine < program->routines.count; routine++)
        for (uint32_t arg = 0; names[routine] && arg < program->routines.items[routine].arg_count;
             arg++)
            if (!names[routine][arg])
                names[routine][arg] = arena_printf(arena, "arg%" PRIu32, arg);
    return names;
}

// Finds the next set of the flag that `wait` waits for. A flag's sets and waits pair off in order,
// and `last_sets` remembers how far each flag has come.
static uint32_t matching_set(const Routine *routine, const Instr *wait, Map *last_sets)
{
    const uint32_t flag[] = {wait->pipe, wait->to_pipe, wait->id};
    uint32_t *last = map_entry(last_sets, flag, sizeof flag);
    for (uint32_t i = *last == NO_INDEX ? 0 : *last + 1; i < routine->instr_count; i++) {
        const Instr *set = &routine->instrs[i];
        if (set->op == OP_SET_FLAG && set->pipe == wait->pipe && set->to_pipe == wait->to_pipe &&
            set->id == wait->id)
            return *last = i;
    }
    return NO_INDEX;
}

static void fill_routine(Inserter *rows, const Program *program, uint32_t index,
                         const char *const *arg_names)
{
    const Routine *routine = &program->routines.items[index];
    Map last_sets = {0};
    Text text = {0};
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *instr = &routine->instrs[i];
        text.count = 0;
        append_instr(&text, instr, arg_names);
        insert_integer(rows, "routine", index);
        insert_integer(rows, "instruction", i);
        insert_text(rows, "text", text_string(&text));
        insert_index(rows, "site", instr->site);
        insert_index(rows, "set_by",
                     instr->op == OP_WAIT_FLAG ? matching_set(routine, instr, &last_sets)
                                               : NO_INDEX);
        inserter_end_row(rows);
    }
    VEC_FREE(&text);
    map_free(&last_sets);
}

void timeline_fill_instructions(Inserter *rows, const RunRecord *record)
{
    if (record->result->timeline.count == 0)
        return;
    Arena arena = {0};
    const char ***arg_names = name_arguments(record->program, &arena);
    for (uint32_t routine = 0; routine < record->program->routines.count; routine++)
        if (arg_names[routine])
            fill_routine(rows, record->program, routine, arg_names[routine]);
    arena_free(&arena);
}
