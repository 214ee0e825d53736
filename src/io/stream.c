/* stream.c - opens files by name, reads them, and turns from a replica that fails to the next. */
#include "io/local.h"
#include "io/stream_private.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_local(barn_replica *replica, barn_error *err) {
    const char *url = replica->url;
    bool standard_input = strcmp(url, "-") == 0;
    g_autofree char *path = g_str_has_prefix(url, "file:") ? g_filename_from_uri(url, NULL, NULL) : NULL;
    if (!path) path = g_strdup(url);
    replica->fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (replica->fd < 0 && strstr(path, "://"))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "cannot open '%s': barn reads http://, https://, root://, roots:// and file:// URLs", url);
    struct stat status;
    if (replica->fd < 0 || fstat(replica->fd, &status) != 0) return barn_fail_errno(err, "cannot open '%s'", url);
    if (S_ISDIR(status.st_mode))
        return barn_fail(err, BARN_ERROR_IO, "cannot open '%s': it is a directory; name the files in it", url);

    bool seekable = S_ISREG(status.st_mode) && status.st_size > 0 && lseek(replica->fd, 0, SEEK_CUR) == 0;
    ssize_t got = barn_fd_read(replica->fd, replica->head, BARN_STREAM_HEAD, seekable ? 0 : -1);
    if (got < 0) return barn_fail_errno(err, "cannot read '%s'", url);
    replica->head_size = (size_t)got;
    replica->size = seekable ? status.st_size : -1;
    if (seekable)
        replica->stamp = g_strdup_printf("%jd bytes, changed at %jd.%09ld", (intmax_t)status.st_size,
                                         (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (seekable && !standard_input) replica->path = g_steal_pointer(&path);
    return true;
}

static bool open_replica(barn_replica *replica, bool last, barn_error *err) {
    if (!barn_url_is_remote(replica->url)) return open_local(replica, err);
    uint64_t size = 0;
    replica->remote = barn_remote_open(replica->url, last, &size, replica->head, err);
    replica->size = (int64_t)size;
    replica->head_size = MIN(size, BARN_STREAM_HEAD);
    const char *tag = replica->remote ? barn_remote_tag(replica->remote) : NULL;
    if (tag) replica->stamp = g_strdup_printf("%" PRIu64 " bytes, tagged %s", size, tag);
    return replica->remote || barn_error_prefix(err, "cannot open '%s'", replica->url);
}

static barn_stream *stream_new(const char *const *urls, size_t count) {
    barn_stream *stream = g_new0(barn_stream, 1);
    stream->refs = 1;
    stream->first = stream->replicas = g_new0(barn_replica, count);
    stream->replica_count = count;
    for (size_t i = 0; i < count; i++) {
        stream->replicas[i].url = g_strdup(urls[i]);
        stream->replicas[i].fd = -1;
    }
    pthread_mutex_init(&stream->lock, NULL);
    return stream;
}

barn_stream *barn_stream_open_replicas(const char *const *urls, barn_error *err) {
    size_t count = g_strv_length((char **)urls);
    g_autoptr(barn_stream) stream = stream_new(urls, count);
    g_autoptr(GString) causes = g_string_new(NULL);
    barn_code code = BARN_ERROR_NOT_FOUND;
    for (size_t i = 0; i < count; i++) {
        barn_error cause;
        if (open_replica(&stream->replicas[i], i + 1 == count, &cause)) {
            stream->first = &stream->replicas[i];
            stream->current = i;
            if (stream->first->remote) stream->batches = barn_batches_new();
            return g_steal_pointer(&stream);
        }
        g_string_append_printf(causes, "%s%s", i ? "; " : "", cause.message);
        if (cause.code != BARN_ERROR_NOT_FOUND) code = cause.code;
    }
    barn_fail(err, code, "%s", causes->str);
    return NULL;
}

barn_stream *barn_stream_open(const char *url, barn_error *err) {
    return barn_stream_open_replicas((const char *const[]){url, NULL}, err);
}

barn_stream *barn_stream_from_memory(const char *name, const void *bytes, size_t size) {
    barn_stream *stream = stream_new(&name, 1);
    barn_replica *only = stream->first;
    only->memory = size ? bytes : only->head;
    only->size = (int64_t)size;
    only->head_size = MIN(size, BARN_STREAM_HEAD);
    if (size) memcpy(only->head, bytes, only->head_size);
    return stream;
}

barn_stream *barn_stream_take_unwrapped(barn_stream *stream, barn_error *err) {
    barn_unwrapper *unwrapper = barn_unwrapper_new(stream);
    if (!unwrapper) return stream;
    g_autoptr(barn_stream) content = stream_new((const char *const[]){stream->first->url}, 1);
    barn_replica *only = content->first;
    only->unwrapper = unwrapper;
    only->size = -1;
    bool ok = barn_unwrapper_read(unwrapper, only->head, BARN_STREAM_HEAD, &only->head_size, NULL, err);
    return ok ? g_steal_pointer(&content) : NULL;
}

barn_stream *barn_stream_ref(barn_stream *stream) {
    stream->refs++;
    return stream;
}

void barn_stream_close(barn_stream *stream) {
    if (!stream || --stream->refs > 0) return;
    barn_batches_free(stream->batches);
    for (size_t i = 0; i < stream->replica_count; i++) {
        barn_replica *replica = &stream->replicas[i];
        if (replica->fd >= 0) close(replica->fd);
        barn_remote_close(replica->remote);
        barn_unwrapper_free(replica->unwrapper);
        g_free(replica->url);
        g_free(replica->path);
        g_free(replica->stamp);
    }
    pthread_mutex_destroy(&stream->lock);
    g_free(stream->replicas);
    g_free(stream);
}

const char *barn_stream_url(const barn_stream *stream) { return stream->first->url; }
const char *barn_stream_path(const barn_stream *stream) { return stream->first->path; }
const char *barn_stream_stamp(const barn_stream *stream) { return stream->first->stamp; }
int barn_stream_fd(const barn_stream *stream) { return stream->first->size < 0 ? -1 : stream->first->fd; }
bool barn_stream_is_remote(const barn_stream *stream) { return stream->first->remote != NULL; }
int64_t barn_stream_size(const barn_stream *stream) { return stream->first->size; }

const uint8_t *barn_stream_head(const barn_stream *stream, size_t *size) {
    *size = stream->first->head_size;
    return stream->first->head;
}

bool barn_stream_check(const barn_stream *stream, uint64_t offset, uint64_t size, barn_error *err) {
    if (stream->first->size < 0) return barn_fail(err, BARN_ERROR_UNSUPPORTED, "a pipe can only be read in order");
    uint64_t end = (uint64_t)stream->first->size;
    if (offset <= end && size <= end - offset) return true;
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "the file is cut short or damaged: it has %" PRIu64 " bytes, but %" PRIu64
                     " are expected at byte %" PRIu64,
                     end, size, offset);
}

