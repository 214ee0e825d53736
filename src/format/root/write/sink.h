/* sink.h - the sink that writes rows to a ROOT file, and what else can go into that file before its commit. */
#ifndef BARN_FORMAT_ROOT_WRITE_SINK_H
#define BARN_FORMAT_ROOT_WRITE_SINK_H

#include "format/root/write/table.h"
#include "format/sink.h"

extern const barn_sink_format barn_sink_root;

root_writer *barn_root_sink_file(barn_sink *sink);
/* A further table, of the kind that holds the events. The caller finishes and frees it. */
root_table *barn_root_sink_add_table(barn_sink *base, const char *name, barn_schema schema, barn_error *err);

#endif
