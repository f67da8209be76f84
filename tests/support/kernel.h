// Loading and tracing kernels in the test's own process, on the 910B1.
#pragma once

#include "frontend/lua/kernel.h"
#include "tests/support/expect.h"

// Zero-initialise it, or set the first fields to taste.
typedef struct {
    const char *settings; // NAME=VALUE, separated by spaces
    BuildRequest request; // the chip and the settings are filled in

    Diag diag;
    Text notices; // one a line
    Chip chip;
    Kernel *kernel;
    Settings resolved;
    KernelTrace trace;
} Traced;

// Each loads, resolves and traces, and returns whether all three succeeded. A text is "k.lua".
bool trace_named(Traced *traced, const char *name_or_path);
bool trace_text(Traced *traced, const char *text);

// The kernel whose build(p, chip) has this body, which starts on line 1.
bool trace_body(Traced *traced, const char *body);

void traced_free(Traced *traced);

// Fails the test unless the body is refused with status 2, and the message contains `part`.
void expect_body_refused(const char *body, const char *part);

// Fails the test unless the body traces. It may check things itself, with assert.
void expect_body_ok(const char *body);

// Release with free().
char *graph_text(const Graph *graph);
