// A finding is something that a kernel engineer could change, with the evidence for it.
#pragma once

#include "reports/verdict/evidence.h"

typedef enum {
    FINDING_IDLE_CORES,
    FINDING_SINGLE_BUFFER,
    FINDING_SMALL_TILES,
    FINDING_REREAD,
    FINDING_LOST_HANDOFFS,
    FINDING_LARGE_WORKSPACE,
    FINDING_SHORT_ROWS,
    FINDING_SMALL_TASKS,
    FINDING_STITCH_WINDOW,
    FINDING_RUNTIME,
    FINDING_SCALAR_LOOPS,
    FINDING_KIND_COUNT
} FindingKind;

enum { MAX_FINDINGS = 3, MAX_FINDING_SETTINGS = 3, SENTENCE_BYTES = 320 };

typedef struct {
    char text[SENTENCE_BYTES];
} Sentence;

typedef struct {
    FindingKind kind;
    int64_t cycles;    // Roughly this much is at stake.
    Sentence evidence; // It says what was measured.
    Sentence advice;   // It says in words what to change.
    // These NAME=VALUE go to -D together. There are none if no setting is known to make the change.
    size_t setting_count;
    ShortText settings[MAX_FINDING_SETTINGS];
    // For a PyPTO kernel, these lines say the same as edits. They are left out if there are many.
    char edits[3 * SENTENCE_BYTES];
    bool awaits_rerun; // The stored run lacks the advice that would give a setting.
} Finding;

// It holds the findings with the most at stake, the largest first.
typedef struct {
    size_t count;
    Finding items[MAX_FINDINGS];
} Shortlist;

Sentence sentence_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// Adds NAME=VALUE, or NAME.SCOPE=VALUE, unless `value` is empty or the run's program is fixed.
void finding_suggest(const Evidence *evidence, Finding *finding, const char *name,
                     const char *scope, const char *value);

void finding_write_edits(const Evidence *evidence, Finding *finding);

// Appends its settings as they would be typed: "-D a=1 -D b=2".
void finding_append_flags(Text *flags, const Finding *finding);

// Of two findings that change the same setting, only the one with more at stake is kept.
void shortlist_offer(const Evidence *evidence, Shortlist *list, const Finding *finding);
