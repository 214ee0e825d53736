/* grouped.h - a table of candidates as a table of events. */
#ifndef BARN_SOURCE_GROUPED_H
#define BARN_SOURCE_GROUPED_H

#include "source/source.h"

/* Rows that follow each other with one key, such as "run,event", are one event. Its columns are those of the key, and
 * the rows as a collection that is called `rows` and, where that is a name, as the table is.
 * An event belongs to the partition in which it starts. Keeps `rows` alive, which may not be a stream. */
barn_source *barn_source_group(barn_source *rows, const char *key, barn_error *err);

#endif
