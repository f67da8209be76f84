#include "driver/cli/batch.h"

#include "base/file.h"

#include <signal.h>

// A signal handler can reach nothing but a global.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static atomic_bool interrupted;

static void interrupt(int number)
{
    (void)number;
    atomic_store(&interrupted, true);
}

bool batch_options(const Invocation *invocation, RunOptions *options, Diag *diag)
{
    if (!invocation_run_options(invocation, options, diag))
        return false;
    options->timing_only = !options->check && !options->golden_dir;
    options->cancel = &interrupted;
    const struct sigaction once = {.sa_handler = interrupt,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    return true;
}

bool batch_configs(const Invocation *invocation, const char *kernel, const char *csv_path,
                   Configs *configs, Diag *diag)
{
    const ConfigsRequest request = {.kernel = kernel,
                                    .grid = &invocation->settings,
                                    .csv_path = csv_path,
                                    .encoding = invocation->flag[FLAG_ENCODING],
                                    .store_path = invocation_store_path(invocation)};
    return configs_open(configs, &request, diag);
}

FILE *batch_report_stream(const Invocation *invocation)
{
    const char *csv = invocation->flag[FLAG_CSV];
    return csv && output_is_stdout(csv) ? stderr : stdout;
}
