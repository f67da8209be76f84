// To report bad input, a function that can fail takes a Diag, fills it, and returns false
// or NULL. A broken invariant of our own asserts instead.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

// The values are the command line's exit statuses.
typedef enum {
    STATUS_OK = 0,
    STATUS_FAULT = 1,   // the kernel is wrong: mismatch, race, deadlock, bad access
    STATUS_INVALID = 2, // the request is: usage, unreadable file, a tile that cannot fit, a limit
} Status;

// A Site is a place in a user's file. `file` is borrowed and may be NULL; `line` 0 means all of it.
typedef struct {
    const char *file;
    uint32_t line;
} Site;

#define NO_SITE ((Site){0})

enum { DIAG_MESSAGE_BYTES = 2048 };

// Zero-initialise it. The first error wins, since later ones are usually its echoes.
typedef struct {
    Status status;
    char message[DIAG_MESSAGE_BYTES];

    // These listeners are optional. `progress` may be called from any thread.
    void (*notice)(void *context, const char *text);
    void (*progress)(void *context, const char *phase, uint64_t done, uint64_t total);
    void *context;
} Diag;

// Records "FILE:LINE: message" as STATUS_INVALID. Returns false.
bool diag_invalid(Diag *diag, Site site, const char *format, ...) PRINTF_LIKE(3, 4);

// Records "FILE:LINE: KIND: message" as STATUS_FAULT. Returns false.
bool diag_fault(Diag *diag, Site site, const char *kind, const char *format, ...) PRINTF_LIKE(4, 5);

// Records the error that `other` holds, with its status. Returns false.
bool diag_adopt(Diag *diag, const Diag *other);

// Extends the recorded message. Returns false.
bool diag_append(Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

void diag_notice(const Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);
void diag_progress(const Diag *diag, const char *phase, uint64_t done, uint64_t total);

// Forgets the error and keeps the listeners.
void diag_clear(Diag *diag);

static inline bool diag_ok(const Diag *diag)
{
    return diag->status == STATUS_OK;
}
