#include "driver/cli/console.h"

#include "base/text.h"

#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

static const double first_draw_delay_s = 0.3;
static const double draw_interval_s = 0.1;

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool is_capable_terminal(FILE *stream)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && text_equal(terminal, "dumb"));
}

bool stream_has_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    return is_capable_terminal(stream) && !(no_colour && *no_colour);
}

static void wipe_bar(Console *console)
{
    if (console->bar_is_drawn)
        fputs("\r\033[K", stderr);
    console->bar_is_drawn = false;
}

static void show_notice(void *context, const char *text)
{
    Console *console = context;
    pthread_mutex_lock(&console->lock);
    wipe_bar(console);
    fprintf(stderr, "%s\n", text);
    pthread_mutex_unlock(&console->lock);
}

static ShortText duration_text(double seconds)
{
    if (seconds < 100)
        return short_printf("%.0f s", seconds);
    return seconds < 6000 ? short_printf("%.0f min", seconds / 60)
                          : short_printf("%.1f h", seconds / 3600);
}

static void draw_bar(Console *console, double share, double elapsed_s)
{
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH ? '#' : '.';
    fprintf(
        stderr, "\r%s [%s] %3.0f%%%s\033[K", console->phase, bar, 100 * share,
        share > 0
            ? short_printf(", %s left", duration_text(elapsed_s * (1 - share) / share).text).text
            : "");
    console->bar_is_drawn = true;
}

static void show_progress(void *context, const char *phase, uint64_t done, uint64_t total)
{
    Console *console = context;
    const double now = now_s();
    pthread_mutex_lock(&console->lock);
    if (strncmp(console->phase, phase, sizeof console->phase - 1) != 0) {
        wipe_bar(console);
        snprintf(console->phase, sizeof console->phase, "%s", phase);
        console->phase_start_s = now;
        console->next_draw_s = now + first_draw_delay_s;
    }
    if (done >= total) {
        wipe_bar(console);
        console->phase[0] = '\0';
    } else if (now >= console->next_draw_s) {
        draw_bar(console, (double)done / (double)total, now - console->phase_start_s);
        console->next_draw_s = now + draw_interval_s;
    }
    pthread_mutex_unlock(&console->lock);
}

void console_open(Console *console, Diag *diag)
{
    *console = (Console){.colour = stream_has_colour(stderr)};
    pthread_mutex_init(&console->lock, NULL);
    diag->context = console;
    diag->notice = show_notice;
    diag->progress = is_capable_terminal(stderr) ? show_progress : NULL;
}

// A message that starts FILE:LINE: stands alone, so that editors can jump to it.
static bool starts_with_place(const char *message)
{
    const char *colon = message + strcspn(message, ": ");
    const size_t digits = *colon == ':' ? strspn(colon + 1, "0123456789") : 0;
    if (*colon == ':' && digits == 0 && colon[1] != ' ') // as in bundled:matmul.lua:7:
        return starts_with_place(colon + 1);
    return digits > 0 && colon[1 + digits] == ':';
}

void console_close(Console *console, const Diag *diag)
{
    wipe_bar(console);
    if (!diag_ok(diag))
        fprintf(stderr, "%s%s%s%s\n", console->colour ? "\033[31m" : "",
                starts_with_place(diag->message) ? "" : "cubesim: ", diag->message,
                console->colour ? "\033[0m" : "");
    pthread_mutex_destroy(&console->lock);
}
