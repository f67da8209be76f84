#include "tests/sim/memory/plain.h"

typedef struct {
    Plain *plain;
    const MemorySystem *memory;
    const Chip *chip;
    int64_t cycle;
    Outcome outcome;
    int64_t last_fetched_line, turn_line, turn_wait;
} Pass;

static int64_t *set_of(Plain *plain, int64_t line)
{
    const int64_t sets = l2_set_count(&plain->program->chip);
    return plain->sets[(l2_span(sets, line / sets).first_set + line % sets) % sets];
}

// Returns the number of ways if the line is absent.
static int64_t place_of(Plain *plain, int64_t line)
{
    int64_t place = 0;
    while (place < plain->program->chip.l2.ways && set_of(plain, line)[place] != line + 1)
        place++;
    return place;
}

static bool holds(Plain *plain, int64_t line)
{
    return place_of(plain, line) < plain->program->chip.l2.ways;
}

// Makes the line the newest. Returns the line that it displaced if that was dirty, or else -1.
static int64_t use(Plain *plain, int64_t line)
{
    int64_t *set = set_of(plain, line);
    const int64_t place = min_i64(place_of(plain, line), plain->program->chip.l2.ways - 1);
    const int64_t victim = set[place] - 1;
    memmove(set + 1, set, (size_t)place * sizeof *set);
    set[0] = line + 1;
    if (victim == line)
        return -1;
    plain->lines[line].cycle = plain->lines[line].fetching = plain->lines[line].dirty = 0;
    return victim >= 0 && plain->lines[victim].dirty ? victim : -1;
}

void plain_hold(Plain *plain, int64_t line, bool dirty)
{
    use(plain, line);
    plain->lines[line].dirty |= dirty;
}

void plain_discard(Plain *plain, int64_t line)
{
    int64_t *set = set_of(plain, line);
    const int64_t ways = plain->program->chip.l2.ways;
    for (int64_t place = place_of(plain, line); place < ways; place++)
        set[place] = place + 1 < ways ? set[place + 1] : 0;
}

void plain_begin_launch(Plain *plain)
{
    for (PlainLine *line = plain->lines; line < plain->lines + PLAIN_LINES; line++)
        *line = (PlainLine){.dirty = line->dirty};
    plain->l2_traffic_bytes = 0;
    memset(plain->writeback_bytes, 0, sizeof plain->writeback_bytes);
    memset(plain->handoffs, 0, sizeof plain->handoffs);
}

static int64_t tensor_end(const Plain *plain, uint32_t tensor)
{
    return plain->addresses[tensor] + tensor_bytes(&plain->program->tensors.items[tensor].type);
}

// Returns whether L2 held the line.
static bool bring(Pass *pass, int64_t line)
{
    Plain *plain = pass->plain;
    const int64_t line_bytes = pass->chip->l2.line_bytes;
    const bool hit = holds(plain, line);
    const int64_t victim = use(plain, line);
    if (victim < 0)
        return hit;
    uint32_t owner = 0;
    while (owner < PLAIN_TENSORS && (plain->addresses[owner] >= (victim + 1) * line_bytes ||
                                     tensor_end(plain, owner) <= victim * line_bytes))
        owner++;
    plain->writeback_bytes[owner] += line_bytes;
    pass->outcome.hbm_write_bytes += line_bytes;
    return hit;
}

static void read_hbm(Pass *pass, int64_t line, int64_t bytes)
{
    pass->outcome.hbm_read_bytes += bytes;
    pass->outcome.hbm_jumps +=
        line != pass->last_fetched_line && line != pass->last_fetched_line + 1;
    pass->last_fetched_line = line;
}

static void fetch(Pass *pass, int64_t line)
{
    read_hbm(pass, line, pass->chip->l2.line_bytes);
    pass->plain->lines[line].fetching = true;
    pass->plain->lines[line].cycle = max_i64(pass->cycle, (int64_t)pass->memory->hbm_free_cycle) +
                                     (int64_t)hbm_service_cycles(pass->memory, &pass->outcome) +
                                     pass->memory->miss_cycles;
}

