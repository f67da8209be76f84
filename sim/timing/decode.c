#include "sim/timing/decode.h"

#include "isa/analysis/box.h"
#include "isa/cost/cost.h"
#include "isa/cost/scalar.h"

// Footprints beyond this are worked out each time that they are needed.
enum { KEPT_FOOTPRINT_BYTES = 8 * MIB };

typedef struct {
    DecodedProgram *decoded;
    const Chip *chip;
    uint32_t *flag_numbers; // Each flag of the chip has its number in the program plus one, or 0.
    int64_t product_cycles, store_latency_cycles; // They are the longest under the unit flag.

    // These concern the routine in hand.
    DecodedRoutine *code;
    CoreKind core_kind;
    Map range_index;
} Decoder;

// Notes that the micro-op about to be added touches `operand`. Returns the operand's bytes if it is
// local.
static int64_t note_access(Decoder *decoder, const Instr *instr, const Operand *operand)
{
    // Indices were written by this task, and are read before a later one is issued.
    if (!space_is_local(operand->space) || operand_pipe(instr, operand) != instr_pipe(instr))
        return 0;
    Box boxes[2];
    const size_t box_count = operand_boxes(instr, operand, boxes);
    if (box_count == 0)
        return 0;
    LocalRange range = {.low_byte = INT64_MAX,
                        .space = operand->space,
                        .pipe = instr_pipe(instr),
                        .writes = operand == &instr->dst,
                        .first_uop = (uint32_t)decoder->code->uops.count};
    int64_t bytes = 0;
    for (size_t i = 0; i < box_count; i++) {
        range.low_byte = min_i64(range.low_byte, boxes[i].offset_bytes);
        range.end_byte = max_i64(range.end_byte, box_end_bytes(&boxes[i]));
        bytes += box_bytes(&boxes[i]);
    }

    const int64_t key[] = {range.low_byte, range.end_byte,
                           (range.space * PIPE_COUNT + range.pipe) * 2 + range.writes};
    uint32_t *index = map_entry(&decoder->range_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)decoder->code->ranges.count;
        VEC_PUSH(&decoder->code->ranges, range);
    }
    decoder->code->ranges.items[*index].last_uop = range.first_uop;
    return bytes;
}

// Adds the scalar unit's half of an indexed move.
static void decode_row_loop(Decoder *decoder, const Instr *move, MicroOp loop)
{
    DecodedRoutine *code = decoder->code;
    loop.kind = UOP_LOOP;
    loop.pipe = PIPE_S;
    VEC_PUSH(&code->uops, loop);
    code->work.pipe_cycles[decoder->core_kind][PIPE_S] += scalar_busy_cycles(decoder->chip, move);
    if (move->skip_negative)
        VEC_PUSH(&code->skipping, loop.instr);
}

static MicroOpKind work_kind(const Instr *instr)
{
    if (instr->op == OP_INDEXED_MOVE)
        return UOP_ROWS;
    if (!instr_gm_operand(instr))
        return UOP_EXECUTE;
    return instr->op == OP_MOVE ? UOP_TRANSFER : UOP_LOOP;
}

static void decode_work(Decoder *decoder, const Instr *instr, MicroOp *uop)
{
    const Chip *chip = decoder->chip;
    Work *work = &decoder->code->work;
    if (instr->op == OP_INDEXED_MOVE)
        decode_row_loop(decoder, instr, *uop);
    uop->kind = work_kind(instr);
    uop->unit_flag = instr->unit_flag;
    uop->pipe = instr_pipe(instr);
    uop->busy_cycles = instr_busy_cycles(chip, instr);
    uop->latency_cycles = (int32_t)min_i64(instr_latency_cycles(chip, instr), INT32_MAX);
    work->pipe_cycles[decoder->core_kind][uop->pipe] += uop->busy_cycles;
    if (uop->unit_flag) {
        int64_t *longest =
            uop->pipe == PIPE_FIX ? &decoder->store_latency_cycles : &decoder->product_cycles;
        *longest =
            max_i64(*longest, uop->pipe == PIPE_FIX ? uop->latency_cycles : uop->busy_cycles);
    }
    if (uop->kind == UOP_TRANSFER || uop->kind == UOP_ROWS) {
        const Operand *gm = instr_gm_operand(instr);
        uop->id = (uint32_t)decoder->code->moves.count;
        VEC_PUSH(&decoder->code->moves,
                 (DecodedMove){footprints_move_shape(decoder->decoded->footprints, instr), gm->arg,
                               gm->address});
    }

    for (size_t i = 0; i < MAX_SOURCES; i++)
        note_access(decoder, instr, &instr->src[i]);
    const int64_t written_bytes = note_access(decoder, instr, &instr->dst);
    const Space to = instr->dst.space;
    if (instr->op == OP_MMAD) {
        const int64_t macs = instr->extent[DIM_M] * instr->extent[DIM_K] * instr->extent[DIM_N];
        work->macs += macs;
        work->peak_cube_cycles += (double)macs / (double)chip->macs_per_cycle[instr->src[0].dtype];
    } else if (to == SPACE_L1) {
        work->l1_load_bytes += written_bytes;
    } else if (instr->src[0].space == SPACE_L1 && (to == SPACE_L0A || to == SPACE_L0B)) {
        work->l1_to_l0_bytes += written_bytes;
    }
}

