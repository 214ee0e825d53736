/* request.c - see http.h. */
#include "io/authorities.h"
#include "io/http/http.h"
#include "io/token.h"
#include <pthread.h>
#include <unistd.h>

enum { MAX_CONNECTIONS_TO_HOST = 6, MAX_IDLE_SESSIONS = 32, MAX_REDIRECTS = 16, POLL_MS = 200 };
enum { FIRST_BUSY_MS = 250, MAX_DOUBLINGS = 7, MOST_BUSY_S = 600 };

/* Multi handles that no thread is using, with their open connections. They belong to the process and not to a file,
 * because a TLS handshake costs more than reading a small file. */
static struct {
    pthread_mutex_t lock;
    pid_t owner; /* a forked child must not speak on its parent's connections */
    CURLM *sessions[MAX_IDLE_SESSIONS];
    size_t count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

__attribute__((constructor)) static void start_curl(void) { curl_global_init(CURL_GLOBAL_DEFAULT); }

static CURLM *take_session(void) {
    pthread_mutex_lock(&idle.lock);
    if (idle.owner != getpid()) idle.count = 0;
    idle.owner = getpid();
    CURLM *session = idle.count ? idle.sessions[--idle.count] : NULL;
    pthread_mutex_unlock(&idle.lock);
    if (session || !(session = curl_multi_init())) return session;
    curl_multi_setopt(session, CURLMOPT_MAX_HOST_CONNECTIONS, (long)MAX_CONNECTIONS_TO_HOST);
    curl_multi_setopt(session, CURLMOPT_MAXCONNECTS, 2L * MAX_CONNECTIONS_TO_HOST);
    return session;
}

static void return_session(CURLM *session) {
    pthread_mutex_lock(&idle.lock);
    bool kept = idle.count < MAX_IDLE_SESSIONS;
    if (kept) idle.sessions[idle.count++] = session;
    pthread_mutex_unlock(&idle.lock);
    if (!kept) curl_multi_cleanup(session);
}

static const char *setting(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool is_this_machine(const char *host) {
    return strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}

/* Why the token must not go to this URL, or NULL. The host is libcurl's reading of it, since libcurl connects. */
static const char *reason_to_withhold(const char *url) {
    CURLU *parsed = curl_url();
    char *host = NULL;
    const char *reason = NULL;
    if (!parsed || curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK ||
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) != CURLUE_OK || !barn_token_may_go_to(host))
        reason = BARN_TOKEN_WITHHELD;
    if (host && g_ascii_strncasecmp(url, "https://", strlen("https://")) != 0 && !is_this_machine(host))
        reason = "barn sends a token only over https://";
    curl_free(host);
    curl_url_cleanup(parsed);
    return reason;
}

/* The file is read anew for each request, since tokens are renewed while a job runs.
 * libcurl drops the token when a redirect leads to another host or port. */
static bool add_token(http_request *request, const char *url, barn_error *err) {
    g_autofree char *token = NULL;
    if (!barn_token_find(&token, err)) return false;
    if (!token) return true;
    request->token_withheld = reason_to_withhold(url);
    if (request->token_withheld) return true;
    curl_easy_setopt(request->curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(request->curl, CURLOPT_XOAUTH2_BEARER, token);
    return true;
}

/* A grid proxy is one file with the certificate, its key and its chain. */
static void add_certificates(CURL *curl) {
    static const char grid_authorities[] = "/etc/grid-security/certificates";
    g_autofree char *usual_proxy = g_strdup_printf("/tmp/x509up_u%u", getuid());
    const char *proxy = setting("X509_USER_PROXY"), *authorities = setting("X509_CERT_DIR");
    if (!proxy && access(usual_proxy, R_OK) == 0) proxy = usual_proxy;
    if (!authorities && access(grid_authorities, R_OK) == 0) authorities = grid_authorities;
    if (proxy) curl_easy_setopt(curl, CURLOPT_SSLCERT, proxy);
    if (authorities) curl_easy_setopt(curl, CURLOPT_CAPATH, authorities);
    curl_easy_setopt(curl, CURLOPT_CAINFO, barn_authorities_file());
}

static size_t drop_body(char *bytes, size_t one, size_t size, void *data) {
    (void)bytes, (void)one, (void)data;
    return size;
}

char *http_escape_url(const char *url) {
    bool is_dav = g_ascii_strncasecmp(url, "dav", strlen("dav")) == 0;
    g_autofree char *plain = is_dav ? g_strconcat("http", url + strlen("dav"), NULL) : g_strdup(url);
    return g_uri_escape_string(
        plain, G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%", false);
}

bool http_request_init(http_request *request, const char *url, barn_error *err) {
    CURL *curl = request->curl = curl_easy_init();
    if (!curl) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory");
    g_autofree char *agent = g_strdup_printf("barn/%s", barn_version());
    g_autofree char *escaped = http_escape_url(url);
    curl_easy_setopt(curl, CURLOPT_URL, escaped);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, request);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop_body);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 256L << 10);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    add_certificates(curl);
    return add_token(request, escaped, err);
}

