#include "frontend/lower/vector/place.h"

#include "frontend/lower/routine/hazards.h"
#include "isa/opcodes.h"

// Stores this far back are taken to be over.
enum { STORES_BEHIND = 2 };

// The attempts are made in this order.
typedef enum {
    STYLE_ROTATE, // It keeps off bytes that another pipe may still be using.
    STYLE_PACK,   // It puts the largest buffers at the bottom and the rest at the top.
    STYLE_SPILL,  // It rotates, and evicts where needed.
    STYLE_TIGHT,  // It spills, and clears UB for each buffer that is written in parts.
} Style;

// Times are instruction numbers, counted from 1.
typedef struct {
    int64_t start, end;
    uint32_t owner; // It is a buffer, or NO_INDEX.
    uint32_t touched_at, stored_at;
} Span;

typedef struct {
    uint32_t first_write, last_write, next_use; // next_use is NO_INDEX once it is dead.
    bool resident, spilled;
    int64_t address, spill_offset;
} BufferState;

typedef struct {
    const VectorDraft *draft;
    uint32_t (*next_use)[OPERAND_COUNT]; // Each operand of each instruction has an entry.
    const BufferState *initial;
    Style style;
    BufferState *buffers;
    VEC(Span) spans; // They cover the capacity, in order.
    IndexVec loads, stores;
    uint32_t now;
    InstrVec *out;
    int64_t largest_bytes, spill_bytes, live_bytes, peak_bytes;
} Placer;

static const Instr *current(const Placer *placer)
{
    return &placer->draft->instrs.items[placer->now];
}

static int64_t size_of(const Placer *placer, uint32_t buffer)
{
    return buffer_bytes(&placer->draft->buffers.items[buffer]);
}

static Span *span_of(const Placer *placer, uint32_t buffer)
{
    size_t low = 0, high = placer->spans.count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (placer->spans.items[middle].start <= placer->buffers[buffer].address)
            low = middle;
        else
            high = middle;
    }
    return &placer->spans.items[low];
}

static void release(Placer *placer, uint32_t buffer)
{
    span_of(placer, buffer)->owner = NO_INDEX;
    placer->buffers[buffer].resident = false;
    placer->live_bytes -= size_of(placer, buffer);
}

// Appends the instruction with its buffers' addresses filled in.
static void emit(Placer *placer, Instr instr)
{
    const uint32_t time = (uint32_t)placer->out->count + 1;
    const bool stores = instr.dst.space == SPACE_GM;
    if (opcode_is_move(instr.op))
        VEC_PUSH(stores ? &placer->stores : &placer->loads, time);
    for (int32_t i = 0; i < OPERAND_COUNT; i++) {
        Operand *operand = operand_at(&instr, i);
        if (operand->space != SPACE_UB)
            continue;
        Span *span = span_of(placer, operand->arg);
        span->touched_at = time;
        span->stored_at = stores ? time : span->stored_at;
        operand->address += span->start;
        operand->arg = 0;
    }
    VEC_PUSH(placer->out, instr);
}

// Returns the move that brings an evicted buffer back: its own load, if one move made it.
static Instr reload_of(const Placer *placer, uint32_t buffer)
{
    const BufferState *state = &placer->buffers[buffer];
    if (!state->spilled)
        return placer->draft->instrs.items[state->first_write];
    const Buffer *shape = &placer->draft->buffers.items[buffer];
    return (Instr){
        .op = OP_MOVE,
        .site = placer->draft->instrs.items[state->first_write].site,
        .extent = {1, shape->rows, shape->row_bytes},
        .dst = {.stride_bytes = {0, round_up(shape->row_bytes, BLOCK_BYTES), 1},
                .arg = buffer,
                .space = SPACE_UB,
                .dtype = DTYPE_INT8},
        .src = {{.address = state->spill_offset,
                 .stride_bytes = {0, shape->row_bytes, 1},
                 .arg = (uint32_t)placer->draft->args.list.count,
                 .space = SPACE_GM,
                 .dtype = DTYPE_INT8}},
    };
}

