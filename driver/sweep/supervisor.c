#include "driver/sweep/supervisor.h"

#include "base/host.h"
#include "base/map.h"
#include "driver/run/run.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { SLOT_FREE, SLOT_CLAIMED, SLOT_IN_COMPANY, SLOT_ALONE } SlotState;

// The parent reads this after a child's death.
typedef struct {
    atomic_bool cancel;
    struct {
        _Atomic(SlotState) state;
        uint64_t key;
    } slots[MAX_JOBS];
} SharedMemory;

typedef enum { DIED_IN_COMPANY, DIED_ALONE, KILLED_ALONE } Death;

struct Supervisor {
    SharedMemory *shared;
    Map deaths;             // gives a key's Death; the parent writes it, and children inherit it
    pthread_rwlock_t turns; // a trial that runs alone holds it for writing
};

Supervisor *supervisor_new(void)
{
    Supervisor *supervisor = MEM_NEW(Supervisor, 1);
    supervisor->shared =
        mmap(NULL, sizeof(SharedMemory), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (supervisor->shared == MAP_FAILED)
        mem_exhausted();
    supervisor->turns = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    return supervisor;
}

atomic_bool *supervisor_cancel_flag(Supervisor *supervisor)
{
    return &supervisor->shared->cancel;
}

// Returns whether any trial is to blame. A child that ends normally has none under way, and any
// other signal is a fault of our own or the user's wish, which must not pass for a result.
static bool blame_trials(Supervisor *supervisor, int wait_status)
{
    const bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    if (!killed && !(WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == STATUS_INVALID))
        return false;
    bool blamed = false;
    for (size_t i = 0; i < MAX_JOBS; i++) {
        const SlotState state = atomic_exchange(&supervisor->shared->slots[i].state, SLOT_FREE);
        if (state != SLOT_IN_COMPANY && state != SLOT_ALONE)
            continue;
        *map_entry(&supervisor->deaths, &supervisor->shared->slots[i].key, sizeof(uint64_t)) =
            state == SLOT_IN_COMPANY ? DIED_IN_COMPANY
            : killed                 ? KILLED_ALONE
                                     : DIED_ALONE;
        blamed = true;
    }
    return blamed;
}

bool supervisor_fork(Supervisor *supervisor, int *wait_status)
{
    const pid_t parent = getpid();
    signal(SIGCHLD, SIG_DFL); // a caller that ignored it would leave us no status to wait for
    fflush(NULL);
    do {
        const pid_t child = fork();
        if (child < 0)
            return true;
        if (child == 0) {
            // Whatever ends the parent must end the work too, even if it has happened already.
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (getppid() != parent)
                raise(SIGKILL);
            return true;
        }
        while (waitpid(child, wait_status, 0) < 0 && errno == EINTR)
            ;
    } while (blame_trials(supervisor, *wait_status));
    return false;
}

static bool refuse_trial(Death death, Diag *diag)
{
    return diag_invalid(diag, NO_SITE,
                        "%s the %" PRId64 " MiB of host memory that this process may use; use "
                        "larger tiles, or a smaller shape",
                        death == KILLED_ALONE ? "the run was killed, most likely for exceeding"
                                              : "the run exhausted",
                        host_memory_bytes() / MIB);
}

bool supervisor_enter(Supervisor *supervisor, uint64_t key, bool alone, Turn *turn, Diag *diag)
{
    *turn = (Turn){.is_alone = true};
    if (!supervisor)
        return true;
    const uint32_t death = map_get(&supervisor->deaths, &key, sizeof key);
    if (death == DIED_ALONE || death == KILLED_ALONE)
        return refuse_trial(death, diag);
    turn->is_alone = alone || death == DIED_IN_COMPANY;
    (turn->is_alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&supervisor->turns);

    // There is a slot for each thread, so this finds one.
    SharedMemory *shared = supervisor->shared;
    while (!atomic_compare_exchange_strong(&shared->slots[turn->slot].state,
                                           &(SlotState){SLOT_FREE}, SLOT_CLAIMED))
        turn->slot = (turn->slot + 1) % MAX_JOBS;
    shared->slots[turn->slot].key = key;
    shared->slots[turn->slot].state = turn->is_alone ? SLOT_ALONE : SLOT_IN_COMPANY;
    return true;
}

void supervisor_leave(Supervisor *supervisor, Turn turn)
{
    if (!supervisor)
        return;
    supervisor->shared->slots[turn.slot].state = SLOT_FREE;
    pthread_rwlock_unlock(&supervisor->turns);
}
