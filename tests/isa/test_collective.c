// The times of collectives, worked by hand for a chip with round figures.
#include "isa/cost/collective.h"

#include <criterion/criterion.h>

static const Chip chip = {.links = {.host_ranks = 4,
                                    .pair_gb_per_s = 10,
                                    .port_gb_per_s = 20,
                                    .network_gb_per_s = 5,
                                    .step_ns = 100,
                                    .short_efficiency = 0.5,
                                    .bulk_start_ns = 10000,
                                    .all_to_all_ns = 7,
                                    .all_to_all_efficiency = 0.25}};

static double time_ns(CollectiveKind kind, int64_t ranks, int64_t bytes)
{
    return collective_ns(&chip, (Collective){kind, ranks, bytes});
}

Test(collective, two_ranks_are_bound_by_their_link_and_four_by_a_port)
{
    cr_assert_eq(time_ns(COLLECTIVE_ALL_GATHER, 1, 1000), 0);
    cr_assert_float_eq(time_ns(COLLECTIVE_ALL_GATHER, 2, 1000), 200 + 2 * 100, 1e-6);
    cr_assert_float_eq(time_ns(COLLECTIVE_REDUCE_SCATTER, 4, 1000), 300 + 2 * 150, 1e-6);
    cr_assert_float_eq(time_ns(COLLECTIVE_ALL_REDUCE, 4, 4000), 300 + 2 * 2 * 150, 1e-6);
}

Test(collective, a_long_message_pays_to_start_at_the_full_rate)
{
    cr_assert_float_eq(time_ns(COLLECTIVE_ALL_GATHER, 2, 1000000), 200 + 10000 + 100000, 1e-6);
}

Test(collective, two_hosts_use_the_network)
{
    // One shard crosses the network, and then two go to each of three neighbours.
    cr_assert_float_eq(time_ns(COLLECTIVE_ALL_GATHER, 8, 1000), 400 + 2 * (200 + 300), 1e-6);
    // Half of the bytes cross the network, which takes longer than the rest.
    cr_assert_float_eq(time_ns(COLLECTIVE_ALL_TO_ALL, 8, 8000), 400 + 7 + 4 * 800, 1e-6);
}
