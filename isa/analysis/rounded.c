// Runs the program on one flag for each byte in place of values. A flag says that the byte belongs
// to an inexact value: a float that need not be whole, or something computed from one.
#include "isa/analysis/rounded.h"

#include "base/host.h"
#include "isa/analysis/order.h"
#include "isa/analysis/order_fused.h"
#include "isa/opcodes.h"

typedef struct {
    uint8_t *local[SPACE_COUNT];
} CoreFlags;

typedef struct {
    const Program *program;
    const RowLog *log;
    const Task *task;
    HostTensor *gm;   // A tensor that is only read has NULL bytes.
    CoreFlags *cores; // Each part of a fused task has one, and other tasks use the first.
    CoreFlags *core;
    VEC(uint8_t) row;
} Tracker;

// These are an operand's flags.
typedef struct {
    const Operand *operand;
    uint8_t *base; // It is NULL if every element has the flag `start`.
    uint8_t start; // A stored flag is relative to this, so that fresh zero pages need no filling.
} Flags;

bool tensor_starts_inexact(const Tensor *tensor)
{
    return dtype_is_float(tensor->type.dtype) &&
           (role_is_read_only(tensor->role) || tensor->role == ROLE_INOUT);
}

static Flags flags_of(const Tracker *tracker, const Operand *operand)
{
    if (operand->space == SPACE_IMMEDIATE) {
        const double value = number_real(operand_number(operand));
        return (Flags){operand, NULL, value != trunc(value)};
    }
    if (operand->space != SPACE_GM)
        return (Flags){operand, tracker->core->local[operand->space] + operand->address, 0};
    const Argument *arg = program_arg(tracker->program, tracker->task, operand->arg);
    uint8_t *bytes = tracker->gm[arg->tensor].bytes;
    return (Flags){operand, bytes ? bytes + arg->offset_bytes + operand->address : NULL,
                   tensor_starts_inexact(&tracker->program->tensors.items[arg->tensor])};
}

static uint8_t *flag_address(const Flags *flags, int64_t plane, int64_t row, int64_t col)
{
    const int64_t *stride = flags->operand->stride_bytes;
    uint8_t *start = flags->base + plane * stride[DIM_PLANE] + row * stride[DIM_ROW];
    if (!flags->operand->nz)
        return start + col * stride[DIM_COL];
    const int64_t size = dtype_bytes(flags->operand->dtype), strip_cols = stride[DIM_ROW] / size;
    return start + col / strip_cols * stride[DIM_COL] + col % strip_cols * size;
}

static uint8_t flag_at(const Flags *flags, int64_t plane, int64_t row, int64_t col)
{
    return flags->base ? *flag_address(flags, plane, row, col) ^ flags->start : flags->start;
}

static bool any_flag(const Instr *instr, const Flags *flags)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, flags->operand, extent);
    for (int64_t plane = 0; plane < extent[DIM_PLANE]; plane++)
        for (int64_t row = 0; row < extent[DIM_ROW]; row++)
            for (int64_t col = 0; col < extent[DIM_COL]; col++)
                if (flag_at(flags, plane, row, col))
                    return true;
    return false;
}

bool opcode_makes_fractions(Opcode op)
{
    return op == OP_VDIV || op == OP_VEXP || op == OP_VLN || op == OP_VSQRT || op == OP_VRSQRT;
}

// This says how a source's flags reach the destination's.
typedef enum { FLOW_NONE, FLOW_IN_PLACE, FLOW_TRANSPOSED, FLOW_EVERYWHERE } Flow;

static Flow flow_from(const Instr *instr, size_t source)
{
    if (instr->src[source].space == SPACE_NONE)
        return FLOW_NONE;
    switch (opcode_table[instr->op].form) {
    case OPERANDS_COMPARE:
    case OPERANDS_ARG_REDUCE:
        return FLOW_NONE;
    case OPERANDS_SELECT:
        return source == 0 ? FLOW_NONE : FLOW_IN_PLACE;
    case OPERANDS_LOOKUP:
    case OPERANDS_SCATTER:
        return source == 0 ? FLOW_EVERYWHERE : FLOW_NONE;
    case OPERANDS_TRANSPOSE:
        return FLOW_TRANSPOSED;
    case OPERANDS_MOVE:
        if (source > 0)
            return FLOW_EVERYWHERE;
        return instr->transpose ? FLOW_TRANSPOSED : FLOW_IN_PLACE;
    case OPERANDS_UNIFORM:
    case OPERANDS_MASK:
    case OPERANDS_SHIFT:
    case OPERANDS_CAST:
    case OPERANDS_GATHER:
        return FLOW_IN_PLACE;
    default:
        return FLOW_EVERYWHERE;
    }
}

// These are an instruction's sources. Those that reach every element are folded into `everywhere`.
typedef struct {
    Flags flags[OPERAND_COUNT];
    bool transposed[OPERAND_COUNT];
    size_t count;
    uint8_t everywhere;
} Inflow;

static Inflow find_inflow(const Tracker *tracker, const Instr *instr)
{
    Inflow inflow = {.everywhere = opcode_makes_fractions(instr->op)};
    for (size_t source = 0; source < MAX_SOURCES && !inflow.everywhere; source++) {
        const Flow flow = flow_from(instr, source);
        if (flow == FLOW_NONE)
            continue;
        const Flags flags = flags_of(tracker, &instr->src[source]);
        if (!flags.base || flow == FLOW_EVERYWHERE) {
            inflow.everywhere = flags.base ? any_flag(instr, &flags) : flags.start;
        } else {
            inflow.transposed[inflow.count] = flow == FLOW_TRANSPOSED;
            inflow.flags[inflow.count++] = flags;
        }
    }
    if (instr_keeps_dst(instr) || instr->atomic_add)
        inflow.flags[inflow.count++] = flags_of(tracker, &instr->dst);
    if (inflow.everywhere)
        inflow.count = 0;
    return inflow;
}

