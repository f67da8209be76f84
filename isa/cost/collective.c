#include "isa/cost/collective.h"

#include "base/arith.h"

#include <math.h>

const char *const collective_names[COLLECTIVE_KIND_COUNT] = {
    [COLLECTIVE_ALL_REDUCE] = "all_reduce",
    [COLLECTIVE_ALL_GATHER] = "all_gather",
    [COLLECTIVE_REDUCE_SCATTER] = "reduce_scatter",
    [COLLECTIVE_ALL_TO_ALL] = "all_to_all",
};

// A rank owes this much to each other rank. An all-reduce is a reduce-scatter and an all-gather.
static double bytes_per_peer(Collective collective)
{
    const double bytes = (double)collective.bytes;
    if (collective.kind == COLLECTIVE_ALL_REDUCE)
        return 2 * bytes / (double)collective.ranks;
    return collective.kind == COLLECTIVE_ALL_TO_ALL ? bytes / (double)collective.ranks : bytes;
}

// An all-to-all uses the host's links and the network at once. The others go in two phases: a rank
// meets its like on each other host, and passes what they have to the ranks of its own.
static double transfer_ns(const Chip *chip, Collective collective)
{
    const double hosts = (double)ceil_div(collective.ranks, chip->links.host_ranks);
    const double host_ranks = (double)collective.ranks / hosts, bytes = bytes_per_peer(collective);
    const double local_ns = bytes * fmax(host_ranks > 1 ? 1 / chip->links.pair_gb_per_s : 0,
                                         (host_ranks - 1) / chip->links.port_gb_per_s);
    const double network_ns = bytes * (hosts - 1) / chip->links.network_gb_per_s;
    return collective.kind == COLLECTIVE_ALL_TO_ALL ? fmax(local_ns, host_ranks * network_ns)
                                                    : hosts * local_ns + network_ns;
}

double collective_ns(const Chip *chip, Collective collective)
{
    if (collective.ranks == 1)
        return 0;
    const double latency_ns = chip->links.step_ns * (1 + log2((double)collective.ranks));
    const double full_rate_ns = transfer_ns(chip, collective);
    if (collective.kind == COLLECTIVE_ALL_TO_ALL)
        return latency_ns + chip->links.all_to_all_ns +
               full_rate_ns / chip->links.all_to_all_efficiency;
    // The library has one way for short messages and one for long, and we take the quicker.
    return latency_ns + fmin(full_rate_ns / chip->links.short_efficiency,
                             chip->links.bulk_start_ns + full_rate_ns);
}
