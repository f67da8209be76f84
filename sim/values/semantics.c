#include "sim/values/semantics.h"

#include "base/tensor/numeric.h"
#include "sim/values/lookups.h"
#include "sim/values/rows.h"

// This is one position of the destination.
typedef struct {
    const BoundInstr *bound;
    int64_t plane, row, col;
} At;

// An operation has a rule in each of the two kinds of arithmetic. Unary ones ignore `b`.
typedef float FloatRule(float a, float b);
typedef int64_t IntegerRule(int64_t a, int64_t b);

typedef struct {
    void (*element)(const At *at, uint8_t *out);
    FloatRule *on_floats;
    IntegerRule *on_integers;
    RowMeaning *row; // It stands in for `element` where a row's elements depend on each other.
} Meaning;

static const Meaning *meaning_of(const BoundInstr *bound);

static const uint8_t *source(const At *at, int32_t index)
{
    return view_at(&at->bound->src[index], at->plane, at->row, at->col);
}

static double value_at(const View *view, int64_t plane, int64_t row, int64_t col)
{
    return view->base ? element_load(view_at(view, plane, row, col), view->dtype) : 0;
}

static double source_value(const At *at, int32_t index)
{
    return value_at(&at->bound->src[index], at->plane, at->row, at->col);
}

#define FLOAT_RULE(name, expression)    \
    static float name(float a, float b) \
    {                                   \
        (void)b;                        \
        return expression;              \
    }

#define INTEGER_RULE(name, expression)        \
    static int64_t name(int64_t a, int64_t b) \
    {                                         \
        (void)b;                              \
        return expression;                    \
    }

FLOAT_RULE(add_floats, a + b)
FLOAT_RULE(subtract_floats, a - b)
FLOAT_RULE(multiply_floats, (a * b))
FLOAT_RULE(divide_floats, a / b)
FLOAT_RULE(abs_float, fabsf(a))
FLOAT_RULE(exp_float, float_exp(a))
FLOAT_RULE(ln_float, float_ln(a))
FLOAT_RULE(sqrt_float, sqrtf(a))
FLOAT_RULE(rsqrt_float, float_rsqrt(a))
INTEGER_RULE(add_integers, a + b)
INTEGER_RULE(subtract_integers, a - b)
INTEGER_RULE(multiply_integers, (a * b))
INTEGER_RULE(max_integers, a > b ? a : b)
INTEGER_RULE(min_integers, a < b ? a : b)
INTEGER_RULE(abs_integer, a < 0 ? -a : a)

static double apply_rule(const Meaning *meaning, DType dtype, double a, double b)
{
    if (dtype_is_float(dtype))
        return meaning->on_floats((float)a, (float)b);
    return int32_wrap(meaning->on_integers((int64_t)a, (int64_t)b));
}

// An integer keeps its low bits, and a float is rounded to nearest.
static void store_result(uint8_t *out, DType dtype, double value)
{
    element_store(out, dtype,
                  dtype_is_float(dtype) ? value
                                        : value_cast(value, dtype, ROUND_RINT, false, NULL));
}

static void arithmetic(const At *at, uint8_t *out)
{
    const DType dtype = at->bound->dst.dtype;
    store_result(
        out, dtype,
        apply_rule(meaning_of(at->bound), dtype, source_value(at, 0), source_value(at, 1)));
}

static void compare(const At *at, uint8_t *out)
{
    const double a = source_value(at, 0), b = source_value(at, 1);
    const bool results[OP_COUNT] = {[OP_VLT] = (a < b),  [OP_VLE] = (a <= b), [OP_VGT] = (a > b),
                                    [OP_VGE] = (a >= b), [OP_VEQ] = (a == b), [OP_VNE] = (a != b)};
    *out = results[at->bound->instr->op];
}

static void multiply_add(const At *at, uint8_t *out)
{
    const float product = (float)source_value(at, 0) * (float)source_value(at, 1);
    element_store(out, at->bound->dst.dtype, product + (float)source_value(at, 2));
}

static void round_whole(const At *at, uint8_t *out)
{
    element_store(out, DTYPE_FP32,
                  round_to_integer(source_value(at, 0), at->bound->instr->rounding));
}

static void logic(const At *at, uint8_t *out)
{
    const Opcode op = at->bound->instr->op;
    for (int64_t i = 0; i < at->bound->dst.element_bytes; i++) {
        const uint8_t a = source(at, 0)[i], b = op == OP_VNOT ? 0 : source(at, 1)[i];
        out[i] = (uint8_t)(op == OP_VAND ? a & b : op == OP_VOR ? a | b : ~a);
    }
}

