// Everything that a timing run measures, as plain data. Tasks, labels, tensors and sites are
// indices into the program that was run. Times are cycles since the launch.
#pragma once

#include "isa/program.h"
#include "sim/traffic.h"

// What a pipe does in a cycle, judged by its oldest unfinished instruction.
typedef enum {
    PIPE_STATE_WORKING,
    PIPE_STATE_IDLE,     // nothing was issued to it
    PIPE_STATE_L2,       // a transfer waits for L2's bandwidth
    PIPE_STATE_HBM,      // a transfer waits for HBM
    PIPE_STATE_QUEUE,    // it is empty because another pipe's full queue holds up issue
    PIPE_STATE_BARRIER,  // a barrier waits for the other pipes
    PIPE_STATE_PREVIOUS, // an earlier task of the core still uses the same local bytes
    PIPE_STATE_FLAG,     // plus a Pipe: it waits for a flag from that pipe
    PIPE_STATE_COUNT = PIPE_STATE_FLAG + PIPE_COUNT
} PipeState;

// What a core does in a cycle.
typedef enum {
    CORE_STATE_RUNNING,
    CORE_STATE_LAUNCH,       // the kernel is starting or ending
    CORE_STATE_DEPENDENCIES, // the work that is left waits for other tasks
    CORE_STATE_DISPATCH,     // work is ready, and the scheduler has yet to deliver it
    CORE_STATE_STITCH,       // the work that is left belongs to a later stitch window
    CORE_STATE_NO_WORK,      // nothing is left for this core
    CORE_STATE_COUNT
} CoreState;

// What the critical path spends a cycle on.
typedef enum {
    PATH_WORK,     // a pipe executes an instruction
    PATH_LATENCY,  // an instruction has left its pipe, and its result is on the way
    PATH_L2,       // a transfer waits for L2's bandwidth
    PATH_HBM,      // a transfer waits for HBM
    PATH_ISSUE,    // the scalar unit issues instructions
    PATH_SYNC,     // a dependency crosses cores, under the static scheduler
    PATH_DISPATCH, // the AICPU notices, resolves and dispatches
    PATH_STITCH,   // the AICPU builds or switches a stitch window
    PATH_LAUNCH,   // the kernel starts or ends
    PATH_CAUSE_COUNT
} PathCause;

extern const char *const pipe_state_names[PIPE_STATE_COUNT]; // working, idle, l2, ..., flag_mte2
extern const char *const core_state_names[CORE_STATE_COUNT];
extern const char *const path_cause_names[PATH_CAUSE_COUNT];

// What a set of tasks executed.
typedef struct {
    int64_t tasks, instructions;
    int64_t macs;            // useful ones, without padding
    double peak_cube_cycles; // what one cube core would need for them at its peak rate
    int64_t l1_load_bytes, l1_to_l0_bytes;
    int64_t buffer_peak_bytes[SPACE_COUNT]; // of the local spaces: the most that one task touches
    // Uncontended cycles, summed over the instructions, by the kind of core and pipe.
    int64_t pipe_cycles[CORE_KIND_COUNT][PIPE_COUNT];
    Traffic traffic;
} Work;

typedef struct {
    int64_t cycles[PIPE_STATE_COUNT]; // these add up to the run's cycles
    int64_t busy_cycles;              // as msprof counts: an instruction in flight, waits included
} PipeResult;

typedef struct {
    CoreKind kind;
    uint32_t index; // among the cores of its kind
    Work work;
    int64_t cycles[CORE_STATE_COUNT]; // these add up to the run's cycles
    int64_t active_cycles;            // msprof's total cycles; 0 for a core that ran nothing
    int64_t scalar_cycles;            // spent issuing
    PipeResult pipes[PIPE_COUNT];     // a pipe that this kind of core lacks is always idle
} CoreResult;

typedef struct {
    Work work;
    int64_t start_cycle, end_cycle; // of its first and last task
    int64_t tasks[CORE_KIND_COUNT], cores_used[CORE_KIND_COUNT];
    int64_t task_cycles[CORE_KIND_COUNT]; // its share of the cores' running cycles
    int64_t longest_task_cycles;
    int64_t critical_cycles; // its share of the critical path
} LabelResult;

typedef struct {
    Traffic traffic;
} TensorResult;

typedef struct {
    uint32_t core;          // index into SimResult.cores
    uint32_t last_dep;      // the predecessor that released it, or NO_INDEX
    int64_t ready_cycle;    // its dependencies were met and its window was open
    int64_t dispatch_cycle; // it was sent to its core
    int64_t start_cycle;    // its first instruction was issued
    int64_t end_cycle;      // under the static scheduler, possibly after the core's next start
    bool critical;
    Traffic traffic;
} TaskResult;

// One executed instruction. A wait spans the time for which it held its pipe.
typedef struct {
    uint32_t task, instr; // `instr` indexes the task's routine
    Pipe pipe;            // PIPE_ALL for a barrier or signal of all pipes
    int64_t start_cycle, end_cycle;
} InstrSpan;

// Where tasks are kept, segments tile the run in order, except that the cycles of one visit to a
// task are summed by site, pipe and cause. Otherwise those of all of a label's tasks are summed
// too, and `task` and `start_cycle` mean nothing.
typedef struct {
    uint32_t task, label, site; // NO_INDEX for the launch and the stitch windows
    PathCause cause;
    Pipe pipe; // PIPE_ALL where no pipe is concerned
    int64_t start_cycle, cycles;
} PathSegment;

// The run in equal slices of SimResult.sample_cycles; the last may be cut short.
typedef struct {
    int64_t hbm_read_bytes, hbm_write_bytes;
    double ready_tasks[CORE_KIND_COUNT]; // the mean number that are ready and have not started
} Sample;

typedef struct {
    int64_t cycles;
    Work work;
    int64_t workspace_bytes;
    int64_t windows, largest_window; // the latter in loop instances
    // The launch evicted these dirty bytes, which earlier launches left outside its tensors. They
    // count in its traffic, its labels' and its cores', but in no tensor's.
    int64_t inherited_writeback_bytes;
    HandoffBucket handoffs[HANDOFF_BUCKETS];

    VEC(CoreResult) cores;          // every core of the chip: the cube cores, then the vector cores
    VEC(LabelResult) labels;        // as Program.labels
    VEC(TensorResult) tensors;      // as Program.tensors
    VEC(TaskResult) tasks;          // as Program.tasks, or empty unless they were kept
    VEC(InstrSpan) timeline;        // empty unless asked for; each pipe's spans are in order
    VEC(PathSegment) critical_path; // its cycles add up to the run's
    VEC(Sample) samples;
    int64_t sample_cycles;
} SimResult;

// Leaves it zeroed.
void sim_result_free(SimResult *result);

// Adds the counts, and keeps the larger of each peak.
void work_add(Work *sum, const Work *part);
