// Adds the simple nodes of which a pass composes an op. They take the original's place in the
// kernel and its tuning. A call that would change nothing returns its input.
#pragma once

#include "frontend/lower/rewrite/rewriter.h"

static inline Shape extent_of(const Rewriter *rw, NodeId id)
{
    return node_at(&rw->flow, id)->extent;
}

static inline DType dtype_of(const Rewriter *rw, NodeId id)
{
    return node_at(&rw->flow, id)->dtype;
}

NodeId derive_reshape(Rewriter *rw, NodeId x, Shape extent);
NodeId derive_expand(Rewriter *rw, NodeId x, Shape extent);
NodeId derive_transpose(Rewriter *rw, NodeId x, int32_t axis, int32_t other_axis);
NodeId derive_slice(Rewriter *rw, NodeId x, int32_t axis, int64_t first, int64_t count);
NodeId derive_cat(Rewriter *rw, const NodeId *parts, uint32_t count, int32_t axis);

// Puts so many elements of `value` before x and after it, along the axis.
NodeId derive_pad(Rewriter *rw, NodeId x, int32_t axis, int64_t before, int64_t after,
                  Number value);

// Gives the int32 numbers from 0 along one axis of x, with every other axis 1.
NodeId derive_places(Rewriter *rw, NodeId x, int32_t axis);

// A cast rounds to nearest, and wraps an integer. A bitcast needs dtypes of one size.
NodeId derive_cast(Rewriter *rw, NodeId x, DType dtype);
NodeId derive_bitcast(Rewriter *rw, NodeId x, DType dtype);

// The operands are scalars or broadcast to each other, and a comparison gives int8.
NodeId derive_binary(Rewriter *rw, Opcode op, NodeId a, NodeId b);
NodeId derive_select(Rewriter *rw, NodeId condition, NodeId a, NodeId b);
NodeId derive_reduce(Rewriter *rw, Opcode op, NodeId x, int32_t axis);

// Gives x with `axis` as its axis 1: [outer, length] if that was its last, or [outer, length,
// inner].
NodeId derive_lines(Rewriter *rw, NodeId x, int32_t axis);

// The first cuts each such line into parts of `length`, padded with `value`, and gives those as
// lines of their own. The second joins the parts into `outer` lines again.
NodeId derive_parts(Rewriter *rw, NodeId lines, int64_t length, Number value);
NodeId derive_joined(Rewriter *rw, NodeId parts, int64_t outer);
