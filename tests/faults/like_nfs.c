/* like_nfs.c - a preloaded library that makes files behave as on NFS: there is no O_TMPFILE and no extended attribute,
 * and a file that is removed while it is open lives on under another name.
 *
 *   FULL_AT   fsync or close: the call that reports a full disk, for a file that is open for writing */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library's headers name the parameters otherwise, so each is defined under a name of its own. */
#define REPLACE(name, ...)                                                                                             \
    __attribute__((visibility("default"))) int nfs_##name(__VA_ARGS__) __asm__(#name);                                 \
    int nfs_##name(__VA_ARGS__)

static int fail(int cause) {
    errno = cause;
    return -1;
}

static bool is_full(const char *call, int fd) {
    const char *at = getenv("FULL_AT");
    struct stat status;
    return at && strcmp(at, call) == 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

REPLACE(open, const char *path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE) return fail(EOPNOTSUPP);
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

REPLACE(unlink, const char *path) {
    char hidden[PATH_MAX];
    snprintf(hidden, sizeof hidden, "%s.nfs", path);
    return rename(path, hidden);
}

REPLACE(fsetxattr, void) { return fail(EOPNOTSUPP); }

REPLACE(fsync, int fd) { return is_full("fsync", fd) ? fail(ENOSPC) : (int)syscall(SYS_fsync, fd); }

REPLACE(close, int fd) {
    bool full = is_full("close", fd);
    int status = (int)syscall(SYS_close, fd);
    return full ? fail(ENOSPC) : status;
}
