// A verified program gives the same bytes in every order that it permits. So a task runs whole, on
// any host thread, with that thread's own local buffers, and flags and barriers need no work.
// The parts of a fused task take turns on one thread, each with buffers of its own.
#include "sim/values/values.h"

#include "base/tensor/numeric.h"
#include "base/threads.h"
#include "isa/analysis/box.h"
#include "isa/analysis/order.h"
#include "isa/analysis/order_fused.h"
#include "isa/opcodes.h"
#include "sim/values/index_fault.h"
#include "sim/values/indexed.h"
#include "sim/values/schedule.h"
#include "sim/values/semantics.h"
#include "sim/values/simd/simd.h"
#include "sim/values/undefined/tracker.h"
#include "sim/values/watch.h"

#include <inttypes.h>

enum {
    POISON_BYTE = 0xFF, // It makes NaN in every float dtype.
    LOOKAHEAD_INSTRS = 64,
};

// This stands in for a cube core and a vector core. Each host thread has one for each part.
typedef struct {
    uint8_t *scratch; // It starts the one block that holds the buffers too.
    uint8_t *local[SPACE_COUNT];
    IndexFault fault;     // It is the earliest in task order that this thread has met.
    Mark undefined_index; // If that fault is an undefined index, this is its mark.
    InstrPlace fault_place;
} Core;

typedef struct {
    const Program *program;
    const ValuesOptions *options;
    InstrFunction *execute;
    uint32_t *task_order;
    uint32_t **instr_order; // Each routine has one, which is NULL for the list's own.
    uint8_t **gm;           // Each tensor has an entry.
    int32_t core_count, cores_per_worker;
    Core *cores;
    Watch *watches; // Each host thread has one.
    const RowLog *rows;
    Tracker *tracker; // It is NULL if nothing can be undefined.
    size_t next_read_back;
    Diag *diag;                 // Only the windows' hook writes to it while tasks may run.
    bool is_stale;              // A value that was read back has changed, so no more tasks run.
    atomic_uint fault_position; // No task after this one need run.
} Machine;

// A visit is one task's stay on a core.
typedef struct {
    const Machine *machine;
    const Core *core;
    int32_t core_index;
    Watch *watch;
    InstrPlace place;
    bool is_skipped; // An excerpt needs nothing of it.
    const Task *task;
    const Routine *routine;
    const uint32_t *order;
    const uint8_t *duties; // With NULL, every instruction runs.
    Lookahead ahead;
    IndexFault fault;
    Mark undefined_index;
} Visit;

static int64_t padded_buffer_bytes(const Chip *chip, Space space)
{
    return round_up(chip->buffer_bytes[space] + LOCAL_SLACK_BYTES, CACHE_LINE_BYTES);
}

static int64_t core_bytes(const Chip *chip)
{
    int64_t total = INSTR_SCRATCH_BYTES;
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (space_is_local(space))
            total += padded_buffer_bytes(chip, space);
    return total;
}

static bool is_needed(const ValuesOptions *options, size_t tensor)
{
    return !options->excerpt || options->excerpt->needs_tensor[tensor];
}

int64_t values_memory_bytes(const Program *program, const ValuesOptions *options)
{
    int64_t total = mul_saturating(parallel_workers(options->jobs, program->tasks.count),
                                   program_most_parts(program) * core_bytes(&program->chip));
    for (size_t i = 0; i < program->tensors.count; i++)
        if (is_needed(options, i))
            total = add_saturating(total, tensor_bytes(&program->tensors.items[i].type));
    return total;
}

static bool no_room(const char *what, int64_t size_bytes, Diag *diag)
{
    return diag_invalid(diag, NO_SITE,
                        "the host has no room for %" PRId64
                        " bytes of %s; --timing-only needs no tensor data",
                        size_bytes, what);
}

static bool allocate_cores(Machine *machine, Diag *diag)
{
    const Chip *chip = &machine->program->chip;
    for (Core *core = machine->cores; core < machine->cores + machine->core_count; core++) {
        core->scratch = host_alloc_bulk(core_bytes(chip));
        if (!core->scratch)
            return no_room("on-chip buffers", core_bytes(chip), diag);
        uint8_t *next = core->scratch + INSTR_SCRATCH_BYTES;
        for (Space space = 0; space < SPACE_COUNT; space++) {
            if (!space_is_local(space))
                continue;
            core->local[space] = next;
            next += padded_buffer_bytes(chip, space);
        }
    }
    return true;
}

