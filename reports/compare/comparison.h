// What several stored runs have in common and where they differ, as lines of values in sections.
#pragma once

#include "base/map.h"
#include "reports/verdict/verdict.h"

typedef struct {
    const int64_t *ids; // These runs must have figures.
    size_t count;
} RunList;

typedef enum {
    SECTION_SETTING,
    SECTION_ORIGIN,
    SECTION_IN_EFFECT,
    SECTION_METRIC,
    SECTION_LABEL,
    SECTION_CAUSE,
    SECTION_LABEL_BUSY,
    SECTION_TENSOR,
    SECTION_COUNT
} SectionKind;

typedef struct {
    const char *name, *title;
    const char *unit; // This column name tells figure_text how to spell its numbers.
    bool keeps_equal; // It lists even the rows on which all the runs agree.
    const char *sql;  // It gives names and values for the run ?1.
} Section;

extern const Section comparison_sections[SECTION_COUNT];

typedef struct {
    const char *name;
    Cell *values;  // Each run has one.
    double weight; // It is 0 if the runs agree.
    size_t place;  // It stood here before sorting.
} Line;

typedef struct {
    RunList runs;
    Verdict *verdicts;
    VEC(Line) lines[SECTION_COUNT];
    Map index;
    Arena arena;
} Comparison;

// Sorts each section, the largest difference first. Call comparison_free even if it fails.
bool comparison_read(Comparison *comparison, Store *store, RunList runs, Diag *diag);
void comparison_free(Comparison *comparison);

// These give a run's value less the first run's, and that as a share of the first. They are null
// unless both are numbers.
Cell line_delta(const Line *line, size_t run);
Cell line_change(const Line *line, size_t run);
