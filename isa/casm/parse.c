// The parser reads .casm text, one statement a line. Nothing in a file states a count of lines, so
// a line can be deleted or added and the verifier will say what that broke.
#include "isa/casm/casm.h"
#include "isa/casm/statements.h"
#include "isa/opcodes.h"

#include <inttypes.h>

// Run lengths let a short file ask for any amount of data.
enum { MAX_DATA_BYTES = GIB };

// A dependency may name a task further down, so names are looked up at the end.
typedef struct {
    uint32_t dep, line;
    const char *name;
} ForwardName;

typedef struct {
    Lexer lexer;
    Program *program;
    const char *file; // This is the program's copy of the path.
    Map tensors, routines, tasks;
    VEC(ForwardName) forward_names;
    Arena names;

    const char *chip_name;
    Site chip_site;
    Settings figures;

    uint8_t *data; // It belongs to the last tensor, until its .data lines end.
    int64_t data_filled, data_total_bytes;

    bool in_routine;
    Routine routine;
    Map routine_args;
    VEC(Instr) instrs;
    VEC(NamedBuffer) buffers;
    size_t instr_total;

    VEC(Argument) task_args;
    bool ended;
    bool in_fuse;
    uint32_t first_part; // The open .fuse starts at this task.
} Parser;

// Every line is a site of its own, so they need no index.
static uint32_t this_site(Parser *parser)
{
    VEC_PUSH(&parser->program->sites, (Site){parser->file, parser->lexer.site.line});
    return (uint32_t)parser->program->sites.count - 1;
}

static const char *define_name(Parser *parser, Map *names, const char *kind)
{
    const char *name = read_name(&parser->lexer, short_printf("the %s's name", kind).text);
    const uint32_t index = (uint32_t)names->count;
    uint32_t *entry = map_entry(names, name, strlen(name));
    if (*entry != NO_INDEX)
        lexer_fail(&parser->lexer, "there is already a %s named '%.80s'", kind, name);
    *entry = index;
    return arena_string(&parser->names, name);
}

static uint32_t read_defined_name(Parser *parser, const Map *names, const char *kind)
{
    const char *name = read_name(&parser->lexer, short_printf("a %s's name", kind).text);
    const uint32_t index = map_get(names, name, strlen(name));
    if (index != NO_INDEX || !diag_ok(parser->lexer.diag))
        return index;
    Suggestion suggestion = {.typed = name};
    if (names == &parser->tensors)
        VEC_EACH (tensor, &parser->program->tensors)
            suggestion_offer(&suggestion, tensor->name);
    else
        VEC_EACH (routine, &parser->program->routines)
            suggestion_offer(&suggestion, routine->name);
    lexer_fail(&parser->lexer, "no %s named '%.80s' comes before this line", kind, name);
    suggestion_append(&suggestion, parser->lexer.diag);
    return NO_INDEX;
}

static const char *read_kept_name(Parser *parser, const char *what)
{
    return arena_string(&parser->program->arena, read_name(&parser->lexer, what));
}

// Moves through "(ITEM, ITEM)", and returns true while there is an item to read.
static bool next_in_list(Lexer *lexer, size_t items_read)
{
    if (items_read == 0)
        read_mark(lexer, '(');
    if (accept_mark(lexer, ')'))
        return false;
    return (items_read == 0 || accept_mark(lexer, ',') || lexer_expected(lexer, "',' or ')'")) &&
           diag_ok(lexer->diag);
}

static void parse_program(Parser *parser)
{
    parser->program->name = read_kept_name(parser, "the program's name");
}

static void parse_chip(Parser *parser)
{
    parser->chip_site = parser->lexer.site;
    parser->chip_name = read_kept_name(parser, "a chip's name");
}

static void parse_figure(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    const char *names[CHIP_MAX_FIGURES];
    for (size_t i = 0; i < chip_figure_count(); i++)
        names[i] = chip_figure_name(i);
    const char *name = names[read_choice(lexer, "a chip figure", names, chip_figure_count())];
    read_mark(lexer, '=');
    settings_set(&parser->figures, name, read_name(lexer, "a value"), lexer->site);
}

static void parse_scheduler(Parser *parser)
{
    parser->program->scheduler =
        (Scheduler)read_choice(&parser->lexer, "a scheduler", scheduler_names, SCHED_COUNT);
}

