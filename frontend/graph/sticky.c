// The tiles, label and options in force, and the snapshots of them that nodes carry.
#include "frontend/graph/builder_state.h"

void builder_reset_tuning(Builder *builder)
{
    builder->stated = (Tuning){.label = builder_intern(builder, "")};
    for (Option option = 0; option < OPTION_COUNT; option++)
        builder->stated.option[option] = option_table[option].fallback;
}

void builder_label(Builder *builder, const char *label)
{
    const size_t size_bytes = strlen(label);
    if (size_bytes > MAX_NAME_BYTES) {
        BUILDER_FAIL(builder, "a label may have %d bytes, not %zu", MAX_NAME_BYTES, size_bytes);
        return;
    }
    builder->stated.label = builder_intern(builder, label);
    builder->tuning = NULL;
    uint32_t *index = map_entry(&builder->label_index, label, size_bytes + 1);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->labels.count;
        VEC_PUSH(&builder->labels, builder->stated.label);
    }
}

const char *builder_current_label(const Builder *builder)
{
    return builder->stated.label;
}

void builder_cube_tile(Builder *builder, const CubeTile *tile)
{
    const int64_t extents[] = {tile->l0[DIM_M], tile->l1[DIM_M], tile->l0[DIM_K],
                               tile->l1[DIM_K], tile->l0[DIM_N], tile->l1[DIM_N]};
    CubeTile checked = {0};
    if (memcmp(tile, &checked, sizeof checked) == 0 ||
        cube_tile_from_list(extents, COUNT_OF(extents), &checked, builder->site, builder->diag))
        builder->stated.cube_tile = checked;
    builder->tuning = NULL;
}

void builder_vec_tile(Builder *builder, const Shape *tile)
{
    if (tile->rank < 0 || tile->rank > MAX_RANK)
        BUILDER_FAIL(builder, "a vec_tile has up to %d extents, not %" PRId32, MAX_RANK,
                     tile->rank);
    else if (vec_tile_check(tile, builder->site, builder->diag))
        builder->stated.vec_tile = *tile;
    builder->tuning = NULL;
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

void builder_option(Builder *builder, Option option, int64_t value)
{
    if (!option_check(option, value, builder->site, builder->diag))
        return;
    forget_entries(builder, option, NULL);
    builder->stated.option[option] = value;
}

void builder_option_for_label(Builder *builder, Option option, const char *label, int64_t value)
{
    if (!option_table[option].is_merge_map)
        BUILDER_FAIL(builder, "option %s takes one number, not a map of labels",
                     option_table[option].name);
    if (!builder_ok(builder) || !option_check(option, value, builder->site, builder->diag))
        return;
    const MergeEntry entry = {option, builder_intern(builder, label), value};
    forget_entries(builder, option, entry.label);
    VEC_PUSH(&builder->merge_entries, entry);
}

static void apply_override(Tuning *tuning, const Override *override)
{
    if (override->kind == OVERRIDE_CUBE_TILE)
        tuning->cube_tile = override->cube_tile;
    else if (override->kind == OVERRIDE_VEC_TILE)
        tuning->vec_tile = override->vec_tile;
    else if (override->kind == OVERRIDE_OPTION)
        tuning->option[override->option] = override->option_value;
}

// Weakest first: the kernel's value, its entry for the label, the user's, the user's for the label.
static Tuning tuning_in_force(const Builder *builder)
{
    Tuning tuning = builder->stated;
    VEC_EACH (entry, &builder->merge_entries)
        if (entry->label == tuning.label)
            tuning.option[entry->option] = entry->value;
    VEC_EACH (override, &builder->overrides)
        if (!override->target)
            apply_override(&tuning, override);
    VEC_EACH (override, &builder->overrides)
        if (override->target && text_equal(override->target, tuning.label))
            apply_override(&tuning, override);
    return tuning;
}

// A Tuning without padding, to serve as a key.
typedef struct {
    const char *label;
    CubeTile cube_tile;
    int64_t vec_tile[MAX_RANK], option[OPTION_COUNT];
} TuningKey;

// Equal snapshots are one object, so the compiler may compare them by address.
const Tuning *builder_tuning(Builder *builder)
{
    if (builder->tuning)
        return builder->tuning;
    const Tuning tuning = tuning_in_force(builder);
    TuningKey key = {.label = tuning.label, .cube_tile = tuning.cube_tile};
    memcpy(key.vec_tile, tuning.vec_tile.extent, (size_t)tuning.vec_tile.rank * sizeof(int64_t));
    memcpy(key.option, tuning.option, sizeof key.option);
    uint32_t *index = map_entry(&builder->tuning_index, &key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->tunings.count;
        VEC_PUSH(&builder->tunings, arena_copy(&builder->graph->arena, &tuning, 1, sizeof tuning));
    }
    builder->tuning = builder->tunings.items[*index];
    return builder->tuning;
}

static bool has_label(const Builder *builder, const char *label)
{
    return map_get(&builder->label_index, label, strlen(label) + 1) != NO_INDEX;
}

static bool refuse_label(const Builder *builder, const Override *override)
{
    diag_invalid(builder->diag, override->setting->origin, "%s: kernel '%s' has no label '%s'",
                 override->setting->name, builder->graph->name, override->target);
    Suggestion suggestion = {.typed = override->target};
    VEC_EACH (label, &builder->labels)
        suggestion_offer(&suggestion, *label);
    return suggestion_append(&suggestion, builder->diag);
}

bool builder_check_labels(Builder *builder)
{
    VEC_EACH (override, &builder->overrides)
        if (override->target && !override_targets_tensor(override) &&
            !has_label(builder, override->target))
            return refuse_label(builder, override);
    // No error, since other parameters may bring the label in.
    VEC_EACH (entry, &builder->merge_entries)
        if (!has_label(builder, entry->label))
            diag_notice(builder->diag, "option %s has an entry for '%s', but no op has that label",
                        option_table[entry->option].name, entry->label);
    return true;
}
