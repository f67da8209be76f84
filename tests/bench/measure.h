// Timing whole processes. Each function ends the benchmark if its process fails.
#pragma once

#include <stdbool.h>
#include <time.h>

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

typedef struct {
    const char *program; // It is an absolute path.
    const char *arguments;
} Command;

typedef struct {
    Usage before, after;
} Rivals;

// Does the same for two commands. They take turns, so that a slow spell of the host falls on both.
Rivals measure_in_turns(Command before, Command after, int repeats);

double clock_s(clockid_t clock);

// Ends the benchmark unless `ok`.
void require(bool ok, const char *what);

// Returns what follows a figure in a table.
static inline const char *mark(bool met)
{
    return met ? "" : " MISSED";
}
