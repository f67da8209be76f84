// Edits as a person makes them: another number, another word, a line more or less. Random bytes
// alone seldom get past a parser to the code behind it.
#include "base/arith.h"
#include "tests/fuzz/harness.h"
#include "tests/isa/dice.h"

#include <inttypes.h>

#define DIGITS "0123456789"
#define WORD_CHARS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own edits, to bytes.
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size_bytes, size_t capacity);

typedef struct {
    size_t start, end;
} Span;

// The first run of `chars` that reaches or follows a random place. It may be empty.
static Span pick_run(const Text *text, const char *chars, uint64_t *seed)
{
    size_t start = (size_t)roll(seed, 0, (int64_t)text->count);
    start += strcspn(text->items + start, chars);
    while (start > 0 && text->items[start - 1] && strchr(chars, text->items[start - 1]))
        start--;
    return (Span){start, start + strspn(text->items + start, chars)};
}

static Span pick_line(const Text *text, uint64_t *seed)
{
    const size_t start = pick_run(text, "\n", seed).end;
    const size_t end = start + strcspn(text->items + start, "\n");
    return (Span){start, end + (end < text->count)};
}

// Mostly small, else at or beside a power of two.
static ShortText pick_number(uint64_t *seed)
{
    const uint64_t power = UINT64_C(1) << roll(seed, 0, roll(seed, 0, 3) ? 10 : 63);
    const int64_t offset = roll(seed, 0, 1) ? 0 : roll(seed, -1, 1);
    return short_printf("%" PRIu64, power + (uint64_t)offset);
}

// Chooses the span to replace, and appends what takes its place.
static Span pick_edit(const Text *text, Text *replacement, uint64_t *seed)
{
    const int64_t kind = roll(seed, 0, 5);
    if (kind < 3) {
        text_printf(replacement, "%s", pick_number(seed).text);
        return pick_run(text, DIGITS, seed);
    }
    if (kind == 3)
        return pick_line(text, seed);
    const Span copied = kind == 4 ? pick_line(text, seed) : pick_run(text, WORD_CHARS, seed);
    text_append(replacement, text->items + copied.start, copied.end - copied.start);
    const size_t line_start = pick_line(text, seed).start;
    return kind == 4 ? (Span){line_start, line_start} : pick_run(text, WORD_CHARS, seed);
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size_bytes, size_t capacity, unsigned start)
{
    uint64_t seed = start;
    if (roll(&seed, 0, 1))
        return LLVMFuzzerMutate(bytes, size_bytes, capacity);
    Text text = {0}, replacement = {0};
    text_append(&text, (const char *)bytes, size_bytes);
    const Span old = pick_edit(&text, &replacement, &seed);
    text_append(&replacement, text.items + old.end, size_bytes - old.end);
    const size_t kept =
        (size_t)min_i64((int64_t)replacement.count, (int64_t)(capacity - old.start));
    memcpy(bytes + old.start, replacement.items, kept);
    VEC_FREE(&text);
    VEC_FREE(&replacement);
    return old.start + kept;
}
