/* inject.c - a preloaded library that makes one call fail.
 *
 *   FAULT_KIND       read, write or memory; full, where all later writes fail too; or kill, which dies before a write
 *   FAULT_AT         which call of that kind fails, counted from 1 over all threads
 *   FAULT_DIRECTORY  only files below it count, named or not
 *
 * It prints "(fault)" when the call has come. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGE = 256 << 10 };

static const char *kind, *directory;
static atomic_long countdown;

__attribute__((constructor)) static void start(void) {
    kind = getenv("FAULT_KIND");
    directory = getenv("FAULT_DIRECTORY");
    countdown = strtol(getenv("FAULT_AT"), NULL, 10);
}

static bool is(const char *wanted) { return kind && strcmp(kind, wanted) == 0; }

static bool strikes(int cause) {
    long left = --countdown;
    if (left > 0 || (left < 0 && !is("full"))) return false;
    if (left == 0) syscall(SYS_write, STDERR_FILENO, "(fault)\n", strlen("(fault)\n"));
    if (is("kill")) raise(SIGKILL);
    errno = cause;
    return true;
}

static bool is_watched(int fd) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strncmp(path, directory, strlen(directory)) == 0;
}

static bool is_writing(void) { return is("write") || is("full") || is("kill"); }
static bool read_fails(int fd) { return is("read") && is_watched(fd) && strikes(EIO); }
static bool write_fails(int fd) { return is_writing() && is_watched(fd) && strikes(ENOSPC); }
static bool naming_fails(void) { return is_writing() && strikes(ENOSPC); }
static bool memory_fails(size_t size) { return size >= LARGE && is("memory") && strikes(ENOMEM); }

/* The C library's headers name the parameters otherwise, so each is defined under a name of its own. */
#define WRAP(T, name, parameters, arguments, fails, failure)                                                           \
    __attribute__((visibility("default"))) T wrap_##name parameters __asm__(#name);                                    \
    T wrap_##name parameters {                                                                                         \
        static T(*_Atomic next) parameters;                                                                            \
        if (!next) next = (T(*) parameters)dlsym(RTLD_NEXT, #name);                                                    \
        return (fails) ? (failure) : next arguments;                                                                   \
    }

/* clang-format off */
WRAP(ssize_t, read, (int fd, void *p, size_t n), (fd, p, n), read_fails(fd), -1)
WRAP(ssize_t, pread, (int fd, void *p, size_t n, off_t at), (fd, p, n, at), read_fails(fd), -1)
WRAP(ssize_t, pread64, (int fd, void *p, size_t n, off_t at), (fd, p, n, at), read_fails(fd), -1)
WRAP(void *, mmap, (void *p, size_t n, int access, int flags, int fd, off_t at), (p, n, access, flags, fd, at),
     fd >= 0 ? read_fails(fd) : memory_fails(n), MAP_FAILED)

WRAP(ssize_t, write, (int fd, const void *p, size_t n), (fd, p, n), write_fails(fd), -1)
WRAP(ssize_t, pwrite, (int fd, const void *p, size_t n, off_t at), (fd, p, n, at), write_fails(fd), -1)
WRAP(ssize_t, pwrite64, (int fd, const void *p, size_t n, off_t at), (fd, p, n, at), write_fails(fd), -1)
WRAP(int, ftruncate, (int fd, off_t size), (fd, size), write_fails(fd), -1)
WRAP(int, ftruncate64, (int fd, off_t size), (fd, size), write_fails(fd), -1)
WRAP(int, fsync, (int fd), (fd), write_fails(fd), -1)
WRAP(int, fdatasync, (int fd), (fd), write_fails(fd), -1)
WRAP(int, link, (const char *from, const char *to), (from, to), naming_fails(), -1)
WRAP(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), naming_fails(), -1)
WRAP(int, unlink, (const char *name), (name), is("kill") && strikes(0), -1)
WRAP(int, rename, (const char *from, const char *to), (from, to), naming_fails(), -1)
WRAP(int, renameat2, (int a, const char *from, int b, const char *to, unsigned flags), (a, from, b, to, flags),
     naming_fails(), -1)

WRAP(void *, malloc, (size_t n), (n), memory_fails(n), NULL)
WRAP(void *, calloc, (size_t count, size_t n), (count, n), memory_fails(count * n), NULL)
WRAP(void *, realloc, (void *p, size_t n), (p, n), memory_fails(n), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t n), (alignment, n), memory_fails(n), NULL)
/* This is how a barn_buffer grows, and any of those may be large with another input. */
WRAP(int, posix_memalign, (void **p, size_t alignment, size_t n), (p, alignment, n),
     memory_fails(alignment == 64 ? LARGE : n), ENOMEM)
/* clang-format on */

/* stdio makes its system calls out of reach, so a stream on a watched file is rebuilt on the functions above. */

static ssize_t stream_read(void *fd, char *out, size_t size) { return wrap_read(*(int *)fd, out, size); }

static ssize_t stream_write(void *fd, const char *bytes, size_t size) {
    ssize_t count = wrap_write(*(int *)fd, bytes, size);
    return count < 0 ? 0 : count;
}

static int stream_seek(void *fd, off64_t *offset, int origin) {
    *offset = lseek(*(int *)fd, *offset, origin);
    return *offset < 0 ? -1 : 0;
}

static int stream_close(void *fd) {
    int status = close(*(int *)fd);
    free(fd);
    return status;
}

static FILE *rebuild_stream(int fd, const char *mode) {
    int *kept = malloc(sizeof fd);
    *kept = fd;
    FILE *stream =
        fopencookie(kept, mode, (cookie_io_functions_t){stream_read, stream_write, stream_seek, stream_close});
    stream->_fileno = fd;
    return stream;
}

WRAP(FILE *, fdopen, (int fd, const char *mode), (fd, mode), directory &&is_watched(fd), rebuild_stream(fd, mode))