void http_request_shortcut(http_request *request, const char *url, const char *target) {
    g_autofree char *escaped = http_escape_url(url);
    const char *host = strstr(escaped, "://") + strlen("://");
    size_t origin = (size_t)(host - escaped) + strcspn(host, "/?#");
    curl_easy_setopt(request->curl, CURLOPT_URL, target);
    if (strncmp(escaped, target, origin) == 0 && target[origin] == '/') return;
    curl_easy_setopt(request->curl, CURLOPT_XOAUTH2_BEARER, NULL);
    curl_easy_setopt(request->curl, CURLOPT_HTTPAUTH, CURLAUTH_BASIC);
}

void http_request_add_header(http_request *request, const char *name, const char *value) {
    g_autofree char *line = g_strdup_printf("%s: %s", name, value);
    request->headers = curl_slist_append(request->headers, line);
    curl_easy_setopt(request->curl, CURLOPT_HTTPHEADER, request->headers);
}

void http_request_clear(http_request *request) {
    curl_easy_cleanup(request->curl);
    curl_slist_free_all(request->headers);
    *request = (http_request){0};
}

static curl_off_t bytes_moved(http_request *const *requests, size_t count) {
    curl_off_t total = 0;
    for (size_t i = 0; i < count; i++) {
        curl_off_t down = 0, up = 0;
        curl_easy_getinfo(requests[i]->curl, CURLINFO_SIZE_DOWNLOAD_T, &down);
        curl_easy_getinfo(requests[i]->curl, CURLINFO_SIZE_UPLOAD_T, &up);
        total += down + up;
    }
    return total;
}

static bool drive(CURLM *session, http_request *const *requests, size_t count, unsigned timeout_s, barn_error *err) {
    uint64_t last_move_ns = barn_now_ns();
    curl_off_t moved = 0;
    for (int running;;) {
        CURLMcode code = curl_multi_perform(session, &running);
        if (code == CURLM_OK && running) code = curl_multi_poll(session, NULL, 0, POLL_MS, NULL);
        if (code != CURLM_OK) return barn_fail(err, BARN_ERROR_IO, "%s", curl_multi_strerror(code));
        if (!running) return true;
        curl_off_t now_moved = bytes_moved(requests, count);
        if (now_moved != moved) last_move_ns = barn_now_ns();
        moved = now_moved;
        if (barn_now_ns() - last_move_ns > timeout_s * UINT64_C(1000000000))
            return barn_fail(err, BARN_ERROR_IO, "the server has been silent for %u s (BARN_TIMEOUT)", timeout_s);
    }
}

