// Turns text as people save it into UTF-8 with no BOM and with LF line ends, in place. `path` names
// the text in messages.
#pragma once

#include "base/text.h"

// Takes UTF-8, UTF-16 or UTF-32. Anything else is read as Windows-1252, with a notice that ends
// with `advice`.
bool text_normalise(Text *text, const char *path, const char *advice, Diag *diag);

// Guesses nothing: `encoding` is a name that iconv knows.
bool text_decode(Text *text, const char *encoding, const char *path, Diag *diag);

// Returns the length of the longest start of UTF-8 text that has at most `most_bytes`, and splits
// no character.
size_t utf8_prefix_bytes(const char *text, size_t most_bytes);
