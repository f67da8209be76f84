#include "frontend/graph/rules/loops.h"

#include "base/name_listing.h"
#include "frontend/graph/rules/pypto.h"
#include "frontend/graph/rules/sticky.h"

#include <assert.h>

enum { MAX_DEPTH = 64 };

uint32_t builder_instance(Builder *builder, bool computes)
{
    Graph *graph = builder->graph;
    if (builder->instance_ended && !computes)
        return (uint32_t)graph->instances.count;
    if (builder->instance_ended) {
        if (builder->in_group && builder->group_ended)
            builder->group_count++;
        const OpenLoop *loop = builder->loops.count ? &VEC_LAST(&builder->loops) : &(OpenLoop){0};
        VEC_PUSH(&graph->instances,
                 (Instance){
                     .after_submit = builder->submitted,
                     .group = builder->in_group ? builder->group_count - 1 : NO_INDEX,
                     .depth = builder->depth,
                     .drains = builder->drain_count,
                     .loop = loop->serial,
                     .iterations = loop->in_instance,
                     .loop_place = loop->place,
                     .parallel_iteration = builder->in_parallel ? builder->parallel_count : 0,
                 });
        builder->instance_ended = builder->group_ended = builder->submitted = false;
    }
    return (uint32_t)graph->instances.count - 1;
}

Results rule_submit(Builder *builder, const Call *call)
{
    (void)call;
    builder->submitted = builder->instance_ended = true;
    return NO_RESULTS;
}

static bool read_options(Builder *builder, const Call *call, OpenLoop *loop)
{
    const Arg *unroll = call_arg(call, "unroll");
    for (size_t i = 0; unroll->type != ARG_NONE && i < unroll->integers.count; i++) {
        loop->unroll[i] = unroll->integers.items[i];
        if (loop->unroll[i] < 1)
            return BUILDER_FAIL(builder, "loop: each unroll factor must be 1 or more, not %" PRId64,
                                loop->unroll[i]);
    }
    loop->group = call_integer(call, "group", 0);
    if (call_integer(call, "group", 1) < 1)
        return BUILDER_FAIL(builder, "loop: group must be 1 or more, not %" PRId64, loop->group);
    loop->depth = call_integer(call, "depth", -1);
    if (call_integer(call, "depth", 0) < 0 || loop->depth > MAX_DEPTH)
        return BUILDER_FAIL(builder, "loop: depth is %" PRId64 ", but must be from 0 to %d",
                            loop->depth, MAX_DEPTH);
    loop->drains = call_flag(call, "drain");
    loop->is_parallel = call_flag(call, "parallel");
    return loop->step != 0 || BUILDER_FAIL(builder, "loop: the step cannot be 0");
}

// The count is unsigned, since the distance between two int64 bounds may not fit one.
static uint64_t trip_count(int64_t from, int64_t to, int64_t step)
{
    assert(step != 0);
    if (step > 0 ? from >= to : from <= to)
        return 0;
    const uint64_t distance =
        step > 0 ? (uint64_t)to - (uint64_t)from : (uint64_t)from - (uint64_t)to;
    return (distance - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step) + 1;
}

static bool has_loop_at(const Builder *builder, const char *place)
{
    VEC_EACH (known, &builder->loop_places)
        if (text_equal(*known, place))
            return true;
    return false;
}

// A PyPTO loop that states no factor is a `loop_unroll`, whose body sees the factor, so that no
// setting could stand for an edit of it.
static void obey_settings(Builder *builder, const Call *call, OpenLoop *loop)
{
    const bool is_pypto = builder->pypto.is_followed;
    if (!builder->site.file || (is_pypto && call_arg(call, "unroll")->type == ARG_NONE))
        return;
    loop->place = builder_place(builder, builder->site);
    if (!has_loop_at(builder, loop->place))
        VEC_PUSH(&builder->loop_places, loop->place);
    if (is_pypto)
        note_pypto_loop(builder, loop->place);
    VEC_EACH (override, &builder->overrides) {
        if (override->kind == OVERRIDE_UNROLL && text_equal(override->target, loop->place)) {
            memset(loop->unroll, 0, sizeof loop->unroll);
            loop->unroll[0] = override->unroll;
        }
    }
}

