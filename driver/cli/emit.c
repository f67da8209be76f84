// cubesim emit
#include "base/file.h"
#include "driver/cli/cli.h"

static bool emit(const Invocation *invocation, Diag *diag)
{
    const Setting choice = {.name = "--stage", .text = invocation->flag[FLAG_STAGE]};
    const char *path = invocation->flag[FLAG_OUTPUT];
    size_t stage = STAGE_ISA;
    RunOptions options;
    if ((choice.text && !setting_choice(&choice, stage_names, STAGE_COUNT, &stage, diag)) ||
        !invocation_run_options(invocation, &options, diag))
        return false;
    if (is_same_file(path, invocation->operands.items[0]))
        return diag_invalid(diag, (Site){path, 0}, "-o would overwrite the kernel itself");
    if (is_same_file(path, options.store_path))
        return diag_invalid(diag, (Site){path, 0}, "-o would overwrite the store");
    options.timing_only = stage != STAGE_ISA; // only a .casm file holds inputs' contents
    options.why_no_sequence = "this is a sequence of launches, and no one program; its report "
                              "gives the settings with which to emit each operator";

    Settings settings = {0};
    invocation_settings(invocation, &settings);
    Run *run = run_open(&settings, &options, diag);
    settings_free(&settings);
    OutputFile file;
    const bool ok = run && output_open(&file, path ? path : "-", diag) &&
                    output_close(&file, run_emit(run, (Stage)stage, file.stream, diag), diag);
    run_free(run);
    return ok;
}

const Command emit_command = {
    .name = "emit",
    .operands = "KERNEL",
    .min_operands = 1,
    .max_operands = 1,
    .flags = SETTING_FLAGS | FLAG_BIT(FLAG_STRICT) | FLAG_BIT(FLAG_STAGE) | FLAG_BIT(FLAG_OUTPUT) |
             FLAG_BIT(FLAG_JOBS),
    .summary = "Print a stage of the compiler, or the program as a .casm file",
    .description =
        "Prints what the compiler makes of a kernel: its graph of ops, their tiles, the tasks "
        "that those form, or the instructions. The last is a .casm file, which you may edit and "
        "give to `cubesim run`. Nothing is simulated or stored.",
    .examples =
        "cubesim emit softmax --stage tasks\ncubesim emit resolve --case tiny -o resolve.casm",
    .run = emit,
};
