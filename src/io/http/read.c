/* read.c - reads ranges of a file over HTTP, in the best way that the server allows:
 * many ranges in a request; else one in each, several requests at a time; else one download to a temporary file. */
#include "io/byteranges.h"
#include "io/http/http.h"
#include "io/local.h"
#include <stdatomic.h>
#include <unistd.h>

enum { RANGES_IN_REQUEST = 200 }; /* Apache's limit; the header then stays below the usual 8 kB too */

typedef struct {
    char *url;
    unsigned timeout_s;
    uint64_t size;
    char *etag, *changed_at; /* or NULL */
    int copy;                /* the whole file, or -1 */
    atomic_bool one_range_only;
    GMutex lock;
    char *target; /* where the URL last redirected to, or NULL; under the lock */
} http_file;

typedef struct {
    http_request request;
    http_file *file;
    bool opening, started, whole;
    bool shortcut; /* it goes straight to the file's target */
    barn_byteranges body;
    char *content_range, *etag, *changed_at;
    barn_error error; /* why we broke the transfer off */
} transfer;

static void transfer_clear(transfer *t) {
    http_request_clear(&t->request);
    g_free(t->content_range);
    g_free(t->etag);
    g_free(t->changed_at);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(transfer, transfer_clear)

static void keep_header(const char *line, const char *name, char **value) {
    if (g_str_has_prefix(line, "HTTP/")) g_clear_pointer(value, g_free); /* a redirect has been followed */
    if (!*value && g_ascii_strncasecmp(line, name, strlen(name)) == 0)
        *value = g_strstrip(g_strdup(line + strlen(name)));
}

static size_t on_header(char *bytes, size_t one, size_t size, void *data) {
    (void)one;
    transfer *t = data;
    g_autofree char *line = g_strndup(bytes, size);
    keep_header(line, "content-range:", &t->content_range);
    keep_header(line, "etag:", &t->etag);
    keep_header(line, "last-modified:", &t->changed_at);
    return size;
}

/* Behind a redirect there may be many servers, each with tags of its own. */
static bool check_etag(transfer *t) {
    long redirects = 0;
    curl_easy_getinfo(t->request.curl, CURLINFO_REDIRECT_COUNT, &redirects);
    if (t->opening && !redirects) t->file->changed_at = g_steal_pointer(&t->changed_at);
    if (redirects || t->shortcut || !t->etag) return true;
    if (t->opening) t->file->etag = g_strdup(t->etag);
    return !t->file->etag || strcmp(t->file->etag, t->etag) == 0 ||
           barn_fail(&t->error, BARN_ERROR_FORMAT, "the file changed on the server while it was read");
}

static bool fail_copy(barn_error *err) {
    barn_fail_errno(err, "cannot keep a temporary copy in '%s'", g_get_tmp_dir());
    err->code = BARN_ERROR_FAILED;
    return false;
}

static bool start_body(transfer *t) {
    t->started = true;
    t->whole = http_request_status(&t->request) != 206;
    if (!check_etag(t)) return false;
    if (!t->whole) return !t->content_range || barn_byteranges_single(&t->body, t->content_range, &t->error);
    if (t->opening) return (t->file->copy = barn_fd_scratch(g_get_tmp_dir())) >= 0 || fail_copy(&t->error);
    /* Some servers answer a range that is all of the file as if there were none. */
    curl_off_t length = -1;
    curl_easy_getinfo(t->request.curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    if (t->body.count > 1 || (uint64_t)length != t->file->size)
        return barn_fail(&t->error, BARN_ERROR_IO, "the server has stopped serving ranges");
    g_autofree char *all = g_strdup_printf("bytes 0-%" PRIu64 "/*", t->file->size - 1);
    return barn_byteranges_single(&t->body, all, &t->error);
}

static size_t on_body(char *bytes, size_t one, size_t size, void *data) {
    (void)one;
    transfer *t = data;
    if (!t->started && !start_body(t)) return 0;
    if (t->whole && t->opening) return barn_fd_write(t->file->copy, bytes, size) || fail_copy(&t->error) ? size : 0;
    return barn_byteranges_feed(&t->body, bytes, size, &t->error) ? size : 0;
}

static char *recall_target(http_file *file) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&file->lock);
    return g_strdup(file->target);
}

static void set_target(http_file *file, const char *target) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&file->lock);
    g_free(file->target);
    file->target = g_strdup(target);
}

static void remember_redirect(const transfer *t) {
    long redirects = 0;
    const char *target = NULL;
    curl_easy_getinfo(t->request.curl, CURLINFO_REDIRECT_COUNT, &redirects);
    curl_easy_getinfo(t->request.curl, CURLINFO_EFFECTIVE_URL, &target);
    if (redirects) set_target(t->file, target);
}

