#include "sim/values/rows.h"

#include "base/arith.h"

// Returns a number that orders keys as the hardware does, by sign and magnitude. The key is in the
// low bits of the record.
static int32_t key_order(uint64_t record, int64_t key_bytes)
{
    const uint32_t sign = 1U << (8 * key_bytes - 1);
    const int32_t magnitude = (int32_t)(record & (sign - 1));
    return record & sign ? -magnitude : magnitude;
}

static uint64_t load_bits(const uint8_t *element, int64_t bytes)
{
    uint16_t half = 0;
    uint32_t word = 0;
    if (bytes == sizeof half)
        memcpy(&half, element, sizeof half);
    else
        memcpy(&word, element, sizeof word);
    return half | word;
}

// Each record goes to the place that counts those which beat it.
static void sort_run(const uint64_t *records, int32_t count, int64_t key_bytes, uint8_t *out)
{
    int32_t orders[SORT_RUN_RECORDS];
    for (int32_t i = 0; i < SORT_RUN_RECORDS; i++)
        orders[i] = i < count ? key_order(records[i], key_bytes) : INT32_MIN;
    for (int32_t i = 0; i < count; i++) {
        int32_t place = 0;
        for (int32_t other = 0; other < SORT_RUN_RECORDS; other++)
            place += orders[other] > orders[i] - (other < i);
        memcpy(out + (int64_t)place * RECORD_BYTES, &records[i], RECORD_BYTES);
    }
}

void sort_runs_of_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const int64_t key_bytes = bound->src[0].element_bytes;
    const uint8_t *keys = view_at(&bound->src[0], plane, row, 0);
    const uint8_t *payloads = view_at(&bound->src[1], plane, row, 0);
    uint8_t *out = view_at(&bound->dst, plane, row, 0);
    for (int64_t first = 0; first < bound->extent.cols; first += SORT_RUN_RECORDS) {
        const int32_t count = (int32_t)min_i64(SORT_RUN_RECORDS, bound->extent.cols - first);
        uint64_t records[SORT_RUN_RECORDS];
        for (int64_t i = 0; i < count; i++)
            records[i] = load_bits(keys + (first + i) * key_bytes, key_bytes) |
                         load_bits(payloads + (first + i) * 4, 4) << 32;
        sort_run(records, count, key_bytes, out + first * RECORD_BYTES);
    }
}

// Returns the claim of a run's next record to go first. Its low bits favour the earlier run, and
// tell which run it is.
static int64_t claim_of(const uint8_t *next, const uint8_t *end, int64_t key_bytes, int64_t run)
{
    if (next == end)
        return INT64_MIN;
    uint64_t record = 0;
    memcpy(&record, next, RECORD_BYTES);
    return (int64_t)key_order(record, key_bytes) * MERGE_WAYS + (MERGE_WAYS - 1 - run);
}

// It always takes the best of the runs' next records, so unsorted runs have one result too.
static void merge_runs(const uint8_t *runs, int64_t run_bytes, int64_t total_bytes,
                       int64_t key_bytes, uint8_t *out)
{
    const uint8_t *next[MERGE_WAYS], *end[MERGE_WAYS];
    int64_t claims[MERGE_WAYS];
    for (int64_t run = 0; run < MERGE_WAYS; run++) {
        next[run] = runs + min_i64(run * run_bytes, total_bytes);
        end[run] = runs + min_i64((run + 1) * run_bytes, total_bytes);
        claims[run] = claim_of(next[run], end[run], key_bytes, run);
    }
    for (int64_t done = 0; done < total_bytes; done += RECORD_BYTES) {
        const int64_t best = max_i64(max_i64(claims[0], claims[1]), max_i64(claims[2], claims[3]));
        const int64_t run = MERGE_WAYS - 1 - (best & (MERGE_WAYS - 1));
        memcpy(out + done, next[run], RECORD_BYTES);
        next[run] += RECORD_BYTES;
        claims[run] = claim_of(next[run], end[run], key_bytes, run);
    }
}

void merge_runs_of_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const int64_t key_bytes = bound->dst.element_bytes, row_bytes = bound->extent.cols * key_bytes;
    const int64_t run_bytes = view_integer(&bound->src[1], 0, 0, 0) * RECORD_BYTES;
    const uint8_t *runs = view_at(&bound->src[0], plane, row, 0);
    uint8_t *out = view_at(&bound->dst, plane, row, 0);
    for (int64_t done = 0; done < row_bytes; done += MERGE_WAYS * run_bytes)
        merge_runs(runs + done, run_bytes, min_i64(MERGE_WAYS * run_bytes, row_bytes - done),
                   key_bytes, out + done);
}

void compact_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const int64_t size = bound->dst.element_bytes, step = view_integer(&bound->src[2], 0, 0, 0);
    const uint8_t *from = view_at(&bound->src[0], plane, row, 0);
    uint8_t *out = view_at(&bound->dst, plane, row, 0);
    for (int64_t col = view_integer(&bound->src[1], 0, 0, 0); col < bound->extent.cols;
         col += step, out += size) {
        if (size == 2)
            memcpy(out, from + col * 2, 2);
        else
            memcpy(out, from + col * 4, 4);
    }
}

void find_extreme_in_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const View *source = &bound->src[0];
    const int64_t size = source->element_bytes, sign = bound->instr->op == OP_VARGMAX ? 1 : -1;
    const int64_t infinity = key_order(source->dtype == DTYPE_FP16 ? 0x7C00 : 0x7F800000, size);
    const uint8_t *element = view_at(source, plane, row, 0);
    int32_t place = 0;
    int64_t best = INT64_MIN;
    for (int32_t col = 0; col < bound->extent.cols; col++, element += source->strip_bytes) {
        const int64_t order = key_order(load_bits(element, size), size);
        const int64_t claim = llabs(order) > infinity ? INT64_MAX : sign * order;
        place = claim > best ? col : place;
        best = max_i64(best, claim);
    }
    memcpy(view_at(&bound->dst, plane, row, 0), &place, sizeof place);
}

static uint32_t combine(const Instr *scan, uint32_t earlier, uint32_t later)
{
    const bool adds = scan->op == OP_SCUMSUM;
    if (scan->dst.dtype == DTYPE_INT32)
        return adds ? earlier + later : earlier * later;
    const float a = float_from_bits(earlier), b = float_from_bits(later);
    return float_bits(float_canonical(adds ? a + b : a * b));
}

// Going from the end, a pass reads only elements that it has not changed yet.
void scan_row(const BoundInstr *bound, int64_t plane, int64_t row)
{
    const int64_t cols = bound->extent.cols;
    uint8_t *out = view_at(&bound->dst, plane, row, 0);
    for (int64_t col = 0; col < cols; col++)
        memmove(out + col * 4, view_at(&bound->src[0], plane, row, col), 4);
    for (int64_t distance = 1; distance < cols; distance *= 2) {
        for (int64_t col = cols - 1; col >= distance; col--) {
            const uint32_t bits =
                combine(bound->instr, (uint32_t)load_bits(out + (col - distance) * 4, 4),
                        (uint32_t)load_bits(out + col * 4, 4));
            memcpy(out + col * 4, &bits, sizeof bits);
        }
    }
}
