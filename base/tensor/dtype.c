#include "base/tensor/dtype.h"

#define NAME_ROW(dtype, name, ...) [dtype] = (name),
const char *const dtype_names[DTYPE_COUNT] = {DTYPE_TABLE(NAME_ROW)};

const char *const rounding_names[ROUND_COUNT] = {
    [ROUND_RINT] = "rint", [ROUND_AWAY] = "round",  [ROUND_FLOOR] = "floor",
    [ROUND_CEIL] = "ceil", [ROUND_TRUNC] = "trunc", [ROUND_ODD] = "odd",
};
