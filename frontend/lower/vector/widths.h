// The vector unit fills, gathers, repeats and selects only elements of 2 or 4 bytes. This rewrites
// a draft's instructions on others: bytes go through fp16, which holds each exactly, and elements
// of 8 bytes go as two halves. Scratch buffers stay small, because a large instruction goes in
// parts.
//
//                                          vcast   t fp16, b uint8
//     vselect d int8, c, b int8, 0   =>    vselect u fp16, c, t fp16, 0
//                                          vcast   d uint8, u fp16
#pragma once

#include "frontend/lower/vector/draft.h"

void legalise_widths(VectorDraft *draft);
