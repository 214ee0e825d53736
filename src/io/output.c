/* output.c - writes to a file with no name, and names it at the commit.
 * Where a file system cannot name such a file (NFS), the commit copies it to a temporary name and renames that. */
#include "io/local.h"
#include "io/mark.h"
#include "io/remote.h"
#include <barn/output.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum { TO_FILE, TO_DEVICE, TO_SERVER } destination;

struct barn_output {
    char *name;   /* as the caller spelt it */
    char *target; /* with symbolic links followed */
    char *directory;
    unsigned flags;
    destination to;
    FILE *file;
};

static bool fail(const barn_output *output, barn_error *err) {
    barn_fail_errno(err, "cannot write '%s'", output->name);
    if (err) err->code = BARN_ERROR_IO;
    return false;
}

static int open_nameless(barn_output *output) {
    struct stat old;
    bool exists = stat(output->name, &old) == 0;
    if (barn_url_is_remote(output->name)) output->to = TO_SERVER;
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    if (exists && access(output->name, W_OK) != 0) return -1;
    if (exists && !S_ISREG(old.st_mode)) output->to = TO_DEVICE;
    if (output->to != TO_FILE) return barn_fd_scratch(g_get_tmp_dir());

    char resolved[PATH_MAX];
    output->target = g_strdup(exists && realpath(output->name, resolved) ? resolved : output->name);
    output->directory = g_path_get_dirname(output->target);
    int fd = open(output->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    return fd >= 0 ? fd : barn_fd_draft(output->directory);
}

barn_output *barn_output_open(const char *path, unsigned flags, barn_error *err) {
    g_autoptr(barn_output) output = g_new0(barn_output, 1);
    output->name = g_strdup(path);
    output->flags = flags;
    int fd = open_nameless(output);
    if (fd >= 0 && (output->file = fdopen(fd, "w+"))) return g_steal_pointer(&output);
    fail(output, err);
    if (fd >= 0) close(fd);
    return NULL;
}

FILE *barn_output_file(barn_output *output) { return output->file; }

int barn_output_fd(barn_output *output) { return fileno(output->file); }

bool barn_output_write(barn_output *output, const void *bytes, size_t size, barn_error *err) {
    return size == 0 || fwrite(bytes, 1, size, output->file) == size || fail(output, err);
}

/* A network file system tells of a full disk or quota only at fsync or close. Closing a duplicate asks the second
 * question, and leaves the file open. */
static bool settle(const barn_output *output, int fd) {
    if (fsync(fd) != 0 && errno != EINVAL && errno != ENOTSUP && errno != ENOSYS) return false;
    int duplicate = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (duplicate < 0 || close(duplicate) != 0) return false;
    if (output->flags & BARN_OUTPUT_ROWS) barn_mark(fd);
    return true;
}

static bool copy_to(barn_output *output, const char *path, int open_flags) {
    int from = barn_output_fd(output), to = open(path, O_WRONLY | O_CLOEXEC | open_flags, 0666);
    if (to < 0) return false;
    bool ok = lseek(from, 0, SEEK_SET) == 0 && barn_fd_copy(from, to) && (output->to != TO_FILE || settle(output, to));
    return close(to) == 0 && ok;
}

static bool sync_directory(const char *directory) {
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = fd >= 0 && (fsync(fd) == 0 || errno == EINVAL);
    if (fd >= 0) close(fd);
    return ok;
}

static bool replace_target(const barn_output *output, const char *temporary) {
    if (output->flags & BARN_OUTPUT_NEW)
        return renameat2(AT_FDCWD, temporary, AT_FDCWD, output->target, RENAME_NOREPLACE) == 0 ||
               (errno != EEXIST && link(temporary, output->target) == 0);
    struct stat old;
    if (stat(output->target, &old) == 0) chmod(temporary, old.st_mode & 0777);
    return rename(temporary, output->target) == 0;
}

static bool give_name(barn_output *output) {
    if (!settle(output, barn_output_fd(output))) return false;
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", barn_output_fd(output));
    if (linkat(AT_FDCWD, self, AT_FDCWD, output->target, AT_SYMLINK_FOLLOW) != 0) {
        g_autofree char *temporary = g_strdup_printf("%s/.barn-%d-%d-%" PRIx64, output->directory, getpid(),
                                                     barn_output_fd(output), barn_now_ns());
        bool ok = (linkat(AT_FDCWD, self, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) == 0 ||
                   copy_to(output, temporary, O_CREAT | O_EXCL)) &&
                  replace_target(output, temporary);
        int cause = errno;
        unlink(temporary);
        errno = cause;
        if (!ok) return false;
    }
    return !(output->flags & BARN_OUTPUT_DURABLE) || sync_directory(output->directory);
}

bool barn_output_commit(barn_output *output, barn_error *err) {
    if (fflush(output->file) != 0) return fail(output, err);
    if (ferror(output->file))
        return barn_fail(err, BARN_ERROR_IO, "cannot write '%s': a write failed; is the disk full?", output->name);
    if (output->to == TO_FILE) return give_name(output) || fail(output, err);
    if (output->to == TO_DEVICE) return copy_to(output, output->name, 0) || fail(output, err);
    int fd = barn_output_fd(output);
    off_t size = lseek(fd, 0, SEEK_END);
    return barn_remote_upload(output->name, fd, (uint64_t)size, !(output->flags & BARN_OUTPUT_NEW), err) ||
           barn_error_prefix(err, "cannot write '%s'", output->name);
}

void barn_output_close(barn_output *output) {
    if (!output) return;
    if (output->file) fclose(output->file);
    g_free(output->name);
    g_free(output->target);
    g_free(output->directory);
    g_free(output);
}

bool barn_output_save(const char *path, unsigned flags, const void *bytes, size_t size, barn_error *err) {
    g_autoptr(barn_output) output = barn_output_open(path, flags, err);
    return output && barn_output_write(output, bytes, size, err) && barn_output_commit(output, err);
}
