// Adds routines and tasks to the program, for both kinds of core. The *lead* of a task is the op
// whose label, line and options it takes.
#pragma once

#include "frontend/lower/routine/arguments.h"
#include "frontend/lower/routine/instrs.h"
#include "frontend/lower/task_table.h"

enum { MAX_TASK_INSTRS = 2000000 };

typedef struct {
    int64_t cycles; // add_routine estimates these.
    int64_t spill_bytes;
    bool single_buffered;
} RoutineFacts;

// A key lists, as words, all that decides a routine's instructions. Equal keys share one routine.
typedef VEC(int64_t) RoutineKey;

typedef struct {
    const FusedGraph *fused;
    Program *program;
    Diag *diag;
    TaskTable table;
    uint32_t root; // This cluster's tasks are being made, with those of its followers.
    VEC(RoutineFacts) routines;
    RoutineKey key; // It describes the task that is being made.
    Map routine_index;
    Map index_names; // It numbers the nodes that hold indices among the program's names.
} Emitter;

Emitter emitter_start(const FusedGraph *fused, Program *program, Diag *diag);
TaskTable emitter_finish(Emitter *emitter);

// Starts the key of the next task, with what its lead's options decide. The emitter keeps it.
RoutineKey *start_routine_key(Emitter *emitter, NodeId lead);

// Appends all that an instruction which does not order others is.
void push_instr_words(RoutineKey *key, const Instr *instr);

// It returns NO_INDEX if no routine has the emitter's key yet.
uint32_t find_routine(const Emitter *emitter);

// Makes the key's routine of placed instructions: orders them, and adds flags, barriers and
// signals. The spill area is the argument after `args`.
uint32_t add_routine(Emitter *emitter, NodeId lead, InstrVec *instrs, const Arguments *args,
                     RoutineFacts facts);

// Fails if the program has outgrown the host's memory.
bool add_task(Emitter *emitter, uint32_t routine, NodeId lead, Arguments *args);

// A cluster's tasks are alike, so its first thousand show whether the host can hold them all. Call
// this after each one, with the index of the cluster's first task and the tiles done and still
// left.
bool check_room_for_cluster(const Emitter *emitter, NodeId lead, size_t first_task, int64_t done,
                            int64_t left);

// Notes that tasks under this lead are merged from `count` more tiles.
void count_tiles(Emitter *emitter, NodeId lead, int64_t count);

// Fails if one task has grown past MAX_TASK_INSTRS.
bool check_task_length(const Emitter *emitter, int64_t instr_count, NodeId lead);