static int64_t take_turn(Pass *pass, int64_t number)
{
    PlainLine *line = &pass->plain->lines[number];
    if (number != pass->turn_line) {
        pass->turn_line = number;
        pass->turn_wait = max_i64(0, line->cycle - pass->cycle);
        line->fetching &= pass->turn_wait > 0;
        line->cycle = pass->cycle + pass->turn_wait + pass->chip->l2.same_line_cycles;
    }
    return pass->turn_wait;
}

static void read_line(Pass *pass, int64_t line, int64_t requests, bool hit)
{
    Outcome *outcome = &pass->outcome;
    if (!hit)
        fetch(pass, line);
    const int64_t wait = take_turn(pass, line);
    if (!hit) {
        outcome->fetch_wait_sum += requests * pass->memory->miss_cycles;
    } else if (pass->plain->lines[line].fetching) {
        outcome->fetch_wait_sum += requests * min_i64(wait, pass->memory->miss_cycles);
        outcome->longest_fetch_wait = max_i64(outcome->longest_fetch_wait, wait);
    } else {
        outcome->line_wait_sum += requests * wait;
    }
}

static void write_line(Pass *pass, PlainLine *line, int64_t bytes)
{
    line->dirty = true;
    if (bytes >= BLOCK_BYTES || pass->chip->l2.short_write_cycles == 0)
        return;
    const int64_t wait = max_i64(0, line->cycle - pass->cycle);
    line->cycle = pass->cycle + wait + pass->chip->l2.short_write_cycles;
    pass->outcome.longest_write_wait = max_i64(pass->outcome.longest_write_wait, wait);
}

// Returns the tensor's bytes in the sectors that had not been touched before.
static int64_t touch_sectors(Plain *plain, uint32_t tensor, Piece piece)
{
    const int64_t size = plain->program->chip.l2.line_bytes / LINE_SECTORS;
    int64_t bytes = 0;
    for (int64_t sector = piece.from / size; sector * size < piece.to; sector++) {
        bool *touched = &plain->lines[sector / LINE_SECTORS].touched[sector % LINE_SECTORS];
        if (!*touched)
            bytes += min_i64((sector + 1) * size, tensor_end(plain, tensor)) -
                     max_i64(sector * size, plain->addresses[tensor]);
        *touched = true;
    }
    return bytes;
}

static void count_handoff(Plain *plain, PlainTransfer *transfer, const PlainLine *line,
                          int64_t bytes, bool hit)
{
    if (!line->writer || line->writer == transfer->task + 1)
        return;
    const int64_t between_bytes =
        round_down(plain->l2_traffic_bytes, 4 * KIB) - round_down(line->written_at_bytes, 4 * KIB);
    int64_t bucket = 0;
    while (bucket + 1 < HANDOFF_BUCKETS && between_bytes >= (int64_t)HANDOFF_FIRST_BUCKET_BYTES
                                                                << bucket)
        bucket++;
    plain->handoffs[bucket].bytes += bytes;
    plain->handoffs[bucket].hit_bytes += hit ? bytes : 0;
    transfer->traffic.handoff_bytes += bytes;
    transfer->traffic.handoff_hit_bytes += hit ? bytes : 0;
}

static void access_piece(Pass *pass, PlainTransfer *transfer, Piece piece, LineRequests requests)
{
    Plain *plain = pass->plain;
    const Tensor *tensor = &plain->program->tensors.items[transfer->tensor];
    const bool writes = transfer->move.dst.space == SPACE_GM;
    const bool reads = !writes || transfer->move.atomic_add;
    const int64_t number = piece.from / pass->chip->l2.line_bytes, bytes = piece.to - piece.from;
    PlainLine *line = &plain->lines[number];
    bool hit = false;
    if (tensor->cache == CACHE_BYPASS) {
        if (reads) {
            read_hbm(pass, number, requests.bytes);
            pass->outcome.fetch_wait_sum += requests.count * pass->memory->miss_cycles;
            pass->outcome.line_wait_sum += requests.count * take_turn(pass, number);
        }
        pass->outcome.hbm_write_bytes += writes ? requests.bytes : 0;
    } else {
        hit = bring(pass, number);
        if (reads)
            read_line(pass, number, requests.count, hit);
        if (writes)
            write_line(pass, line, bytes);
        transfer->traffic.l2_read_bytes += writes ? 0 : bytes;
        transfer->traffic.l2_hit_bytes += !writes && hit ? bytes : 0;
    }

    const int64_t fresh_bytes = touch_sectors(plain, transfer->tensor, piece);
    if (writes) {
        line->writer = transfer->task + 1;
        line->written_at_bytes = plain->l2_traffic_bytes;
        transfer->traffic.write_bytes += bytes;
        return;
    }
    transfer->traffic.read_bytes += bytes;
    if (tensor->role != ROLE_OUTPUT && tensor->role != ROLE_WORKSPACE)
        transfer->traffic.distinct_input_bytes += fresh_bytes;
    if (!role_is_read_only(tensor->role))
        count_handoff(plain, transfer, line, bytes, hit);
}

