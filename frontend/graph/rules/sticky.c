#include "frontend/graph/rules/sticky.h"

#include "base/name_listing.h"
#include "base/numbered.h"

#include <inttypes.h>

const char *builder_intern(Builder *builder, const char *text)
{
    uint32_t *index = map_entry(&builder->string_index, text, strlen(text) + 1);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->strings.count;
        VEC_PUSH(&builder->strings, arena_string(&builder->graph->arena, text));
    }
    return builder->strings.items[*index];
}

const char *builder_place(Builder *builder, Site site)
{
    enum { MAX_STEM_BYTES = 80 };
    if (!site.file)
        return builder_intern(builder, "");
    const char *slash = strrchr(site.file, '/'), *name = slash ? slash + 1 : site.file;
    // Python's word for code with no file, "<string>", or a space would need quoting in a setting.
    name += *name == '<';
    const int32_t length = (int32_t)min_i64((int64_t)strcspn(name, ".>=, "), MAX_STEM_BYTES);
    return builder_intern(builder, short_printf("%.*s:%" PRIu32, length, name, site.line).text);
}

void builder_move_to(Builder *builder, Site site)
{
    if (!site.file || !builder->site.file || !text_equal(site.file, builder->site.file))
        builder->site.file = site.file ? builder_intern(builder, site.file) : NULL;
    builder->site.line = site.line;
}

void builder_reset_tuning(Builder *builder)
{
    builder->stated = (Tuning){.label = builder_intern(builder, "")};
    for (Option option = 0; option < OPTION_COUNT; option++)
        builder->stated.option[option] = option_table[option].fallback;
}

const char *builder_know_label(Builder *builder, const char *label)
{
    uint32_t *index = map_entry(&builder->label_index, label, strlen(label) + 1);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->labels.count;
        VEC_PUSH(&builder->labels, builder_intern(builder, label));
    }
    return builder->labels.items[*index];
}

Results rule_label(Builder *builder, const Call *call)
{
    const char *label = call_text(call, "name") ? call_text(call, "name") : "";
    const size_t size_bytes = strlen(label);
    if (size_bytes > MAX_NAME_BYTES) {
        BUILDER_FAIL(builder, "a label may have %d bytes, not %zu", MAX_NAME_BYTES, size_bytes);
        return NO_RESULTS;
    }
    builder->stated.label = builder_know_label(builder, label);
    builder->tuning = NULL;
    return NO_RESULTS;
}

const char *builder_current_label(const Builder *builder)
{
    return builder->stated.label;
}

Results rule_takes_tiling_data(Builder *builder, const Call *call)
{
    (void)call;
    builder->graph->takes_tiling_data = true;
    return NO_RESULTS;
}

Results rule_cube_tile(Builder *builder, const Call *call)
{
    cube_tile_parse(call_text(call, "tile"), &builder->stated.cube_tile, builder->site,
                    builder->diag);
    builder->splits_k = call_flag(call, "split_k");
    if (builder->splits_k && !builder->pypto.is_followed)
        BUILDER_FAIL(builder, "cube_tile takes split_k only after follow_pypto; give it to matmul");
    builder->origins.cube_tile = builder->site;
    builder->tuning = NULL;
    const CubeTile tile = tuning_in_force(builder).cube_tile;
    Shape extents = {0};
    for (int32_t dim = 0; dim < DIM_COUNT && tile.l0[dim]; dim++) {
        extents.extent[extents.rank++] = tile.l0[dim];
        extents.extent[extents.rank++] = tile.l1[dim];
    }
    return (Results){{{ARG_SHAPE, .shape = extents}}};
}

// The tile in force may be another, where the user's settings override the kernel's.
Results rule_vec_tile(Builder *builder, const Call *call)
{
    if (!vec_tile_parse(call_text(call, "tile"), &builder->stated.vec_tile, builder->site,
                        builder->diag))
        return NO_RESULTS;
    builder->origins.vec_tile = builder->site;
    builder->tuning = NULL;
    return (Results){{{ARG_SHAPE, .shape = tuning_in_force(builder).vec_tile}}};
}

// Forgets the entries of one merge map: that of `label`, or all if it is NULL.
static void forget_entries(Builder *builder, Option option, const char *label)
{
    size_t kept = 0;
    VEC_EACH (entry, &builder->merge_entries)
        if (entry->option != option || (label && entry->label != label))
            builder->merge_entries.items[kept++] = *entry;
    builder->merge_entries.count = kept;
    builder->tuning = NULL;
}

static void set_count_of_kind(Builder *builder, Option option, int64_t kind, int64_t count)
{
    if (kind < 0 || kind >= MAX_NUMBERED_KINDS || count < 1)
        BUILDER_FAIL(builder,
                     "%s takes counts of 1 or more for the kinds numbered 0 to %d, not %" PRId64
                     " for kind %" PRId64 "; key the others by a label",
                     option_table[option].name, MAX_NUMBERED_KINDS - 1, count, kind);
    else
        builder->stated.count_of_kind[option][kind] = (int32_t)count;
    builder->tuning = NULL;
}

// This count holds for every kind of subgraph.
static void set_option(Tuning *tuning, Option option, int64_t value)
{
    tuning->option[option] = value;
    if (option_table[option].is_merge_map)
        memset(tuning->count_of_kind[option], 0, sizeof tuning->count_of_kind[option]);
}

