// A tensor is declared on one line, and its contents may follow:
//
//     .tensor x input fp16 [128, 256] layout=nz cache=bypass uniform=[-1, 1]
//     .tensor lengths input int32 [8] shaping data
//     .data 4096*7 100
#include "base/tensor/numeric.h"
#include "isa/casm/statements.h"

#include <inttypes.h>

enum { DATA_LINE_CHARS = 90 };

typedef enum {
    KEY_LAYOUT,
    KEY_CACHE,
    KEY_FILL,
    KEY_UNIFORM,
    KEY_NORMAL,
    KEY_EPS,
    KEY_TOL,
    KEY_RTOL,
    KEY_ATOL,
    KEY_DATA, // The keys from here on take no value.
    KEY_SHAPING,
    KEY_COUNT
} Key;

static const char *const key_names[KEY_COUNT] = {
    [KEY_LAYOUT] = "layout",   [KEY_CACHE] = "cache",     [KEY_FILL] = "fill",
    [KEY_UNIFORM] = "uniform", [KEY_NORMAL] = "normal",   [KEY_EPS] = "eps",
    [KEY_TOL] = "tol",         [KEY_RTOL] = "rtol",       [KEY_ATOL] = "atol",
    [KEY_DATA] = "data",       [KEY_SHAPING] = "shaping",
};

static void append_real(Text *out, Key key, double value)
{
    text_printf(out, " %s=%s", key_names[key], real_text(value).text);
}

static void append_recipe(Text *out, const Tensor *tensor)
{
    const InitRecipe *init = &tensor->init;
    if (init->kind == INIT_DATA)
        text_printf(out, " %s", key_names[KEY_DATA]);
    else if (init->kind == INIT_NORMAL)
        append_real(out, KEY_NORMAL, init->sigma);
    else if (init->kind == INIT_UNIFORM)
        text_printf(out, " %s=[%s, %s]", key_names[KEY_UNIFORM], number_text(init->low).text,
                    number_text(init->high).text);
    else if (tensor->role == ROLE_INPUT || init->value.bits != 0)
        text_printf(out, " %s=%s", key_names[KEY_FILL], number_text(init->value).text);
}

// The format spells the default of an 8-bit integer `rtol=0 atol=1`, although that error is allowed
// only where a float was rounded. `atol=1` alone allows it everywhere.
static bool has_figures_of_default(const Tensor *tensor)
{
    const Tolerance *limits = &tensor->tolerance, usual = tolerance_default(tensor->type.dtype);
    return usual.only_where_rounded && limits->elementwise && limits->rtol == usual.rtol &&
           limits->atol == usual.atol;
}

static void append_tolerance(Text *out, const Tensor *tensor)
{
    const Tolerance *limits = &tensor->tolerance;
    if (!limits->elementwise) {
        append_real(out, KEY_EPS, limits->eps);
        append_real(out, KEY_TOL, limits->tol);
        return;
    }
    if (limits->only_where_rounded || !has_figures_of_default(tensor))
        append_real(out, KEY_RTOL, limits->rtol);
    append_real(out, KEY_ATOL, limits->atol);
}

void append_tensor(Text *out, const Tensor *tensor)
{
    const TensorType *type = &tensor->type;
    text_printf(out, " %s %s %s", role_names[tensor->role], dtype_names[type->dtype],
                shape_text(&type->shape).text);
    if (type->layout != LAYOUT_ND)
        text_printf(out, " %s=%s", key_names[KEY_LAYOUT], layout_names[type->layout]);
    if (tensor->cache != CACHE_DEFAULT)
        text_printf(out, " %s=%s", key_names[KEY_CACHE], cache_policy_names[tensor->cache]);
    if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_INOUT)
        append_tolerance(out, tensor);
    if (tensor->shaped_program)
        text_printf(out, " %s", key_names[KEY_SHAPING]);
    append_recipe(out, tensor);
}

// Five digits tell 16-bit floats apart, and nine 32-bit ones.
static ShortText element_text(const uint8_t *element, DType dtype)
{
    const Number number = number_load(element, dtype);
    if (!dtype_is_float(dtype) || !isfinite(number.real))
        return number_text(number);
    return short_printf("%.*g", dtype == DTYPE_FP32 ? 9 : 5, number.real);
}

void print_tensor_data(const Tensor *tensor, FILE *out)
{
    const size_t size = (size_t)dtype_bytes(tensor->type.dtype);
    const uint8_t *at = tensor->init.data;
    int32_t line_chars = 0;
    for (int64_t left = at ? shape_elements(&tensor->type.shape) : 0; left > 0;) {
        int64_t repeats = 1;
        while (repeats < left && memcmp(at, at + (size_t)repeats * size, size) == 0)
            repeats++;
        line_chars += fprintf(out, "%s %s", line_chars ? "" : ".data",
                              element_text(at, tensor->type.dtype).text);
        if (repeats > 1)
            line_chars += fprintf(out, "*%" PRId64, repeats);
        at += (size_t)repeats * size;
        left -= repeats;
        if (line_chars > DATA_LINE_CHARS || left == 0) {
            fputc('\n', out);
            line_chars = 0;
        }
    }
}

