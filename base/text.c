#include "base/text.h"

#include "base/arith.h"

#include <assert.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char SPACES[] = " \t\r\n";

// A program that links us may have set a locale, so numbers are read and written under "C".
static locale_t enter_c_locale(void)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    assert(plain);
    return uselocale(plain);
}

static void leave_c_locale(locale_t previous)
{
    freelocale(uselocale(previous));
}

void text_append(Text *text, const char *bytes, size_t size_bytes)
{
    VEC_RESERVE(text, text->count + size_bytes + 1);
    if (size_bytes)
        memcpy(text->items + text->count, bytes, size_bytes);
    text->count += size_bytes;
    text->items[text->count] = '\0';
}

void text_printf(Text *text, const char *format, ...)
{
    const locale_t previous = enter_c_locale();
    for (size_t length = 0;;) {
        VEC_RESERVE(text, text->count + length + 1);
        const size_t room = text->capacity - text->count;
        va_list args;
        va_start(args, format);
        const int written = vsnprintf(text->items + text->count, room, format, args);
        va_end(args);
        assert(written >= 0);
        length = (size_t)written;
        if (length < room) {
            text->count += length;
            break;
        }
    }
    leave_c_locale(previous);
}

bool text_same_words(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _");
        b += strspn(b, " _");
        if (!*a || !text_equal_any_case((char[]){*a, 0}, (char[]){*b, 0}))
            return *a == *b;
    }
}

ShortText short_printf(const char *format, ...)
{
    ShortText result;
    const locale_t previous = enter_c_locale();
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    leave_c_locale(previous);
    return result;
}

