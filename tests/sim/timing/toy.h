// Small programs on a chip of round numbers, whose cycles can be counted by hand.
#pragma once

#include "sim/device.h"

// The chip runs at 1 GHz, so a nanosecond is a cycle. Every overhead is zero until a test sets it,
// and memory never waits. Only these latencies remain.
enum { LOAD_LATENCY = 100, WORK_LATENCY = 10, STORE_LATENCY = 50 };

// UB addresses. A routine that touches HIGH uses more than half of the buffer.
enum { LOW = 0, HIGH = 128 * KIB };

Program *toy_program(Scheduler scheduler, int64_t vector_cores);

// Each holds its pipe for `cycles`, which for a load or a store must be a multiple of 4.
Instr toy_load(int64_t cycles, int64_t address);
Instr toy_work(int64_t cycles, int64_t address);
Instr toy_store(int64_t cycles, int64_t address);

Instr toy_set(Pipe from, Pipe to);
Instr toy_wait(Pipe from, Pipe to);
Instr toy_barrier(Pipe pipe);
Instr toy_signal(Pipe pipe, uint32_t id);

#define TOY_FLAG(from, to) toy_set(from, to), toy_wait(from, to)

// Instruction i is at line i + 1 of toy.casm.
uint32_t toy_routine(Program *program, CoreKind kind, const Instr *instrs, size_t count);

#define ROUTINE(program, ...) \
    toy_routine(program, CORE_VECTOR, (Instr[]){__VA_ARGS__}, COUNT_OF(((Instr[]){__VA_ARGS__})))

// Load for 40, work for 60 and store for 40, all in place: 300 cycles from end to end.
uint32_t toy_tile(Program *program, int64_t address);

// Every task has GM of its own.
uint32_t toy_add_task(Program *program, Task task, const Dependency *deps);
uint32_t toy_task(Program *program, uint32_t routine, uint32_t core);
uint32_t toy_task_after(Program *program, uint32_t routine, uint32_t core, uint32_t task,
                        uint32_t signal);

// Simulates with tasks and timeline kept, and checks the result's sums.
SimResult toy_run(const Program *program);

// Frees the program.
int64_t toy_cycles(Program *program);

// Fails unless every split of the run's cycles adds up, with no part negative.
void expect_exact_sums(const SimResult *result);

int64_t path_cycles(const SimResult *result, PathCause cause);
const CoreResult *vector_core(const SimResult *result, uint32_t index);
void toy_free(Program *program, SimResult *result);
