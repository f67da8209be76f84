// `report --trace`, read back as a viewer would and held against the store.
#include "base/map.h"
#include "base/text.h"
#include "tests/support/cli.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <math.h>

static json_t *trace;

static void leave(void)
{
    json_decref(trace);
    scratch_leave();
}

TestSuite(trace, .init = scratch_enter, .fini = leave);

#define EACH_EVENT(event)                                                                     \
    for (size_t at = 0; at < json_array_size(json_object_get(trace, "traceEvents")); at++)    \
        for (const json_t *event = json_array_get(json_object_get(trace, "traceEvents"), at); \
             event; event = NULL)

// Four small tasks to a core, which the static scheduler overlaps.
#define OVERLAPPING "run " SOURCE_DIR "/tests/browser/bands.lua --sched static -D cores.vector=4"

static void read_json(const char *text)
{
    json_error_t error;
    json_decref(trace);
    trace = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    cr_assert(trace, "line %d: %s", error.line, error.text);
}

static void read_trace(const char *flags)
{
    read_json(cli_ok("report --trace - %s", flags));
}

static bool has(const json_t *object, const char *key, const char *text)
{
    const char *found = json_string_value(json_object_get(object, key));
    return found && text_equal(found, text);
}

static double number(const json_t *object, const char *key)
{
    cr_assert(json_is_number(json_object_get(object, key)), "no %s", key);
    return json_number_value(json_object_get(object, key));
}

static double argument(const json_t *event, const char *key)
{
    return number(json_object_get(event, "args"), key);
}

static int64_t start_ns(const json_t *event)
{
    return llround(1000 * number(event, "ts"));
}

static int64_t end_ns(const json_t *event)
{
    return start_ns(event) + llround(1000 * number(event, "dur"));
}

static int64_t count_of(const char *key, const char *text)
{
    int64_t count = 0;
    EACH_EVENT(event)
    count += has(event, key, text) || has(json_object_get(event, "args"), key, text);
    return count;
}

static int64_t stored(const char *sql)
{
    return strtoll(sql_text("cubesim.db", "%s", sql), NULL, 10);
}

Test(trace, has_every_task_at_its_time_in_microseconds)
{
    const double run_us =
        json_field(cli_ok("run mla_decode --case tiny --timing-only --json"), "time_us");
    read_trace("");
    int64_t start_sum = 0;
    double path_us = 0;
    EACH_EVENT(event)
    {
        path_us += has(event, "cat", "critical_path") ? number(event, "dur") : 0;
        if (!has(event, "cat", "task"))
            continue;
        cr_assert(has(event, "ph", "X"));
        cr_assert_float_eq(number(event, "ts"), argument(event, "start_cycle") / 1850, 0.001);
        cr_assert_float_eq((double)end_ns(event), argument(event, "end_cycle") / 1.85, 1);
        start_sum += (int64_t)argument(event, "start_cycle");
    }
    cr_assert_float_eq(path_us, run_us, 0.001);
    cr_assert_eq(start_sum, stored("SELECT sum(start_cycle) FROM tasks"));
    cr_assert_eq(count_of("cat", "task"), stored("SELECT count(*) FROM tasks"));
    cr_assert_eq(count_of("name", "uq"), stored("SELECT count(*) FROM tasks WHERE label = 'uq'"));
    cr_assert_eq(count_of("cat", "instruction"), 0);
}

Test(trace, the_bandwidth_counter_adds_up_to_the_traffic)
{
    const char *run = cli_ok("run matmul -D m=512 -D n=512 -D k=512 --timing-only --json");
    read_trace("");
    double bytes = 0, gb_per_s = 0;
    int64_t since_ns = 0;
    EACH_EVENT(event)
    {
        if (!has(event, "name", "HBM bandwidth (GB/s)"))
            continue;
        bytes += gb_per_s * (double)(start_ns(event) - since_ns);
        gb_per_s = argument(event, "read");
        since_ns = start_ns(event);
    }
    cr_assert_float_eq(bytes / json_field(run, "hbm_read_bytes"), 1, 0.02);
    cr_assert_eq(count_of("name", "ready tasks"), count_of("name", "HBM bandwidth (GB/s)"));
}

Test(trace, spans_of_one_lane_never_overlap)
{
    const char *run = cli_ok(OVERLAPPING " --timeline --json");
    cr_assert_gt(stored("SELECT count(*) FROM tasks a JOIN tasks b USING (core) WHERE"
                        " a.start_cycle < b.start_cycle AND b.start_cycle < a.end_cycle"),
                 0);
    read_trace("");
    Map lane_ends = {0};
    EACH_EVENT(event)
    {
        if (!has(event, "ph", "X"))
            continue;
        const double lane = number(event, "tid");
        uint32_t *end = map_entry(&lane_ends, &lane, sizeof lane);
        cr_assert(*end == NO_INDEX || *end <= start_ns(event));
        *end = (uint32_t)end_ns(event);
    }
    cr_assert_eq((int64_t)lane_ends.count, count_of("name", "thread_name"));
    map_free(&lane_ends);
    cr_assert_eq(count_of("cat", "instruction"), (int64_t)json_field(run, "instructions"));
    cr_assert_eq(count_of("name", "MTE3"), 4);
    cr_assert_gt(count_of("name", "tasks (2)"), 0);
}

