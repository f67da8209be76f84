#include "sim/values/visit.h"

#include "isa/analysis/order_fused.h"
#include "isa/fused.h"
#include "sim/values/flows.h"
#include "sim/values/indexed.h"

enum { LOOKAHEAD_INSTRS = 64 };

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
    const uint8_t *duties;         // With NULL, every instruction runs.
    const Instr *const *forwarded; // With NULL, they run as they stand.
    Lookahead ahead;
    IndexFault fault;
    Mark undefined_index;
} Visit;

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

static Duty duty_of(const Visit *visit, uint32_t instr)
{
    return visit->duties ? visit->duties[instr] : DUTY_RUN;
}

// Returns what to execute for an instruction of the routine, or NULL for nothing.
static const Instr *work_of(const Visit *visit, uint32_t index)
{
    const Instr *instr =
        visit->forwarded ? visit->forwarded[index] : &visit->routine->instrs[index];
    return !instr || opcode_orders(instr->op) || duty_of(visit, index) == DUTY_SKIP ? NULL : instr;
}

// Lists what is read of GM after this turn, up to and with the next mmad.
static void look_ahead(Visit *visit, uint32_t turn)
{
    visit->ahead.next = visit->ahead.count = 0;
    visit->ahead.lines = 0;
    const int64_t end = min_i64(visit->routine->instr_count, (int64_t)turn + LOOKAHEAD_INSTRS);
    while (++turn < end) {
        const Instr *instr = work_of(visit, instr_at_turn(visit->order, turn));
        if (!instr || instr->op == OP_INDEXED_MOVE)
            continue;
        for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++) {
            Box boxes[2];
            if (source->space == SPACE_GM && operand_boxes(instr, source, boxes))
                lookahead_add(&visit->ahead, resolve(visit, source, NULL).base, &boxes[0]);
        }
        if (instr->op == OP_MMAD)
            return;
    }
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
        .forwarded = forwarded_instrs(&machine->forwarding, task->routine),
    };
    if (machine->options->poison && !visit.is_skipped)
        core_poison(visit.core, &program->chip, visit.routine->core_kind);
    if (machine->tracker && !visit.is_skipped)
        tracker_start_task(machine->tracker, core_index, task);
    return visit;
}

// Runs the visit's instructions from one turn up to another. Returns false at a fault.
static bool run_turns(Machine *machine, Visit *visit, uint32_t turn, uint32_t end_turn)
{
    for (; turn < end_turn && !visit->is_skipped; turn++) {
        visit->place.instr = instr_at_turn(visit->order, turn);
        const Instr *instr = work_of(visit, visit->place.instr);
        if (!instr)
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

void visit_task(void *context, uint32_t position, int32_t worker)
{
    Machine *machine = context;
    if (position > machine->fault_position || machine->is_stale || machine_is_cancelled(machine))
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
