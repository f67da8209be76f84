// Random kernels must verify, and give the evaluator's bits under any tiles, options and chip.
//
// The ordinary run tries a quick slice. CUBESIM_SEEDS=N tries N seeds from CUBESIM_FIRST_SEED on,
// each in a process of its own, so that the search outlives a crash. Each failure is shrunk, and
// saved as build/property/SEED.lua with the command that runs it.
#include "tests/frontend/property/trial.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUICK_SEEDS = 150, FULL_SEEDS = 5000, MOST_STEPS = 16, TRIAL_SECONDS = 30 };

static int64_t from_environment(const char *name, int64_t fallback)
{
    int64_t value = fallback;
    cr_assert(!getenv(name) || parse_integer(getenv(name), &value), "%s must be a number", name);
    return value;
}

static Outcome trial_in_child(const char *text, Diag *why)
{
    int channel[2];
    cr_assert_eq(pipe(channel), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(channel[1], STDERR_FILENO); // for the text of a failed assertion
        alarm(TRIAL_SECONDS);
        const Outcome outcome = run_trial(text, why);
        fputs(why->message, stderr);
        _exit((int)outcome + OUTCOME_COUNT); // a sanitizer exits with 1
    }
    close(channel[1]);
    FILE *said = fdopen(channel[0], "r");
    why->message[fread(why->message, 1, sizeof why->message - 1, said)] = '\0';
    fclose(said);
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) >= OUTCOME_COUNT)
        return (Outcome)(WEXITSTATUS(status) - OUTCOME_COUNT);
    diag_append(why, " (%s)", WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "crashed");
    return OUTCOME_FAILED;
}

static void save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    cr_assert_not_null(file, "cannot write %s", path);
    fprintf(file, "%s-- cubesim run %s --check", text, path);
    for (const char *c = text + strlen("--"); *c != '\n'; c++)
        fprintf(file, *c == ' ' ? "%c-D " : "%c", *c);
    fputc('\n', file);
    fclose(file);
}

// Reports the seed's shortest kernel that still fails.
static void report_failure(int64_t seed)
{
    const ShortText path = short_printf(BINARY_DIR "/property/%" PRId64 ".lua", seed);
    mkdir(BINARY_DIR "/property", S_IRWXU);
    bool failed = false;
    for (int32_t steps = 1; steps <= MOST_STEPS && !failed; steps++) {
        char *text = random_kernel((uint64_t)seed, steps);
        Diag why = {0};
        failed = trial_in_child(text, &why) == OUTCOME_FAILED;
        if (failed) {
            save(path.text, text);
            fprintf(stderr, "%s (%d steps): %s\n", path.text, steps, why.message);
        }
        free(text);
    }
}

Test(property, random_kernels_verify_and_match_the_evaluator_bit_for_bit)
{
    const int64_t first = from_environment("CUBESIM_FIRST_SEED", 0);
    const int64_t count =
        from_environment("CUBESIM_SEEDS", getenv("CUBESIM_FULL") ? FULL_SEEDS : QUICK_SEEDS);
    const bool isolate = getenv("CUBESIM_SEEDS") != NULL; // in one process, leaks show too
    int64_t tally[OUTCOME_COUNT] = {0};
    for (int64_t seed = first; seed < first + count; seed++) {
        char *text = random_kernel((uint64_t)seed, MOST_STEPS);
        Diag why = {0};
        const Outcome outcome = isolate ? trial_in_child(text, &why) : run_trial(text, &why);
        tally[outcome]++;
        if (outcome == OUTCOME_FAILED)
            report_failure(seed);
        else if (outcome != OUTCOME_PASSED && getenv("CUBESIM_VERBOSE"))
            fprintf(stderr, "seed %" PRId64 " was refused: %s\n", seed, why.message);
        free(text);
    }
    fprintf(stderr,
            "%" PRId64 " passed, %" PRId64 " more with auto tiles; %" PRId64
            " were no kernels; %" PRId64 " failed\n",
            tally[OUTCOME_PASSED], tally[OUTCOME_PASSED_WITH_AUTO_TILES],
            tally[OUTCOME_NOT_A_KERNEL], tally[OUTCOME_FAILED]);
    cr_assert_eq(tally[OUTCOME_FAILED], 0);
    cr_assert(count < QUICK_SEEDS || 25 * tally[OUTCOME_NOT_A_KERNEL] < count,
              "too many of the generator's kernels were refused");
    cr_assert(count < QUICK_SEEDS || 3 * tally[OUTCOME_PASSED] > 2 * count,
              "too few kernels ran as they were written");
}