static void parse_allow_undefined(Parser *parser)
{
    parser->program->allows_undefined = true;
}

static void parse_tiling_data(Parser *parser)
{
    parser->program->takes_tiling_data = true;
}

static void parse_tensor(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Program *program = parser->program;
    Tensor tensor = {.name = define_name(parser, &parser->tensors, "tensor"), .site = lexer->site};
    read_tensor(lexer, &tensor);
    if (role_is_external(tensor.role) && !tensor_name_is_legal(tensor.name))
        lexer_fail(lexer, "'%.80s' cannot name a tensor file; use letters, digits and _",
                   tensor.name);
    if (!diag_ok(lexer->diag))
        return;
    program_add_tensor(program, &tensor);
    if (tensor.init.kind != INIT_DATA)
        return;
    const int64_t size_bytes =
        mul_saturating(shape_elements(&tensor.type.shape), dtype_bytes(tensor.type.dtype));
    parser->data_total_bytes = add_saturating(parser->data_total_bytes, size_bytes);
    if (parser->data_total_bytes > MAX_DATA_BYTES) {
        lexer_fail(lexer, "the tensors' data is over the limit of 1 GiB; supply it with --inputs");
        return;
    }
    parser->data = arena_alloc(&program->arena, (size_t)size_bytes, 1);
    parser->data_filled = 0;
    VEC_LAST(&program->tensors).init.data = parser->data;
}

static void parse_data(Parser *parser)
{
    if (parser->data)
        read_tensor_data(&parser->lexer, &VEC_LAST(&parser->program->tensors).type, parser->data,
                         &parser->data_filled);
    else
        lexer_fail(&parser->lexer, ".data must follow a .tensor line that says `data`");
}

static void finish_data(Parser *parser)
{
    if (!parser->data)
        return;
    const Tensor *tensor = &VEC_LAST(&parser->program->tensors);
    const int64_t elements = shape_elements(&tensor->type.shape);
    if (parser->data_filled < elements)
        diag_invalid(parser->lexer.diag, tensor->site,
                     "'%s' has %" PRId64 " elements, and its .data lines give %" PRId64,
                     tensor->name, elements, parser->data_filled);
    parser->data = NULL;
}

static void read_largest_matmul(Lexer *lexer, Label *label)
{
    const Shape shape = read_shape(lexer, 1);
    if (shape.rank != DIM_COUNT || shape_elements(&shape) == INT64_MAX)
        lexer_fail(lexer, "expected matmul=[m, k, n]");
    memcpy(label->matmul_extent, shape.extent, sizeof label->matmul_extent);
    label->matmul_dtype = (DType)read_choice(lexer, "a dtype", dtype_names, DTYPE_COUNT);
}

static void parse_label(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    const uint32_t index = program_label(parser->program, read_name(lexer, "the label's name"));
    Label *label = &parser->program->labels.items[index];
    while (lexer_has_more(lexer)) {
        if (accept_key(lexer, "cube_tile"))
            label->cube_tile = read_kept_name(parser, "a tile");
        else if (accept_key(lexer, "vec_tile"))
            label->vec_tile = read_kept_name(parser, "a tile");
        else if (accept_key(lexer, "options"))
            label->options = read_kept_name(parser, "options");
        else if (accept_key(lexer, "matmul"))
            read_largest_matmul(lexer, label);
        else if (accept_key(lexer, "vector"))
            label->vector_extent = read_shape(lexer, 1);
        else if (accept_word(lexer, "single_buffered"))
            label->single_buffered = true;
        else
            lexer_expected(lexer,
                           "cube_tile, vec_tile, options, matmul, vector or single_buffered");
    }
}

static void parse_routine(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Routine *routine = &parser->routine;
    *routine = (Routine){.name = define_name(parser, &parser->routines, "routine")};
    routine->core_kind =
        (CoreKind)read_choice(lexer, "a kind of core", core_kind_names, CORE_KIND_COUNT);
    map_free(&parser->routine_args);
    for (; next_in_list(lexer, routine->arg_count); routine->arg_count++) {
        read_mark(lexer, '$');
        define_name(parser, &parser->routine_args, "routine argument");
    }
    parser->in_routine = true;
    parser->instrs.count = parser->buffers.count = 0;
}