static void shift_left(const At *at, uint8_t *out)
{
    const DType dtype = at->bound->dst.dtype;
    const uint64_t bits = number_load(source(at, 0), dtype).bits;
    const uint64_t moving = dtype_info(dtype)->highest; // It has every bit but a sign bit.
    const uint64_t shifted = bits << (uint32_t)source_value(at, 1);
    number_store(out, dtype, integer_wrap((shifted & moving) | (bits & ~moving), dtype));
}

static void shift_right(const At *at, uint8_t *out)
{
    element_store(out, at->bound->dst.dtype,
                  floor(ldexp(source_value(at, 0), -(int)source_value(at, 1))));
}

static void choose(const At *at, uint8_t *out)
{
    memmove(out, source(at, *source(at, 0) ? 1 : 2), (size_t)at->bound->dst.element_bytes);
}

static void copy(const At *at, uint8_t *out)
{
    memmove(out, source(at, 0), (size_t)at->bound->dst.element_bytes);
}

static void zero(const At *at, uint8_t *out)
{
    memset(out, 0, (size_t)at->bound->dst.element_bytes);
}

static void transpose(const At *at, uint8_t *out)
{
    copy(&(At){at->bound, at->plane, at->col, at->row}, out);
}

static void cast(const At *at, uint8_t *out)
{
    const Instr *instr = at->bound->instr;
    const DType to = instr->dst.dtype;
    const Number number = number_load(source(at, 0), instr->src[0].dtype);
    number_store(out, to, number_cast(number, to, instr->rounding, instr->saturate, NULL));
}

static void iota(const At *at, uint8_t *out)
{
    const DType to = at->bound->dst.dtype;
    const Number number = integer_number(int32_wrap((int64_t)source_value(at, 0) + at->col));
    number_store(out, to, number_cast(number, to, ROUND_RINT, false, NULL));
}

// Returns what column `col` holds once the row has been folded down to `width` columns, in the
// order of floats_sum.
static double fold(const At *at, int64_t col, int64_t width)
{
    const View *row = &at->bound->src[0];
    int64_t wider = at->bound->extent.cols;
    if (width == wider)
        return value_at(row, at->plane, at->row, col);
    while (wider - wider / 2 > width)
        wider -= wider / 2;
    const double lower = fold(at, col, wider);
    if (col + width >= wider)
        return lower;
    return apply_rule(meaning_of(at->bound), row->dtype, lower, fold(at, col + width, wider));
}

static void reduce(const At *at, uint8_t *out)
{
    store_result(out, at->bound->dst.dtype, fold(at, 0, 1));
}

float fixpipe_scale(const View *scale, int64_t col)
{
    return float_from_bits(float_bits((float)value_at(scale, 0, 0, col)) & FIXPIPE_SCALE_MASK);
}

static void fixpipe(const At *at, uint8_t *out)
{
    const BoundInstr *bound = at->bound;
    double value = source_value(at, 0);
    if (bound->src[1].base)
        value = (float)value * fixpipe_scale(&bound->src[1], at->col);
    if (bound->instr->relu && value <= 0)
        value = 0;
    element_store(out, bound->dst.dtype, value);
}

static void move(const At *at, uint8_t *out)
{
    const Instr *instr = at->bound->instr;
    uint8_t moved[sizeof(int64_t)];
    if (instr->src[0].space == SPACE_L0C)
        fixpipe(at, moved);
    else if (instr->src[0].dtype != instr->dst.dtype)
        cast(at, moved);
    else if (instr->transpose)
        transpose(at, moved);
    else
        copy(at, moved);

    if (instr->atomic_add)
        update_element(out, moved, instr->dst.dtype, false);
    else
        memcpy(out, moved, (size_t)at->bound->dst.element_bytes);
}

// Each product is rounded, then added, in ascending k.
static void mmad(const At *at, uint8_t *out)
{
    const BoundInstr *bound = at->bound;
    const DType dtype = bound->dst.dtype;
    const View *start = bound->instr->accumulate ? &bound->dst : &bound->src[2];
    double sum = value_at(start, 0, bound->instr->accumulate ? at->row : 0, at->col);
    for (int64_t k = 0; k < bound->instr->extent[DIM_K]; k++) {
        const double a = value_at(&bound->src[0], 0, at->row, k);
        const double b = value_at(&bound->src[1], 0, k, at->col);
        if (dtype_is_float(dtype))
            sum = (float)sum + (float)a * (float)b;
        else
            sum = int32_wrap((int64_t)(sum + a * b));
    }
    element_store(out, dtype, sum);
}