void shell_quote(Text *text, const char *word)
{
    bool is_plain = *word != '\0';
    for (const char *c = word; *c; c++)
        is_plain &= (*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z') ||
                    strchr("_-+=.,/:@%", *c);
    if (is_plain) {
        text_printf(text, "%s", word);
        return;
    }
    text_printf(text, "'");
    for (const char *c = word; *c; c++)
        text_printf(text, *c == '\'' ? "'\\%c'" : "%c", *c);
    text_printf(text, "'");
}

const char *text_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

static char lower_case(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

bool text_equal_any_case(const char *a, const char *b)
{
    for (; *a && lower_case(*a) == lower_case(*b); a++)
        b++;
    return *a == *b;
}

void text_lower(char *text)
{
    for (; *text; text++)
        *text = lower_case(*text);
}

ShortText real_text(double value)
{
    if (isnan(value))
        return (ShortText){"nan"};
    // %g drops trailing zeros, so 15 digits cover everything shorter too.
    for (int32_t digits = 15;; digits++) {
        const ShortText text = short_printf("%.*g", digits, value);
        double back = 0;
        if (digits == 17 || (parse_real(text.text, &back) && back == value))
            return text;
    }
}

// Trims the first `length` characters of spaces. The result is empty if too long for a number.
static ShortText trimmed(const char *text, size_t length)
{
    ShortText word = {{0}};
    for (; length && strchr(SPACES, *text); text++)
        length--;
    while (length && strchr(SPACES, text[length - 1]))
        length--;
    if (length < sizeof word.text)
        memcpy(word.text, text, length);
    return word;
}

bool parse_real(const char *text, double *value)
{
    const ShortText word = trimmed(text, strlen(text));
    if (!word.text[0] || strpbrk(word.text, "xX(")) // strtod would read the tile 0x16 as hex
        return false;
    const locale_t previous = enter_c_locale();
    char *end = NULL;
    errno = 0;
    const double parsed = strtod(word.text, &end);
    const bool ok = !*end && !(errno == ERANGE && isinf(parsed));
    leave_c_locale(previous);
    if (ok)
        *value = parsed;
    return ok;
}

bool parse_integer(const char *text, int64_t *value)
{
    const ShortText word = trimmed(text, strlen(text));
    char *end = NULL;
    errno = 0;
    const int64_t whole = strtoll(word.text, &end, 10);
    if (end != word.text && !*end) {
        if (errno == 0)
            *value = whole;
        return errno == 0;
    }
    double real = 0;
    if (!parse_real(word.text, &real) || real != trunc(real) || fabs(real) >= 0x1p63)
        return false;
    *value = (int64_t)real;
    return true;
}

bool parse_boolean(const char *text, bool *value)
{
    static const char *const false_then_true[] = {"false", "true", "no", "yes",
                                                  "off",   "on",   "0",  "1"};
    const ShortText word = trimmed(text, strlen(text));
    for (size_t i = 0; i < COUNT_OF(false_then_true); i++) {
        if (text_equal_any_case(word.text, false_then_true[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

bool parse_integer_list(const char *text, int64_t *items, size_t capacity, size_t *count)
{
    text += strspn(text, SPACES);
    const bool bracketed = *text == '[';
    const char *const ends = bracketed ? ",]" : "xX";
    text += bracketed;
    for (*count = 0;; text++) {
        const size_t length = strcspn(text, ends);
        if (*count == capacity || !parse_integer(trimmed(text, length).text, &items[*count]))
            return false;
        ++*count;
        text += length;
        if (*text == ']')
            return text[1 + strspn(text + 1, SPACES)] == '\0';
        if (!*text)
            return !bracketed;
    }
}

// Typing errors are weighed by how easily they happen. Case and separators cost nothing.
enum {
    COST_SLIP = 1,          // two neighbours are swapped, or a letter is doubled or not doubled
    COST_EDIT = 2,          // a letter is missing, extra or wrong
    COST_WRONG_INITIAL = 3, // a different first letter usually makes a different word
    MAX_TYPO_COST = 5,
    MAX_NAME_LETTERS = 64,
    MIN_PART_LETTERS = 3,
};

// This holds a name in lower case, without its separators.
typedef struct {
    char letters[MAX_NAME_LETTERS + 1];
    bool is_boundary[MAX_NAME_LETTERS + 1]; // a word starts or ends before this letter
    int32_t count;
} Spelling;

// Fails on a name that has no letters, or too many.
static bool spell(const char *name, Spelling *spelling)
{
    *spelling = (Spelling){.is_boundary = {true}};
    for (; *name && spelling->count < MAX_NAME_LETTERS; name++)
        if (strchr("_-. ", *name))
            spelling->is_boundary[spelling->count] = true;
        else
            spelling->letters[spelling->count++] = lower_case(*name);
    spelling->is_boundary[spelling->count] = true;
    return spelling->count > 0 && !*name;
}

// Returns the cost of leaving out the last of the first `count` letters.
static int32_t omission_cost(const char *letters, int32_t count)
{
    return count > 1 && letters[count - 1] == letters[count - 2] ? COST_SLIP : COST_EDIT;
}

// cost[i][j] is the cheapest way to turn the first i letters of one name into j of the other.
static int64_t typo_cost(const Spelling *typed, const Spelling *known)
{
    const char *a = typed->letters, *b = known->letters;
    int32_t cost[MAX_NAME_LETTERS + 1][MAX_NAME_LETTERS + 1];
    for (int32_t i = 0; i <= typed->count; i++) {
        for (int32_t j = 0; j <= known->count; j++) {
            int64_t best = i || j ? INT32_MAX : 0;
            const int32_t wrong = i == 1 && j == 1 ? COST_WRONG_INITIAL : COST_EDIT;
            if (i)
                best = min_i64(best, cost[i - 1][j] + omission_cost(a, i));
            if (j)
                best = min_i64(best, cost[i][j - 1] + omission_cost(b, j));
            if (i && j)
                best = min_i64(best, cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : wrong));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_i64(best, cost[i - 2][j - 2] + COST_SLIP);
            cost[i][j] = (int32_t)best;
        }
    }
    return cost[typed->count][known->count];
}

// "heads" is whole words of "num_heads", but "sin" is not of "cosine".
static bool is_words_of(const Spelling *part, const Spelling *whole)
{
    for (int32_t at = 0; at + part->count <= whole->count; at++)
        if (whole->is_boundary[at] && whole->is_boundary[at + part->count] &&
            text_after(whole->letters + at, part->letters))
            return true;
    return false;
}

// Users cut names short, spell out short ones, and add or drop a word.
static bool is_abridged(const Spelling *typed, const Spelling *known)
{
    if (min_i64(typed->count, known->count) < MIN_PART_LETTERS)
        return false;
    return text_after(known->letters, typed->letters) ||
           (text_after(typed->letters, known->letters) && 2 * known->count > typed->count) ||
           is_words_of(typed, known) || is_words_of(known, typed);
}

void suggestion_offer(Suggestion *suggestion, const char *name)
{
    Spelling typed, known;
    if (text_equal(suggestion->typed, name) || !spell(suggestion->typed, &typed) ||
        !spell(name, &known))
        return;
    // A typo may have one edit for every three letters, and any name may have one slip.
    const int64_t allowed = min_i64(typed.count, known.count) * COST_EDIT / 3;
    int64_t cost = typo_cost(&typed, &known);
    if (cost > min_i64(max_i64(allowed, COST_SLIP), MAX_TYPO_COST)) {
        if (!is_abridged(&typed, &known))
            return;
        cost += MAX_TYPO_COST; // any typo is likelier
    }
    if (!suggestion->nearest.text[0] || cost < suggestion->cost) {
        suggestion->nearest = short_printf("%s", name);
        suggestion->cost = cost;
    }
}

bool suggestion_append(const Suggestion *suggestion, Diag *diag)
{
    if (suggestion->nearest.text[0])
        diag_append(diag, "; did you mean '%s'?", suggestion->nearest.text);
    return false;
}
