#include "reports/verdict/repeats.h"

#include "base/map.h"
#include "base/numbered.h"
#include "reports/format/table.h"

// The findings of one kind on labels that repeat each other.
typedef struct {
    Finding sum;
    int64_t other_labels, path_cycles; // The cycles are all its labels' part of the critical path.
} Group;

typedef VEC(Group) Groups;

// Labels repeat each other if they begin on one line, as those of a loop over layers do.
static Text key_by_line(const Evidence *evidence, const Finding *finding)
{
    Text key = {0};
    const char *line = label_text(evidence, finding->label, "first_op");
    text_printf(&key, "%d line %s %s", (int)finding->kind, line, *line ? "" : finding->label->name);
    return key;
}

// So do those that differ only in a number and have the same shapes. The two products of attention
// are often called c1 and c2, and are no layers.
static Text key_by_name(const Evidence *evidence, const Finding *finding)
{
    const LabelEvidence *label = finding->label;
    Text key = {0};
    text_printf(&key, "%d name %lld %lld %lld %s ", (int)finding->kind,
                (long long)label_figure(evidence, label, "matmul_m"),
                (long long)label_figure(evidence, label, "matmul_k"),
                (long long)label_figure(evidence, label, "matmul_n"),
                label_text(evidence, label, "vector_shape"));
    for (const char *letter = label->name; *letter; letter++)
        if (!strchr(DIGITS, *letter))
            text_append(&key, letter, 1);
    return key;
}

// Returns the group that either key has named before, or else `fresh`.
static uint32_t group_of(const Evidence *evidence, const Finding *finding, Map *by_key,
                         uint32_t fresh)
{
    Text keys[] = {key_by_line(evidence, finding), key_by_name(evidence, finding)};
    uint32_t group = fresh;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const uint32_t known = map_get(by_key, keys[i].items, keys[i].count);
        group = known < group ? known : group;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        *map_entry(by_key, keys[i].items, keys[i].count) = group;
        VEC_FREE(&keys[i]);
    }
    return group;
}

// Where two want one setting, the earlier has more at stake, and wins.
static void add_to_group(Group *group, Finding *finding)
{
    group->other_labels++;
    group->sum.cycles += finding->cycles;
    VEC_EACH (setting, &finding->settings.list)
        if (!settings_find(&group->sum.settings, setting->name))
            settings_set(&group->sum.settings, setting->name, setting->text, NO_SITE);
    finding_free(finding);
}

// Tells whether several labels match the pattern, and `settings` gives each of them this value. A
// setting of the user's for one of them could win over the pattern.
static bool holds_for_all(const Evidence *evidence, const Settings *settings,
                          const Setting *setting, const char *pattern)
{
    const int family_bytes = (int)(setting_label(setting->name) - setting->name);
    int64_t matches = 0;
    VEC_EACH (label, &evidence->labels) {
        if (!numbered_name_matches(pattern + family_bytes, label->name))
            continue;
        char *name = mem_printf("%.*s%s", family_bytes, setting->name, label->name);
        const bool agrees = text_equal(settings_text(settings, name, ""), setting->text) &&
                            !settings_find(&evidence->settings, name);
        free(name);
        if (!agrees)
            return false;
        matches++;
    }
    return matches > 1;
}

// Adds the setting with # for one of its label's numbers, if that says no more than `settings` do.
static void add_shortened(const Evidence *evidence, const Settings *settings,
                          const Setting *setting, Settings *shortened)
{
    const char *number = setting_label(setting->name);
    while (number && (number = strpbrk(number, DIGITS))) {
        const char *rest = number + strspn(number, DIGITS);
        char *pattern = mem_printf("%.*s#%s", (int)(number - setting->name), setting->name, rest);
        const bool holds = settings_find(shortened, pattern) ||
                           holds_for_all(evidence, settings, setting, pattern);
        if (holds)
            settings_set(shortened, pattern, setting->text, NO_SITE);
        free(pattern);
        if (holds)
            return;
        number = rest;
    }
    settings_set(shortened, setting->name, setting->text, NO_SITE);
}

static Finding sum_of(const Evidence *evidence, const Group *group)
{
    Finding sum = group->sum;
    if (group->other_labels == 0)
        return sum;
    sum.evidence = sentence_printf(
        "%s. The same goes for %s more label%s, and these labels hold %s of the critical path",
        group->sum.evidence.text, count_text(group->other_labels).text,
        group->other_labels == 1 ? "" : "s", share_text(evidence, group->path_cycles).text);
    if (evidence_is_pypto(evidence)) // Its settings name calls, which hold for every layer.
        return sum;
    Settings each = sum.settings;
    sum.settings = (Settings){0};
    VEC_EACH (setting, &each.list)
        add_shortened(evidence, &each, setting, &sum.settings);
    settings_free(&each);
    return sum;
}

void findings_add_up(const Evidence *evidence, Findings *findings)
{
    Groups groups = {0};
    Map by_key = {0};
    findings_sort(findings);
    VEC_EACH (finding, findings) {
        const LabelEvidence *label = finding->label;
        const uint32_t fresh = (uint32_t)groups.count;
        const uint32_t index = label ? group_of(evidence, finding, &by_key, fresh) : fresh;
        if (index == fresh)
            VEC_PUSH(&groups, (Group){.sum = *finding});
        else
            add_to_group(&groups.items[index], finding);
        if (label)
            groups.items[index].path_cycles += label_figure(evidence, label, "critical_cycles");
    }
    findings->count = 0;
    VEC_EACH (group, &groups)
        VEC_PUSH(findings, sum_of(evidence, group));
    findings_sort(findings);
    VEC_FREE(&groups);
    map_free(&by_key);
}
