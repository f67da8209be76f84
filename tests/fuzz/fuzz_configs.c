// A configuration list or an msprof summary, as far as the settings of each row.
#include "driver/sweep/configs.h"
#include "tests/fuzz/harness.h"

static void visit_rows(const Configs *configs)
{
    for (int64_t index = 0; index < configs->count; index++) {
        Settings cells = {0};
        configs_cells(configs, index, &cells);
        assert(settings_find(&cells, "kernel"));
        settings_free(&cells);
    }
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Configs configs = {0};
    // This overrides the file's own column, so that no path of the fuzzer's making is opened.
    Settings grid = {0};
    settings_set(&grid, "kernel", NO_KERNEL, NO_SITE);
    const InputFile file = input_file_open(bytes, size_bytes);
    const bool ok =
        configs_open(&configs, &(ConfigsRequest){.grid = &grid, .csv_path = file.path.text}, &diag);
    if (accepted(ok, &diag, file.path.text))
        visit_rows(&configs);
    input_file_close(&file);
    settings_free(&grid);
    configs_free(&configs);
}
