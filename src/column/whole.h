/* whole.h - floats that stand for whole numbers, in a source that cannot tell whether a fraction will follow. */
#ifndef BARN_COLUMN_WHOLE_H
#define BARN_COLUMN_WHOLE_H

#include "base/base.h"
#include <barn/column.h>

/* The stored type of such a column. */
#define BARN_WHOLE_NUMBERS "whole numbers"

static inline bool barn_stands_for_integers(const barn_field *field) {
    return field->type == BARN_F64 && g_strcmp0(field->stored_type, BARN_WHOLE_NUMBERS) == 0;
}

#endif