static void decode_flag(const Decoder *decoder, const Instr *instr, MicroOp *uop)
{
    uop->kind = instr->op == OP_SET_FLAG ? UOP_SET_FLAG : UOP_WAIT_FLAG;
    uop->pipe = instr_pipe(instr);
    uop->other_pipe = instr->op == OP_SET_FLAG ? instr->to_pipe : instr->pipe;
    const uint32_t pair = (uint32_t)instr->pipe * PIPE_COUNT + (uint32_t)instr->to_pipe;
    uint32_t *number = &decoder->flag_numbers[pair * (uint32_t)decoder->chip->flag_ids + instr->id];
    if (*number == 0)
        *number = ++decoder->decoded->flag_count;
    uop->id = *number - 1;
}

// Adds all of a signal's micro-ops but the last, which is left in `uop`.
static void decode_signal(Decoder *decoder, const Instr *instr, MicroOp *uop)
{
    uint32_t pipes = instr->pipe == PIPE_ALL ? decoder->code->pipes_used : 1U << instr->pipe;
    if (pipes == 0)
        pipes = 1U << PIPE_MTE2;
    VEC_PUSH(&decoder->code->signal_uops, (uint32_t)__builtin_popcount(pipes));
    uop->kind = UOP_SIGNAL;
    uop->id = instr->id;
    for (;;) {
        uop->pipe = (Pipe)__builtin_ctz(pipes);
        pipes &= pipes - 1;
        if (pipes == 0)
            break;
        VEC_PUSH(&decoder->code->uops, *uop);
        VEC_LAST(&decoder->code->uops).issue_cycles = 0;
    }
}

static void decode_instr(Decoder *decoder, const Instr *instr, uint32_t index)
{
    MicroOp uop = {.instr = index,
                   .site = instr->site,
                   .issue_cycles = (int32_t)decoder->chip->issue_cycles,
                   .mark = NO_INDEX};
    if (instr->op == OP_SET_FLAG || instr->op == OP_WAIT_FLAG) {
        decode_flag(decoder, instr, &uop);
    } else if (instr->op == OP_SIGNAL) {
        decode_signal(decoder, instr, &uop);
    } else if (instr->op == OP_CROSS_SET || instr->op == OP_CROSS_WAIT) {
        uop.kind = instr->op == OP_CROSS_SET ? UOP_CROSS_SET : UOP_CROSS_WAIT;
        uop.pipe = instr_pipe(instr);
    } else if (instr->op == OP_BARRIER) {
        uop.kind = instr->pipe == PIPE_ALL ? UOP_BARRIER_ALL : UOP_BARRIER;
        uop.pipe = instr->pipe;
    } else {
        decode_work(decoder, instr, &uop);
    }
    if (uop.pipe != PIPE_ALL)
        decoder->code->pipes_used |= 1U << uop.pipe;
    VEC_PUSH(&decoder->code->uops, uop);
}

// Gives each wait_flag the lead between the work before its set_flag and the work after itself.
static void find_leads(DecodedRoutine *code, uint32_t flag_count)
{
    const MicroOp *last_work[PIPE_COUNT] = {0};
    const MicroOp **set_after = MEM_NEW(const MicroOp *, flag_count);
    struct {
        MicroOp *wait;
        const MicroOp *awaited;
    } pending[PIPE_COUNT] = {0};
    VEC_EACH (uop, &code->uops) {
        if (uop->kind == UOP_SET_FLAG) {
            set_after[uop->id] = last_work[uop->pipe];
        } else if (uop->kind == UOP_WAIT_FLAG) {
            if (set_after[uop->id] && set_after[uop->id]->unit_flag) {
                pending[uop->pipe].wait = uop;
                pending[uop->pipe].awaited = set_after[uop->id];
            }
            set_after[uop->id] = NULL;
        } else if (uop->kind == UOP_EXECUTE || uop->kind == UOP_TRANSFER) {
            if (pending[uop->pipe].wait)
                pending[uop->pipe].wait->lead_cycles =
                    unit_flag_lead_cycles(pending[uop->pipe].awaited, uop);
            pending[uop->pipe].wait = NULL;
            last_work[uop->pipe] = uop;
        }
    }
    free((void *)set_after);
}

