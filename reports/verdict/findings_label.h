// These findings concern one label's tiles and tasks. Each names a symptom; the cure is a merge
// option, or the tile that the planner stored with the run.
#pragma once

#include "reports/verdict/finding.h"

void findings_offer_for_label(const Evidence *evidence, const LabelEvidence *label,
                              Findings *findings);
