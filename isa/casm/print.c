// The printer writes a program as .casm text: tensors, labels, routines, tasks, then the chip's
// figures.
#include "isa/casm/casm.h"
#include "isa/casm/statements.h"
#include "isa/fused.h"

#include <inttypes.h>

enum { COMMENT_COLUMN = 72, DEPENDENCIES_PER_LINE = 10 };

typedef struct {
    const Program *program;
    FILE *out;
    Text line;
    Arena arena;
    const char **tensor_names, **routine_names;
} Printer;

static void end_line(Printer *printer)
{
    fputs(text_string(&printer->line), printer->out);
    fputc('\n', printer->out);
    printer->line.count = 0;
}

// Ends the line with a comment on where it came from.
static void end_line_citing(Printer *printer, Site site)
{
    if (site.file && site.line) {
        const char *slash = strrchr(site.file, '/'), *name = slash ? slash + 1 : site.file;
        const int padding = (int)max_i64(COMMENT_COLUMN - (int64_t)printer->line.count, 1);
        text_printf(&printer->line, "%*s # %.*s:%" PRIu32, padding, "", (int)strcspn(name, "\r\n"),
                    name, site.line);
    }
    end_line(printer);
}

static void start_line(Printer *printer, const char *directive, const char *name)
{
    text_printf(&printer->line, "%s ", directive);
    append_token(&printer->line, name);
}

// The compiler may give two things one name, and the text must tell them apart.
static const char *unique_name(Printer *printer, Map *taken, const char *wanted)
{
    const char *name = wanted;
    for (size_t suffix = taken->count; map_get(taken, name, strlen(name)) != NO_INDEX; suffix++)
        name = arena_printf(&printer->arena, "%s.%zu", wanted, suffix);
    *map_entry(taken, name, strlen(name)) = 0;
    return name;
}

static void choose_names(Printer *printer)
{
    const Program *program = printer->program;
    Map tensors = {0}, routines = {0};
    printer->tensor_names = ARENA_NEW(&printer->arena, const char *, program->tensors.count);
    printer->routine_names = ARENA_NEW(&printer->arena, const char *, program->routines.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const char *name = program->tensors.items[i].name;
        printer->tensor_names[i] = unique_name(printer, &tensors, name[0] ? name : "temp");
    }
    for (size_t i = 0; i < program->routines.count; i++) {
        const char *name = program->routines.items[i].name;
        printer->routine_names[i] = unique_name(printer, &routines, name[0] ? name : "routine");
    }
    map_free(&tensors);
    map_free(&routines);
}

static void print_heading(Printer *printer)
{
    const Program *program = printer->program;
    fprintf(printer->out,
            ".casm %d\n# A cubesim program: edit it, then `cubesim run` it. Addresses and strides "
            "are in bytes.\n",
            CASM_VERSION);
    if (program->read_backs.count)
        fputs("# The kernel read integers back from the device. This program is good only for "
              "inputs\n"
              "# that give the values in its .read_back lines, which a run with values checks.\n",
              printer->out);
    start_line(printer, ".program", program->name);
    end_line(printer);
    start_line(printer, ".chip", program->chip.name);
    end_line(printer);
    fprintf(printer->out, ".scheduler %s\n%s%s\n", scheduler_names[program->scheduler],
            program->allows_undefined ? ".allow_undefined\n" : "",
            program->takes_tiling_data ? ".takes_tiling_data\n" : "");
}

static void print_tensors(Printer *printer)
{
    for (size_t i = 0; i < printer->program->tensors.count; i++) {
        const Tensor *tensor = &printer->program->tensors.items[i];
        start_line(printer, ".tensor", printer->tensor_names[i]);
        append_tensor(&printer->line, tensor);
        end_line_citing(printer, tensor->site);
        if (tensor->init.kind == INIT_DATA)
            print_tensor_data(tensor, printer->out);
    }
    end_line(printer);
}

static void append_text_option(Text *line, const char *key, const char *value)
{
    if (!value)
        return;
    text_printf(line, " %s=", key);
    append_token(line, value);
}

static void print_label(Printer *printer, const Label *label)
{
    Text *line = &printer->line;
    start_line(printer, ".label", label->name);
    append_text_option(line, "cube_tile", label->cube_tile);
    append_text_option(line, "vec_tile", label->vec_tile);
    append_text_option(line, "options", label->options);
    const int64_t *extent = label->matmul_extent;
    if (extent[DIM_M] || extent[DIM_K] || extent[DIM_N])
        text_printf(line, " matmul=[%" PRId64 ", %" PRId64 ", %" PRId64 "] %s", extent[DIM_M],
                    extent[DIM_K], extent[DIM_N], dtype_names[label->matmul_dtype]);
    if (label->vector_extent.rank)
        text_printf(line, " vector=%s", shape_text(&label->vector_extent).text);
    if (label->single_buffered)
        text_printf(line, " single_buffered");
    end_line(printer);
}

// Arguments are named after the tensors that the routine's first task passes, if it has one.
static const char **name_arguments(Printer *printer, const Routine *routine, const Task *caller)
{
    const char **names = ARENA_NEW(&printer->arena, const char *, routine->arg_count);
    Map taken = {0};
    for (uint32_t arg = 0; arg < routine->arg_count; arg++) {
        const char *name =
            caller ? printer->tensor_names[program_arg(printer->program, caller, arg)->tensor] : "";
        names[arg] = unique_name(printer, &taken, is_bare_word(name) ? name : "arg");
    }
    map_free(&taken);
    return names;
}