static bool is_allocated_here(const Machine *machine, size_t tensor)
{
    const Excerpt *excerpt = machine->options->excerpt;
    return machine->program->tensors.items[tensor].role == ROLE_WORKSPACE &&
           !(excerpt && excerpt->wanted == tensor);
}

static bool bind_tensors(Machine *machine, HostTensor *tensors, Diag *diag)
{
    for (size_t i = 0; i < machine->program->tensors.count; i++) {
        const Tensor *tensor = &machine->program->tensors.items[i];
        if (!is_needed(machine->options, i))
            continue;
        if (!is_allocated_here(machine, i)) {
            machine->gm[i] = tensors[i].bytes;
            continue;
        }
        const int64_t size_bytes = tensor_bytes(&tensor->type);
        machine->gm[i] = host_alloc_bulk(size_bytes);
        if (!machine->gm[i])
            return no_room("workspace", size_bytes, diag);
        const bool starts_undefined =
            machine->tracker && tracker_tensor_marks(machine->tracker, (uint32_t)i);
        if (machine->options->poison && !starts_undefined)
            memset(machine->gm[i], POISON_BYTE, (size_t)size_bytes);
    }
    return true;
}

static InstrFunction *choose_executor(const ValuesOptions *options)
{
    static InstrFunction *const by_level[SIMD_LEVEL_COUNT] = {
        [SIMD_PORTABLE] = execute_portable,
#ifdef __x86_64__
        [SIMD_AVX2] = execute_avx2,
        [SIMD_AVX512] = execute_avx512,
        [SIMD_AVX512_VNNI] = execute_avx512_vnni,
#endif
    };
    const SimdLevel best = host_simd_level();
    if (options->scalar)
        return execute_by_definition;
    return by_level[options->limit_simd && options->simd < best ? options->simd : best];
}

// `cell` is room for an immediate.
static View resolve(const Visit *visit, const Operand *operand, uint64_t *cell)
{
    if (operand->space == SPACE_NONE)
        return (View){0};
    View view = {.dtype = operand->dtype, .element_bytes = dtype_bytes(operand->dtype)};
    if (operand->space == SPACE_IMMEDIATE) {
        number_store(cell, operand->dtype, operand_number(operand));
        view.base = (uint8_t *)cell;
        return view;
    }
    if (operand->space == SPACE_GM) {
        const Argument *arg = program_arg(visit->machine->program, visit->task, operand->arg);
        uint8_t *tensor = visit->machine->gm[arg->tensor]; // An excerpt may do without it.
        view.base = tensor ? tensor + (arg->offset_bytes + operand->address) : NULL;
    } else {
        view.base = visit->core->local[operand->space] + operand->address;
    }
    view.plane_bytes = operand->stride_bytes[DIM_PLANE];
    view.row_bytes = operand->stride_bytes[DIM_ROW];
    view.strip_bytes = operand->stride_bytes[DIM_COL];
    if (operand->nz)
        view.strip_shift = __builtin_ctzll((uint64_t)(view.row_bytes / view.element_bytes));
    return view;
}

static void poison_buffers(const Core *core, const Chip *chip, CoreKind kind)
{
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (space_is_local(space) && space_table[space].core_kind == kind)
            memset(core->local[space], POISON_BYTE, (size_t)padded_buffer_bytes(chip, space));
}

static Duty duty_of(const Visit *visit, uint32_t instr)
{
    return visit->duties ? visit->duties[instr] : DUTY_RUN;
}

static uint32_t instr_at_turn(const Visit *visit, uint32_t turn)
{
    return visit->order ? visit->order[turn] : turn;
}

// Drops the loads that have happened by this turn, and queues the next ones.
static void look_ahead(Visit *visit, uint32_t turn)
{
    Lookahead *ahead = &visit->ahead;
    while (ahead->first != ahead->end && ahead->loads[ahead->first % LOOKAHEAD_LOADS].turn < turn)
        ahead->first++;
    const int64_t end = min_i64(visit->routine->instr_count, (int64_t)turn + LOOKAHEAD_INSTRS);
    uint32_t next = ahead->next_turn > turn ? ahead->next_turn : turn;
    for (; next < end && ahead->end - ahead->first < LOOKAHEAD_LOADS; next++) {
        const Instr *instr = &visit->routine->instrs[instr_at_turn(visit, next)];
        Box boxes[2];
        if (instr->op != OP_MOVE || duty_of(visit, instr_at_turn(visit, next)) != DUTY_RUN ||
            instr->src[0].space != SPACE_GM || !operand_boxes(instr, &instr->src[0], boxes) ||
            boxes[0].dims > 1)
            continue;
        ahead->loads[ahead->end++ % LOOKAHEAD_LOADS] = (UpcomingLoad){
            .run = resolve(visit, &instr->src[0], NULL).base,
            .run_bytes = boxes[0].run_bytes,
            .stride_bytes = boxes[0].dims ? boxes[0].stride_bytes[0] : 0,
            .runs = boxes[0].dims ? boxes[0].count[0] : 1,
            .turn = next,
        };
    }
    ahead->next_turn = next;
}

