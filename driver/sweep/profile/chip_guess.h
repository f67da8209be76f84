// A profile does not name its chip, but its cycles give the clock, and its ops' blocks the cores.
#pragma once

#include "driver/sweep/profile/profile.h"

// Returns the bundled chip that has this clock and whose cores the most ops fill, or "".
ShortText profile_guess_chip(const Profile *profile);
