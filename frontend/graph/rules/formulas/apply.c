#include "frontend/graph/rules/formulas/apply.h"

#include "frontend/graph/rules/adaptation.h"
#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/formulas/division.h"
#include "frontend/graph/rules/formulas/floats.h"
#include "frontend/graph/rules/views.h"

// One call's use of a formula. Its terms point into it, so it must not move.
typedef struct {
    Formula formula;
    uint32_t count;
    Value values[MAX_SOURCES];
    Term terms[MAX_SOURCES];
    DType dtype;     // The operands have this one.
    bool keeps_int8; // One of them does.
} Application;

// Returns the operand that decides the dtype, preferring one that has a dtype of its own.
static const Value *leading_operand(const Application *app)
{
    const Value *leading = app->values;
    for (const Value *x = leading + 1; x < app->values + app->count; x++)
        if (x->kind != VALUE_NUMBER &&
            (leading->kind == VALUE_NUMBER || x->adapts < leading->adapts))
            leading = x;
    return leading;
}

// Comparisons and what is made of them take a dtype that the op accepts. Among themselves, they
// stay flags in an op that takes bools.
static DType common_dtype(const Application *app, EnumSet accepted)
{
    const Value *leading = leading_operand(app);
    bool are_flags = set_has(accepted, DTYPE_BOOL);
    for (uint32_t i = 0; i < app->count; i++)
        are_flags = are_flags && value_is_flag(&app->values[i]);
    if (leading->adapts == ADAPTS_TO_ANY && app->keeps_int8 && set_has(accepted, DTYPE_INT8))
        return DTYPE_INT8;
    if (leading->adapts == ADAPTS_NEVER || are_flags ||
        (leading->dtype != DTYPE_INT8 && set_has(accepted, leading->dtype)))
        return leading->dtype;
    return set_has(accepted, DTYPE_FP32) ? DTYPE_FP32 : DTYPE_INT32;
}

static bool share_dtype(Builder *builder, Application *app)
{
    const Value *leading = leading_operand(app);
    if (!builder_check_operand(builder, builder->op->name, leading))
        return false;
    app->dtype = common_dtype(app, builder->op->dtypes);
    for (uint32_t i = 0; i < app->count; i++)
        app->values[i] = builder_adapt(builder, app->values[i], app->dtype);
    for (const Value *x = app->values; x < app->values + app->count && builder_ok(builder); x++)
        if (x->kind != VALUE_NUMBER)
            builder_check_same_dtype(builder, x < leading ? x : leading, x < leading ? leading : x);
    return builder_ok(builder) && builder_check_dtype(builder, leading);
}

// The operands are the call's first arguments.
static void collect(Application *app, Builder *builder, const Call *call, uint32_t count)
{
    *app = (Application){.formula.builder = builder, .count = count};
    for (uint32_t i = 0; i < count; i++) {
        app->values[i] = call->args[i].value;
        app->keeps_int8 |= app->values[i].keeps_int8;
    }
}

static bool make_terms(Builder *builder, Application *app)
{
    if (!builder_align_operands(builder, app->values, app->count))
        return false;
    for (uint32_t i = 0; i < app->count; i++)
        app->terms[i] = formula_operand(&app->formula, app->values[i], app->dtype);
    if (!builder_ok(builder))
        formula_free(&app->formula);
    return builder_ok(builder);
}

static bool start(Application *app, Builder *builder, const Call *call, uint32_t count)
{
    collect(app, builder, call, count);
    return share_dtype(builder, app) && make_terms(builder, app);
}

// A formula is constant only if one operand is a tensor, which then gives it its shape.
static Value spread(Builder *builder, const Application *app, Term constant)
{
    const Value *like = leading_operand(app);
    return builder_view(builder,
                        builder_full(builder, &like->valid, constant.number, constant.dtype),
                        &like->shape, NULL, NULL);
}

// A formula from integers to integers is exact, whatever floats it uses on the way.
static void mark_steps(Graph *graph, size_t first, bool on_integers)
{
    for (size_t id = first; id < graph->nodes.count; id++) {
        Node *step = &graph->nodes.items[id];
        if (step->kind == NODE_ELEMENTWISE) {
            step->in_formula = true;
            step->in_integer_op = on_integers;
        }
    }
}

