#include "base/threads.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_WORKERS = 1024 };

typedef struct {
    ParallelBody *body;
    void *context;
    size_t count;
    atomic_size_t next;
} ParallelFor;

typedef struct {
    ParallelFor *loop;
    int32_t index;
    pthread_t thread;
} Worker;

// Counts the cores that this process may run on; there is at least one.
static int32_t host_core_count(void)
{
    cpu_set_t allowed;
    const int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? CPU_COUNT(&allowed)
                              : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (int32_t)count : 1;
}

int32_t parallel_workers(int32_t jobs, size_t count)
{
    if (count <= 1)
        return 1;
    const size_t wanted = (size_t)(jobs > 0 ? jobs : host_core_count());
    const size_t useful = wanted < count ? wanted : count;
    return useful < MAX_WORKERS ? (int32_t)useful : MAX_WORKERS;
}

static void *work(void *argument)
{
    const Worker *worker = argument;
    ParallelFor *loop = worker->loop;
    for (size_t index = loop->next++; index < loop->count; index = loop->next++)
        loop->body(loop->context, index, worker->index);
    return NULL;
}

void parallel_for(int32_t jobs, size_t count, ParallelBody *body, void *context)
{
    ParallelFor loop = {.body = body, .context = context, .count = count};
    const int32_t wanted = parallel_workers(jobs, count);
    Worker *workers = MEM_NEW(Worker, (size_t)wanted);
    for (int32_t i = 0; i < wanted; i++)
        workers[i] = (Worker){.loop = &loop, .index = i};

    // If the host refuses a thread, the others take its share.
    int32_t started = 1;
    while (started < wanted &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (int32_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    free(workers);
}
