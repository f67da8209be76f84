// This pass holds each instruction to its row of the opcode table: core, operands, types and
// switches.
#include "base/tensor/numeric.h"
#include "isa/verify/lookups.h"
#include "isa/verify/reordering.h"
#include "isa/verify/verifier.h"

// No buffer holds as much. They bound the work that one line can ask of the simulator.
enum { MAX_INSTR_ROWS = 1 << 20, MAX_INSTR_ELEMENTS = 1 << 28 };

static bool check_pipe(const RoutineProof *proof, const Instr *instr, Pipe pipe)
{
    const CoreKind kind = proof->routine->core_kind;
    return set_has(core_pipes[kind], pipe) ||
           ILLEGAL("a %s core has no pipe %s, only %s", core_kind_names[kind], pipe_names[pipe],
                   enum_set_text(core_pipes[kind], pipe_names, PIPE_COUNT).text);
}

static bool check_flag(const RoutineProof *proof, const Instr *instr)
{
    if (!check_pipe(proof, instr, instr->pipe) || !check_pipe(proof, instr, instr->to_pipe))
        return false;
    if (instr->pipe == instr->to_pipe)
        return ILLEGAL("a flag joins two different pipes; within one, use `barrier %s`",
                       pipe_names[instr->pipe]);
    const int64_t ids = proof->program->chip.flag_ids;
    return instr->id < ids ||
           ILLEGAL("flag id %" PRIu32 " does not exist: the chip has ids 0 to %" PRId64
                   " for each pair of pipes",
                   instr->id, ids - 1);
}

static bool check_crossing(RoutineProof *proof, const Instr *instr)
{
    if (!proof->first_crossing)
        proof->first_crossing = instr;
    const int64_t ids = proof->program->chip.counter_ids;
    if (instr->id >= ids)
        return ILLEGAL("counter %" PRIu32 " does not exist: each core has ids 0 to %" PRId64,
                       instr->id, ids - 1);
    if (instr->op == OP_CROSS_WAIT)
        return true;
    if (instr->pipe == PIPE_S || instr->pipe == PIPE_ALL)
        return ILLEGAL("the chip sets a cross-core flag from one pipe other than S; make such a "
                       "pipe wait for the rest, and name it");
    if (instr->mode == CROSS_GROUP_VECTORS && proof->routine->core_kind != CORE_VECTOR)
        return ILLEGAL("mode 1 is among vector cores; a cube core reaches them with mode 2");
    return check_pipe(proof, instr, instr->pipe);
}

static bool check_core(const RoutineProof *proof, const Instr *instr, CoreKind needed)
{
    return proof->routine->core_kind == needed ||
           ILLEGAL("only a %s core can do this, and routine '%s' is for a %s core",
                   core_kind_names[needed], proof->routine->name,
                   core_kind_names[proof->routine->core_kind]);
}

static bool check_extents(const RoutineProof *proof, const Instr *instr)
{
    const int64_t *extent = instr->extent;
    const int64_t most =
        instr->op == OP_MMAD ? proof->program->chip.cube.max_extent : MAX_INSTR_ELEMENTS;
    for (size_t d = 0; d < DIM_COUNT; d++)
        if (extent[d] < 1 || extent[d] > most)
            return ILLEGAL("an extent of %" PRId64 " is outside 1 to %" PRId64, extent[d], most);
    const int64_t rows = extent[DIM_PLANE] * extent[DIM_ROW];
    if (instr->op != OP_MMAD &&
        (rows > MAX_INSTR_ROWS || rows * extent[DIM_COL] > MAX_INSTR_ELEMENTS))
        return ILLEGAL("one instruction spans at most %d rows and %d elements; split it",
                       MAX_INSTR_ROWS, MAX_INSTR_ELEMENTS);
    return true;
}

