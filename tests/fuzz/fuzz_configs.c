// A list of configurations, as far as the settings of each row.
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
    input_configs(bytes, size_bytes, visit_rows);
}