// The task that an arrow's end binds to.
static int64_t task_around(const json_t *end)
{
    EACH_EVENT(event)
    if (has(event, "cat", "task") && number(event, "tid") == number(end, "tid") &&
        start_ns(event) <= start_ns(end) && start_ns(end) < end_ns(event))
        return (int64_t)argument(event, "task");
    return -1;
}

Test(trace, each_dependency_is_an_arrow_between_its_tasks)
{
    static const char *const schedulers[] = {"static", "fifo"};
    for (size_t i = 0; i < COUNT_OF(schedulers); i++) {
        shell_ok("rm -f cubesim.db");
        cli_ok(OVERLAPPING " --sched %s", schedulers[i]);
        read_trace("");
        Text arrows = {0};
        const json_t *tail = NULL;
        EACH_EVENT(event)
        {
            tail = has(event, "ph", "s") ? event : tail;
            if (!has(event, "ph", "f"))
                continue;
            cr_assert(number(tail, "id") == number(event, "id"));
            cr_assert(start_ns(tail) <= start_ns(event));
            text_printf(&arrows, "%s%lld|%lld", arrows.count ? "\n" : "",
                        (long long)task_around(event), (long long)task_around(tail));
        }
        cr_assert(tail);
        cr_assert_str_eq(arrows.items, sql_text("cubesim.db", "SELECT DISTINCT task, predecessor"
                                                              " FROM dependencies ORDER BY 1, 2"));
        VEC_FREE(&arrows);
    }
}

Test(trace, can_be_limited_to_cores_and_to_a_window)
{
    cli_ok("run mla_decode --case tiny --timing-only --timeline -D runtime.early_launch=1");
    read_trace("--cores 'cube0-1, vector0,25'");
    cr_assert_eq(count_of("cat", "task"),
                 stored("SELECT count(*) FROM tasks WHERE core IN (0, 1, 24, 25)"));
    cr_assert_eq(count_of("cat", "instruction"),
                 stored("SELECT count(*) FROM timeline WHERE core IN (0, 1, 24, 25)"));
    cr_assert_eq(count_of("ph", "s"), count_of("ph", "f"));

    read_trace("--cores vector --from 20 --to 40.5");
    cr_assert_gt(count_of("cat", "task"), 0);
    cr_assert_eq(count_of("cat", "task"),
                 stored("SELECT count(*) FROM tasks WHERE core >= 24"
                        " AND end_cycle >= 20 * 1850 AND start_cycle <= 40.5 * 1850"));
}

Test(trace, a_swimlane_has_pyptos_lanes_and_the_runs_span)
{
    const double span_us =
        json_field(cli_ok("run mla_decode --case tiny --timing-only --json"), "span_us");
    read_json(cli_ok("report --swimlane -"));
    cr_assert_eq(count_of("name", "Machine View") + count_of("name", "AIC_1") +
                     count_of("name", "AIV_25"),
                 3);
    cr_assert_eq(count_of("ph", "X"), stored("SELECT count(*) FROM tasks"));
    cr_assert_eq(
        count_of("bp", "e"),
        stored("SELECT count(*) FROM (SELECT DISTINCT task, predecessor FROM dependencies)"));
    double first_us = INFINITY, last_us = 0, ready = -1;
    int64_t first_lane_tasks = 0;
    EACH_EVENT(event)
    {
        if (has(event, "name", "ReadyCount_Total"))
            ready = argument(event, "size");
        if (!has(event, "ph", "X"))
            continue;
        first_us = fmin(first_us, number(event, "ts"));
        last_us = fmax(last_us, number(event, "ts") + number(event, "dur"));
        first_lane_tasks += number(event, "tid") == 1002;
    }
    cr_assert_float_eq(last_us - first_us, span_us, 1e-9);
    cr_assert_eq(first_lane_tasks, stored("SELECT count(*) FROM tasks WHERE core = 0"));
    cr_assert_eq(ready, 0);
    expect_contains(cli_fails(2, "report --swimlane a.json --trace a.json"), "one place");
}

Test(trace, labels_stay_text)
{
    cli_ok(OVERLAPPING " -D 'first=a\"b\\c</script>é'");
    read_trace("");
    cr_assert_eq(count_of("name", "a\"b\\c</script>é"), 8);
    read_json(cli_ok("report --swimlane -"));
    cr_assert_eq(count_of("color", "a\"b\\c</script>é"), 8);
}

Test(trace, a_refusal_says_why_and_leaves_the_old_file)
{
    static const char *const refusals[][2] = {
        {"1 --cores cube24", "has 24 cube cores"},
        {"1 --cores 28", "has 28 cores"},
        {"1 --cores 3-1", "cannot read '3-1'"},
        {"1 --cores cube0,", "cannot read ''"},
        {"1 --cores -1", "cannot read '-1'"},
        {"1 --from 5 --to 2", "must be less than"},
        {"1 --from 1e9", "the run ends at"},
        {"1 --to soon", "microseconds"},
        {"1 --from nan", "microseconds"},
        {"1 --html old.json", "one place"},
        {"2", "cubesim rerun 2"},
        {"--sweep 1", "one run"},
    };
    cli_ok(OVERLAPPING);
    cli_ok("sweep softmax -D rows=8 -D cols=64");
    scratch_write("old.json", "old");
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        expect_contains(cli_fails(2, "report --trace old.json %s", refusals[i][0]), refusals[i][1]);
    expect_contains(cli_fails(2, "report --cores cube"), "--trace");
    expect_contains(cli_fails(2, "report 1 --trace /dev/full"), "/dev/full");
    cr_assert_str_eq(shell_ok("cat old.json*"), "old");
}
