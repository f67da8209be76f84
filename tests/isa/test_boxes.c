// Boxes and histories against arrays with an entry for every byte.
#include "isa/analysis/history.h"
#include "tests/isa/dice.h"

#include <criterion/criterion.h>

enum { SPAN = 2048 };

// Counts the visits to each byte. The box need not be normalised.
static void paint(const Box *box, int32_t dim, int64_t offset, uint8_t *visits)
{
    for (int64_t i = 0; dim == box->dims && i < box->run_bytes; i++)
        visits[offset + i] += visits[offset + i] < 2;
    for (int64_t i = 0; dim < box->dims && i < box->count[dim]; i++)
        paint(box, dim + 1, offset + i * box->stride_bytes[dim], visits);
}

static Box random_box(uint64_t *seed)
{
    static const int64_t strides[] = {0, 3, 7, 8, 12, 16, 16, 16, 40, 64, 64, 100};
    Box box = {.offset_bytes = roll(seed, 0, 200),
               .run_bytes = roll(seed, 1, roll(seed, 0, 5) ? 8 : 150),
               .dims = (int32_t)roll(seed, 0, 3)};
    for (int32_t d = 0; d < box.dims; d++) {
        box.count[d] = roll(seed, 1, 5);
        box.stride_bytes[d] = strides[roll(seed, 0, COUNT_OF(strides) - 1)];
    }
    return box;
}

Test(box, agrees_with_painting_its_bytes)
{
    uint64_t seed = 1;
    int overlapping = 0, apart_but_interleaved = 0;
    for (int trial = 0; trial < trial_count(4000); trial++) {
        Box a = random_box(&seed), b = random_box(&seed);
        uint8_t raw[SPAN] = {0}, in_a[SPAN] = {0}, in_b[SPAN] = {0};
        paint(&a, 0, a.offset_bytes, raw);
        box_normalise(&a);
        box_normalise(&b);
        paint(&a, 0, a.offset_bytes, in_a);
        paint(&b, 0, b.offset_bytes, in_b);
        bool same = true, shared = false, twice = false;
        int64_t end = 0, bytes = 0;
        for (int64_t i = 0; i < SPAN; i++) {
            same &= !raw[i] == !in_a[i];
            shared |= in_a[i] && in_b[i];
            twice |= in_a[i] > 1;
            bytes += in_a[i];
            end = in_a[i] ? i + 1 : end;
        }
        if (!same || boxes_overlap(&a, &b) != shared || box_overlaps_itself(&a) != twice ||
            box_end_bytes(&a) != end || (!twice && box_bytes(&a) != bytes))
            cr_assert_fail("trial %d", trial);
        overlapping += shared;
        apart_but_interleaved += !shared && a.offset_bytes < b.offset_bytes && b.offset_bytes < end;
    }
    cr_assert(overlapping > 200 && apart_but_interleaved > 200);
}

Test(box, neighbouring_column_tiles_of_a_huge_matrix_are_apart)
{
    const Box left = {.run_bytes = 512, .dims = 1, .count = {1 << 20}, .stride_bytes = {1 << 30}};
    Box right = left;
    right.offset_bytes = 512;
    cr_assert_not(boxes_overlap(&left, &right));
    right.offset_bytes = 511;
    cr_assert(boxes_overlap(&left, &right));
}

Test(box, of_an_nz_operand_leaves_out_the_padding)
{
    const Instr move = {
        .op = OP_MOVE,
        .extent = {1, 5, 40},
        .dst = {.address = 64, .stride_bytes = {0, 32, 512}, .space = SPACE_L1, .nz = true}};
    Box boxes[2];
    cr_assert_eq(operand_boxes(&move, &move.dst, boxes), 2);
    uint8_t visits[SPAN] = {0};
    paint(&boxes[0], 0, boxes[0].offset_bytes, visits);
    paint(&boxes[1], 0, boxes[1].offset_bytes, visits);
    for (int64_t at = 0; at < SPAN - 64; at++) {
        const int64_t row = at % 512 / 32, col = at / 512 * 16 + at % 32 / 2;
        if (visits[64 + at] != (row < 5 && col < 40))
            cr_assert_fail("byte %d", (int)at);
    }
}

// Sets of accesses, one bit each.
typedef struct {
    uint64_t writer, batch, batch_before, newest;
    AccessKind batch_kind;
} ByteHistory;

static uint64_t step_byte(ByteHistory *byte, AccessKind kind, uint64_t access)
{
    const bool joins = byte->batch && byte->batch_kind == kind;
    const uint64_t met = byte->writer | (joins ? byte->batch_before : byte->batch) |
                         (joins && kind != ACCESS_READ ? byte->newest : 0);
    if (kind == ACCESS_WRITE)
        *byte = (ByteHistory){.writer = access};
    else if (joins)
        *byte = (ByteHistory){byte->writer, byte->batch | access, byte->batch_before, access, kind};
    else
        *byte = (ByteHistory){byte->writer, access, byte->batch, access, kind};
    return met;
}

static void check_history(uint64_t *seed, int64_t pitch)
{
    History *history = history_new(&(PitchVote){.stride_bytes = pitch});
    ByteHistory *bytes = MEM_NEW(ByteHistory, SPAN);
    bool written[SPAN] = {false};
    Encounters met = {0};
    for (uint32_t id = 0; id < 64; id++) {
        Box box = random_box(seed);
        box_normalise(&box);
        if (box_overlaps_itself(&box))
            continue;
        if (roll(seed, 0, 15) == 0) {
            history_end_window(history);
            for (size_t i = 0; i < SPAN; i++)
                bytes[i] = (ByteHistory){0};
        }
        const AccessKind kind = (AccessKind)roll(seed, ACCESS_READ, ACCESS_SCATTER);
        uint8_t touched[SPAN] = {0};
        paint(&box, 0, box.offset_bytes, touched);
        uint64_t expected = 0, found = 0;
        bool unwritten = false, placed = true;
        for (size_t i = 0; i < SPAN; i++)
            if (touched[i]) {
                unwritten |= !written[i];
                written[i] |= kind == ACCESS_WRITE;
                expected |= step_byte(&bytes[i], kind, UINT64_C(1) << id);
            }
        history_access(history, &box, (TaskAccess){.task = id, .kind = kind}, true, &met);
        VEC_EACH (clash, &met.clashes) {
            found |= UINT64_C(1) << clash->earlier.task;
            placed &= touched[clash->offset_bytes];
        }
        if (found != expected || met.met_unwritten != unwritten || !placed)
            cr_assert_fail("pitch %d, access %u", (int)pitch, id);
    }
    VEC_FREE(&met.clashes);
    free(bytes);
    history_free(history);
}

Test(history, is_exact_at_any_pitch)
{
    uint64_t seed = 2;
    const int64_t pitches[] = {1, 2, 7, 16, 64, 5000};
    for (int trial = 0; trial < trial_count(240); trial++)
        check_history(&seed, pitches[trial % COUNT_OF(pitches)]);
}
