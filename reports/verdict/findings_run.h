// These findings concern the whole run: its use of memory, and the runtime.
#pragma once

#include "reports/verdict/finding.h"

void findings_offer_for_run(const Evidence *evidence, Findings *findings);
