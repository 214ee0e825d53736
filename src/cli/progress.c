/* progress.c - the progress bar, and stopping a long request. */
#include "verbs.h"
#include <signal.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, FIRST_SHOWN_US = 500000, REDRAWN_US = 100000 };

static atomic_bool interrupted;
static atomic_int caught_signal;

static void note_signal(int number) {
    caught_signal = number;
    interrupted = true;
}

atomic_bool *cli_catch_interrupt(void) {
    const int numbers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
        sigaction(numbers[i], &action, NULL);
    }
    return &interrupted;
}

bool cli_is_interrupted(void) { return interrupted; }

void cli_deliver_interrupt(void) {
    if (!interrupted) return;
    /* A shell stops its loop only if the command died of the signal. */
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

static gint64 started, next_drawn;
static uint64_t cached_bytes, cached_outputs;
static bool is_shown;

static void append_count(GString *line, double count) {
    if (count >= 1e9)
        g_string_append_printf(line, "%.2fG", count / 1e9);
    else if (count >= 1e6)
        g_string_append_printf(line, "%.1fM", count / 1e6);
    else if (count >= 1e4)
        g_string_append_printf(line, "%.0fk", count / 1e3);
    else
        g_string_append_printf(line, "%.0f", count);
}

void cli_progress_note_cache(const barn_progress *progress) {
    cached_bytes = progress->cached_bytes;
    cached_outputs = progress->cached_outputs;
}

static void append_cached(GString *line) {
    if (!cached_bytes && !cached_outputs) return;
    g_autofree char *size = g_format_size(cached_bytes);
    g_string_append(line, "  cached:");
    if (cached_bytes) g_string_append_printf(line, " %s", size);
    if (cached_outputs) g_string_append_printf(line, " %" PRIu64 " outputs", cached_outputs);
}

void cli_progress(uint64_t events, double fraction) {
    static uint64_t events_before;
    gint64 now = g_get_monotonic_time();
    if (!started || events < events_before) { /* a new pass */
        started = now;
        next_drawn = isatty(STDERR_FILENO) ? now + FIRST_SHOWN_US : G_MAXINT64;
    }
    events_before = events;
    if (now < next_drawn) return;
    next_drawn = now + REDRAWN_US;

    double seconds = (double)(now - started) / G_USEC_PER_SEC;
    g_autoptr(GString) line = g_string_new("\r");
    if (fraction >= 0) {
        for (int i = 0; i < BAR_WIDTH; i++) g_string_append(line, i < (int)(fraction * BAR_WIDTH) ? "█" : "░");
        g_string_append_printf(line, " %3.0f%%  ", 100 * fraction);
    }
    append_count(line, (double)events);
    g_string_append(line, " events  ");
    append_count(line, (double)events / seconds);
    g_string_append(line, " events/s");
    if (fraction > 0 && fraction <= 1) {
        long left = (long)MIN(seconds * (1 - fraction) / fraction + 0.5, 1e7);
        g_string_append_printf(line, "  %ld:%02ld left", left / 60, left % 60);
    }
    append_cached(line);
    /* A line that wrapped could not be drawn over. */
    fprintf(stderr, "\033[?7l%s\033[K\033[?7h", line->str);
    is_shown = true;
}

void cli_progress_clear(void) {
    if (is_shown) fputs("\r\033[K", stderr);
    is_shown = false;
}
