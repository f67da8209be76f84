#include "driver/sweep/profile/chip_guess.h"

#include "isa/chip/chip.h"

#include <math.h>

// The bundled chips' clocks are over 2% apart.
static const double CLOCK_TOLERANCE = 0.01;

// An op with more blocks than there are cores shows some other clock, and so is not counted.
static int64_t count_fitting_ops(const Profile *profile, const Chip *chip)
{
    int64_t count = 0;
    VEC_EACH (op, &profile->ops)
        count +=
            fabs(op->clock_mhz / (double)chip->clock_mhz - 1) < CLOCK_TOLERANCE &&
            (op->block_dim == chip->cores[CORE_CUBE] || op->block_dim == chip->cores[CORE_VECTOR]);
    return count;
}

ShortText profile_guess_chip(const Profile *profile)
{
    ShortText best = {0};
    int64_t best_count = 0;
    Chip *chip = MEM_NEW(Chip, 1);
    for (size_t i = 0; *chip_bundled_name(i).text; i++) {
        const ShortText name = chip_bundled_name(i);
        const int64_t count =
            chip_load(chip, name.text, NULL, &(Diag){0}) ? count_fitting_ops(profile, chip) : 0;
        if (count > best_count) {
            best = name;
            best_count = count;
        }
    }
    free(chip);
    return best;
}
