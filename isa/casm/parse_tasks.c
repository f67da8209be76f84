#include "isa/casm/parse_tasks.h"

#include <inttypes.h>

void parse_window(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    IndexVec *instances = &parser->program->window_instances;
    if (parser->program->tasks.count > 0 && instances->count == 0)
        VEC_PUSH(instances, 1); // Those tasks were in a window too.
    const int64_t count =
        accept_key(lexer, "instances") ? read_integer(lexer, "instances", 0, MAX_PROGRAM_TASKS) : 1;
    VEC_PUSH(instances, (uint32_t)count);
}

void parse_iteration(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Program *program = parser->program;
    ParallelIteration iteration = {(uint32_t)program->tasks.count, 1, MAX_PARALLEL_WINDOWS};
    if (accept_key(lexer, "instances"))
        iteration.instances = (uint32_t)read_integer(lexer, "instances", 0, MAX_PROGRAM_TASKS);
    if (accept_key(lexer, "width"))
        iteration.width = (uint32_t)read_integer(lexer, "width", 1, MAX_PARALLEL_WINDOWS);
    if (program->iterations.count &&
        VEC_LAST(&program->iterations).first_task == iteration.first_task)
        lexer_fail(lexer, "the .iteration before this one has no task");
    VEC_PUSH(&program->iterations, iteration);
}

// A read-back ends the window of the tasks above it, whatever follows.
void parse_read_back(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Program *program = parser->program;
    ReadBack read = {.tensor = read_defined_name(parser, &parser->tensors, "tensor"),
                     .before = program->tasks.count ? VEC_LAST(&program->tasks).window + 1 : 0,
                     .site = program_site_at(program, this_site(parser))};
    if (!diag_ok(lexer->diag))
        return;
    const TensorType *type = &program->tensors.items[read.tensor].type;
    if (dtype_is_float(type->dtype))
        lexer_fail(lexer, "only integers are read back, and this tensor is %s",
                   dtype_names[type->dtype]);
    read_mark(lexer, '[');
    read.index = read_integer(lexer, "an element's place", 0, shape_elements(&type->shape) - 1);
    read_mark(lexer, ']');
    read_mark(lexer, '=');
    read.value = read_integer(lexer, "a value", INT64_MIN, INT64_MAX);
    program_add_read_back(program, read);
}

static void read_task_arguments(Parser *parser, const Routine *routine)
{
    Lexer *lexer = &parser->lexer;
    for (parser->task_args.count = 0; next_in_list(lexer, parser->task_args.count);) {
        Argument arg = {.tensor = read_defined_name(parser, &parser->tensors, "tensor")};
        if (accept_mark(lexer, '@'))
            arg.offset_bytes = read_integer(lexer, "an offset", INT64_MIN, INT64_MAX);
        VEC_PUSH(&parser->task_args, arg);
    }
    if (parser->task_args.count != routine->arg_count)
        lexer_fail(lexer, "routine '%.80s' takes %" PRIu32 " arguments, not %zu", routine->name,
                   routine->arg_count, parser->task_args.count);
}

void parse_task(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Program *program = parser->program;
    define_name(parser, &parser->tasks, "task");
    Task task = {.routine = read_defined_name(parser, &parser->routines, "routine"),
                 .label = NO_INDEX,
                 .site = this_site(parser),
                 .window = (uint32_t)max_i64((int64_t)program->window_instances.count - 1, 0),
                 .core = NO_INDEX};
    if (!diag_ok(lexer->diag))
        return;
    if (program->read_backs.count && VEC_LAST(&program->read_backs).before > task.window)
        lexer_fail(lexer, "a task that follows a .read_back needs a .window between the two");
    read_task_arguments(parser, program_routine(program, &task));
    while (lexer_has_more(lexer)) {
        if (accept_key(lexer, "core"))
            task.core = (uint32_t)read_integer(lexer, "a core", 0, INT32_MAX);
        else if (accept_key(lexer, "label"))
            task.label = program_label(program, read_name(lexer, "a label"));
        else
            lexer_expected(lexer, "core= or label=");
    }
    if (task.label == NO_INDEX)
        task.label = program_label(program, "");
    if (program->tasks.count == MAX_PROGRAM_TASKS)
        lexer_fail(lexer, "the program is over the limit of %d tasks", MAX_PROGRAM_TASKS);
    if (!diag_ok(lexer->diag))
        return;
    program_add_task(program, &task, parser->task_args.items, NULL);
    program_fits_host(program, program_site_at(program, task.site), lexer->diag);
}

void parse_after(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Program *program = parser->program;
    if (!program->tasks.count) {
        lexer_fail(lexer, ".after must follow the .task that is to wait");
        return;
    }
    for (bool more = lexer_has_more(lexer); more; more = accept_mark(lexer, ',')) {
        const char *name = read_name(lexer, "a task's name");
        Dependency dep = {.task = map_get(&parser->tasks, name, strlen(name))};
        if (dep.task == NO_INDEX)
            VEC_PUSH(&parser->forward_names,
                     (ForwardName){(uint32_t)program->deps.count, lexer->site.line,
                                   arena_string(&parser->names, name)});
        if (accept_mark(lexer, ':'))
            dep.signal = (uint32_t)read_integer(lexer, "a signal", 1, UINT32_MAX);
        VEC_PUSH(&program->deps, dep);
        VEC_LAST(&program->tasks).dep_count++;
    }
}

void parse_fuse(Parser *parser)
{
    if (parser->in_fuse)
        lexer_fail(&parser->lexer, ".fuse cannot come before the last one's .end_fuse");
    parser->in_fuse = true;
    parser->first_part = (uint32_t)parser->program->tasks.count;
}

void parse_end_fuse(Parser *parser)
{
    const uint32_t part_count = (uint32_t)parser->program->tasks.count - parser->first_part;
    if (!parser->in_fuse)
        lexer_fail(&parser->lexer, ".end_fuse needs a .fuse before it");
    else if (part_count > 0)
        VEC_PUSH(&parser->program->fused, (FusedTask){parser->first_part, part_count});
    parser->in_fuse = false;
}

bool resolve_forward_names(const Parser *parser)
{
    VEC_EACH (forward, &parser->forward_names) {
        const uint32_t task = map_get(&parser->tasks, forward->name, strlen(forward->name));
        if (task == NO_INDEX)
            return diag_invalid(parser->lexer.diag, (Site){parser->file, forward->line},
                                "there is no task named '%.80s'", forward->name);
        parser->program->deps.items[forward->dep].task = task;
    }
    return true;
}
