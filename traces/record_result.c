#include "traces/record_result.h"

#include "isa/cost/cost.h"
#include "traces/inserter.h"
#include "traces/record_timeline.h"

static void insert_work(Inserter *rows, const Work *work)
{
    work_columns(inserter_sink(rows), work);
    traffic_columns(inserter_sink(rows), &work->traffic);
}

static const char *label_name(const Program *program, uint32_t label)
{
    return label == NO_INDEX ? NULL : program->labels.items[label].name;
}

static Cell least_vector_cycles(const RunRecord *record)
{
    int64_t cycles = 0;
    for (size_t i = 0; record->labels && i < record->program->labels.count; i++)
        cycles += record->labels[i].least_vector_cycles;
    return record->labels ? integer_cell(cycles) : NULL_CELL;
}

static void fill_totals(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    const Chip *chip = &program->chip;
    insert_integer(rows, "cycles", result->cycles);
    insert_integer(rows, "clock_mhz", chip->clock_mhz);
    insert_integer(rows, "cube_cores", chip->cores[CORE_CUBE]);
    insert_integer(rows, "vector_cores", chip->cores[CORE_VECTOR]);
    insert_integer(rows, "l2_bytes", chip->l2_bytes);
    insert_cell(rows, "hbm_bytes_per_cycle", real_cell(chip_hbm_bytes_per_cycle(chip)));
    insert_cell(rows, "hbm_peak_bytes_per_cycle", real_cell(chip_hbm_peak_bytes_per_cycle(chip)));
    insert_cell(rows, "l2_bytes_per_cycle", real_cell(chip_l2_bytes_per_cycle(chip)));
    insert_integer(rows, "windows", result->windows);
    insert_integer(rows, "largest_window", result->largest_window);
    insert_cell(rows, "least_vector_cycles", least_vector_cycles(record));
    insert_integer(rows, "sample_cycles", result->sample_cycles);
    insert_work(rows, &result->work);
    inserter_end_row(rows);
}

static void fill_cores(Inserter *rows, const RunRecord *record)
{
    const SimResult *result = record->result;
    VEC_EACH (core, &result->cores) {
        insert_integer(rows, "core", core - result->cores.items);
        insert_text(rows, "kind", core_kind_names[core->kind]);
        insert_integer(rows, "number", core->index);
        insert_integer(rows, "active_cycles", core->active_cycles);
        insert_integer(rows, "scalar_cycles", core->scalar_cycles);
        core_state_columns(inserter_sink(rows), core);
        insert_work(rows, &core->work);
        inserter_end_row(rows);
    }
}

// Pipe S has rows only in a run that gave it instructions of its own.
static bool has_row(const SimResult *result, CoreKind kind, Pipe pipe)
{
    return set_has(core_pipes[kind], pipe) &&
           (pipe != PIPE_S || result->work.pipe_cycles[kind][pipe] > 0);
}

static void fill_pipes(Inserter *rows, const RunRecord *record)
{
    const SimResult *result = record->result;
    VEC_EACH (core, &result->cores) {
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
            if (!has_row(result, core->kind, pipe))
                continue;
            const PipeResult *counts = &core->pipes[pipe];
            int64_t stalled_cycles = 0;
            for (PipeState state = PIPE_STATE_IDLE + 1; state < PIPE_STATE_COUNT; state++)
                stalled_cycles += counts->cycles[state];
            insert_integer(rows, "core", core - result->cores.items);
            insert_text(rows, "pipe", pipe_names[pipe]);
            insert_integer(rows, "busy_cycles", counts->busy_cycles);
            insert_integer(rows, "stalled_cycles", stalled_cycles);
            pipe_state_columns(inserter_sink(rows), counts);
            inserter_end_row(rows);
        }
    }
}

static void insert_largest_matmul(Inserter *rows, const Label *label)
{
    static const char *const columns[DIM_COUNT] = {"matmul_m", "matmul_k", "matmul_n"};
    const bool any = label->matmul_extent[DIM_M] > 0;
    for (Dim dim = 0; dim < DIM_COUNT; dim++)
        insert_cell(rows, columns[dim], any ? integer_cell(label->matmul_extent[dim]) : NULL_CELL);
    insert_text(rows, "matmul_dtype", any ? dtype_names[label->matmul_dtype] : NULL);
}

