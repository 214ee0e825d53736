/* site.h - a place in an analysis text, for errors while compiling and while running. */
#ifndef BARN_ENGINE_GRAPH_SITE_H
#define BARN_ENGINE_GRAPH_SITE_H

#include "base/base.h"

typedef struct {
    const char *name;
    const char *text;
} site_file;

typedef struct {
    const site_file *file; /* NULL: no place in the text */
    uint32_t begin, end;   /* bytes */
} site;

/* Fails with "NAME:LINE:COLUMN: message", then the line with a caret under the place. */
bool site_fail(site where, barn_error *err, barn_code code, const char *format, ...) G_GNUC_PRINTF(4, 5);
unsigned site_line(site where);

#endif
