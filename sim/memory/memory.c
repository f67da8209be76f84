// This part of the memory system sets up each launch and each transfer.
#include "sim/memory/memory.h"

#include "isa/cost/cost.h"
#include "sim/memory/lines.h"

enum { FIRST_SAMPLE_CYCLES = 64 };

static size_t core_count(const Chip *chip)
{
    return (size_t)(chip->cores[CORE_CUBE] + chip->cores[CORE_VECTOR]);
}

int64_t memory_l2_lines(const Chip *chip)
{
    return l2_set_count(chip) * chip->l2.ways;
}

MemorySystem *memory_new(const Chip *chip, bool may_evict)
{
    double peak_bytes_per_cycle = chip_hbm_peak_bytes_per_cycle(chip);
    const size_t parts = (size_t)chip->dma.chunk_requests;
    MemorySystem *memory = MEM_NEW(MemorySystem, 1);
    *memory = (MemorySystem){
        .chip = chip,
        .line_shift = __builtin_ctzll((uint64_t)chip->l2.line_bytes),
        .l2 = l2_new(chip, may_evict),
        .lines = line_table_new(),
        .bands = {.l2 = &memory->l2, .states = &memory->lines},
        .handoffs = handoffs_new(),
        .hbm_read_cycles_per_byte = 1 / (peak_bytes_per_cycle * chip->hbm.read_efficiency),
        .hbm_write_cycles_per_byte = 1 / (peak_bytes_per_cycle * chip->hbm.write_efficiency),
        .hbm_jump_bytes = chip->hbm.jump_bytes,
        .idle_miss_cycles = chip_ns_to_cycles(chip, chip->hbm.latency_ns),
        .load_miss_cycles = chip_ns_to_cycles(chip, chip->hbm.load_latency_ns),
        .states = MEM_NEW(LineState *, parts),
        .homes = MEM_NEW(Home, parts),
        .meetings = MEM_NEW(Meeting, parts),
        .victims = MEM_NEW(int64_t, parts),
        .ports = MEM_NEW(Port, core_count(chip) * PIPE_COUNT),
    };
    return memory;
}

void memory_free(MemorySystem *memory)
{
    if (!memory)
        return;
    memory_stats_free(&memory->stats);
    bands_free(&memory->bands);
    l2_free(&memory->l2);
    line_table_free(&memory->lines);
    handoffs_free(&memory->handoffs);
    free((void *)memory->states);
    free(memory->homes);
    free(memory->meetings);
    free(memory->victims);
    VEC_FREE(&memory->spans);
    VEC_FREE(&memory->owners);
    for (size_t port = 0; port < core_count(memory->chip) * PIPE_COUNT; port++)
        footprint_draft_free(&memory->ports[port].draft);
    free(memory->ports);
    free(memory);
}

static int compare_spans(const void *left, const void *right)
{
    const TensorSpan *a = left, *b = right;
    return a->start != b->start ? compare_i64(a->start, b->start)
                                : compare_i64(a->tensor, b->tensor);
}

// Returns the line at which the last tensor ends.
static int64_t locate_tensors(MemorySystem *memory, const int64_t *addresses)
{
    const Program *program = memory->program;
    memory->spans.count = memory->owners.count = 0;
    for (uint32_t index = 0; index < program->tensors.count; index++) {
        const Tensor *tensor = &program->tensors.items[index];
        const int64_t start = addresses[index], end = start + tensor_bytes(&tensor->type);
        const TensorSpan span = {
            .start = start,
            .end = end,
            .first_line = start >> memory->line_shift,
            .end_line = ceil_div(end, memory->chip->l2.line_bytes),
            .tensor = index,
            .bypasses = tensor->cache == CACHE_BYPASS,
            .is_input = tensor->role != ROLE_OUTPUT && tensor->role != ROLE_WORKSPACE,
            .has_handoffs = !role_is_read_only(tensor->role),
        };
        VEC_PUSH(&memory->spans, span);
        VEC_PUSH(&memory->owners, span);
    }
    // A line that several tensors share belongs to the one that starts first.
    VEC_SORT(&memory->owners, compare_spans);
    int64_t end_line = 0;
    VEC_EACH (owner, &memory->owners) {
        owner->first_line = max_i64(owner->first_line, end_line);
        end_line = owner->end_line = max_i64(owner->end_line, end_line);
    }
    return end_line;
}

