// How near `auto` comes to a search on random shapes of the operators, and what it costs.
#pragma once

#include <stdint.h>

void bench_planning(int64_t count, uint64_t seed);
