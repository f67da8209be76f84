// This file prices moves, mmad and a launch. vector.c prices vector operations.
#include "isa/cost/cost.h"

#include "isa/cost/by_row.h"
#include "isa/cost/requests.h"
#include "isa/cost/scalar.h"
#include "isa/cost/vector.h"

#include <math.h>

// Bursts that lie a fixed stride apart soon repeat their alignments, so a few stand for all.
enum { SAMPLED_BURSTS = 16 };

typedef struct {
    double count, bytes;
    double split_cycles, conflict_cycles;
} Requests;

static void add_burst(Requests *requests, const Chip *chip, const BurstRules *rules, int64_t start,
                      int64_t bytes, double times)
{
    const int64_t line_bytes = chip->l2.line_bytes;
    const int64_t end = start + bytes;
    const int64_t head_end = min_i64(end, round_up(start, line_bytes));
    const int64_t tail_start = max_i64(head_end, round_down(end, line_bytes));
    const struct {
        int64_t from, to, count;
    } parts[] = {{start, head_end, 1},
                 {0, line_bytes, (tail_start - head_end) / line_bytes},
                 {tail_start, end, 1}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].from == parts[i].to)
            continue;
        LineRequests line = line_requests(chip, rules, start, parts[i].from, parts[i].to);
        requests->count += times * (double)(parts[i].count * line.count);
        requests->bytes += times * (double)(parts[i].count * line.bytes);
        requests->split_cycles +=
            times * (double)(parts[i].count * line.splits) * rules->split_cycles;
    }
}

// Takes the move's argument to start on a line.
static Requests move_requests(const Chip *chip, const Instr *move)
{
    Box boxes[2];
    Requests requests = {0};
    const BurstRules rules = move_burst_rules(chip, move);
    size_t box_count = move_bursts(chip, move, boxes);
    for (const Box *box = boxes; box < boxes + box_count; box++) {
        int64_t stride_bytes = box->dims ? box->stride_bytes[box->dims - 1] : 0;
        int64_t samples = stride_bytes % chip->l2.line_bytes
                              ? min_i64(box->count[box->dims - 1], SAMPLED_BURSTS)
                              : 1;
        const double bursts = (double)box_bytes(box) / (double)box->run_bytes;
        requests.conflict_cycles +=
            bursts * burst_conflict_cycles(chip, box, move->dst.space != SPACE_GM);
        for (int64_t sample = 0; sample < samples; sample++)
            add_burst(&requests, chip, &rules, box->offset_bytes + sample * stride_bytes,
                      box->run_bytes, bursts / (double)samples);
    }
    return requests;
}

// An indexed move is a stream of moves of one row.
GmMoveCost gm_move_cost(const Chip *chip, const Instr *move)
{
    if (!opcode_is_move(move->op) || !instr_gm_operand(move))
        return (GmMoveCost){0};
    const bool is_indexed = move->op == OP_INDEXED_MOVE;
    const Instr each = is_indexed ? indexed_move_row(move) : *move;
    const double times = is_indexed ? (double)indexed_move_rows(move) : 1;
    const RouteCost *route = &chip->routes[move_route(move)];
    const Requests requests = move_requests(chip, &each);
    const double port_cycles = requests.bytes / route->bytes_per_cycle + requests.split_cycles;
    const double window_cycles =
        requests.count * (double)route->latency_cycles / route->outstanding_requests;
    const double cycles = ceil(fmax(port_cycles, window_cycles) + requests.conflict_cycles);
    return (GmMoveCost){
        .busy_cycles = times * fmax((double)move_min_cycles(chip, &each), cycles),
        .requests = times * requests.count,
        .conflict_cycles = times * requests.conflict_cycles,
        .l2_cycles = times * l2_turn_bytes(chip, requests.count, requests.bytes) /
                     chip_l2_bytes_per_cycle(chip),
    };
}

// The cube's operands move as whole fractals, and everything else as whole blocks.
static int64_t local_move_cycles(const Chip *chip, const Instr *move, const RouteCost *route)
{
    bool fractals = move->dst.space == SPACE_L0A || move->dst.space == SPACE_L0B;
    int64_t rows = round_up(move->extent[DIM_ROW], fractals ? FRACTAL_ROWS : 1);
    bool scales = move->dst.space == SPACE_SCALE && move->dst.dtype == DTYPE_FP32;
    int64_t element_bytes = scales ? SCALE_ENTRY_BYTES : dtype_bytes(move->dst.dtype);
    int64_t row_bytes = round_up(move->extent[DIM_COL] * element_bytes, BLOCK_BYTES);
    double bytes = (double)(move->extent[DIM_PLANE] * rows * row_bytes);
    int64_t cycles = route->setup_cycles + (int64_t)ceil(bytes / route->bytes_per_cycle);
    return max_i64(cycles, move_min_cycles(chip, move));
}

