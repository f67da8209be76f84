#include "frontend/plan/cube_moves.h"

#include "isa/cost/cost.h"
#include "isa/cost/scalar.h"
#include "isa/verify/chip_rules.h"

#include <math.h>

static Instr move_of(Space from, Space to, DType dtype, int64_t rows, int64_t cols)
{
    const Operand nz = {
        .stride_bytes = {0, BLOCK_BYTES, round_up(rows, FRACTAL_ROWS) * BLOCK_BYTES},
        .dtype = dtype,
        .nz = true};
    Instr move = {.op = OP_MOVE, .extent = {1, rows, cols}, .dst = nz, .src = {nz}};
    move.src[0].space = from;
    move.dst.space = to;
    return move;
}

static Operand in_gm(DType dtype, int64_t row_length)
{
    return (Operand){.stride_bytes = {0, row_length * dtype_bytes(dtype), dtype_bytes(dtype)},
                     .space = SPACE_GM,
                     .dtype = dtype};
}

// Describes the load of one block of A (along DIM_M) or B (along DIM_N).
static Instr block_load(const MatmulProblem *problem, int32_t dim, int64_t side, int64_t k)
{
    const bool by_side = side_is_contiguous(problem, dim);
    Instr load =
        move_of(SPACE_GM, SPACE_L1, problem->dtype, by_side ? k : side, by_side ? side : k);
    load.src[0] = in_gm(problem->dtype, problem->extent[by_side ? dim : DIM_K]);
    if (dim == DIM_M ? problem->a_is_indexed : problem->b_is_indexed) {
        load.op = OP_INDEXED_MOVE;
        load.src[1] = in_gm(DTYPE_INT32, 1);
    } else if (dim == DIM_M ? problem->a_is_nz : problem->b_is_nz) {
        load.extent[DIM_COL] *= load.extent[DIM_ROW];
        load.extent[DIM_ROW] = 1;
        load.dst = in_gm(problem->dtype, 0);
        load.dst.space = SPACE_L1;
    }
    return load;
}

static double busy(const CubeJob *job, Instr instr)
{
    return (double)instr_busy_cycles(job->chip, &instr);
}

// Returns the largest power of two, up to a line, that divides the bytes.
static int64_t alignment_of(const Chip *chip, int64_t bytes)
{
    bytes |= chip->l2.line_bytes;
    return bytes & -bytes;
}

// Rows that lie too far apart for one move each get their own.
static GmMoveCost load_cost(const Chip *chip, Instr load)
{
    if (!move_exceeds_nz_pitch(&load))
        return gm_move_cost(chip, &load);
    const double rows = (double)load.extent[DIM_ROW];
    load.extent[DIM_ROW] = 1;
    const GmMoveCost row = gm_move_cost(chip, &load);
    return (GmMoveCost){.busy_cycles = rows * row.busy_cycles,
                        .requests = rows * row.requests,
                        .conflict_cycles = rows * row.conflict_cycles,
                        .l2_cycles = rows * row.l2_cycles};
}

static BlockLoad price_load(const CubeJob *job, int32_t dim, int64_t side, int64_t block_k,
                            int64_t part_k)
{
    const Chip *chip = job->chip;
    const MatmulProblem *p = job->problem;
    const bool by_side = side_is_contiguous(p, dim), is_nz = dim == DIM_M ? p->a_is_nz : p->b_is_nz;
    const int64_t element_bytes = dtype_bytes(p->dtype), line_bytes = chip->l2.line_bytes;
    const int64_t pitch_bytes = p->extent[by_side ? dim : DIM_K] * element_bytes;
    const int64_t row_bytes = (by_side ? side : block_k) * element_bytes;
    Instr load = block_load(p, dim, side, block_k);
    // Unlike the first block of a row, the second may start inside a line, and so may a part of K.
    if (!is_nz && row_bytes < pitch_bytes)
        load.src[0].address =
            alignment_of(chip,
                         row_bytes | (by_side ? 0 : part_k % p->extent[DIM_K] * element_bytes)) %
            line_bytes;

    const RouteCost *route = &chip->routes[move_route(&load)];
    const GmMoveCost cost = load_cost(chip, load);
    const int64_t issue_cycles = load.op == OP_INDEXED_MOVE ? scalar_busy_cycles(chip, &load) : 0;
    const double bytes = (double)(side * block_k * element_bytes);
    // A row touches lines of so many bytes, on average.
    const bool is_whole = is_nz || row_bytes >= pitch_bytes;
    const double touched_bytes =
        (double)(row_bytes + line_bytes - alignment_of(chip, pitch_bytes | row_bytes));
    const double overreach = is_whole ? 1 : touched_bytes / (double)row_bytes;
    return (BlockLoad){
        .bytes = bytes,
        .hit_cycles = fmax(cost.busy_cycles, (double)issue_cycles),
        .conflict_cycles = cost.conflict_cycles,
        .windows = cost.requests / route->outstanding_requests,
        .latency_cycles = (double)route->latency_cycles,
        // Along K, the block before has fetched what the two share.
        .miss_share = by_side || block_k >= part_k ? 1 : 1 / overreach,
        .l2_cycles = cost.l2_cycles,
        .hbm_cycles = bytes / chip_hbm_bytes_per_cycle(chip) *
                      (1 + (is_whole ? 0
                                     : (double)chip->hbm.jump_bytes /
                                           (double)max_i64(row_bytes, line_bytes))),
        .line_sharers = by_side ? fmin(overreach, (double)ceil_div(pitch_bytes, row_bytes)) : 1,
    };
}

