#include "driver/tune/space.h"

#include "base/numbered.h"
#include "driver/tune/tiles.h"

#include <inttypes.h>
#include <xxhash.h>

// Each kind of knob is expected to matter this much, as a change in log2 of the time it governs.
static const double LISTED_SPREAD = 0.12, SCHEDULER_SPREAD = 0.05;

static const struct {
    const char *setting;
    double spread;
} tile_searches[CORE_KIND_COUNT] = {
    [CORE_CUBE] = {"cube_tile", 0.2},
    [CORE_VECTOR] = {"vec_tile", 0.12},
};

// The seed stirs the estimates by up to this, which decides among values that look alike.
static const double JITTER = 0.005;

static const struct {
    double spread;
    int64_t values[10]; // They ascend.
} option_searches[OPTION_COUNT] = {
    [OPTION_CUBE_L1_REUSE] = {0.08, {0, 1, 2, 3, 4, 6, 8, 16}},
    [OPTION_CUBE_NBUFFER] = {0.08, {1, 2, 3, 4, 6, 8, 16}},
    [OPTION_VEC_NBUFFER] = {0.08, {0, 1, 2, 3, 4, 8, 16, 32}},
    [OPTION_MG_COPYIN_UPPER_BOUND] = {0.03, {MIB / 2, MIB, 2 * MIB, 8 * MIB, 100 * MIB}},
    [OPTION_SG_PARALLEL_NUM] = {0.02, {1, 8, 20, 48, 4096}},
    [OPTION_SG_PG_LOWER_BOUND] = {0.02, {0, 512, 2048, 8192, 65536}},
    [OPTION_COPYOUT_RESOLVE_COALESCING] = {0.03, {0, 1, 4, 16}},
    [OPTION_STITCH_FUNCTION_MAX_NUM] = {0.03, {8, 32, 64, 128, 256, 1024}},
};

typedef struct {
    SearchSpace *space;
    const Run *start;
    const Configs *given;
    const Signature *signature;
    uint64_t seed;
} Survey;

// Tells whether `name` is `family`, or `family` under some label.
static bool is_of_family(const char *name, const char *family)
{
    const char *rest = text_after(name, family);
    return rest && (!*rest || *rest == '.');
}

// An unlabelled tile only says where to start.
static bool holds_its_family(const GridAxis *axis)
{
    return axis->alternatives.count > 1 ||
           !(text_equal(axis->name, "cube_tile") || text_equal(axis->name, "vec_tile"));
}

static bool is_held(const Survey *survey, const char *name)
{
    VEC_EACH (axis, &survey->given->axes)
        if (holds_its_family(axis) && is_of_family(name, axis->name))
            return true;
    return false;
}

static void list_closed(const Survey *survey)
{
    SearchSpace *space = survey->space;
    VEC_EACH (axis, &survey->given->axes)
        if (holds_its_family(axis))
            VEC_PUSH(&space->closed, arena_string(&space->strings, axis->name));
    VEC_EACH (choice, &survey->signature->space)
        VEC_PUSH(&space->closed, arena_string(&space->strings, choice->name));
}

// A setting for all labels, or a pattern, would also change one that is closed for a single label.
static bool is_closed(const SearchSpace *space, const char *name)
{
    VEC_EACH (closed, &space->closed)
        if (is_of_family(name, *closed) || is_of_family(*closed, name) ||
            numbered_name_matches(*closed, name) || numbered_name_matches(name, *closed))
            return true;
    return false;
}

// Tells whether we may choose the values to try for `family` under this label.
static bool is_open(const Survey *survey, const char *family, const char *label)
{
    return !is_closed(survey->space, short_printf("%s.%s", family, label).text);
}

