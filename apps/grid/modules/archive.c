/* archive.c - sandboxes and software as compressed tar files, through libarchive. */
#include "grid/modules/modules.h"
#include "grid/system.h"
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK = 1 << 16, MAX_ENTRIES = 1000000, MAX_DEPTH = 100 };
static const int64_t MAX_UNPACKED = INT64_C(16) << 30;

typedef struct archive tar;
typedef struct archive_entry tar_entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tar, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tar_entry, archive_entry_free)

static bool fail_archive(tar *archive, barn_error *err) {
    const char *message = archive_error_string(archive);
    int number = archive_errno(archive);
    if (number == ENOSPC || number == EDQUOT || number == EIO)
        return barn_fail(err, BARN_ERROR_IO, "%s", g_strerror(number));
    return barn_fail(err, BARN_ERROR_FORMAT, "%s", message ? message : "the archive is damaged");
}

static bool pack_content(tar *out, const char *path, barn_error *err) {
    g_auto(grid_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *block = g_malloc(BLOCK);
    for (ssize_t got = 1; got > 0;) {
        if ((got = fd < 0 ? -1 : read(fd, block, BLOCK)) < 0) return barn_fail_errno(err, "cannot read '%s'", path);
        if (archive_write_data(out, block, (size_t)got) < 0) return fail_archive(out, err);
        if (archive_filter_bytes(out, -1) > GRID_MAX_ARCHIVE)
            return barn_fail(err, BARN_ERROR_LIMIT, "with '%s' the archive passes the limit of %d MB", path,
                             GRID_MAX_ARCHIVE >> 20);
    }
    return true;
}

/* Owners and times are left out, and names are sorted, so that the bytes depend on the content alone. */
static bool pack_path(tar *out, const char *path, const char *name, int depth, barn_error *err) {
    struct stat file;
    if ((depth ? lstat(path, &file) : stat(path, &file)) != 0) return barn_fail_errno(err, "cannot read '%s'", path);
    if (depth > MAX_DEPTH) return barn_fail(err, BARN_ERROR_LIMIT, "'%s' is over %d directories deep", path, MAX_DEPTH);
    if (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode) && !S_ISLNK(file.st_mode)) return true;
    g_autoptr(tar_entry) entry = archive_entry_new();
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, (file.st_mode & S_IFMT) | (file.st_mode & S_IXUSR ? 0755 : 0644));
    if (S_ISREG(file.st_mode)) archive_entry_set_size(entry, file.st_size);
    g_autofree char *target = S_ISLNK(file.st_mode) ? g_file_read_link(path, NULL) : NULL;
    if (target) archive_entry_copy_symlink(entry, target);
    if (archive_write_header(out, entry) != ARCHIVE_OK) return fail_archive(out, err);
    if (!S_ISDIR(file.st_mode)) return target || pack_content(out, path, err);

    g_autoptr(GPtrArray) children = barn_grid_list_directory(path, err);
    for (size_t i = 0; children && i < children->len; i++) {
        g_autofree char *child_path = g_build_filename(path, children->pdata[i], NULL);
        g_autofree char *child_name = g_build_filename(name, children->pdata[i], NULL);
        if (!pack_path(out, child_path, child_name, depth + 1, err)) return false;
    }
    return children != NULL;
}

static bool pack(int fd, const grid_entry *entries, size_t count, bool gzip, barn_error *err) {
    g_autoptr(tar) out = archive_write_new();
    archive_write_set_format_gnutar(out);
    archive_write_add_filter(out, gzip ? ARCHIVE_FILTER_GZIP : ARCHIVE_FILTER_ZSTD);
    archive_write_set_options(out, gzip ? "compression-level=1,!timestamp" : "compression-level=1");
    archive_write_set_bytes_in_last_block(out, 1);
    if (archive_write_open_fd(out, fd) != ARCHIVE_OK) return fail_archive(out, err);
    for (size_t i = 0; i < count; i++)
        if (!pack_path(out, entries[i].path, entries[i].name, 0, err)) return false;
    return archive_write_close(out) == ARCHIVE_OK || fail_archive(out, err);
}

