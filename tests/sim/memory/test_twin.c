// Footprints, bands and the search of a set are held to their plain twin, on random traffic.
#include "tests/sim/memory/plain.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { PORTS = 4, MOVES = 10, TENSOR_LINES = 300, LAUNCHES = 3, STEPS = 700 };
enum { WEIGHTS, IN_PLACE, WORKSPACE, PREFETCHED, BYPASSED };

typedef struct {
    uint64_t seed, random;
    Program *program;
    int64_t addresses[PLAIN_TENSORS];
    Instr moves[MOVES]; // They recur, as a kernel's do.
    MemorySystem *memory;
    Footprints *footprints;
    Plain plain;
    GmTransfer transfers[PORTS];
    PlainTransfer twins[PORTS];
    int64_t cycle;
    int64_t calm; // The higher it is, the more often a move is repeated as it stands.
} Trial;

// These show that the trials reach what they are meant to.
static struct {
    int64_t band_reads, arriving_reads, writeback_bytes, handoff_bytes;
} seen;

static int64_t below(Trial *trial, int64_t limit)
{
    trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(trial->random >> 33) % limit;
}

#define EXPECT_SAME(trial, ours, plain)                                        \
    do {                                                                       \
        if (memcmp(&(ours), &(plain), sizeof(ours)) != 0)                      \
            cr_assert_fail("%s differs, with seed %lu", #ours, (trial)->seed); \
    } while (0)

static void make_program(Trial *trial, Chip chip, bool may_evict)
{
    chip.l2.line_bytes = 128 << below(trial, 3);
    chip.dma.min_request_bytes = 32 << below(trial, 3);
    chip.dma.chunk_requests = 1 + below(trial, below(trial, 8) ? 64 : 2 * MAX_GROUP_LINES);
    chip.l2.ways = 1 + below(trial, CHIP_MAX_L2_WAYS);
    const int64_t lines = may_evict ? 24 << below(trial, 6) : PLAIN_LINES;
    chip.l2_bytes = round_up(lines, chip.l2.ways) * chip.l2.line_bytes;
    chip.l2.same_line_cycles = below(trial, 3) * 15;
    chip.l2.short_write_cycles = below(trial, 2) * 75;

    static const Tensor kinds[PLAIN_TENSORS] = {
        [WEIGHTS] = {.role = ROLE_INPUT},
        [IN_PLACE] = {.role = ROLE_INOUT},
        [WORKSPACE] = {.role = ROLE_WORKSPACE},
        [PREFETCHED] = {.role = ROLE_INPUT, .cache = CACHE_PREFETCH},
        [BYPASSED] = {.role = ROLE_INOUT, .cache = CACHE_BYPASS},
    };
    trial->program = program_new("twin", &chip, SCHED_STATIC);
    int64_t address = 0;
    for (uint32_t index = 0; index < PLAIN_TENSORS; index++) {
        // Neighbours may share a line, unless one bypasses L2.
        if (index == BYPASSED || below(trial, 3))
            address = round_up(address, chip.l2.line_bytes);
        Tensor tensor = kinds[index];
        tensor.name = "x";
        const int64_t bytes = TENSOR_LINES * chip.l2.line_bytes - below(trial, 100);
        tensor.type = (TensorType){.dtype = DTYPE_INT8, .shape = {1, {bytes}}};
        program_add_tensor(trial->program, &tensor);
        trial->addresses[index] = address;
        address += bytes;
    }
}

static Instr random_move(Trial *trial)
{
    const int64_t line_bytes = trial->program->chip.l2.line_bytes;
    const int64_t unit = (int64_t[]){1, 32, line_bytes / 2, line_bytes}[below(trial, 4)];
    const int64_t cols = unit * (1 + below(trial, below(trial, 3) ? 2 : 2 * line_bytes / unit));
    const int64_t gap = unit * below(trial, below(trial, 2) ? 2 : 2 * line_bytes / unit);
    const int64_t stride = round_up(cols + gap, below(trial, 2) ? line_bytes : 1);
    const int64_t planes = 1 + (below(trial, 5) == 0), rows = 1 + below(trial, 30);
    const int64_t plane_stride = stride * below(trial, rows + 1) + unit * below(trial, 3);
    const uint32_t tensor = (uint32_t)below(trial, PLAIN_TENSORS);
    const int64_t slack = tensor_bytes(&trial->program->tensors.items[tensor].type) -
                          (planes - 1) * plane_stride - (rows - 1) * stride - cols;
    const int64_t addresses[] = {0, slack, round_down(below(trial, slack), unit)};
    const Operand gm = {.space = SPACE_GM,
                        .dtype = DTYPE_INT8,
                        .arg = tensor,
                        .address = addresses[min_i64(below(trial, 6), 2)],
                        .stride_bytes = {plane_stride, stride, 1}};
    const bool to_l1 = below(trial, 2);
    return (Instr){.op = OP_MOVE,
                   .extent = {planes, rows, cols},
                   .dst = {.space = to_l1 ? SPACE_L1 : SPACE_UB, .dtype = DTYPE_INT8, .nz = to_l1},
                   .src = {gm}};
}

// Narrow tiles that lie side by side read the same lines, a part at a time.
static Instr next_tile(Trial *trial, Instr move)
{
    const int64_t cols = move.extent[DIM_COL];
    const int64_t address = move.src[0].address + (below(trial, 2) ? cols : -cols);
    const int64_t end = address +
                        (move.extent[DIM_PLANE] - 1) * move.src[0].stride_bytes[DIM_PLANE] +
                        (move.extent[DIM_ROW] - 1) * move.src[0].stride_bytes[DIM_ROW] + cols;
    if (cols < trial->program->chip.l2.line_bytes && address >= 0 &&
        end <= tensor_bytes(&trial->program->tensors.items[move.src[0].arg].type))
        move.src[0].address = address;
    return move;
}

// Mostly it is one of the loads as it stands. It may also be shifted, shorter, or a store.
static Instr next_move(Trial *trial)
{
    Instr *usual = &trial->moves[below(trial, 1 + below(trial, MOVES))];
    if (below(trial, 15 * trial->calm) == 0)
        *usual = random_move(trial);
    Instr move = *usual;
    if (below(trial, 4 * trial->calm) == 0)
        move.src[0].address = max_i64(0, move.src[0].address - (32 << below(trial, 6)));
    if (below(trial, 4) == 0)
        *usual = next_tile(trial, move);
    if (below(trial, 10 * trial->calm) == 0)
        move.extent[DIM_ROW] = 1 + below(trial, move.extent[DIM_ROW]);
    if (!role_is_read_only(trial->program->tensors.items[move.src[0].arg].role) &&
        below(trial, 2 * trial->calm) == 0) {
        move.dst = move.src[0];
        move.src[0] = (Operand){.space = SPACE_UB, .dtype = DTYPE_INT8};
        move.atomic_add = below(trial, 4) == 0;
    }
    return move;
}

static void note_band(const MemorySystem *memory, const GmTransfer *transfer)
{
    const LineList *lines = &transfer->chunk->lines;
    const LineState state = *line_table_at(&memory->lines, transfer->line + lines->first_line);
    const Band *band = state & LINE_BANDED ? band_of(&memory->bands, state) : NULL;
    if (band && !l2_group_is_broken(&memory->l2, band->group) &&
        band->lines.offsets == lines->offsets)
        ++*(band->arriving ? &seen.arriving_reads : &seen.band_reads);
}

static void send_chunk(Trial *trial, uint32_t port)
{
    GmTransfer *transfer = &trial->transfers[port];
    PlainTransfer *twin = &trial->twins[port];
    if (twin->pieces.count == 0) {
        const Instr move = next_move(trial);
        const Operand *gm = instr_gm_operand(&move);
        *twin = plain_start(&trial->plain, &move, port);
        memory_start(
            trial->memory, transfer,
            (GmMove){footprints_move_shape(trial->footprints, &move), gm->arg, gm->address},
            PIPE_MTE2, port, port);
    }
    note_band(trial->memory, transfer);
    const Outcome plain = plain_access(&trial->plain, trial->memory, twin, trial->cycle);
    Outcome outcome;
    access_lines(trial->memory, transfer, trial->cycle, &outcome);
    EXPECT_SAME(trial, outcome, plain);
    const bool ends = ++transfer->chunk == transfer->end;
    const bool plain_ends = twin->next_piece == twin->pieces.count;
    EXPECT_SAME(trial, ends, plain_ends);
    if (ends) {
        EXPECT_SAME(trial, transfer->traffic, twin->traffic);
        seen.handoff_bytes += twin->traffic.handoff_bytes;
        VEC_FREE(&twin->pieces);
    }
}

static void prefetch_chunk(Trial *trial)
{
    MemorySystem *memory = trial->memory;
    const TensorSpan *span = &memory->spans.items[memory->prefetch_tensor = PREFETCHED];
    const Outcome plain =
        plain_prefetch(&trial->plain, memory, span->first_line + memory->prefetched_lines,
                       span->end_line, trial->cycle);
    const Outcome outcome = prefetch_lines(memory, trial->cycle);
    EXPECT_SAME(trial, outcome, plain);
}

static void run_launch(Trial *trial)
{
    MemorySystem *memory = trial->memory;
    trial->footprints = footprints_new(&trial->program->chip, below(trial, 4) ? MIB : 4 * KIB);
    memory_begin_launch(memory, trial->program, trial->addresses);
    plain_begin_launch(&trial->plain);
    if (below(trial, 2)) // The uses will soon have to be numbered afresh.
        memory->l2.next_use = (Use)max_i64(memory->l2.next_use,
                                           (INT32_MAX / USE_STEP - below(trial, 4000)) * USE_STEP);
    if (below(trial, 8) == 0) // So will the groups.
        while (memory->l2.group_uses.count < MAX_GROUPS - 20)
            VEC_PUSH(&memory->l2.group_uses, 0);
    VEC_EACH (span, &memory->spans) // With credit, every first read forms a band.
        span->band_credit = below(trial, 2) * STEPS;
    trial->cycle = 0;
    trial->calm = 1 << below(trial, 5);
    const int64_t pace = 2 << below(trial, 9);
    for (int64_t step = 0; step < STEPS; step++) {
        trial->cycle += below(trial, pace);
        memory->miss_cycles = below(trial, 4) * 150;
        memory->hbm_free_cycle = (double)(trial->cycle + below(trial, 900) - 300);
        if (below(trial, 50) == 0)
            prefetch_chunk(trial);
        else
            send_chunk(trial, (uint32_t)below(trial, PORTS));
    }

    MemoryStats stats = memory_end_launch(memory);
    int64_t writeback_bytes[PLAIN_TENSORS + 1] = {[PLAIN_TENSORS] =
                                                      stats.inherited_writeback_bytes};
    for (size_t tensor = 0; tensor < PLAIN_TENSORS; tensor++)
        writeback_bytes[tensor] = stats.by_tensor.items[tensor].writeback_bytes;
    EXPECT_SAME(trial, writeback_bytes, trial->plain.writeback_bytes);
    EXPECT_SAME(trial, stats.handoffs, trial->plain.handoffs);
    seen.writeback_bytes += stats.total.writeback_bytes;
    memory_stats_free(&stats);
    footprints_free(trial->footprints);
    for (size_t port = 0; port < PORTS; port++)
        VEC_FREE(&trial->twins[port].pieces);
}

static void hold_or_discard(Trial *trial)
{
    const int64_t first = below(trial, PLAIN_LINES - 200), end = first + below(trial, 200);
    const bool discards = below(trial, 2), dirty = below(trial, 2);
    if (discards)
        memory_discard(trial->memory, first, end);
    else
        memory_hold(trial->memory, first, end, dirty);
    for (int64_t line = first; line < end; line++) {
        if (discards)
            plain_discard(&trial->plain, line);
        else
            plain_hold(&trial->plain, line, dirty);
    }
}

static void run_trial(const Chip *chip, uint64_t seed)
{
    Trial *trial = MEM_NEW(Trial, 1);
    trial->seed = seed;
    trial->random = seed * 0x9E3779B97F4A7C15U;
    const bool may_evict = below(trial, 4);
    make_program(trial, *chip, may_evict);
    trial->plain.program = trial->program;
    trial->plain.addresses = trial->addresses;
    trial->memory = memory_new(&trial->program->chip, may_evict);
    trial->memory->l2.has_avx2 &= below(trial, 2);
    for (size_t i = 0; i < MOVES; i++)
        trial->moves[i] = random_move(trial);
    for (int64_t launch = 0; launch < LAUNCHES; launch++) {
        run_launch(trial);
        for (int64_t count = may_evict ? below(trial, 4) : 0; count > 0; count--)
            hold_or_discard(trial);
    }
    memory_free(trial->memory);
    program_free(trial->program);
    free(trial);
}

Test(twin, every_chunk_meets_what_it_would_one_line_at_a_time)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    const uint64_t seeds = getenv("CUBESIM_FULL") ? 1000 : 60;
    for (uint64_t seed = 1; seed <= seeds; seed++)
        run_trial(&chip, seed);
    cr_assert_gt(seen.band_reads, 3000);
    cr_assert_gt(seen.arriving_reads, 300);
    cr_assert(seen.writeback_bytes > 0 && seen.handoff_bytes > 0);
}