static void track_row(const Inflow *inflow, const Flags *dst, int64_t plane, int64_t row,
                      int64_t cols, uint8_t *flags)
{
    memset(flags, inflow->everywhere, (size_t)cols);
    for (size_t i = 0; i < inflow->count; i++)
        for (int64_t col = 0; col < cols; col++)
            flags[col] |= inflow->transposed[i] ? flag_at(&inflow->flags[i], plane, col, row)
                                                : flag_at(&inflow->flags[i], plane, row, col);
    // Every byte of an element gets the flag, since a spill moves it as bytes.
    const int64_t size = dtype_bytes(dst->operand->dtype);
    const bool is_contiguous = !dst->operand->nz && dst->operand->stride_bytes[DIM_COL] == size;
    for (int64_t col = 0, run = 1; col < cols; col += run, run = 1) {
        while (is_contiguous && col + run < cols && flags[col + run] == flags[col])
            run++;
        memset(flag_address(dst, plane, row, col), flags[col] ^ dst->start, (size_t)(run * size));
    }
}

static void track_instr(Tracker *tracker, const Instr *instr)
{
    const Inflow inflow = find_inflow(tracker, instr);
    const Flags dst = flags_of(tracker, &instr->dst);
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, &instr->dst, extent);
    VEC_RESERVE(&tracker->row, (size_t)extent[DIM_COL]);
    for (int64_t plane = 0; plane < extent[DIM_PLANE]; plane++)
        for (int64_t row = 0; row < extent[DIM_ROW]; row++)
            track_row(&inflow, &dst, plane, row, extent[DIM_COL], tracker->row.items);
}

static void track_rows(Tracker *tracker, uint32_t task, const Instr *move)
{
    const Instr *first = program_routine(tracker->program, tracker->task)->instrs;
    const ChosenRow *rows =
        row_log_at(tracker->log, tracker->program, task, (uint32_t)(move - first));
    for (int64_t step = 0; step < indexed_move_rows(move); step++) {
        if (rows[step].row == ROW_SKIPPED)
            continue;
        const Instr plain = chosen_row_move(move, rows, step);
        track_instr(tracker, &plain);
    }
}

static void track_step(Tracker *tracker, uint32_t first_task, PartStep step)
{
    const uint32_t task = first_task + step.part;
    tracker->task = &tracker->program->tasks.items[task];
    tracker->core = &tracker->cores[step.part];
    const Instr *instr = &program_routine(tracker->program, tracker->task)->instrs[step.instr];
    if (instr->op == OP_INDEXED_MOVE)
        track_rows(tracker, task, instr);
    else if (!opcode_orders(instr->op))
        track_instr(tracker, instr);
}

static void track_task(Tracker *tracker, uint32_t task)
{
    const Program *program = tracker->program;
    const FusedTask *fused = program_fused_task(program, task);
    if (!fused) {
        const Routine *routine = program_routine(program, &program->tasks.items[task]);
        uint32_t *order = routine_run_order(routine);
        for (uint32_t turn = 0; turn < routine->instr_count; turn++)
            track_step(tracker, task, (PartStep){0, order ? order[turn] : turn});
        free(order);
    } else if (task == fused->first_task) {
        PartSteps steps = fused_run_order(program, fused);
        VEC_EACH (step, &steps)
            track_step(tracker, task, *step);
        VEC_FREE(&steps);
    }
}

void rounded_elements_free(RoundedElements *rounded)
{
    VEC_EACH (tensor, rounded)
        host_tensor_free(tensor);
    VEC_FREE(rounded);
}

bool program_rounded_elements(const Program *program, const RowLog *log, RoundedElements *rounded,
                              Diag *diag)
{
    VEC_OF_ZEROS(rounded, program->tensors.count);
    const uint32_t core_count = program_most_parts(program);
    Tracker tracker = {.program = program,
                       .log = log,
                       .gm = rounded->items,
                       .cores = MEM_NEW(CoreFlags, core_count)};
    for (CoreFlags *core = tracker.cores; core < tracker.cores + core_count; core++)
        for (Space space = 0; space < SPACE_COUNT; space++)
            if (space_is_local(space))
                core->local[space] = MEM_NEW(uint8_t, (size_t)program->chip.buffer_bytes[space]);
    uint32_t *task_order = program_task_order(program, diag);
    bool ok = task_order != NULL;
    for (size_t i = 0; ok && i < program->tensors.count; i++)
        ok = role_is_read_only(program->tensors.items[i].role) ||
             host_tensor_alloc(&tracker.gm[i], &program->tensors.items[i].type, diag);
    for (size_t position = 0; ok && position < program->tasks.count; position++)
        track_task(&tracker, task_order[position]);

    for (CoreFlags *core = tracker.cores; core < tracker.cores + core_count; core++)
        for (Space space = 0; space < SPACE_COUNT; space++)
            free(core->local[space]);
    free(tracker.cores);
    free(task_order);
    VEC_FREE(&tracker.row);
    return ok;
}

bool program_judge_tensor(const Program *program, const RowLog *log, uint32_t tensor,
                          AcceptanceInput *input, RoundedElements *rounded, Acceptance *result,
                          Diag *diag)
{
    const size_t size_bytes = (size_t)tensor_bytes(&input->actual->type);
    if (input->tolerance.only_where_rounded && !rounded->count &&
        memcmp(input->actual->bytes, input->expected->bytes, size_bytes) != 0 &&
        !program_rounded_elements(program, log, rounded, diag))
        return false;
    input->rounded = rounded->count ? &rounded->items[tensor] : NULL;
    *result = acceptance_judge(input);
    return true;
}
