#include "tests/bench/measure.h"

#include "base/text.h"

#include <cblas.h>
#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SGEMM_SIDE = 4096, MAX_ARGUMENTS = 64 };

void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "bench: failed: %s\n", what);
        exit(1);
    }
}

double clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static Usage time_sgemm(int repeats)
{
    const size_t elements = (size_t)SGEMM_SIDE * SGEMM_SIDE;
    float *a = MEM_NEW(float, 3 * elements), *b = a + elements, *c = b + elements;
    for (size_t i = 0; i < 3 * elements; i++)
        a[i] = (float)(i % 61) / 32 - 1;
    openblas_set_num_threads(1);
    Usage best = {.wall_s = INFINITY, .cpu_s = INFINITY};
    for (int i = 0; i < repeats; i++) {
        const double wall = clock_s(CLOCK_MONOTONIC), cpu = clock_s(CLOCK_THREAD_CPUTIME_ID);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SGEMM_SIDE, SGEMM_SIDE, SGEMM_SIDE,
                    1, a, SGEMM_SIDE, b, SGEMM_SIDE, 0, c, SGEMM_SIDE);
        best.wall_s = fmin(best.wall_s, clock_s(CLOCK_MONOTONIC) - wall);
        best.cpu_s = fmin(best.cpu_s, clock_s(CLOCK_THREAD_CPUTIME_ID) - cpu);
    }
    free(a);
    return best;
}

// In a child, or its memory would count towards the peak of every process started later.
Usage measure_sgemm(int repeats)
{
    int channel[2];
    Usage usage;
    require(pipe(channel) == 0, "pipe");
    const pid_t child = fork();
    if (child == 0) {
        usage = time_sgemm(repeats);
        _exit(write(channel[1], &usage, sizeof usage) != sizeof usage);
    }
    close(channel[1]);
    require(read(channel[0], &usage, sizeof usage) == sizeof usage, "sgemm");
    close(channel[0]);
    waitpid(child, NULL, 0);
    return usage;
}

const char *sgemm_description(void)
{
    return openblas_get_corename();
}

_Noreturn static void become_cubesim(const char *program, const char *folder, const char *arguments)
{
    char *words[MAX_ARGUMENTS + 1] = {mem_string(program)}, *rest = mem_string(arguments);
    for (int count = 1; rest && count < MAX_ARGUMENTS; count++)
        words[count] = strsep(&rest, " ");
    if (chdir(folder) == 0 && freopen("stdout", "w", stdout) && freopen("stderr", "w", stderr))
        execv(program, words);
    _exit(127);
}

static void read_work(const char *folder, Usage *usage)
{
    json_t *metrics = json_load_file(short_printf("%s/stdout", folder).text, 0, NULL);
    usage->instructions = json_number_value(json_object_get(metrics, "instructions"));
    usage->macs = json_number_value(json_object_get(metrics, "macs"));
    usage->cycles = json_number_value(json_object_get(metrics, "cycles"));
    json_decref(metrics);
}

static void remove_folder(const char *folder)
{
    DIR *listing = opendir(folder);
    require(listing != NULL, folder);
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}

static Usage run_once(const char *program, const char *arguments)
{
    char folder[] = "/tmp/cubesim-bench-XXXXXX";
    require(mkdtemp(folder) != NULL, "making a folder in /tmp");
    fflush(stdout);
    const double start = clock_s(CLOCK_MONOTONIC);
    const pid_t child = fork();
    if (child == 0)
        become_cubesim(program, folder, arguments);
    int status = -1;
    struct rusage used = {0};
    require(child > 0 && wait4(child, &status, 0, &used) == child, "starting cubesim");
    Usage usage = {
        .wall_s = clock_s(CLOCK_MONOTONIC) - start,
        .cpu_s = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                 1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec),
        .peak_mib = (double)used.ru_maxrss / 1024,
    };
    require(status == 0, short_printf("see %s/stderr for cubesim %s", folder, arguments).text);
    read_work(folder, &usage);
    remove_folder(folder);
    return usage;
}

static void keep_best(Usage *best, Usage again)
{
    best->wall_s = fmin(best->wall_s, again.wall_s);
    best->cpu_s = fmin(best->cpu_s, again.cpu_s);
    best->peak_mib = fmax(best->peak_mib, again.peak_mib);
}

Usage measure_cubesim(const char *arguments, int repeats)
{
    Usage best = run_once(CUBESIM_PATH, arguments);
    for (int i = 1; i < repeats; i++)
        keep_best(&best, run_once(CUBESIM_PATH, arguments));
    return best;
}

Rivals measure_in_turns(Command before, Command after, int repeats)
{
    Rivals best = {.before = run_once(before.program, before.arguments)};
    best.after = run_once(after.program, after.arguments);
    for (int i = 1; i < repeats; i++) {
        keep_best(&best.before, run_once(before.program, before.arguments));
        keep_best(&best.after, run_once(after.program, after.arguments));
    }
    return best;
}
