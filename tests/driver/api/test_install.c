// An installed copy: the example in docs/library.md builds against it, and it needs no checkout.
#include "tests/support/cli.h"

#include <criterion/criterion.h>

TestSuite(install, .init = scratch_enter, .fini = scratch_leave);

#define EXAMPLE_OUTPUT "y[0][0] = 64\n"

// It is moved afterwards, since nothing installed may depend on the prefix.
static void install_from(const char *build_folder)
{
    shell_ok("cmake --install '%s' --prefix first && mv first usr &&"
             " awk '/^```$/ { on = 0 } on; /^```c$/ { on = 1 }' '" SOURCE_DIR
             "/docs/library.md' > example.c",
             build_folder);
}

static const char *sanitizer_flag(void)
{
    return SANITIZERS[0] ? "-fsanitize=" SANITIZERS : "";
}

Test(install, serves_pkg_config_and_cmake_and_exports_only_the_header)
{
    install_from(BINARY_DIR);
    shell_ok("test -s usr/share/man/man1/cubesim.1 && test -s "
             "usr/share/bash-completion/completions/cubesim");
    expect_contains(shell_ok("usr/bin/cubesim run mla_decode --case tiny --check"), "check pass");

    expect_contains(shell_ok("export PKG_CONFIG_PATH=$(dirname $(find usr -name cubesim.pc))\n"
                             "cc -std=c11 -Wall -Wextra -pedantic -Werror %s example.c -o example "
                             "$(pkg-config --cflags --libs cubesim) &&\n"
                             "LD_LIBRARY_PATH=$(pkg-config --variable=libdir cubesim) ./example",
                             sanitizer_flag()),
                    EXAMPLE_OUTPUT);

    scratch_write("CMakeLists.txt",
                  "cmake_minimum_required(VERSION 3.22)\nproject(example C)\n"
                  "find_package(cubesim 0.1 REQUIRED)\nadd_executable(example example.c)\n"
                  "target_link_libraries(example cubesim::cubesim)\n");
    expect_contains(shell_ok("cmake -S . -B b -DCMAKE_PREFIX_PATH=$PWD/usr -DCMAKE_C_FLAGS='%s' && "
                             "cmake --build b && b/example",
                             sanitizer_flag()),
                    EXAMPLE_OUTPUT);

    cr_assert_str_eq(
        shell_ok("nm -D --defined-only $(find usr -name libcubesim.so) | cut -d' ' -f3 | sort"),
        shell_ok(
            "grep -v '^ *//' usr/include/cubesim.h | grep -oP 'cubesim_\\w+(?=\\()' | sort -u"));
}

Test(install, a_plain_build_gives_a_package_that_works_with_the_checkout_gone)
{
    only_when_full();
    shell_ok("mkdir checkout && tar -C '" SOURCE_DIR
             "' --exclude='./build*' --exclude=./.git -cf - . | tar -C checkout -xf - &&\n"
             "cmake -S checkout -B b -DBUILD_TESTING=OFF && cmake --build b -j 2 && grep -q -e -O2 "
             "b/compile_commands.json &&\n"
             "(cd b && cpack -G DEB) && dpkg-deb -x b/*.deb root && dpkg-deb -f b/*.deb Depends | "
             "grep libsqlite3 &&\n"
             "rm -r checkout b");
    expect_contains(shell_ok("root/usr/bin/cubesim run mla_decode --case tiny --check"),
                    "check pass");
}
