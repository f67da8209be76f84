// A model's config.json, as far as the list of launches that its family makes of it.
#include "base/file.h"
#include "driver/run/source/kinds.h"
#include "tests/fuzz/harness.h"

#include <unistd.h>

static void trace_step(Source *source, Diag *diag)
{
    Settings given = {0};
    Setup setup = {0};
    KernelTrace trace = {0};
    settings_set(&given, "kernel", "config.json", NO_SITE);
    if (succeeded(source_resolve(source, &given, NULL, &setup, diag), diag)) {
        const BuildRequest request = {.chip = &setup.chip,
                                      .settings = &setup.resolved,
                                      .timing_only = true,
                                      .fills = &(Map){0}};
        if (succeeded(source_trace(source, &request, &trace, diag), diag))
            assert(trace.sequence);
    }
    kernel_trace_free(&trace);
    setup_free(&setup);
    settings_free(&given);
}

// A fault in a family's own code, such as arithmetic on text, tells the user nothing of the file.
static void require_clear_message(const Diag *diag)
{
    static const char *const lua_faults[] = {"attempt to ", "bad argument", "no integer repr"};
    for (size_t i = 0; i < COUNT_OF(lua_faults); i++)
        if (strstr(diag->message, lua_faults[i])) {
            fprintf(stderr, "refused with: %s\n", diag->message);
            abort();
        }
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    // A configuration is known by its extension, and its folder must hold no family of its own.
    char folder[] = "/tmp/cubesim-XXXXXX";
    const InputFile file = input_file_open(bytes, size_bytes);
    const ShortText path = short_printf("%s/config.json", mkdtemp(folder));
    const bool linked = symlink(file.path.text, path.text) == 0;
    assert(linked);

    Diag diag = {0};
    Source *source = model_source_read(path.text, &diag);
    unlink(path.text);
    rmdir(folder);
    input_file_close(&file);
    if (succeeded(source, &diag))
        trace_step(source, &diag);
    require_clear_message(&diag);
    source_free(source);
}
