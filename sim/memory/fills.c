#include "sim/memory/fills.h"

static bool span_has_line(const TensorSpan *span, int64_t line)
{
    return span->first_line <= line && line < span->end_line;
}

// Returns the last tensor that starts no later than the line, or else the first.
static const TensorSpan *nearest_owner(const MemorySystem *memory, int64_t line)
{
    const TensorSpan *owner = memory->owners.items;
    for (size_t count = memory->owners.count; count > 1; count -= count / 2)
        owner += owner[count / 2].first_line <= line ? count / 2 : 0;
    return owner;
}

static void count_writebacks(MemorySystem *memory, const int64_t *lines, int32_t count)
{
    const int64_t line_bytes = memory->chip->l2.line_bytes;
    const TensorSpan *owner = memory->owners.items;
    for (const int64_t *line = lines; line < lines + count; line++) {
        if (!span_has_line(owner, *line))
            owner = nearest_owner(memory, *line);
        if (span_has_line(owner, *line)) {
            memory->stats.by_tensor.items[owner->tensor].hbm_write_bytes += line_bytes;
            memory->stats.by_tensor.items[owner->tensor].writeback_bytes += line_bytes;
        } else {
            memory->stats.inherited_writeback_bytes += line_bytes;
        }
    }
}

// Takes a way that has a banded line out of doubt, and returns the way that it should be.
__attribute__((noinline)) static Found look_past_bands(MemorySystem *memory, Home home,
                                                       int64_t line)
{
    Bands *bands = &memory->bands;
    const LineState state = *line_table_at(&memory->lines, line);
    if (state & LINE_BANDED)
        bands_dissolve(bands, band_of(bands, state));
    for (;;) {
        const Found found = l2_look_up(&memory->l2, home);
        if (!(home.set->last_uses[found.way] & USE_BANDED))
            return found;
        bands_expose(bands, home.set, found.way);
    }
}

// Returns how many dirty victims it has listed.
ALWAYS_INLINE int32_t fill(MemorySystem *memory, LineList lines, Use use)
{
    L2 l2 = memory->l2;
    Home *homes = memory->homes;
    bool *hits = memory->hits, *writebacks = memory->writebacks;
    for (int32_t i = 0; i < lines.count; i++) {
        homes[i] = l2_home(&l2, lines.first_line + lines.offsets[i]);
        l2_prefetch(homes[i]);
    }
    memory->l2.span = l2.span;

    int32_t victim_count = 0;
    for (int32_t i = 0; i < lines.count; i++, use += USE_STEP) {
        const Home home = homes[i];
        Found found = l2_look_up(&l2, home);
        if (__builtin_expect(home.set->last_uses[found.way] & USE_BANDED, false))
            found = look_past_bands(memory, home, lines.first_line + lines.offsets[i]);
        const bool writes_back = !found.hits && home.set->last_uses[found.way] & USE_DIRTY;
        if (writes_back)
            memory->victims[victim_count++] = l2_line_in(&l2, home.set, found.way);
        l2_use(home, found, use);
        hits[i] = found.hits;
        writebacks[i] = writes_back;
    }
    return victim_count;
}

TARGET_AVX2 static int32_t fill_avx2(MemorySystem *memory, LineList lines, Use first_use)
{
    return fill(memory, lines, first_use);
}

void fill_lines(MemorySystem *memory, LineList lines, Use first_use)
{
    const int32_t victim_count =
        memory->l2.has_avx2 ? fill_avx2(memory, lines, first_use) : fill(memory, lines, first_use);
    count_writebacks(memory, memory->victims, victim_count);
}
