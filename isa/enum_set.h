// An EnumSet holds small enumerators, one bit each.
#pragma once

#include "base/text.h"

typedef uint32_t EnumSet;
#define SET_OF(member) (1U << (member))

static inline bool set_has(EnumSet set, uint32_t member)
{
    return (set >> member & 1U) != 0;
}

// Spells the members' names as prose: "fp16, fp32 or int32".
ShortText enum_set_text(EnumSet set, const char *const *names, size_t count);
