#include "sim/timing/limit.h"

#include "isa/cost/requests.h"

// Some tasks hold each pipe of their core for at least this long. Pipe S includes issue.
typedef struct {
    int64_t cycles[PIPE_COUNT];
} Demand;

struct Limit {
    Demand *routines;
    Demand *unstarted;                        // Each core has one, under the static scheduler.
    int64_t unposted_cycles[CORE_KIND_COUNT]; // An AICPU's tasks never overlap on a core.
};

// Where the move lies can only add to this.
static int64_t least_port_cycles(const Chip *chip, const Instr *move)
{
    Box boxes[2];
    const size_t box_count = move_bursts(chip, move, boxes);
    double cycles = 0;
    for (const Box *box = boxes; box < boxes + box_count; box++) {
        const int64_t bursts = box_bytes(box) / box->run_bytes;
        const int64_t request_bytes = round_up(box->run_bytes, chip->dma.min_request_bytes);
        cycles += (double)bursts *
                  ((double)request_bytes / chip->routes[move_route(move)].bytes_per_cycle +
                   burst_conflict_cycles(chip, boxes, move->dst.space != SPACE_GM));
    }
    return max_i64((int64_t)cycles, move_min_cycles(chip, move));
}

static Demand routine_demand(const Chip *chip, const Routine *routine, const DecodedRoutine *code)
{
    Demand demand = {.cycles[PIPE_S] = routine->instr_count * chip->issue_cycles};
    VEC_EACH (uop, &code->uops) {
        if (uop->kind == UOP_EXECUTE)
            demand.cycles[uop->pipe] += uop->busy_cycles;
        else if (uop->kind == UOP_TRANSFER)
            demand.cycles[uop->pipe] += least_port_cycles(chip, &routine->instrs[uop->instr]);
    }
    return demand;
}

static int64_t busiest_cycles(const Demand *demand)
{
    int64_t cycles = 0;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        cycles = max_i64(cycles, demand->cycles[pipe]);
    return cycles;
}

static void add_demand(Demand *sum, const Demand *part, int64_t times)
{
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        sum->cycles[pipe] += times * part->cycles[pipe];
}

Limit *limit_new(const Engine *engine)
{
    const Program *program = engine->program;
    if (engine->options->limit_cycles == 0)
        return NULL;
    Limit *limit = MEM_NEW(Limit, 1);
    limit->routines = MEM_NEW(Demand, program->routines.count);
    limit->unstarted = MEM_NEW(Demand, engine->core_count);
    for (size_t i = 0; i < program->routines.count; i++)
        limit->routines[i] =
            routine_demand(engine->chip, &program->routines.items[i], &engine->routines[i]);
    VEC_EACH (task, &program->tasks) {
        const CoreKind kind = program_routine(program, task)->core_kind;
        const Demand *demand = &limit->routines[task->routine];
        if (program->scheduler == SCHED_STATIC)
            add_demand(&limit->unstarted[engine_core_index(engine, kind, task->core)], demand, 1);
        else
            limit->unposted_cycles[kind] += busiest_cycles(demand);
    }
    return limit;
}

void limit_free(Limit *limit)
{
    if (!limit)
        return;
    free(limit->routines);
    free(limit->unstarted);
    free(limit);
}

void limit_start_task(Engine *engine, uint32_t task)
{
    Limit *limit = engine->limit;
    if (!limit)
        return;
    const TaskState *state = &engine->tasks[task];
    Demand *unstarted = &limit->unstarted[state->core];
    engine_ends_after(engine, state->start_cycle + busiest_cycles(unstarted));
    add_demand(unstarted, &limit->routines[engine->program->tasks.items[task].routine], -1);
}

void limit_post_task(Engine *engine, uint32_t task)
{
    Limit *limit = engine->limit;
    if (!limit)
        return;
    const CoreKind kind = task_routine(engine, task)->core_kind;
    engine_ends_after(engine,
                      engine->now + limit->unposted_cycles[kind] / engine->chip->cores[kind]);
    limit->unposted_cycles[kind] -=
        busiest_cycles(&limit->routines[engine->program->tasks.items[task].routine]);
}
