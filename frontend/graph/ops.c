#include "frontend/graph/ops.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/formulas/apply.h"
#include "frontend/graph/rules/formulas/bits.h"
#include "frontend/graph/rules/formulas/division.h"
#include "frontend/graph/rules/formulas/exponential.h"
#include "frontend/graph/rules/formulas/floats.h"
#include "frontend/graph/rules/formulas/powers.h"
#include "frontend/graph/rules/formulas/trigonometry.h"
#include "frontend/graph/rules/gathers.h"
#include "frontend/graph/rules/indexed_stores.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/loops.h"
#include "frontend/graph/rules/matmul.h"
#include "frontend/graph/rules/probes.h"
#include "frontend/graph/rules/pypto.h"
#include "frontend/graph/rules/ramps.h"
#include "frontend/graph/rules/rearrange.h"
#include "frontend/graph/rules/reshape.h"
#include "frontend/graph/rules/rows.h"
#include "frontend/graph/rules/sticky.h"
#include "frontend/graph/rules/stores.h"
#include "frontend/graph/rules/tensors.h"
#include "frontend/graph/rules/undefined.h"
#include "frontend/graph/rules/views.h"

#include <assert.h>

enum {
    FLOATS = SET_OF(DTYPE_FP16) | SET_OF(DTYPE_BF16) | SET_OF(DTYPE_FP32),
    NUMBERS = FLOATS | SET_OF(DTYPE_INT16) | SET_OF(DTYPE_INT32),
    COMPARABLE = NUMBERS | SET_OF(DTYPE_INT8) | SET_OF(DTYPE_UINT8) | SET_OF(DTYPE_UINT16) |
                 SET_OF(DTYPE_BOOL),
    SORTABLE = NUMBERS | SET_OF(DTYPE_INT8) | SET_OF(DTYPE_UINT8),
    COMPACTABLE = NUMBERS | SET_OF(DTYPE_UINT16) | SET_OF(DTYPE_UINT32),
    BYTES = SET_OF(DTYPE_INT8) | SET_OF(DTYPE_UINT8),
    INTEGERS = BYTES | SET_OF(DTYPE_INT16) | SET_OF(DTYPE_INT32), // Formulas widen these to int32.
    SHIFTED =
        SET_OF(DTYPE_INT16) | SET_OF(DTYPE_UINT16) | SET_OF(DTYPE_INT32) | SET_OF(DTYPE_UINT32),
    BITS = BYTES | SHIFTED | SET_OF(DTYPE_BOOL),
    ANY = SET_OF(DTYPE_COUNT) - 1,
};

// clang-format off
#define PARAMS(...) .params = (const OpParam[]){__VA_ARGS__, {0}}
#define NO_PARAMS .params = (const OpParam[]){{0}}
#define NEEDS(param, TYPE) {.name = #param, .type = ARG_##TYPE}
#define MAYBE(param, TYPE) {.name = #param, .type = ARG_##TYPE, .passing = PASS_OPTIONAL}
#define NAMED(param, TYPE) {.name = #param, .type = ARG_##TYPE, .passing = PASS_NAMED}
#define CHOICE(param, words) {#param, ARG_CHOICE, PASS_NAMED, words, COUNT_OF(words)}

#define STORAGE CHOICE(layout, layout_names), CHOICE(cache, cache_policy_names)
#define TOLERANCES NAMED(eps, NUMBER), NAMED(tol, NUMBER), NAMED(rtol, NUMBER), NAMED(atol, NUMBER)
#define DECLARATION PARAMS(NEEDS(name, TEXT), NEEDS(dtype, DTYPE), NEEDS(shape, SHAPE), STORAGE, \
                           NAMED(init, INIT), TOLERANCES)

#define MOVES .only_moves = true
#define ALONG_AXIS PARAMS(NEEDS(x, VALUE), MAYBE(axis, INTEGER))
#define ORDERING PARAMS(NEEDS(x, VALUE), NAMED(descending, FLAG), NAMED(axis, INTEGER))

