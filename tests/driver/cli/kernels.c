#include "tests/driver/cli/kernels.h"

#include "base/text.h"
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/stat.h>

void write_add_kernel(void)
{
    scratch_write("add.lua",
                  "return kernel { params = { rows = 2 }, cases = { tall = { rows = 9 } },\n"
                  "  build = function(p)\n"
                  "    local x = input('x', 'fp32', {p.rows, 8})\n"
                  "    local y = input('y', 'fp32', {p.rows, 8})\n"
                  "    local out = output('out', 'fp32', {p.rows, 8})\n"
                  "    label 'sum'\n"
                  "    assemble(x + y, {0, 0}, out)\n"
                  "  end }\n");
}

void write_head_kernel(void)
{
    scratch_write("head.lua", "return kernel { build = function()\n"
                              "  local x = input('x', 'fp32', {4, 8})\n"
                              "  local n = input('n', 'int32', {1}, {init = 2})\n"
                              "  local out = output('out', 'fp32', {4, 8})\n"
                              "  for row in loop(0, at(n, 0), 1) do\n"
                              "    assemble(view(x, {1, 8}, {row, 0}) * 1, {row, 0}, out)\n"
                              "  end\n"
                              "end }\n");
}

void write_ramp(const char *path, size_t count, float first, float step)
{
    mkdir(short_printf("%.*s", (int)strcspn(path, "/"), path).text, 0777);
    FILE *file = fopen(path, "wb");
    cr_assert(file);
    for (size_t i = 0; i < count; i++)
        fwrite(&(float){first + step * (float)i}, sizeof(float), 1, file);
    cr_assert(fclose(file) == 0);
}

void expect_ramp(const char *path, size_t count, float first, float step)
{
    FILE *file = fopen(path, "rb");
    cr_assert(file && fseek(file, -(long)(count * sizeof(float)), SEEK_END) == 0, "%s", path);
    for (size_t i = 0; i < count; i++) {
        float element = 0;
        cr_assert(fread(&element, sizeof element, 1, file) == 1);
        cr_assert_eq(element, first + step * (float)i, "%s: element %zu is %g", path, i, element);
    }
    fclose(file);
}
