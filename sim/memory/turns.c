// Each loop works on a copy of the visit and of the figures, which the compiler can keep in
// registers.
#include "sim/memory/turns.h"

typedef struct {
    int64_t line_bytes, same_line_cycles, short_write_cycles, miss_cycles;
    int64_t hbm_start_cycle; // HBM has served its backlog by then.
} Figures;

ALWAYS_INLINE Figures figures_of(const Visit *visit)
{
    const MemorySystem *memory = visit->memory;
    const Chip *chip = memory->chip;
    return (Figures){chip->l2.line_bytes, chip->l2.same_line_cycles, chip->l2.short_write_cycles,
                     memory->miss_cycles, max_i64(visit->cycle, (int64_t)memory->hbm_free_cycle)};
}

// Returns the state of a line that has just displaced another.
ALWAYS_INLINE LineState enter(Visit *visit, Figures figures, LineState state, Meeting meeting)
{
    if (meeting == MEETS_DIRTY)
        visit->outcome.hbm_write_bytes += figures.line_bytes;
    return (state & LINE_SECTORS_MASK) | LINE_PRESENT;
}

// Returns when the line arrives: once HBM has served its backlog and this chunk so far.
ALWAYS_INLINE int64_t fetch(Visit *visit, Figures figures, int64_t line)
{
    visit->outcome.hbm_read_bytes += figures.line_bytes;
    visit->outcome.hbm_jumps += is_jump(visit->last_fetched_line, line);
    visit->last_fetched_line = line;
    return figures.hbm_start_cycle + figures.miss_cycles +
           (int64_t)hbm_service_cycles(visit->memory, &visit->outcome);
}

// Returns the state that a reader leaves behind, who has waited so long.
ALWAYS_INLINE LineState take_turn(const Visit *visit, Figures figures, LineState state,
                                  int64_t wait_cycles)
{
    return line_with_cycle(wait_cycles ? state : state & ~LINE_FETCHING,
                           visit->cycle + wait_cycles + figures.same_line_cycles);
}

ALWAYS_INLINE void count_wait(Outcome *outcome, Figures figures, LineState state, LinePart part,
                              int64_t wait_cycles)
{
    if (state & LINE_FETCHING) {
        outcome->fetch_wait_sum += part.requests * min_i64(wait_cycles, figures.miss_cycles);
        outcome->longest_fetch_wait = max_i64(outcome->longest_fetch_wait, wait_cycles);
    } else {
        outcome->line_wait_sum += part.requests * wait_cycles;
    }
}

// L2 must read a block to change part of it, so each such burst takes a turn of its own at the
// line.
ALWAYS_INLINE LineState write_part(Visit *visit, Figures figures, LineState state, LinePart part)
{
    state = line_with_sectors(state, part.sectors) & ~LINE_READ;
    if (__builtin_expect(part.bytes >= BLOCK_BYTES || figures.short_write_cycles == 0, true))
        return state;
    const int64_t turn_cycle = max_i64(line_cycle(state), visit->cycle);
    visit->outcome.longest_write_wait =
        max_i64(visit->outcome.longest_write_wait, turn_cycle - visit->cycle);
    return line_with_cycle(state, turn_cycle + figures.short_write_cycles);
}

ALWAYS_INLINE void read_any(Visit *visit, bool adds)
{
    Visit copy = *visit;
    const Figures figures = figures_of(&copy);
    const Chunk chunk = *copy.chunk;
    LineState *const *states = copy.memory->states;
    const Meeting *meetings = copy.memory->meetings;
    int64_t wait_cycles = 0;
    for (int32_t i = 0; i < chunk.lines.count; i++) {
        const LinePart part = chunk.parts[i];
        LineState state = *states[i];
        if (meetings[i] != MEETS_LINE) {
            state = enter(&copy, figures, state, meetings[i]) | LINE_FETCHING;
            wait_cycles =
                fetch(&copy, figures, copy.first_line + chunk.lines.offsets[i]) - copy.cycle;
            state = take_turn(&copy, figures, state, wait_cycles);
            copy.outcome.fetch_wait_sum += part.requests * figures.miss_cycles;
            copy.missed_bytes += part.bytes;
        } else {
            if (i == 0 || states[i] != states[i - 1]) { // Short rows of one line share a turn.
                wait_cycles = max_i64(0, line_cycle(state) - copy.cycle);
                state = take_turn(&copy, figures, state, wait_cycles);
            }
            if (wait_cycles)
                count_wait(&copy.outcome, figures, state, part, wait_cycles);
        }
        *states[i] = adds ? write_part(&copy, figures, state, part)
                          : line_with_sectors(state, part.sectors) | LINE_READ;
    }
    *visit = copy;
}