// Takes over the knob, whose first candidate is the start.
static void add_knob(const Survey *survey, Knob knob)
{
    if (knob.candidates.count < 2) {
        knob_free(&knob);
        return;
    }
    const double start = knob.candidates.items[0].estimate;
    VEC_EACH (candidate, &knob.candidates) {
        candidate->estimate -= start;
        if (!candidate->text)
            continue;
        const ShortText setting = short_printf("%s=%s", knob.name, candidate->text);
        const uint64_t bits =
            XXH3_64bits_withSeed(setting.text, strlen(setting.text), survey->seed);
        candidate->estimate += JITTER * (double)(bits >> 11) * 0x1p-53;
    }
    knob.name = arena_string(&survey->space->strings, knob.name);
    knob.label = knob.label ? arena_string(&survey->space->strings, knob.label) : NULL;
    VEC_PUSH(&knob.observations, (Observation){0});
    VEC_PUSH(&survey->space->knobs, knob);
}

// Numbers and tiles are near each other on a log scale; words are not near anything.
static Candidate listed_candidate(const char *text, size_t index)
{
    Candidate candidate = {.feature = {-FAR_AWAY * (double)(index + 1)}};
    int64_t numbers[KNOB_FEATURES];
    size_t count = 0;
    if (parse_integer_list(text, numbers, KNOB_FEATURES, &count))
        for (size_t i = 0; i < count; i++)
            candidate.feature[i] = numbers[i] > 0 ? portable_log2((double)numbers[i]) : -2;
    return candidate;
}

static void add_listed(const Survey *survey, Knob knob, const char *start, const char *const *texts,
                       size_t count)
{
    VEC_PUSH(&knob.candidates, listed_candidate(start, count));
    for (size_t i = 0; i < count; i++) {
        Candidate candidate = listed_candidate(texts[i], i);
        candidate.text = arena_string(&survey->space->strings, texts[i]);
        if (!text_equal(texts[i], start))
            VEC_PUSH(&knob.candidates, candidate);
    }
    add_knob(survey, knob);
}

static void add_declared(const Survey *survey)
{
    VEC_EACH (axis, &survey->given->axes)
        add_listed(survey, (Knob){.name = axis->name, .spread = LISTED_SPREAD},
                   axis->alternatives.items[0], axis->alternatives.items, axis->alternatives.count);
    for (size_t i = 0; i < survey->signature->space.count; i++) {
        const KernelChoice *choice = &survey->signature->space.items[i];
        if (!is_held(survey, choice->name))
            add_listed(survey, (Knob){.name = choice->name, .spread = LISTED_SPREAD},
                       settings_text(run_settings(survey->start), choice->name, ""), choice->texts,
                       choice->count);
    }
}

static bool has_ops(const Label *label, CoreKind kind)
{
    return kind == CORE_CUBE ? label->cube_tile != NULL : label->vec_tile != NULL;
}

// A label is named only where another has ops of the same kind.
static Knob label_knob(const Survey *survey, const char *family, const Label *label, CoreKind kind)
{
    size_t labels = 0;
    VEC_EACH (other, &run_program(survey->start)->labels)
        labels += has_ops(other, kind);
    const bool is_named = *label->name && labels > 1;
    return (Knob){
        .name = arena_printf(&survey->space->strings, "%s%s%s", family, is_named ? "." : "",
                             is_named ? label->name : ""),
        .label = label->name,
        .core_kind = kind,
    };
}

// Returns the options of the label's first op on this kind of core; with no label, of any op.
static const Tuning *tuning_of(const Graph *graph, const Label *label, CoreKind kind)
{
    VEC_EACH (node, &graph->nodes)
        if (!label ||
            (!node_only_names(node) && (node->kind == NODE_MATMUL) == (kind == CORE_CUBE) &&
             text_equal(node->tuning->label, label->name)))
            return node->tuning;
    return NULL;
}

static void add_option_values(const Survey *survey, Knob knob, Option option, const Tuning *tuning)
{
    const int64_t *values = option_searches[option].values;
    const char *texts[COUNT_OF(option_searches[0].values)];
    size_t count = 0;
    for (; count == 0 || values[count]; count++)
        texts[count] = arena_printf(&survey->space->strings, "%" PRId64, values[count]);
    knob.spread = option_searches[option].spread;
    add_listed(survey, knob, short_printf("%" PRId64, tuning->option[option]).text, texts, count);
}

