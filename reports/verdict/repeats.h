// A fault in each of 32 layers costs little in any one of them, so findings add up over the labels
// that repeat each other.
//
//     'layer0.mlp' 2%: -D vec_tile.layer0.mlp=8x256
//     'layer1.mlp' 2%: -D vec_tile.layer1.mlp=8x256     =>    64%: -D vec_tile.layer#.mlp=8x256
//     ...
#pragma once

#include "reports/verdict/finding.h"

// Leaves them sorted by what is at stake.
void findings_add_up(const Evidence *evidence, Findings *findings);
