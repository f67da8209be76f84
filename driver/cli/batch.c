#include "driver/cli/batch.h"

#include "base/file.h"
#include "base/host.h"
#include "driver/sweep/supervisor.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

// A signal handler can reach nothing but a global.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
static Supervisor *supervisor;

static void interrupt(int number)
{
    (void)number;
    atomic_store(supervisor_cancel_flag(supervisor), true);
}

static void catch_interrupts(void)
{
    const struct sigaction once = {.sa_handler = interrupt,
                                   .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
}

// The child has printed all that there is to say, and has dumped any core that is worth having.
static _Noreturn void end_as_the_child_did(int wait_status)
{
    if (WIFSIGNALED(wait_status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
    }
    _Exit(WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : STATUS_INVALID);
}

// glibc would give the heap's pages back after each run, and the next would fault them in again.
static void keep_freed_memory(void)
{
    enum { KEPT_BYTES = 64 * MIB, LARGEST_KEPT_BLOCK_BYTES = 16 * MIB, AMPLE_BYTES = GIB };
    if (host_memory_bytes() < AMPLE_BYTES)
        return;
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK_BYTES);
}

bool batch_options(const Invocation *invocation, Aim aim, RunOptions *options, Diag *diag)
{
    if (!invocation_run_options(invocation, options, diag))
        return false;
    supervisor = supervisor_new();
    options->timing_only = !options->check && !options->golden_dir;
    options->aim = aim;
    options->supervisor = supervisor;
    options->cancel = supervisor_cancel_flag(supervisor);
    keep_freed_memory();
    catch_interrupts();
    int wait_status = 0;
    if (!supervisor_fork(supervisor, &wait_status))
        end_as_the_child_did(wait_status);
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
