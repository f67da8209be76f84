// Tiles near a label's own, for findings to suggest. Each function gives a whole setting, such as
// cube_tile.LABEL=128x64x128, for the kind of core on which the label takes longer. It is empty if
// the label has no tile, as in a hand schedule, or if no such tile would be legal.
#pragma once

#include "reports/evidence.h"

// One that makes about 2^halvings times as many tasks.
ShortText retile_for_more_tasks(const Evidence *evidence, const LabelEvidence *label, int halvings);

// One that leaves room for a second copy of each buffer.
ShortText retile_for_two_buffers(const Evidence *evidence, const LabelEvidence *label);

// One that makes half as many tasks, and for the cube loads less for each product.
ShortText retile_larger(const Evidence *evidence, const LabelEvidence *label);

// One whose rows in GM are nearer to `row_bytes`.
ShortText retile_for_longer_rows(const Evidence *evidence, const LabelEvidence *label,
                                 int64_t row_bytes);

// NAME.LABEL=VALUE, or NAME=VALUE for unlabelled work.
ShortText label_setting(const LabelEvidence *label, const char *name, const char *value);
