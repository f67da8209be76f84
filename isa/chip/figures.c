// One row of this table gives a figure its name, its place in a Chip, its range and its meaning,
// for chip files, settings, the store and `show` alike.
//
// Released files must keep loading, so a row is never deleted, and a new one ends with
// DEFAULT(value): what a chip that does not state the figure takes. Where the figure belongs to a
// new mechanism, that is the value which switches the mechanism off. When the model stops using a
// figure, its field moves to Chip.retired and its row ends with RETIRED(value).
#include "isa/chip/figures.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *name, *description;
    size_t offset; // The field lies this far into a Chip.
    double low, high;
    int64_t whole_unit; // An int64_t field holds the figure times this. A double has 0.
    double default_value;
    bool has_default, is_retired;
} FigureSpec;

#define MAX_DELAY 1e6

// clang-format off
#define FIGURE(its_name, field, least, most, unit, ...) \
    {.name = (its_name), .offset = offsetof(Chip, field), .low = (least), .high = (most), \
     .whole_unit = (unit), .description = __VA_ARGS__}
#define WHOLE(name, field, low, high, ...) FIGURE(name, field, low, high, 1, __VA_ARGS__)
#define KIBIBYTES(name, field, low, high, ...) FIGURE(name, field, low, high, KIB, __VA_ARGS__)
#define REAL(name, field, low, high, ...) FIGURE(name, field, low, high, 0, __VA_ARGS__)

#define DEFAULT(value) .has_default = true, .default_value = (value)
#define RETIRED(value) .is_retired = true, DEFAULT(value)

#define ROUTE(section, route) \
    REAL(section ".bytes_per_cycle", routes[route].bytes_per_cycle, 0.01, 1e6, \
         "Rate of the port"), \
    WHOLE(section ".latency_cycles", routes[route].latency_cycles, 0, MAX_DELAY, \
          "From the last byte leaving to the move's end")
#define GM_ROUTE(section, route) \
    ROUTE(section, route), \
    WHOLE(section ".min_cycles", routes[route].min_cycles, 1, MAX_DELAY, \
          "Least time for which a move holds its pipe"), \
    REAL(section ".outstanding_requests", routes[route].outstanding_requests, 1, 1e6, \
         "Requests that may be in flight")
#define LOCAL_ROUTE(section, route) \
    ROUTE(section, route), \
    WHOLE(section ".setup_cycles", routes[route].setup_cycles, 0, MAX_DELAY, "Added to each move")

