#include "base/diag.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(2, 0) static void append(Diag *diag, const char *format, va_list args)
{
    const size_t used = strlen(diag->message);
    vsnprintf(diag->message + used, sizeof diag->message - used, format, args);
}

// Starts a message, unless an earlier error holds the place.
static bool begin(Diag *diag, Status status, Site site)
{
    if (!diag_ok(diag))
        return false;
    diag->status = status;
    diag->message[0] = '\0';
    if (site.file && site.line)
        diag_append(diag, "%s:%" PRIu32 ": ", site.file, site.line);
    else if (site.file)
        diag_append(diag, "%s: ", site.file);
    return true;
}

bool diag_invalid(Diag *diag, Site site, const char *format, ...)
{
    if (begin(diag, STATUS_INVALID, site)) {
        va_list args;
        va_start(args, format);
        append(diag, format, args);
        va_end(args);
    }
    return false;
}

bool diag_fault(Diag *diag, Site site, const char *kind, const char *format, ...)
{
    if (begin(diag, STATUS_FAULT, site)) {
        diag_append(diag, "%s: ", kind);
        va_list args;
        va_start(args, format);
        append(diag, format, args);
        va_end(args);
    }
    return false;
}

bool diag_adopt(Diag *diag, const Diag *other)
{
    if (diag_ok(diag)) {
        diag->status = other->status;
        memcpy(diag->message, other->message, sizeof diag->message);
    }
    return false;
}

bool diag_append(Diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append(diag, format, args);
    va_end(args);
    return false;
}

void diag_notice(const Diag *diag, const char *format, ...)
{
    if (!diag->notice)
        return;
    char text[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    diag->notice(diag->context, text);
}

void diag_progress(const Diag *diag, const char *phase, uint64_t done, uint64_t total)
{
    if (diag->progress)
        diag->progress(diag->context, phase, done, total);
}

void diag_clear(Diag *diag)
{
    diag->status = STATUS_OK;
    diag->message[0] = '\0';
}
