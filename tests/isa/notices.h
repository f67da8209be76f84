// A listener for a Diag, whose context is a Text that gains a line for each notice.
#pragma once

#include "base/text.h"

static inline void keep_notice(void *notices, const char *text)
{
    text_printf(notices, "%s\n", text);
}
