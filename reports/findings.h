// What a kernel engineer could change, judged from a run's figures.
#pragma once

#include "reports/evidence.h"

// Fills the verdict's findings.
void findings_choose(const Evidence *evidence, Verdict *verdict);
