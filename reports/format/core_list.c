#include "reports/format/core_list.h"

#include "base/text.h"

#include <inttypes.h>

// An item's numbers count these cores.
typedef struct {
    const char *prefix;
    int64_t first, count;
} CoreGroup;

// Reads N or N-M.
static bool parse_range(char *text, int64_t *low, int64_t *high)
{
    char *dash = strchr(text, '-');
    if (dash)
        *dash = '\0';
    return parse_integer(text, low) && parse_integer(dash ? dash + 1 : text, high) && *low <= *high;
}

static bool choose_item(const char *item, const CoreGroup *group, bool *chosen, Diag *diag)
{
    while (*group->prefix && !text_after(item, group->prefix))
        group++;
    ShortText range = short_printf("%s", text_after(item, group->prefix));
    const bool is_whole_group = *group->prefix && !*range.text;
    int64_t low = 0, high = group->count - 1;
    if (!is_whole_group && !parse_range(range.text, &low, &high))
        return diag_invalid(diag, NO_SITE,
                            "--cores: cannot read '%s'; write a list such as cube0-3,vector7, a "
                            "kind such as cube, or numbers from the cores table",
                            item);
    if (high >= group->count)
        return diag_invalid(diag, NO_SITE,
                            "--cores: '%s' is out of range; the run has %" PRId64
                            " %s%scores, numbered from 0",
                            item, group->count, group->prefix, *group->prefix ? " " : "");
    for (int64_t number = low; number <= high; number++)
        chosen[group->first + number] = true;
    return true;
}

bool core_list_parse(const char *list, int64_t cube_cores, int64_t vector_cores, bool *chosen,
                     Diag *diag)
{
    const CoreGroup groups[] = {
        {"cube", 0, cube_cores},
        {"vector", cube_cores, vector_cores},
        {"", 0, cube_cores + vector_cores}, // It matches anything, so it comes last.
    };
    char *items = mem_string(list), *rest = items;
    text_lower(items);
    bool ok = true;
    while (ok && rest) {
        const char *item = strsep(&rest, ",");
        ok = choose_item(item + strspn(item, " "), groups, chosen, diag);
    }
    free(items);
    return ok;
}