void turns_read(Visit *visit)
{
    read_any(visit, false);
}

void turns_add_atomically(Visit *visit)
{
    read_any(visit, true);
}

void turns_write(Visit *visit)
{
    Visit copy = *visit;
    const Figures figures = figures_of(&copy);
    const Chunk chunk = *copy.chunk;
    LineState *const *states = copy.memory->states;
    const Meeting *meetings = copy.memory->meetings;
    for (int32_t i = 0; i < chunk.lines.count; i++) {
        const LineState state =
            meetings[i] == MEETS_LINE ? *states[i] : enter(&copy, figures, *states[i], meetings[i]);
        *states[i] = write_part(&copy, figures, state, chunk.parts[i]);
    }
    *visit = copy;
}

void turns_read_free(Visit *visit)
{
    const LineState turn = take_turn(visit, figures_of(visit), LINE_READ, 0);
    const Chunk chunk = *visit->chunk;
    LineState *const *states = visit->memory->states;
    for (int32_t i = 0; i < chunk.lines.count; i++)
        *states[i] = line_with_sectors(*states[i] & (LINE_SECTORS_MASK | LINE_PRESENT),
                                       chunk.parts[i].sectors) |
                     turn;
}

void turns_read_absent(Visit *visit)
{
    Visit copy = *visit;
    const Figures figures = figures_of(&copy);
    const Chunk chunk = *copy.chunk;
    LineState *const *states = copy.memory->states;
    const Meeting *meetings = copy.memory->meetings;
    for (int32_t i = 0; i < chunk.lines.count; i++) {
        const LineState state = enter(&copy, figures, *states[i], meetings[i]);
        const int64_t cycle = fetch(&copy, figures, copy.first_line + chunk.lines.offsets[i]);
        *states[i] =
            take_turn(&copy, figures,
                      line_with_sectors(state, chunk.parts[i].sectors) | LINE_FETCHING | LINE_READ,
                      cycle - copy.cycle);
    }
    copy.outcome.fetch_wait_sum = chunk.requests * figures.miss_cycles;
    copy.missed_bytes = chunk.bytes;
    *visit = copy;
}

bool turns_read_arriving(Visit *visit, LineState *turns)
{
    Visit copy = *visit;
    const Figures figures = figures_of(&copy);
    const Chunk chunk = *copy.chunk;
    for (int32_t i = 0; i < chunk.lines.count; i++) {
        LineState turn = turns[i];
        const int64_t wait_cycles = arriving_cycle(turn) - copy.cycle;
        if (wait_cycles > 0)
            count_wait(&copy.outcome, figures, turn, chunk.parts[i], wait_cycles);
        else
            turn = (uint64_t)copy.cycle;
        turns[i] = turn + (uint64_t)figures.same_line_cycles;
    }
    visit->outcome = copy.outcome;
    return copy.outcome.longest_fetch_wait > 0 || copy.outcome.line_wait_sum > 0;
}

void turns_prefetch(Visit *visit, int64_t line, LineState *state, Meeting meeting)
{
    const Figures figures = figures_of(visit);
    const LineState entered = enter(visit, figures, *state, meeting);
    *state = line_with_cycle(entered, fetch(visit, figures, line)) | LINE_FETCHING;
}
