#include "sim/values/forwarding.h"

#include "isa/fused.h"
#include "sim/values/flows.h"

// These have a flag for each argument of a routine.
typedef struct {
    bool *is_written;
    bool *may_change; // In some task, its tensor is one that the task or a fused part stores to.
} ArgFacts;

// Other tasks do not count. One that stores to bytes which this task reads is ordered with it, and
// the value pass runs ordered tasks one after the other.
static void note_changing_args(const Program *program, uint32_t first_task, uint32_t end_task,
                               ArgFacts *facts, uint32_t *last_writer)
{
    const Task *first = &program->tasks.items[first_task], *end = first + (end_task - first_task);
    for (const Task *task = first; task < end; task++)
        for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++)
            if (facts[task->routine].is_written[arg])
                last_writer[program_arg(program, task, arg)->tensor] = end_task;
    for (const Task *task = first; task < end; task++)
        for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++)
            if (last_writer[program_arg(program, task, arg)->tensor] == end_task)
                facts[task->routine].may_change[arg] = true;
}

static ArgFacts *study_args(const Program *program)
{
    ArgFacts *facts = MEM_NEW(ArgFacts, program->routines.count);
    for (size_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        facts[i] = (ArgFacts){routine_written_args(routine), MEM_NEW(bool, routine->arg_count)};
    }
    uint32_t *last_writer = MEM_NEW(uint32_t, program->tensors.count); // It holds an `end`.
    for (uint32_t first = 0, end = 0; first < program->tasks.count; first = end) {
        const FusedTask *fused = program_fused_task(program, first);
        end = fused ? fused_end_task(fused) : first + 1;
        note_changing_args(program, first, end, facts, last_writer);
    }
    free(last_writer);
    return facts;
}

static int64_t strip_cols(const Operand *operand)
{
    return BLOCK_BYTES / dtype_bytes(operand->dtype);
}

static bool has_dense_rows(const Operand *operand)
{
    return operand->nz || operand->stride_bytes[DIM_COL] == dtype_bytes(operand->dtype);
}

static bool has_planes_for_strips(const Instr *move, const Operand *operand)
{
    return !operand->nz && has_dense_rows(operand) &&
           move->extent[DIM_COL] == strip_cols(operand) &&
           operand->stride_bytes[DIM_ROW] == BLOCK_BYTES;
}

// Tells whether the instruction copies GM to NZ order, and spells it so. A paged cache is loaded
// in ND order, with a plane for each strip.
static bool spell_as_nz_load(const Instr *instr, Instr *load)
{
    if (instr->op != OP_MOVE || instr->transpose || instr->src[0].space != SPACE_GM)
        return false;
    *load = *instr;
    if (has_planes_for_strips(instr, &instr->dst) && has_planes_for_strips(instr, &instr->src[0])) {
        load->extent[DIM_COL] *= instr->extent[DIM_PLANE];
        load->extent[DIM_PLANE] = 1;
        load->dst.nz = load->src[0].nz = true;
        load->dst.stride_bytes[DIM_COL] = instr->dst.stride_bytes[DIM_PLANE];
        load->src[0].stride_bytes[DIM_COL] = instr->src[0].stride_bytes[DIM_PLANE];
    }
    return load->dst.nz && has_dense_rows(&load->src[0]);
}

// An mmad reads whole strips, which in GM could run past the tensor's end.
static bool can_read_gm(const Instr *reader, const Operand *operand, const int64_t *extent)
{
    if (!operand->nz || extent[DIM_PLANE] != 1)
        return false;
    if (reader->op == OP_MMAD)
        return operand != &reader->dst && extent[DIM_COL] % strip_cols(operand) == 0;
    return reader->op == OP_MOVE && operand->space == SPACE_L1 && reader->dst.space != SPACE_GM;
}

// Takes whole strides off an offset, and returns how many. A lone plane or strip has any stride.
static int64_t take_strides(int64_t *offset_bytes, int64_t stride_bytes, int64_t count)
{
    const int64_t taken = count > 1 ? *offset_bytes / stride_bytes : 0;
    *offset_bytes -= taken * stride_bytes;
    return taken;
}