// `label` is NULL for the options of the runtime.
static void add_options(const Survey *survey, OptionScope scope, const Label *label)
{
    const CoreKind kind = scope == SCOPE_CUBE ? CORE_CUBE : CORE_VECTOR;
    const Tuning *tuning = tuning_of(run_graph(survey->start), label, kind);
    for (Option option = 0; tuning && option < OPTION_COUNT; option++) {
        const ShortText family = short_printf("opt.%s", option_table[option].name);
        if (option_table[option].scope != scope ||
            !is_open(survey, family.text, label ? label->name : ""))
            continue;
        // A cap that is not in force could only undo merges, which their own options do better.
        if (option == OPTION_MG_COPYIN_UPPER_BOUND &&
            tuning->option[option] == option_table[option].fallback)
            continue;
        add_option_values(survey,
                          label ? label_knob(survey, family.text, label, kind)
                                : (Knob){.name = family.text},
                          option, tuning);
    }
}

static void add_label(const Survey *survey, const Label *label, const Workload *workload)
{
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++) {
        const char *family = tile_searches[kind].setting;
        if (!has_ops(label, kind) || !is_open(survey, family, label->name))
            continue;
        Knob knob = label_knob(survey, family, label, kind);
        knob.spread = tile_searches[kind].spread;
        knob_add_tiles(&knob, &run_program(survey->start)->chip, workload, NULL,
                       &survey->space->strings);
        add_knob(survey, knob);
    }
    if (has_ops(label, CORE_CUBE))
        add_options(survey, SCOPE_CUBE, label);
    if (has_ops(label, CORE_VECTOR))
        add_options(survey, SCOPE_VECTOR, label);
}

// The AICPU's policies are options of one runtime. `static` is another way to launch, and so is the
// user's to choose.
static void add_schedulers(const Survey *survey, Scheduler scheduler)
{
    if (is_open(survey, "sched", ""))
        add_listed(survey, (Knob){.name = "sched", .spread = SCHEDULER_SPREAD},
                   scheduler_names[scheduler], scheduler_names, SCHED_STATIC);
}

static void add_labels(const Survey *survey)
{
    const Program *program = run_program(survey->start);
    bool is_compiled = false;
    VEC_EACH (label, &program->labels) {
        if (has_ops(label, CORE_CUBE) || has_ops(label, CORE_VECTOR)) {
            add_label(survey, label,
                      &run_workloads(survey->start)->items[label - program->labels.items]);
            is_compiled = true;
        }
    }
    if (is_compiled && program->scheduler != SCHED_STATIC) {
        survey->space->may_go_static = true;
        add_options(survey, SCOPE_RUNTIME, NULL);
        add_schedulers(survey, program->scheduler);
    }
}

static bool is_same_call(const Control *a, const Control *b)
{
    return text_equal(a->family, b->family) && text_equal(a->place, b->place);
}

// Returns the label under the call that has the most tiles on this kind of core, or NO_INDEX.
static uint32_t busiest_label(const Survey *survey, const Control *call, CoreKind kind)
{
    const Program *program = run_program(survey->start);
    uint32_t busiest = NO_INDEX;
    int64_t most_tiles = 0;
    VEC_EACH (control, &run_graph(survey->start)->controls) {
        for (uint32_t i = 0; is_same_call(control, call) && i < program->labels.count; i++) {
            const int64_t tiles = run_workloads(survey->start)->items[i].tiles[kind];
            if (tiles > most_tiles && text_equal(program->labels.items[i].name, control->label)) {
                busiest = i;
                most_tiles = tiles;
            }
        }
    }
    return busiest;
}

