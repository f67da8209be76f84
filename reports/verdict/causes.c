#include "reports/verdict/causes.h"

#include "base/text.h"

const char *const spent_names[SPENT_COUNT] = {
    [SPENT_CUBE] = "cube",
    [SPENT_VECTOR] = "vector unit",
    [SPENT_LOADS] = "loads",
    [SPENT_L0_MOVES] = "moves to L0",
    [SPENT_STORES] = "stores",
    [SPENT_SCALAR] = "scalar loops",
    [SPENT_L2] = "waiting for L2",
    [SPENT_HBM] = "waiting for HBM",
    [SPENT_ISSUE] = "scalar issue",
    [SPENT_SYNC] = "cross-core syncs",
    [SPENT_DISPATCH] = "dispatch",
    [SPENT_STITCH] = "stitching",
    [SPENT_LAUNCH] = "launch",
    [SPENT_ARGUMENTS] = "fetching arguments",
    [SPENT_CODE_FETCH] = "fetching code",
    [SPENT_SCALAR_CODE] = "scalar code",
    [SPENT_WRITE_QUEUE] = "queued writes",
    [SPENT_LINK] = "links (an estimate)",
};

const char *const bound_names[BOUND_COUNT] = {
    [BOUND_CUBE] = "cube",
    [BOUND_VECTOR] = "vector",
    [BOUND_HBM] = "hbm",
    [BOUND_L2] = "l2",
    [BOUND_TRANSFERS] = "transfers",
    [BOUND_OVERLAP] = "buffering",
    [BOUND_IMBALANCE] = "imbalance",
    [BOUND_DEPENDENCIES] = "dependencies",
    [BOUND_ISSUE] = "issue",
    [BOUND_DISPATCH] = "dispatch",
    [BOUND_STITCH] = "stitch",
    [BOUND_LAUNCH] = "launch",
    [BOUND_SCALAR] = "scalar",
    [BOUND_ARGUMENTS] = "arguments",
    [BOUND_CODE_FETCH] = "code_fetch",
    [BOUND_WRITE_QUEUE] = "write_queue",
    [BOUND_LINK] = "links",
};

Spent pipe_group(const char *pipe)
{
    if (text_equal(pipe, "M"))
        return SPENT_CUBE;
    if (text_equal(pipe, "V"))
        return SPENT_VECTOR;
    if (text_equal(pipe, "MTE1"))
        return SPENT_L0_MOVES;
    if (text_equal(pipe, "MTE2"))
        return SPENT_LOADS;
    if (text_equal(pipe, "S"))
        return SPENT_SCALAR;
    return *pipe ? SPENT_STORES : SPENT_ISSUE; // a barrier of all pipes holds the scalar unit
}

Spent spent_on(const char *cause, const char *pipe)
{
    static const char *const causes[SPENT_COUNT] = {
        [SPENT_L2] = "l2",
        [SPENT_HBM] = "hbm",
        [SPENT_ISSUE] = "issue",
        [SPENT_SYNC] = "sync",
        [SPENT_DISPATCH] = "dispatch",
        [SPENT_STITCH] = "stitch",
        [SPENT_LAUNCH] = "launch",
        [SPENT_ARGUMENTS] = "arguments",
        [SPENT_CODE_FETCH] = "code_fetch",
        [SPENT_SCALAR_CODE] = "scalar_code",
        [SPENT_WRITE_QUEUE] = "write_queue",
        [SPENT_LINK] = "link_estimate",
    };
    for (Spent spent = SPENT_L2; spent < SPENT_COUNT; spent++)
        if (text_equal(cause, causes[spent]))
            return spent;
    return pipe_group(pipe);
}