// The scalar unit must work out an mmad's addresses, unless it repeats the last one.
static void find_control(DecodedRoutine *code, const Routine *routine, const Chip *chip)
{
    const Instr *last = NULL;
    VEC_EACH (uop, &code->uops) {
        const Instr *instr = &routine->instrs[uop->instr];
        if (instr->op != OP_MMAD)
            continue;
        if (!last || instr->dst.address != last->dst.address ||
            instr->src[0].address != last->src[0].address ||
            instr->src[1].address != last->src[1].address)
            uop->issue_cycles += (int32_t)chip->cube.control_cycles;
        last = instr;
    }
}

static void lay_out_code(DecodedRoutine *code, const Routine *routine, const Chip *chip)
{
    code->layout = code_layout_of(routine, chip);
    uint32_t uop = 0;
    VEC_EACH (step, &code->layout.steps) {
        while (uop < code->uops.count && code->uops.items[uop].instr < step->instr)
            uop++;
        step->uop = uop;
    }
}

static int compare_ranges(const void *left, const void *right)
{
    const LocalRange *a = left, *b = right;
    if (a->space != b->space)
        return compare_i64(a->space, b->space);
    return compare_i64(a->low_byte, b->low_byte);
}

static void mark_ranges(DecodedRoutine *code)
{
    VEC_EACH (range, &code->ranges) {
        code->uops.items[range->first_uop].first_touch = true;
        MicroOp *last = &code->uops.items[range->last_uop];
        if (last->mark == NO_INDEX)
            last->mark = code->mark_count++;
    }
}

static void measure_buffers(DecodedRoutine *code, const Chip *chip)
{
    VEC_SORT(&code->ranges, compare_ranges);
    int64_t end_byte[SPACE_COUNT] = {0};
    VEC_EACH (range, &code->ranges) {
        int64_t *end = &end_byte[range->space];
        code->work.buffer_peak_bytes[range->space] +=
            max_i64(0, range->end_byte - max_i64(*end, range->low_byte));
        *end = max_i64(*end, range->end_byte);
    }
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (end_byte[space] > 0 && end_byte[space] <= chip->buffer_bytes[space] / 2)
            code->half_spaces |= 1U << space;
}

static void decode_routine(Decoder *decoder, DecodedRoutine *code, const Routine *routine)
{
    *code = (DecodedRoutine){.work = {.tasks = 1, .instructions = routine->instr_count}};
    decoder->code = code;
    decoder->core_kind = routine->core_kind;
    VEC_RESERVE(&code->uops, routine->instr_count);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        decode_instr(decoder, &routine->instrs[i], i);
    map_free(&decoder->range_index);
    VEC_EACH (uop, &code->uops)
        code->queued_count += uop->pipe < PIPE_S && uop->kind != UOP_ROWS;
    if (routine->core_kind == CORE_CUBE)
        find_leads(code, decoder->decoded->flag_count);
    mark_ranges(code);
    measure_buffers(code, decoder->chip);
    if (decoder->decoded->program->scheduler == SCHED_STATIC)
        find_control(code, routine, decoder->chip);
    else
        lay_out_code(code, routine, decoder->chip);
}

DecodedProgram decode_program(const Program *program)
{
    const Chip *chip = &program->chip;
    DecodedProgram decoded = {.program = program,
                              .routines = MEM_NEW(DecodedRoutine, program->routines.count),
                              .footprints = footprints_new(chip, KEPT_FOOTPRINT_BYTES)};
    Decoder decoder = {.decoded = &decoded,
                       .chip = chip,
                       .flag_numbers =
                           MEM_NEW(uint32_t, (size_t)chip->flag_ids * PIPE_COUNT * PIPE_COUNT)};
    for (size_t i = 0; i < program->routines.count; i++)
        decode_routine(&decoder, &decoded.routines[i], &program->routines.items[i]);
    free(decoder.flag_numbers);
    decoded.longest_lead_cycles = decoder.product_cycles + decoder.store_latency_cycles;
    return decoded;
}

void decoded_program_free(DecodedProgram *decoded)
{
    for (size_t i = 0; i < decoded->program->routines.count; i++) {
        VEC_FREE(&decoded->routines[i].uops);
        VEC_FREE(&decoded->routines[i].moves);
        VEC_FREE(&decoded->routines[i].ranges);
        VEC_FREE(&decoded->routines[i].signal_uops);
        VEC_FREE(&decoded->routines[i].skipping);
        VEC_FREE(&decoded->routines[i].layout.steps);
    }
    free(decoded->routines);
    footprints_free(decoded->footprints);
}