static const FigureSpec specs[] = {
    WHOLE("cores.clock_mhz", clock_mhz, 1, 100000, "Clock of every core"),
    WHOLE("cores.cube", cores[CORE_CUBE], 1, 1024, "Cube cores"),
    WHOLE("cores.vector", cores[CORE_VECTOR], 1, 2048, "Vector cores"),
    WHOLE("cores.vectors_per_cube", vectors_per_cube, 1, 2048,
          "Vector cores in a cube core's group", DEFAULT(2)),

    KIBIBYTES("buffers.l1_kib", buffer_bytes[SPACE_L1], 1, 16384, "L1 of a cube core"),
    KIBIBYTES("buffers.l0a_kib", buffer_bytes[SPACE_L0A], 1, 16384, "The cube's left operand"),
    KIBIBYTES("buffers.l0b_kib", buffer_bytes[SPACE_L0B], 1, 16384, "The cube's right operand"),
    KIBIBYTES("buffers.l0c_kib", buffer_bytes[SPACE_L0C], 1, 16384, "The cube's accumulator"),
    KIBIBYTES("buffers.bias_kib", buffer_bytes[SPACE_BIAS], 1, 16384, "The cube's bias table"),
    KIBIBYTES("buffers.scale_kib", buffer_bytes[SPACE_SCALE], 1, 16384, "FixPipe's scale table"),
    KIBIBYTES("buffers.ub_kib", buffer_bytes[SPACE_UB], 1, 16384,
              "Unified buffer of a vector core"),

    WHOLE("queues.mte2", queue_depth[PIPE_MTE2], 1, 4096, "Instructions that may wait for MTE2"),
    WHOLE("queues.mte1", queue_depth[PIPE_MTE1], 1, 4096, "Instructions that may wait for MTE1"),
    WHOLE("queues.m", queue_depth[PIPE_M], 1, 4096, "Instructions that may wait for M"),
    WHOLE("queues.fix", queue_depth[PIPE_FIX], 1, 4096, "Instructions that may wait for FIX"),
    WHOLE("queues.v", queue_depth[PIPE_V], 1, 4096, "Instructions that may wait for V"),
    WHOLE("queues.mte3", queue_depth[PIPE_MTE3], 1, 4096, "Instructions that may wait for MTE3"),

    WHOLE("sync.issue_cycles", issue_cycles, 0, MAX_DELAY, "Scalar work for each instruction"),
    WHOLE("sync.flag_ids", flag_ids, 2, 32, "Flags for each pair of pipes"),
    WHOLE("sync.reserved_flag_ids", reserved_flag_ids, 0, 30, "The last of those, which kernels leave to the runtime", DEFAULT(2)),
    WHOLE("sync.flag_cycles", flag_cycles, 0, MAX_DELAY,
          "From a flag being set to its wait passing"),
    WHOLE("sync.barrier_cycles", barrier_cycles, 0, MAX_DELAY,
          "From a pipe draining to its barrier passing"),
    WHOLE("sync.cross_core_cycles", cross_core_cycles, 0, MAX_DELAY,
          "Delay of a cross-core flag, or of a dependency between cores under static"),
    WHOLE("sync.counter_ids", counter_ids, 1, MAX_COUNTER_IDS, "Cross-core counters of each core",
          DEFAULT(16)),
    WHOLE("sync.counter_limit", counter_limit, 1, 65535, "The most that such a counter holds",
          DEFAULT(15)),

    REAL("launch.start_ns", launch.start_ns, 0, MAX_DELAY,
         "From a launch on one core to its first instruction"),
    REAL("launch.cube_doubling_ns", launch.doubling_ns[CORE_CUBE], 0, MAX_DELAY,
         "Added for each doubling of the cube cores used"),
    REAL("launch.vector_doubling_ns", launch.doubling_ns[CORE_VECTOR], 0, MAX_DELAY,
         "The same for vector cores, which start alongside the cube cores"),
    REAL("launch.tiling_doubling_ns", launch.tiling_doubling_ns, 0, MAX_DELAY,
         "What a kernel that takes tiling data adds for each of those doublings", DEFAULT(800)),
    REAL("launch.mixed_ns", launch.mixed_ns, 0, MAX_DELAY,
         "Added to a launch that uses both kinds of core"),
    REAL("launch.finish_ns", launch.finish_ns, 0, MAX_DELAY,
         "From the last task's end to the report of completion"),

    WHOLE("runtime.max_threads", runtime.max_threads, 1, 64, "Most AICPU scheduler threads"),
    WHOLE("runtime.cubes_per_thread", runtime.cubes_per_thread, 1, 1024,
          "One thread is started for this many cube cores"),
    WHOLE("runtime.affinity_keeps_slots", retired[0].whole, 0, 1,
          "1 if l2-affinity kept pending slots for tasks that were yet to become ready", RETIRED(1)),
    WHOLE("runtime.cached_control_flow", runtime.cached_control_flow, 0, 1,
          "1 if the host builds the windows of kernels that read no tensor's values", DEFAULT(0)),
    WHOLE("runtime.early_launch", runtime.early_launch, 0, 1,
          "1 if the AICPUs start behind the previous kernel, as in a captured graph", DEFAULT(0)),
    REAL("runtime.start_ns", runtime.start_ns, 0, MAX_DELAY,
         "The AICPUs start, and greet the cores", DEFAULT(0)),
    REAL("runtime.stop_ns", runtime.stop_ns, 0, MAX_DELAY,
         "They stop the cores after the last task", DEFAULT(0)),
    REAL("runtime.poll_ns", runtime.poll_ns, 0, MAX_DELAY, "A thread reads one core's status"),
    REAL("runtime.finish_ns", runtime.finish_ns, 0, MAX_DELAY,
         "From a task's start or end to its core's status showing it"),
    REAL("runtime.complete_ns", runtime.complete_ns, 0, MAX_DELAY, "A thread retires one task"),
    REAL("runtime.resolve_ns", runtime.resolve_ns, 0, MAX_DELAY,
         "A thread releases one task's successors"),
    REAL("runtime.schedule_ns", runtime.schedule_ns, 0, MAX_DELAY,
         "A thread picks a batch of tasks to post"),
    REAL("runtime.post_ns", runtime.post_ns, 0, MAX_DELAY, "It posts one task", DEFAULT(11)),
    REAL("runtime.dispatch_ns", runtime.dispatch_ns, 0, MAX_DELAY,
         "From the post to an idle core starting the task"),
    REAL("runtime.first_task_ns", runtime.first_task_ns, 0, MAX_DELAY,
         "From the post of a core's first task to the core being warm enough to run it"),
    REAL("runtime.task_gap_ns", runtime.task_gap_ns, 0, MAX_DELAY,
         "From a task's end to the pending task's start"),
    REAL("runtime.stitch_ns", runtime.stitch_ns, 0, MAX_DELAY,
         "The control CPU builds one stitch window"),
    REAL("runtime.submit_ns", runtime.submit_ns, 0, MAX_DELAY,
         "What each loop instance in the window adds to that"),
    REAL("runtime.stitch_task_ns", runtime.stitch_task_ns, 0, MAX_DELAY,
         "What each task in the window adds to that", DEFAULT(0)),
    REAL("runtime.switch_ns", runtime.switch_ns, 0, MAX_DELAY,
         "The threads and their cores go over from one window to the next", DEFAULT(0)),
    REAL("runtime.read_back_ns", runtime.read_back_ns, 0, MAX_DELAY,
         "The control CPU reads what the last window computed, to build the next", DEFAULT(500)),
    WHOLE("runtime.task_misses", runtime.task_misses, 0, 1000,
          "Loads that miss the data cache as a core looks up its task", DEFAULT(0)),
    WHOLE("runtime.argument_misses", runtime.argument_misses, 0, 1000,
          "Those for the offsets and extents of each argument", DEFAULT(0)),
    WHOLE("runtime.tensor_misses", runtime.tensor_misses, 0, 1000,
          "Those for the address of a tensor that the data cache lacks", DEFAULT(0)),
    WHOLE("runtime.cube_op_bytes", runtime.op_bytes[CORE_CUBE], 0, 8192,
          "Code for one op of a cube task", DEFAULT(0)),
    WHOLE("runtime.vector_op_bytes", runtime.op_bytes[CORE_VECTOR], 0, 8192,
          "Code for one op of a vector task", DEFAULT(0)),
    WHOLE("runtime.sync_bytes", runtime.sync_bytes, 0, 8192,
          "Code for a flag, a barrier or a signal", DEFAULT(0)),

    WHOLE("cube.fp16_macs", macs_per_cycle[DTYPE_FP16], 1, 1e6, "Multiply-adds a cycle on fp16"),
    WHOLE("cube.bf16_macs", macs_per_cycle[DTYPE_BF16], 1, 1e6, "Multiply-adds a cycle on bf16"),
    WHOLE("cube.fp32_macs", macs_per_cycle[DTYPE_FP32], 1, 1e6, "Multiply-adds a cycle on fp32"),
    WHOLE("cube.int8_macs", macs_per_cycle[DTYPE_INT8], 1, 1e6, "Multiply-adds a cycle on int8"),
    WHOLE("cube.setup_cycles", cube.setup_cycles, 0, MAX_DELAY, "Added to each mmad"),
    WHOLE("cube.latency_cycles", cube.latency_cycles, 0, MAX_DELAY,
          "From an mmad leaving the pipe to its result"),
    WHOLE("cube.fixpipe_elements", cube.fixpipe_elements_per_cycle, 1, 65536,
          "Most elements that FixPipe handles in a cycle"),
    WHOLE("cube.accumulate_cycles", cube.accumulate_cycles, 0, MAX_DELAY,
          "What an mmad adds to that if it accumulates", DEFAULT(0)),
    WHOLE("cube.control_cycles", cube.control_cycles, 0, MAX_DELAY,
          "The scalar unit works out the addresses of an mmad and its loads", DEFAULT(0)),
    WHOLE("cube.max_extent", cube.max_extent, 16, 65535, "Largest m, k or n of one mmad",
          DEFAULT(4095)),
    WHOLE("cube.chaining_fractals", cube.chaining_fractals, 1, 1e6,
          "Least fractals of an accumulator into which mmads may follow with no barrier",
          DEFAULT(10)),

    WHOLE("vector.repeat_bytes", vector.repeat_bytes, 32, 65536, "Width of one repeat"),
    WHOLE("vector.bank_groups", vector.bank_groups, 1, 1024,
          "Groups of UB banks; each serves one 32-byte read a cycle"),
    WHOLE("vector.min_cycles", vector.min_cycles, 1, MAX_DELAY,
          "Least time for which an operation holds the pipe"),
    WHOLE("vector.latency_cycles", vector.latency_cycles, 0, MAX_DELAY,
          "From an operation leaving the pipe to its result"),
    WHOLE("vector.reduce_latency_cycles", vector.reduce_latency_cycles, 0, MAX_DELAY,
          "The same, for a reduction"),
    REAL("vector.simple_16bit_cycles", vector.cycles_16bit[VECTOR_SIMPLE], 0.01, MAX_DELAY,
         "A 16-bit repeat of arithmetic, a cast or a copy"),
    REAL("vector.simple_32bit_cycles", vector.cycles_32bit[VECTOR_SIMPLE], 0.01, MAX_DELAY,
         "A 32-bit repeat of arithmetic, a cast or a copy"),
    REAL("vector.divide_16bit_cycles", vector.cycles_16bit[VECTOR_DIVIDE], 0.01, MAX_DELAY,
         "A 16-bit repeat of division"),
    REAL("vector.divide_32bit_cycles", vector.cycles_32bit[VECTOR_DIVIDE], 0.01, MAX_DELAY,
         "A 32-bit repeat of division"),
    REAL("vector.exp_16bit_cycles", vector.cycles_16bit[VECTOR_TRANSCENDENTAL], 0.01, MAX_DELAY,
         "A 16-bit repeat of exp, ln or sqrt"),
    REAL("vector.exp_32bit_cycles", vector.cycles_32bit[VECTOR_TRANSCENDENTAL], 0.01, MAX_DELAY,
         "A 32-bit repeat of exp, ln or sqrt"),
    REAL("vector.block_reduce_16bit_cycles", vector.cycles_16bit[VECTOR_BLOCK_REDUCE], 0.01, MAX_DELAY,
         "A 16-bit repeat of folding each 32-byte block"),
    REAL("vector.block_reduce_32bit_cycles", vector.cycles_32bit[VECTOR_BLOCK_REDUCE], 0.01, MAX_DELAY,
         "A 32-bit repeat of folding each 32-byte block"),
    REAL("vector.repeat_reduce_16bit_cycles", vector.cycles_16bit[VECTOR_REPEAT_REDUCE], 0.01, MAX_DELAY,
         "A 16-bit repeat of folding the whole repeat"),
    REAL("vector.repeat_reduce_32bit_cycles", vector.cycles_32bit[VECTOR_REPEAT_REDUCE], 0.01, MAX_DELAY,
         "A 32-bit repeat of folding the whole repeat"),
    REAL("vector.gather_16bit_cycles", vector.cycles_16bit[VECTOR_GATHER], 0.01, MAX_DELAY,
         "A 16-bit repeat of a gather"),
    REAL("vector.gather_32bit_cycles", vector.cycles_32bit[VECTOR_GATHER], 0.01, MAX_DELAY,
         "A 32-bit repeat of a gather"),
    REAL("vector.transpose_16bit_cycles", vector.cycles_16bit[VECTOR_TRANSPOSE], 0.01, MAX_DELAY,
         "A 16-bit repeat of a transposition"),
    REAL("vector.transpose_32bit_cycles", vector.cycles_32bit[VECTOR_TRANSPOSE], 0.01, MAX_DELAY,
         "A 32-bit repeat of a transposition"),

    WHOLE("sort.sort_cycles", sort.sort_cycles, 1, MAX_DELAY, "Sorting a run of 32", DEFAULT(4)),
    WHOLE("sort.merge_cycles", sort.merge_cycles, 0, MAX_DELAY,
          "Starting one merge of up to four runs", DEFAULT(6)),
    REAL("sort.merge_record_cycles", sort.merge_record_cycles, 0.01, MAX_DELAY,
         "Each record that a merge writes", DEFAULT(1)),
    WHOLE("sort.latency_cycles", sort.latency_cycles, 0, MAX_DELAY,
          "From a sort or a merge leaving the pipe to its result", DEFAULT(28)),
    WHOLE("sort.compact_cycles", sort.compact_cycles, 1, MAX_DELAY,
          "Compacting one repeat of a row by a pattern", DEFAULT(14)),
    WHOLE("sort.compact_latency_cycles", sort.compact_latency_cycles, 0, MAX_DELAY,
          "From a compaction leaving the pipe to its result", DEFAULT(34)),

    WHOLE("scalar.ub_load_cycles", scalar.ub_load_cycles, 1, MAX_DELAY,
          "The scalar unit loads an element from UB", DEFAULT(8)),
    WHOLE("scalar.gm_load_cycles", scalar.gm_load_cycles, 1, MAX_DELAY,
          "It loads one from GM, and finds it in its data cache", DEFAULT(4)),
    WHOLE("scalar.store_cycles", scalar.store_cycles, 1, MAX_DELAY, "It stores an element",
          DEFAULT(2)),
    WHOLE("scalar.step_cycles", scalar.step_cycles, 1, MAX_DELAY,
          "The arithmetic and the branch of one step of a scalar loop", DEFAULT(4)),
    KIBIBYTES("scalar.cache_kib", scalar.cache_bytes, 1, 1024, "Its data cache", DEFAULT(32)),
    WHOLE("scalar.cache_line_bytes", scalar.cache_line_bytes, 8, 1024, "A line of that cache",
          DEFAULT(64)),
    WHOLE("scalar.cache_ways", scalar.cache_ways, 1, 16, "Lines in one of its sets", DEFAULT(4)),
    WHOLE("scalar.miss_cycles", scalar.miss_cycles, 0, MAX_DELAY,
          "What a load adds when it must fetch its line from L2", DEFAULT(192)),
    REAL("scalar.code_bytes_per_cycle", scalar.code_bytes_per_cycle, 0.01, 1e6,
         "The rate at which it gets through the code of an op", DEFAULT(4)),

    KIBIBYTES("icache.cube_kib", icache.bytes[CORE_CUBE], 1, 16384,
              "Instruction cache of a cube core", DEFAULT(32)),
    KIBIBYTES("icache.vector_kib", icache.bytes[CORE_VECTOR], 1, 16384,
              "Instruction cache of a vector core", DEFAULT(16)),
    WHOLE("icache.line_bytes", icache.line_bytes, 32, 1024, "Line size", DEFAULT(128)),
    WHOLE("icache.miss_cycles", icache.miss_cycles, 0, MAX_DELAY,
          "The scalar unit waits this long for a line from L2", DEFAULT(0)),

    WHOLE("dma.min_request_bytes", dma.min_request_bytes, 32, 4096,
          "Requests are whole multiples of this, and at most an L2 line"),
    WHOLE("dma.aligned_bytes", dma.aligned_bytes, 1, 4096,
          "A burst that starts at no multiple of this falls apart into the smallest requests",
          DEFAULT(128)),
    WHOLE("dma.nz_aligned_bytes", dma.nz_aligned_bytes, 1, 4096,
          "The same for a load from ND to NZ, whose data comes in such pieces", DEFAULT(128)),
    REAL("dma.nz_split_cycles", dma.nz_split_cycles, 0, MAX_DELAY,
         "What such a load loses for each further piece of one line", DEFAULT(0)),
    WHOLE("dma.joined_row_bytes", dma.joined_row_bytes, 0, 4096,
          "Longest rows that a load from ND to NZ joins, if they touch", DEFAULT(256)),
    WHOLE("dma.same_unit_cycles", dma.same_unit_cycles, 0, MAX_DELAY,
          "A burst waits this long if the last one asked for the same smallest request", DEFAULT(0)),
    WHOLE("dma.chunk_requests", dma.chunk_requests, 1, 4096,
          "Requests that the simulator issues in one step"),

    REAL("l2.size_mib", l2.size_mib, 0.01, 65536, "Capacity"),
    WHOLE("l2.line_bytes", l2.line_bytes, 64, 4096, "Line size"),
    WHOLE("l2.ways", l2.ways, 1, CHIP_MAX_L2_WAYS, "Lines in a set"),
    REAL("l2.gb_per_s", l2.gb_per_s, 1, 1e9, "Peak rate, with every request a whole line"),
    REAL("l2.efficiency", l2.efficiency, 0.01, 1, "Share of the peak that can be sustained"),
    WHOLE("l2.min_turn_bytes", l2.min_turn_bytes, 1, 4096,
          "A request takes L2 at least as long as one of this size", DEFAULT(4096)),
    WHOLE("l2.load_latency_cycles", l2.load_latency_cycles, 0, MAX_DELAY,
          "What a request's latency grows by when L2 is busy all the time", DEFAULT(0)),
    WHOLE("l2.same_line_cycles", l2.same_line_cycles, 0, MAX_DELAY,
         "A read keeps its line from other reads for this long"),
    WHOLE("l2.short_write_cycles", l2.short_write_cycles, 0, MAX_DELAY,
          "A write of less than 32 bytes keeps its line for this long", DEFAULT(0)),
    WHOLE("l2.interleave_bytes", l2.interleave_bytes, 1, GIB,
          "Addresses this far apart belong to the same slice", DEFAULT(32768)),
    REAL("l2.same_slice_cycles", l2.same_slice_cycles, 0, MAX_DELAY,
         "Each burst of a move loses this if all start in one slice", DEFAULT(0)),
    REAL("l2.atomic_add_turns", l2.atomic_add_turns, 1, 1000,
         "An atomic add's request takes L2 as long as this many plain ones", DEFAULT(2)),

    REAL("hbm.size_gib", hbm.size_gib, 0.001, 4096, "Capacity"),
    REAL("hbm.gb_per_s", hbm.gb_per_s, 1, 1e9, "Peak rate"),
    REAL("hbm.read_efficiency", hbm.read_efficiency, 0.01, 1,
         "Share of the peak that reads sustain"),
    REAL("hbm.write_efficiency", hbm.write_efficiency, 0.01, 1,
         "The same for writes, turning the bus round included"),
    REAL("hbm.latency_ns", hbm.latency_ns, 0, MAX_DELAY, "What a miss adds to a read's latency"),
    REAL("hbm.load_latency_ns", hbm.load_latency_ns, 0, MAX_DELAY,
         "What it adds on top when HBM is busy all the time"),
    WHOLE("hbm.load_period_cycles", hbm.load_period_cycles, 1, MAX_DELAY,
          "How busy HBM is, is measured over periods of this length"),
    WHOLE("hbm.jump_bytes", hbm.jump_bytes, 0, MAX_DELAY,
          "Time lost, in bytes read, when a read does not follow on from the last"),

    WHOLE("links.host_ranks", links.host_ranks, 1, 1e6,
          "Chips that reach one another without the network", DEFAULT(8)),
    REAL("links.pair_gb_per_s", links.pair_gb_per_s, 0.001, 1e9,
         "Rate from one chip to one other of its host", DEFAULT(20)),
    REAL("links.port_gb_per_s", links.port_gb_per_s, 0.001, 1e9,
         "Rate from one chip to all the others of its host", DEFAULT(140)),
    REAL("links.network_gb_per_s", links.network_gb_per_s, 0.001, 1e9,
         "Rate from one chip to other hosts", DEFAULT(24)),
    REAL("links.step_ns", links.step_ns, 0, MAX_DELAY,
         "Latency of a collective, once and again for each doubling of the ranks", DEFAULT(1450)),
    REAL("links.short_efficiency", links.short_efficiency, 0.01, 1,
         "Share of those rates that a collective reaches if it starts at once", DEFAULT(0.385)),
    REAL("links.bulk_start_ns", links.bulk_start_ns, 0, MAX_DELAY,
         "What starting a collective at the full rates adds", DEFAULT(68400)),
    REAL("links.all_to_all_ns", links.all_to_all_ns, 0, MAX_DELAY,
         "What an all-to-all adds to the latency", DEFAULT(8620)),
    REAL("links.all_to_all_efficiency", links.all_to_all_efficiency, 0.01, 1,
         "Share of the rates that an all-to-all reaches", DEFAULT(0.646)),

    GM_ROUTE("gm_to_l1", ROUTE_GM_TO_L1),
    GM_ROUTE("gm_to_l1_nz", ROUTE_GM_TO_L1_NZ),
    GM_ROUTE("gm_to_l0", ROUTE_GM_TO_L0),
    GM_ROUTE("gm_to_ub", ROUTE_GM_TO_UB),
    GM_ROUTE("ub_to_gm", ROUTE_UB_TO_GM),
    GM_ROUTE("l1_to_gm", ROUTE_L1_TO_GM),
    GM_ROUTE("l0c_to_gm", ROUTE_L0C_TO_GM),
    LOCAL_ROUTE("l0c_to_l1", ROUTE_L0C_TO_L1),
    LOCAL_ROUTE("l1_to_l0a", ROUTE_L1_TO_L0A),
    LOCAL_ROUTE("l1_to_l0b", ROUTE_L1_TO_L0B),
    LOCAL_ROUTE("l1_to_bias", ROUTE_L1_TO_BIAS),
    LOCAL_ROUTE("l1_to_scale", ROUTE_L1_TO_SCALE),
};
// clang-format on