// A result returns to the operands' dtype, unless it is a flag, or a float made from integers.
static Results finish(Application *app, Term result)
{
    if (!result.is_flag && dtype_is_float(result.dtype) == dtype_is_float(app->dtype))
        result = term_cast(result, app->dtype);
    Graph *graph = app->formula.builder->graph;
    const size_t first_step = graph->nodes.count;
    Value value = term_is_constant(result) ? spread(app->formula.builder, app, result)
                                           : formula_emit(&app->formula, result);
    mark_steps(graph, first_step, !dtype_is_float(app->dtype) && !dtype_is_float(result.dtype));
    const bool adapts = result.is_flag && result.dtype == DTYPE_INT8;
    value.adapts = adapts ? ADAPTS_TO_ANY : ADAPTS_NEVER;
    value.range = adapts ? FLAG_RANGE : (IntegerRange){0};
    const bool is_on_bits = !set_has(app->formula.builder->op->dtypes, DTYPE_FP32);
    value.keeps_int8 = adapts && is_on_bits && app->keeps_int8;
    formula_free(&app->formula);
    return value_result(value);
}

static Term widened(Term x)
{
    return dtype_is_float(x.dtype) ? term_cast(x, DTYPE_FP32) : x;
}

Results rule_formula(Builder *builder, const Call *call)
{
    const OpInfo *op = call->op;
    Application app;
    if (!start(&app, builder, call, op->unary ? 1 : 2))
        return NO_RESULTS;
    const Term first = widened(app.terms[0]);
    return finish(&app, op->unary ? op->unary(first) : op->binary(first, widened(app.terms[1])));
}

// A product or a maximum of flags is a number, whose other bits are -1 or -2: true either way.
Results rule_bitwise_not(Builder *builder, const Call *call)
{
    const Value x = call_value(call, "x");
    if (x.range.is_known && x.range.low == 0 && x.range.high == 1 && !value_is_flag(&x))
        builder_warn(builder, WARNING_INVERTED_COUNT,
                     "'~' turns every bit of this number, which is 0 or 1, and so never gives 0; "
                     "for a condition, use logical_not");
    return rule_formula(builder, call);
}

Results rule_round(Builder *builder, const Call *call)
{
    enum { FP32_DIGITS = 38, INT32_DIGITS = 9 }; // These are the largest powers of ten they hold.
    Application app;
    const int64_t decimals = call_integer(call, "decimals", 0);
    const bool is_float = dtype_is_float(call_value(call, "x").dtype);
    const int64_t least = is_float ? -FP32_DIGITS : -INT32_DIGITS;
    if (decimals < least || decimals > FP32_DIGITS)
        BUILDER_FAIL(builder, "round: decimals goes from %" PRId64 " to %d, not %" PRId64, least,
                     FP32_DIGITS, decimals);
    if (!start(&app, builder, call, 1))
        return NO_RESULTS;
    double scale = 1;
    for (int64_t digit = 0; digit < llabs(decimals); digit++)
        scale *= 10;
    const Term x = widened(app.terms[0]);
    if (decimals == 0 || (decimals > 0 && x.dtype != DTYPE_FP32))
        return finish(&app, whole_number(x, ROUND_RINT));
    if (decimals > 0)
        return finish(&app, DIV(RINT(MUL(x, scale)), scale));
    return finish(&app, nearest_multiple(x, scale));
}

// The instruction takes fp16 as it is.
Results rule_multiply_add(Builder *builder, const Call *call)
{
    Application app;
    if (!start(&app, builder, call, 3))
        return NO_RESULTS;
    return finish(&app, MADD(app.terms[0], app.terms[1], app.terms[2]));
}

static Term truth_of(Term x)
{
    return x.is_flag && x.dtype == DTYPE_INT8 ? x : NE(x, 0);
}

// Its operands may differ in dtype.
Results rule_logical_and(Builder *builder, const Call *call)
{
    Application app;
    collect(&app, builder, call, 2);
    if (!make_terms(builder, &app))
        return NO_RESULTS;
    return finish(&app, AND(truth_of(app.terms[0]), truth_of(app.terms[1])));
}

// A small whole power is a product, which is rounded to x's dtype at every step.
Results rule_power(Builder *builder, const Call *call)
{
    enum { MOST_FACTORS = 8 };
    const Value x = call_value(call, "a"), power = call_value(call, "b");
    const double exponent = power.kind == VALUE_NUMBER ? number_real(power.number) : 0;
    const bool multiplies =
        x.kind != VALUE_NUMBER && set_has(builder->op->dtypes, x.dtype) &&
        (dtype_bytes(x.dtype) > 1 || (x.adapts != ADAPTS_NEVER && !x.keeps_int8));
    if (!(multiplies && exponent >= 2 && exponent <= MOST_FACTORS && exponent == floor(exponent)))
        return rule_formula(builder, call);
    Value product = x;
    for (int32_t factor = 1; factor < (int32_t)exponent; factor++)
        product = builder_binary(builder, OP_VMUL, product, x);
    return value_result(product);
}
