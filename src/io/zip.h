/* zip.h - ZIP archives of any size, written front to back and read a member at a time. */
#ifndef BARN_IO_ZIP_H
#define BARN_IO_ZIP_H

#include "base/buffer.h"
#include "io/stream.h"
#include <stdio.h>

#define BARN_ZIP_SIGNATURE "PK\3\4"
enum { BARN_ZIP_FIRST_NAME = 30 }; /* the byte at which the first member's name starts */

typedef struct barn_zip_writer barn_zip_writer;
typedef struct barn_zip barn_zip;

/* Borrows the file, whose failed writes are for the caller to find. Members have no date, so that equal contents give
 * equal archives. */
barn_zip_writer *barn_zip_writer_new(FILE *file);
void barn_zip_writer_free(barn_zip_writer *writer);
bool barn_zip_add(barn_zip_writer *writer, const char *name, const void *bytes, size_t size, bool deflates,
                  barn_error *err);
/* Writes the directory. */
void barn_zip_finish(barn_zip_writer *writer);

/* Reads the directory, and keeps a reference to the stream. Many threads may then read members. */
barn_zip *barn_zip_open(barn_stream *stream, barn_error *err);
void barn_zip_close(barn_zip *zip);
bool barn_zip_has(const barn_zip *zip, const char *name);
/* Replaces the content of `out` with that of a member, whose checksum it tests. */
bool barn_zip_read(const barn_zip *zip, const char *name, barn_buffer *out, barn_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_zip_writer, barn_zip_writer_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_zip, barn_zip_close)

#endif