static void evict(Placer *placer, uint32_t buffer)
{
    BufferState *state = &placer->buffers[buffer];
    const bool reloadable = state->first_write == state->last_write &&
                            placer->draft->instrs.items[state->first_write].op == OP_MOVE;
    const bool written = state->first_write < placer->now;
    if (written && !reloadable && !state->spilled) {
        state->spilled = true;
        state->spill_offset = placer->spill_bytes;
        placer->spill_bytes +=
            round_up(size_of(placer, buffer), placer->draft->fused->target->chip->l2.line_bytes);
        Instr spill = reload_of(placer, buffer);
        swap_ends(&spill);
        emit(placer, spill);
    }
    release(placer, buffer);
}

static bool is_half_written(const Placer *placer, uint32_t buffer)
{
    const BufferState *state = &placer->buffers[buffer];
    return state->first_write < placer->now && placer->now <= state->last_write;
}

static uint32_t recent(const IndexVec *times, size_t how_many)
{
    return times->count >= how_many ? times->items[times->count - how_many] - 1 : 0;
}

// Taking a span costs nothing, a wait or, worse, an eviction. One that cannot be had costs
// INT64_MAX.
static int64_t cost_of(const Placer *placer, const Span *span, bool for_load, bool packing)
{
    if (span->owner != NO_INDEX) {
        const uint32_t next_use = placer->buffers[span->owner].next_use;
        if (placer->style < STYLE_SPILL || next_use == placer->now ||
            is_half_written(placer, span->owner))
            return INT64_MAX;
        return (int64_t)(UINT32_MAX - next_use) << 30;
    }
    if (packing)
        return 0;
    return max_i64(0, for_load ? (int64_t)span->touched_at - recent(&placer->loads, LOADS_AHEAD)
                               : (int64_t)span->stored_at - recent(&placer->stores, STORES_BEHIND));
}

static void replace_spans(Placer *placer, size_t first, size_t end, Span span)
{
    const size_t tail = placer->spans.count - end;
    VEC_RESERVE(&placer->spans, first + 1 + tail);
    memmove(&placer->spans.items[first + 1], &placer->spans.items[end], tail * sizeof(Span));
    placer->spans.count = first + 1 + tail;
    placer->spans.items[first] = span;
}

// Gives the buffer the bytes from span `first` on, evicting whatever is there.
static void occupy(Placer *placer, size_t first, uint32_t buffer)
{
    Span taken = placer->spans.items[first];
    taken.end = taken.start + size_of(placer, buffer);
    size_t end = first;
    for (; end < placer->spans.count && placer->spans.items[end].start < taken.end; end++) {
        const Span *span = &placer->spans.items[end];
        if (span->owner != NO_INDEX)
            evict(placer, span->owner);
        taken.stored_at = (uint32_t)max_i64(taken.stored_at, span->stored_at);
    }
    if (placer->spans.items[end - 1].end > taken.end)
        placer->spans.items[--end].start = taken.end;
    taken.owner = buffer;
    replace_spans(placer, first, end, taken);
    placer->buffers[buffer].resident = true;
    placer->buffers[buffer].address = taken.start;
    placer->live_bytes += size_of(placer, buffer);
    placer->peak_bytes = max_i64(placer->peak_bytes, placer->live_bytes);
}

static bool allocate_from_top(Placer *placer, uint32_t buffer)
{
    int64_t start = VEC_LAST(&placer->spans).end - size_of(placer, buffer);
    for (size_t i = placer->spans.count; i-- > 0;) {
        const Span span = placer->spans.items[i];
        if (span.owner != NO_INDEX) {
            start = span.start - size_of(placer, buffer);
        } else if (span.start <= start) {
            if (span.start < start) {
                replace_spans(placer, i, i, (Span){span.start, start, NO_INDEX, 0, span.stored_at});
                placer->spans.items[++i].start = start;
            }
            occupy(placer, i, buffer);
            return true;
        }
    }
    return false;
}

