// What a kernel holds while it is traced: a tensor, a number or the result of an op.
#pragma once

#include "frontend/graph/graph.h"

typedef enum {
    VALUE_NONE,   // an absent operand, or the result of a failed call
    VALUE_NUMBER, // takes the dtype of the operand beside it
    VALUE_TENSOR, // a tensor itself, which is read afresh wherever it is used
    VALUE_NODE,
} ValueKind;

// A result of comparisons and numbers alone takes the dtype of what it meets, as a number does.
typedef enum {
    ADAPTS_NEVER,
    ADAPTS_TO_FLOATS,
    ADAPTS_TO_ANY, // it holds whole numbers
} Adapts;

// Bounds what comes of comparisons and integers alone, to tell whether fp32 holds it exactly. Where
// other numbers took part it is not known, and the bounds are a guess that serves only to warn.
typedef struct {
    bool is_known;
    double low, high;
} IntegerRange;

typedef struct Window Window;

// A value is plain data, and means something only to the builder that made it.
typedef struct {
    ValueKind kind;
    DType dtype;
    Shape shape;          // static
    Shape valid;          // the leading part that holds data; an extent may be 0
    NodeId node;          // NO_INDEX when nothing is valid
    uint32_t tensor;      // the tensor that it is, or is a view or reshape of; else NO_INDEX
    uint32_t serial;      // counts the values that calls have given; the log names it by this
    const Shape *alias;   // the shape of a tensor under another name, or NULL
    const Window *window; // the memory behind a view, if undefined elements are allowed; or NULL
    Adapts adapts;
    bool keeps_int8; // It is a flag that was moved. Where a plain int8 would do, it counts as one.
    IntegerRange range;
    Number number;
} Value;

#define NO_VALUE ((Value){0})

static inline Value number_value(Number number)
{
    return (Value){.kind = VALUE_NUMBER, .number = number};
}

static inline Value integer_value(int64_t integer)
{
    return number_value(integer_number(integer));
}

static inline bool value_is_empty(const Value *value)
{
    return shape_elements(&value->valid) == 0;
}

static inline bool number_is_flag(Number number)
{
    return number_real(number) == 0 || number_real(number) == 1;
}

// A flag is a comparison's result, or a number that could be one.
static inline bool value_is_flag(const Value *x)
{
    return x->kind == VALUE_NUMBER
               ? number_is_flag(x->number)
               : x->dtype == DTYPE_INT8 && x->adapts != ADAPTS_NEVER && x->range.is_known &&
                     x->range.low >= 0 && x->range.high <= 1;
}

// Gives text such as "fp16 [32, 64] (valid [4, 64])".
static inline ShortText value_type_text(const Value *x)
{
    const ShortText type = short_printf("%s %s", dtype_names[x->dtype], shape_text(&x->shape).text);
    return shape_equal(&x->shape, &x->valid)
               ? type
               : short_printf("%s (valid %s)", type.text, shape_text(&x->valid).text);
}