static bool transfer_init(transfer *t, http_file *file, const barn_range *ranges, uint64_t *filled, size_t count,
                          barn_error *err) {
    t->file = file;
    t->body = (barn_byteranges){.ranges = ranges, .filled = filled, .count = count, .file_size = file->size};
    if (!http_request_init(&t->request, file->url, err)) return false;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        filled[i] = 0;
        g_string_append_printf(list, "%s%" PRIu64 "-%" PRIu64, i ? "," : "", ranges[i].offset,
                               ranges[i].offset + ranges[i].size - 1);
    }
    curl_easy_setopt(t->request.curl, CURLOPT_RANGE, list->str);
    curl_easy_setopt(t->request.curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(t->request.curl, CURLOPT_HEADERDATA, t);
    curl_easy_setopt(t->request.curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(t->request.curl, CURLOPT_WRITEDATA, t);
    return true;
}

static bool transfer_check(const transfer *t, barn_error *err) {
    if (t->error.code != BARN_OK) return barn_fail(err, t->error.code, "%s", t->error.message);
    return http_request_check(&t->request, err);
}

static bool is_complete(const transfer *t) {
    for (size_t i = 0; i < t->body.count; i++)
        if (t->body.filled[i] < t->body.ranges[i].size) return false;
    return true;
}

/* Object stores answer a list of ranges with the whole file, with the first range, or with an error. */
static bool balks_at_lists(const transfer *t) {
    long status = http_request_status(&t->request);
    return t->body.count > 1 && (status == 200 || status == 400 || status == 416 || status == 501 ||
                                 (t->request.result == CURLE_OK && !is_complete(t)));
}

/* Reads as many of the ranges as HTTP_MAX_REQUESTS requests hold, or none if the server turns out to want one in each.
 */
static bool read_from(http_file *file, const char *target, const barn_range *ranges, size_t count, size_t *done,
                      uint64_t *requests, barn_error *err) {
    size_t each = file->one_range_only ? 1 : RANGES_IN_REQUEST;
    count = MIN(count, each * HTTP_MAX_REQUESTS);
    size_t transfer_count = (count + each - 1) / each;
    g_autofree transfer *transfers = g_new0(transfer, transfer_count);
    g_autofree uint64_t *filled = g_new(uint64_t, count);
    http_request *running[HTTP_MAX_REQUESTS];
    bool ok = true;
    for (size_t i = 0, first = 0; i < transfer_count && ok; i++, first += each) {
        ok = transfer_init(&transfers[i], file, ranges + first, filled + first, MIN(each, count - first), err);
        transfers[i].shortcut = target != NULL;
        if (ok && target) http_request_shortcut(&transfers[i].request, file->url, target);
        running[i] = &transfers[i].request;
    }
    ok = ok && http_perform(running, transfer_count, file->timeout_s, err);
    *requests += transfer_count;
    *done = count;
    for (const transfer *t = transfers; t < transfers + transfer_count && ok && *done; t++) {
        if (balks_at_lists(t)) {
            file->one_range_only = true;
            *done = 0;
        } else {
            ok = transfer_check(t, err) &&
                 (is_complete(t) || barn_fail(err, BARN_ERROR_IO, "the server did not send the bytes asked for"));
        }
    }
    if (ok && !target) remember_redirect(transfers);
    for (size_t i = 0; i < transfer_count; i++) transfer_clear(&transfers[i]);
    return ok;
}

/* A target's signature may have expired, or its server gone. The redirector then knows another. */
static bool read_some(http_file *file, const barn_range *ranges, size_t count, size_t *done, uint64_t *requests,
                      barn_error *err) {
    g_autofree char *target = recall_target(file);
    if (target && read_from(file, target, ranges, count, done, requests, NULL)) return true;
    if (target) set_target(file, NULL);
    return read_from(file, NULL, ranges, count, done, requests, err);
}

static bool http_read(void *data, const barn_range *ranges, size_t count, uint64_t *requests, barn_error *err) {
    http_file *file = data;
    for (size_t done = 1; count > 0; ranges += done, count -= done) {
        if (file->copy < 0 && !read_some(file, ranges, count, &done, requests, err)) return false;
        if (file->copy >= 0 && barn_fd_read(file->copy, ranges->out, ranges->size, (int64_t)ranges->offset) < 0)
            return fail_copy(err);
    }
    return true;
}

static const char *http_tag(void *data) {
    const http_file *file = data;
    return file->etag ? file->etag : file->changed_at;
}

static void http_close(void *data) {
    http_file *file = data;
    if (file->copy >= 0) close(file->copy);
    g_mutex_clear(&file->lock);
    g_free(file->target);
    g_free(file->url);
    g_free(file->etag);
    g_free(file->changed_at);
    g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(http_file, http_close)

/* Asks for the head, since a signed URL may allow nothing but GET, and learns the size from the answer. For a file
 * that is shorter than the head some servers tell the size and then break off, so `*filled` may be too small. */
static bool find_size(http_file *file, uint8_t *head, uint64_t *filled, barn_error *err) {
    barn_range range = {0, BARN_STREAM_HEAD, head};
    g_auto(transfer) t = {.opening = true};
    if (!transfer_init(&t, file, &range, filled, 1, err) ||
        !http_perform((http_request *[]){&t.request}, 1, file->timeout_s, err))
        return false;
    long status = http_request_status(&t.request);
    remember_redirect(&t);
    if (!t.started && status / 100 == 2) start_body(&t);
    file->size = status == 416 ? 0 : t.body.file_size;
    if (file->size < BARN_STREAM_HEAD) return true;
    if (!transfer_check(&t, err)) return false;
    if (t.whole) file->size = (uint64_t)lseek(file->copy, 0, SEEK_END);
    return file->size != BARN_SIZE_UNKNOWN ||
           barn_fail(err, BARN_ERROR_UNSUPPORTED, "the server does not tell the size of the file");
}

static void *http_open(const char *url, unsigned timeout_s, uint64_t *size, uint8_t *head, barn_error *err) {
    g_autoptr(http_file) file = g_new(http_file, 1);
    *file = (http_file){.url = g_strdup(url), .timeout_s = timeout_s, .size = BARN_SIZE_UNKNOWN, .copy = -1};
    g_mutex_init(&file->lock);
    uint64_t filled, requests = 0;
    if (!find_size(file, head, &filled, err)) return NULL;
    *size = file->size;
    barn_range range = {0, MIN(file->size, BARN_STREAM_HEAD), head};
    return filled >= range.size || http_read(file, &range, 1, &requests, err) ? g_steal_pointer(&file) : NULL;
}

const barn_transport barn_module_transport = {http_open, http_read, http_tag, http_close, http_upload};