// `cells` are room for the immediates.
static BoundInstr bind(Visit *visit, const Instr *instr, uint64_t cells[OPERAND_COUNT])
{
    return (BoundInstr){
        .instr = instr,
        .extent = {instr->extent[DIM_PLANE], instr->extent[DIM_ROW], instr->extent[DIM_COL]},
        .dst = resolve(visit, &instr->dst, &cells[MAX_SOURCES]),
        .src = {resolve(visit, &instr->src[0], &cells[0]),
                resolve(visit, &instr->src[1], &cells[1]),
                resolve(visit, &instr->src[2], &cells[2])},
        .scratch = visit->core->scratch,
        .ahead = &visit->ahead,
        .fault = &visit->fault,
    };
}

static bool meets_undefined_index(Visit *visit, Mark mark)
{
    visit->undefined_index = mark;
    visit->fault.happened |= mark != 0;
    return mark != 0;
}

// Of a block table, only the entries that are used count, so this leaves it out.
static bool has_undefined_index(Visit *visit, const BoundInstr *bound)
{
    const Tracker *tracker = visit->machine->tracker;
    const Instr *instr = bound->instr;
    for (uint32_t i = 0; tracker && i < opcode_table[instr->op].sources; i++)
        if (set_has(opcode_table[instr->op].index_sources, i) &&
            meets_undefined_index(visit,
                                  tracker_search_source(tracker, visit->core_index, bound, i)))
            return true;
    return false;
}

static bool has_undefined_block(Visit *visit, const BoundInstr *move, const ChosenRow *rows)
{
    const Tracker *tracker = visit->machine->tracker;
    if (!tracker || !move->instr->indexing.block_rows)
        return false;
    for (int64_t step = 0; step < indexed_move_rows(move->instr); step++)
        if (rows[step].row != ROW_SKIPPED &&
            meets_undefined_index(visit,
                                  tracker_look_up(tracker, visit->core_index, move, TABLE_SOURCE,
                                                  step / move->extent.rows, rows[step].entry)))
            return true;
    return false;
}

static void run_instr(Visit *visit, const Instr *instr)
{
    const Machine *machine = visit->machine;
    uint64_t cells[OPERAND_COUNT];
    const BoundInstr bound = bind(visit, instr, cells);
    if (has_undefined_index(visit, &bound))
        return;
    // A NaN or a wrap among undefined elements explains nothing, so those are not watched.
    const bool is_marked =
        machine->tracker && tracker_follow(machine->tracker, visit->core_index, &bound);
    if (machine->options->watch && !is_marked)
        watch_instr(visit->watch, machine->program, visit->place, &bound, machine->execute);
    else
        machine->execute(&bound);
}

static void run_indexed_move(Visit *visit, const Instr *move)
{
    const Machine *machine = visit->machine;
    const InstrPlace place = visit->place;
    ChosenRow *rows = row_log_at(machine->rows, machine->program, place.task, place.instr);
    uint64_t cells[OPERAND_COUNT];
    const BoundInstr bound = bind(visit, move, cells);
    if (has_undefined_index(visit, &bound) || !choose_rows(&bound, rows) ||
        has_undefined_block(visit, &bound, rows) || duty_of(visit, place.instr) != DUTY_RUN)
        return;
    for (int64_t step = 0; step < indexed_move_rows(move); step++) {
        if (rows[step].row == ROW_SKIPPED)
            continue;
        const Instr plain = chosen_row_move(move, rows, step);
        run_instr(visit, &plain);
    }
}

// Tasks before the faulting one still run, since one of them may have an earlier fault.
static void keep_fault(Machine *machine, const Visit *visit)
{
    Core *core = &machine->cores[visit->core_index];
    const InstrPlace place = visit->place;
    if (!core->fault.happened || place.position < core->fault_place.position) {
        core->fault = visit->fault;
        core->undefined_index = visit->undefined_index;
        core->fault_place = place;
    }
    unsigned known = atomic_load(&machine->fault_position);
    while (place.position < known &&
           !atomic_compare_exchange_weak(&machine->fault_position, &known, place.position))
        continue;
}