static void add_call(const Survey *survey, const Control *call)
{
    Option option = 0;
    const char *option_name = text_after(call->family, "opt.");
    const bool is_option = option_name && option_find(option_name, &option, NO_SITE, &(Diag){0});
    const OptionScope scope = is_option ? option_table[option].scope : SCOPE_VECTOR;
    const CoreKind kind =
        scope == SCOPE_CUBE || text_equal(call->family, "cube_tile") ? CORE_CUBE : CORE_VECTOR;
    const ShortText name = short_printf("%s.%s", call->family, call->place);
    const Graph *graph = run_graph(survey->start);
    if (scope == SCOPE_RUNTIME) {
        add_option_values(survey, (Knob){.name = name.text}, option, tuning_of(graph, NULL, kind));
        return;
    }
    const uint32_t index = busiest_label(survey, call, kind);
    if (index == NO_INDEX)
        return;
    const Program *program = run_program(survey->start);
    const Label *label = &program->labels.items[index];
    Knob knob = {.name = name.text, .label = label->name, .core_kind = kind};
    if (is_option) {
        add_option_values(survey, knob, option, tuning_of(graph, label, kind));
        return;
    }
    knob.spread = tile_searches[kind].spread;
    knob_add_tiles(&knob, &program->chip, &run_workloads(survey->start)->items[index], call,
                   &survey->space->strings);
    add_knob(survey, knob);
}

// A PyPTO kernel has a knob for each call that sets a tile or an option, so that each choice is one
// edit. Its first control is its decorator.
static void add_calls(const Survey *survey)
{
    const Graph *graph = run_graph(survey->start);
    for (const Control *call = graph->controls.items + 1; call <= &VEC_LAST(&graph->controls);
         call++) {
        const Control *first = graph->controls.items;
        while (!is_same_call(first, call))
            first++;
        if (first == call && !text_equal(call->family, "unroll") &&
            is_open(survey, call->family, call->place))
            add_call(survey, call);
    }
    add_schedulers(survey, run_program(survey->start)->scheduler);
}

void search_space_build(SearchSpace *space, const Run *start, const Configs *given)
{
    int64_t seed = 0;
    parse_integer(settings_text(run_settings(start), "seed", "0"), &seed);
    const Survey survey = {space, start, given, run_source(start)->signature, (uint64_t)seed};
    list_closed(&survey);
    add_declared(&survey);
    const Graph *graph = run_graph(start);
    if (graph && graph->controls.count)
        add_calls(&survey);
    else if (graph)
        add_labels(&survey);
}

// A knob's name leaves out its label where no other label has such ops.
static bool is_turned_by(const Knob *knob, const char *name)
{
    return numbered_name_matches(name, knob->name) ||
           (knob->label && text_equal(name, short_printf("%s.%s", knob->name, knob->label).text));
}

static Move move_to(SearchSpace *space, uint32_t index, const char *text)
{
    Knob *knob = &space->knobs.items[index];
    uint32_t candidate = 1;
    while (candidate < knob->candidates.count &&
           !text_equal(knob->candidates.items[candidate].text, text))
        candidate++;
    if (candidate == knob->candidates.count)
        VEC_PUSH(&knob->candidates, (Candidate){.text = arena_string(&space->strings, text),
                                                .feature = {FAR_AWAY * (double)candidate}});
    return (Move){index, candidate};
}

Moves search_space_admit(SearchSpace *space, const Settings *suggestion)
{
    Moves moves = {0};
    bool is_allowed =
        !text_equal(settings_text(suggestion, "sched", ""), scheduler_names[SCHED_STATIC]);
    VEC_EACH (setting, &suggestion->list)
        is_allowed &= !is_closed(space, setting->name);
    for (size_t i = 0; is_allowed && i < suggestion->list.count; i++) {
        const Setting *setting = &suggestion->list.items[i];
        const size_t known = moves.count;
        for (uint32_t index = 0; index < space->knobs.count; index++)
            if (is_turned_by(&space->knobs.items[index], setting->name))
                VEC_PUSH(&moves, move_to(space, index, setting->text));
        if (moves.count > known)
            continue;
        Knob knob = {.name = arena_string(&space->strings, setting->name), .spread = LISTED_SPREAD};
        VEC_PUSH(&knob.candidates, (Candidate){0});
        VEC_PUSH(&knob.observations, (Observation){0});
        VEC_PUSH(&space->knobs, knob);
        VEC_PUSH(&moves, move_to(space, (uint32_t)space->knobs.count - 1, setting->text));
    }
    return moves;
}

void search_space_free(SearchSpace *space)
{
    VEC_EACH (knob, &space->knobs)
        knob_free(knob);
    VEC_FREE(&space->knobs);
    VEC_FREE(&space->closed);
    arena_free(&space->strings);
}