static const Meaning meanings[OP_COUNT] = {
    [OP_MOVE] = {.element = move},
    [OP_SCOPY] = {.element = copy},
    [OP_MMAD] = {.element = mmad},
    [OP_VADD] = {arithmetic, add_floats, .on_integers = add_integers},
    [OP_VSUB] = {arithmetic, subtract_floats, .on_integers = subtract_integers},
    [OP_VMUL] = {arithmetic, multiply_floats, .on_integers = multiply_integers},
    [OP_VDIV] = {arithmetic, divide_floats, .on_integers = NULL},
    [OP_VMAX] = {arithmetic, float_max, .on_integers = max_integers},
    [OP_VMIN] = {arithmetic, float_min, .on_integers = min_integers},
    [OP_VMADD] = {.element = multiply_add},
    [OP_VROUND] = {.element = round_whole},
    [OP_VAND] = {.element = logic},
    [OP_VOR] = {.element = logic},
    [OP_VNOT] = {.element = logic},
    [OP_VSHL] = {.element = shift_left},
    [OP_VSHR] = {.element = shift_right},
    [OP_VABS] = {arithmetic, abs_float, .on_integers = abs_integer},
    [OP_VEXP] = {arithmetic, exp_float, .on_integers = NULL},
    [OP_VLN] = {arithmetic, ln_float, .on_integers = NULL},
    [OP_VSQRT] = {arithmetic, sqrt_float, .on_integers = NULL},
    [OP_VRSQRT] = {arithmetic, rsqrt_float, .on_integers = NULL},
    [OP_VLT] = {.element = compare},
    [OP_VLE] = {.element = compare},
    [OP_VGT] = {.element = compare},
    [OP_VGE] = {.element = compare},
    [OP_VEQ] = {.element = compare},
    [OP_VNE] = {.element = compare},
    [OP_VSELECT] = {.element = choose},
    [OP_VCAST] = {.element = cast},
    [OP_VCOPY] = {.element = copy},
    [OP_VFILL] = {.element = copy},
    [OP_VIOTA] = {.element = iota},
    [OP_VSUM] = {reduce, add_floats, .on_integers = add_integers},
    [OP_VAMAX] = {reduce, float_max, .on_integers = max_integers},
    [OP_VAMIN] = {reduce, float_min, .on_integers = min_integers},
    [OP_VPROD] = {reduce, multiply_floats, .on_integers = multiply_integers},
    [OP_VARGMAX] = {.row = find_extreme_in_row},
    [OP_VARGMIN] = {.row = find_extreme_in_row},
    [OP_VSORT32] = {.row = sort_runs_of_row},
    [OP_VMERGE4] = {.row = merge_runs_of_row},
    [OP_VCOMPACT] = {.row = compact_row},
    [OP_SCUMSUM] = {.row = scan_row},
    [OP_SCUMPROD] = {.row = scan_row},
    [OP_SOFFSETS] = {.row = make_offsets_of_row},
    [OP_VLOOKUP] = {.row = gather_row},
    [OP_SGATHER] = {.row = gather_row},
    [OP_SSCATTER] = {.row = scatter_row},
    [OP_VUNDEF] = {.element = zero},
    [OP_VGATHER] = {.element = copy},
    [OP_VTRANSPOSE] = {.element = transpose},
};

static const Meaning *meaning_of(const BoundInstr *bound)
{
    return &meanings[bound->instr->op];
}

void execute_by_definition(const BoundInstr *bound)
{
    const Meaning *meaning = meaning_of(bound);
    int64_t extent[DIM_COUNT];
    instr_operand_extent(bound->instr, &bound->instr->dst, extent);
    for (At at = {.bound = bound}; at.plane < extent[DIM_PLANE]; at.plane++)
        for (at.row = 0; at.row < extent[DIM_ROW]; at.row++) {
            if (meaning->row)
                meaning->row(bound, at.plane, at.row);
            for (at.col = 0; !meaning->row && at.col < extent[DIM_COL]; at.col++)
                meaning->element(&at, view_at(&bound->dst, at.plane, at.row, at.col));
        }
}
