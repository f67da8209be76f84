// The cubesim program: finds the command, runs it, and turns its Diag into an exit status.
#include "base/host.h"
#include "driver/cli/commands.h"
#include "driver/cli/console.h"
#include "driver/cli/help.h"

#include <errno.h>
#include <signal.h>

static bool dispatch(int argc, char **argv, Diag *diag)
{
    if (argc < 2) {
        help_print_overview(stderr, command_table);
        return diag_invalid(diag, NO_SITE, "no command was given");
    }
    if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V"))
        return printf("cubesim %s (build %s)\n", cubesim_version_text, cubesim_build_text) > 0;
    const bool wants_help = text_equal(argv[1], "--help") || text_equal(argv[1], "-h");
    const Command *command = command_find(wants_help ? "help" : argv[1], diag);
    Invocation invocation = {0};
    bool ok = command && invocation_parse(&invocation, command, argc - 1, argv + 1, diag);
    if (ok && invocation.flag[FLAG_HELP])
        help_print_command(stdout, command);
    else if (ok)
        ok = command->run(&invocation, diag);
    invocation_free(&invocation);
    return ok;
}

int main(int argc, char **argv)
{
    // A write past a file-size limit then fails like one to a full disk, and is cleaned up.
    signal(SIGXFSZ, SIG_IGN);
    host_fit_heaps_to_limit();
    store_skip_statistics();
    Diag diag = {0};
    Console console;
    console_open(&console, &diag);
    const bool ok = dispatch(argc, argv, &diag);
    if (fflush(stdout) != 0 || ferror(stdout))
        diag_invalid(&diag, NO_SITE, "cannot write to standard output: %s", strerror(errno));
    if (!ok)
        diag_invalid(&diag, NO_SITE, "the command failed, and gave no reason");
    console_close(&console, &diag);
    return (int)diag.status;
}
