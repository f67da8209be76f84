#include "base/numbered.h"

#include <string.h>

bool numbered_name_matches(const char *pattern, const char *name)
{
    for (; *pattern; pattern++) {
        const size_t digits = *pattern == '#' ? strspn(name, DIGITS) : 0;
        if (digits == 0 && *pattern != *name)
            return false;
        name += digits ? digits : 1;
    }
    return !*name;
}
