/* ticks.c - see ticks.h. */
#include "plot/ticks.h"
#include <math.h>

static double round_step(double least) {
    if (least <= 1) return 1;
    if (least <= 2) return 2;
    return least <= 5 ? 5 : 10;
}

barn_ticks barn_ticks_find(double low, double high, double most) {
    double least = (high - low) / CLAMP(most, 1, BARN_MAX_TICKS - 2), power = pow(10, floor(log10(least)));
    double ratio = least / power * (1 - 1e-9);
    barn_ticks ticks = {.step = power * round_step(ratio)};
    double first = ceil(low / ticks.step - 1e-9), last = floor(high / ticks.step + 1e-9);
    for (; ticks.count < BARN_MAX_TICKS && (double)ticks.count <= last - first; ticks.count++)
        ticks.values[ticks.count] = (first + (double)ticks.count) * ticks.step + 0.0;
    return ticks;
}

static char *with_digits(double value, double digits, char text[BARN_NUMBER_SIZE]) {
    char format[8];
    g_snprintf(format, sizeof format, "%%.%dg", digits >= 1 ? (int)MIN(digits, 17) : 1);
    return g_ascii_formatd(text, BARN_NUMBER_SIZE, format, value);
}

char *barn_ticks_label(double value, double step, char text[BARN_NUMBER_SIZE]) {
    double whole_digits = floor(log10(fabs(value))) + 1, digits = whole_digits - floor(log10(step) + 1e-9);
    return with_digits(value, whole_digits <= 6 ? MAX(digits, whole_digits) : digits, text);
}

char *barn_plot_number(double value, char text[BARN_NUMBER_SIZE]) {
    bool in_full = fabs(value) < 1e12 && (fabs(value) >= 1000 || value == floor(value));
    return in_full ? g_ascii_formatd(text, BARN_NUMBER_SIZE, "%.0f", value) : with_digits(value, 4, text);
}