static void parse_buffer(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    NamedBuffer buffer = {.name = arena_string(&parser->names, read_name(lexer, "a name"))};
    const SpaceList local = local_spaces();
    buffer.space = local.spaces[read_choice(lexer, "a buffer", local.names, local.count)];
    read_mark(lexer, '@');
    buffer.address = read_integer(lexer, "an address", 0, INT32_MAX);
    if (!accept_key(lexer, "bytes"))
        lexer_expected(lexer, "bytes=");
    buffer.size_bytes = read_integer(lexer, "a size", 0, INT32_MAX);
    VEC_PUSH(&parser->buffers, buffer);
}

static void parse_instr(Parser *parser)
{
    Instr instr = read_instr(&parser->lexer, &parser->routine_args);
    instr.site = this_site(parser);
    parser->routine.signal_count += instr.op == OP_SIGNAL;
    VEC_PUSH(&parser->instrs, instr);
    if (++parser->instr_total > MAX_PROGRAM_INSTRS)
        lexer_fail(&parser->lexer, "the program is over the limit of %d instructions",
                   MAX_PROGRAM_INSTRS);
}

static void parse_end(Parser *parser)
{
    Routine *routine = &parser->routine;
    routine->instrs = parser->instrs.items;
    routine->instr_count = (uint32_t)parser->instrs.count;
    routine->buffers = parser->buffers.items;
    routine->buffer_count = (uint32_t)parser->buffers.count;
    program_add_routine(parser->program, routine);
    program_fits_host(parser->program, program_site_at(parser->program, this_site(parser)),
                      parser->lexer.diag);
    parser->in_routine = false;
}

static void parse_window(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    IndexVec *instances = &parser->program->window_instances;
    if (parser->program->tasks.count > 0 && instances->count == 0)
        VEC_PUSH(instances, 1); // Those tasks were in a window too.
    const int64_t count =
        accept_key(lexer, "instances") ? read_integer(lexer, "instances", 0, MAX_PROGRAM_TASKS) : 1;
    VEC_PUSH(instances, (uint32_t)count);
}

static void parse_iteration(Parser *parser)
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
static void parse_read_back(Parser *parser)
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

static void parse_task(Parser *parser)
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

static void parse_after(Parser *parser)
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

static void parse_fuse(Parser *parser)
{
    if (parser->in_fuse)
        lexer_fail(&parser->lexer, ".fuse cannot come before the last one's .end_fuse");
    parser->in_fuse = true;
    parser->first_part = (uint32_t)parser->program->tasks.count;
}

static void parse_end_fuse(Parser *parser)
{
    const uint32_t part_count = (uint32_t)parser->program->tasks.count - parser->first_part;
    if (!parser->in_fuse)
        lexer_fail(&parser->lexer, ".end_fuse needs a .fuse before it");
    else if (part_count > 0)
        VEC_PUSH(&parser->program->fused, (FusedTask){parser->first_part, part_count});
    parser->in_fuse = false;
}

static void parse_end_program(Parser *parser)
{
    if (parser->in_fuse)
        lexer_fail(&parser->lexer, "the last .fuse has no .end_fuse");
    parser->ended = true;
}

static const struct {
    const char *name;
    void (*parse)(Parser *parser);
    bool in_routine;
} directives[] = {
    {".program", parse_program, false},
    {".chip", parse_chip, false},
    {".figure", parse_figure, false},
    {".scheduler", parse_scheduler, false},
    {".allow_undefined", parse_allow_undefined, false},
    {".takes_tiling_data", parse_tiling_data, false},
    {".tensor", parse_tensor, false},
    {".data", parse_data, false},
    {".label", parse_label, false},
    {".routine", parse_routine, false},
    {".buffer", parse_buffer, true},
    {".end", parse_end, true},
    {".window", parse_window, false},
    {".iteration", parse_iteration, false},
    {".read_back", parse_read_back, false},
    {".task", parse_task, false},
    {".after", parse_after, false},
    {".fuse", parse_fuse, false},
    {".end_fuse", parse_end_fuse, false},
    {".end_program", parse_end_program, false},
};