bool builder_check_loops(Builder *builder)
{
    VEC_EACH (override, &builder->overrides) {
        if (override->kind != OVERRIDE_UNROLL || has_loop_at(builder, override->target))
            continue;
        diag_invalid(builder->diag, override->setting->origin,
                     "%s: kernel '%s' has no loop at '%s'", override->setting->name,
                     builder->graph->name, override->target);
        NameListing places = {0};
        VEC_EACH (place, &builder->loop_places)
            listing_add(&places, *place);
        return listing_append(&places, "; its loops are at ", builder->diag);
    }
    return true;
}

Results rule_loop(Builder *builder, const Call *call)
{
    OpenLoop loop = {.serial = ++builder->loop_count,
                     .next = call_integer(call, "from", 0),
                     .step = call_integer(call, "step", 1)};
    if (!read_options(builder, call, &loop))
        return NO_RESULTS;
    obey_settings(builder, call, &loop);
    loop.remaining = trip_count(loop.next, call_integer(call, "to", 0), loop.step);
    VEC_PUSH(&builder->loops, loop);
    return integer_result(loop.serial);
}

// Gives NULL for a loop that has ended.
static OpenLoop *find_loop(Builder *builder, const Call *call)
{
    const int64_t serial = call_integer(call, "loop", 0);
    if (serial < 1 || serial > builder->loop_count)
        BUILDER_FAIL(builder, "%s: %" PRId64 " is not a loop of this graph", call->op->name,
                     serial);
    size_t count = builder->loops.count;
    while (count > 0 && builder->loops.items[count - 1].serial > serial)
        count--;
    OpenLoop *loop = count ? &builder->loops.items[count - 1] : NULL;
    return loop && loop->serial == serial ? loop : NULL;
}

// Gives the largest factor that the remaining iterations can fill.
static int64_t unroll_factor(const OpenLoop *loop)
{
    int64_t best = 1;
    for (size_t i = 0; i < MAX_LIST_INTEGERS; i++)
        if ((uint64_t)loop->unroll[i] <= loop->remaining)
            best = max_i64(best, loop->unroll[i]);
    return best;
}

static void enter_loop(Builder *builder, OpenLoop *loop)
{
    loop->has_started = true;
    loop->nesting = builder->iteration.count;
    loop->outer_depth = builder->depth;
    loop->outer_in_group = builder->in_group;
    if (loop->depth >= 0)
        builder->depth = (uint32_t)loop->depth;
    if (loop->group)
        builder->in_group = true;
    // Of nested parallel loops, only the outermost counts.
    loop->is_parallel &= !builder->in_parallel;
    builder->in_parallel |= loop->is_parallel;
}

// An instance lies in one group, so a group that ends in the middle of one runs on to its end.
static void start_instance(Builder *builder, OpenLoop *loop)
{
    loop->left_in_instance = loop->in_instance = unroll_factor(loop);
    builder->instance_ended = true;
    builder->parallel_count += loop->is_parallel;
    if (loop->group && loop->left_in_group <= 0) {
        loop->left_in_group = loop->group;
        builder->group_ended = true;
    }
}

static void close_loop(Builder *builder, OpenLoop *loop)
{
    if (loop->has_started) {
        builder->depth = loop->outer_depth;
        builder->in_group = loop->outer_in_group;
        builder->instance_ended = true;
        builder->group_ended |= loop->group != 0;
        builder->drain_count += loop->drains;
        builder->in_parallel &= !loop->is_parallel;
        if (builder->iteration.count > loop->nesting)
            builder->iteration.count = loop->nesting;
    }
    memmove(loop, loop + 1, (size_t)(&VEC_LAST(&builder->loops) - loop) * sizeof *loop);
    builder->loops.count--;
}

Results rule_next_iteration(Builder *builder, const Call *call)
{
    OpenLoop *loop = find_loop(builder, call);
    if (!loop || loop->remaining == 0)
        return rule_end_loop(builder, call);
    if (!loop->has_started)
        enter_loop(builder, loop);
    if (loop->left_in_instance == 0)
        start_instance(builder, loop);
    loop->left_in_instance--;
    loop->left_in_group--;
    const int64_t index = loop->next;
    if (--loop->remaining > 0)
        loop->next += loop->step;
    if (builder->iteration.count > loop->nesting)
        builder->iteration.count = loop->nesting;
    VEC_PUSH(&builder->iteration, index);
    return integer_result(index);
}

Results rule_end_loop(Builder *builder, const Call *call)
{
    OpenLoop *loop = find_loop(builder, call);
    if (loop)
        close_loop(builder, loop);
    return NO_RESULTS;
}
