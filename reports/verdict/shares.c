#include "reports/verdict/shares.h"

#include "base/arith.h"

static void add_share(Shares *shares, Bound bound, const LabelEvidence *label, int64_t cycles)
{
    shares->cycles[bound] += cycles;
    if (cycles > shares->most[bound].cycles) {
        shares->most[bound].label = label;
        shares->most[bound].cycles = cycles;
    }
}

// Cores are idle for want of tasks, or because the label's many tasks wait for one another.
static Bound idleness_bound(const LabelEvidence *label)
{
    return label->tasks < 3 * label->cores || label->cores_used < label->cores ? BOUND_IMBALANCE
                                                                               : BOUND_DEPENDENCIES;
}

static void add_label(Shares *shares, const LabelEvidence *label)
{
    add_share(shares, BOUND_ISSUE, label,
              label->spent[SPENT_ISSUE] + label->spent[SPENT_SCALAR_CODE]);
    add_share(shares, BOUND_ARGUMENTS, label, label->spent[SPENT_ARGUMENTS]);
    add_share(shares, BOUND_CODE_FETCH, label, label->spent[SPENT_CODE_FETCH]);
    add_share(shares, BOUND_WRITE_QUEUE, label, label->spent[SPENT_WRITE_QUEUE]);
    add_share(shares, label->floor_bound, label, label->floor_cycles);
    add_share(shares, BOUND_OVERLAP, label, label->serial_cycles);
    add_share(shares, idleness_bound(label), label, label->uneven_cycles);
}

Shares share_out(const Evidence *evidence)
{
    Shares shares = {.cycles = {[BOUND_HBM] = evidence->spent[SPENT_HBM],
                                [BOUND_DEPENDENCIES] = evidence->spent[SPENT_SYNC],
                                [BOUND_DISPATCH] = evidence->spent[SPENT_DISPATCH],
                                [BOUND_STITCH] = evidence->spent[SPENT_STITCH],
                                [BOUND_LINK] = evidence->spent[SPENT_LINK],
                                [BOUND_LAUNCH] = evidence->spent[SPENT_LAUNCH]}};
    VEC_EACH (label, &evidence->labels) {
        shares.cycles[BOUND_HBM] -= label->spent[SPENT_HBM]; // The final wait remains.
        add_label(&shares, label);
    }
    // No edit of the kernel shortens the AICPUs' start, so it yields to what an edit could.
    if (!evidence_is_static(evidence) && 2 * shares.cycles[BOUND_LAUNCH] < evidence->cycles)
        shares.cycles[BOUND_LAUNCH] = 0;
    // Cores that idle while work waits in the next window are the window's doing.
    static const Bound idle[] = {BOUND_DEPENDENCIES, BOUND_IMBALANCE, BOUND_DISPATCH};
    for (size_t i = 0; i < COUNT_OF(idle) && evidence_windows_are_full(evidence); i++) {
        const int64_t moved = clamp_i64(evidence->window_wait_cycles - shares.cycles[BOUND_STITCH],
                                        0, shares.cycles[idle[i]]);
        shares.cycles[idle[i]] -= moved;
        shares.cycles[BOUND_STITCH] += moved;
    }
    return shares;
}

// Time lost inside tasks counts one and a half times: a label that loses 40% is bound by the loss.
Bound largest_share(const Shares *shares)
{
    Bound largest = BOUND_LAUNCH;
    int64_t most = 0;
    for (Bound bound = 0; bound < BOUND_COUNT; bound++) {
        const bool is_loss = bound == BOUND_OVERLAP || bound == BOUND_IMBALANCE;
        const int64_t weight = shares->cycles[bound] * (is_loss ? 3 : 2);
        if (weight > most) {
            most = weight;
            largest = bound;
        }
    }
    return largest;
}

Bound operator_bound(const LabelEvidence *label)
{
    Shares shares = {.cycles = {[BOUND_DEPENDENCIES] = label->spent[SPENT_SYNC],
                                [BOUND_LAUNCH] = label->spent[SPENT_LAUNCH]}};
    add_label(&shares, label);
    return largest_share(&shares);
}
