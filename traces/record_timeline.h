// The tables of a run that kept every instruction's times.
#pragma once

#include "traces/inserter.h"
#include "traces/record.h"

void timeline_fill_spans(Inserter *rows, const RunRecord *record);

// Adds the text of each distinct routine, once however many tasks run it.
void timeline_fill_instructions(Inserter *rows, const RunRecord *record);
