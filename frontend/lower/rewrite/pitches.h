// Pads the rows of the matrices that pass between the cube and the vector cores in a `group` loop,
// as a hand-written pipeline does. Rows that start in mid-request take several times the requests.
//
//     %2 = matmul fp32 [128, 473]    =>    its scratch has rows of 512
#pragma once

#include "frontend/lower/dataflow.h"
#include "frontend/lower/target.h"

// Fills in `flow->pitch_of`. No node may change afterwards.
void pad_scratch_rows(const Target *target, Dataflow *flow);
