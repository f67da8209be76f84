#include "isa/program.h"

#include <inttypes.h>
#include <stdio.h>

const char *const role_names[ROLE_COUNT] = {
    [ROLE_INPUT] = "input",       [ROLE_OUTPUT] = "output",       [ROLE_INOUT] = "inout",
    [ROLE_CONSTANT] = "constant", [ROLE_WORKSPACE] = "workspace",
};

const char *const cache_policy_names[CACHE_POLICY_COUNT] = {
    [CACHE_DEFAULT] = "default",
    [CACHE_BYPASS] = "bypass",
    [CACHE_PREFETCH] = "prefetch",
};

const char *const scheduler_names[SCHED_COUNT] = {
    [SCHED_FIFO] = "fifo",     [SCHED_L2_AFFINITY] = "l2-affinity",
    [SCHED_FAIR] = "fair",     [SCHED_L2_AFFINITY_FAIR] = "l2-affinity+fair",
    [SCHED_STATIC] = "static",
};

Program *program_new(const char *name, const Chip *chip, Scheduler scheduler)
{
    Program *program = MEM_NEW(Program, 1);
    program->name = arena_string(&program->arena, name ? name : "");
    program->chip = *chip;
    program->scheduler = scheduler;
    return program;
}

void program_free(Program *program)
{
    if (!program)
        return;
    VEC_FREE(&program->tensors);
    VEC_FREE(&program->routines);
    VEC_FREE(&program->tasks);
    VEC_FREE(&program->args);
    VEC_FREE(&program->deps);
    VEC_FREE(&program->labels);
    VEC_FREE(&program->sites);
    VEC_FREE(&program->index_names);
    VEC_FREE(&program->index_origins);
    VEC_FREE(&program->read_backs);
    VEC_FREE(&program->window_instances);
    VEC_FREE(&program->iterations);
    VEC_FREE(&program->fused);
    VEC_FREE(&program->files);
    map_free(&program->site_index);
    map_free(&program->label_index);
    arena_free(&program->arena);
    free(program);
}

// A program cites few files, so they are searched in turn.
static uint32_t file_index(Program *program, const char *file)
{
    if (!file)
        return NO_INDEX;
    for (uint32_t i = 0; i < program->files.count; i++)
        if (text_equal(program->files.items[i], file))
            return i;
    VEC_PUSH(&program->files, arena_string(&program->arena, file));
    return (uint32_t)program->files.count - 1;
}

static Site owned_site(Program *program, Site site)
{
    const uint32_t file = file_index(program, site.file);
    return (Site){file == NO_INDEX ? NULL : program->files.items[file], site.line};
}

uint32_t program_add_tensor(Program *program, const Tensor *tensor)
{
    Tensor copy = *tensor;
    copy.name = arena_string(&program->arena, tensor->name ? tensor->name : "");
    copy.site = owned_site(program, tensor->site);
    if (tensor->init.data)
        copy.init.data = arena_copy(&program->arena, tensor->init.data,
                                    (size_t)shape_elements(&tensor->type.shape),
                                    (size_t)dtype_bytes(tensor->type.dtype));
    VEC_PUSH(&program->tensors, copy);
    return (uint32_t)program->tensors.count - 1;
}

uint32_t program_add_routine(Program *program, const Routine *routine)
{
    Routine copy = *routine;
    copy.name = arena_string(&program->arena, routine->name ? routine->name : "");
    copy.instrs = arena_copy(&program->arena, routine->instrs, routine->instr_count, sizeof(Instr));
    NamedBuffer *buffers =
        arena_copy(&program->arena, routine->buffers, routine->buffer_count, sizeof *buffers);
    for (uint32_t i = 0; i < routine->buffer_count; i++)
        buffers[i].name = arena_string(&program->arena, buffers[i].name);
    copy.buffers = buffers;
    VEC_PUSH(&program->routines, copy);
    program->instr_count += routine->instr_count;
    return (uint32_t)program->routines.count - 1;
}

