#include "tests/fuzz/harness.h"

#include "base/encoding.h"
#include "base/file.h"

#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    fuzz(bytes, size_bytes);
    return 0;
}

bool input_text(const uint8_t *bytes, size_t size_bytes, Text *text)
{
    Diag diag = {0};
    text_append(text, (const char *)bytes, size_bytes);
    return accepted(text_normalise(text, "input", "", &diag), &diag, "input");
}

InputFile input_file_open(const uint8_t *bytes, size_t size_bytes)
{
    const int descriptor = memfd_create("input", 0);
    const ssize_t written = write(descriptor, bytes, size_bytes);
    assert(written == (ssize_t)size_bytes);
    return (InputFile){descriptor, short_printf("/proc/self/fd/%d", descriptor)};
}

void input_file_close(const InputFile *file)
{
    close(file->descriptor);
}

void input_configs(const uint8_t *bytes, size_t size_bytes, void (*visit)(const Configs *))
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
        visit(&configs);
    input_file_close(&file);
    settings_free(&grid);
    configs_free(&configs);
}

bool succeeded(bool ok, const Diag *diag)
{
    assert(ok == diag_ok(diag));
    assert(ok || diag->message[0]);
    return ok;
}

bool accepted(bool ok, const Diag *diag, const char *path)
{
    if (succeeded(ok, diag))
        return true;
    const bool cites_file = diag->status == STATUS_INVALID && text_after(diag->message, path);
    if (!cites_file)
        fprintf(stderr, "refused with: %s\n", diag->message);
    assert(cites_file);
    return false;
}
