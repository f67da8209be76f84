// This half of the memory system finds the time that a chunk of a transfer takes.
//
// Three things pace it: the port's bytes a cycle; the port's window of outstanding requests, each
// of which is held for its whole latency; and two first-come queues that all cores share, L2's and
// HBM's, whose backlog adds to that latency. The on-chip network is left out.
#include "sim/memory/memory.h"

#include "isa/cost/cost.h"
#include "sim/memory/lines.h"

enum { MAX_HBM_SAMPLES = 1024, FIRST_SAMPLE_CYCLES = 64 };

// A passage describes a chunk's way through one of the shared queues.
typedef struct {
    double backlog_cycles; // This much was ahead of it on arrival.
    double served_cycle;
} Passage;

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static int64_t whole_cycles(double cycles)
{
    int64_t whole = (int64_t)cycles;
    return whole + ((double)whole < cycles);
}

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
    MemorySystem *memory = MEM_NEW(MemorySystem, 1);
    *memory = (MemorySystem){
        .chip = chip,
        .line_shift = __builtin_ctzll((uint64_t)chip->l2.line_bytes),
        .l2 = l2_new(chip, may_evict),
        .writers = line_table_new(),
        .l2_cycles_per_byte = 1 / chip_l2_bytes_per_cycle(chip),
        .hbm_read_cycles_per_byte = 1 / (peak_bytes_per_cycle * chip->hbm.read_efficiency),
        .hbm_write_cycles_per_byte = 1 / (peak_bytes_per_cycle * chip->hbm.write_efficiency),
        .idle_miss_cycles = chip_ns_to_cycles(chip, chip->hbm.latency_ns),
        .load_miss_cycles = chip_ns_to_cycles(chip, chip->hbm.load_latency_ns),
        .scalar_route = {.bytes_per_cycle = (double)chip->l2.line_bytes,
                         .latency_cycles = chip->scalar.miss_cycles,
                         .min_cycles = 1,
                         .outstanding_requests = 1},
        .ports = MEM_NEW(Port, core_count(chip) * PIPE_COUNT),
    };
    return memory;
}

