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
    FINDING_COPIES,
    FINDING_LONG_CODE,
    FINDING_QUEUED_WRITES,
    FINDING_COLUMNS,
    FINDING_FIRST_WINDOW,
    FINDING_KIND_COUNT
} FindingKind;

// The store knows them by these words.
extern const char *const finding_kind_names[FINDING_KIND_COUNT];

enum { SENTENCE_BYTES = 480 };

typedef struct {
    char text[SENTENCE_BYTES];
} Sentence;

// Release it with finding_free.
typedef struct {
    FindingKind kind;
    int64_t cycles;    // Roughly this much is at stake.
    Sentence evidence; // It says what was measured.
    Sentence advice;   // It says in words what to change.
    Settings settings; // Together they make the change. There are none if no setting can.
    bool awaits_rerun; // The stored run lacks the advice that would give a setting.
    // It concerns this label, or the whole run if this is NULL. It points into the evidence.
    const LabelEvidence *label;

    // finding_spell says the settings as they would be typed and, for a PyPTO kernel, as edits.
    Text flags, edits;

    // If it was simulated, the run with its settings took so long, or failed with this message.
    int64_t simulated_cycles;
    Sentence error;
} Finding;

typedef VEC(Finding) Findings;

Sentence sentence_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// Returns where the label starts in the name of a tile or an option, or NULL.
const char *setting_label(const char *name);

// Adds NAME=VALUE, or NAME.SCOPE=VALUE, unless `value` is empty or the run's program is fixed.
void finding_suggest(const Evidence *evidence, Finding *finding, const char *name,
                     const char *scope, const char *value);

// Does that for a tile or an option of a label. For a PyPTO kernel it names the calls that govern
// the label, so that the setting does just what editing them would.
void finding_suggest_for_label(const Evidence *evidence, Finding *finding, const char *name,
                               const LabelEvidence *label, const char *value);

void finding_spell(const Evidence *evidence, Finding *finding);

// Takes over the finding, and keeps it if anything is at stake.
void findings_offer(Findings *findings, Finding finding);

// Puts the one with the most at stake first.
void findings_sort(Findings *findings);

void finding_free(Finding *finding);
void findings_free(Findings *findings);
