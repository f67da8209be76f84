#include "frontend/graph/call_text.h"

#include "base/settings.h"

#include <math.h>

#define EMPTY_WORD "\"\""

const char *const arg_type_phrases[ARG_TYPE_COUNT] = {
    [ARG_NONE] = "nothing",
    [ARG_VALUE] = "a tensor",
    [ARG_OPERAND] = "a tensor or a number",
    [ARG_VALUES] = "a list of tensors",
    [ARG_NUMBER] = "a number",
    [ARG_INTEGER] = "an integer",
    [ARG_COUNT] = "a count of 1 or more, or \"auto\"",
    [ARG_FLAG] = "true or false",
    [ARG_SHAPE] = "a list of up to 6 integers",
    [ARG_INTEGERS] = "a list of up to 8 integers",
    [ARG_DTYPE] = "a dtype",
    [ARG_CHOICE] = "a word",
    [ARG_TEXT] = "text",
    [ARG_INIT] = "a number, the data, \"uniform:LOW:HIGH\" or \"normal:SIGMA\"",
};

static const char hex_digits[] = "0123456789abcdef";

static void append(Text *out, const char *text)
{
    text_append(out, text, strlen(text));
}

// A log holds several integers for each op, and printf would take longer than the op's rule does.
static void print_integer(const char *lead, int64_t integer, Text *out)
{
    char digits[sizeof "-9223372036854775808"], *first = digits + sizeof digits;
    uint64_t rest = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    do {
        *--first = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (integer < 0)
        *--first = '-';
    append(out, lead);
    text_append(out, first, (size_t)(digits + sizeof digits - first));
}

// A whole real of up to 15 digits reads as the integer does, but for -0.
static void print_number(Number number, Text *out)
{
    const double real = number_real(number);
    if (real != 0 && fabs(real) < 1e15 && real == trunc(real))
        print_integer("", (int64_t)real, out);
    else
        append(out, number_text(number).text);
}

static void print_byte(uint8_t byte, Text *out)
{
    text_append(out, (const char[]){hex_digits[byte >> 4], hex_digits[byte & 15]}, 2);
}

static bool parse_byte(const char *text, uint8_t *byte)
{
    const char *high = text[0] ? strchr(hex_digits, text[0]) : NULL;
    const char *low = high && text[1] ? strchr(hex_digits, text[1]) : NULL;
    if (low)
        *byte = (uint8_t)((high - hex_digits) << 4 | (low - hex_digits));
    return low != NULL;
}

static bool is_plain(char character)
{
    return (uint8_t)character > ' ' && character != '\\' && character != '"' && character != '=';
}

static void print_escaped(char character, Text *out)
{
    append(out, "\\");
    print_byte((uint8_t)character, out);
}

// Escapes spaces, control characters and the log's own signs as \XX.
static void print_word(const char *word, Text *out)
{
    if (!*word)
        append(out, EMPTY_WORD);
    if (text_equal(word, "_") || text_equal(word, "->"))
        print_escaped(*word++, out);
    while (*word) {
        size_t length = 0;
        while (is_plain(word[length]))
            length++;
        text_append(out, word, length);
        word += length;
        if (*word)
            print_escaped(*word++, out);
    }
}

void site_print(Site site, Text *out)
{
    append(out, "@ ");
    print_word(site.file ? site.file : "", out);
    print_integer(" ", site.line, out);
    append(out, "\n");
}

bool word_unescape(char *word)
{
    char *to = word;
    for (const char *from = text_equal(word, EMPTY_WORD) ? "" : word; *from; from++) {
        uint8_t byte = (uint8_t)*from;
        if (byte == '\\') {
            if (!parse_byte(from + 1, &byte) || byte == 0)
                return false;
            from += 2;
        }
        *to++ = (char)byte;
    }
    *to = '\0';
    return true;
}

static void print_integers(const int64_t *items, size_t count, Text *out)
{
    append(out, "[");
    for (size_t i = 0; i < count; i++)
        print_integer(i ? "," : "", items[i], out);
    append(out, "]");
}

static void print_value(const Value *value, Text *out)
{
    if (value->kind == VALUE_NUMBER)
        print_number(value->number, out);
    else
        print_integer("%", value->serial, out);
}

static void print_init(const InitRecipe *init, size_t data_bytes, Text *out)
{
    switch (init->kind) {
    case INIT_CONSTANT:
        append(out, number_text(init->value).text);
        break;
    case INIT_UNIFORM:
        text_printf(out, "uniform:%s:%s", number_text(init->low).text,
                    number_text(init->high).text);
        break;
    case INIT_NORMAL:
        text_printf(out, "normal:%s", real_text(init->sigma).text);
        break;
    case INIT_DATA:
        append(out, "data:");
        for (size_t i = 0; i < data_bytes; i++)
            print_byte(((const uint8_t *)init->data)[i], out);
        break;
    }
}

void arg_print(const Arg *arg, Text *out)
{
    switch (arg->type) {
    case ARG_VALUE:
    case ARG_OPERAND:
        print_value(&arg->value, out);
        break;
    case ARG_VALUES:
        append(out, arg->values.count ? "" : EMPTY_WORD);
        for (size_t i = 0; i < arg->values.count; i++) {
            append(out, i ? "," : "");
            print_value(&arg->values.items[i], out);
        }
        break;
    case ARG_NUMBER:
        print_number(arg->number, out);
        break;
    case ARG_INTEGER:
    case ARG_COUNT:
        if (arg->type == ARG_COUNT && arg->integer == 0)
            append(out, "auto");
        else
            print_integer("", arg->integer, out);
        break;
    case ARG_FLAG:
        append(out, arg->integer ? "true" : "false");
        break;
    case ARG_SHAPE:
        print_integers(arg->shape.extent, (size_t)arg->shape.rank, out);
        break;
    case ARG_INTEGERS:
        print_integers(arg->integers.items, arg->integers.count, out);
        break;
    case ARG_DTYPE:
        append(out, dtype_names[arg->integer]);
        break;
    case ARG_TEXT:
        print_word(arg->text, out);
        break;
    case ARG_INIT:
        print_init(&arg->init.recipe, arg->init.data_bytes, out);
        break;
    default:
        append(out, "_");
        break;
    }
}

void call_print(const Call *call, const Results *results, Text *out)
{
    append(out, call->op->name);
    const Arg *arg = call->args;
    for (const OpParam *param = call->op->params; param->name; param++, arg++) {
        if (param->passing == PASS_NAMED && arg->type == ARG_NONE)
            continue;
        append(out, " ");
        if (param->passing == PASS_NAMED) {
            append(out, param->name);
            append(out, "=");
        }
        if (arg->type == ARG_CHOICE)
            append(out, param->choices[arg->integer]);
        else
            arg_print(arg, out);
    }
    for (size_t i = 0; i < MAX_OP_RESULTS && results->items[i].type != ARG_NONE; i++) {
        append(out, i ? " " : " -> ");
        arg_print(&results->items[i], out);
    }
    append(out, "\n");
}

static bool parse_data(const char *digits, Arg *arg, Arena *arena)
{
    const size_t size_bytes = strlen(digits) / 2;
    uint8_t *data = ARENA_NEW(arena, uint8_t, size_bytes);
    arg->init.recipe = (InitRecipe){.kind = INIT_DATA, .data = data};
    arg->init.data_bytes = size_bytes;
    for (size_t i = 0; i < size_bytes; i++)
        if (!parse_byte(digits + 2 * i, &data[i]))
            return false;
    return digits[2 * size_bytes] == '\0';
}

static bool parse_init(const char *text, Arg *arg, Arena *arena)
{
    const char *digits = text_after(text, "data:"), *sigma = text_after(text, "normal:");
    const char *bounds = text_after(text, "uniform:");
    InitRecipe *init = &arg->init.recipe;
    if (digits)
        return parse_data(digits, arg, arena);
    init->kind = sigma ? INIT_NORMAL : bounds ? INIT_UNIFORM : INIT_CONSTANT;
    if (sigma)
        return parse_real(sigma, &init->sigma);
    if (!bounds)
        return parse_number(text, &init->value);
    char *high = arena_string(arena, bounds);
    const char *low = strsep(&high, ":");
    return high && parse_number(low, &init->low) && parse_number(high, &init->high);
}

static bool parse_plain(const char *text, Arg *arg, Arena *arena)
{
    size_t count = 0;
    bool flag = false;
    switch (arg->type) {
    case ARG_OPERAND:
        arg->value = number_value((Number){0});
        return parse_number(text, &arg->value.number);
    case ARG_NUMBER:
        return parse_number(text, &arg->number);
    case ARG_INTEGER:
        return parse_integer(text, &arg->integer);
    case ARG_COUNT:
        return text_equal(text, "auto") || (parse_integer(text, &arg->integer) && arg->integer > 0);
    case ARG_FLAG:
        if (!parse_boolean(text, &flag))
            return false;
        arg->integer = flag;
        return true;
    case ARG_SHAPE:
        if (!text_equal(text, "[]") &&
            !parse_integer_list(text, arg->shape.extent, MAX_RANK, &count))
            return false;
        arg->shape.rank = (int32_t)count;
        return true;
    case ARG_INTEGERS:
        return text_equal(text, "[]") ||
               parse_integer_list(text, arg->integers.items, MAX_LIST_INTEGERS,
                                  &arg->integers.count);
    case ARG_TEXT:
        arg->text = text;
        return true;
    case ARG_INIT:
        return parse_init(text, arg, arena);
    default:
        return false;
    }
}

bool arg_parse(const OpInfo *op, const OpParam *param, const char *text, Arg *arg, Arena *arena,
               Site site, Diag *diag)
{
    memset(arg, 0, sizeof *arg);
    arg->type = param->type;
    if (param->type != ARG_DTYPE && param->type != ARG_CHOICE)
        return parse_plain(text, arg, arena) ||
               diag_invalid(diag, site, "%s's %s must be %s, not '%.60s'", op->name, param->name,
                            arg_type_phrases[param->type], text);
    const bool is_dtype = param->type == ARG_DTYPE;
    size_t index = 0;
    const bool ok =
        setting_choice(&(Setting){param->name, text, site}, is_dtype ? dtype_names : param->choices,
                       is_dtype ? DTYPE_COUNT : param->choice_count, &index, diag);
    arg->integer = (int64_t)index;
    return ok;
}
