/* layout.h - what Arrow's format strings mean. */
#ifndef BARN_FORMAT_ARROW_LAYOUT_H
#define BARN_FORMAT_ARROW_LAYOUT_H

#include "base/base.h"
#include <barn/arrow.h>

typedef enum {
    ARROW_OTHER,
    ARROW_STRUCT,
    ARROW_LIST,
    ARROW_LIST_VIEW,
    ARROW_FIXED_LIST,
    ARROW_NULLS, /* what a writer makes of a column in which it saw no value; as bool, which any number widens */
    ARROW_PLAIN,
    ARROW_BITS,
    ARROW_HALF,
    ARROW_DECIMAL,
    ARROW_TEXT,
    ARROW_TEXT_VIEW,
} arrow_kind;

typedef struct {
    arrow_kind kind;
    barn_type type; /* what the values become; for lists, the type of their offsets */
    int64_t size;   /* the length of a fixed list, the bytes of a decimal or of a text's offset */
    int scale;      /* of a decimal */
} arrow_layout;

arrow_layout barn_arrow_layout(const char *format);
const char *barn_arrow_format(barn_type type);

static inline bool barn_arrow_is_list(arrow_kind kind) {
    return kind == ARROW_LIST || kind == ARROW_LIST_VIEW || kind == ARROW_FIXED_LIST;
}

#endif