static_assert(COUNT_OF(specs) <= CHIP_MAX_FIGURES, "Chip.sources has a row for each figure");

size_t chip_figure_count(void)
{
    return COUNT_OF(specs);
}

const char *chip_figure_name(size_t index)
{
    return specs[index].name;
}

uint32_t chip_find_figure(const char *name)
{
    for (uint32_t index = 0; index < COUNT_OF(specs); index++)
        if (specs[index].name[0] == name[0] && text_equal(specs[index].name, name))
            return index;
    return NO_INDEX;
}

double figure_value(const Chip *chip, size_t index)
{
    const FigureSpec *spec = &specs[index];
    const void *field = (const char *)chip + spec->offset;
    if (spec->whole_unit)
        return (double)*(const int64_t *)field / (double)spec->whole_unit;
    return *(const double *)field;
}

ChipFigure chip_figure(const Chip *chip, size_t index)
{
    double value = figure_value(chip, index);
    return (ChipFigure){
        .name = specs[index].name,
        .description = specs[index].description,
        .source = chip->sources[index],
        .value = value,
        .is_integer = specs[index].whole_unit != 0,
        .has_default = specs[index].has_default,
        .is_default = specs[index].has_default && value == specs[index].default_value,
        .is_retired = specs[index].is_retired,
        .text =
            specs[index].whole_unit ? short_printf("%" PRId64, (int64_t)value) : real_text(value),
    };
}

static void set_value(Chip *chip, const FigureSpec *spec, double value)
{
    void *field = (char *)chip + spec->offset;
    if (spec->whole_unit)
        *(int64_t *)field = (int64_t)value * spec->whole_unit;
    else
        *(double *)field = fabs(value); // A negative zero would print differently.
}

bool figure_take_default(Chip *chip, size_t index)
{
    if (specs[index].has_default)
        set_value(chip, &specs[index], specs[index].default_value);
    return specs[index].has_default;
}

bool figure_read(Chip *chip, size_t index, const Setting *setting, Diag *diag)
{
    const FigureSpec *spec = &specs[index];
    if (spec->whole_unit) {
        int64_t count = 0;
        if (!setting_integer(setting, (int64_t)spec->low, (int64_t)spec->high, &count, diag))
            return false;
        set_value(chip, spec, (double)count);
        return true;
    }
    double value = 0;
    if (!setting_real(setting, &value, diag))
        return false;
    if (value < spec->low || value > spec->high)
        return diag_invalid(diag, setting->origin, "%s is %s, but must be from %s to %s",
                            spec->name, real_text(value).text, real_text(spec->low).text,
                            real_text(spec->high).text);
    set_value(chip, spec, value);
    return true;
}
