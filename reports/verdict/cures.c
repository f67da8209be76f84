#include "reports/verdict/cures.h"

#include "base/arith.h"

enum { MAX_MERGE = 16, MAX_TILES_PER_TASK = 64 };

// The columns of a label and the settings call its tiles by these names.
static const struct {
    const char *in_effect, *quicker, *saving;
} tile_names[UNIT_KINDS] = {
    [UNIT_CUBE] = {"cube_tile", "quicker_cube_tile", "quicker_tile_saving"},
    [UNIT_VECTOR] = {"vec_tile", "quicker_vec_tile", "quicker_vec_tile_saving"},
};

// These options merge tiles into tasks, by kind of core; the first overlaps them.
static const char *const merge_options[UNIT_KINDS][2] = {
    [UNIT_CUBE] = {"cube_nbuffer", "cube_l1_reuse"},
    [UNIT_VECTOR] = {"vec_nbuffer", NULL},
};

int64_t subject_figure(const Subject *s, const char *column)
{
    return label_figure(s->evidence, s->label, column);
}

static int64_t unit_figure(const Subject *s, const char *prefix, const char *suffix)
{
    return subject_figure(
        s, short_printf("%s%s%s", prefix, core_unit_names[s->label->unit], suffix).text);
}

const char *subject_tile(const Subject *s)
{
    return label_text(s->evidence, s->label, tile_names[s->label->unit].in_effect);
}

static int64_t merged_by(const Subject *s, size_t which)
{
    const char *option = merge_options[s->label->unit][which];
    return option ? max_i64(1, label_option(s->evidence, s->label, option)) : 1;
}

int64_t tiles_per_task(const Subject *s)
{
    return max_i64(1, ceil_div(s->label->tiles, s->label->tasks));
}

static void suggest_merge(const Subject *s, Finding *finding, size_t which, int64_t count)
{
    finding_suggest_for_label(s->evidence, finding,
                              short_printf("opt.%s", merge_options[s->label->unit][which]).text,
                              s->label, short_printf("%lld", (long long)count).text);
}

// Merging `factor` tasks into one saves most of what they cost apart, but lengthens the code that
// each core must fetch.
static int64_t merging_gain(const Subject *s, int64_t apart_cycles, int64_t factor)
{
    return apart_cycles - apart_cycles / factor -
           (factor - 1) * s->label->spent[SPENT_CODE_FETCH] / 2;
}

// The code of so many of its tasks fits the instruction cache. One that is too long already has
// nothing more to lose. Each op comes with a flag or a barrier, so at most half its instructions
// are ops.
static int64_t tasks_in_icache(const Subject *s)
{
    const bool is_cube = s->label->unit == UNIT_CUBE;
    const int64_t cache_bytes =
        KIB * chip_count(s->evidence, is_cube ? CHIP_CUBE_ICACHE_KIB : CHIP_VECTOR_ICACHE_KIB);
    const int64_t task_bytes =
        subject_figure(s, "instructions") / subject_figure(s, "tasks") / 2 *
        chip_count(s->evidence, is_cube ? CHIP_CUBE_OP_BYTES : CHIP_VECTOR_OP_BYTES);
    return task_bytes > 0 && task_bytes <= cache_bytes ? cache_bytes / task_bytes : INT64_MAX;
}

void suggest_more_merging(const Subject *s, Finding *finding)
{
    const LabelEvidence *label = s->label;
    const int64_t per_task = tiles_per_task(s);
    const int64_t like = unit_figure(s, "like_", "_tiles");
    // A run that an older cubesim stored does not say which of its tiles are alike.
    const int64_t like_tasks = like ? ceil_div(like, per_task) : label->tasks;
    const int64_t tasks =
        min_i64(label->tasks, like_tasks * max_i64(1, subject_figure(s, "instances")));
    const int64_t rounds = ceil_div(tasks, label->cores);
    int64_t most = min_i64(rounds, like_tasks * max_i64(1, subject_figure(s, "loop_instances")));
    most = min_i64(most, min_i64(MAX_MERGE, MAX_TILES_PER_TASK / per_task));
    most = min_i64(most, tasks_in_icache(s));
    while (most > 1 &&
           merging_gain(s, finding->cycles, most - 1) > merging_gain(s, finding->cycles, most))
        most--;
    if (tasks < 2 * label->cores || most < 2)
        return;
    const int64_t factor = ceil_div(rounds, ceil_div(rounds, most));
    const int64_t joined = ceil_div(factor, like_tasks);
    finding->cycles = merging_gain(s, finding->cycles, factor);
    if (joined > 1) {
        const char *loop = label_text(s->evidence, label, "loop");
        finding->advice = sentence_printf(
            "Tasks merge only within an instance, so unroll the loop at %s, and merge them", loop);
        finding_suggest(
            s->evidence, finding, "unroll", loop,
            short_printf("%lld", (long long)subject_figure(s, "loop_unroll") * joined).text);
    }
    suggest_merge(s, finding, 0, (label->unit == UNIT_CUBE ? merged_by(s, 0) : per_task) * factor);
}

bool suggest_less_merging(const Subject *s, Finding *finding, int halvings)
{
    // A static launch merges as the planner chose, and it has weighed the alternatives.
    if (evidence_is_static(s->evidence) && unit_figure(s, "", "_is_planned"))
        return false;
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++) {
        // Fewer may be merged than the option asks for, by a cap on a task's loads or for want of
        // tiles. The first option counts groups that the second has made.
        const int64_t group = which == 0 ? merged_by(s, 1) : 1;
        const int64_t merged = min_i64(merged_by(s, which), ceil_div(tiles_per_task(s), group));
        if (merged > 1) {
            suggest_merge(s, finding, which, max_i64(1, merged >> halvings));
            return true;
        }
    }
    return false;
}

void suggest_tile(const Subject *s, Finding *finding, int64_t measured_cycles)
{
    const LabelEvidence *label = s->label;
    const Cell saving =
        table_field(&s->evidence->label_rows, label->row, tile_names[label->unit].saving);
    const char *tile = label_text(s->evidence, label, tile_names[label->unit].quicker);
    // A run that an older cubesim stored has no vector advice, but its repetition would.
    if (saving.kind == CELL_NULL && label->unit == UNIT_VECTOR &&
        evidence_is_compiled(s->evidence)) {
        finding->advice =
            sentence_printf("%s; `cubesim rerun` will look for a tile", finding->advice.text);
        finding->awaits_rerun = true;
    }
    if (!*tile)
        return;
    // Where tiles are merged, that has had some of the gain already.
    const double left_to_gain = label->tiles > label->tasks ? 0.6 : 1;
    const double saved_cycles = left_to_gain * cell_real(saving) * (double)label->task_cycles;
    finding->cycles = min_i64(finding->cycles, (int64_t)saved_cycles + measured_cycles);
    finding_suggest_for_label(s->evidence, finding, tile_names[label->unit].in_effect, label, tile);
    // A vec_nbuffer of 0 lets the compiler choose.
    for (size_t which = 0; which < COUNT_OF(merge_options[0]); which++)
        if (merged_by(s, which) > 1)
            suggest_merge(s, finding, which, label->unit == UNIT_CUBE ? 1 : 0);
}

bool has_cure(const Finding *finding)
{
    return finding->settings.list.count > 0 || finding->awaits_rerun;
}
