/* http.h - HTTP requests with the user's credentials, over connections that are kept for the next file. */
#ifndef BARN_IO_HTTP_HTTP_H
#define BARN_IO_HTTP_HTTP_H

#include "io/transport.h"
#include <curl/curl.h>

enum { HTTP_MAX_REQUESTS = 64 }; /* in one call of http_perform */

typedef struct {
    CURL *curl;
    struct curl_slist *headers;
    const char *token_withheld; /* why; NULL if it was sent, or there is none */
    int64_t sent;               /* how much of an upload libcurl has taken */
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
} http_request;

/* Escapes blanks and whatever else a URL cannot hold as typed, and spells dav:// as http://. The caller frees the text.
 */
char *http_escape_url(const char *url);

/* Sets up a zeroed request as a GET whose body is dropped. It must be cleared on failure too. */
bool http_request_init(http_request *request, const char *url, barn_error *err);
/* Sends it to where its URL is known to redirect. As in a redirect, the token goes to no other server. */
void http_request_shortcut(http_request *request, const char *url, const char *target);
void http_request_add_header(http_request *request, const char *name, const char *value);
void http_request_clear(http_request *request);

/* Runs requests side by side until each has its `result`. Fails if none of them moves for `timeout_s`.
 * Those that a busy server puts off are sent again when it says. */
bool http_perform(http_request *const *requests, size_t count, unsigned timeout_s, barn_error *err);
long http_request_status(const http_request *request);
/* Fails unless the request ended well with a status of 2xx. */
bool http_request_check(const http_request *request, barn_error *err);

bool http_upload(const char *url, const char *temporary, unsigned timeout_s, int fd, uint64_t size, bool replace,
                 barn_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(http_request, http_request_clear)

#endif
