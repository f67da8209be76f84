// Strided sets of bytes, compared exactly.
#pragma once

#include "isa/instr.h"

enum { BOX_DIMS = 4 };

// Runs of `run_bytes` contiguous bytes, at offset + the sum of i[d] * stride[d] for i[d] <
// count[d]. Normalised: outermost first, every count above 1, and no dimension that merges with the
// next.
typedef struct {
    int64_t offset_bytes, run_bytes;
    int32_t dims;
    int64_t count[BOX_DIMS], stride_bytes[BOX_DIMS];
} Box;

// The bytes that an operand of `instr` touches. A short last NZ strip makes a second box.
size_t operand_boxes(const Instr *instr, const Operand *operand, Box boxes[2]);

// One past the last byte.
int64_t box_end_bytes(const Box *box);
int64_t box_bytes(const Box *box);
bool boxes_overlap(const Box *a, const Box *b);