static tar *open_archive(int fd, barn_error *err) {
    g_autoptr(tar) in = archive_read_new();
    archive_read_support_format_tar(in);
    archive_read_support_filter_gzip(in);
    archive_read_support_filter_bzip2(in);
    archive_read_support_filter_xz(in);
    archive_read_support_filter_zstd(in);
    if (lseek(fd, 0, SEEK_SET) == 0 && archive_read_open_fd(in, fd, BLOCK) == ARCHIVE_OK) return g_steal_pointer(&in);
    fail_archive(in, err);
    return NULL;
}

/* Sets *entry to NULL at the end. A warning is about a name that the locale cannot show, and does no harm. */
static bool next_entry(tar *in, tar_entry **entry, barn_error *err) {
    int result = archive_read_next_header(in, entry);
    if (result == ARCHIVE_EOF) *entry = NULL;
    return result == ARCHIVE_EOF || result == ARCHIVE_OK || result == ARCHIVE_WARN || fail_archive(in, err);
}

/* Moves an entry below `root`. Writing through a symbolic link is left to libarchive to refuse. */
static bool confine(tar_entry *entry, const char *root, barn_error *err) {
    const char *name = archive_entry_pathname(entry), *link = archive_entry_hardlink(entry);
    if (!name || !barn_grid_path_stays_inside(name) || (link && !barn_grid_path_stays_inside(link)))
        return barn_fail(err, BARN_ERROR_FORMAT, "the entry '%s' leads out of the directory", name ? name : "");
    mode_t type = archive_entry_filetype(entry);
    if (!link && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return barn_fail(err, BARN_ERROR_FORMAT, "the entry '%s' is no file, directory or link", name);
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *link_path = link ? g_build_filename(root, link, NULL) : NULL;
    archive_entry_copy_pathname(entry, path);
    if (link) {
        archive_entry_copy_hardlink(entry, link_path);
        archive_entry_set_size(entry, 0);
    }
    archive_entry_set_perm(entry, type == AE_IFDIR || archive_entry_perm(entry) & S_IXUSR ? 0755 : 0644);
    return true;
}

static bool unpack(int fd, const char *directory, barn_error *err) {
    g_autofree char *root = realpath(directory, NULL);
    if (!root) return barn_fail_errno(err, "cannot open '%s'", directory);
    g_autoptr(tar) in = open_archive(fd, err);
    if (!in) return false;
    g_autoptr(tar) out = archive_write_disk_new();
    archive_write_disk_set_options(out, ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                                            ARCHIVE_EXTRACT_SAFE_WRITES);
    int64_t room = MAX_UNPACKED;
    for (size_t count = 0;; count++) {
        tar_entry *entry;
        if (!next_entry(in, &entry, err)) return false;
        if (!entry) return archive_write_close(out) == ARCHIVE_OK || fail_archive(out, err);
        if (count == MAX_ENTRIES || (room -= MAX(archive_entry_size(entry), 0)) < 0)
            return barn_fail(err, BARN_ERROR_LIMIT, "the archive holds more than %d files or %d GB", MAX_ENTRIES,
                             (int)(MAX_UNPACKED >> 30));
        if (!confine(entry, root, err)) return false;
        if (archive_read_extract2(in, entry, out) != ARCHIVE_OK) return fail_archive(in, err);
    }
}

static bool extract(int fd, const char *name, int out, barn_error *err) {
    g_autoptr(tar) in = open_archive(fd, err);
    for (tar_entry *entry; in && next_entry(in, &entry, err);) {
        if (!entry) return barn_fail(err, BARN_ERROR_NOT_FOUND, "the archive has no '%s'", name);
        if (g_strcmp0(archive_entry_pathname(entry), name) == 0)
            return archive_read_data_into_fd(in, out) == ARCHIVE_OK || fail_archive(in, err);
    }
    return false;
}

static char **list(int fd, barn_error *err) {
    g_autoptr(tar) in = open_archive(fd, err);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    tar_entry *entry;
    for (size_t count = 0; in && next_entry(in, &entry, err); count++) {
        if (!entry || count == MAX_ENTRIES) return g_strv_builder_end(names); /* unpack refuses the rest */
        if (archive_entry_pathname(entry)) g_strv_builder_add(names, archive_entry_pathname(entry));
    }
    return NULL;
}

BARN_API const grid_archiver barn_grid_archiver = {pack, unpack, extract, list};