static void parse_statement(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (parser->ended) {
        lexer_expected(lexer, "nothing after .end_program");
        return;
    }
    if (parser->in_routine && text_string(&lexer->token)[0] != '.') {
        parse_instr(parser);
        return;
    }
    const char *names[COUNT_OF(directives)];
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        names[i] = directives[i].name;
    if (text_string(&lexer->token)[0] != '.') {
        lexer_expected(lexer, "a directive (instructions go between .routine and .end)");
        return;
    }
    const uint32_t index = read_choice(lexer, "a directive", names, COUNT_OF(names));
    if (directives[index].parse != parse_data)
        finish_data(parser);
    if (directives[index].in_routine != parser->in_routine)
        lexer_fail(lexer, "%s cannot come %s", names[index],
                   parser->in_routine ? "before the routine's .end" : "outside a routine");
    if (diag_ok(lexer->diag))
        directives[index].parse(parser);
}

static void parse_version(Lexer *lexer)
{
    if (!lexer_next_line(lexer) || !accept_word(lexer, ".casm")) {
        lexer_fail(lexer,
                   "not a cubesim program: it must start with `.casm %d`; `cubesim emit` "
                   "writes one to start from",
                   CASM_VERSION);
        return;
    }
    const int64_t version = read_integer(lexer, "the format's version", 1, INT64_MAX);
    if (version > CASM_VERSION)
        lexer_fail(lexer,
                   "this file has version %" PRId64
                   ", and this cubesim reads up to %d; use a newer one",
                   version, CASM_VERSION);
}

static bool resolve_forward_names(const Parser *parser)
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

// A chip of another name has only the figures that the text gives; no file is opened for it.
static bool load_written_chip(const Parser *parser, Chip *chip, Diag *diag)
{
    if (chip_is_bundled(parser->chip_name))
        return chip_load(chip, parser->chip_name, &parser->figures, diag);
    for (size_t i = 0; i < chip_figure_count(); i++)
        if (!chip_figure(chip, i).has_default &&
            !settings_find(&parser->figures, chip_figure_name(i)))
            return diag_invalid(
                diag, parser->chip_site,
                "'%.80s' is not a bundled chip (`cubesim list chips` names them), so "
                "every figure must be given, and there is no `.figure %s=...`",
                parser->chip_name, chip_figure_name(i));
    if (strlen(parser->chip_name) >= sizeof chip->name)
        return diag_invalid(diag, parser->chip_site, "a chip's name has at most %zu bytes",
                            sizeof chip->name - 1);
    memcpy(chip->name, parser->chip_name, strlen(parser->chip_name) + 1);
    return chip_apply(chip, &parser->figures, diag);
}

static bool load_chip(const Parser *parser, const Settings *settings, Diag *diag)
{
    Chip *chip = &parser->program->chip;
    const Setting *chosen = settings ? settings_find(settings, "chip") : NULL;
    if (chosen)
        return chip_load(chip, chosen->text, settings, diag);
    if (!parser->chip_name)
        return diag_invalid(diag, (Site){parser->file, 0}, "no chip is named; add `.chip 910B1`");
    return load_written_chip(parser, chip, diag) && (!settings || chip_apply(chip, settings, diag));
}

static void parser_free(Parser *parser)
{
    lexer_free(&parser->lexer);
    map_free(&parser->tensors);
    map_free(&parser->routines);
    map_free(&parser->tasks);
    map_free(&parser->routine_args);
    VEC_FREE(&parser->forward_names);
    VEC_FREE(&parser->instrs);
    VEC_FREE(&parser->buffers);
    VEC_FREE(&parser->task_args);
    settings_free(&parser->figures);
    arena_free(&parser->names);
}

Program *casm_parse(const char *text, const char *path, const Settings *settings, Diag *diag)
{
    Program *program = program_new("program", &(Chip){0}, SCHED_FIFO);
    Parser parser = {.lexer = {.unread = text, .site = {.file = path}, .diag = diag},
                     .program = program,
                     .file = arena_string(&program->arena, path)};
    parse_version(&parser.lexer);
    while (lexer_next_line(&parser.lexer))
        parse_statement(&parser);
    finish_data(&parser);
    if (!parser.ended)
        lexer_fail(&parser.lexer, "the file has no .end_program; is it cut short?");
    const bool ok =
        diag_ok(diag) && resolve_forward_names(&parser) && load_chip(&parser, settings, diag);
    parser_free(&parser);
    if (ok)
        return program;
    program_free(program);
    return NULL;
}
