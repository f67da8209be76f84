// A box is a strided set of bytes. Boxes are compared exactly.
#pragma once

#include "isa/instr.h"

enum { BOX_DIMS = 4 };

// A box has runs of `run_bytes` contiguous bytes, at offset + the sum of i[d] * stride[d] for i[d]
// < count[d]. In normal form the outermost dimension comes first, every count is above 1, and no
// dimension merges with the next. An element that an operand repeats is in its box once.
typedef struct {
    int64_t offset_bytes, run_bytes;
    int32_t dims;
    int64_t count[BOX_DIMS], stride_bytes[BOX_DIMS];
} Box;

// Finds the bytes that an operand of `instr` touches. An absent or immediate one has no box, and a
// short last NZ strip takes a second.
size_t operand_boxes(const Instr *instr, const Operand *operand, Box boxes[2]);

// Puts a box whose dimensions are in any order, with any counts and strides, into normal form.
void box_normalise(Box *box);

// Returns the offset just past the last byte.
int64_t box_end_bytes(const Box *box);
int64_t box_bytes(const Box *box);
bool boxes_overlap(const Box *a, const Box *b);

// Tells whether two of its own runs share a byte.
bool box_overlaps_itself(const Box *box);
