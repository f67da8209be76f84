// Compiles, checks and times a kernel that a test spells out.
#pragma once

#include "driver/run/run.h"
#include "tests/support/scratch.h"

// The kernel whose build(p) has this body, which starts on line 1 of k.lua, under `settings`
// (NAME=VALUE, separated by spaces). Its values must pass --check, and its code
// --strict. It lasts until the test ends.
const Run *compiled(const char *body, const char *settings);

// The message with which that kernel is refused, with status 2.
const char *refusal(const char *body, const char *settings);

int64_t cycles_of(const Run *run);
int64_t tasks_on(const Run *run, CoreKind kind);

// How many times the tasks execute this opcode; for moves, only from `from` to `to`.
int64_t count_ops(const Run *run, Opcode op);
int64_t count_moves(const Run *run, Space from, Space to);
