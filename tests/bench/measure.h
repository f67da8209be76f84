// Timing whole processes. Each function ends the benchmark if its process fails.
#pragma once

typedef struct {
    double wall_s, cpu_s, peak_mib;
    double instructions, macs; // simulated, if the command printed JSON
} Usage;

// The fastest of `repeats` single-thread OpenBLAS products of 4096^3.
Usage measure_sgemm(int repeats);
const char *sgemm_description(void);

// The fastest of `repeats` runs of cubesim, each in an empty folder, and so with an empty store.
// `arguments` are separated by spaces.
Usage measure_cubesim(const char *arguments, int repeats);
