#include "isa/analysis/row_log.h"

#include "base/host.h"

#include <inttypes.h>

bool program_uses_indices(const Program *program)
{
    VEC_EACH (routine, &program->routines)
        for (uint32_t i = 0; i < routine->instr_count; i++)
            if (opcode_table[routine->instrs[i].op].index_sources)
                return true;
    return false;
}

bool program_has_indexed_moves(const Program *program)
{
    VEC_EACH (routine, &program->routines)
        for (uint32_t i = 0; i < routine->instr_count; i++)
            if (routine->instrs[i].op == OP_INDEXED_MOVE)
                return true;
    return false;
}

// Each routine gets one entry past its last instruction, which holds its total.
static void place_instrs(RowLog *log, const Program *program)
{
    size_t count = 0;
    log->routine_start = MEM_NEW(size_t, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++) {
        log->routine_start[i] = count;
        count += program->routines.items[i].instr_count + 1;
    }
    int64_t *start = log->instr_start = MEM_NEW(int64_t, count);
    VEC_EACH (routine, &program->routines) {
        for (uint32_t i = 0; i < routine->instr_count; i++, start++) {
            const Instr *instr = &routine->instrs[i];
            start[1] = start[0] + (instr->op == OP_INDEXED_MOVE ? indexed_move_rows(instr) : 0);
        }
        start++;
    }
}

bool *program_indexed_tensors(const Program *program)
{
    bool *is_indexed = MEM_NEW(bool, program->tensors.count);
    IndexVec *args = MEM_NEW(IndexVec, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        for (uint32_t at = 0; at < routine->instr_count; at++)
            if (routine->instrs[at].op == OP_INDEXED_MOVE)
                VEC_PUSH(&args[i], instr_gm_operand(&routine->instrs[at])->arg);
    }
    VEC_EACH (task, &program->tasks)
        VEC_EACH (arg, &args[task->routine])
            is_indexed[program_arg(program, task, *arg)->tensor] = true;
    for (size_t i = 0; i < program->routines.count; i++)
        VEC_FREE(&args[i]);
    free(args);
    return is_indexed;
}

bool row_log_open(RowLog *log, const Program *program, Diag *diag)
{
    *log = (RowLog){0};
    if (!program_has_indexed_moves(program))
        return true;
    place_instrs(log, program);
    log->task_start = MEM_NEW(int64_t, program->tasks.count);
    int64_t count = 0;
    for (size_t i = 0; i < program->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        const size_t total_at =
            log->routine_start[task->routine] + program_routine(program, task)->instr_count;
        log->task_start[i] = count;
        count = add_saturating(count, log->instr_start[total_at]);
    }
    const int64_t size_bytes = mul_saturating(max_i64(count, 1), sizeof(ChosenRow));
    log->rows = size_bytes <= host_memory_bytes() ? host_alloc_bulk(size_bytes) : NULL;
    log->count = log->rows ? (size_t)count : 0;
    return log->rows || diag_invalid(diag, NO_SITE,
                                     "the host has no room to record the %" PRId64
                                     " rows that the indexed moves choose; simulate a smaller case",
                                     count);
}

void row_log_free(RowLog *log)
{
    host_free_bulk(log->rows);
    free(log->task_start);
    free(log->routine_start);
    free(log->instr_start);
    *log = (RowLog){0};
}

Instr chosen_row_move(const Instr *move, const ChosenRow *rows, int64_t step)
{
    Instr plain = indexed_move_row(move);
    const bool stores = move->dst.space == SPACE_GM;
    Operand *gm = stores ? &plain.dst : &plain.src[0], *local = stores ? &plain.src[0] : &plain.dst;
    gm->address = chosen_row_address(move, rows, step);
    local->address += step / move->extent[DIM_ROW] * local->stride_bytes[DIM_PLANE] +
                      step % move->extent[DIM_ROW] * local->stride_bytes[DIM_ROW];
    return plain;
}

size_t chosen_row_boxes(const Instr *move, const ChosenRow *rows, int64_t step, Box boxes[2])
{
    if (rows[step].row == ROW_SKIPPED)
        return 0;
    const Instr plain = chosen_row_move(move, rows, step);
    return operand_boxes(&plain, instr_gm_operand(&plain), boxes);
}