static int64_t mmad_cycles(const Chip *chip, const Instr *mmad)
{
    DType dtype = mmad->src[0].dtype;
    int64_t padded_macs = round_up(mmad->extent[DIM_M], FRACTAL_ROWS) *
                          round_up(mmad->extent[DIM_N], L0C_STRIP_COLS) *
                          round_up(mmad->extent[DIM_K], BLOCK_BYTES / dtype_bytes(dtype));
    return chip->cube.setup_cycles + (mmad->accumulate ? chip->cube.accumulate_cycles : 0) +
           ceil_div(padded_macs, chip->macs_per_cycle[dtype]);
}

int64_t instr_busy_cycles(const Chip *chip, const Instr *instr)
{
    if (opcode_orders(instr->op) || instr->op == OP_VUNDEF)
        return 0;
    if (instr->op == OP_MMAD)
        return mmad_cycles(chip, instr);
    if (opcode_table[instr->op].pipe == PIPE_S)
        return scalar_busy_cycles(chip, instr);
    if (!opcode_is_move(instr->op))
        return instr->by_row || instr->serial ? by_row_busy_cycles(chip, instr)
                                              : vector_busy_cycles(chip, instr);
    return instr_gm_operand(instr)
               ? (int64_t)gm_move_cost(chip, instr).busy_cycles
               : local_move_cycles(chip, instr, &chip->routes[move_route(instr)]);
}

int64_t instr_latency_cycles(const Chip *chip, const Instr *instr)
{
    if (opcode_orders(instr->op) || instr->op == OP_VUNDEF ||
        opcode_table[instr->op].pipe == PIPE_S)
        return 0;
    if (instr->op == OP_MMAD)
        return chip->cube.latency_cycles;
    if (opcode_is_move(instr->op))
        return chip->routes[move_route(instr)].latency_cycles;
    return vector_latency_cycles(chip, instr);
}

static double bytes_per_cycle(const Chip *chip, double gb_per_s)
{
    return gb_per_s * 1000 / (double)chip->clock_mhz;
}

double chip_hbm_peak_bytes_per_cycle(const Chip *chip)
{
    return bytes_per_cycle(chip, chip->hbm.gb_per_s);
}

double chip_hbm_bytes_per_cycle(const Chip *chip)
{
    return chip_hbm_peak_bytes_per_cycle(chip) * chip->hbm.read_efficiency;
}

double chip_l2_bytes_per_cycle(const Chip *chip)
{
    return bytes_per_cycle(chip, chip->l2.gb_per_s) * chip->l2.efficiency;
}

int64_t chip_cross_core_cycles(const Chip *chip)
{
    return chip->cross_core_cycles;
}

// Returns the logarithm to base 2, in straight lines between the powers of two so that it is the
// same on every host.
static double doublings(int64_t count)
{
    if (count <= 1)
        return 0;
    int32_t whole = 63 - __builtin_clzll((uint64_t)count);
    return whole + (double)count / (double)(INT64_C(1) << whole) - 1;
}

int64_t chip_start_cycles(const Chip *chip, int64_t cube_cores, int64_t vector_cores)
{
    bool mixed = cube_cores && vector_cores;
    double cubes_ns = doublings(mixed ? chip->cores[CORE_CUBE] : cube_cores) *
                      chip->launch.doubling_ns[CORE_CUBE];
    double vectors_ns = doublings(mixed ? chip->cores[CORE_VECTOR] : vector_cores) *
                        chip->launch.doubling_ns[CORE_VECTOR];
    return chip_ns_to_cycles(chip, chip->launch.start_ns + fmax(cubes_ns, vectors_ns) +
                                       (mixed ? chip->launch.mixed_ns : 0));
}

int64_t chip_tiling_data_cycles(const Chip *chip, int64_t cube_cores, int64_t vector_cores)
{
    const double ns = doublings(vector_cores) * chip->launch.tiling_doubling_ns;
    return cube_cores ? 0 : chip_ns_to_cycles(chip, ns);
}

int64_t chip_finish_cycles(const Chip *chip)
{
    return chip_ns_to_cycles(chip, chip->launch.finish_ns);
}
