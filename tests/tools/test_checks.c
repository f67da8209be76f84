// The checks of the tree's shape, each on a small tree with a fault planted in it.
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(circles, .init = scratch_enter, .fini = scratch_leave);
TestSuite(includes, .init = scratch_enter, .fini = scratch_leave);

// The objects go where CMake would put them.
static ShellResult build_and_check_circles(void)
{
    shell_ok("mkdir -p build/CMakeFiles/t.dir &&"
             " for c in *.c; do cc -c $c -o build/CMakeFiles/t.dir/$c.o || exit; done");
    return shell("'" SOURCE_DIR "/tools/check-circles'");
}

static void write_chain_of_calls(void)
{
    scratch_write("all.h", "void first(void), second(void), third(void);\n");
    scratch_write("a.c", "#include \"all.h\"\nvoid first(void) { second(); }\n");
    scratch_write("b.c", "#include \"all.h\"\nvoid second(void) { third(); }\n");
    scratch_write("c.c", "#include \"all.h\"\nvoid third(void) {}\n");
}

Test(circles, a_call_back_is_found_behind_a_shared_header)
{
    write_chain_of_calls();
    cr_assert_eq(build_and_check_circles().status, 0);

    scratch_write("c.c", "#include \"all.h\"\nvoid third(void) { first(); }\n");
    const ShellResult result = build_and_check_circles();
    cr_assert_eq(result.status, 1);
    expect_contains(result.out, "a -> b: uses second\n");
    expect_contains(result.out, "b -> c: uses third\n");
    expect_contains(result.out, "c -> a: uses first\n");

    // The object of a deleted file stays in the build, and must not count.
    shell_ok("rm c.c");
    cr_assert_eq(build_and_check_circles().status, 0);
}

Test(circles, a_source_and_its_header_are_one_file)
{
    shell_ok("touch a.h b.h");
    scratch_write("a.c", "#include \"a.h\"\n#include \"b.h\"\n");
    scratch_write("b.c", "#include \"b.h\"\n");
    cr_assert_eq(build_and_check_circles().status, 0);

    scratch_write("b.c", "#include \"a.h\"\n");
    const ShellResult result = build_and_check_circles();
    cr_assert_eq(result.status, 1);
    expect_contains(result.out, "a -> b: includes b.h\n");
    expect_contains(result.out, "b -> a: includes a.h\n");
}

Test(circles, an_empty_build_is_no_pass)
{
    write_chain_of_calls();
    const ShellResult result = shell("mkdir build && '" SOURCE_DIR "/tools/check-circles'");
    cr_assert_eq(result.status, 2);
    expect_contains(result.err, "build it first");
}

Test(includes, each_layer_sees_only_those_below_it)
{
    static const struct {
        const char *folder, *header;
        bool allowed;
    } cases[] = {
        {"base/csv", "base/text.h", true},
        {"base/csv", "isa/instr.h", false},
        {"isa", "base/../sim/result.h", false},
        {"traces", "sim/result.h", true},
        {"traces", "sim/traffic.h", false},
        {"frontend/graph", "frontend/eval/eval.h", false},
        {"frontend/eval", "frontend/graph/graph.h", true},
        {"frontend/eval", "frontend/lower/lower.h", false},
        {"frontend/lua/runtime", "frontend/plan/plan.h", false},
        {"frontend/lower/cube", "frontend/plan/plan.h", true},
        {"frontend/plan", "frontend/lower/lower.h", false},
        {"driver", "frontend/lower/lower.h", true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *folder = cases[i].folder;
        shell_ok("mkdir -p %s && echo '#include \"%s\"' > %s/x.c", folder, cases[i].header, folder);
        const ShellResult result = shell("'" SOURCE_DIR "/tools/check-includes' %s/x.c", folder);
        cr_assert_eq(result.status, cases[i].allowed ? 0 : 1, "%s, %s", folder, cases[i].header);
        if (!cases[i].allowed)
            expect_contains(result.out, cases[i].header);
    }
}
