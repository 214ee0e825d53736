/* mark.c - see mark.h. */
#include "io/mark.h"
#include <stdint.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <xxhash.h>

#define ATTRIBUTE "user.barn.written"

enum { NS_IN_MS = 1000000 };

static uint32_t mark_of(const struct stat *status) {
    const int64_t facts[] = {status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec / NS_IN_MS};
    return (uint32_t)(XXH3_64bits(facts, sizeof facts) % NS_IN_MS);
}

void barn_mark(int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0) return;
    uint32_t mark = mark_of(&status);
    if (fsetxattr(fd, ATTRIBUTE, &mark, sizeof mark, 0) == 0) return;
    status.st_mtim.tv_nsec += mark - status.st_mtim.tv_nsec % NS_IN_MS;
    futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim});
}

bool barn_is_marked(const char *path) {
    struct stat status;
    uint32_t mark;
    if (stat(path, &status) != 0) return false;
    if (getxattr(path, ATTRIBUTE, &mark, sizeof mark) != sizeof mark) mark = status.st_mtim.tv_nsec % NS_IN_MS;
    return mark == mark_of(&status);
}