static bool perform_once(http_request *const *requests, size_t count, unsigned timeout_s, barn_error *err) {
    CURLM *session = take_session();
    if (!session) return barn_fail(err, BARN_ERROR_LIMIT, "out of memory");
    for (size_t i = 0; i < count; i++) {
        requests[i]->result = CURLE_FAILED_INIT;
        requests[i]->sent = 0;
        curl_multi_add_handle(session, requests[i]->curl);
    }
    bool ok = drive(session, requests, count, timeout_s, err);
    int left;
    for (const CURLMsg *message; (message = curl_multi_info_read(session, &left));) {
        void *request;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        ((http_request *)request)->result = message->data.result;
    }
    for (size_t i = 0; i < count; i++) curl_multi_remove_handle(session, requests[i]->curl);
    return_session(session);
    return ok;
}

/* How long a busy server wants to be left alone; 0 if it is not busy. libcurl reads both forms of Retry-After. */
static int64_t pause_wanted_ms(const http_request *request, unsigned round) {
    long status = http_request_status(request);
    curl_off_t seconds = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0 && (status == 429 || status == 503)) return MIN(seconds, INT32_MAX) * 1000;
    return status == 429 ? FIRST_BUSY_MS << MIN(round, MAX_DOUBLINGS) : 0;
}

bool http_perform(http_request *const *requests, size_t count, unsigned timeout_s, barn_error *err) {
    http_request *left[HTTP_MAX_REQUESTS];
    for (size_t i = 0; i < count; i++) left[i] = requests[i];
    int64_t waited_ms = 0;
    for (unsigned round = 0; perform_once(left, count, timeout_s, err); round++) {
        size_t put_off = 0;
        int64_t pause_ms = 0;
        for (size_t i = 0; i < count; i++) {
            int64_t wanted_ms = pause_wanted_ms(left[i], round);
            if (wanted_ms) left[put_off++] = left[i];
            pause_ms = MAX(pause_ms, wanted_ms);
        }
        if (!(count = put_off)) return true;
        if ((waited_ms += pause_ms) / 1000 > MOST_BUSY_S)
            return barn_fail(err, BARN_ERROR_FAILED, "the server is busy (HTTP %ld) for more than %d s; try later",
                             http_request_status(left[0]), MOST_BUSY_S);
        g_usleep((gulong)pause_ms * 1000);
    }
    return false;
}

long http_request_status(const http_request *request) {
    long status = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool fail_status(const http_request *request, long status, barn_error *err) {
    if (status == 404 || status == 410)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "the server has no such file (HTTP %ld)%s%s", status,
                         request->token_withheld ? ", or hides it: " : "",
                         request->token_withheld ? request->token_withheld : "");
    if (status == 401 || status == 403)
        return barn_fail(err, BARN_ERROR_FAILED, "the server denies access (HTTP %ld); %s", status,
                         request->token_withheld ? request->token_withheld
                                                 : "check BEARER_TOKEN, BEARER_TOKEN_FILE or X509_USER_PROXY");
    bool passing = status == 408 || (status >= 500 && status != 501);
    return barn_fail(err, passing ? BARN_ERROR_IO : BARN_ERROR_FAILED, "the server answers HTTP %ld", status);
}

bool http_request_check(const http_request *request, barn_error *err) {
    long status = http_request_status(request);
    const char *detail = *request->detail ? request->detail : curl_easy_strerror(request->result);
    switch (request->result) {
    case CURLE_OK:
    case CURLE_HTTP_RETURNED_ERROR: return status / 100 == 2 || fail_status(request, status, err);
    case CURLE_PEER_FAILED_VERIFICATION:
        return barn_fail(err, BARN_ERROR_FAILED, "%s; X509_CERT_DIR or SSL_CERT_FILE names the authorities to trust",
                         detail);
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_TOO_MANY_REDIRECTS: return barn_fail(err, BARN_ERROR_FAILED, "%s", detail);
    default: return barn_fail(err, BARN_ERROR_IO, "%s", detail);
    }
}
