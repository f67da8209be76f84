// cubesim show. What it prints can be saved, edited and run: a chip file, or a kernel under a
// comment that lists its parameters and cases.
#include "base/embedded.h"
#include "base/file.h"
#include "driver/cli/cli.h"
#include "isa/casm/casm.h"

extern const EmbeddedFile embedded_kernels[];

static bool is_chip(const char *name)
{
    for (size_t i = 0; chip_bundled_name(i).text[0]; i++)
        if (text_equal_any_case(name, chip_bundled_name(i).text))
            return true;
    const char *extension = strrchr(name, '.');
    return (extension && text_equal_any_case(extension, ".ini")) ||
           (*name >= '0' && *name <= '9' && !strchr(name, '.'));
}

static bool show_chip(const char *name, Diag *diag)
{
    Chip chip;
    if (!chip_load(&chip, name, NULL, diag))
        return false;
    Text text = {0};
    chip_print(&chip, &text);
    fputs(text_string(&text), stdout);
    VEC_FREE(&text);
    return true;
}

static bool show_program(const char *path, Diag *diag)
{
    Text text = {0};
    if (run_can_load(path, diag) &&
        file_read_text(path, ".casm file", CASM_LIMIT_BYTES, &text, diag))
        fputs(text_string(&text), stdout);
    VEC_FREE(&text);
    return diag_ok(diag);
}

// A line of the comment. Users' text may hold newlines, which would end it.
static void print_comment(Text *line)
{
    VEC_EACH (c, line)
        if (*c == '\n' || *c == '\r')
            *c = ' ';
    printf("--   %s\n", line->items);
    VEC_FREE(line);
}

static void print_kernel(const Kernel *kernel)
{
    Text line = {0};
    printf("-- %s: %s\n--\n-- Defaults:\n", kernel->signature.name, kernel->signature.summary);
    printf("--   sched=%s\n", scheduler_names[kernel->signature.scheduler]);
    VEC_EACH (param, &kernel->signature.params) {
        text_printf(&line, "%s=%s", param->name, param->text);
        print_comment(&line);
    }
    if (kernel->signature.cases.count)
        puts("-- Cases:");
    VEC_EACH (named, &kernel->signature.cases) {
        text_printf(&line, "%s:", named->name);
        VEC_EACH (setting, &named->settings.list)
            text_printf(&line, " %s=%s", setting->name, setting->text);
        print_comment(&line);
    }
    printf("\n%s", kernel->sources.items[0].text);
}

// NULL unless it is bundled and no kernel.
static const EmbeddedFile *find_module(const char *name)
{
    Arena arena = {0};
    const NameList kernels = bundled_kernel_names(&arena);
    bool is_kernel = false;
    for (size_t i = 0; i < kernels.count; i++)
        is_kernel |= text_equal(kernels.names[i], name);
    arena_free(&arena);
    return is_kernel ? NULL : embedded_find(embedded_kernels, short_printf("%s.lua", name).text);
}

static bool show(const Invocation *invocation, Diag *diag)
{
    const char *name = invocation->operands.items[0];
    const EmbeddedFile *module = find_module(name);
    if (module) {
        fputs(module->text, stdout);
        return true;
    }
    if (is_chip(name))
        return show_chip(name, diag);
    if (is_saved_program(name))
        return show_program(name, diag);
    Kernel *kernel = run_load_kernel(name, diag);
    if (kernel)
        print_kernel(kernel);
    kernel_free(kernel);
    return diag_ok(diag);
}

const Command show_command = {
    .name = "show",
    .operands = "KERNEL|CHIP",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print a kernel's parameters, cases and source, or a chip's figures",
    .description =
        "Prints a kernel's defaults, cases and source text; a bundled module; or every figure of "
        "a chip, with where it came from. Save the output to start a kernel or a chip file of "
        "your own.",
    .examples = "cubesim show softmax > mine.lua\ncubesim show 910B3 > mine.ini\ncubesim show ops",
    .run = show,
};
