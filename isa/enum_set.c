#include "isa/enum_set.h"

#include <stdio.h>

ShortText enum_set_text(EnumSet set, const char *const *names, size_t count)
{
    ShortText out = {""};
    set &= SET_OF(count) - 1;
    for (uint32_t member = 0; member < count; member++) {
        if (!set_has(set, member))
            continue;
        const size_t used = strlen(out.text);
        const bool last = set >> member == 1;
        const char *separator = last ? " or " : ", ";
        snprintf(out.text + used, sizeof out.text - used, "%s%s", used ? separator : "",
                 names[member]);
    }
    return out;
}
