// PyPTO reads tiles otherwise than the kernel language does. Its rules are applied here, after the
// settings, so that overriding a call's tile gives just what editing that call would.
//
//     set_vec_tile_shapes(4, 16, 128)                 An op of two axes takes 4x16.
//     set_cube_tile_shapes([32, 64], [64, 256], ...)  A subgraph has 32 rows, or the matrix's own.
#pragma once

#include "frontend/graph/rules/state.h"

OpRule rule_follow_pypto;

// Lists the loop that is being opened among the calls that a setting may edit.
void note_pypto_loop(Builder *builder, const char *place);

// Tells of each setting that gives a tile to the place of a call for the other kind of core.
void notice_misplaced_tiles(const Builder *builder);

// Gives a node its tuning, and a product its split of K. An op with no label takes the place of its
// tile call as one.
void tune_as_pypto(Builder *builder, Node *node);