void memory_begin_launch(MemorySystem *memory, const Program *program, const int64_t *addresses)
{
    const Chip *chip = memory->chip;
    memory->program = program;
    const int64_t end_line = locate_tensors(memory, addresses);
    if (memory->l2.sets)
        line_table_clear(&memory->lines);
    else
        line_table_mask(&memory->lines, LINE_PRESENT);
    line_table_cover(&memory->lines, end_line);
    handoffs_begin_launch(&memory->handoffs, end_line);

    memory->l2_free_cycle = memory->hbm_free_cycle = 0;
    memory->miss_cycles = memory->idle_miss_cycles;
    memory->period_end_cycle = chip->hbm.load_period_cycles;
    memory->period_hbm_cycles = memory->period_l2_cycles = 0;
    memory->crowding_cycles = 0;
    memory->prefetch_tensor = 0;
    memory->prefetched_lines = 0;
    for (Port *port = memory->ports; port < memory->ports + core_count(chip) * PIPE_COUNT; port++)
        *port = (Port){.draft = port->draft};

    memory_stats_free(&memory->stats);
    memory->stats = (MemoryStats){.sample_cycles = FIRST_SAMPLE_CYCLES};
    VEC_OF_ZEROS(&memory->stats.by_tensor, program->tensors.count);
    VEC_OF_ZEROS(&memory->stats.by_label, program->labels.count);
    VEC_OF_ZEROS(&memory->stats.by_core, core_count(chip));
}

void memory_copy_l2(MemorySystem *memory, const MemorySystem *other)
{
    l2_free(&memory->l2);
    memory->l2 = l2_copy(&other->l2);
}

void memory_hold(MemorySystem *memory, int64_t first_line, int64_t end_line, bool dirty)
{
    l2_hold(&memory->l2, first_line, end_line, dirty);
}

void memory_fill_dirty(MemorySystem *memory, int64_t end_line)
{
    const int64_t first = round_up(end_line, memory->l2.set_count);
    memory_hold(memory, first, first + memory_l2_lines(memory->chip), true);
}

void memory_discard(MemorySystem *memory, int64_t first_line, int64_t end_line)
{
    l2_discard(&memory->l2, first_line, end_line);
}

void memory_start(MemorySystem *memory, GmTransfer *transfer, GmMove move, Pipe pipe, uint32_t task,
                  uint32_t core)
{
    TensorSpan *span = &memory->spans.items[move.tensor];
    const int64_t address = span->start + move.offset_bytes;
    Port *port = &memory->ports[(size_t)core * PIPE_COUNT + pipe];
    const Footprint *footprint = footprint_at(move.shape, address, &port->draft);
    transfer->shape = move.shape;
    transfer->chunk = footprint->chunks;
    transfer->end = footprint->end;
    transfer->line = address >> memory->line_shift;
    transfer->last_fetched_line = NO_LINE;
    transfer->span = span;
    transfer->port = port;
    transfer->task = task;
    transfer->core = core;
    transfer->wait = transfer->tail_wait = (MemoryWait){0};
    transfer->write_queue_cycles = 0;
    transfer->traffic = footprint->traffic;
    foresee_lines(memory, transfer);
}

void memory_locate(const MemorySystem *memory, uint32_t tensor, int64_t *start, int64_t *end)
{
    *start = memory->spans.items[tensor].start;
    *end = memory->spans.items[tensor].end;
}

MemoryStats memory_end_launch(MemorySystem *memory)
{
    bands_free(&memory->bands);
    MemoryStats stats = memory->stats;
    memory->stats = (MemoryStats){0};
    stats.total.hbm_write_bytes = stats.total.writeback_bytes = stats.inherited_writeback_bytes;
    VEC_EACH (traffic, &stats.by_tensor)
        traffic_add(&stats.total, traffic);
    return stats;
}
