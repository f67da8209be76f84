// The settings that apply to any kernel: cube_tile, vec_tile and opt.NAME, each with an optional
// .LABEL; cache.TENSOR and tol.TENSOR; and unroll.PLACE.
#pragma once

#include "base/settings.h"
#include "frontend/graph/tuning.h"
#include "isa/program.h"

typedef enum {
    OVERRIDE_CUBE_TILE,
    OVERRIDE_VEC_TILE,
    OVERRIDE_OPTION,
    OVERRIDE_CACHE,
    OVERRIDE_TOLERANCE,
    OVERRIDE_UNROLL,
    OVERRIDE_KIND_COUNT
} OverrideKind;

// Each kind's setting names start with these.
extern const char *const override_prefixes[OVERRIDE_KIND_COUNT];

typedef struct {
    const Setting *setting;
    OverrideKind kind;
    const char *target; // a label, a place or a tensor, in the setting; NULL for all labels
    Option option;
    union {
        CubeTile cube_tile;
        Shape vec_tile;
        int64_t option_value, unroll;
        CachePolicy cache;
        double tolerance;
    };
} Override;

bool is_override_name(const char *name);

// The setting must have such a name, and outlive the override.
bool override_parse(const Setting *setting, Override *override, Diag *diag);

// Gives the value's canonical spelling.
ShortText override_text(const Override *override);

// Applies tol.TENSOR=`figure`.
void override_tolerance(Tolerance *tolerance, double figure);

static inline bool override_targets_tensor(const Override *override)
{
    return override->kind == OVERRIDE_CACHE || override->kind == OVERRIDE_TOLERANCE;
}
