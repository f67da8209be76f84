// Vector tiles near a label's own, for findings to suggest. Each is text for vec_tile, and empty if
// the label has no tile or there is none such. Cube tiles are the compiler's to suggest.
#pragma once

#include "reports/verdict/evidence.h"

// One that makes about 2^halvings times as many tasks.
ShortText retile_smaller(const Evidence *evidence, const LabelEvidence *label, int halvings);

// One that leaves room for a second copy of each buffer.
ShortText retile_for_two_buffers(const Evidence *evidence, const LabelEvidence *label);

// The largest that still fits twice, and leaves each core a few tasks.
ShortText retile_larger(const Evidence *evidence, const LabelEvidence *label);

// One of the same size, with rows of up to `cols` elements.
ShortText retile_wider(const Evidence *evidence, const LabelEvidence *label, int64_t cols);