static bool read_replica(const barn_replica *replica, const barn_range *ranges, size_t count, uint64_t *requests,
                         barn_error *err) {
    if (replica->remote) return barn_remote_read(replica->remote, ranges, count, requests, err);
    for (const barn_range *range = ranges; range < ranges + count; range++) {
        if (range->size == 0) continue;
        ++*requests;
        if (replica->memory) {
            memcpy(range->out, replica->memory + range->offset, range->size);
            continue;
        }
        ssize_t got = barn_fd_read(replica->fd, range->out, range->size, (int64_t)range->offset);
        if (got < 0) return barn_fail_errno(err, "cannot read byte %" PRIu64, range->offset);
        if ((size_t)got < range->size) return barn_fail(err, BARN_ERROR_IO, "the file shrank while it was read");
    }
    return true;
}

/* Moves on from the replica `failed`, unless another thread has, to one that opens and looks the same. */
static bool fail_over(barn_stream *stream, size_t failed) {
    pthread_mutex_lock(&stream->lock);
    for (size_t i = failed + 1; i < stream->replica_count && stream->current == failed; i++) {
        barn_replica *next = &stream->replicas[i];
        if (next->fd < 0 && !next->remote && open_replica(next, i + 1 == stream->replica_count, NULL) &&
            next->size == stream->first->size && memcmp(next->head, stream->first->head, next->head_size) == 0)
            stream->current = i;
    }
    pthread_mutex_unlock(&stream->lock);
    return stream->current != failed;
}

