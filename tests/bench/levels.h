// The speed of the value pass alone, with each level of vector instructions that the host has.
#pragma once

void bench_levels(void);
