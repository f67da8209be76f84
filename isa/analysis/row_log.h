// A row log holds the rows that a run's indexed moves chose. The value pass fills it in, and
// timing, the last checks and the reports replay it. No schedule changes it, since the program has
// no race.
#pragma once

#include "isa/analysis/box.h"
#include "isa/program.h"

enum { ROW_SKIPPED = -1 };

typedef struct {
    int32_t row;    // It counts within the declared range, or is ROW_SKIPPED.
    uint32_t entry; // This entry of the block table led to it, if there is a table.
} ChosenRow;

// A zeroed log suits a program with no indexed move.
typedef struct {
    ChosenRow *rows;
    size_t count;
    int64_t *task_start;   // Each task's rows start here.
    size_t *routine_start; // Each routine's entries of `instr_start` start here.
    int64_t *instr_start;  // Each instruction's rows start this far into its task's.
} RowLog;

// Tells whether any instruction checks an index, and whether any is an indexed move.
bool program_uses_indices(const Program *program);
bool program_has_indexed_moves(const Program *program);

// Returns a flag for each tensor, set if an indexed move chooses among its rows. Which of its bytes
// are read or written is then known only after the run. The caller frees the flags.
bool *program_indexed_tensors(const Program *program);

// Makes room for every row of a verified program. Fails if the host has none.
bool row_log_open(RowLog *log, const Program *program, Diag *diag);
void row_log_free(RowLog *log);

// Returns the rows of one task's indexed move: indexed_move_rows of them, plane by plane.
static inline ChosenRow *row_log_at(const RowLog *log, const Program *program, uint32_t task,
                                    uint32_t instr)
{
    const size_t routine_start = log->routine_start[program->tasks.items[task].routine];
    return log->rows + log->task_start[task] + log->instr_start[routine_start + instr];
}

// Returns transfer `step` of a move, which must not be skipped, as a plain move.
Instr chosen_row_move(const Instr *move, const ChosenRow *rows, int64_t step);

// Returns where that transfer starts in GM, counting from the start of its argument.
static inline int64_t chosen_row_address(const Instr *move, const ChosenRow *rows, int64_t step)
{
    const Operand *gm = instr_gm_operand(move);
    const int64_t row = rows[step].row, page_rows = move->indexing.page_rows;
    const int64_t plane = page_rows ? row / page_rows : step / move->extent[DIM_ROW];
    return gm->address + plane * gm->stride_bytes[DIM_PLANE] +
           (page_rows ? row % page_rows : row) * gm->stride_bytes[DIM_ROW];
}

// Finds the bytes of GM that it touches, as operand_boxes does. A skipped one has none.
size_t chosen_row_boxes(const Instr *move, const ChosenRow *rows, int64_t step, Box boxes[2]);