static bool check_operand_count(const RoutineProof *proof, const Instr *instr)
{
    const OpcodeInfo *info = &opcode_table[instr->op];
    if (!space_is_memory(instr->dst.space))
        return ILLEGAL("the destination must be a place in memory");
    for (uint32_t i = 0; i < MAX_SOURCES; i++) {
        const bool present = instr->src[i].space != SPACE_NONE;
        if (present != (i < info->sources) && !(i == info->sources && info->optional_source))
            return ILLEGAL("it takes a destination and %" PRIu32 " source%s", info->sources,
                           info->sources == 1 ? "" : "s");
    }
    return true;
}

static bool check_immediates(const RoutineProof *proof, const Instr *instr)
{
    for (const Operand *source = instr->src; source != instr->src + MAX_SOURCES; source++) {
        if (source->space == SPACE_IMMEDIATE && !number_fits(operand_number(source), source->dtype))
            return ILLEGAL("%s cannot hold %s", dtype_names[source->dtype],
                           number_text(operand_number(source)).text);
    }
    return true;
}

static bool check_modifiers(const RoutineProof *proof, const Instr *instr, EnumSet allowed)
{
    const EnumSet others = instr_modifiers(instr) & ~allowed;
    return !others || ILLEGAL("it does not offer %s",
                              enum_set_text(others, modifier_names, MODIFIER_COUNT).text);
}

static bool check_space(const RoutineProof *proof, const Instr *instr, const Operand *operand,
                        Space space, bool nz)
{
    if (operand->space == SPACE_NONE)
        return true;
    if (operand->space != space)
        return ILLEGAL("%s must be in %s, not %s", operand_title(instr, operand),
                       space_table[space].title, space_table[operand->space].title);
    return operand->nz == nz ||
           ILLEGAL("%s must be in %s order", operand_title(instr, operand), nz ? "NZ" : "ND");
}

static bool report_missing_path(const RoutineProof *proof, const Instr *instr)
{
    const Space from = instr->src[0].space;
    const char *titles[SPACE_COUNT] = {0};
    EnumSet reached = 0;
    for (Space to = SPACE_GM; to < SPACE_COUNT; to++) {
        titles[to] = space_table[to].title;
        reached |= move_path(from, to) ? SET_OF(to) : 0;
    }
    ILLEGAL("the chip has no such path");
    if (from == SPACE_UB && instr->dst.space == SPACE_UB)
        return diag_append(proof->diag, "; use vcopy");
    return reached && diag_append(proof->diag, "; from %s a move goes to %s", titles[from],
                                  enum_set_text(reached, titles, SPACE_COUNT).text);
}

static bool check_fixpipe(const RoutineProof *proof, const Instr *instr)
{
    const Operand *scale = &instr->src[1];
    const bool scaled = scale->space != SPACE_NONE;
    const DType accumulator = instr->src[0].dtype;
    if (!check_dtype(proof, instr, &instr->src[0], SET_OF(DTYPE_FP32) | SET_OF(DTYPE_INT32)) ||
        !check_dtype(proof, instr, scale, SET_OF(DTYPE_FP32)) ||
        (scale->space != SPACE_IMMEDIATE && !check_space(proof, instr, scale, SPACE_SCALE, false)))
        return false;
    EnumSet results = 0;
    for (DType out = 0; out < DTYPE_COUNT; out++)
        results |= fixpipe_converts(accumulator, out, scaled) ? SET_OF(out) : 0;
    return set_has(results, instr->dst.dtype) ||
           ILLEGAL("%s a scale, FixPipe turns %s into %s, not %s", scaled ? "with" : "without",
                   dtype_names[accumulator], enum_set_text(results, dtype_names, DTYPE_COUNT).text,
                   dtype_names[instr->dst.dtype]);
}

static bool check_conversion(const RoutineProof *proof, const Instr *instr, const MovePath *path)
{
    if (path->conversion == CONVERT_FIXPIPE)
        return check_fixpipe(proof, instr);
    if (instr->src[1].space != SPACE_NONE)
        return ILLEGAL("only a move out of L0C takes a scale");
    const DType from = instr->src[0].dtype, to = instr->dst.dtype;
    return from == to ||
           (path->conversion == CONVERT_WIDEN && from == DTYPE_FP16 && to == DTYPE_FP32) ||
           ILLEGAL("this path cannot turn %s into %s", dtype_names[from], dtype_names[to]);
}