static void insert_unless_empty(Inserter *rows, const char *column, const ShortText *text)
{
    insert_text(rows, column, *text->text ? text->text : NULL);
}

static void insert_advice(Inserter *rows, const LabelRecord *label)
{
    static const struct {
        const char *tile, *saving;
    } columns[CORE_KIND_COUNT] = {
        [CORE_CUBE] = {"quicker_cube_tile", "quicker_tile_saving"},
        [CORE_VECTOR] = {"quicker_vec_tile", "quicker_vec_tile_saving"},
    };
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        insert_unless_empty(rows, columns[kind].tile, &label->quicker_tile[kind]);
        insert_cell(rows, columns[kind].saving, real_cell(label->quicker_saving[kind]));
    }
    insert_integer(rows, "cube_is_planned", label->is_planned[CORE_CUBE]);
    insert_integer(rows, "vector_is_planned", label->is_planned[CORE_VECTOR]);
    insert_integer(rows, "like_cube_tiles", label->like_tiles[CORE_CUBE]);
    insert_integer(rows, "like_vector_tiles", label->like_tiles[CORE_VECTOR]);
    insert_unless_empty(rows, "first_op", &label->first_op);
    insert_integer(rows, "column_ops", label->column_ops);
    insert_integer(rows, "instances", label->instances);
    insert_unless_empty(rows, "loop", &label->loop);
    insert_integer(rows, "loop_instances", label->loop_instances);
    insert_integer(rows, "loop_unroll", label->loop_unroll);
    insert_integer(rows, "copies", label->copies);
    insert_integer(rows, "copied_bytes", label->copied_bytes);
    insert_unless_empty(rows, "first_copy", &label->first_copy);
    insert_unless_empty(rows, "copied_tensor", &label->copied_tensor);
}

static void fill_labels(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    for (uint32_t i = 0; i < result->labels.count; i++) {
        const Label *label = &program->labels.items[i];
        const LabelResult *counts = &result->labels.items[i];
        const LabelRecord *compiled = record->labels ? &record->labels[i] : &(LabelRecord){0};
        const ShortText vector_shape = shape_text(&label->vector_extent);
        if (counts->work.tasks == 0)
            continue;
        insert_integer(rows, "position", i);
        insert_text(rows, "label", label->name);
        insert_text(rows, "cube_tile", label->cube_tile);
        insert_text(rows, "vec_tile", label->vec_tile);
        insert_text(rows, "options", label->options);
        insert_integer(rows, "single_buffered", label->single_buffered);
        insert_integer(rows, "cube_tiles", compiled->tiles[CORE_CUBE]);
        insert_integer(rows, "vector_tiles", compiled->tiles[CORE_VECTOR]);
        insert_advice(rows, compiled);
        insert_largest_matmul(rows, label);
        insert_text(rows, "vector_shape", label->vector_extent.rank ? vector_shape.text : NULL);
        insert_integer(rows, "start_cycle", counts->start_cycle);
        insert_integer(rows, "end_cycle", counts->end_cycle);
        insert_integer(rows, "critical_cycles", counts->critical_cycles);
        insert_integer(rows, "longest_task_cycles", counts->longest_task_cycles);
        insert_integer(rows, "cube_tasks", counts->tasks[CORE_CUBE]);
        insert_integer(rows, "cube_cores_used", counts->cores_used[CORE_CUBE]);
        insert_integer(rows, "cube_task_cycles", counts->task_cycles[CORE_CUBE]);
        insert_integer(rows, "vector_tasks", counts->tasks[CORE_VECTOR]);
        insert_integer(rows, "vector_cores_used", counts->cores_used[CORE_VECTOR]);
        insert_integer(rows, "vector_task_cycles", counts->task_cycles[CORE_VECTOR]);
        insert_work(rows, &counts->work);
        inserter_end_row(rows);
    }
}

