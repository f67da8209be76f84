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

typedef struct {
    int32_t misses, victims;
} Fills;

// Finds all the sets first, so that the host can fetch them at once.
ALWAYS_INLINE void find_homes(MemorySystem *memory, LineList lines)
{
    L2 l2 = memory->l2;
    Home *homes = memory->homes;
    for (int32_t i = 0; i < lines.count; i++) {
        homes[i] = l2_home(&l2, lines.first_line + lines.offsets[i]);
        l2_prefetch(homes[i]);
    }
    memory->l2.span = l2.span;
}

ALWAYS_INLINE Fills fill(MemorySystem *memory, int32_t count, Use use)
{
    const L2 l2 = memory->l2;
    Home *const homes = memory->homes;
    Meeting *const meetings = memory->meetings;
    Fills fills = {0};
    for (int32_t i = 0; i < count; i++, use += USE_STEP) {
        const Home home = {homes[i].set, homes[i].tag, 0};
        const Found found = l2_look_up(&l2, home);
        if (!found.hits) {
            const bool is_dirty = home.set->last_uses[found.way] & USE_DIRTY;
            meetings[i] = is_dirty ? MEETS_DIRTY : MEETS_CLEAN;
            fills.misses++;
            if (is_dirty)
                memory->victims[fills.victims++] = l2_line_in(&l2, home.set, found.way);
        }
        l2_use(&l2, home, found, use);
        homes[i].way = found.way;
    }
    return fills;
}

TARGET_AVX2 static Fills fill_avx2(MemorySystem *memory, int32_t count, Use first_use)
{
    return fill(memory, count, first_use);
}

int32_t fill_lines(MemorySystem *memory, LineList lines, Use first_use)
{
    find_homes(memory, lines);
    const Fills fills = memory->l2.has_avx2 ? fill_avx2(memory, lines.count, first_use)
                                            : fill(memory, lines.count, first_use);
    count_writebacks(memory, memory->victims, fills.victims);
    return fills.misses;
}
