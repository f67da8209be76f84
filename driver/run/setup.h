// What a run's settings come to, once the defaults are filled in and the chip is loaded.
#pragma once

#include "frontend/params/signature.h"
#include "sim/device.h"
#include "traces/record.h"

#define DEFAULT_CHIP "910B1"

// Zero-initialise it, and release it with setup_free.
typedef struct {
    Settings given;    // by the user
    Settings resolved; // those, the case's, and the defaults of the kernel and of cubesim
    Chip chip;
    Scheduler scheduler;
    uint64_t seed;
    L2Start l2_start;

    // A stored run supplies the inputs that it had, unless `inputs` was given anew. The records
    // are borrowed from its Source.
    InputRecords stored_inputs;
    bool inputs_are_stored; // `inputs` only tells where those files once lay
} Setup;

// Resolves `given` for a kernel. The figures among the settings apply to `chip` or, if that is
// NULL, to the chip that the settings name.
bool setup_for_kernel(Setup *setup, const Signature *signature, const Settings *given,
                      const Chip *chip, Diag *diag);

// Resolves `given` for a compiled program, which has its chip already.
bool setup_for_program(Setup *setup, const Program *program, const Settings *given, Diag *diag);

// Puts the values that `auto` came to in its place. They count as defaults, even where the user
// spelt `auto` out.
void setup_settle(Setup *setup, const Settings *settled);

void setup_free(Setup *setup);

// Tells whether every kernel takes a setting of this name.
bool is_common_setting(const char *name);

// Tells whether the setting names the chip or one of its figures.
bool is_chip_setting(const char *name);

// Lists the settings that belong to a run and its chip, not to its kernel.
NameList run_setting_names(Arena *arena);

// Lists the names that no kernel parameter may have.
NameList reserved_names(Arena *arena);
