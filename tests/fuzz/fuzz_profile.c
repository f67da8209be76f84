// A profile of msprof, as far as the choice of the ops to simulate.
#include "driver/run/setup.h"
#include "driver/sweep/profile/chip_guess.h"
#include "driver/sweep/profile/sampling.h"
#include "tests/fuzz/harness.h"

static void plan_replay(const Configs *configs)
{
    if (!configs->is_profile)
        return;
    const Profile *profile = &configs->profile;
    Diag diag = {0};
    Chip chip;
    const ShortText guess = profile_guess_chip(profile);
    const bool loaded = chip_load(&chip, guess.text[0] ? guess.text : DEFAULT_CHIP, NULL, &diag);
    assert(loaded);
    Sharing sharing = sharing_infer(profile, &chip);
    Sampling sampling = sampling_choose(profile, &sharing, &chip, DEFAULT_PROFILE_BUDGET);
    for (size_t op = 0; op < profile->ops.count; op++) {
        const uint32_t stand_in = sampling.stand_ins.items[op];
        const uint32_t operator_index = profile->ops.items[op].operator_index;
        assert(stand_in == NO_INDEX ||
               sampling.samples.items[stand_in].operator_index == operator_index);
    }
    sampling_free(&sampling);
    sharing_free(&sharing);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    input_configs(bytes, size_bytes, plan_replay);
}