static bool check_atomic_add(const RoutineProof *proof, const Instr *instr)
{
    return !instr->atomic_add || set_has(ATOMIC_ADD_DTYPES, instr->dst.dtype) ||
           ILLEGAL("there is no atomic add of %s", dtype_names[instr->dst.dtype]);
}

static bool check_move(const RoutineProof *proof, const Instr *instr)
{
    const MovePath *path = move_path(instr->src[0].space, instr->dst.space);
    if (!path)
        return report_missing_path(proof, instr);
    if (!check_core(proof, instr, path->core_kind) ||
        !check_modifiers(proof, instr, path->modifiers))
        return false;
    const EnumSet reorders = instr->transpose ? SET_OF(NZ_TO_NZ) : path->reorders;
    if (!set_has(reorders, move_reorder(instr)))
        return ILLEGAL("it copies %s, not %s",
                       enum_set_text(reorders, reorder_names, REORDER_COUNT).text,
                       reorder_names[move_reorder(instr)]);
    return check_atomic_add(proof, instr) && check_conversion(proof, instr, path);
}

static bool check_scalar_operand(const RoutineProof *proof, const Instr *instr,
                                 const Operand *operand)
{
    if (operand->space == SPACE_UB)
        return check_core(proof, instr, CORE_VECTOR) &&
               check_space(proof, instr, operand, SPACE_UB, false);
    if (operand->space == SPACE_GM)
        return check_space(proof, instr, operand, SPACE_GM, false);
    return ILLEGAL("%s must be in UB or GM, which are all that the scalar unit reaches",
                   operand_title(instr, operand));
}

static bool check_scalar_copy(const RoutineProof *proof, const Instr *instr)
{
    const Operand *source = &instr->src[0];
    return check_scalar_operand(proof, instr, &instr->dst) &&
           (source->space == SPACE_IMMEDIATE || check_scalar_operand(proof, instr, source)) &&
           check_dtype(proof, instr, source, SET_OF(instr->dst.dtype));
}

static bool check_indexing(const RoutineProof *proof, const Instr *instr)
{
    const Indexing *indexing = &instr->indexing;
    if (indexing->range_rows < 1 || indexing->range_rows > INT32_MAX)
        return ILLEGAL("its range has %" PRIu32 " rows, and must have 1 to %d",
                       indexing->range_rows, INT32_MAX);
    if (indexing->page_rows && instr->extent[DIM_PLANE] != 1)
        return ILLEGAL("its range is in pages, so it must have one plane");
    if (instr->src[2].space == SPACE_NONE)
        return (!indexing->block_rows && !indexing->table_entries) ||
               ILLEGAL("it has a block size or table entries, but no block table");
    return (indexing->block_rows >= 1 && indexing->block_rows <= INT32_MAX &&
            indexing->table_entries >= 1 && indexing->table_entries <= INT32_MAX) ||
           ILLEGAL("a block table needs a block size and a number of entries, each 1 to %d",
                   INT32_MAX);
}

static bool check_indexed_move(const RoutineProof *proof, const Instr *instr)
{
    const Operand *source = &instr->src[0], *indices = &instr->src[1], *table = &instr->src[2];
    const Space from = source->space, to = instr->dst.space;
    if (!(from == SPACE_GM && (to == SPACE_UB || to == SPACE_L1)) &&
        !(from == SPACE_UB && to == SPACE_GM))
        return ILLEGAL("an indexed move goes from GM to UB or L1, or from UB to GM");
    const MovePath *path = move_path(from, to);
    const Operand *local = to == SPACE_GM ? source : &instr->dst;
    return check_core(proof, instr, path->core_kind) &&
           check_modifiers(proof, instr, path->modifiers | SET_OF(MODIFIER_SKIP_NEGATIVE)) &&
           check_space(proof, instr, local, local->space, to == SPACE_L1) &&
           check_dtype(proof, instr, source, SET_OF(instr->dst.dtype)) &&
           check_atomic_add(proof, instr) && check_scalar_operand(proof, instr, indices) &&
           check_dtype(proof, instr, indices, INDEX_DTYPES) &&
           check_space(proof, instr, table, SPACE_GM, false) &&
           check_dtype(proof, instr, table, INDEX_DTYPES) && check_indexing(proof, instr);
}

