// The parser reads .casm text, one statement a line. Nothing in a file states a count of lines, so
// a line can be deleted or added and the verifier will say what that broke.
#include "isa/casm/casm.h"
#include "isa/casm/parse_tasks.h"

#include <inttypes.h>

// Run lengths let a short file ask for any amount of data.
enum { MAX_DATA_BYTES = GIB };

static const char *read_kept_name(Parser *parser, const char *what)
{
    return arena_string(&parser->program->arena, read_name(&parser->lexer, what));
}

static void parse_program(Parser *parser)
{
    parser->program->name = read_kept_name(parser, "the program's name");
}

static void parse_chip(Parser *parser)
{
    parser->chip.site = parser->lexer.site;
    parser->chip.name = read_kept_name(parser, "a chip's name");
}

static void parse_figure(Parser *parser)
{
    read_figure(&parser->lexer, &parser->chip);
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

static void notice_unused_contents(const Lexer *lexer, const Tensor *tensor)
{
    const bool has_contents = tensor->init.kind != INIT_CONSTANT || tensor->init.value.bits != 0;
    if (has_contents && (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_WORKSPACE))
        diag_notice(lexer->diag,
                    "%s: the contents given for %s '%.80s' are not used; declare it as inout",
                    site_citation(lexer->site).text, role_names[tensor->role], tensor->name);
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
    notice_unused_contents(lexer, &tensor);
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

static bool load_chip(const Parser *parser, const Settings *settings, Diag *diag)
{
    Chip *chip = &parser->program->chip;
    const Setting *chosen = settings ? settings_find(settings, "chip") : NULL;
    if (chosen)
        return chip_load(chip, chosen->text, settings, diag);
    if (!parser->chip.name)
        return diag_invalid(diag, (Site){parser->file, 0}, "no chip is named; add `.chip 910B1`");
    return load_written_chip(&parser->chip, chip, diag) &&
           (!settings || chip_apply(chip, settings, diag));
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
    settings_free(&parser->chip.figures);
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
