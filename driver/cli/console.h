// Standard error: notices, errors and the progress bar. Main connects each command's Diag to one
// of these, so a command only calls diag_notice and diag_progress. The bar shows on a terminal
// alone, after a moment's delay, with the time left, and is wiped when done reaches total.
#pragma once

#include "base/diag.h"

#include <pthread.h>
#include <stdio.h>

typedef struct {
    pthread_mutex_t lock;
    bool colour, bar_is_drawn;
    char phase[32];
    double phase_start_s, next_draw_s;
} Console;

void console_open(Console *console, Diag *diag);

// Wipes the bar, and prints the error if there is one.
void console_close(Console *console, const Diag *diag);

// Tells whether `stream` is a terminal that wants colour.
bool stream_has_colour(FILE *stream);
