#include "base/encoding.h"

#include "base/arith.h"

#include <errno.h>
#include <iconv.h>

static bool starts_with(const Text *text, const char *bytes, size_t size_bytes)
{
    return text->count >= size_bytes && memcmp(text->items, bytes, size_bytes) == 0;
}

// Returns NULL for a one-byte encoding. Without a BOM, UTF-16 shows as a zero in every other byte.
static const char *wide_encoding(const Text *text)
{
    if (starts_with(text, "\xff\xfe\0\0", 4))
        return "UTF-32LE";
    if (starts_with(text, "\0\0\xfe\xff", 4))
        return "UTF-32BE";
    if (starts_with(text, "\xff\xfe", 2))
        return "UTF-16LE";
    if (starts_with(text, "\xfe\xff", 2))
        return "UTF-16BE";
    const size_t units = (size_t)min_i64((int64_t)text->count / 2, KIB);
    size_t zeros[2] = {0};
    for (size_t i = 0; i < 2 * units; i++)
        zeros[i % 2] += text->items[i] == '\0';
    if (2 * zeros[1] > units && 8 * zeros[0] < zeros[1])
        return "UTF-16LE";
    return 2 * zeros[0] > units && 8 * zeros[1] < zeros[0] ? "UTF-16BE" : NULL;
}

// Returns the number of the line on which the text ends, or has its first NUL.
static uint32_t last_line(const Text *text)
{
    uint32_t line = 1;
    for (const char *c = text_string(text); *c; c++)
        line += *c == '\n';
    return line;
}

// Replaces the text by its UTF-8 form. If it is not valid in `encoding`, this leaves it alone and
// sets `*bad_line`, which stays as it is if iconv has no such encoding.
static bool decode_or_locate(Text *text, const char *encoding, uint32_t *bad_line)
{
    iconv_t decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1)
        return false;
    Text decoded = {0};
    char *input = text->items;
    size_t input_left = text->count;
    bool ok = true;
    while (ok && input_left) {
        char chunk[16 * KIB], *output = chunk;
        size_t output_left = sizeof chunk;
        ok = iconv(decoder, &input, &input_left, &output, &output_left) != SIZE_MAX ||
             errno == E2BIG;
        text_append(&decoded, chunk, sizeof chunk - output_left);
    }
    iconv_close(decoder);
    if (!ok)
        *bad_line = last_line(&decoded);
    free(ok ? text->items : decoded.items);
    if (ok)
        *text = decoded;
    return ok;
}

static bool decode(Text *text, const char *encoding)
{
    return decode_or_locate(text, encoding, &(uint32_t){0});
}

static bool is_ascii(const Text *text)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < text->count; i++)
        bits |= (uint8_t)text->items[i];
    return bits < 0x80;
}

// glibc's iconv takes for UTF-8 the sequences that would lie past U+10FFFF.
static bool is_past_unicode(const Text *text)
{
    const uint8_t *bytes = (const uint8_t *)text->items;
    for (size_t i = 0; i < text->count; i++)
        if (bytes[i] > 0xF4 || (bytes[i] == 0xF4 && bytes[i + 1] >= 0x90))
            return true;
    return false;
}

// Drops a BOM and the Ctrl-Z that DOS tools end with, and makes every line end with LF.
static void normalise_lines(Text *text)
{
    char *const chars = text->items;
    const size_t end = text->count - (text->count && chars[text->count - 1] == '\x1a');
    size_t kept = 0;
    for (size_t i = starts_with(text, "\xef\xbb\xbf", 3) ? 3 : 0; i < end; i++) {
        const bool carriage_return = chars[i] == '\r';
        if (!carriage_return || i + 1 == end || chars[i + 1] != '\n')
            chars[kept++] = carriage_return ? '\n' : chars[i];
    }
    text->count = kept;
    text_append(text, "", 0);
}

static bool is_workbook(const Text *text)
{
    return starts_with(text, "PK\3\4", 4) || starts_with(text, "\xd0\xcf\x11\xe0", 4);
}

static bool refuse_binary(const Text *text, const char *path, Diag *diag)
{
    if (is_workbook(text))
        return diag_invalid(
            diag, (Site){path, 0},
            "this is a workbook or an archive, not text; save it as CSV or plain text");
    return diag_invalid(diag, (Site){path, last_line(text)},
                        "a NUL byte: this is not a text file, or it is damaged");
}

bool text_normalise(Text *text, const char *path, const char *advice, Diag *diag)
{
    if (!text->count)
        return true;
    const char *wide = wide_encoding(text);
    if (wide && !decode(text, wide))
        return diag_invalid(diag, (Site){path, 0},
                            "this looks like %s text but is cut short or damaged; save it as UTF-8",
                            wide);
    if (memchr(text->items, '\0', text->count))
        return refuse_binary(text, path, diag);
    normalise_lines(text);
    if (is_ascii(text) || (!is_past_unicode(text) && decode(text, "UTF-8")))
        return true;
    // Windows-1252 leaves five bytes undefined, which Windows itself reads as Latin-1 does.
    if (!decode(text, "WINDOWS-1252") && !decode(text, "ISO-8859-1"))
        return diag_invalid(diag, (Site){path, 0}, "unknown encoding; save the file as UTF-8");
    diag_notice(diag, "%s is not UTF-8; reading it as Windows-1252%s", path, advice);
    return true;
}

bool text_decode(Text *text, const char *encoding, const char *path, Diag *diag)
{
    uint32_t bad_line = 0;
    if (is_workbook(text))
        return refuse_binary(text, path, diag);
    if (!decode_or_locate(text, encoding, &bad_line) && !bad_line)
        return diag_invalid(diag, NO_SITE, "there is no encoding '%.80s'; `iconv -l` lists them",
                            encoding);
    if (bad_line || is_past_unicode(text))
        return diag_invalid(diag, (Site){path, bad_line},
                            "this is not %.80s text; name the encoding that it was saved in",
                            encoding);
    if (strlen(text_string(text)) < text->count)
        return refuse_binary(text, path, diag);
    normalise_lines(text);
    return true;
}

size_t utf8_prefix_bytes(const char *text, size_t most_bytes)
{
    size_t length = strnlen(text, most_bytes);
    while (length && (text[length] & 0xC0) == 0x80)
        length--;
    return length;
}
