// A result holds everything that one launch measures, as plain data. Tasks, labels, tensors and
// sites are indices into the program that was run. Times are cycles since the launch.
#pragma once

#include "isa/program.h"
#include "sim/traffic.h"

// A pipe's state is what a pipe does in a cycle, judged by its oldest unfinished instruction.
typedef enum {
    PIPE_STATE_WORKING,
    PIPE_STATE_IDLE,     // Nothing was issued to it.
    PIPE_STATE_L2,       // A transfer waits for L2's bandwidth.
    PIPE_STATE_HBM,      // A transfer waits for HBM.
    PIPE_STATE_QUEUE,    // It is empty because another pipe's full queue holds up issue.
    PIPE_STATE_BARRIER,  // A barrier waits for the other pipes.
    PIPE_STATE_PREVIOUS, // An earlier task of the core still uses the same local bytes.
    PIPE_STATE_FLAG,     // With a Pipe added, it waits for a flag from that pipe.
    PIPE_STATE_CROSS = PIPE_STATE_FLAG + PIPE_COUNT, // The scalar unit waits for another core.
    PIPE_STATE_COUNT
} PipeState;

// A core's state is what a core does in a cycle.
typedef enum {
    CORE_STATE_RUNNING,
    CORE_STATE_LAUNCH,       // The kernel is starting or ending.
    CORE_STATE_DEPENDENCIES, // The work that is left waits for other tasks.
    CORE_STATE_DISPATCH,     // Work is ready, and the scheduler has yet to deliver it.
    CORE_STATE_STITCH,       // The work that is left belongs to a later stitch window.
    CORE_STATE_NO_WORK,      // Nothing is left for this core.
    CORE_STATE_COUNT
} CoreState;

// A cause is what the critical path spends a cycle on.
typedef enum {
    PATH_WORK,        // A pipe executes an instruction.
    PATH_LATENCY,     // An instruction has left its pipe, and its result is on the way.
    PATH_L2,          // A transfer waits for L2's bandwidth.
    PATH_HBM,         // A transfer waits for HBM.
    PATH_ISSUE,       // The scalar unit issues instructions.
    PATH_SYNC,        // A flag or a dependency crosses cores, under the static scheduler.
    PATH_DISPATCH,    // The AICPU notices, resolves and dispatches.
    PATH_STITCH,      // The AICPU builds or switches a stitch window.
    PATH_LAUNCH,      // The kernel starts or ends.
    PATH_ARGUMENTS,   // The scalar unit waits for a task's arguments, under an AICPU.
    PATH_CODE_FETCH,  // It waits for a line of code, likewise.
    PATH_SCALAR_CODE, // It works out an op's addresses and extents, likewise.
    PATH_WRITE_QUEUE, // Short writes take turns at a line of L2.
    PATH_LINK,        // Chips exchange data, for an estimated time.
    PATH_CAUSE_COUNT
} PathCause;

extern const char *const pipe_state_names[PIPE_STATE_COUNT];
extern const char *const core_state_names[CORE_STATE_COUNT];
extern const char *const path_cause_names[PATH_CAUSE_COUNT];

// Work counts what a set of tasks executed.
typedef struct {
    int64_t tasks, instructions;
    int64_t macs;            // Only the useful ones count, without padding.
    double peak_cube_cycles; // One cube core would need this long for them at its peak rate.
    int64_t l1_load_bytes, l1_to_l0_bytes;
    // One task touches at most this much of each local space.
    int64_t buffer_peak_bytes[SPACE_COUNT];
    // These are the instructions' uncontended cycles, summed by the kind of core and pipe.
    int64_t pipe_cycles[CORE_KIND_COUNT][PIPE_COUNT];
    Traffic traffic;
} Work;

typedef struct {
    int64_t cycles[PIPE_STATE_COUNT]; // These add up to the run's cycles.
    int64_t busy_cycles; // An instruction is in flight, waits included, as msprof counts.
} PipeResult;

typedef struct {
    CoreKind kind;
    uint32_t index; // It counts among the cores of its kind.
    Work work;
    int64_t cycles[CORE_STATE_COUNT]; // These add up to the run's cycles.
    int64_t active_cycles; // These are msprof's total cycles, and 0 for a core that ran nothing.
    int64_t scalar_cycles; // It spent these issuing, and on the overheads of tasks.
    PipeResult pipes[PIPE_COUNT]; // A pipe that this kind of core lacks is always idle.
} CoreResult;