// Without a label or a kind, it sets the option for all of them and forgets any merge map.
Results rule_option(Builder *builder, const Call *call)
{
    const char *label = call_text(call, "label");
    MergeEntry entry = {.label = label ? builder_intern(builder, label) : NULL,
                        .value = call_integer(call, "value", 0)};
    if (!option_find(call_text(call, "name"), &entry.option, builder->site, builder->diag) ||
        !option_check(entry.option, entry.value, builder->site, builder->diag))
        return NO_RESULTS;
    const int64_t kind = call_integer(call, "kind", -1);
    if ((label || kind != -1) && !option_table[entry.option].is_merge_map) {
        BUILDER_FAIL(builder, "option %s takes one number, not a map of labels",
                     option_table[entry.option].name);
        return NO_RESULTS;
    }
    if (!label && kind != -1) {
        set_count_of_kind(builder, entry.option, kind, entry.value);
        return NO_RESULTS;
    }
    forget_entries(builder, entry.option, entry.label);
    builder->origins.option[entry.option] = builder->site;
    if (label)
        VEC_PUSH(&builder->merge_entries, entry);
    else
        set_option(&builder->stated, entry.option, entry.value);
    return NO_RESULTS;
}

Results rule_scope(Builder *builder, const Call *call)
{
    const int64_t id = call_integer(call, "id", NO_SCOPE);
    if (!option_check(OPTION_SG_SET_SCOPE, id, builder->site, builder->diag))
        return NO_RESULTS;
    int64_t *option = builder->stated.option;
    option[OPTION_SG_SET_SCOPE] = id;
    option[OPTION_SG_MERGE_PARALLEL] = id != NO_SCOPE && call_flag(call, "merge_parallel");
    option[OPTION_SG_MERGE_OUTSIDE] = id != NO_SCOPE && call_flag(call, "merge_outside");
    builder->tuning = NULL;
    return NO_RESULTS;
}

void apply_override(Tuning *tuning, const Override *override)
{
    if (override->kind == OVERRIDE_CUBE_TILE)
        tuning->cube_tile = override->cube_tile;
    else if (override->kind == OVERRIDE_VEC_TILE)
        tuning->vec_tile = override->vec_tile;
    else if (override->kind == OVERRIDE_OPTION)
        set_option(tuning, override->option, override->option_value);
    // A count replaces the whole of the kernel's map, and with it the key that limits its reach.
    if (override->kind == OVERRIDE_OPTION && override->option == OPTION_VEC_NBUFFER)
        tuning->option[OPTION_VEC_NBUFFER_REACH] = REACH_ANY_IF_STATED;
}

// Each of these overrides the one before: the kernel's value, its entry for the label, the user's
// value, and the user's for the label.
Tuning tuning_in_force(const Builder *builder)
{
    Tuning tuning = builder->stated;
    VEC_EACH (entry, &builder->merge_entries)
        if (entry->label == tuning.label)
            set_option(&tuning, entry->option, entry->value);
    VEC_EACH (override, &builder->overrides)
        if (!override->target)
            apply_override(&tuning, override);
    VEC_EACH (override, &builder->overrides)
        if (override->target && numbered_name_matches(override->target, tuning.label))
            apply_override(&tuning, override);
    return tuning;
}

// A key must have no padding, which a Tuning has.
typedef struct {
    const char *label;
    CubeTile cube_tile;
    int64_t vec_tile[MAX_RANK], option[OPTION_COUNT];
    int32_t count_of_kind[MERGE_MAP_COUNT][MAX_NUMBERED_KINDS];
} TuningKey;

// Equal snapshots are one object, so the compiler may compare them by address.
const Tuning *builder_share_tuning(Builder *builder, Tuning tuning)
{
    TuningKey key = {.label = tuning.label, .cube_tile = tuning.cube_tile};
    memcpy(key.vec_tile, tuning.vec_tile.extent, (size_t)tuning.vec_tile.rank * sizeof(int64_t));
    memcpy(key.option, tuning.option, sizeof key.option);
    memcpy(key.count_of_kind, tuning.count_of_kind, sizeof key.count_of_kind);
    uint32_t *index = map_entry(&builder->tuning_index, &key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->tunings.count;
        VEC_PUSH(&builder->tunings, arena_copy(&builder->graph->arena, &tuning, 1, sizeof tuning));
    }
    return builder->tunings.items[*index];
}

const Tuning *builder_tuning(Builder *builder)
{
    if (!builder->tuning)
        builder->tuning = builder_share_tuning(builder, tuning_in_force(builder));
    return builder->tuning;
}

static bool has_label(const Builder *builder, const char *label)
{
    return map_get(&builder->label_index, label, strlen(label) + 1) != NO_INDEX;
}

static bool matches_a_label(const Builder *builder, const char *pattern)
{
    VEC_EACH (label, &builder->labels)
        if (numbered_name_matches(pattern, *label))
            return true;
    return false;
}

static bool refuse_label(const Builder *builder, const Override *override)
{
    diag_invalid(builder->diag, override->setting->origin, "%s: kernel '%s' has no label '%s'",
                 override->setting->name, builder->graph->name, override->target);
    Suggestion suggestion = {.typed = override->target};
    VEC_EACH (label, &builder->labels)
        suggestion_offer(&suggestion, *label);
    NameListing labels = {0};
    VEC_EACH (label, &builder->labels)
        if (!suggestion.nearest.text[0] && **label)
            listing_add(&labels, *label);
    listing_append(&labels, "; its labels are ", builder->diag);
    return suggestion_append(&suggestion, builder->diag);
}

bool builder_check_labels(Builder *builder)
{
    VEC_EACH (override, &builder->overrides)
        if (override->target && !override_targets_tensor(override) &&
            override->kind != OVERRIDE_UNROLL && !matches_a_label(builder, override->target))
            return refuse_label(builder, override);
    // This is no error, since other parameters may bring the label in.
    VEC_EACH (entry, &builder->merge_entries)
        if (!has_label(builder, entry->label))
            diag_notice(builder->diag, "option %s has an entry for '%s', but no op has that label",
                        option_table[entry->option].name, entry->label);
    return true;
}