void memory_free(MemorySystem *memory)
{
    if (!memory)
        return;
    memory_stats_free(&memory->stats);
    l2_free(&memory->l2);
    line_table_free(&memory->writers);
    VEC_FREE(&memory->spans);
    VEC_FREE(&memory->owners);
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
    for (uint32_t tensor = 0; tensor < program->tensors.count; tensor++) {
        const int64_t start = addresses[tensor];
        const int64_t end = start + tensor_bytes(&program->tensors.items[tensor].type);
        const TensorSpan span = {start, end, start >> memory->line_shift,
                                 ceil_div(end, memory->chip->l2.line_bytes), tensor};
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
    l2_begin_launch(&memory->l2);
    line_table_cover(&memory->l2.lines, end_line);
    line_table_sweep(&memory->writers, 0);
    line_table_cover(&memory->writers, end_line);

    memory->l2_traffic_bytes = 0;
    memory->l2_free_cycle = memory->hbm_free_cycle = 0;
    memory->miss_cycles = memory->idle_miss_cycles;
    memory->period_end_cycle = chip->hbm.load_period_cycles;
    memory->period_hbm_cycles = memory->period_l2_cycles = 0;
    memory->crowding_cycles = 0;
    memory->prefetch_tensor = 0;
    memory->prefetched_lines = 0;
    memset(memory->ports, 0, core_count(chip) * PIPE_COUNT * sizeof(Port));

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
    L2 *l2 = &memory->l2;
    line_table_cover(&l2->lines, end_line);
    for (int64_t line = first_line; line < end_line; line++) {
        LineState *state = line_table_at(&l2->lines, line);
        if (*state & LINE_PRESENT)
            l2_touch(l2, line, *state);
        else
            l2_allocate(l2, line, state);
        *state |= dirty ? LINE_DIRTY : 0;
    }
}

void memory_fill_dirty(MemorySystem *memory, int64_t end_line)
{
    const int64_t first = round_up(end_line, memory->l2.sets);
    memory_hold(memory, first, first + memory_l2_lines(memory->chip), true);
}

void memory_discard(MemorySystem *memory, int64_t first_line, int64_t end_line)
{
    line_table_cover(&memory->l2.lines, end_line);
    l2_discard(&memory->l2, first_line, end_line);
}

static void begin_transfer(GmTransfer *transfer, uint32_t tensor, Pipe pipe, uint32_t task,
                           uint32_t core)
{
    transfer->traffic = (Traffic){0};
    transfer->tensor = tensor;
    transfer->task = task;
    transfer->core = core;
    transfer->pipe = pipe;
    transfer->port_cycles = transfer->write_queue_cycles = 0;
    transfer->conflict_cycles = 0;
    transfer->splits = 0;
    transfer->rules = (BurstRules){.aligned_bytes = 1};
    transfer->last_fetched_line = NO_LINE;
}

void memory_start(const MemorySystem *memory, GmTransfer *transfer, const Instr *move, Pipe pipe,
                  uint32_t task, uint32_t core)
{
    const Program *program = memory->program;
    const Argument *argument =
        program_arg(program, &program->tasks.items[task], instr_gm_operand(move)->arg);
    begin_transfer(transfer, argument->tensor, pipe, task, core);
    transfer->route = &memory->chip->routes[move_route(move)];
    transfer->writes = move->dst.space == SPACE_GM;
    transfer->atomic = move->atomic_add;
    transfer->rules = move_burst_rules(memory->chip, move);
    BurstWalk *walk = &transfer->walk;
    walk_begin(walk, memory->chip, move,
               memory->spans.items[argument->tensor].start + argument->offset_bytes);
    transfer->min_cycles = move_min_cycles(memory->chip, move);
    if (!walk_finished(walk))
        transfer->conflict_cycles =
            burst_conflict_cycles(memory->chip, walk->boxes, !transfer->writes);
}

void memory_locate(const MemorySystem *memory, uint32_t tensor, int64_t *start, int64_t *end)
{
    *start = memory->spans.items[tensor].start;
    *end = memory->spans.items[tensor].end;
}

void memory_start_part(const MemorySystem *memory, GmTransfer *transfer, const Instr *instr,
                       GmPart part, Pipe pipe, uint32_t task, uint32_t core)
{
    begin_transfer(transfer, part.tensor, pipe, task, core);
    if (pipe == PIPE_S) {
        transfer->route = &memory->scalar_route;
        transfer->traffic.scalar_bytes = part.bytes;
        walk_begin_burst(&transfer->walk, part.address, part.bytes);
    } else {
        transfer->route = &memory->chip->routes[move_route(instr)];
        transfer->traffic.indexed_rows = 1;
        transfer->traffic.indexed_bytes = part.bytes;
        const Instr row = indexed_move_row(instr);
        transfer->rules = move_burst_rules(memory->chip, &row);
        walk_begin(&transfer->walk, memory->chip, &row,
                   part.address - instr_gm_operand(&row)->address);
    }
    transfer->writes = part.writes;
    transfer->atomic = part.writes && instr->atomic_add;
    transfer->min_cycles = transfer->route->min_cycles;
}

static void halve_samples(MemoryStats *stats)
{
    HbmSample *samples = stats->hbm_samples.items;
    for (size_t from = 0; from < stats->hbm_samples.count; from++) {
        HbmSample moved = samples[from];
        samples[from] = (HbmSample){0};
        samples[from / 2].read_bytes += moved.read_bytes;
        samples[from / 2].write_bytes += moved.write_bytes;
    }
    stats->hbm_samples.count = (stats->hbm_samples.count + 1) / 2;
    stats->sample_cycles *= 2;
}

// Spreads a chunk's HBM traffic over the samples in which it was served.
static void sample_hbm(MemoryStats *stats, const Chunk *chunk, double start, double end)
{
    while (end > (double)(stats->sample_cycles * MAX_HBM_SAMPLES))
        halve_samples(stats);
    int32_t shift = __builtin_ctzll((uint64_t)stats->sample_cycles);
    size_t last = (size_t)(max_i64(whole_cycles(end) - 1, 0) >> shift);
    while (stats->hbm_samples.count <= last)
        VEC_PUSH(&stats->hbm_samples, (HbmSample){0});

    HbmSample given = {0};
    for (size_t index = (size_t)start >> shift; index <= last; index++) {
        HbmSample due = {chunk->hbm_read_bytes, chunk->hbm_write_bytes};
        if (index < last) {
            double share = ((double)((index + 1) << shift) - start) / (end - start);
            due.read_bytes = (int64_t)((double)due.read_bytes * share);
            due.write_bytes = (int64_t)((double)due.write_bytes * share);
        }
        stats->hbm_samples.items[index].read_bytes += due.read_bytes - given.read_bytes;
        stats->hbm_samples.items[index].write_bytes += due.write_bytes - given.write_bytes;
        given = due;
    }
}

static Passage pass_queue(double *free_cycle, double cycle, double service_cycles)
{
    double start = larger(*free_cycle, cycle);
    *free_cycle = start + service_cycles;
    return (Passage){start - cycle, *free_cycle};
}

static Passage pass_hbm(MemorySystem *memory, const Chunk *chunk, double cycle)
{
    if (!chunk->hbm_read_bytes && !chunk->hbm_write_bytes)
        return (Passage){0, cycle};
    Passage passage = pass_queue(&memory->hbm_free_cycle, cycle, hbm_service_cycles(memory, chunk));
    memory->period_hbm_cycles += passage.served_cycle - cycle - passage.backlog_cycles;
    sample_hbm(&memory->stats, chunk, cycle + passage.backlog_cycles, passage.served_cycle);
    return passage;
}

// Returns the part of `full_cycles` that follows a period with so many busy cycles.
static int64_t load_cycles(double busy_cycles, int64_t period, int64_t full_cycles)
{
    const double load = busy_cycles < (double)period ? busy_cycles / (double)period : 1;
    return (int64_t)(load * load * (double)full_cycles);
}

// Requests collide in HBM's banks and L2's slices long before their queues fill. So each answers
// later by the square of the share of the last period for which it was asked to work.
static void follow_load(MemorySystem *memory, int64_t cycle)
{
    if (cycle < memory->period_end_cycle)
        return;
    const int64_t period = memory->chip->hbm.load_period_cycles;
    if (cycle >= memory->period_end_cycle + period)
        memory->period_hbm_cycles = memory->period_l2_cycles = 0;
    memory->miss_cycles = memory->idle_miss_cycles +
                          load_cycles(memory->period_hbm_cycles, period, memory->load_miss_cycles);
    memory->crowding_cycles =
        load_cycles(memory->period_l2_cycles, period, memory->chip->l2.load_latency_cycles);
    memory->period_end_cycle = round_down(cycle, period) + period;
    memory->period_hbm_cycles = memory->period_l2_cycles = 0;
}

// Rounds the transfer's total and not each chunk's, so that the chunk size changes nothing here.
static int64_t take_port_cycles(GmTransfer *transfer, const RouteCost *route)
{
    int64_t total = whole_cycles((double)transfer->traffic.request_bytes / route->bytes_per_cycle +
                                 (double)transfer->splits * transfer->rules.split_cycles +
                                 (double)transfer->traffic.bursts * transfer->conflict_cycles);
    if (walk_finished(&transfer->walk))
        total = max_i64(total, transfer->min_cycles);
    int64_t cycles = max_i64(1, total - transfer->port_cycles);
    transfer->port_cycles += cycles;
    return cycles;
}

static MemoryWait split_wait(const Port *port, int64_t span_cycles, int64_t working_cycles)
{
    int64_t waiting = max_i64(0, span_cycles - working_cycles);
    int64_t hbm_cycles = (int64_t)((double)waiting * port->hbm_share + 0.5);
    return (MemoryWait){.l2_cycles = waiting - hbm_cycles, .hbm_cycles = hbm_cycles};
}

static void count_transfer(MemorySystem *memory, const GmTransfer *transfer)
{
    MemoryStats *stats = &memory->stats;
    uint32_t label = memory->program->tasks.items[transfer->task].label;
    if (label < stats->by_label.count)
        traffic_add(&stats->by_label.items[label], &transfer->traffic);
    traffic_add(&stats->by_core.items[transfer->core], &transfer->traffic);

    Traffic own = transfer->traffic; // The write-backs went to the victims' tensors.
    own.hbm_write_bytes -= own.writeback_bytes;
    own.writeback_bytes = 0;
    traffic_add(&stats->by_tensor.items[transfer->tensor], &own);
}

// A delay is what a chunk's requests suffer beyond a hit on an idle chip.
typedef struct {
    double hbm_cycles, l2_cycles; // It keeps the port's window this long.
    double mean_cycles;           // It adds this latency to a request, backlogs aside.
    double last_served_cycle;     // By then the last of its data is in L2 and has had its turn.
} Delay;

static Delay meet_queues(MemorySystem *memory, const GmTransfer *transfer, const Chunk *chunk,
                         double window, double cycle)
{
    double requests = (double)max_i64(chunk->requests, 1);
    double l2_cycles = l2_turn_bytes(memory->chip, requests, (double)chunk->request_bytes) *
                       memory->l2_cycles_per_byte *
                       (transfer->atomic ? memory->chip->l2.atomic_add_turns : 1);
    Passage l2 = pass_queue(&memory->l2_free_cycle, cycle, l2_cycles);
    memory->period_l2_cycles += l2_cycles;
    Passage hbm = pass_hbm(memory, chunk, cycle);
    if (chunk->hbm_read_bytes)
        hbm.served_cycle += (double)memory->miss_cycles;
    double hbm_backlog =
        larger(hbm.backlog_cycles, (double)(chunk->longest_fetch_wait - memory->miss_cycles));

    // Requests in flight together wait out a backlog together.
    double window_share = requests < window ? requests / window : 1;
    return (Delay){
        .hbm_cycles = (double)chunk->fetch_wait_sum / window + window_share * hbm_backlog,
        .l2_cycles = requests * (double)memory->crowding_cycles / window +
                     window_share * ((double)chunk->line_wait_sum / requests + l2.backlog_cycles) +
                     (double)chunk->longest_write_wait,
        .mean_cycles = (double)memory->crowding_cycles +
                       (double)(chunk->fetch_wait_sum + chunk->line_wait_sum) / requests,
        .last_served_cycle =
            larger(larger(l2.served_cycle, hbm.served_cycle),
                   cycle + (double)max_i64(chunk->longest_fetch_wait, chunk->longest_write_wait)),
    };
}

ChunkTiming memory_advance(MemorySystem *memory, GmTransfer *transfer, int64_t cycle)
{
    const RouteCost *route = transfer->route;
    Port *port = &memory->ports[(size_t)transfer->core * PIPE_COUNT + transfer->pipe];
    follow_load(memory, cycle);
    const int64_t earlier_bursts = transfer->traffic.bursts;
    Chunk chunk = access_lines(memory, transfer, cycle);
    Delay delay = meet_queues(memory, transfer, &chunk, route->outstanding_requests, (double)cycle);
    transfer->write_queue_cycles += chunk.longest_write_wait;
    if (delay.hbm_cycles + delay.l2_cycles > 0)
        port->hbm_share = delay.hbm_cycles / (delay.hbm_cycles + delay.l2_cycles);
    else if (chunk.hbm_write_bytes)
        port->hbm_share = 1;

    // The next request may leave one latency before all these have returned.
    double hit_cycles = (double)route->latency_cycles;
    double latency_cycles = hit_cycles + delay.mean_cycles;
    double window_cycles =
        (double)chunk.requests * hit_cycles / route->outstanding_requests +
        (double)(transfer->traffic.bursts - earlier_bursts) * transfer->conflict_cycles;
    port->window_cycle = larger(port->window_cycle, (double)cycle) + window_cycles +
                         delay.hbm_cycles + delay.l2_cycles;
    int64_t port_cycles = take_port_cycles(transfer, route);
    int64_t sent_cycle = cycle + port_cycles;
    ChunkTiming timing = {
        .finished = walk_finished(&transfer->walk),
        .next_cycle = max_i64(sent_cycle, whole_cycles(port->window_cycle - latency_cycles)),
    };
    timing.wait = split_wait(port, timing.next_cycle - cycle,
                             max_i64(port_cycles, whole_cycles(window_cycles)));

    double arrival_cycle = larger(larger((double)sent_cycle + latency_cycles, port->window_cycle),
                                  delay.last_served_cycle + hit_cycles);
    port->complete_cycle = max_i64(port->complete_cycle, whole_cycles(arrival_cycle));
    if (timing.finished) {
        timing.complete_cycle = port->complete_cycle;
        timing.tail_wait =
            split_wait(port, timing.complete_cycle - timing.next_cycle, route->latency_cycles);
        count_transfer(memory, transfer);
    }
    return timing;
}

int64_t memory_prefetch(MemorySystem *memory, int64_t cycle)
{
    const Program *program = memory->program;
    follow_load(memory, cycle);
    for (; memory->prefetch_tensor < program->tensors.count; memory->prefetch_tensor++) {
        if (program->tensors.items[memory->prefetch_tensor].cache != CACHE_PREFETCH)
            continue;
        Chunk chunk = prefetch_lines(memory, cycle);
        if (chunk.requests) // It keeps one chunk in HBM's queue.
            return max_i64(cycle + 1,
                           (int64_t)pass_hbm(memory, &chunk, (double)cycle).served_cycle);
        memory->prefetched_lines = 0;
    }
    return -1;
}

int64_t memory_drained_cycle(const MemorySystem *memory)
{
    return whole_cycles(memory->hbm_free_cycle);
}

MemoryStats memory_take_stats(MemorySystem *memory)
{
    MemoryStats stats = memory->stats;
    memory->stats = (MemoryStats){0};
    stats.total.hbm_write_bytes = stats.total.writeback_bytes = stats.inherited_writeback_bytes;
    VEC_EACH (traffic, &stats.by_tensor)
        traffic_add(&stats.total, traffic);
    return stats;
}
