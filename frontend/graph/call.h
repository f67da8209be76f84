// A call to an op of the kernel language: how ops.c describes one, and the arguments that Lua,
// cubesim.h and the log each make of their own.
#pragma once

#include "frontend/graph/value.h"
#include "isa/opcodes.h"

enum { MAX_OP_PARAMS = 13, MAX_OP_RESULTS = 2, MAX_LIST_INTEGERS = 8 };

typedef enum {
    ARG_NONE,    // an argument that was left out
    ARG_VALUE,   // a tensor or an op's result
    ARG_OPERAND, // the same, or a number
    ARG_VALUES,  // a list of tensors and results
    ARG_NUMBER,  // an element's value, exact if it is an integer
    ARG_INTEGER,
    ARG_COUNT,    // an integer of 1 or more, or 0 for `auto`
    ARG_FLAG,     // true or false
    ARG_SHAPE,    // extents or offsets
    ARG_INTEGERS, // a list that is not tied to axes
    ARG_DTYPE,
    ARG_CHOICE, // one of the parameter's words
    ARG_TEXT,
    ARG_INIT, // how to fill a tensor
    ARG_TYPE_COUNT
} ArgType;

// This is an argument or a result. It borrows whatever it points to.
typedef struct {
    ArgType type;
    union {
        Value value; // also for ARG_OPERAND
        struct {
            const Value *items;
            size_t count;
        } values;
        Number number;
        int64_t integer; // also a count, a flag, a dtype, and the position of a choice
        Shape shape;
        struct {
            int64_t items[MAX_LIST_INTEGERS];
            size_t count;
        } integers;
        const char *text;
        struct {
            InitRecipe recipe; // INIT_DATA with NULL data leaves the caller to fill the tensor
            size_t data_bytes;
        } init;
    };
} Arg;

typedef enum {
    PASS_REQUIRED,
    PASS_OPTIONAL, // by position, and it may be left out
    PASS_NAMED,    // in Lua's table of options; these come last, and may all be left out
} Passing;

typedef struct {
    const char *name;
    ArgType type;
    Passing passing;
    const char *const *choices;
    size_t choice_count;
} OpParam;

// An op that gives nothing, or has failed, leaves the first as ARG_NONE.
typedef struct {
    Arg items[MAX_OP_RESULTS];
} Results;

typedef struct Builder Builder;
typedef struct OpInfo OpInfo;

typedef struct {
    const OpInfo *op;
    Arg args[MAX_OP_PARAMS]; // one for each parameter of the op
} Call;

// Applies an op's rules of shape and type, and adds its nodes. Every required argument is there.
typedef Results OpRule(Builder *builder, const Call *call);

// An op that is made of several instructions is a formula; see rules/formulas/term.h.
struct FormulaTerm;
typedef struct FormulaTerm UnaryFormula(struct FormulaTerm x);
typedef struct FormulaTerm BinaryFormula(struct FormulaTerm a, struct FormulaTerm b);

struct OpInfo {
    const char *name; // a function's, or an operator's symbol
    const char *summary;
    OpRule *rule;
    const OpParam *params;  // ends with one that has no name
    Opcode opcode;          // tells apart the ops that share a rule
    EnumSet dtypes;         // that its operands may have; 0 if the rule alone decides
    UnaryFormula *unary;    // the formula, if its rule is rule_formula and it has one operand
    BinaryFormula *binary;  // or if it has two
    const char *metamethod; // if Lua writes it as an operator
    bool is_only_in_c;      // Lua has syntax of its own for it
    bool only_moves;        // it gives elements of its first argument, and perhaps its number
    bool steers;            // the caller may branch on its result, so a replay must get the same
};

// Every call looks up its op and its parameters by name, and most names differ at once.
static inline bool name_is(const char *known, const char *name)
{
    return known[0] == name[0] && text_equal(known, name);
}

// Starts a call with every argument left out.
void call_start(Call *call, const OpInfo *op);

uint32_t op_positional_count(const OpInfo *op);

// Returns the position of a parameter, or NO_INDEX.
uint32_t op_find_param(const OpInfo *op, const char *name);

// The op must have such a parameter.
const Arg *call_arg(const Call *call, const char *name);

// An argument that was left out gives NO_VALUE, NULL, false or the fallback.
Value call_value(const Call *call, const char *name);
const Shape *call_shape(const Call *call, const char *name);
const char *call_text(const Call *call, const char *name);
bool call_flag(const Call *call, const char *name);
int64_t call_integer(const Call *call, const char *name, int64_t fallback);
DType call_dtype(const Call *call, const char *name, DType fallback);

#define NO_RESULTS ((Results){0})

static inline Results value_result(Value value)
{
    return (Results){{{ARG_VALUE, .value = value}}};
}

static inline Results integer_result(int64_t integer)
{
    return (Results){{{ARG_INTEGER, .integer = integer}}};
}
