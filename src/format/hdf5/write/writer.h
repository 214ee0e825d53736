/* writer.h - what the event store shares with the public writer. */
#ifndef BARN_FORMAT_HDF5_WRITE_WRITER_H
#define BARN_FORMAT_HDF5_WRITE_WRITER_H

#include "format/hdf5/write/events.h"
#include <barn/writer.h>

/* NULL names the default. */
bool h5_compression_parse(const char *name, h5_compression *compression, barn_error *err);
/* Sets an attribute of a user's, with a text of any length. */
bool h5_set_text(h5_outfile *outfile, h5_node *node, const char *name, const char *text, barn_error *err);
/* The same for one of barn's own, whose name is not checked. */
bool h5_set_own_text(h5_outfile *outfile, h5_node *node, const char *name, const char *text, barn_error *err);

#endif
