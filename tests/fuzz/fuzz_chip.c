// A chip file. One that loads must print as a file that loads to the same figures.
#include "isa/chip/chip.h"
#include "tests/fuzz/harness.h"

static bool load(const uint8_t *bytes, size_t size_bytes, Chip *chip)
{
    Diag diag = {0};
    const InputFile file = input_file_open(bytes, size_bytes);
    const bool ok = accepted(chip_load(chip, file.path.text, NULL, &diag), &diag, file.path.text);
    input_file_close(&file);
    return ok;
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Chip chip, copy;
    if (!load(bytes, size_bytes, &chip))
        return;
    Text printed = {0};
    chip_print(&chip, &printed);
    const bool reloaded = load((const uint8_t *)printed.items, printed.count, &copy);
    assert(reloaded);
    for (size_t i = 0; i < chip_figure_count(); i++)
        assert(chip_figure(&chip, i).value == chip_figure(&copy, i).value);
    VEC_FREE(&printed);
}
