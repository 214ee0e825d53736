/* cells.h - one row of a column as text. A list is "[1, 2]" in every style. */
#ifndef BARN_FORMAT_CELLS_H
#define BARN_FORMAT_CELLS_H

#include "base/base.h"

typedef enum {
    BARN_CELL_JSON,  /* valid JSON in which every number reads back as it was */
    BARN_CELL_CSV,   /* the same, but whole numbers have no point, nan is bare, and a string keeps any bytes */
    BARN_CELL_BRIEF, /* for people: fewer digits, Python's words, and strings without quotes */
} barn_cell_style;

void barn_cell_append(GString *out, const barn_column *column, size_t row, barn_cell_style style);
/* A JSON string. Bytes that are not UTF-8 are replaced. */
void barn_json_append_text(GString *out, const char *text, size_t size);

#endif
