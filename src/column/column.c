/* column.c - facts about column types and layouts. */
#include "base/base.h"

size_t barn_type_size(barn_type type) {
#define SIZE(TAG, T) [BARN_##TAG] = sizeof(T),
    static const size_t sizes[BARN_TYPE_COUNT] = {[BARN_BOOL] = 1, [BARN_STRING] = 1, BARN_NUMBERS(SIZE)};
    return sizes[type];
}

const char *barn_type_name(barn_type type) {
    static const char *const names[BARN_TYPE_COUNT] = {"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                                                       "uint32", "int64", "uint64", "float32", "float64", "string"};
    return names[type];
}

void barn_column_span(const barn_column *column, int level, size_t *begin, size_t *end) {
    *begin = 0;
    *end = column->rows;
    for (int i = 0; i < level && column->rows > 0; i++) {
        *begin = column->offsets[i][*begin];
        *end = column->offsets[i][*end];
    }
}