bool barn_stream_read_ranges(barn_stream *stream, const barn_range *ranges, size_t count, barn_read_cost *cost,
                             barn_error *err) {
    uint64_t start = barn_now_ns(), bytes = 0, requests = 0;
    for (size_t i = 0; i < count; i++) {
        if (!barn_stream_check(stream, ranges[i].offset, ranges[i].size, err)) return false;
        bytes += ranges[i].size;
    }
    for (size_t i = stream->current; !read_replica(&stream->replicas[i], ranges, count, &requests, err);
         i = stream->current)
        if (!fail_over(stream, i))
            return stream->replica_count > 1 && barn_error_prefix(err, "replica '%s'", stream->replicas[i].url);
    if (cost) {
        cost->read_ns += barn_now_ns() - start;
        cost->read_bytes += bytes;
        cost->requests += requests;
    }
    return true;
}

bool barn_stream_read_at(barn_stream *stream, uint64_t offset, size_t size, void *out, barn_read_cost *cost,
                         barn_error *err) {
    const barn_replica *first = stream->first;
    if (size == 0 || offset > first->head_size || size > first->head_size - offset)
        return barn_stream_read_ranges(stream, &(barn_range){offset, size, out}, 1, cost, err);
    memcpy(out, first->head + offset, size);
    return true;
}

void barn_stream_expect(const barn_stream *stream, uint64_t offset, size_t size) {
    int fd = barn_stream_fd(stream);
    if (fd >= 0) (void)posix_fadvise(fd, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}

static bool read_pipe(const barn_replica *piped, void *out, size_t size, size_t *got, barn_read_cost *cost,
                      barn_error *err) {
    if (piped->unwrapper) return barn_unwrapper_read(piped->unwrapper, out, size, got, cost, err);
    uint64_t start = barn_now_ns();
    ssize_t count = barn_fd_read(piped->fd, out, size, -1);
    if (count < 0) return barn_fail_errno(err, "cannot read the pipe");
    *got = (size_t)count;
    if (cost) {
        cost->read_ns += barn_now_ns() - start;
        cost->read_bytes += *got;
        cost->requests++;
    }
    return true;
}

bool barn_stream_read(barn_stream *stream, void *out, size_t size, size_t *got, barn_read_cost *cost, barn_error *err) {
    const barn_replica *first = stream->first;
    uint64_t known = first->size < 0 ? first->head_size : (uint64_t)first->size;
    size_t count = stream->position < known ? MIN(size, known - stream->position) : 0, more = 0;
    if (count && !barn_stream_read_at(stream, stream->position, count, out, cost, err)) return false;
    if (first->size < 0 && count < size && first->head_size == BARN_STREAM_HEAD &&
        !read_pipe(first, (char *)out + count, size - count, &more, cost, err))
        return false;
    *got = count + more;
    stream->position += *got;
    return true;
}

static bool copy_rest(barn_stream *stream, int fd, barn_error *err) {
    g_autofree char *block = g_malloc(BARN_COPY_BLOCK);
    for (size_t got = BARN_COPY_BLOCK; got == BARN_COPY_BLOCK;) {
        if (!barn_stream_read(stream, block, BARN_COPY_BLOCK, &got, NULL, err)) return false;
        if (fd < 0 || !barn_fd_write(fd, block, got))
            return barn_fail_errno(err, "cannot keep a temporary copy in '%s'", g_get_tmp_dir());
    }
    return true;
}

bool barn_stream_spool(barn_stream *stream, barn_error *err) {
    barn_replica *piped = stream->first;
    if (piped->size >= 0) return true;
    g_assert(stream->position == 0);
    int fd = barn_fd_scratch(g_get_tmp_dir());
    bool ok = copy_rest(stream, fd, err);
    if (piped->fd >= 0) close(piped->fd);
    barn_unwrapper_free(g_steal_pointer(&piped->unwrapper));
    piped->fd = fd;
    if (ok) piped->size = (int64_t)stream->position;
    stream->position = 0;
    return ok;
}