static bool check_mmad(const RoutineProof *proof, const Instr *instr)
{
    const Operand *a = &instr->src[0], *b = &instr->src[1], *bias = &instr->src[2];
    const EnumSet accumulator = SET_OF(dtype_accumulator(a->dtype));
    return check_core(proof, instr, CORE_CUBE) &&
           check_space(proof, instr, &instr->dst, SPACE_L0C, true) &&
           check_space(proof, instr, a, SPACE_L0A, true) &&
           check_space(proof, instr, b, SPACE_L0B, true) &&
           check_space(proof, instr, bias, SPACE_BIAS, false) &&
           check_dtype(proof, instr, a, opcode_table[OP_MMAD].dtypes) &&
           check_dtype(proof, instr, b, SET_OF(a->dtype)) &&
           check_dtype(proof, instr, &instr->dst, accumulator) &&
           check_dtype(proof, instr, bias, accumulator) &&
           (proof->program->chip.macs_per_cycle[a->dtype] > 0 ||
            ILLEGAL("this chip's cube cannot multiply %s", dtype_names[a->dtype]));
}

static bool check_vector_dtypes(const RoutineProof *proof, const Instr *instr)
{
    const OpcodeInfo *info = &opcode_table[instr->op];
    const OperandForm form = info->form;
    const bool typed_by_source =
        form == OPERANDS_COMPARE || form == OPERANDS_CAST || opcode_reduces(instr->op);
    const Operand *typed = typed_by_source ? &instr->src[0] : &instr->dst;
    const EnumSet type = SET_OF(typed->dtype);
    EnumSet dst = type, sources[MAX_SOURCES] = {type, type, type};
    if (form == OPERANDS_MASK && typed->dtype == DTYPE_FP32)
        sources[1] |= SET_OF(DTYPE_INT32);
    else if (form == OPERANDS_SELECT)
        sources[0] = CONDITION_DTYPES;
    else if (form == OPERANDS_IOTA)
        sources[0] = SET_OF(DTYPE_INT32);
    else if (form == OPERANDS_COMPARE)
        dst = CONDITION_DTYPES;
    else if (form == OPERANDS_CAST)
        dst = info->dtypes;
    else if (opcode_reorders_rows(instr->op))
        sources[1] = sources[2] = SET_OF(DTYPE_INT32);
    else if (form == OPERANDS_ARG_REDUCE)
        dst = SET_OF(DTYPE_INT32);
    else if (form == OPERANDS_REDUCE)
        dst |= SET_OF(dtype_accumulator(typed->dtype));

    if (!check_dtype(proof, instr, typed, info->dtypes))
        return diag_append(proof->diag, "; vcast it first");
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (!check_dtype(proof, instr, &instr->src[i], sources[i]))
            return false;
    return check_dtype(proof, instr, &instr->dst, dst);
}

static bool check_shift_count(const RoutineProof *proof, const Instr *instr)
{
    const Operand *count = &instr->src[1];
    const int64_t width = 8 * dtype_bytes(instr->dst.dtype);
    const double bits = count->space == SPACE_IMMEDIATE ? number_real(operand_number(count)) : -1;
    return (bits >= 0 && bits <= (double)width) ||
           ILLEGAL("the chip shifts %s only by a number from 0 to %" PRId64,
                   dtype_names[instr->dst.dtype], width);
}

