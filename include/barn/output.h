/* output.h - a file that appears whole or not at all.
 *
 * Until it is committed the file has no name, so a process that fails, is interrupted or is killed leaves nothing
 * behind, and an older file of that name stays as it was. An output is used by one thread at a time. */
#ifndef BARN_OUTPUT_H
#define BARN_OUTPUT_H

#include <barn/error.h>
#include <stdio.h>

BARN_BEGIN_DECLS

typedef struct barn_output barn_output;

enum {
    BARN_OUTPUT_NEW = 1,     /* the commit fails if the name is taken */
    BARN_OUTPUT_DURABLE = 2, /* the commit waits until the name is on the disk too */
    BARN_OUTPUT_ROWS = 4,    /* events as text, marked so that the command may replace them */
};

/* Starts a file at a path or a URL. A device, a named pipe or a server gets the content at the commit. */
BARN_API barn_output *barn_output_open(const char *path, unsigned flags, barn_error *err);
/* The output's own stdio stream, which can seek. The commit reports any failed write to it. */
BARN_API FILE *barn_output_file(barn_output *output);
/* Its descriptor, open for reading and writing, for use instead of the stream. */
BARN_API int barn_output_fd(barn_output *output);
BARN_API bool barn_output_write(barn_output *output, const void *bytes, size_t size, barn_error *err);
/* Waits until the file system has taken the content, and gives the file its name. Call it at most once. */
BARN_API bool barn_output_commit(barn_output *output, barn_error *err);
/* Discards the file unless it was committed. */
BARN_API void barn_output_close(barn_output *output);

/* Opens, writes, commits and closes. */
BARN_API bool barn_output_save(const char *path, unsigned flags, const void *bytes, size_t size, barn_error *err);

#ifdef G_DEFINE_AUTOPTR_CLEANUP_FUNC
G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_output, barn_output_close)
#endif

BARN_END_DECLS
#endif
