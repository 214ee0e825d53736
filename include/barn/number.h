/* number.h - the one way in which barn writes a double as text. */
#ifndef BARN_NUMBER_H
#define BARN_NUMBER_H

#include <barn/error.h>

BARN_BEGIN_DECLS

enum { BARN_NUMBER_SIZE = 32 };

/* Writes the shortest text that reads back to `value` in any locale, or nan, inf or -inf. Returns `text`. */
BARN_API char *barn_format_double(double value, char text[BARN_NUMBER_SIZE]);

BARN_END_DECLS
#endif
