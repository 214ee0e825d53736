/* ticks.h - round places along an axis, and numbers for people. */
#ifndef BARN_PLOT_TICKS_H
#define BARN_PLOT_TICKS_H

#include "base/base.h"
#include <barn/number.h>

enum { BARN_MAX_TICKS = 128 };

typedef struct {
    double step; /* 1, 2 or 5 times a power of ten */
    size_t count;
    double values[BARN_MAX_TICKS];
} barn_ticks;

/* Multiples of a round step within [low, high], at most `most` steps apart from end to end. */
BARN_INTERNAL barn_ticks barn_ticks_find(double low, double high, double most);
/* Enough digits to tell the value from one that is `step` away. Returns `text`. */
BARN_INTERNAL char *barn_ticks_label(double value, double step, char text[BARN_NUMBER_SIZE]);
/* Whole numbers in full, and others to four digits. Returns `text`. */
BARN_INTERNAL char *barn_plot_number(double value, char text[BARN_NUMBER_SIZE]);

#endif