uint32_t program_site(Program *program, Site site)
{
    const uint32_t key[] = {file_index(program, site.file), site.line};
    uint32_t *index = map_entry(&program->site_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)program->sites.count;
        VEC_PUSH(&program->sites, owned_site(program, site));
    }
    return *index;
}

uint32_t program_label(Program *program, const char *name)
{
    uint32_t *index = map_entry(&program->label_index, name, strlen(name));
    if (*index == NO_INDEX) {
        *index = (uint32_t)program->labels.count;
        VEC_PUSH(&program->labels, (Label){.name = arena_string(&program->arena, name)});
    }
    return *index;
}

void program_add_read_back(Program *program, ReadBack read)
{
    read.site = owned_site(program, read.site);
    VEC_PUSH(&program->read_backs, read);
}

uint32_t program_add_task(Program *program, const Task *task, const Argument *args,
                          const Dependency *deps)
{
    Task copy = *task;
    copy.first_arg = (uint32_t)program->args.count;
    copy.first_dep = (uint32_t)program->deps.count;
    for (uint32_t i = 0; i < program->routines.items[task->routine].arg_count; i++)
        VEC_PUSH(&program->args, args[i]);
    for (uint32_t i = 0; i < task->dep_count; i++)
        VEC_PUSH(&program->deps, deps[i]);
    VEC_PUSH(&program->tasks, copy);
    return (uint32_t)program->tasks.count - 1;
}

bool program_will_fit_host(Program *program, int64_t more_tasks, int64_t more_args, Site site,
                           Diag *diag)
{
    // These are rounded from the peak memory of whole runs, most of which goes to the tables that
    // linking, the verifier and the simulator keep for each task and for each region that it
    // touches.
    enum { TASK_BYTES = 120, ARG_BYTES = 110, DEP_BYTES = 16, INSTR_BYTES = 2 * sizeof(Instr) };
    const int64_t needed_bytes = ((int64_t)program->tasks.count + more_tasks) * TASK_BYTES +
                                 ((int64_t)program->args.count + more_args) * ARG_BYTES +
                                 (int64_t)program->deps.count * DEP_BYTES +
                                 program->instr_count * INSTR_BYTES;
    return memory_budget_allows(&program->budget, needed_bytes, site,
                                "a program of so many tasks and instructions",
                                "use larger tiles, or a smaller shape", diag);
}

bool program_fits_host(Program *program, Site site, Diag *diag)
{
    return program_will_fit_host(program, 0, 0, site, diag);
}

bool tensor_name_is_legal(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return name[0] && name[0] != '.' && !name[strspn(name, allowed)];
}

uint32_t program_find_tensor(const Program *program, const char *name)
{
    for (uint32_t i = 0; i < program->tensors.count; i++)
        if (text_equal(program->tensors.items[i].name, name))
            return i;
    return NO_INDEX;
}

Site program_site_at(const Program *program, uint32_t site)
{
    return site < program->sites.count ? program->sites.items[site] : NO_SITE;
}

ShortText program_task_text(const Program *program, uint32_t task)
{
    const Task *named = &program->tasks.items[task];
    const char *label = program->labels.items[named->label].name;
    const char *kind = core_kind_names[program_routine(program, named)->core_kind];
    const ShortText core = named->core == NO_INDEX
                               ? short_printf("any %s core", kind)
                               : short_printf("%s core %" PRIu32, kind, named->core);
    if (!label[0])
        return short_printf("task t%" PRIu32 " (%s)", task, core.text);
    return short_printf("task t%" PRIu32 " (label '%.60s', %s)", task, label, core.text);
}

SiteCitation site_citation(Site site)
{
    SiteCitation out = {"an unknown line"};
    if (!site.file)
        return out;
    // Of a very long path, the end says most.
    const size_t length = strlen(site.file), room = sizeof out.text - sizeof ":4294967295";
    snprintf(out.text, sizeof out.text, "%s:%" PRIu32,
             site.file + (length > room ? length - room : 0), site.line);
    return out;
}