static bool report_fault(const Machine *machine, const Core *core, Diag *diag)
{
    const Program *program = machine->program;
    const InstrPlace place = core->fault_place;
    if (!core->undefined_index)
        return report_index_fault(program, place.task, place.instr, &core->fault, diag);
    const Routine *routine = program_routine(program, &program->tasks.items[place.task]);
    return report_undefined_index(tracker_origins(machine->tracker), core->undefined_index,
                                  program_site_at(program, routine->instrs[place.instr].site),
                                  diag);
}

static bool report_first_fault(const Machine *machine, Diag *diag)
{
    for (const Core *core = machine->cores; core < machine->cores + machine->core_count; core++)
        if (core->fault.happened && core->fault_place.position == machine->fault_position)
            return report_fault(machine, core, diag);
    return true;
}

static bool check_outputs_defined(const Machine *machine, ValuesReport *report, Diag *diag)
{
    if (!machine->tracker)
        return true;
    if (!tracker_check_complete(machine->tracker, diag))
        return false;
    const Excerpt *excerpt = machine->options->excerpt;
    report->leaks = leaks_find(machine->tracker, machine->program, &report->rows,
                               excerpt ? excerpt->wanted : NO_INDEX);
    return machine->options->allows_leaks || excerpt ||
           leaks_check(&report->leaks, machine->program, diag);
}

static bool is_cancelled(const ValuesOptions *options)
{
    return options->cancel && atomic_load(options->cancel);
}

// An excerpt does not compute these values, and its cycles hold whatever they are.
static void check_read_backs(void *context, uint32_t window)
{
    Machine *machine = context;
    const Program *program = machine->program;
    if (machine->options->excerpt || machine->fault_position != NO_INDEX ||
        is_cancelled(machine->options))
        return;
    for (; machine->next_read_back < program->read_backs.count && !machine->is_stale;
         machine->next_read_back++) {
        const ReadBack *read = &program->read_backs.items[machine->next_read_back];
        const Tensor *tensor = &program->tensors.items[read->tensor];
        if (read->before > window)
            return;
        const uint8_t *element =
            machine->gm[read->tensor] + tensor_offset_bytes(&tensor->type, read->index);
        const int64_t value = number_load(element, tensor->type.dtype).integer;
        machine->is_stale =
            value != read->value &&
            !diag_invalid(machine->diag, read->site,
                          "%s%s is %" PRId64 ", and this program was compiled for %" PRId64
                          ". Emit the kernel again with these inputs. If they are the same, a "
                          "product's rounding has changed with its tiles: state its cube_tile",
                          tensor->name, shape_position_text(&tensor->type.shape, read->index).text,
                          value, read->value);
    }
}

static Visit start_visit(const Machine *machine, uint32_t position, int32_t worker, uint32_t part)
{
    const Excerpt *excerpt = machine->options->excerpt;
    const Program *program = machine->program;
    const uint32_t index = machine->task_order[position] + part;
    const Task *task = &program->tasks.items[index];
    const int32_t core_index = worker * machine->cores_per_worker + (int32_t)part;
    const Visit visit = {
        .machine = machine,
        .core = &machine->cores[core_index],
        .core_index = core_index,
        .watch = &machine->watches[worker],
        .place = {.position = position, .task = index},
        .is_skipped = excerpt && !excerpt->duties[index],
        .task = task,
        .routine = program_routine(program, task),
        .order = machine->instr_order[task->routine],
        .duties = excerpt ? excerpt->duties[index] : NULL,
    };
    if (machine->options->poison && !visit.is_skipped)
        poison_buffers(visit.core, &program->chip, visit.routine->core_kind);
    if (machine->tracker && !visit.is_skipped)
        tracker_start_task(machine->tracker, core_index, task);
    return visit;
}

// Runs the visit's instructions from one turn up to another. Returns false at a fault.
static bool run_turns(Machine *machine, Visit *visit, uint32_t turn, uint32_t end_turn)
{
    for (; turn < end_turn && !visit->is_skipped; turn++) {
        visit->place.instr = instr_at_turn(visit, turn);
        const Instr *instr = &visit->routine->instrs[visit->place.instr];
        if (opcode_orders(instr->op) || duty_of(visit, visit->place.instr) == DUTY_SKIP)
            continue;
        if (instr->op == OP_MMAD)
            look_ahead(visit, turn);
        if (instr->op == OP_INDEXED_MOVE)
            run_indexed_move(visit, instr);
        else
            run_instr(visit, instr);
        if (visit->fault.happened) {
            keep_fault(machine, visit);
            return false;
        }
    }
    return true;
}

