#include "isa/casm/lexer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { DELETE = 0x7F, MAX_TOKEN_BYTES = 1 << 16 };

static const char marks[] = "()[],=@$*:";

static bool is_control(char c)
{
    return (unsigned char)c < ' ' || c == DELETE;
}

static bool is_word_char(char c)
{
    return !is_control(c) && c != ' ' && c != '#' && c != '"' && !memchr(marks, c, sizeof marks);
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (is_word_char(text[length]))
        length++;
    return length;
}

bool is_bare_word(const char *text)
{
    return text[0] && !text[word_length(text)];
}

void append_token(Text *out, const char *text)
{
    if (is_bare_word(text)) {
        text_append(out, text, strlen(text));
        return;
    }
    text_append(out, "\"", 1);
    for (; *text; text++)
        if (is_control(*text))
            text_printf(out, "\\x%02x", (unsigned)*text);
        else
            text_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    text_append(out, "\"", 1);
}

bool lexer_fail(Lexer *lexer, const char *format, ...)
{
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    lexer->kind = TOKEN_END;
    return diag_invalid(lexer->diag, lexer->site, "%s", message);
}

bool lexer_expected(Lexer *lexer, const char *what)
{
    if (lexer->kind == TOKEN_END)
        return lexer_fail(lexer, "expected %s, found the end of the line", what);
    return lexer_fail(lexer, "expected %s, found '%.80s'", what, text_string(&lexer->token));
}

static int32_t hex_digit(char c)
{
    static const char digits[] = "0123456789abcdef";
    const char *at = c ? strchr(digits, c >= 'A' && c <= 'F' ? c - 'A' + 'a' : c) : NULL;
    return at ? (int32_t)(at - digits) : -1;
}

// Returns the character that the escape after a backslash stands for, or 0.
static char scan_escape(Lexer *lexer)
{
    const char *at = lexer->unread;
    if (*at == '"' || *at == '\\')
        return *lexer->unread++;
    if (*at != 'x' || hex_digit(at[1]) < 0 || hex_digit(at[1]) > 7 || hex_digit(at[2]) < 0)
        return 0;
    lexer->unread += 3;
    return (char)(16 * hex_digit(at[1]) + hex_digit(at[2]));
}

static void scan_string(Lexer *lexer)
{
    lexer->kind = TOKEN_STRING;
    for (lexer->unread++; *lexer->unread != '"';) {
        char c = *lexer->unread;
        if (c == '\0' || c == '\n') {
            lexer_fail(lexer, "a string has no closing quote");
            return;
        }
        lexer->unread++;
        if (c == '\\')
            c = scan_escape(lexer);
        if (!c) {
            lexer_fail(lexer, "a string may have only the escapes \\\", \\\\ and \\x01 to \\x7f");
            return;
        }
        text_append(&lexer->token, &c, 1);
    }
    lexer->unread++;
}

static void advance(Lexer *lexer)
{
    const Text spare = lexer->taken;
    lexer->taken = lexer->token;
    lexer->token = spare;
    lexer->token.count = 0;
    lexer->kind = TOKEN_END;
    const char *at = lexer->unread += strspn(lexer->unread, " \t\r");
    if (*at == '\0' || *at == '\n' || *at == '#' || !diag_ok(lexer->diag))
        return;
    if (*at == '"') {
        scan_string(lexer);
    } else if (is_control(*at)) {
        lexer_fail(lexer, "stray control character 0x%02x", (unsigned)*at);
    } else {
        const size_t length = word_length(at);
        lexer->kind = length ? TOKEN_WORD : TOKEN_MARK;
        lexer->unread += length ? length : 1;
        text_append(&lexer->token, at, (size_t)(lexer->unread - at));
    }
    if (lexer->token.count > MAX_TOKEN_BYTES)
        lexer_fail(lexer, "a name or string is over the limit of %d bytes", MAX_TOKEN_BYTES);
}

bool lexer_next_line(Lexer *lexer)
{
    if (lexer->kind != TOKEN_END)
        return lexer_expected(lexer, "the end of the line");
    while (lexer->kind == TOKEN_END && diag_ok(lexer->diag)) {
        if (lexer->site.line > 0) {
            lexer->unread += strcspn(lexer->unread, "\n");
            if (!*lexer->unread)
                return false;
            lexer->unread++;
        }
        lexer->site.line++;
        advance(lexer);
    }
    return diag_ok(lexer->diag);
}

void lexer_free(Lexer *lexer)
{
    VEC_FREE(&lexer->token);
    VEC_FREE(&lexer->taken);
}

bool accept_mark(Lexer *lexer, char mark)
{
    if (lexer->kind != TOKEN_MARK || lexer->token.items[0] != mark)
        return false;
    advance(lexer);
    return true;
}

bool accept_word(Lexer *lexer, const char *word)
{
    if (lexer->kind != TOKEN_WORD || !text_equal_any_case(lexer->token.items, word))
        return false;
    advance(lexer);
    return true;
}

bool accept_key(Lexer *lexer, const char *key)
{
    if (!accept_word(lexer, key))
        return false;
    read_mark(lexer, '=');
    return true;
}

void read_mark(Lexer *lexer, char mark)
{
    if (!accept_mark(lexer, mark))
        lexer_expected(lexer, short_printf("'%c'", mark).text);
}

const char *read_name(Lexer *lexer, const char *what)
{
    if (lexer->kind != TOKEN_WORD && lexer->kind != TOKEN_STRING) {
        lexer_expected(lexer, what);
        return "";
    }
    advance(lexer);
    return text_string(&lexer->taken);
}

int64_t read_integer(Lexer *lexer, const char *what, int64_t low, int64_t high)
{
    int64_t value = 0;
    if (lexer->kind != TOKEN_WORD || !parse_integer(lexer->token.items, &value)) {
        lexer_expected(lexer, short_printf("%s (a whole number)", what).text);
    } else if (value < low || value > high) {
        lexer_fail(lexer, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, what, low,
                   high, value);
    } else {
        advance(lexer);
        return value;
    }
    return low > 0 ? low : 0;
}

Number read_number(Lexer *lexer, const char *what)
{
    Number number = {0};
    if (lexer->kind == TOKEN_WORD && parse_number(lexer->token.items, &number))
        advance(lexer);
    else
        lexer_expected(lexer, short_printf("%s (a number)", what).text);
    return number;
}

uint32_t read_choice(Lexer *lexer, const char *what, const char *const *names, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (names[i] && accept_word(lexer, names[i]))
            return i;
    if (lexer->kind != TOKEN_WORD) {
        lexer_expected(lexer, what);
        return 0;
    }
    Suggestion suggestion = {.typed = lexer->token.items};
    for (size_t i = 0; i < count; i++)
        if (names[i])
            suggestion_offer(&suggestion, names[i]);
    lexer_expected(lexer, what);
    suggestion_append(&suggestion, lexer->diag);
    return 0;
}

Shape read_shape(Lexer *lexer, int64_t least_extent)
{
    Shape shape = {0};
    read_mark(lexer, '[');
    while (diag_ok(lexer->diag) && !accept_mark(lexer, ']')) {
        if (shape.rank > 0 && !accept_mark(lexer, ','))
            lexer_expected(lexer, "',' or ']'");
        else if (shape.rank == MAX_RANK)
            lexer_fail(lexer, "a shape is over the limit of %d axes", MAX_RANK);
        else
            shape.extent[shape.rank++] = read_integer(lexer, "an extent", least_extent, INT64_MAX);
    }
    return shape;
}
