/* local.h - whole reads and writes of file descriptors. On failure they set errno. */
#ifndef BARN_IO_LOCAL_H
#define BARN_IO_LOCAL_H

#include "base/base.h"
#include <sys/types.h>

enum { BARN_COPY_BLOCK = 128 << 10 };

/* Reads `size` bytes, fewer only at the end; from the descriptor's position if `offset` is -1. Returns -1 on failure.
 */
BARN_INTERNAL ssize_t barn_fd_read(int fd, void *out, size_t size, int64_t offset);
BARN_INTERNAL bool barn_fd_write(int fd, const void *bytes, size_t size);
/* Copies all that is left to read. */
bool barn_fd_copy(int from, int to);
/* A file in `directory` that has no name and vanishes when it is closed. Returns -1 on failure. */
BARN_INTERNAL int barn_fd_scratch(const char *directory);

/* The same, with the mode that the umask leaves, for a file that may get a name after all. */
int barn_fd_draft(const char *directory);

#endif
