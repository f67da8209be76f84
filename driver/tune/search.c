#include "driver/tune/search.h"

static size_t choices_bytes(const Search *search)
{
    return search->space.knobs.count * sizeof(uint32_t);
}

static uint32_t *best_choices(const Search *search)
{
    uint32_t *choices = MEM_NEW(uint32_t, search->space.knobs.count);
    for (size_t i = 0; i < search->space.knobs.count; i++)
        choices[i] = search->space.knobs.items[i].current;
    return choices;
}

static bool was_tried(const Search *search, const uint32_t *choices)
{
    return map_get(&search->tried, choices, choices_bytes(search)) != NO_INDEX;
}

// An attempt has a cell for every knob, even one that it leaves alone.
static void spell(const Search *search, const uint32_t *choices, Settings *cells)
{
    configs_cells(search->given, 0, cells);
    for (size_t i = 0; i < search->space.knobs.count; i++) {
        const Knob *knob = &search->space.knobs.items[i];
        const char *text = knob->candidates.items[choices[i]].text;
        if (text || !settings_find(cells, knob->name))
            settings_set(cells, knob->name, text ? text : "", NO_SITE);
    }
}

// Adds the configuration to the round unless it was tried. Takes over `choices`.
static bool propose(Search *search, uint32_t *choices, uint32_t knob)
{
    if (was_tried(search, choices)) {
        free(choices);
        return false;
    }
    *map_entry(&search->tried, choices, choices_bytes(search)) = 0;
    VEC_PUSH(&search->round, (Attempt){.choices = choices, .knob = knob});
    spell(search, choices, &VEC_LAST(&search->round).cells);
    return true;
}

static bool propose_favourites(Search *search)
{
    uint32_t *choices = best_choices(search);
    for (size_t i = 0; i < search->space.knobs.count; i++)
        choices[i] = knob_favourite(&search->space.knobs.items[i]);
    return propose(search, choices, NO_INDEX);
}

static void appraise(Search *search, uint32_t knob)
{
    IndexVec pending = {0};
    VEC_EACH (attempt, &search->round)
        if (attempt->knob == knob)
            VEC_PUSH(&pending, attempt->choices[knob]);
    knob_appraise(&search->space.knobs.items[knob], &pending);
    VEC_FREE(&pending);
}

static bool propose_most_promising(Search *search, int64_t round_size)
{
    uint32_t *choices = best_choices(search), best_knob = NO_INDEX, best_candidate = 0;
    double best_cycles = -1;
    for (uint32_t i = 0; i < search->space.knobs.count; i++) {
        const Knob *knob = &search->space.knobs.items[i];
        for (choices[i] = 0; choices[i] < knob->candidates.count; choices[i]++) {
            const Candidate *candidate = &knob->candidates.items[choices[i]];
            const double cycles = candidate->promise * knob->governed_cycles;
            if (cycles > best_cycles && !candidate->ruled_out && !was_tried(search, choices)) {
                best_cycles = cycles;
                best_knob = i;
                best_candidate = choices[i];
            }
        }
        choices[i] = knob->current;
    }
    if (best_knob != NO_INDEX)
        choices[best_knob] = best_candidate;
    if (!propose(search, choices, best_knob))
        return false;
    if ((int64_t)search->round.count < round_size)
        appraise(search, best_knob);
    return true;
}

// Once every single change has been tried, the space is small: go through the rest of it.
static bool propose_unexplored(Search *search)
{
    for (;;) {
        uint32_t *choices = best_choices(search);
        int64_t rest = search->next_unexplored++;
        for (size_t i = 0; i < search->space.knobs.count; i++) {
            const int64_t count = (int64_t)search->space.knobs.items[i].candidates.count;
            choices[i] = (uint32_t)(rest % count);
            rest /= count;
        }
        if (rest) {
            free(choices);
            return false;
        }
        if (propose(search, choices, NO_INDEX))
            return true;
    }
}

void propose_round(Search *search, int64_t size)
{
    for (uint32_t knob = 0; knob < search->space.knobs.count; knob++)
        appraise(search, knob);
    propose_favourites(search);
    while ((int64_t)search->round.count < size && propose_most_promising(search, size))
        ;
    const bool is_exhausted = search->round.count == 0;
    while (is_exhausted && (int64_t)search->round.count < size && propose_unexplored(search))
        ;
}

void propose_start(Search *search)
{
    propose(search, best_choices(search), NO_INDEX);
}

void propose_moves(Search *search, const Moves *moves)
{
    uint32_t *choices = best_choices(search);
    VEC_EACH (move, moves)
        choices[move->knob] = move->candidate;
    if (propose(search, choices, NO_INDEX))
        VEC_LAST(&search->round).is_suggested = true;
}

void search_note_best(Search *search)
{
    uint32_t *choices = best_choices(search);
    *map_entry(&search->tried, choices, choices_bytes(search)) = 0;
    free(choices);
}

void search_clear_round(Search *search)
{
    VEC_EACH (attempt, &search->round) {
        free(attempt->choices);
        settings_free(&attempt->cells);
    }
    VEC_FREE(&search->round);
}

void search_free(Search *search)
{
    search_space_free(&search->space);
    map_free(&search->tried);
}
