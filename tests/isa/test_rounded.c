#include "isa/analysis/rounded.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { COLS = 32, ROWS = 4 };
enum { FLOATS, BYTES, CACHE, RESULT, TENSOR_COUNT };

static Operand rows_in(Space space, uint32_t arg, DType dtype, int64_t address)
{
    return (Operand){.space = space,
                     .arg = arg,
                     .dtype = dtype,
                     .address = address,
                     .stride_bytes = {0, COLS * dtype_bytes(dtype), dtype_bytes(dtype)}};
}

static Instr one_row(Opcode op, Operand dst, Operand source)
{
    Instr instr = {.op = op, .extent = {1, 1, COLS}, .dst = dst, .src = {source}};
    if (op == OP_INDEXED_MOVE) {
        instr.indexing.range_rows = ROWS;
        instr.src[1] = rows_in(SPACE_UB, 0, DTYPE_INT32, 0);
    }
    return instr;
}

// Casts a row of `source` to int8, scatters it into the cache, and gathers a row of the cache into
// the result. Counts the rounded elements of `tensor`.
static int count_rounded(uint32_t source, uint32_t tensor)
{
    static const Role roles[TENSOR_COUNT] = {ROLE_INPUT, ROLE_INPUT, ROLE_INOUT, ROLE_OUTPUT};
    Program *program = program_new("t", &(Chip){.buffer_bytes[SPACE_UB] = 1024}, SCHED_FIFO);
    Argument args[TENSOR_COUNT];
    for (uint32_t i = 0; i < TENSOR_COUNT; i++) {
        const TensorType type = {
            i == FLOATS ? DTYPE_FP16 : DTYPE_INT8, LAYOUT_ND, {2, {ROWS, COLS}}};
        program_add_tensor(program, &(Tensor){.name = "x", .type = type, .role = roles[i]});
        args[i] = (Argument){i, 0};
    }
    const DType dtype = program->tensors.items[source].type.dtype;
    const Operand loaded = rows_in(SPACE_UB, 0, dtype, 128),
                  cast = rows_in(SPACE_UB, 0, DTYPE_INT8, 256),
                  gathered = rows_in(SPACE_UB, 0, DTYPE_INT8, 512),
                  cache = rows_in(SPACE_GM, CACHE, DTYPE_INT8, 0);
    const Instr instrs[] = {
        one_row(OP_MOVE, loaded, rows_in(SPACE_GM, source, dtype, 0)),
        one_row(OP_VCAST, cast, loaded),
        one_row(OP_INDEXED_MOVE, cache, cast),
        one_row(OP_INDEXED_MOVE, gathered, cache),
        one_row(OP_MOVE, rows_in(SPACE_GM, RESULT, DTYPE_INT8, 0), gathered),
    };
    program_add_routine(program, &(Routine){.name = "r",
                                            .core_kind = CORE_VECTOR,
                                            .arg_count = TENSOR_COUNT,
                                            .instr_count = COUNT_OF(instrs),
                                            .instrs = instrs});
    program_add_task(program, &(Task){.core = NO_INDEX}, args, NULL);

    RoundedElements rounded = {0};
    Diag diag = {0};
    RowLog log; // Both moves choose row 0.
    expect_ok(row_log_open(&log, program, &diag), &diag);
    expect_ok(program_rounded_elements(program, &log, &rounded, &diag), &diag);
    int count = 0;
    for (int i = 0; i < ROWS * COLS; i++)
        count += rounded.items[tensor].bytes[i] != 0;
    rounded_elements_free(&rounded);
    row_log_free(&log);
    program_free(program);
    return count;
}

Test(rounded, an_indexed_move_carries_rounding_with_its_rows)
{
    cr_expect_eq(count_rounded(FLOATS, CACHE), COLS);
    cr_expect_eq(count_rounded(FLOATS, RESULT), COLS);
    cr_expect_eq(count_rounded(BYTES, CACHE), 0);
    cr_expect_eq(count_rounded(BYTES, RESULT), 0);
}