static bool check_vector(const RoutineProof *proof, const Instr *instr)
{
    const OperandForm form = opcode_table[instr->op].form;
    if (!check_core(proof, instr, CORE_VECTOR))
        return false;
    if ((form == OPERANDS_FILL || form == OPERANDS_IOTA) && instr->src[0].space != SPACE_IMMEDIATE)
        return ILLEGAL("the source must be a number");
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = instr_operand(instr, i);
        if (operand->space != SPACE_IMMEDIATE &&
            !check_space(proof, instr, operand, SPACE_UB, false))
            return false;
    }
    if (opcode_looks_up(instr->op))
        return verify_lookup(proof, instr);
    return check_vector_dtypes(proof, instr) && verify_reordering(proof, instr) &&
           (form != OPERANDS_SHIFT || check_shift_count(proof, instr));
}

static bool check_rounding(const RoutineProof *proof, const Instr *instr)
{
    if (instr->rounding != ROUND_RINT && !opcode_table[instr->op].rounds)
        return ILLEGAL("only vcast and vround take a rounding mode");
    return instr->rounding != ROUND_ODD ||
           (instr->src[0].dtype == DTYPE_FP32 && instr->dst.dtype == DTYPE_FP16) ||
           ILLEGAL("rounding to odd is for fp32 to fp16 only");
}

static bool check_operation(RoutineProof *proof, const Instr *instr)
{
    if (!check_extents(proof, instr) || !check_operand_count(proof, instr) ||
        !check_modifiers(proof, instr, opcode_table[instr->op].modifiers) ||
        !check_rounding(proof, instr))
        return false;
    bool legal = false;
    if (instr->op == OP_MOVE)
        legal = check_move(proof, instr);
    else if (instr->op == OP_INDEXED_MOVE)
        legal = check_indexed_move(proof, instr);
    else if (instr->op == OP_SCOPY)
        legal = check_scalar_copy(proof, instr);
    else if (instr->op == OP_MMAD)
        legal = check_mmad(proof, instr);
    else
        legal = check_vector(proof, instr);
    return legal && check_immediates(proof, instr) && verify_placement(proof, instr);
}

static bool check_instr(RoutineProof *proof, const Instr *instr)
{
    if (!opcode_orders(instr->op))
        return check_operation(proof, instr);
    if (opcode_table[instr->op].form == OPERANDS_FLAG)
        return check_flag(proof, instr);
    if (instr->op == OP_CROSS_SET || instr->op == OP_CROSS_WAIT)
        return check_crossing(proof, instr);
    if (instr->op == OP_BARRIER && instr->pipe == PIPE_S)
        return ILLEGAL("the scalar unit finishes each instruction before the next, and has no "
                       "barrier");
    return instr->pipe == PIPE_ALL || check_pipe(proof, instr, instr->pipe);
}

bool verify_instructions(RoutineProof *proof)
{
    const Routine *routine = proof->routine;
    proof->signals = MEM_NEW(uint32_t, routine->signal_count);
    proof->demands = MEM_NEW(ArgDemand, routine->arg_count);
    for (uint32_t arg = 0; arg < routine->arg_count; arg++)
        proof->demands[arg] = (ArgDemand){.alignment_bytes = 1, .writer = NO_INDEX};

    uint32_t signals = 0;
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *instr = &routine->instrs[i];
        if (!check_instr(proof, instr))
            return false;
        if (instr->op != OP_SIGNAL)
            continue;
        if (instr->id != signals + 1 || signals == routine->signal_count)
            return ILLEGAL("a routine numbers its signals 1, 2, ... in order, and this is its "
                           "signal %" PRIu32,
                           signals + 1);
        proof->signals[signals++] = i;
    }
    return signals == routine->signal_count ||
           diag_fault(proof->diag, NO_SITE, FAULT_ILLEGAL,
                      "routine '%s' promises %" PRIu32 " signals and gives %" PRIu32, routine->name,
                      routine->signal_count, signals);
}
