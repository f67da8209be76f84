#include "frontend/lower/routine/emitter.h"

#include "frontend/graph/indexed.h"
#include "frontend/graph/ops.h"
#include "frontend/lower/routine/distant_rows.h"
#include "frontend/lower/routine/sync.h"
#include "isa/cost/cost.h"

Emitter emitter_start(const FusedGraph *fused, Program *program, Diag *diag)
{
    Emitter emitter = {.fused = fused,
                       .program = program,
                       .diag = diag,
                       .table = {.graph = fused->flow->graph, .misfit_choice = NO_INDEX}};
    VEC_OF_ZEROS(&emitter.table.tiles_of_label, program->labels.count);
    VEC_EACH (id, &fused->fusion->handoffs) {
        const Node *node = node_at(fused->flow, *id);
        const Citation *citation = &fused->citations[*id];
        const Shape shape = scratch_shape(fused->flow, *id);
        const int64_t size_bytes = shape_elements(&shape) * dtype_bytes(node->dtype);
        VEC_PUSH(&emitter.table.scratches,
                 (Scratch){node->dtype, size_bytes, citation->site, citation->label, false});
    }
    return emitter;
}

TaskTable emitter_finish(Emitter *emitter)
{
    VEC_FREE(&emitter->routines);
    VEC_FREE(&emitter->key);
    map_free(&emitter->routine_index);
    map_free(&emitter->index_names);
    return emitter->table;
}

static bool waits_for_reductions(const Emitter *emitter, NodeId lead)
{
    return cluster_of(emitter->fused, lead)->core_kind == CORE_VECTOR &&
           node_at(emitter->fused->flow, lead)->tuning->option[OPTION_SCALAR_REDUCTIONS];
}

RoutineKey *start_routine_key(Emitter *emitter, NodeId lead)
{
    const Tuning *tuning = node_at(emitter->fused->flow, lead)->tuning;
    RoutineKey *key = &emitter->key;
    key->count = 0;
    VEC_PUSH(key, cluster_of(emitter->fused, lead)->core_kind);
    VEC_PUSH(key, tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING]);
    VEC_PUSH(key, waits_for_reductions(emitter, lead));
    return key;
}

void push_instr_words(RoutineKey *key, const Instr *instr)
{
    enum { MOST_WORDS = 3 + DIM_COUNT + OPERAND_COUNT * (2 + DIM_COUNT) };
    VEC_RESERVE(key, key->count + MOST_WORDS);
    int64_t *word = key->items + key->count;
    const int64_t modes = instr->op | instr->rounding << 8 | (int64_t)instr_modifiers(instr) << 16;
    *word++ = modes | (int64_t)instr->site << 32;
    if (opcode_table[instr->op].index_sources) {
        const Indexing *indexing = &instr->indexing; // A lookup's fields lie within these.
        *word++ = indexing->range_rows | (int64_t)indexing->page_rows << 32;
        *word++ = indexing->block_rows | (int64_t)indexing->table_entries << 32;
    }
    for (int32_t dim = 0; dim < DIM_COUNT; dim++)
        *word++ = instr->extent[dim];
    for (int32_t i = 0; i < OPERAND_COUNT && operand_of(instr, i)->space != SPACE_NONE; i++) {
        const Operand *operand = operand_of(instr, i);
        *word++ = operand->space | operand->dtype << 8 | (int64_t)operand->arg << 16;
        *word++ = operand->address; // An immediate keeps its bits here.
        for (int32_t dim = 0; dim < DIM_COUNT; dim++)
            *word++ = operand->stride_bytes[dim];
    }
    key->count = (size_t)(word - key->items);
}

uint32_t find_routine(const Emitter *emitter)
{
    const RoutineKey *key = &emitter->key;
    return map_get(&emitter->routine_index, key->items, key->count * sizeof *key->items);
}

// Takes the busiest pipe's time, since the others overlap it.
static int64_t estimate_cycles(const Chip *chip, const InstrVec *instrs)
{
    int64_t busy[PIPE_COUNT] = {0}, longest = 1;
    VEC_EACH (instr, instrs) {
        const Pipe pipe = instr_pipe(instr);
        busy[pipe] += instr_busy_cycles(chip, instr);
        if (pipe == PIPE_V)
            busy[pipe] += instr_latency_cycles(chip, instr);
        longest = max_i64(longest, busy[pipe]);
    }
    return longest;
}

