#include "driver/sweep/profile/sampling.h"

#include <math.h>

enum {
    MAX_HELD = 256,          // The estimate of L2 forgets all older buffers.
    MAX_AUTO_OPERATORS = 12, // Only those with the most time are tried with `auto`.
};

// ---- An estimate of L2, by whole buffers

// The most recently used is last. `size_bytes` is what is left of each, and `writes` that it is
// dirty.
typedef VEC(BufferUse) Held;

static BufferUse take_held(Held *held, BufferId buffer)
{
    VEC_EACH (entry, held) {
        if (entry->buffer == buffer) {
            const BufferUse taken = *entry;
            memmove(entry, entry + 1, (size_t)(&VEC_LAST(held) - entry) * sizeof *entry);
            held->count--;
            return taken;
        }
    }
    return (BufferUse){0};
}

static void evict(Held *held, int64_t room_bytes)
{
    size_t first = held->count;
    while (first > 0 && room_bytes > 0 && held->count - first < MAX_HELD) {
        BufferUse *entry = &held->items[--first];
        entry->size_bytes = min_i64(entry->size_bytes, room_bytes);
        room_bytes -= entry->size_bytes;
    }
    held->count -= first;
    if (first)
        memmove(held->items, held->items + first, held->count * sizeof *held->items);
}

// Notes in `sample` how the op finds L2, and lets it pass.
static void meet_l2(Held *held, BufferUses uses, const Chip *chip, OpSample *sample)
{
    int64_t dirty_bytes = 0, used_bytes = 1, found_bytes = 0;
    VEC_EACH (entry, held)
        dirty_bytes += entry->writes ? entry->size_bytes : 0;
    VEC_EACH (use, &uses) {
        const BufferUse found = take_held(held, use->buffer);
        found_bytes += found.size_bytes;
        used_bytes += use->size_bytes;
        VEC_PUSH(held, (BufferUse){use->buffer, use->size_bytes, use->writes || found.writes});
    }
    evict(held, chip->l2_bytes);
    sample->found_quarters = (int32_t)lround(4 * (double)found_bytes / (double)used_bytes);
    sample->dirty_halves = (int32_t)lround(2 * (double)dirty_bytes / (double)chip->l2_bytes);
}

// ---- Sorting ops into samples

static int32_t distance(const OpSample *a, const OpSample *b)
{
    return 3 * abs(a->found_quarters - b->found_quarters) + abs(a->dirty_halves - b->dirty_halves);
}

static OpSample *find_or_add_sample(Sampling *sampling, OpSample wanted)
{
    uint32_t *first = &sampling->first_samples.items[wanted.operator_index];
    for (uint32_t i = *first; i < sampling->samples.count; i = sampling->samples.items[i].next)
        if (distance(&sampling->samples.items[i], &wanted) == 0)
            return &sampling->samples.items[i];
    wanted.next = *first;
    *first = (uint32_t)sampling->samples.count;
    VEC_PUSH(&sampling->samples, wanted);
    return &VEC_LAST(&sampling->samples);
}

static void sort_ops(Sampling *sampling, const Profile *profile, const Sharing *sharing,
                     const Chip *chip)
{
    Held held = {0};
    for (uint32_t index = 0; index < profile->ops.count; index++) {
        const ProfileOp *op = &profile->ops.items[index];
        OpSample wanted = {.operator_index = op->operator_index};
        if (sharing)
            meet_l2(&held, sharing_uses(sharing, index), chip, &wanted);
        if (op->position == NO_INDEX)
            continue;
        OpSample *sample = find_or_add_sample(sampling, wanted);
        VEC_PUSH(&sample->ops, index);
        sample->measured_us += op->duration_us;
    }
    VEC_FREE(&held);
}

// ---- Spending the budget

typedef struct {
    OpSample *sample;
    bool is_main;       // No other sample of its operator has more time.
    double measured_us; // A main sample has that of its whole operator.
} Candidate;

typedef VEC(Candidate) Candidates;

static int by_merit(const void *a, const void *b)
{
    const Candidate *first = a, *second = b;
    if (first->is_main != second->is_main)
        return first->is_main ? -1 : 1;
    if (first->measured_us != second->measured_us)
        return first->measured_us > second->measured_us ? -1 : 1;
    return (first->sample > second->sample) - (first->sample < second->sample);
}

