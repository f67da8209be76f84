#include "frontend/graph/rules/formulas/term.h"

#include "frontend/graph/element_ops.h"
#include "frontend/graph/rules/arithmetic.h"

struct Step {
    Opcode op;
    DType dtype;
    Rounding rounding;
    bool saturate;
    Term inputs[MAX_SOURCES];
    Value value; // It is NO_VALUE until the step is emitted.
};

static uint32_t input_count(const Step *step)
{
    return opcode_table[step->op].sources;
}

static Term constant_of(Number number, DType dtype)
{
    return (Term){.dtype = dtype, .number = number_round(number, dtype)};
}

Term term_constant(double value, DType dtype)
{
    return constant_of(real_number(value), dtype);
}

static Term pushed(Formula *formula, const Step *step)
{
    VEC_PUSH(&formula->steps, *step);
    return (Term){formula, (uint32_t)formula->steps.count - 1, step->dtype, false, {{0}, 0}};
}

Term formula_operand(Formula *formula, Value x, DType dtype)
{
    Term term = {.dtype = dtype};
    if (x.kind == VALUE_NUMBER)
        builder_round_number(formula->builder, formula->builder->op->name, x.number, dtype,
                             &term.number);
    else
        term = pushed(formula, &(Step){.dtype = x.dtype, .value = x});
    term.is_flag = term.dtype == DTYPE_BOOL || (term.dtype == DTYPE_INT8 && value_is_flag(&x));
    return term;
}

static uint64_t bits_of(Term constant)
{
    uint64_t bits = 0;
    number_store(&bits, constant.dtype, constant.number);
    return bits;
}

static Number folded(const Step *step)
{
    const Term a = step->inputs[0], b = step->inputs[1], c = step->inputs[2];
    if (step->op == OP_VCAST)
        return number_cast(a.number, step->dtype, step->rounding, step->saturate, NULL);
    if (op_is_on_bits(step->op))
        return number_load(&(uint64_t){bits_op(step->op, bits_of(a), bits_of(b))}, step->dtype);
    if (!dtype_is_float(step->dtype))
        return integer_wrap(integer_op(step->op, a.number, b.number), step->dtype);
    return real_number(float_op(step->op, step->rounding, (float)a.number.real,
                                (float)b.number.real, (float)c.number.real));
}

static Term recorded(const Step *step)
{
    for (uint32_t i = 0; i < input_count(step); i++)
        if (!term_is_constant(step->inputs[i]))
            return pushed(step->inputs[i].formula, step);
    return constant_of(folded(step), step->dtype);
}

static bool is_literal(Term x)
{
    return x.dtype == DTYPE_COUNT;
}

// Gives the literals among the terms the dtype of the others, which it returns.
static DType type_literals(Term *terms, size_t count)
{
    DType dtype = DTYPE_FP32;
    for (size_t i = count; i-- > 0;)
        dtype = is_literal(terms[i]) ? dtype : terms[i].dtype;
    for (size_t i = 0; i < count; i++)
        terms[i] = is_literal(terms[i]) ? constant_of(terms[i].number, dtype) : terms[i];
    return dtype;
}

Term term_unary(Opcode op, Term x)
{
    return recorded(&(Step){.op = op, .dtype = x.dtype, .inputs = {x}});
}

Term term_round(Term x, Rounding rounding)
{
    return recorded(
        &(Step){.op = OP_VROUND, .dtype = x.dtype, .rounding = rounding, .inputs = {x}});
}

Term term_cast(Term x, DType dtype)
{
    const bool saturate = dtype_is_float(x.dtype) && !dtype_is_float(dtype);
    return x.dtype == dtype
               ? x
               : recorded(
                     &(Step){.op = OP_VCAST, .dtype = dtype, .saturate = saturate, .inputs = {x}});
}

Term term_bitcast(Term x, DType dtype)
{
    return x.dtype == dtype ? x : recorded(&(Step){.op = OP_VCOPY, .dtype = dtype, .inputs = {x}});
}

static Term compared(Step step)
{
    for (size_t i = 0; i < 2; i++)
        step.inputs[i] = term_cast(step.inputs[i], dtype_for_comparing(step.dtype));
    step.dtype = DTYPE_INT8;
    Term flag = recorded(&step);
    flag.is_flag = true;
    return flag;
}

// A constant flag either decides an `and` or an `or`, or leaves it to the other.
static Term joined_flags(const Step *step)
{
    const Term *flags = step->inputs;
    for (size_t i = 0; i < 2; i++)
        if (term_is_constant(flags[i]))
            return term_equals(flags[i], step->op == OP_VOR) ? flags[i] : flags[1 - i];
    Term flag = recorded(step);
    flag.is_flag = true;
    return flag;
}

Term term_binary(Opcode op, Term a, Term b)
{
    Step step = {.op = op, .inputs = {a, b}};
    step.dtype = type_literals(step.inputs, 2);
    if (opcode_table[op].form == OPERANDS_COMPARE)
        return compared(step);
    return op_is_on_bits(op) && a.is_flag && b.is_flag ? joined_flags(&step) : recorded(&step);
}

Term term_multiply_add(Term a, Term b, Term c)
{
    Step step = {.op = OP_VMADD, .inputs = {a, b, c}};
    step.dtype = type_literals(step.inputs, 3);
    return dtype_is_float(step.dtype) ? recorded(&step) : ADD(MUL(a, b), c);
}

Term term_where(Term condition, Term a, Term b)
{
    Step step = {.op = OP_VSELECT, .inputs = {condition, a, b}};
    step.dtype = type_literals(step.inputs + 1, 2);
    if (term_is_constant(condition))
        return step.inputs[term_equals(condition, 0) ? 2 : 1];
    return recorded(&step);
}

// No step is added meanwhile, so none moves.
Value formula_emit(Formula *formula, Term result)
{
    Step *step = &formula->steps.items[result.step];
    if (step->value.kind != VALUE_NONE || !builder_ok(formula->builder))
        return step->value;
    const Node node = {.op = step->op,
                       .dtype = step->dtype,
                       .input_count = input_count(step),
                       .rounding = step->rounding,
                       .saturate = step->saturate};
    Value operands[MAX_SOURCES];
    DType number_dtype = step->dtype;
    for (uint32_t i = 0; i < node.input_count; i++) {
        const Term input = step->inputs[i];
        number_dtype = term_is_constant(input) ? input.dtype : number_dtype;
        operands[i] =
            term_is_constant(input) ? number_value(input.number) : formula_emit(formula, input);
    }
    step->value = builder_elementwise(formula->builder, node, operands, number_dtype);
    return step->value;
}

void formula_free(Formula *formula)
{
    VEC_FREE(&formula->steps);
}