// If a matrix of this extent is a rectangle of what `load` wrote, finds that rectangle in GM.
static bool find_in_gm(const Instr *load, const Operand *matrix, const int64_t *extent,
                       Operand *found)
{
    const int64_t *loaded = load->extent, *stride = load->dst.stride_bytes;
    const int64_t width = strip_cols(matrix);
    int64_t rest_bytes = matrix->address - load->dst.address;
    if (rest_bytes < 0 || matrix->dtype != load->dst.dtype ||
        (extent[DIM_COL] > width && matrix->stride_bytes[DIM_COL] != stride[DIM_COL]))
        return false;
    const int64_t plane = take_strides(&rest_bytes, stride[DIM_PLANE], loaded[DIM_PLANE]);
    const int64_t strip =
        take_strides(&rest_bytes, stride[DIM_COL], ceil_div(loaded[DIM_COL], width));
    const int64_t row = rest_bytes / BLOCK_BYTES;
    if (rest_bytes % BLOCK_BYTES != 0 || plane >= loaded[DIM_PLANE] ||
        row + extent[DIM_ROW] > loaded[DIM_ROW] ||
        strip * width + extent[DIM_COL] > loaded[DIM_COL])
        return false;
    *found = load->src[0];
    found->address += plane * found->stride_bytes[DIM_PLANE] + row * found->stride_bytes[DIM_ROW] +
                      strip * (found->nz ? found->stride_bytes[DIM_COL] : BLOCK_BYTES);
    return true;
}

// The flow must be the operand's only one. Returns whether the reader now does without it.
static bool forward_flow(const Instr **instrs, const Flow *flow, const bool *may_change,
                         Arena *arena)
{
    const Instr *reader = instrs[flow->reader];
    const Operand *operand = instr_operand(reader, flow->operand);
    int64_t extent[DIM_COUNT];
    instr_operand_extent(reader, operand, extent);
    Instr load;
    Operand in_gm;
    if (!spell_as_nz_load(instrs[flow->writer], &load) || may_change[load.src[0].arg] ||
        !can_read_gm(reader, operand, extent) || !find_in_gm(&load, operand, extent, &in_gm))
        return false;
    Instr *forwarded = arena_copy(arena, reader, 1, sizeof *reader);
    forwarded->src[flow->operand] = in_gm;
    instrs[flow->reader] = forwarded;
    return true;
}

// A move from L1 that is forwarded becomes a load itself, so one pass follows a whole chain. Only
// the flows that are still needed stay in the list.
static void forward_flows(const Instr **instrs, Flows *flows, const bool *may_change, Arena *arena)
{
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < flows->count; first = end) {
        const Flow flow = flows->items[first];
        bool is_alone = true;
        for (; end < flows->count && flows->items[end].reader == flow.reader &&
               flows->items[end].operand == flow.operand;
             end++)
            is_alone &= flows->items[end].writer == flow.writer;
        if (!is_alone || !forward_flow(instrs, &flow, may_change, arena))
            while (first < end)
                flows->items[kept++] = flows->items[first++];
    }
    flows->count = kept;
}

// Going backwards, all that reads an instruction's result comes before its own flows.
static void drop_idle_instrs(const Instr **instrs, uint32_t count, const Flows *flows)
{
    bool *is_needed = MEM_NEW(bool, count);
    for (uint32_t i = 0; i < count; i++)
        is_needed[i] = instrs[i]->op == OP_MOVE ? instrs[i]->dst.space == SPACE_GM
                                                : !opcode_orders(instrs[i]->op);
    for (size_t i = flows->count; i-- > 0;)
        is_needed[flows->items[i].writer] |= is_needed[flows->items[i].reader];
    for (uint32_t i = 0; i < count; i++)
        if (!is_needed[i])
            instrs[i] = NULL;
    free(is_needed);
}

static const Instr **forward_routine(const Routine *routine, const uint32_t *order,
                                     const bool *may_change, Arena *arena)
{
    const Instr **instrs = ARENA_NEW(arena, const Instr *, routine->instr_count);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        instrs[i] = &routine->instrs[i];
    Flows flows = routine_flows(routine, order);
    forward_flows(instrs, &flows, may_change, arena);
    drop_idle_instrs(instrs, routine->instr_count, &flows);
    VEC_FREE(&flows);
    return instrs;
}

Forwarding forwarding_find(const Program *program, uint32_t *const *orders)
{
    Forwarding forwarding = {0};
    forwarding.of_routine = ARENA_NEW(&forwarding.arena, const Instr **, program->routines.count);
    ArgFacts *facts = study_args(program);
    for (size_t i = 0; i < program->routines.count; i++) {
        const Routine *routine = &program->routines.items[i];
        if (routine->core_kind == CORE_CUBE)
            forwarding.of_routine[i] =
                forward_routine(routine, orders[i], facts[i].may_change, &forwarding.arena);
        free(facts[i].is_written);
        free(facts[i].may_change);
    }
    free(facts);
    return forwarding;
}

void forwarding_free(Forwarding *forwarding)
{
    arena_free(&forwarding->arena);
    *forwarding = (Forwarding){0};
}
