// Loops, and the instances and groups that they cut a graph into.
#include "frontend/graph/builder_state.h"

enum { MAX_DEPTH = 64 };

uint32_t builder_instance(Builder *builder, bool computes)
{
    Graph *graph = builder->graph;
    if (builder->instance_ended && !computes)
        return (uint32_t)graph->instances.count;
    if (builder->instance_ended) {
        if (builder->in_group && builder->group_ended)
            builder->group_count++;
        VEC_PUSH(&graph->instances,
                 (Instance){
                     .after_submit = builder->submitted,
                     .group = builder->in_group ? builder->group_count - 1 : NO_INDEX,
                     .depth = builder->depth,
                 });
        builder->instance_ended = builder->group_ended = builder->submitted = false;
    }
    return (uint32_t)graph->instances.count - 1;
}

void builder_submit(Builder *builder)
{
    builder->submitted = builder->instance_ended = true;
}

static bool check_loop(Builder *builder, int64_t step, const LoopOptions *options)
{
    if (step == 0)
        return BUILDER_FAIL(builder, "loop: the step cannot be 0");
    for (size_t i = 0; i < MAX_UNROLL_FACTORS; i++)
        if (options->unroll[i] < 0)
            return BUILDER_FAIL(builder, "loop: unroll factor %" PRId64 " is negative",
                                options->unroll[i]);
    if (options->group < 0)
        return BUILDER_FAIL(builder, "loop: group is %" PRId64 ", but counts iterations",
                            options->group);
    if (options->depth < 0 || options->depth > MAX_DEPTH)
        return BUILDER_FAIL(builder, "loop: depth is %" PRId64 ", but must be from 0 to %d",
                            options->depth, MAX_DEPTH);
    return builder_ok(builder);
}

// Unsigned, since the distance between two int64 bounds may not fit one.
static uint64_t trip_count(int64_t from, int64_t to, int64_t step)
{
    if (step > 0 ? from >= to : from <= to)
        return 0;
    const uint64_t distance =
        step > 0 ? (uint64_t)to - (uint64_t)from : (uint64_t)from - (uint64_t)to;
    return (distance - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step) + 1;
}

Loop builder_loop(Builder *builder, int64_t from, int64_t to, int64_t step,
                  const LoopOptions *options)
{
    Loop loop = {
        .options = options ? *options : (LoopOptions){.group = 0}, .next = from, .step = step};
    if (check_loop(builder, step, &loop.options))
        loop.remaining = trip_count(from, to, step);
    return loop;
}

// The largest factor that the remaining iterations can fill.
static int64_t unroll_factor(const Loop *loop)
{
    int64_t best = 1;
    for (size_t i = 0; i < MAX_UNROLL_FACTORS; i++)
        if ((uint64_t)loop->options.unroll[i] <= loop->remaining)
            best = max_i64(best, loop->options.unroll[i]);
    return best;
}

static void enter_loop(Builder *builder, Loop *loop)
{
    loop->open = true;
    loop->outer_depth = builder->depth;
    loop->outer_in_group = builder->in_group;
    if (loop->options.sets_depth)
        builder->depth = (uint32_t)loop->options.depth;
    if (loop->options.group)
        builder->in_group = true;
}

// An instance lies in one group, so a group that ends in the middle of one runs on to its end.
static void start_instance(Builder *builder, Loop *loop)
{
    loop->left_in_instance = unroll_factor(loop);
    builder->instance_ended = true;
    if (loop->options.group && loop->left_in_group <= 0) {
        loop->left_in_group = loop->options.group;
        builder->group_ended = true;
    }
}

bool builder_loop_next(Builder *builder, Loop *loop, int64_t *index)
{
    if (loop->remaining == 0 || !builder_ok(builder)) {
        builder_loop_end(builder, loop);
        return false;
    }
    if (!loop->open)
        enter_loop(builder, loop);
    if (loop->left_in_instance == 0)
        start_instance(builder, loop);
    loop->left_in_instance--;
    loop->left_in_group--;
    *index = loop->next;
    if (--loop->remaining > 0)
        loop->next += loop->step;
    return true;
}

void builder_loop_end(Builder *builder, Loop *loop)
{
    if (loop->open) {
        builder->depth = loop->outer_depth;
        builder->in_group = loop->outer_in_group;
        builder->instance_ended = true;
        builder->group_ended |= loop->options.group != 0;
    }
    loop->open = false;
    loop->remaining = 0;
}
