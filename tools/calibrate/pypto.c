#include "tools/calibrate/pypto.h"

// The file says in words which tasks each row timed, and this says it for the simulator.
static const struct {
    const char *id, *kernel;
    TaskChoice tasks;
    const char *setting;
} task_rows[] = {
    {"window-scores-first", "window_attention", {"scores", TURN_FIRST}, NULL},
    {"window-scores-later", "window_attention", {"scores", TURN_LATER}, NULL},
    {"window-softmax-first", "window_attention", {"softmax", TURN_FIRST}, NULL},
    {"window-softmax-later", "window_attention", {"softmax", TURN_LATER}, NULL},
    {"window-values-first", "window_attention", {"values", TURN_FIRST}, NULL},
    {"window-values-later", "window_attention", {"values", TURN_LATER}, NULL},
    {"delta-first", "delta_decode", {"", TURN_FIRST}, NULL},
    {"delta-later", "delta_decode", {"", TURN_LATER}, NULL},
    {"indexer-q-linear", "indexer_prolog", {"q_linear", TURN_ANY}, "opt.combine_axis=0"},
    {"indexer-k-linear", "indexer_prolog", {"k_linear", TURN_ANY}, "opt.combine_axis=0"},
    {"indexer-w-linear", "indexer_prolog", {"w_linear", TURN_ANY}, "opt.combine_axis=0"},
    {"indexer-q-rope", "indexer_prolog", {"q_rope", TURN_ANY}, "opt.combine_axis=0"},
    {"indexer-q-hadamard", "indexer_prolog", {"q_hadamard", TURN_ANY}, "opt.combine_axis=0"},
    {"indexer-q-quant", "indexer_prolog", {"q_quant", TURN_ANY}, "opt.combine_axis=0"},
    {"decode-softmax", "paged_decode", {"softmax", TURN_ANY}, NULL},
};

static void set_kernel_beside(Measurement *measurement, Row row, const char *file)
{
    const char *table = row.table->path;
    char *path = mem_printf("%.*s/%s", (int)(strrchr(table, '/') - table), table, file);
    settings_set(&measurement->settings, "kernel", path, NO_SITE);
    free(path);
}

bool repeat_pypto_kernel(Measurement *measurement, Row row, const Chip *chip)
{
    repeat_kernel(measurement, row, chip);
    set_kernel_beside(measurement, row, row_text(row, "kernel"));
    measurement->is_span = text_after(row_text(row, "measured_over"), "span");
    // The profiles are of PyPTO 0.2.0 or of a first call, and neither has a cached control flow.
    if (!measurement->is_span)
        settings_set(&measurement->settings, "runtime.cached_control_flow", "0", NO_SITE);
    measurement->apart = text_equal(measurement->set, "task_single");
    return true;
}

bool repeat_pypto_tasks(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    size_t index = 0;
    while (index < COUNT_OF(task_rows) && !text_equal(task_rows[index].id, measurement->id))
        index++;
    if (index == COUNT_OF(task_rows))
        return false;
    set_kernel_beside(measurement, row,
                      short_printf("kernels/%s.lua", task_rows[index].kernel).text);
    if (task_rows[index].setting)
        settings_assign(&measurement->settings, task_rows[index].setting, NO_SITE, &(Diag){0});
    measurement->set = task_rows[index].kernel;
    measurement->tasks = task_rows[index].tasks;
    measurement->measured = row_real(row, "median_us");
    return true;
}