static void run_fused_task(Machine *machine, const FusedTask *fused, uint32_t position,
                           int32_t worker)
{
    Visit *visits = MEM_NEW(Visit, fused->part_count);
    uint32_t *turns = MEM_NEW(uint32_t, fused->part_count);
    for (uint32_t part = 0; part < fused->part_count; part++)
        visits[part] = start_visit(machine, position, worker, part);
    PartSteps steps = fused_run_order(machine->program, fused);
    VEC_EACH (step, &steps) {
        const uint32_t turn = turns[step->part]++;
        if (!run_turns(machine, &visits[step->part], turn, turn + 1))
            break;
    }
    VEC_FREE(&steps);
    free(turns);
    free(visits);
}

static void run_task(void *context, uint32_t position, int32_t worker)
{
    Machine *machine = context;
    if (position > machine->fault_position || machine->is_stale || is_cancelled(machine->options))
        return;
    const uint32_t task = machine->task_order[position];
    const FusedTask *fused = program_fused_task(machine->program, task);
    if (!fused) {
        Visit visit = start_visit(machine, position, worker, 0);
        run_turns(machine, &visit, 0, visit.routine->instr_count);
    } else if (task == fused->first_task) {
        run_fused_task(machine, fused, position, worker);
    }
}

static void release(Machine *machine)
{
    const Program *program = machine->program;
    for (size_t i = 0; i < program->tensors.count; i++)
        if (is_allocated_here(machine, i))
            host_free_bulk(machine->gm[i]);
    for (size_t i = 0; i < program->routines.count; i++)
        free(machine->instr_order[i]);
    for (int32_t i = 0; i < machine->core_count; i++)
        host_free_bulk(machine->cores[i].scratch);
    tracker_free(machine->tracker);
    free(machine->task_order);
    free(machine->instr_order);
    free(machine->gm);
    free(machine->cores);
    free(machine->watches);
}

bool values_run(const Program *program, HostTensor *tensors, const ValuesOptions *options,
                ValuesReport *report, Diag *diag)
{
    ValuesReport unwanted = {0};
    report = report ? report : &unwanted;
    const int32_t workers = parallel_workers(options->jobs, program->tasks.count);
    const int32_t cores_per_worker = (int32_t)program_most_parts(program);
    const int32_t core_count = workers * cores_per_worker;
    Machine machine = {
        .program = program,
        .options = options,
        .execute = choose_executor(options),
        .task_order = program_task_order(program, diag),
        .instr_order = MEM_NEW(uint32_t *, program->routines.count),
        .gm = MEM_NEW(uint8_t *, program->tensors.count),
        .core_count = core_count,
        .cores_per_worker = cores_per_worker,
        .cores = MEM_NEW(Core, (size_t)core_count),
        .watches = MEM_NEW(Watch, (size_t)workers),
        .rows = &report->rows,
        .diag = diag,
        .fault_position = NO_INDEX,
    };
    for (size_t i = 0; i < program->routines.count; i++)
        machine.instr_order[i] = routine_run_order(&program->routines.items[i]);
    if (machine.task_order)
        machine.tracker =
            tracker_new(program, machine.task_order,
                        options->excerpt ? options->excerpt->needs_tensor : NULL, core_count);

    bool ok = machine.task_order && row_log_open(&report->rows, program, diag) &&
              bind_tensors(&machine, tensors, diag) && allocate_cores(&machine, diag);
    if (ok) {
        schedule_tasks(program, machine.task_order, workers, run_task, check_read_backs, &machine,
                       diag);
        check_read_backs(&machine, UINT32_MAX);
    }
    if (ok && options->watch)
        watch_conclude(machine.watches, (size_t)workers, report);
    ok = ok && (!is_cancelled(options) || diag_invalid(diag, NO_SITE, "interrupted")) &&
         !machine.is_stale && report_first_fault(&machine, diag) &&
         program_verify_rows(program, &report->rows, &report->repeats, diag) &&
         check_outputs_defined(&machine, report, diag);
    release(&machine);
    values_report_free(&unwanted);
    return ok;
}
