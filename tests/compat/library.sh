# shellcheck shell=bash source-path=SCRIPTDIR
# Programs that were compiled and linked against the release's library run against today's.
. "$HERE/common.sh"

exported() { nm --dynamic --defined-only --portability "$1/libcubesim.so" | cut -d' ' -f1; }
exported "$RELEASE/build" >old.symbols
exported "$BUILD" >new.symbols
expect_kept "the library's functions" old.symbols new.symbols

# expect_same_print PROGRAM: it prints the same with either library, but for cycles.
expect_same_print() {
    LD_LIBRARY_PATH=$RELEASE/build "./$1" | sed -E 's/[0-9]+ cycles//' >old.print
    LD_LIBRARY_PATH=$BUILD "./$1" >print 2>new.err || broken "$1 with today's library" new.err
    sed -E 's/[0-9]+ cycles//' print >new.print
    expect_same "the values that $1 prints" old.print new.print
}

code_block library.md c >example.c
for source in example.c "$HERE/every_call.c"; do
    program=$(basename "$source" .c)
    cc "$source" -I"$RELEASE" -I"$RELEASE/driver" -L"$RELEASE/build" -lcubesim -o "$program"
    expect_same_print "$program"

    # Its source also compiles with today's header.
    cc -Wall -Wextra -Werror "$source" -I"$HERE/../.." -I"$HERE/../../driver" -L"$BUILD" -lcubesim \
        -o recompiled 2>new.err || broken "compiling $program with today's header" new.err
done
