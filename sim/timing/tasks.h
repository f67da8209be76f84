// A run works through the task graph: its dependencies, signals and stitch windows.
#pragma once

#include "sim/timing/engine.h"

void tasks_init(Engine *engine);
void tasks_free(Engine *engine);
void tasks_hold_stamps(Engine *engine);

// A core says that a task will reach `signal`, or its end for 0, at `stamp`.
void tasks_report(Engine *engine, uint32_t task, uint32_t signal, Stamp stamp);

bool release_is_end(const Engine *engine, uint32_t release);
bool release_has_waiters(const Engine *engine, uint32_t release);

// Both append the tasks that become ready. A release returns whether it ends the oldest open
// window.
void tasks_open_window(Engine *engine, IndexVec *ready);
bool tasks_release(Engine *engine, uint32_t release, IndexVec *ready);

// Returns the window of a task, which must be open.
uint32_t tasks_open_window_of(const Engine *engine, uint32_t task);

// Opens the next window at `cycle`, if there is one.
void tasks_queue_window(Engine *engine, int64_t cycle, PathCause cause);
