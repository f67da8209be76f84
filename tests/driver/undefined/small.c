#include "tests/driver/undefined/small.h"

#include "base/text.h"

#include <criterion/criterion.h>

void write_small(const char *body)
{
    char *text = mem_printf(
        "return kernel { build = function() "
        "local x = input('x', 'int32', {3, 4}, {init = function(i, j) return 4 * i + j + 1 end}) "
        "local function store(v) local at = {} for i = 1, #v.shape do at[i] = 0 end "
        "assemble(cast(v, 'int32'), at, output('y', 'int32', v.valid)) end\n%s\nend }\n",
        body);
    scratch_write("k.lua", text);
    free(text);
}

const char *expect_y(const char *body, const char *elements)
{
    write_small(body);
    const ShellResult run = shell("cubesim run k.lua --check --outputs out");
    cr_assert_eq(run.status, 0, "%s\n%s", body, run.err);
    const char *found = shell_ok("tail -n +2 out/y.npy | od -An -v -td4 | xargs | tr -d '\\n'");
    cr_expect_str_eq(found, elements, "%s\ngives %s, not %s", body, found, elements);
    return run.err;
}
