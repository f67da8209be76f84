// Decoding a text file. Whatever its encoding was, it must end as UTF-8 with no CR and no NUL.
#include "tests/fuzz/harness.h"

#include <jansson.h>

// Jansson makes strings of valid UTF-8 only.
static bool is_utf8(const char *text)
{
    json_t *string = json_string(text);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Text text = {0};
    if (input_text(bytes, size_bytes, &text)) {
        assert(strcspn(text_string(&text), "\r") == text.count);
        assert(is_utf8(text_string(&text)));
    }
    VEC_FREE(&text);
}
