#include "frontend/graph/ops.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/integers.h"
#include "frontend/graph/rules/loops.h"
#include "frontend/graph/rules/matmul.h"
#include "frontend/graph/rules/probes.h"
#include "frontend/graph/rules/pypto.h"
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
    SORTABLE =
        FLOATS | SET_OF(DTYPE_INT8) | SET_OF(DTYPE_UINT8) | SET_OF(DTYPE_INT16), // fp32 holds them
    COMPACTABLE = NUMBERS | SET_OF(DTYPE_UINT16) | SET_OF(DTYPE_UINT32),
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

#define ALONG_AXIS PARAMS(NEEDS(x, VALUE), MAYBE(axis, INTEGER))
#define ORDERING PARAMS(NEEDS(x, VALUE), NAMED(descending, FLAG), NAMED(axis, INTEGER))

// Each of these stands for one vector instruction.
#define UNARY(opcode, dtypes) rule_unary, PARAMS(NEEDS(x, OPERAND)), opcode, dtypes
#define BINARY(opcode, dtypes) \
    rule_binary, PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND)), opcode, dtypes
#define REDUCTION(opcode, dtypes) rule_reduce, ALONG_AXIS, opcode, dtypes

// Logs name these ops and their parameters, so a row may gain optional parameters but lose none.
const OpInfo op_table[] = {
    // Tensors
    {"input", "A read-only tensor", rule_input, DECLARATION},
    {"output", "A result, which starts as zeros", rule_output, DECLARATION},
    {"inout", "An input that the kernel changes in place", rule_inout, DECLARATION},
    {"tensor", "Workspace", rule_workspace,
        PARAMS(NEEDS(dtype, DTYPE), NEEDS(shape, SHAPE), STORAGE)},
    {"constant", "A table in global memory", rule_constant,
        PARAMS(NEEDS(dtype, DTYPE), NEEDS(shape, SHAPE), NEEDS(contents, INIT), STORAGE)},
    {"alias", "Another name for a tensor's memory, in another shape", rule_alias,
        PARAMS(NEEDS(tensor, VALUE), MAYBE(shape, SHAPE))},
    {"full", "One value everywhere", rule_full,
        PARAMS(NEEDS(shape, SHAPE), NEEDS(value, NUMBER), MAYBE(dtype, DTYPE), MAYBE(valid, SHAPE))},
    {"arange", "The numbers from 0", rule_arange,
        PARAMS(NEEDS(count, INTEGER), MAYBE(dtype, DTYPE))},

    // Moving data
    {"view", "A window", rule_view,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(offsets, SHAPE), MAYBE(valid, SHAPE))},
    {"reshape", "The same row-major order in another shape", rule_reshape,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(valid, SHAPE))},
    {"transpose", "Two axes swapped", rule_transpose,
        PARAMS(NEEDS(x, VALUE), MAYBE(axis, INTEGER), MAYBE(other_axis, INTEGER))},
    {"cat", "The valid parts, joined", rule_cat,
        PARAMS(NEEDS(parts, VALUES), MAYBE(axis, INTEGER), MAYBE(valid, SHAPE))},
    {"expand", "Axes of length 1, repeated", rule_expand,
        PARAMS(NEEDS(x, VALUE), NEEDS(shape, SHAPE), MAYBE(valid, SHAPE))},
    {"fill_padding", "A number in place of the padding", rule_fill_padding,
        PARAMS(NEEDS(x, VALUE), NEEDS(value, NUMBER))},
    {"allow_undefined", "Lets padding and unwritten workspace be read", rule_allow_undefined,
        NO_PARAMS},
    {"assemble", "Writes a value into a tensor", rule_assemble,
        PARAMS(NEEDS(x, VALUE), NEEDS(offsets, SHAPE), NEEDS(destination, VALUE), NAMED(add, FLAG))},
    {"scatter", "Writes rows into the slots of a cache", rule_scatter,
        PARAMS(NEEDS(cache, VALUE), NEEDS(index, VALUE), NEEDS(source, VALUE))},

    // Arithmetic
    {"+", "Sum", BINARY(OP_VADD, NUMBERS), .metamethod = "__add"},
    {"-", "Difference", BINARY(OP_VSUB, NUMBERS), .metamethod = "__sub"},
    {"*", "Product", BINARY(OP_VMUL, NUMBERS), .metamethod = "__mul"},
    {"/", "Quotient", BINARY(OP_VDIV, FLOATS), .metamethod = "__div"},
    {"^", "A whole power from 2 to 8, as products", rule_power,
        PARAMS(NEEDS(a, OPERAND), NEEDS(b, OPERAND)), OP_VMUL, NUMBERS, .metamethod = "__pow"},
    {"neg", "The product with -1", rule_negate,
        PARAMS(NEEDS(x, VALUE)), OP_VMUL, NUMBERS, .metamethod = "__unm"},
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
    {"sum", "Sum along an axis", REDUCTION(OP_VSUM, NUMBERS)},
    {"amax", "Largest along an axis", REDUCTION(OP_VAMAX, NUMBERS)},
    {"amin", "Smallest along an axis", REDUCTION(OP_VAMIN, NUMBERS)},
    {"matmul", "A matrix product, with an epilogue", rule_matmul,
        PARAMS(NEEDS(a, VALUE), NEEDS(b, VALUE), MAYBE(out_dtype, DTYPE), NAMED(trans_a, FLAG),
               NAMED(trans_b, FLAG), NAMED(bias, OPERAND), NAMED(scale, OPERAND), NAMED(relu, FLAG),
               NAMED(split_k, COUNT), NAMED(swizzle, COUNT))},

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
               NAMED(unroll, INTEGERS), NAMED(group, INTEGER), NAMED(depth, INTEGER))},
    {"next_iteration", "Gives a loop's next index, or closes the loop and gives nothing",
        rule_next_iteration, PARAMS(NEEDS(loop, INTEGER)), .is_only_in_c = true},
    {"end_loop", "Closes a loop early", rule_end_loop,
        PARAMS(NEEDS(loop, INTEGER)), .is_only_in_c = true},
    {"submit", "Ends the stitch window", rule_submit, NO_PARAMS},

    // Tuning
    {"follow_pypto", "Reads tiles as PyPTO does", rule_follow_pypto, NO_PARAMS, .is_only_in_c = true},
    {"label", "Names the ops that follow", rule_label, PARAMS(MAYBE(name, TEXT))},
    {"cube_tile", "Sets the cube tile", rule_cube_tile,
        PARAMS(NEEDS(tile, TEXT), NAMED(split_k, FLAG))},
    {"vec_tile", "Sets the vector tile, and gives the one in force", rule_vec_tile,
        PARAMS(NEEDS(tile, TEXT))},
    {"option", "Sets an option, or one label's entry in a merge map", rule_option,
        PARAMS(NEEDS(name, TEXT), NEEDS(value, INTEGER), NAMED(label, TEXT))},
    {0},
};
// clang-format on

const OpInfo *op_find(const char *name)
{
    for (const OpInfo *op = op_table; op->name; op++)
        if (op->name[0] == name[0] && text_equal(op->name, name))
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

const OpInfo *op_of_opcode(Opcode opcode)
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
