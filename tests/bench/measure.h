// Timing whole processes. Each function ends the benchmark if its process fails.
#pragma once

#include <stdbool.h>

typedef struct {
    double wall_s, cpu_s, peak_mib;
    double instructions, macs, cycles; // simulated, if the command printed JSON
} Usage;

// The fastest of `repeats` single-thread OpenBLAS products of 4096^3.
Usage measure_sgemm(int repeats);
const char *sgemm_description(void);

// The fastest of `repeats` runs of cubesim, each in an empty folder, and so with an empty store.
// `arguments` are separated by spaces.
Usage measure_cubesim(const char *arguments, int repeats);

// Returns what follows a figure in a table.
static inline const char *mark(bool met)
{
    return met ? "" : " MISSED";
}
