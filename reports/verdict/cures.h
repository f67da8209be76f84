// The settings that can cure a label's symptoms: another tile, or more or less merging. Each is
// suggested only where it would change the program, and may revise what the finding has at stake.
#pragma once

#include "reports/verdict/finding.h"

// This is the label that is being judged.
typedef struct {
    const Evidence *evidence;
    const LabelEvidence *label;
    ShortText title;
} Subject;

int64_t subject_figure(const Subject *s, const char *column);

const char *subject_tile(const Subject *s);

int64_t tiles_per_task(const Subject *s);

// Merges the tasks that one core runs, so that the busiest core gets no more than it had. Only like
// tiles of one instance can merge, so a loop whose instances have too few must be unrolled as well.
void suggest_more_merging(const Subject *s, Finding *finding);

// Returns false if there is no merging to undo.
bool suggest_less_merging(const Subject *s, Finding *finding, int halvings);

// The planner priced its tile unmerged. A finding may add a loss that it has measured itself, as
// `measured_cycles`.
void suggest_tile(const Subject *s, Finding *finding, int64_t measured_cycles);

bool has_cure(const Finding *finding);