PlainTransfer plain_start(const Plain *plain, const Instr *move, uint32_t task)
{
    const Chip *chip = &plain->program->chip;
    PlainTransfer transfer = {.move = *move,
                              .tensor = instr_gm_operand(move)->arg,
                              .task = task,
                              .last_fetched_line = NO_LINE};
    Box boxes[2];
    const size_t box_count = move_bursts(chip, move, boxes);
    for (const Box *box = boxes; box < boxes + box_count; box++) {
        for (int64_t burst = 0; burst < box_bytes(box) / box->run_bytes; burst++) {
            int64_t start = plain->addresses[transfer.tensor] + box->offset_bytes;
            for (int64_t dim = box->dims - 1, rest = burst; dim >= 0; rest /= box->count[dim--])
                start += rest % box->count[dim] * box->stride_bytes[dim];
            const int64_t end = start + box->run_bytes;
            for (int64_t from = start; from < end; from = VEC_LAST(&transfer.pieces).to)
                VEC_PUSH(
                    &transfer.pieces,
                    (Piece){start, from, min_i64(end, round_up(from + 1, chip->l2.line_bytes))});
            transfer.traffic.bursts++;
        }
    }
    return transfer;
}

Outcome plain_access(Plain *plain, const MemorySystem *memory, PlainTransfer *transfer,
                     int64_t cycle)
{
    const Chip *chip = &plain->program->chip;
    const BurstRules rules = move_burst_rules(chip, &transfer->move);
    Pass pass = {plain, memory, chip, cycle, {0}, transfer->last_fetched_line, NO_LINE, 0};
    int64_t request_bytes = 0;
    for (int64_t sent = 0;
         sent < chip->dma.chunk_requests && transfer->next_piece < transfer->pieces.count;) {
        const Piece piece = transfer->pieces.items[transfer->next_piece++];
        const LineRequests requests =
            line_requests(chip, &rules, piece.burst_start, piece.from, piece.to);
        access_piece(&pass, transfer, piece, requests);
        sent += requests.count;
        request_bytes += requests.bytes;
    }
    transfer->last_fetched_line = pass.last_fetched_line;
    transfer->traffic.request_bytes += request_bytes;
    transfer->traffic.hbm_read_bytes += pass.outcome.hbm_read_bytes;
    transfer->traffic.hbm_write_bytes += pass.outcome.hbm_write_bytes;
    if (plain->program->tensors.items[transfer->tensor].cache != CACHE_BYPASS) {
        plain->l2_traffic_bytes += request_bytes;
        transfer->traffic.writeback_bytes += pass.outcome.hbm_write_bytes;
    }
    return pass.outcome;
}

Outcome plain_prefetch(Plain *plain, const MemorySystem *memory, int64_t line, int64_t end_line,
                       int64_t cycle)
{
    const Chip *chip = &plain->program->chip;
    Pass pass = {plain, memory, chip, cycle, {0}, line - 1, NO_LINE, 0};
    for (int64_t sent = 0; line < end_line && sent < chip->dma.chunk_requests; line++) {
        if (holds(plain, line))
            continue;
        bring(&pass, line);
        fetch(&pass, line);
        sent++;
    }
    plain->l2_traffic_bytes += pass.outcome.hbm_read_bytes;
    return pass.outcome;
}