static void fill_label_pipes(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    for (uint32_t label = 0; label < result->labels.count; label++) {
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
            for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
                const int64_t cycles = result->labels.items[label].work.pipe_cycles[kind][pipe];
                if (cycles == 0)
                    continue;
                insert_text(rows, "label", label_name(program, label));
                insert_text(rows, "kind", core_kind_names[kind]);
                insert_text(rows, "pipe", pipe_names[pipe]);
                insert_integer(rows, "cycles", cycles);
                inserter_end_row(rows);
            }
        }
    }
}

static void fill_tensors(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    for (uint32_t i = 0; i < result->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        const ShortText shape = shape_text(&tensor->type.shape);
        insert_integer(rows, "position", i);
        insert_text(rows, "tensor", tensor->name);
        insert_text(rows, "role", role_names[tensor->role]);
        insert_text(rows, "dtype", dtype_names[tensor->type.dtype]);
        insert_text(rows, "shape", shape.text);
        insert_text(rows, "layout", layout_names[tensor->type.layout]);
        insert_text(rows, "cache", cache_policy_names[tensor->cache]);
        insert_integer(rows, "size_bytes", tensor_bytes(&tensor->type));
        traffic_columns(inserter_sink(rows), &result->tensors.items[i].traffic);
        inserter_end_row(rows);
    }
}

static void fill_handoffs(Inserter *rows, const RunRecord *record)
{
    const SimResult *result = record->result;
    for (int bucket = 0; bucket < HANDOFF_BUCKETS && result->work.traffic.handoff_bytes; bucket++) {
        const Cell below = integer_cell((int64_t)HANDOFF_FIRST_BUCKET_BYTES << bucket);
        insert_integer(rows, "bucket", bucket);
        insert_cell(rows, "below_bytes", bucket + 1 < HANDOFF_BUCKETS ? below : NULL_CELL);
        insert_integer(rows, "bytes", result->handoffs[bucket].bytes);
        insert_integer(rows, "hit_bytes", result->handoffs[bucket].hit_bytes);
        inserter_end_row(rows);
    }
}

// Every line of a .casm file is a site, so only those that other rows name are stored.
static void fill_sites(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    bool *is_named = MEM_NEW(bool, program->sites.count);
    VEC_EACH (segment, &result->critical_path)
        if (segment->site != NO_INDEX)
            is_named[segment->site] = true;
    for (size_t i = 0; i < result->tasks.count; i++)
        if (program->tasks.items[i].site < program->sites.count)
            is_named[program->tasks.items[i].site] = true;
    for (uint32_t i = 0; i < program->sites.count; i++) {
        if (!is_named[i] && result->timeline.count == 0)
            continue;
        insert_integer(rows, "site", i);
        insert_text(rows, "file", program->sites.items[i].file);
        insert_integer(rows, "line", program->sites.items[i].line);
        inserter_end_row(rows);
    }
    free(is_named);
}

static void fill_critical_path(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    const bool by_task = result->tasks.count > 0;
    VEC_EACH (segment, &result->critical_path) {
        insert_integer(rows, "position", segment - result->critical_path.items);
        insert_index(rows, "task", by_task ? segment->task : NO_INDEX);
        insert_text(rows, "label", label_name(program, segment->label));
        insert_index(rows, "site", segment->site);
        insert_text(rows, "cause", path_cause_names[segment->cause]);
        insert_text(rows, "pipe", segment->pipe == PIPE_ALL ? NULL : pipe_names[segment->pipe]);
        insert_cell(rows, "start_cycle", by_task ? integer_cell(segment->start_cycle) : NULL_CELL);
        insert_integer(rows, "cycles", segment->cycles);
        inserter_end_row(rows);
    }
}

static void fill_tasks(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    for (uint32_t i = 0; i < result->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        const TaskResult *times = &result->tasks.items[i];
        insert_integer(rows, "task", i);
        insert_text(rows, "label", label_name(program, task->label));
        insert_integer(rows, "routine", task->routine);
        insert_index(rows, "site", task->site);
        insert_integer(rows, "stitch_window", task->window);
        insert_integer(rows, "core", times->core);
        insert_integer(rows, "instructions", program_routine(program, task)->instr_count);
        insert_integer(rows, "ready_cycle", times->ready_cycle);
        insert_integer(rows, "dispatch_cycle", times->dispatch_cycle);
        insert_integer(rows, "start_cycle", times->start_cycle);
        insert_integer(rows, "end_cycle", times->end_cycle);
        insert_index(rows, "released_by", times->last_dep);
        insert_integer(rows, "critical", times->critical);
        traffic_columns(inserter_sink(rows), &times->traffic);
        inserter_end_row(rows);
    }
}