static void print_routine(Printer *printer, size_t index, const Task *caller)
{
    const Routine *routine = &printer->program->routines.items[index];
    const char **arg_names = name_arguments(printer, routine, caller);
    end_line(printer);
    start_line(printer, ".routine", printer->routine_names[index]);
    text_printf(&printer->line, " %s (", core_kind_names[routine->core_kind]);
    for (uint32_t arg = 0; arg < routine->arg_count; arg++)
        text_printf(&printer->line, "%s$%s", arg ? ", " : "", arg_names[arg]);
    text_printf(&printer->line, ")");
    end_line(printer);
    for (uint32_t i = 0; i < routine->buffer_count; i++) {
        const NamedBuffer *buffer = &routine->buffers[i];
        start_line(printer, ".buffer", buffer->name);
        text_printf(&printer->line, " %s@%" PRId64 " bytes=%" PRId64, space_names[buffer->space],
                    buffer->address, buffer->size_bytes);
        end_line(printer);
    }
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        append_instr(&printer->line, &routine->instrs[i], arg_names);
        end_line_citing(printer, program_site_at(printer->program, routine->instrs[i].site));
    }
    fputs(".end\n", printer->out);
}

static void print_routines(Printer *printer)
{
    const Program *program = printer->program;
    const Task **callers = ARENA_NEW(&printer->arena, const Task *, program->routines.count);
    VEC_EACH (task, &program->tasks)
        if (!callers[task->routine])
            callers[task->routine] = task;
    for (size_t i = 0; i < program->routines.count; i++)
        print_routine(printer, i, callers[i]);
    end_line(printer);
}

static void print_dependencies(Printer *printer, const Task *task)
{
    for (uint32_t i = 0; i < task->dep_count; i++) {
        const Dependency *dep = program_dep(printer->program, task, i);
        text_printf(&printer->line, "%s t%" PRIu32, printer->line.count ? "," : "    .after",
                    dep->task);
        if (dep->signal)
            text_printf(&printer->line, ":%" PRIu32, dep->signal);
        if ((i + 1) % DEPENDENCIES_PER_LINE == 0 || i + 1 == task->dep_count)
            end_line(printer);
    }
}

static void print_task(Printer *printer, size_t index)
{
    const Program *program = printer->program;
    const Task *task = &program->tasks.items[index];
    Text *line = &printer->line;
    text_printf(line, ".task t%zu ", index);
    append_token(line, printer->routine_names[task->routine]);
    text_printf(line, " (");
    for (uint32_t i = 0; i < program_routine(program, task)->arg_count; i++) {
        const Argument *arg = program_arg(program, task, i);
        text_printf(line, "%s", i ? ", " : "");
        append_token(line, printer->tensor_names[arg->tensor]);
        if (arg->offset_bytes)
            text_printf(line, "@%" PRId64, arg->offset_bytes);
    }
    text_printf(line, ")");
    if (task->core != NO_INDEX)
        text_printf(line, " core=%" PRIu32, task->core);
    const char *label = program->labels.items[task->label].name;
    append_text_option(line, "label", label[0] ? label : NULL);
    end_line_citing(printer, program_site_at(program, task->site));
    print_dependencies(printer, task);
}

// Prints those from `first` on that are read before `window` opens, and returns the next.
static size_t print_read_backs(Printer *printer, size_t first, uint32_t window)
{
    const Program *program = printer->program;
    for (; first < program->read_backs.count; first++) {
        const ReadBack *read = &program->read_backs.items[first];
        if (read->before > window)
            break;
        start_line(printer, ".read_back", printer->tensor_names[read->tensor]);
        text_printf(&printer->line, "[%" PRId64 "]=%" PRId64, read->index, read->value);
        end_line(printer);
    }
    return first;
}

static void print_tasks(Printer *printer)
{
    const Program *program = printer->program;
    const IndexVec *instances = &program->window_instances;
    const bool has_windows =
        instances->count > 0 || (program->tasks.count > 0 && VEC_LAST(&program->tasks).window > 0);
    size_t windows_opened = 0, next_read = 0, next_iteration = 0;
    for (size_t i = 0; i < program->tasks.count; i++) {
        next_read = print_read_backs(printer, next_read, program->tasks.items[i].window);
        for (; has_windows && windows_opened <= program->tasks.items[i].window; windows_opened++)
            fprintf(printer->out, ".window instances=%" PRIu32 "\n",
                    windows_opened < instances->count ? instances->items[windows_opened] : 1);
        if (next_iteration < program->iterations.count &&
            program->iterations.items[next_iteration].first_task == i) {
            const ParallelIteration *iteration = &program->iterations.items[next_iteration++];
            fprintf(printer->out, ".iteration instances=%" PRIu32 " width=%" PRIu32 "\n",
                    iteration->instances, iteration->width);
        }
        const FusedTask *fused = program_fused_task(program, (uint32_t)i);
        if (fused && i == fused->first_task)
            fputs(".fuse\n", printer->out);
        print_task(printer, i);
        if (fused && i + 1 == fused_end_task(fused))
            fputs(".end_fuse\n", printer->out);
    }
    print_read_backs(printer, next_read, UINT32_MAX);
}

void casm_print(const Program *program, FILE *out)
{
    Printer printer = {.program = program, .out = out};
    choose_names(&printer);
    print_heading(&printer);
    print_tensors(&printer);
    VEC_EACH (label, &program->labels)
        print_label(&printer, label);
    print_routines(&printer);
    print_tasks(&printer);
    print_figures(&program->chip, out);
    fputs(".end_program\n", out);
    VEC_FREE(&printer.line);
    arena_free(&printer.arena);
}