static bool allocate(Placer *placer, uint32_t buffer, bool for_load, bool packing)
{
    if (placer->style == STYLE_PACK && size_of(placer, buffer) < placer->largest_bytes)
        return allocate_from_top(placer, buffer);
    const Span *spans = placer->spans.items;
    const int64_t size_bytes = size_of(placer, buffer), capacity = VEC_LAST(&placer->spans).end;
    int64_t lowest = INT64_MAX;
    size_t best = 0;
    for (size_t first = 0; first < placer->spans.count && lowest > 0; first++) {
        const int64_t end = spans[first].start + size_bytes;
        if (end > capacity)
            break;
        int64_t cost = 0;
        for (size_t i = first; i < placer->spans.count && spans[i].start < end && cost < lowest;
             i++)
            cost = max_i64(cost, cost_of(placer, &spans[i], for_load, packing));
        if (cost < lowest) {
            lowest = cost;
            best = first;
        }
    }
    if (lowest != INT64_MAX)
        occupy(placer, best, buffer);
    return lowest != INT64_MAX;
}

static bool is_elementwise_arithmetic(Opcode op)
{
    const EnumSet forms = SET_OF(OPERANDS_UNIFORM) | SET_OF(OPERANDS_MASK) |
                          SET_OF(OPERANDS_COMPARE) | SET_OF(OPERANDS_SELECT) |
                          SET_OF(OPERANDS_SHIFT) | SET_OF(OPERANDS_CAST);
    return op != OP_VCOPY && set_has(forms, opcode_table[op].form);
}

// Tells whether the result can be written over source `index`, element by element.
static bool can_overwrite(const Placer *placer, int32_t index)
{
    const Instr *instr = current(placer);
    const Operand *source = operand_of(instr, index);
    if (!is_elementwise_arithmetic(instr->op) || source->space != SPACE_UB ||
        placer->buffers[instr->dst.arg].last_write != placer->now ||
        size_of(placer, source->arg) != size_of(placer, instr->dst.arg))
        return false;
    for (int32_t i = 1; i < OPERAND_COUNT; i++) {
        const Operand *other = operand_of(instr, i);
        if (other->space == SPACE_UB && other->arg == source->arg &&
            (other->address != instr->dst.address ||
             dtype_bytes(other->dtype) != dtype_bytes(instr->dst.dtype) ||
             memcmp(other->stride_bytes, instr->dst.stride_bytes, sizeof other->stride_bytes) != 0))
            return false;
    }
    return true;
}

// Hands the result the bytes of a source that dies here or, if `saved`, of one that has a copy in
// GM.
static bool overwrite_source(Placer *placer, bool saved)
{
    const Instr *instr = current(placer);
    for (int32_t i = 1; i < OPERAND_COUNT; i++) {
        if (!(saved || placer->next_use[placer->now][i] == NO_INDEX) || !can_overwrite(placer, i))
            continue;
        const uint32_t source = operand_of(instr, i)->arg;
        span_of(placer, source)->owner = instr->dst.arg;
        placer->buffers[source].resident = false;
        placer->buffers[instr->dst.arg].resident = true;
        placer->buffers[instr->dst.arg].address = placer->buffers[source].address;
        return true;
    }
    return false;
}

static bool bring_in_operands(Placer *placer, bool cleared)
{
    const Instr *instr = current(placer);
    const bool packing = cleared || placer->style == STYLE_PACK;
    const bool needs_result =
        instr->dst.space == SPACE_UB && !placer->buffers[instr->dst.arg].resident;
    // A result that is written in parts cannot move, so it goes where it leaves the most room.
    const bool result_first =
        cleared && needs_result && placer->buffers[instr->dst.arg].last_write > placer->now;
    if (result_first && !allocate(placer, instr->dst.arg, false, true))
        return false;
    for (int32_t i = 1; i < OPERAND_COUNT; i++) {
        const Operand *source = operand_of(instr, i);
        if (source->space != SPACE_UB || placer->buffers[source->arg].resident)
            continue;
        if (!allocate(placer, source->arg, true, packing))
            return false;
        emit(placer, reload_of(placer, source->arg));
    }
    return !needs_result || result_first || overwrite_source(placer, false) ||
           allocate(placer, instr->dst.arg, opcode_is_move(instr->op), packing) ||
           (cleared && overwrite_source(placer, true));
}

