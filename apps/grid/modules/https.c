/* https.c - the connection to the server, through libcurl. */
#include "grid/modules/modules.h"
#include "grid/system.h"
#include "io/authorities.h"
#include <curl/curl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    CURL *easy;
    CURLM *multi; /* only so that a wait can be cut short */
    grid_exchange *exchange;
    off_t sent;
    uint64_t heard_ns;
} connection;

static void *open_connection(void) {
    connection *self = g_new0(connection, 1);
    self->easy = curl_easy_init();
    self->multi = curl_multi_init();
    return self;
}

static void close_connection(void *handle) {
    connection *self = handle;
    curl_easy_cleanup(self->easy);
    curl_multi_cleanup(self->multi);
    g_free(self);
}

static size_t receive(char *bytes, size_t size, size_t count, void *handle) {
    connection *self = handle;
    long status = 0;
    curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    self->heard_ns = barn_now_ns();
    if (status == 200 && self->exchange->download >= 0)
        return barn_grid_write(self->exchange->download, bytes, size * count, NULL) ? size * count : 0;
    g_string_append_len(self->exchange->body, bytes, (gssize)(size * count));
    return size * count;
}

static size_t supply(char *bytes, size_t size, size_t count, void *handle) {
    connection *self = handle;
    ssize_t got = pread(self->exchange->upload, bytes, size * count, self->sent);
    if (got < 0) return CURL_READFUNC_ABORT;
    self->sent += got;
    self->heard_ns = barn_now_ns();
    return (size_t)got;
}

static int rewind_upload(void *handle, curl_off_t offset, int origin) {
    ((connection *)handle)->sent = offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static void set_credentials(CURL *easy, const grid_exchange *exchange) {
    if (exchange->token) {
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, exchange->token);
    }
    curl_easy_setopt(easy, CURLOPT_CAINFO, exchange->ca ? NULL : barn_authorities_file());
    if (exchange->ca) {
        struct curl_blob ca = {(void *)exchange->ca, strlen(exchange->ca), CURL_BLOB_COPY};
        curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &ca);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(easy, CURLOPT_SSLCERT, exchange->certificate);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, exchange->key);
}

static void set_request(connection *self) {
    CURL *easy = self->easy;
    const grid_exchange *exchange = self->exchange;
    curl_easy_setopt(easy, CURLOPT_URL, exchange->url);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    if (exchange->json) curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange->json);
    struct stat file;
    if (exchange->upload < 0 || fstat(exchange->upload, &file) != 0) return;
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)file.st_size);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, supply);
    curl_easy_setopt(easy, CURLOPT_READDATA, self);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_upload);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, self);
}

static CURLcode perform(connection *self) {
    for (;;) {
        int left;
        if (curl_multi_perform(self->multi, &left) != CURLM_OK) return CURLE_FAILED_INIT;
        const CURLMsg *done = curl_multi_info_read(self->multi, &left);
        if (done) return done->data.result;
        if ((double)(barn_now_ns() - self->heard_ns) > self->exchange->silence * 1e9) return CURLE_OPERATION_TIMEDOUT;
        int events = 0;
        curl_multi_poll(self->multi, NULL, 0, 100, &events);
        if (!events && stop_asked(self->exchange->stop)) return CURLE_ABORTED_BY_CALLBACK;
    }
}

static barn_code code_of(CURLcode result) {
    switch (result) {
    case CURLE_ABORTED_BY_CALLBACK: return BARN_ERROR_CANCELLED;
    case CURLE_URL_MALFORMAT:
    case CURLE_WRITE_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE: return BARN_ERROR_FAILED;
    default: return BARN_ERROR_IO;
    }
}

static bool exchange_once(void *handle, grid_exchange *exchange, barn_error *err) {
    connection *self = handle;
    *self = (connection){self->easy, self->multi, exchange, 0, barn_now_ns()};
    char detail[CURL_ERROR_SIZE] = "";
    struct curl_slist *headers = exchange->json ? curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    curl_easy_setopt(self->easy, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(self->easy, CURLOPT_HTTPHEADER, headers);
    set_credentials(self->easy, exchange);
    set_request(self);
    curl_multi_add_handle(self->multi, self->easy);
    CURLcode result = perform(self);
    exchange->status = 0;
    if (result == CURLE_OK) curl_easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_multi_remove_handle(self->multi, self->easy);
    curl_easy_reset(self->easy);
    curl_slist_free_all(headers);
    return result == CURLE_OK || barn_fail(err, code_of(result), "%s", *detail ? detail : curl_easy_strerror(result));
}

BARN_API const grid_https barn_grid_https = {open_connection, close_connection, exchange_once};