static CubeStep price_step(const CubeJob *job, int64_t m, int64_t k, int64_t n)
{
    const DType dtype = job->problem->dtype;
    Instr mmad = move_of(SPACE_L0A, SPACE_L0C, dtype, k, n);
    mmad.op = OP_MMAD;
    mmad.accumulate = true;
    mmad.extent[DIM_M] = m;
    const Instr to_a = move_of(SPACE_L1, SPACE_L0A, dtype, m, k);
    return (CubeStep){
        .move_cycles = busy(job, to_a) + busy(job, move_of(SPACE_L1, SPACE_L0B, dtype, k, n)),
        .mmad_cycles = busy(job, mmad),
        .latency_cycles = (double)(instr_latency_cycles(job->chip, &to_a) +
                                   instr_latency_cycles(job->chip, &mmad)),
    };
}

// Prices the store of a row's second tile: unlike the first, it may start in mid-request.
static TileStore price_store(const CubeJob *job, int64_t m, int64_t n, DType dtype)
{
    const MatmulProblem *p = job->problem;
    Instr store = move_of(SPACE_L0C, SPACE_GM, dtype_accumulator(p->dtype), m, n);
    store.dst = in_gm(dtype, p->extent[DIM_N]);
    store.dst.address = n % p->extent[DIM_N] * dtype_bytes(dtype);
    const GmMoveCost cost = gm_move_cost(job->chip, &store);
    return (TileStore){cost.busy_cycles, (double)instr_latency_cycles(job->chip, &store),
                       cost.l2_cycles};
}

typedef enum { ASKS_LOAD, ASKS_STEP, ASKS_STORE } Topic;

typedef struct {
    int64_t topic, words[4];
} Question;

// Returns the place of the answer in its list, which is `count` if the question is new.
static size_t place_of(KnownPrices *known, Question question, size_t count)
{
    uint32_t *place = map_entry(&known->index, &question, sizeof question);
    if (*place == NO_INDEX)
        *place = (uint32_t)count;
    return *place;
}

BlockLoad block_load_of(const CubeJob *job, int32_t dim, int64_t side, int64_t block_k,
                        int64_t part_k)
{
    KnownPrices *known = job->known;
    const size_t place =
        place_of(known, (Question){ASKS_LOAD, {dim, side, block_k, part_k}}, known->loads.count);
    if (place == known->loads.count)
        VEC_PUSH(&known->loads, price_load(job, dim, side, block_k, part_k));
    return known->loads.items[place];
}

CubeStep cube_step_of(const CubeJob *job, int64_t m, int64_t k, int64_t n)
{
    KnownPrices *known = job->known;
    const size_t place = place_of(known, (Question){ASKS_STEP, {m, k, n}}, known->steps.count);
    if (place == known->steps.count)
        VEC_PUSH(&known->steps, price_step(job, m, k, n));
    return known->steps.items[place];
}

TileStore tile_store_of(const CubeJob *job, int64_t m, int64_t n, DType dtype)
{
    KnownPrices *known = job->known;
    const size_t place =
        place_of(known, (Question){ASKS_STORE, {m, n, dtype}}, known->stores.count);
    if (place == known->stores.count)
        VEC_PUSH(&known->stores, price_store(job, m, n, dtype));
    return known->stores.items[place];
}

void known_prices_free(KnownPrices *known)
{
    VEC_FREE(&known->loads);
    VEC_FREE(&known->steps);
    VEC_FREE(&known->stores);
    map_free(&known->index);
}