uint32_t add_routine(Emitter *emitter, NodeId lead, InstrVec *instrs, const Arguments *args,
                     RoutineFacts facts)
{
    const uint32_t spill_arg = (uint32_t)args->list.count;
    const Chip *chip = emitter->fused->target->chip;
    const Tuning *tuning = node_at(emitter->fused->flow, lead)->tuning;
    const CoreKind kind = cluster_of(emitter->fused, lead)->core_kind;
    facts.cycles = estimate_cycles(chip, instrs);
    synchronise(instrs, chip, spill_arg, waits_for_reductions(emitter, lead));
    const uint32_t signal_count =
        add_signals(instrs, tuning->option[OPTION_COPYOUT_RESOLVE_COALESCING], spill_arg);
    split_distant_rows(instrs);
    const ShortText name =
        short_printf("%s%zu", core_kind_names[kind], emitter->program->routines.count);
    const Routine routine = {
        .name = name.text,
        .core_kind = kind,
        .arg_count = spill_arg + (facts.spill_bytes > 0),
        .signal_count = signal_count,
        .instr_count = (uint32_t)instrs->count,
        .instrs = instrs->items,
    };
    const uint32_t index = program_add_routine(emitter->program, &routine);
    VEC_PUSH(&emitter->routines, facts);
    const RoutineKey *key = &emitter->key;
    *map_entry(&emitter->routine_index, key->items, key->count * sizeof *key->items) = index;
    return index;
}

// Returns where the task's origins start.
static uint32_t add_index_origins(Emitter *emitter, const Arguments *args)
{
    Program *program = emitter->program;
    const size_t first = program->index_origins.count;
    VEC_EACH (use, &args->index_uses) {
        uint32_t *name = map_entry(&emitter->index_names, &use->indices, sizeof use->indices);
        if (*name == NO_INDEX) {
            *name = (uint32_t)program->index_names.count;
            VEC_PUSH(&program->index_names,
                     index_name_of(emitter->fused->flow->nodes.items, use->indices));
        }
        IndexOrigin origin = {.name = *name, .first = use->first};
        memcpy(origin.step, use->step, sizeof origin.step);
        VEC_PUSH(&program->index_origins, origin);
    }
    return (uint32_t)first;
}

// An op may state a scope that its cluster could not enter, or enter one that it does not state.
static int64_t scope_id_of(const FusedGraph *fused, NodeId lead)
{
    const Cluster *cluster = cluster_of(fused, lead);
    if (cluster->core_kind == CORE_CUBE)
        return node_at(fused->flow, lead)->tuning->option[OPTION_SG_SET_SCOPE];
    return cluster->scope == NO_INDEX ? NO_SCOPE : scope_of(fused, cluster)->id;
}

bool add_task(Emitter *emitter, uint32_t routine, NodeId lead, Arguments *args)
{
    const Node *node = node_at(emitter->fused->flow, lead);
    const Citation *citation = &emitter->fused->citations[lead];
    const RoutineFacts *facts = &emitter->routines.items[routine];
    TaskTable *table = &emitter->table;
    if (facts->spill_bytes) {
        VEC_PUSH(&args->list,
                 (Argument){(uint32_t)(table->graph->tensors.count + table->scratches.count), 0});
        VEC_PUSH(&table->scratches,
                 (Scratch){DTYPE_INT8, facts->spill_bytes, citation->site, citation->label, true});
    }
    const Task task = {.routine = routine,
                       .label = citation->label,
                       .site = citation->site,
                       .core = NO_INDEX,
                       .first_index_origin = add_index_origins(emitter, args)};
    program_add_task(emitter->program, &task, args->list.items, NULL);
    VEC_PUSH(&table->tasks,
             (TaskFacts){node->instance, NO_INDEX, node->tuning, .cycles = facts->cycles,
                         .root = emitter->root, .sequel = op_at(emitter->fused, lead)->sequel,
                         .scope_id = scope_id_of(emitter->fused, lead)});
    emitter->program->labels.items[citation->label].single_buffered |= facts->single_buffered;
    return program_fits_host(emitter->program, node->site, emitter->diag);
}

bool check_room_for_cluster(const Emitter *emitter, NodeId lead, size_t first_task, int64_t done,
                            int64_t left)
{
    enum { SAMPLE_TASKS = 1000 };
    Program *program = emitter->program;
    if (program->tasks.count - first_task != SAMPLE_TASKS)
        return true;
    const int64_t args = (int64_t)program->args.count - program->tasks.items[first_task].first_arg;
    return program_will_fit_host(program, SAMPLE_TASKS * left / done, args * left / done,
                                 node_at(emitter->fused->flow, lead)->site, emitter->diag);
}

void count_tiles(Emitter *emitter, NodeId lead, int64_t count)
{
    const FusedGraph *fused = emitter->fused;
    TileCounts *counts = &emitter->table.tiles_of_label.items[fused->citations[lead].label];
    counts->on[cluster_of(fused, lead)->core_kind] += count;
}

bool check_task_length(const Emitter *emitter, int64_t instr_count, NodeId lead)
{
    const Node *node = node_at(emitter->fused->flow, lead);
    return instr_count <= MAX_TASK_INSTRS ||
           diag_invalid(emitter->diag, node->site,
                        "one task of this %s needs more than the limit of %d instructions; use a "
                        "larger tile along the axis that it sums over, or merge fewer subgraphs",
                        node_name(node), MAX_TASK_INSTRS);
}
