/* contents.h - what would be lost with the file that is at the place of an output. */
#ifndef BARN_GUARD_CONTENTS_H
#define BARN_GUARD_CONTENTS_H

#include "base/base.h"

typedef enum {
    CONTENTS_REPLACEABLE,     /* no file, an empty one, a result, a picture */
    CONTENTS_OWN_EVENTS,      /* rows as barn wrote them */
    CONTENTS_FOREIGN_EVENTS,  /* from another program, or changed since */
    CONTENTS_FOREIGN_OBJECTS, /* a ROOT file from another program, with no table */
    CONTENTS_FOREIGN_ARCHIVE, /* a ZIP file that is not a result */
    CONTENTS_FOREIGN_JSON,    /* such as a list of samples, a correction or a luminosity mask */
    CONTENTS_COLLECTION,      /* one of the store's files */
    CONTENTS_UNKNOWN,         /* cannot be read, and may be anything */
} contents_kind;

/* `url` is that of a server, or the path of a regular file with its links followed. `cause` is for CONTENTS_UNKNOWN. */
contents_kind contents_of(const char *url, barn_error *cause);

#endif
