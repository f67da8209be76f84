// What a kernel engineer could change, judged from a run's figures. findings_label.c looks at tiles
// and tasks, and findings.c at memory and the runtime.
#pragma once

#include "reports/verdict/evidence.h"

// Fills the verdict's findings.
void findings_choose(const Evidence *evidence, Verdict *verdict);

void findings_offer_for_label(const Evidence *evidence, const LabelEvidence *label,
                              Verdict *verdict);

// Keeps those with the most at stake, and of two that change the same setting, only that one.
void findings_offer(const Evidence *evidence, Verdict *verdict, const Finding *finding);

// Adds NAME=VALUE, or NAME.SCOPE=VALUE, unless `value` is empty or the run's program is fixed.
void finding_suggest(const Evidence *evidence, Finding *finding, const char *name,
                     const char *scope, const char *value);
