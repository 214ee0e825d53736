/* local.c - whole reads and writes of file descriptors. */
#include "io/local.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

ssize_t barn_fd_read(int fd, void *out, size_t size, int64_t offset) {
    size_t done = 0;
    while (done < size) {
        char *next = (char *)out + done;
        ssize_t got = offset < 0 ? read(fd, next, size - done) : pread(fd, next, size - done, offset + (off_t)done);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return -1;
        if (got > 0) done += (size_t)got;
    }
    return (ssize_t)done;
}

bool barn_fd_write(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)bytes + done, size - done);
        if (put < 0 && errno != EINTR) return false;
        if (put > 0) done += (size_t)put;
    }
    return true;
}

bool barn_fd_copy(int from, int to) {
    g_autofree char *block = g_malloc(BARN_COPY_BLOCK);
    for (;;) {
        ssize_t got = barn_fd_read(from, block, BARN_COPY_BLOCK, -1);
        if (got <= 0) return got == 0;
        if (!barn_fd_write(to, block, (size_t)got)) return false;
    }
}

static int open_unlinked(const char *directory, int mode) {
    g_autofree char *path = g_build_filename(directory, ".barn-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, mode);
    if (fd >= 0) unlink(path);
    return fd;
}

int barn_fd_scratch(const char *directory) { return open_unlinked(directory, 0600); }

int barn_fd_draft(const char *directory) { return open_unlinked(directory, 0666); }
