// cubesim show. What it prints can be saved, edited and run: a chip file, or a kernel under a
// comment that lists its parameters and cases.
#include "base/embedded.h"
#include "driver/cli/cli.h"
#include "driver/run/source/formats.h"
#include "driver/run/source/open.h"

extern const EmbeddedFile embedded_kernels[];

static bool is_chip(const char *name)
{
    const char *extension = strrchr(name, '.');
    return chip_is_bundled(name) || (extension && text_equal_any_case(extension, ".ini")) ||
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

// Returns NULL unless the name is that of a bundled file that is no kernel.
static const EmbeddedFile *find_module(const char *name)
{
    return is_bundled_kernel(name)
               ? NULL
               : embedded_find(embedded_kernels, short_printf("%s.lua", name).text);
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
    Source *source = source_open(name, invocation_store_path(invocation), diag);
    if (source && source_check(source, diag))
        source_print(source, stdout);
    source_free(source);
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
        "your own. For run:ID it prints the text and the settings that the run had.",
    .examples = "cubesim show softmax > mine.lua\ncubesim show 910B3 > mine.ini\ncubesim show ops",
    .run = show,
};