static double read_magnitude(Lexer *lexer, Key key)
{
    const double value = number_real(read_number(lexer, key_names[key]));
    if (!(value >= 0) || (key == KEY_NORMAL && isinf(value)))
        lexer_fail(lexer, "%s cannot be %s", key_names[key], real_text(value).text);
    return value;
}

static InitRecipe read_uniform(Lexer *lexer)
{
    InitRecipe init = {.kind = INIT_UNIFORM};
    read_mark(lexer, '[');
    init.low = read_number(lexer, "the low end");
    read_mark(lexer, ',');
    init.high = read_number(lexer, "the high end");
    read_mark(lexer, ']');
    if (!isfinite(number_real(init.low)) || !isfinite(number_real(init.high)) ||
        number_less(init.high, init.low))
        lexer_fail(lexer, "uniform takes [low, high], both finite and in that order");
    return init;
}

static Key read_option(Lexer *lexer, Tensor *tensor)
{
    Tolerance *limits = &tensor->tolerance;
    double *const tolerances[] = {&limits->eps, &limits->tol, &limits->rtol, &limits->atol};
    const Key key = (Key)read_choice(lexer, "a tensor's option", key_names, KEY_COUNT);
    if (key < KEY_DATA)
        read_mark(lexer, '=');
    switch (key) {
    case KEY_LAYOUT:
        tensor->type.layout = (Layout)read_choice(lexer, "a layout", layout_names, LAYOUT_COUNT);
        break;
    case KEY_CACHE:
        tensor->cache = (CachePolicy)read_choice(lexer, "a cache policy", cache_policy_names,
                                                 CACHE_POLICY_COUNT);
        break;
    case KEY_FILL:
        tensor->init = (InitRecipe){.kind = INIT_CONSTANT, .value = read_number(lexer, "a value")};
        break;
    case KEY_UNIFORM:
        tensor->init = read_uniform(lexer);
        break;
    case KEY_NORMAL:
        tensor->init = (InitRecipe){.kind = INIT_NORMAL, .sigma = read_magnitude(lexer, key)};
        break;
    case KEY_DATA:
        tensor->init = (InitRecipe){.kind = INIT_DATA};
        break;
    case KEY_SHAPING:
        tensor->shaped_program = true;
        break;
    default:
        *tolerances[key - KEY_EPS] = read_magnitude(lexer, key);
        limits->elementwise = key >= KEY_RTOL;
    }
    return key;
}

void read_tensor(Lexer *lexer, Tensor *tensor)
{
    TensorType *type = &tensor->type;
    tensor->role = (Role)read_choice(lexer, "a role", role_names, ROLE_COUNT);
    type->dtype = (DType)read_choice(lexer, "a dtype", dtype_names, DTYPE_COUNT);
    type->shape = read_shape(lexer, 0);
    tensor->tolerance = tolerance_default(type->dtype);
    if (tensor->role == ROLE_INPUT)
        tensor->init = (InitRecipe){
            .kind = INIT_UNIFORM, .low = integer_number(-1), .high = integer_number(1)};
    bool given[KEY_COUNT] = {false};
    while (lexer_has_more(lexer))
        given[read_option(lexer, tensor)] = true;
    tensor->tolerance.only_where_rounded =
        has_figures_of_default(tensor) && (given[KEY_RTOL] || !given[KEY_ATOL]);

    if (type->shape.rank < (type->layout == LAYOUT_ND ? 1 : 2))
        lexer_fail(lexer, "a tensor needs an axis, and in NZ order two");
    if (tensor->shaped_program && (tensor->init.kind != INIT_DATA || dtype_is_float(type->dtype)))
        lexer_fail(lexer, "a shaping input holds integers, given as data");
}

static void read_element(Lexer *lexer, DType dtype, uint8_t *element)
{
    const DTypeInfo *info = dtype_info(dtype);
    const Number number = read_number(lexer, "an element");
    if (!dtype_is_float(dtype) && !number_fits(number, dtype))
        lexer_fail(lexer, "an element must be from %" PRId64 " to %" PRIu64 "%s, not %s",
                   info->lowest, info->highest,
                   number_as_integer(number).kind == NUMBER_REAL ? " and whole" : "",
                   number_text(number).text);
    number_store(element, dtype, number);
}

void read_tensor_data(Lexer *lexer, const TensorType *type, uint8_t *data, int64_t *filled)
{
    const size_t size = (size_t)dtype_bytes(type->dtype);
    const int64_t elements = shape_elements(&type->shape);
    while (lexer_has_more(lexer)) {
        uint8_t element[sizeof(int64_t)];
        read_element(lexer, type->dtype, element);
        int64_t repeats =
            accept_mark(lexer, '*') ? read_integer(lexer, "a count", 1, INT64_MAX) : 1;
        if (repeats > elements - *filled)
            lexer_fail(lexer, "more data than the tensor's %" PRId64 " elements", elements);
        for (; repeats > 0 && diag_ok(lexer->diag); repeats--)
            memcpy(data + (size_t)(*filled)++ * size, element, size);
    }
}
