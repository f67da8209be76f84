// Turns nests into the moves and copies of a vector core.
#pragma once

#include "frontend/lower/layout/nest.h"
#include "frontend/lower/vector/draft.h"

// These copy the elements that `nest` pairs, in bytes, between a buffer, which is its tile, and
// another buffer or GM. Rows that are not aligned and contiguous go through a staging buffer.
void draft_copy(VectorDraft *draft, const Nest *nest, Operand to, Operand from);
void draft_load(VectorDraft *draft, const Nest *nest, Operand to, NodeId source);
void draft_store(VectorDraft *draft, const Nest *nest, Operand from, NodeId sink);

// A staging buffer takes at most this much of UB.
int64_t staging_limit_bytes(const VectorDraft *draft);

// Tells whether a staging buffer is past that limit, or would not fit UB beside the tile that it
// serves.
bool staging_is_too_large(const VectorDraft *draft, int64_t bytes, Operand tile);

// Makes elements of a `full` or an `arange`. Here the nest's source offsets count elements.
void draft_generate(VectorDraft *draft, const Nest *nest, Operand to, const Node *source);

// Leaves the nest's part of the tile as it is, and cites the line of `source` for that.
void draft_undefined(VectorDraft *draft, const Nest *nest, Operand to, NodeId source);
