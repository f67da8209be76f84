// This part of the memory system finds the time that a chunk of a transfer takes.
//
// Three things pace it: the port's bytes a cycle; the port's window of outstanding requests, each
// of which is held for its whole latency; and two first-come queues that all cores share, L2's and
// HBM's, whose backlog adds to that latency. The on-chip network is left out.
#include "sim/memory/lines.h"
#include "sim/memory/memory.h"

// A passage describes a chunk's way through one of the shared queues.
typedef struct {
    double backlog_cycles; // This much was ahead of it on arrival.
    double served_cycle;
} Passage;

static double larger(double a, double b)
{
    return a > b ? a : b;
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
static void sample_hbm(MemoryStats *stats, const Outcome *outcome, double start, double end)
{
    while (end > (double)(stats->sample_cycles * MAX_SAMPLES))
        halve_samples(stats);
    int32_t shift = __builtin_ctzll((uint64_t)stats->sample_cycles);
    size_t last = (size_t)(max_i64(whole_cycles(end) - 1, 0) >> shift);
    while (stats->hbm_samples.count <= last)
        VEC_PUSH(&stats->hbm_samples, (HbmSample){0});

    HbmSample given = {0};
    for (size_t index = (size_t)start >> shift; index <= last; index++) {
        HbmSample due = {outcome->hbm_read_bytes, outcome->hbm_write_bytes};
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

static Passage pass_hbm(MemorySystem *memory, const Outcome *outcome, double cycle)
{
    if (!outcome->hbm_read_bytes && !outcome->hbm_write_bytes)
        return (Passage){0, cycle};
    Passage passage =
        pass_queue(&memory->hbm_free_cycle, cycle, hbm_service_cycles(memory, outcome));
    memory->period_hbm_cycles += passage.served_cycle - cycle - passage.backlog_cycles;
    sample_hbm(&memory->stats, outcome, cycle + passage.backlog_cycles, passage.served_cycle);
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

static void add_wait(MemoryWait *wait, const Port *port, int64_t cycles)
{
    if (cycles <= 0)
        return;
    const int64_t hbm_cycles = (int64_t)((double)cycles * port->hbm_share + 0.5);
    wait->hbm_cycles += hbm_cycles;
    wait->l2_cycles += cycles - hbm_cycles;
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
    traffic_add(&stats->by_tensor.items[transfer->span->tensor], &own);
}

// A delay is what a chunk's requests suffer beyond a hit on an idle chip.
typedef struct {
    double hbm_cycles, l2_cycles; // It keeps the port's window this long.
    double mean_cycles;           // It adds this latency to a request, backlogs aside.
    double last_served_cycle;     // By then the last of its data is in L2 and has had its turn.
} Delay;

static bool outcome_is_calm(const Outcome *outcome)
{
    return !(outcome->fetch_wait_sum | outcome->line_wait_sum | outcome->longest_fetch_wait |
             outcome->longest_write_wait | outcome->hbm_read_bytes | outcome->hbm_write_bytes);
}

static Delay meet_queues(MemorySystem *memory, const Chunk *chunk, const Outcome *outcome,
                         double window, double cycle)
{
    const double requests = (double)chunk->requests, window_share = chunk->window_share;
    Passage l2 = pass_queue(&memory->l2_free_cycle, cycle, chunk->l2_cycles);
    memory->period_l2_cycles += chunk->l2_cycles;
    const double crowding_cycles = (double)memory->crowding_cycles;
    if (outcome_is_calm(outcome)) // It is the same as below, without the terms that are then zero.
        return (Delay){.l2_cycles =
                           requests * crowding_cycles / window + window_share * l2.backlog_cycles,
                       .mean_cycles = crowding_cycles,
                       .last_served_cycle = l2.served_cycle};
    Passage hbm = pass_hbm(memory, outcome, cycle);
    if (outcome->hbm_read_bytes)
        hbm.served_cycle += (double)memory->miss_cycles;
    double hbm_backlog =
        larger(hbm.backlog_cycles, (double)(outcome->longest_fetch_wait - memory->miss_cycles));

    // Requests in flight together wait out a backlog together.
    return (Delay){
        .hbm_cycles = (double)outcome->fetch_wait_sum / window + window_share * hbm_backlog,
        .l2_cycles =
            requests * crowding_cycles / window +
            window_share * ((double)outcome->line_wait_sum / requests + l2.backlog_cycles) +
            (double)outcome->longest_write_wait,
        .mean_cycles =
            crowding_cycles + (double)(outcome->fetch_wait_sum + outcome->line_wait_sum) / requests,
        .last_served_cycle = larger(
            larger(l2.served_cycle, hbm.served_cycle),
            cycle + (double)max_i64(outcome->longest_fetch_wait, outcome->longest_write_wait)),
    };
}

int64_t memory_advance(MemorySystem *memory, GmTransfer *transfer, int64_t cycle)
{
    const RouteCost *route = &transfer->shape->route;
    const Chunk *chunk = transfer->chunk;
    Port *port = transfer->port;
    follow_load(memory, cycle);
    Outcome outcome;
    access_lines(memory, transfer, cycle, &outcome);
    const Delay delay =
        meet_queues(memory, chunk, &outcome, route->outstanding_requests, (double)cycle);
    transfer->write_queue_cycles += outcome.longest_write_wait;
    if (delay.hbm_cycles > 0)
        port->hbm_share = delay.hbm_cycles / (delay.hbm_cycles + delay.l2_cycles);
    else if (delay.l2_cycles > 0)
        port->hbm_share = 0;
    else if (outcome.hbm_write_bytes)
        port->hbm_share = 1;

    // The next request may leave one latency before all these have returned.
    const double hit_cycles = (double)route->latency_cycles;
    const double latency_cycles = hit_cycles + delay.mean_cycles;
    port->window_cycle = larger(port->window_cycle, (double)cycle) + chunk->window_cycles +
                         delay.hbm_cycles + delay.l2_cycles;
    const int64_t sent_cycle = cycle + chunk->port_cycles;
    const int64_t next_cycle =
        max_i64(sent_cycle, whole_cycles(port->window_cycle - latency_cycles));
    add_wait(&transfer->wait, port, next_cycle - cycle - chunk->working_cycles);

    const double arrival_cycle =
        larger(larger((double)sent_cycle + latency_cycles, port->window_cycle),
               delay.last_served_cycle + hit_cycles);
    port->arrival_cycle = larger(port->arrival_cycle, arrival_cycle);
    if (++transfer->chunk == transfer->end) {
        transfer->complete_cycle = whole_cycles(port->arrival_cycle);
        add_wait(&transfer->tail_wait, port,
                 transfer->complete_cycle - next_cycle - route->latency_cycles);
        count_transfer(memory, transfer);
    }
    return next_cycle;
}

int64_t memory_prefetch(MemorySystem *memory, int64_t cycle)
{
    const Program *program = memory->program;
    follow_load(memory, cycle);
    for (; memory->prefetch_tensor < program->tensors.count; memory->prefetch_tensor++) {
        if (program->tensors.items[memory->prefetch_tensor].cache != CACHE_PREFETCH)
            continue;
        const Outcome outcome = prefetch_lines(memory, cycle);
        if (outcome.hbm_read_bytes) // It keeps one chunk in HBM's queue.
            return max_i64(cycle + 1,
                           (int64_t)pass_hbm(memory, &outcome, (double)cycle).served_cycle);
        memory->prefetched_lines = 0;
    }
    return -1;
}

int64_t memory_drained_cycle(const MemorySystem *memory)
{
    return whole_cycles(memory->hbm_free_cycle);
}