typedef struct {
    Work work;
    int64_t start_cycle, end_cycle; // Its first task starts, and its last one ends.
    int64_t tasks[CORE_KIND_COUNT], cores_used[CORE_KIND_COUNT];
    int64_t task_cycles[CORE_KIND_COUNT]; // This is its share of the cores' running cycles.
    int64_t longest_task_cycles;
    int64_t critical_cycles; // This is its share of the critical path.
} LabelResult;

typedef struct {
    Traffic traffic;
} TensorResult;

typedef struct {
    uint32_t core;          // It indexes SimResult.cores.
    uint32_t last_dep;      // This predecessor released it, unless that is NO_INDEX.
    int64_t ready_cycle;    // Its dependencies were met and its window was open.
    int64_t dispatch_cycle; // It was sent to its core.
    int64_t start_cycle;    // Its first instruction was issued.
    int64_t end_cycle;      // Under the static scheduler, it may follow the core's next start.
    bool critical;
    Traffic traffic;
} TaskResult;

// These are an instruction's part of four of its pipe's states. A wait for a flag or at a barrier
// is an instruction itself.
typedef struct {
    int64_t l2_cycles, hbm_cycles;
    int64_t previous_task_cycles, full_queue_cycles; // These pass before it starts.
} InstrStalls;

typedef struct {
    uint32_t task, instr; // `instr` indexes the task's routine.
} InstrPlace;

// A span is one executed instruction. A wait spans the time for which it held its pipe.
typedef struct {
    uint32_t task, instr; // `instr` indexes the task's routine.
    Pipe pipe;            // A barrier or signal of all pipes has PIPE_ALL.
    int64_t start_cycle, end_cycle;
    InstrStalls stalls;
    InstrPlace raiser; // Only a cross_wait has one: the last cross_set that its counter needed.
} InstrSpan;

// Where tasks are kept, segments tile the run in order, except that the cycles of one visit to a
// task are summed by site, pipe and cause. Otherwise those of all of a label's tasks are summed
// too, and `task` and `start_cycle` mean nothing.
typedef struct {
    uint32_t task, label, site; // The launch and the stitch windows have NO_INDEX.
    PathCause cause;
    Pipe pipe; // It is PIPE_ALL where no pipe is concerned.
    int64_t start_cycle, cycles;
} PathSegment;

// Samples cut the run into equal slices of SimResult.sample_cycles. The last may be short.
typedef struct {
    int64_t hbm_read_bytes, hbm_write_bytes;
    double ready_tasks[CORE_KIND_COUNT]; // On average, so many are ready and have not started.
} Sample;

typedef struct {
    int64_t cycles;
    bool exceeds_limit; // The launch failed for TimingOptions.limit_cycles. All else is zero.
    Work work;
    int64_t workspace_bytes;
    int64_t windows, largest_window; // The latter counts loop instances.
    // The launch evicted these dirty bytes, which earlier launches left outside its tensors. They
    // count in its traffic, its labels' and its cores', but in no tensor's.
    int64_t inherited_writeback_bytes;
    HandoffBucket handoffs[HANDOFF_BUCKETS];

    VEC(CoreResult) cores;          // It has every cube core of the chip, then every vector core.
    VEC(LabelResult) labels;        // They follow Program.labels.
    VEC(TensorResult) tensors;      // They follow Program.tensors.
    VEC(TaskResult) tasks;          // They follow Program.tasks, if those were kept.
    VEC(InstrSpan) timeline;        // It is empty unless asked for. Each pipe's spans are in order.
    VEC(PathSegment) critical_path; // Its cycles add up to the run's.
    VEC(Sample) samples;
    int64_t sample_cycles;
} SimResult;

// The copy owns its own lists.
SimResult sim_result_copy(const SimResult *result);

// Leaves it zeroed.
void sim_result_free(SimResult *result);

// Returns the cycles from the first task's start to the last task's end.
int64_t sim_result_span_cycles(const SimResult *result);

// Adds the counts, and keeps the larger of each peak.
void work_add(Work *sum, const Work *part);