static void fill_dependencies(Inserter *rows, const RunRecord *record)
{
    const Program *program = record->program;
    const SimResult *result = record->result;
    for (uint32_t i = 0; i < result->tasks.count; i++) {
        const Task *task = &program->tasks.items[i];
        for (uint32_t d = 0; d < task->dep_count; d++) {
            const Dependency *dependency = program_dep(program, task, d);
            insert_integer(rows, "task", i);
            insert_integer(rows, "predecessor", dependency->task);
            insert_integer(rows, "signal", dependency->signal);
            inserter_end_row(rows);
        }
    }
}

static void fill_samples(Inserter *rows, const RunRecord *record)
{
    const SimResult *result = record->result;
    for (uint32_t i = 0; i < result->samples.count && result->tasks.count; i++) {
        const Sample *sample = &result->samples.items[i];
        insert_integer(rows, "start_cycle", i * result->sample_cycles);
        insert_integer(rows, "hbm_read_bytes", sample->hbm_read_bytes);
        insert_integer(rows, "hbm_write_bytes", sample->hbm_write_bytes);
        insert_cell(rows, "ready_cube_tasks", real_cell(sample->ready_tasks[CORE_CUBE]));
        insert_cell(rows, "ready_vector_tasks", real_cell(sample->ready_tasks[CORE_VECTOR]));
        inserter_end_row(rows);
    }
}

static void fill_operators(Inserter *rows, const RunRecord *record)
{
    for (uint32_t i = 0; record->operators && i < record->program->labels.count; i++) {
        const OperatorRecord *op = &record->operators[i];
        if (!op->kernel)
            continue;
        insert_text(rows, "operator", label_name(record->program, i));
        insert_text(rows, "kernel", op->kernel);
        insert_text(rows, "command", op->command);
        insert_cell(rows, "ranks", op->ranks ? integer_cell(op->ranks) : NULL_CELL);
        insert_cell(rows, "message_bytes", op->ranks ? integer_cell(op->message_bytes) : NULL_CELL);
        inserter_end_row(rows);
    }
}

static void fill_launches(Inserter *rows, const RunRecord *record)
{
    VEC_EACH (launch, &record->launches) {
        const char *simulated = launch->is_repeated ? "repeated" : "simulated";
        insert_integer(rows, "launch", launch - record->launches.items);
        insert_index(rows, "layer", launch->layer);
        insert_text(rows, "operator", label_name(record->program, launch->op));
        insert_text(rows, "basis", record->operators[launch->op].ranks ? "estimate" : simulated);
        insert_integer(rows, "start_cycle", launch->start_cycle);
        insert_integer(rows, "cycles", launch->cycles);
        insert_integer(rows, "macs", launch->macs);
        traffic_columns(inserter_sink(rows), &launch->traffic);
        inserter_end_row(rows);
    }
}

static const struct {
    const char *name;
    void (*fill)(Inserter *rows, const RunRecord *record);
} tables[] = {
    {"totals", fill_totals},
    {"cores", fill_cores},
    {"pipes", fill_pipes},
    {"labels", fill_labels},
    {"label_pipes", fill_label_pipes},
    {"tensors", fill_tensors},
    {"handoffs", fill_handoffs},
    {"sites", fill_sites},
    {"critical_path", fill_critical_path},
    {"operators", fill_operators},
    {"launches", fill_launches},
    {"tasks", fill_tasks},
    {"dependencies", fill_dependencies},
    {"samples", fill_samples},
    {"timeline", timeline_fill_spans},
    {"instructions", timeline_fill_instructions},
};

bool store_add_result(Store *store, int64_t run_id, const RunRecord *record, Diag *diag)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        Inserter rows = inserter_open(store, tables[i].name, run_id, diag);
        tables[i].fill(&rows, record);
        if (!inserter_close(&rows))
            return false;
    }
    return true;
}