static Candidates rank_samples(Sampling *sampling)
{
    Candidates candidates = {0};
    VEC_EACH (first, &sampling->first_samples) {
        size_t main = candidates.count;
        double total_us = 0;
        for (uint32_t i = *first; i != NO_INDEX; i = sampling->samples.items[i].next) {
            OpSample *sample = &sampling->samples.items[i];
            VEC_PUSH(&candidates, (Candidate){sample, .measured_us = sample->measured_us});
            total_us += sample->measured_us;
            if (sample->measured_us > candidates.items[main].measured_us)
                main = candidates.count - 1;
        }
        if (*first != NO_INDEX)
            candidates.items[main] = (Candidate){candidates.items[main].sample, true, total_us};
    }
    VEC_SORT(&candidates, by_merit);
    return candidates;
}

// The first sample is taken whatever it costs, and then leaves half the budget at least.
static bool afford(const OpSample *sample, int64_t budget, double *spent)
{
    double cost = 1 + floor(sample->measured_us / (double)sample->ops.count / BUDGET_UNIT_US);
    if (*spent == 0)
        cost = fmin(cost, ceil((double)budget / 2));
    if (*spent + cost > (double)budget)
        return false;
    *spent += cost;
    return true;
}

// Every operator gets one sample before any gets a second.
static void choose_measured(const Candidates *candidates, int64_t budget)
{
    double spent = 0;
    VEC_EACH (candidate, candidates)
        candidate->sample->chosen[ATTEMPT_MEASURED] = afford(candidate->sample, budget, &spent);
}

// An operator is tried on all of its chosen samples, so that the two times compare.
static void choose_auto(Sampling *sampling, const Candidates *candidates)
{
    size_t tried = 0;
    VEC_EACH (candidate, candidates) {
        if (!candidate->is_main || !candidate->sample->chosen[ATTEMPT_MEASURED] ||
            tried++ >= MAX_AUTO_OPERATORS)
            continue;
        OpSample *samples = sampling->samples.items;
        for (uint32_t i = sampling->first_samples.items[candidate->sample->operator_index];
             i != NO_INDEX; i = samples[i].next)
            samples[i].chosen[ATTEMPT_AUTO] = samples[i].chosen[ATTEMPT_MEASURED];
    }
}

static uint32_t nearest_chosen(const Sampling *sampling, const OpSample *sample)
{
    const OpSample *samples = sampling->samples.items;
    uint32_t nearest = NO_INDEX;
    for (uint32_t i = sampling->first_samples.items[sample->operator_index]; i != NO_INDEX;
         i = samples[i].next)
        if (samples[i].chosen[ATTEMPT_MEASURED] &&
            (nearest == NO_INDEX ||
             distance(&samples[i], sample) < distance(&samples[nearest], sample)))
            nearest = i;
    return nearest;
}

static void fill_with_no_index(IndexVec *indices, size_t count)
{
    VEC_OF_ZEROS(indices, count);
    for (size_t i = 0; i < count; i++)
        indices->items[i] = NO_INDEX;
}

Sampling sampling_choose(const Profile *profile, const Sharing *sharing, const Chip *chip,
                         int64_t budget)
{
    Sampling sampling = {0};
    fill_with_no_index(&sampling.first_samples, profile->operators.count);
    fill_with_no_index(&sampling.stand_ins, profile->ops.count);
    sort_ops(&sampling, profile, sharing, chip);
    Candidates candidates = rank_samples(&sampling);
    choose_measured(&candidates, budget);
    choose_auto(&sampling, &candidates);
    VEC_FREE(&candidates);
    VEC_EACH (sample, &sampling.samples) {
        const uint32_t stand_in = nearest_chosen(&sampling, sample);
        VEC_EACH (op, &sample->ops)
            sampling.stand_ins.items[*op] = stand_in;
    }
    return sampling;
}

void sampling_free(Sampling *sampling)
{
    VEC_EACH (sample, &sampling->samples)
        VEC_FREE(&sample->ops);
    VEC_FREE(&sampling->samples);
    VEC_FREE(&sampling->first_samples);
    VEC_FREE(&sampling->stand_ins);
}