static bool place_current(Placer *placer)
{
    const Instr *instr = current(placer);
    const BufferState *result =
        instr->dst.space == SPACE_UB ? &placer->buffers[instr->dst.arg] : NULL;
    const bool clear_first = placer->style == STYLE_TIGHT && result &&
                             result->first_write == placer->now && result->last_write > placer->now;
    if (clear_first || !bring_in_operands(placer, false)) {
        if (placer->style < STYLE_SPILL)
            return false;
        VEC_EACH (span, &placer->spans)
            if (span->owner != NO_INDEX && !is_half_written(placer, span->owner))
                evict(placer, span->owner);
        if (!bring_in_operands(placer, true))
            return false;
    }
    emit(placer, *instr);
    for (int32_t i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = operand_of(instr, i);
        if (operand->space != SPACE_UB)
            continue;
        BufferState *state = &placer->buffers[operand->arg];
        state->next_use = placer->next_use[placer->now][i];
        if (state->next_use == NO_INDEX && state->resident)
            release(placer, operand->arg);
    }
    return true;
}

static bool attempt(Placer *placer, int64_t capacity_bytes, Style style)
{
    placer->style = style;
    placer->spans.count = placer->loads.count = placer->stores.count = placer->out->count = 0;
    placer->spill_bytes = placer->live_bytes = placer->peak_bytes = 0;
    memcpy(placer->buffers, placer->initial, placer->draft->buffers.count * sizeof(BufferState));
    VEC_PUSH(&placer->spans, (Span){0, capacity_bytes, NO_INDEX, 0, 0});
    for (placer->now = 0; placer->now < placer->draft->instrs.count; placer->now++)
        if (!place_current(placer))
            return false;
    return true;
}

static void find_lifetimes(const VectorDraft *draft, BufferState *buffers,
                           uint32_t (*next_use)[OPERAND_COUNT])
{
    for (size_t i = 0; i < draft->buffers.count; i++)
        buffers[i].first_write = buffers[i].next_use = NO_INDEX;
    for (uint32_t at = (uint32_t)draft->instrs.count; at-- > 0;) {
        const Instr *instr = &draft->instrs.items[at];
        for (int32_t i = 0; i < OPERAND_COUNT; i++)
            if (operand_of(instr, i)->space == SPACE_UB)
                next_use[at][i] = buffers[operand_of(instr, i)->arg].next_use;
        for (int32_t i = 0; i < OPERAND_COUNT; i++)
            if (operand_of(instr, i)->space == SPACE_UB)
                buffers[operand_of(instr, i)->arg].next_use = at;
        if (instr->dst.space == SPACE_UB) {
            BufferState *result = &buffers[instr->dst.arg];
            result->last_write = result->first_write == NO_INDEX ? at : result->last_write;
            result->first_write = at;
        }
    }
}

bool place_buffers(const VectorDraft *draft, bool prefer_half, InstrVec *placed,
                   RoutineFacts *facts, const Instr **misfit)
{
    const int64_t capacity_bytes = draft->fused->target->chip->buffer_bytes[SPACE_UB];
    BufferState *initial = MEM_NEW(BufferState, draft->buffers.count);
    Placer placer = {
        .draft = draft,
        .next_use = mem_alloc(draft->instrs.count, sizeof *placer.next_use),
        .initial = initial,
        .buffers = MEM_NEW(BufferState, draft->buffers.count),
        .out = placed,
    };
    find_lifetimes(draft, initial, placer.next_use);
    VEC_EACH (buffer, &draft->buffers)
        placer.largest_bytes = max_i64(placer.largest_bytes, buffer_bytes(buffer));

    // Where tasks overlap, a routine that keeps to half of UB overlaps the next task whole.
    bool fits = false;
    for (Style style = STYLE_ROTATE; prefer_half && !fits && style <= STYLE_PACK; style++)
        fits = attempt(&placer, round_down(capacity_bytes / 2, BLOCK_BYTES), style);
    for (Style style = STYLE_ROTATE; !fits && style <= STYLE_TIGHT; style++)
        fits = attempt(&placer, capacity_bytes, style);

    *misfit = fits ? NULL : current(&placer);
    facts->spill_bytes = placer.spill_bytes;
    facts->single_buffered = placer.peak_bytes > capacity_bytes / 2;
    VEC_FREE(&placer.spans);
    VEC_FREE(&placer.loads);
    VEC_FREE(&placer.stores);
    free(placer.buffers);
    free(placer.next_use);
    free(initial);
    return fits;
}
