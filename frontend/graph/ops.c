#include "frontend/graph/ops.h"

enum {
    FLOATS = SET_OF(DTYPE_FP16) | SET_OF(DTYPE_BF16) | SET_OF(DTYPE_FP32),
    NUMBERS = FLOATS | SET_OF(DTYPE_INT32),
    COMPARABLE = NUMBERS | SET_OF(DTYPE_INT8),
    ANY = SET_OF(DTYPE_COUNT) - 1,
};

const OpInfo op_table[OP_COUNT] = {
    [OP_VADD] = {"+", FORM_BINARY, NUMBERS, "__add", "Sum"},
    [OP_VSUB] = {"-", FORM_BINARY, NUMBERS, "__sub", "Difference"},
    [OP_VMUL] = {"*", FORM_BINARY, NUMBERS, "__mul", "Product"},
    [OP_VDIV] = {"/", FORM_BINARY, FLOATS, "__div", "Quotient"},
    [OP_VMAX] = {"maximum", FORM_BINARY, NUMBERS, .summary = "The larger"},
    [OP_VMIN] = {"minimum", FORM_BINARY, NUMBERS, .summary = "The smaller"},
    [OP_VABS] = {"abs", FORM_UNARY, NUMBERS, .summary = "Magnitude"},
    [OP_VEXP] = {"exp", FORM_UNARY, FLOATS, .summary = "e to the power x"},
    [OP_VLN] = {"ln", FORM_UNARY, FLOATS, .summary = "Natural logarithm"},
    [OP_VSQRT] = {"sqrt", FORM_UNARY, FLOATS, .summary = "Square root"},
    [OP_VRSQRT] = {"rsqrt", FORM_UNARY, FLOATS, .summary = "One over the square root"},
    [OP_VLT] = {"lt", FORM_COMPARE, COMPARABLE, .summary = "a < b"},
    [OP_VLE] = {"le", FORM_COMPARE, COMPARABLE, .summary = "a <= b"},
    [OP_VGT] = {"gt", FORM_COMPARE, COMPARABLE, .summary = "a > b"},
    [OP_VGE] = {"ge", FORM_COMPARE, COMPARABLE, .summary = "a >= b"},
    [OP_VEQ] = {"eq", FORM_COMPARE, COMPARABLE, .summary = "a == b"},
    [OP_VNE] = {"ne", FORM_COMPARE, COMPARABLE, .summary = "a ~= b"},
    [OP_VSELECT] = {"where", FORM_SELECT, ANY, .summary = "a where c is not 0, else b"},
    [OP_VCAST] = {"cast", FORM_CAST, ANY, .summary = "Conversion to another dtype"},
    [OP_VSUM] = {"sum", FORM_REDUCE, NUMBERS, .summary = "Sum along an axis"},
    [OP_VAMAX] = {"amax", FORM_REDUCE, NUMBERS, .summary = "Largest along an axis"},
    [OP_VAMIN] = {"amin", FORM_REDUCE, NUMBERS, .summary = "Smallest along an axis"},
};