// Each of these stands for one vector instruction.
#define UNARY(opcode, dtypes) rule_unary, PARAMS(NEEDS(x, OPERAND)), opcode, dtypes
#define BINARY(opcode, dtypes) \
    rule_binary, PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND)), opcode, dtypes
#define REDUCTION(opcode, dtypes) rule_reduce, ALONG_AXIS, opcode, dtypes

// Each of these is the function formula_NAME in rules/formulas/.
#define FORMULA_OF_ONE(op, text, its_dtypes) \
    #op, text, rule_formula, PARAMS(NEEDS(x, OPERAND)), .dtypes = (its_dtypes), .unary = formula_##op
#define FORMULA_OF_TWO(op, text, its_dtypes) \
    #op, text, rule_formula, PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND)), .dtypes = (its_dtypes), \
    .binary = formula_##op

// Logs name these ops and their parameters, so a row may gain optional parameters but lose none.
const OpInfo op_table[] = {
    // Tensors
    {"input", "A read-only tensor", rule_input, DECLARATION},
    {"output", "A result, which starts as zeros", rule_output, DECLARATION},
    {"inout", "An input that the kernel changes in place", rule_inout, DECLARATION},
    {"argument", "An inout if the kernel writes it, and otherwise an input", rule_argument,
        DECLARATION, .is_only_in_c = true},
    {"tensor", "Workspace", rule_workspace,
        PARAMS(NEEDS(dtype, DTYPE), NEEDS(shape, SHAPE), STORAGE)},
    {"constant", "A table in global memory", rule_constant,
        PARAMS(NEEDS(dtype, DTYPE), NEEDS(shape, SHAPE), NEEDS(contents, INIT), STORAGE)},
    {"alias", "Another name for a tensor's memory, in another shape", rule_alias,
        PARAMS(NEEDS(tensor, VALUE), MAYBE(shape, SHAPE))},
    {"full", "One value everywhere", rule_full,
        PARAMS(NEEDS(shape, SHAPE), NEEDS(value, NUMBER), MAYBE(dtype, DTYPE), MAYBE(valid, SHAPE))},
    {"arange", "Evenly spaced numbers", rule_arange,
        PARAMS(NEEDS(count, INTEGER), MAYBE(dtype, DTYPE), NAMED(start, NUMBER), NAMED(step, NUMBER))},

    // Moving data
    {"view", "A window", rule_view, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(offsets, SHAPE), MAYBE(valid, SHAPE))},
    {"reshape", "The same row-major order in another shape", rule_reshape, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(valid, SHAPE))},
    {"transpose", "Two axes swapped", rule_transpose, MOVES,
        PARAMS(NEEDS(x, VALUE), MAYBE(axis, INTEGER), MAYBE(other_axis, INTEGER))},
    {"cat", "The valid parts, joined", rule_cat, MOVES,
        PARAMS(NEEDS(parts, VALUES), MAYBE(axis, INTEGER), MAYBE(valid, SHAPE))},
    {"expand", "Axes of length 1, repeated", rule_expand, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(valid, SHAPE))},
    {"fill_padding", "A number in place of the padding", rule_fill_padding, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(value, NUMBER))},
    {"allow_undefined", "Lets padding and unwritten workspace be read", rule_allow_undefined,
        NO_PARAMS},
    {"permute", "The axes in another order", rule_permute, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(axes, SHAPE))},
    {"pad", "Axes continued with one value", rule_pad, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(value, NUMBER))},
    {"copy", "The same elements, by way of UB", rule_copy, MOVES, PARAMS(NEEDS(x, VALUE))},
    {"triu", "The elements on and above a diagonal", rule_triu,
        PARAMS(NEEDS(x, VALUE), MAYBE(diagonal, INTEGER))},
    {"tril", "The elements on and below a diagonal", rule_tril,
        PARAMS(NEEDS(x, VALUE), MAYBE(diagonal, INTEGER))},
    {"assemble", "Writes a value into a tensor", rule_assemble,
        PARAMS(NEEDS(x, VALUE), NEEDS(offsets, SHAPE), NEEDS(destination, VALUE), NAMED(add, FLAG))},

    // Driven by indices
    {"index_select", "Whole slices, by their indices along an axis", rule_index_select, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(axis, INTEGER), NEEDS(index, VALUE),
               NAMED(block_table, VALUE), NAMED(block_size, INTEGER))},
    {"gather", "Single elements, by their indices along an axis", rule_gather, MOVES,
        PARAMS(NEEDS(x, VALUE), NEEDS(axis, INTEGER), NEEDS(index, VALUE))},
    {"scatter_elements", "A value with single elements replaced or combined", rule_scatter_elements,
        PARAMS(NEEDS(x, VALUE), NEEDS(axis, INTEGER), NEEDS(index, VALUE), NEEDS(source, OPERAND),
               CHOICE(reduce, scatter_reduction_names))},
    {"one_hot", "For each index, a row of zeros with a one there", rule_one_hot,
        PARAMS(NEEDS(x, VALUE), NEEDS(classes, INTEGER), MAYBE(dtype, DTYPE))},
    {"scatter", "Writes rows into the slots of a cache", rule_scatter,
        PARAMS(NEEDS(cache, VALUE), NEEDS(index, VALUE), NEEDS(source, VALUE), NAMED(add, FLAG),
               NAMED(skip_negative, FLAG))},
    {"index_add", "Adds slices to those of a tensor along an axis", rule_index_add,
        PARAMS(NEEDS(destination, VALUE), NEEDS(axis, INTEGER), NEEDS(index, VALUE),
               NEEDS(source, VALUE), NAMED(alpha, NUMBER))},
    {"index_put", "Writes into a tensor by indices of its leading axes", rule_index_put,
        PARAMS(NEEDS(destination, VALUE), NEEDS(indices, VALUES), NEEDS(values, OPERAND),
               NAMED(add, FLAG))},

    // Arithmetic
    {"+", "Sum", BINARY(OP_VADD, NUMBERS), .metamethod = "__add"},
    {"-", "Difference", BINARY(OP_VSUB, NUMBERS), .metamethod = "__sub"},
    {"*", "Product", BINARY(OP_VMUL, NUMBERS), .metamethod = "__mul"},
    {"/", "Quotient", BINARY(OP_VDIV, FLOATS), .metamethod = "__div"},
    {"^", "As pow, but a whole power from 2 to 8 is a chain of products", rule_power,
        PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND)), .dtypes = FLOATS | INTEGERS,
        .binary = formula_pow, .metamethod = "__pow"},
    {"neg", "The product with -1", rule_negate,
        PARAMS(NEEDS(x, VALUE)), OP_VMUL, NUMBERS, .metamethod = "__unm"},
    {"multiply_add", "a * b + c", rule_multiply_add,
        PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND), NEEDS(c, OPERAND)), OP_VMADD, NUMBERS},
    {"maximum", "The larger", BINARY(OP_VMAX, NUMBERS)},
    {"minimum", "The smaller", BINARY(OP_VMIN, NUMBERS)},
    {"abs", "Magnitude", UNARY(OP_VABS, NUMBERS)},
    {"exp", "e to the power x", UNARY(OP_VEXP, FLOATS)},
    {"ln", "Natural logarithm", UNARY(OP_VLN, FLOATS)},
    {"sqrt", "Square root", UNARY(OP_VSQRT, FLOATS)},
    {"rsqrt", "One over the square root", UNARY(OP_VRSQRT, FLOATS)},
    {"lt", "a < b", BINARY(OP_VLT, COMPARABLE)},
    {"le", "a <= b", BINARY(OP_VLE, COMPARABLE)},
    {"gt", "a > b", BINARY(OP_VGT, COMPARABLE)},
    {"ge", "a >= b", BINARY(OP_VGE, COMPARABLE)},
    {"eq", "a == b", BINARY(OP_VEQ, COMPARABLE)},
    {"ne", "a ~= b", BINARY(OP_VNE, COMPARABLE)},
    {"where", "a where the condition c is not 0, else b", rule_where,
        PARAMS(NEEDS(condition, VALUE), NEEDS(a, OPERAND), NEEDS(b, OPERAND)), OP_VSELECT, ANY},
    {"cast", "Conversion to another dtype", rule_cast,
        PARAMS(NEEDS(x, VALUE), NEEDS(dtype, DTYPE), CHOICE(mode, rounding_names),
               NAMED(saturate, FLAG)), OP_VCAST, ANY},
    {"bitcast", "The same bytes as another dtype", rule_bitcast,
        PARAMS(NEEDS(x, VALUE), NEEDS(dtype, DTYPE)), OP_VCOPY, ANY},
    {"sum", "Sum along an axis", REDUCTION(OP_VSUM, NUMBERS)},
    {"amax", "Largest along an axis", REDUCTION(OP_VAMAX, NUMBERS)},
    {"amin", "Smallest along an axis", REDUCTION(OP_VAMIN, NUMBERS)},
    {"matmul", "A matrix product, with an epilogue", rule_matmul,
        PARAMS(NEEDS(a, VALUE), NEEDS(b, VALUE), MAYBE(out_dtype, DTYPE), NAMED(trans_a, FLAG),
               NAMED(trans_b, FLAG), NAMED(bias, OPERAND), NAMED(scale, OPERAND), NAMED(relu, FLAG),
               NAMED(split_k, COUNT), NAMED(swizzle, COUNT), CHOICE(order, tile_order_names),
               NAMED(patch, SHAPE), NAMED(l1_k, SHAPE))},

    // Whole numbers and signs
    {"round", "The nearest whole number, and the even one in a tie", rule_round,
        PARAMS(NEEDS(x, OPERAND), NAMED(decimals, INTEGER)), OP_VROUND, NUMBERS},
    {FORMULA_OF_ONE(floor, "Rounded down", NUMBERS)},
    {FORMULA_OF_ONE(ceil, "Rounded up", NUMBERS)},
    {FORMULA_OF_ONE(trunc, "Rounded toward zero", NUMBERS)},
    {FORMULA_OF_ONE(sign, "-1, 0 or 1; 0 for a NaN", FLOATS | INTEGERS)},
    {FORMULA_OF_ONE(signbit, "Whether x is negative or -0; false for a NaN", FLOATS | INTEGERS)},
    {FORMULA_OF_TWO(copysign, "The magnitude of a with the sign of b", FLOATS)},
    {FORMULA_OF_ONE(isfinite, "Whether x is neither infinite nor a NaN", ANY)},
    {FORMULA_OF_ONE(isnan, "Whether x is a NaN", FLOATS)},

    // Division
    {FORMULA_OF_ONE(reciprocal, "1 / x", FLOATS)},
    {FORMULA_OF_TWO(floor_div, "The quotient, rounded down", FLOATS | INTEGERS)},
    {FORMULA_OF_TWO(ceil_div, "The quotient, rounded up", INTEGERS)},
    {FORMULA_OF_TWO(remainder, "What is left, signed like b", FLOATS | INTEGERS)},
    {FORMULA_OF_TWO(fmod, "What is left, signed like a", FLOATS)},
    {FORMULA_OF_TWO(gcd, "Greatest common divisor", INTEGERS)},

    // Powers and logarithms
    {FORMULA_OF_TWO(pow, "a to the power b", FLOATS | INTEGERS)},
    {FORMULA_OF_ONE(cbrt, "Cube root", FLOATS)},
    {FORMULA_OF_TWO(hypot, "sqrt(a * a + b * b), without overflow", FLOATS)},
    {FORMULA_OF_ONE(exp2, "2 to the power x; fp32 for integers", FLOATS | INTEGERS)},
    {FORMULA_OF_ONE(expm1, "exp(x) - 1; fp32 for integers", FLOATS | INTEGERS)},
    {FORMULA_OF_ONE(log2, "Logarithm to base 2", FLOATS)},
    {FORMULA_OF_ONE(log10, "Logarithm to base 10", FLOATS)},
    {FORMULA_OF_ONE(log1p, "ln(1 + x)", FLOATS)},

    // Trigonometry and its kin
    {FORMULA_OF_ONE(sin, "Sine, of radians", FLOATS)},
    {FORMULA_OF_ONE(cos, "Cosine", FLOATS)},
    {FORMULA_OF_ONE(tan, "Tangent", FLOATS)},
    {FORMULA_OF_ONE(asin, "Inverse sine", FLOATS)},
    {FORMULA_OF_ONE(acos, "Inverse cosine", FLOATS)},
    {FORMULA_OF_ONE(atan, "Inverse tangent", FLOATS)},
    {FORMULA_OF_TWO(atan2, "The angle of the point whose y is a, and whose x is b", FLOATS)},
    {FORMULA_OF_ONE(sinh, "Hyperbolic sine", FLOATS)},
    {FORMULA_OF_ONE(cosh, "Hyperbolic cosine", FLOATS)},
    {FORMULA_OF_ONE(tanh, "Hyperbolic tangent", FLOATS)},
    {FORMULA_OF_ONE(asinh, "Inverse hyperbolic sine", FLOATS)},
    {FORMULA_OF_ONE(acosh, "Inverse hyperbolic cosine", FLOATS)},
    {FORMULA_OF_ONE(atanh, "Inverse hyperbolic tangent", FLOATS)},
    {FORMULA_OF_ONE(erf, "The error function", FLOATS)},
    {FORMULA_OF_ONE(erfc, "1 - erf(x)", FLOATS)},

    // Bits and conditions
    {FORMULA_OF_TWO(bitwise_and, "The bits of both", BITS), .opcode = OP_VAND},
    {FORMULA_OF_TWO(bitwise_or, "The bits of either", BITS), .opcode = OP_VOR},
    {FORMULA_OF_TWO(bitwise_xor, "The bits of just one", BITS)},
    {"bitwise_not", "The other bits", rule_bitwise_not, PARAMS(NEEDS(x, OPERAND)), OP_VNOT, BITS,
        .unary = formula_bitwise_not},
    {FORMULA_OF_TWO(shift_left, "a, shifted left by b", SHIFTED), .opcode = OP_VSHL},
    {FORMULA_OF_TWO(shift_right, "a, shifted right by b", SHIFTED), .opcode = OP_VSHR},
    {FORMULA_OF_ONE(logical_not, "Whether x is 0", ANY)},
    {"logical_and", "Whether neither is 0; their dtypes may differ", rule_logical_and,
        PARAMS(NEEDS(a, VALUE), NEEDS(b, VALUE)), .dtypes = ANY},

    // Sorts and scans
    {"topk", "The k largest or smallest, best first, and their indices", rule_topk,
        PARAMS(NEEDS(x, VALUE), NEEDS(k, INTEGER), NAMED(largest, FLAG), NAMED(axis, INTEGER)),
        .dtypes = SORTABLE},
    {"sort", "The values in order, and their indices", rule_sort, ORDERING, .dtypes = SORTABLE},
    {"argsort", "The indices alone", rule_argsort, ORDERING, .dtypes = SORTABLE},
    {"argmax", "Index of the largest along an axis", rule_arg_reduce, ALONG_AXIS, OP_VARGMAX, NUMBERS},
    {"argmin", "Index of the smallest along an axis", rule_arg_reduce, ALONG_AXIS, OP_VARGMIN, NUMBERS},
    {"prod", "Product along an axis", rule_prod, ALONG_AXIS, OP_VPROD, NUMBERS},
    {"cumsum", "Running sums along an axis", rule_scan, ALONG_AXIS, OP_SCUMSUM, NUMBERS},
    {"cumprod", "Running products along an axis", rule_scan, ALONG_AXIS, OP_SCUMPROD, NUMBERS},
    {"compact", "Every second or fourth element of each row", rule_compact,
        PARAMS(NEEDS(x, VALUE), NEEDS(first, INTEGER), NEEDS(step, INTEGER)), OP_VCOMPACT, COMPACTABLE},

    // What the kernel learns while it is traced
    {"at", "An element of an integer tensor", rule_at,
        PARAMS(NEEDS(x, VALUE), NEEDS(index, SHAPE)), .steers = true},
    {"at_within", "The same, refused outside two bounds", rule_at_within,
        PARAMS(NEEDS(low, INTEGER), NEEDS(high, INTEGER), NEEDS(x, VALUE), NEEDS(index, SHAPE)),
        .steers = true},
    {"run_seed", "The seed of generated inputs", rule_run_seed, NO_PARAMS, .steers = true},
    {"chip_figure", "A figure of the chip file", rule_chip_figure,
        PARAMS(NEEDS(name, TEXT)), .is_only_in_c = true, .steers = true},
    {"probe", "Names an intermediate, to be written and compared", rule_probe,
        PARAMS(NEEDS(name, TEXT), NEEDS(x, VALUE), TOLERANCES)},

    // Control
    {"loop", "Opens a loop, and gives its number", rule_loop,
        PARAMS(NEEDS(from, INTEGER), NEEDS(to, INTEGER), MAYBE(step, INTEGER),
               NAMED(unroll, INTEGERS), NAMED(group, INTEGER), NAMED(depth, INTEGER),
               NAMED(drain, FLAG), NAMED(parallel, FLAG))},
    {"next_iteration", "Gives a loop's next index, or closes the loop and gives nothing",
        rule_next_iteration, PARAMS(NEEDS(loop, INTEGER)), .is_only_in_c = true},
    {"end_loop", "Closes a loop early", rule_end_loop,
        PARAMS(NEEDS(loop, INTEGER)), .is_only_in_c = true},
    {"submit", "Ends the stitch window", rule_submit, NO_PARAMS},

    // Tuning
    {"follow_pypto", "Reads tiles as PyPTO does", rule_follow_pypto, NO_PARAMS, .is_only_in_c = true},
    {"takes_tiling_data", "Launches as code that serves any shape", rule_takes_tiling_data, NO_PARAMS},
    {"label", "Names the ops that follow", rule_label, PARAMS(MAYBE(name, TEXT))},
    {"cube_tile", "Sets the cube tile, and gives the one in force", rule_cube_tile,
        PARAMS(NEEDS(tile, TEXT), NAMED(split_k, FLAG))},
    {"vec_tile", "Sets the vector tile, and gives the one in force", rule_vec_tile,
        PARAMS(NEEDS(tile, TEXT))},
    {"option", "Sets an option, or one entry of a merge map", rule_option,
        PARAMS(NEEDS(name, TEXT), NEEDS(value, INTEGER), NAMED(label, TEXT), NAMED(kind, INTEGER))},
    {"scope", "Forces the connected ops that follow into one subgraph", rule_scope,
        PARAMS(MAYBE(id, INTEGER), NAMED(merge_parallel, FLAG), NAMED(merge_outside, FLAG))},
    {0},
};
// clang-format on

const OpInfo *op_find(const char *name)
{
    for (const OpInfo *op = op_table; op->name; op++)
        if (name_is(op->name, name))
            return op;
    return NULL;
}

const OpInfo *op_require(const char *name, Site site, Diag *diag)
{
    const OpInfo *found = op_find(name);
    if (found)
        return found;
    Suggestion suggestion = {.typed = name};
    for (const OpInfo *op = op_table; op->name; op++)
        suggestion_offer(&suggestion, op->name);
    diag_invalid(diag, site, "there is no op '%s'", name);
    suggestion_append(&suggestion, diag);
    return NULL;
}

// Returns the op that an elementwise node or a reduction stands for.
static const OpInfo *op_of_opcode(Opcode opcode)
{
    const OpInfo *op = op_table;
    while (op->name && op->opcode != opcode)
        op++;
    assert(op->name);
    return op;
}

const char *node_name(const Node *node)
{
    const char *name = node_kinds[node->kind].name;
    return name ? name : op_of_opcode(node->op)->name;
}
