/* upload.c - stores a file on a WebDAV server: a PUT to a temporary name, then a MOVE. */
#include "io/http/http.h"
#include "io/local.h"

typedef struct {
    int fd;
    int64_t *position;
} content;

static size_t read_content(char *out, size_t one, size_t size, void *data) {
    (void)one;
    content *c = data;
    ssize_t got = barn_fd_read(c->fd, out, size, *c->position);
    if (got < 0) return CURL_READFUNC_ABORT;
    *c->position += got;
    return (size_t)got;
}

/* A redirect makes libcurl start again. */
static int seek_content(void *data, curl_off_t offset, int origin) {
    (void)origin;
    *((content *)data)->position = offset;
    return CURL_SEEKFUNC_OK;
}

static bool perform(http_request *request, unsigned timeout_s, barn_error *err) {
    return http_perform(&request, 1, timeout_s, err) && http_request_check(request, err);
}

/* Not every server heeds a MOVE's "Overwrite: F". */
static bool check_free(const char *url, unsigned timeout_s, barn_error *err) {
    g_auto(http_request) request = {0};
    if (!http_request_init(&request, url, err)) return false;
    curl_easy_setopt(request.curl, CURLOPT_NOBODY, 1L);
    if (perform(&request, timeout_s, err)) return barn_fail(err, BARN_ERROR_FAILED, "the file exists");
    return err->code == BARN_ERROR_NOT_FOUND;
}

static long make_collection(const char *url, unsigned timeout_s) {
    g_auto(http_request) request = {0};
    if (!http_request_init(&request, url, NULL)) return 0;
    curl_easy_setopt(request.curl, CURLOPT_CUSTOMREQUEST, "MKCOL");
    perform(&request, timeout_s, NULL);
    return http_request_status(&request);
}

/* Makes the collection that holds the first `length` bytes of the URL. The status 409 says that its own is missing.
 * Any other refusal is left for the PUT to find: the collection may exist, or the server may need none. */
static void make_parents(const char *url, size_t length, unsigned timeout_s) {
    const char *root = strchr(strstr(url, "://") + strlen("://"), '/'), *slash = memrchr(url, '/', length);
    if (!root || slash <= root) return;
    g_autofree char *parent = g_strdup_printf("%.*s/%s", (int)(slash - url), url, url + strcspn(url, "?"));
    if (make_collection(parent, timeout_s) != 409) return;
    make_parents(url, (size_t)(slash - url), timeout_s);
    make_collection(parent, timeout_s);
}

static bool put(const char *url, unsigned timeout_s, int fd, uint64_t size, barn_error *err) {
    g_auto(http_request) request = {0};
    if (!http_request_init(&request, url, err)) return false;
    content c = {fd, &request.sent};
    curl_easy_setopt(request.curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(request.curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(request.curl, CURLOPT_READFUNCTION, read_content);
    curl_easy_setopt(request.curl, CURLOPT_READDATA, &c);
    curl_easy_setopt(request.curl, CURLOPT_SEEKFUNCTION, seek_content);
    curl_easy_setopt(request.curl, CURLOPT_SEEKDATA, &c);
    return perform(&request, timeout_s, err);
}

static bool move(const char *from, const char *to, bool replace, unsigned timeout_s, barn_error *err) {
    g_auto(http_request) request = {0};
    if (!http_request_init(&request, from, err)) return false;
    g_autofree char *destination = http_escape_url(to);
    curl_easy_setopt(request.curl, CURLOPT_CUSTOMREQUEST, "MOVE");
    http_request_add_header(&request, "Destination", destination);
    http_request_add_header(&request, "Overwrite", replace ? "T" : "F");
    return perform(&request, timeout_s, err) || barn_error_prefix(err, "cannot rename the upload (WebDAV MOVE)");
}

static void discard(const char *url, unsigned timeout_s) {
    g_auto(http_request) request = {0};
    if (!http_request_init(&request, url, NULL)) return;
    curl_easy_setopt(request.curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    perform(&request, timeout_s, NULL);
}

bool http_upload(const char *url, const char *temporary, unsigned timeout_s, int fd, uint64_t size, bool replace,
                 barn_error *err) {
    if (!replace && !check_free(url, timeout_s, err)) return false;
    make_parents(url, strcspn(url, "?"), timeout_s);
    if (put(temporary, timeout_s, fd, size, err) && move(temporary, url, replace, timeout_s, err)) return true;
    discard(temporary, timeout_s);
    return false;
}
