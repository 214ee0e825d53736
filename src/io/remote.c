/* remote.c - picks the transport for a URL, and tries again with growing pauses when a server fails. */
#include "io/remote.h"
#include "base/buffer.h"
#include "io/transport.h"
#include <stdatomic.h>
#include <stdlib.h>

enum { DEFAULT_TIMEOUT_S = 10, MAX_TIMEOUT_S = 3600, FIRST_PAUSE_US = 50000, LONGEST_PAUSE_US = 1000000 };

struct barn_remote {
    const barn_transport *transport;
    void *file;
    unsigned timeout_s;
    atomic_bool given_up; /* so that each of many waiting reads need not find it out anew */
};

#define XROOTD_PACKAGE "XRootD 5 (libxrootd-client-dev, or barn-hep[xrootd])"

static const struct scheme {
    const char *prefix, *module, *package;
} schemes[] = {
    {"http://", "http", "libcurl4-openssl-dev"}, {"https://", "http", "libcurl4-openssl-dev"},
    {"dav://", "http", "libcurl4-openssl-dev"},  {"davs://", "http", "libcurl4-openssl-dev"},
    {"root://", "xrootd", XROOTD_PACKAGE},       {"roots://", "xrootd", XROOTD_PACKAGE},
    {"xroot://", "xrootd", XROOTD_PACKAGE},      {"xroots://", "xrootd", XROOTD_PACKAGE},
};

static const struct scheme *find_scheme(const char *url) {
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (g_ascii_strncasecmp(url, schemes[i].prefix, strlen(schemes[i].prefix)) == 0) return &schemes[i];
    return NULL;
}

bool barn_url_is_remote(const char *url) { return find_scheme(url) != NULL; }

static bool prepare(barn_remote *remote, const char *url, barn_error *err) {
    const char *chosen = g_getenv("BARN_TIMEOUT");
    guint64 seconds = DEFAULT_TIMEOUT_S;
    if (chosen && !g_ascii_string_to_unsigned(chosen, 10, 1, MAX_TIMEOUT_S, &seconds, NULL))
        return barn_fail(err, BARN_ERROR_USAGE, "BARN_TIMEOUT is '%s', not a number of seconds from 1 to %d", chosen,
                         MAX_TIMEOUT_S);
    remote->timeout_s = (unsigned)seconds;
    const struct scheme *scheme = find_scheme(url);
    remote->transport = barn_module_symbol(scheme->module, "barn_module_transport", scheme->package, err);
    return remote->transport != NULL;
}

typedef struct {
    uint64_t deadline_ns;
    unsigned failures;
    barn_error error;
} attempts;

/* After a failure: pauses and returns true if another try is due, or else hands the error on. */
static bool try_again(barn_remote *remote, attempts *tries, barn_error *err) {
    if (tries->failures++ == 0) tries->deadline_ns = barn_now_ns() + remote->timeout_s * UINT64_C(1000000000) / 2;
    if (tries->error.code == BARN_ERROR_IO && barn_now_ns() < tries->deadline_ns && !remote->given_up) {
        g_usleep(MIN(FIRST_PAUSE_US << MIN(tries->failures - 1, 8), LONGEST_PAUSE_US));
        return true;
    }
    if (tries->error.code == BARN_ERROR_IO) remote->given_up = true;
    if (tries->failures == 1) return barn_fail(err, tries->error.code, "%s", tries->error.message);
    return barn_fail(err, tries->error.code, "%s (tried %u times)", tries->error.message, tries->failures);
}

barn_remote *barn_remote_open(const char *url, bool patient, uint64_t *size, uint8_t *head, barn_error *err) {
    g_autofree barn_remote *remote = g_new0(barn_remote, 1);
    if (!prepare(remote, url, err)) return NULL;
    attempts tries = {0};
    remote->given_up = !patient;
    while (!(remote->file = remote->transport->open(url, remote->timeout_s, size, head, &tries.error)))
        if (!try_again(remote, &tries, err)) return NULL;
    remote->given_up = false;
    return g_steal_pointer(&remote);
}

/* Of ascending ranges, lists what each adds to those before it. */
static size_t list_new_parts(const barn_range *sorted, size_t count, barn_range *parts) {
    size_t listed = 0;
    uint64_t covered = 0;
    for (const barn_range *range = sorted; range < sorted + count; range++) {
        uint64_t start = MAX(covered, range->offset), end = range->offset + range->size;
        if (start >= end) continue;
        parts[listed++] = (barn_range){start, end - start, (char *)range->out + (start - range->offset)};
        covered = end;
    }
    return listed;
}

/* Gives each range the start that it shares with the furthest-reaching one before it. */
static void copy_shared_parts(const barn_range *sorted, size_t count) {
    for (const barn_range *furthest = sorted, *range = sorted + 1; range < sorted + count; range++) {
        uint64_t covered = furthest->offset + furthest->size, end = range->offset + range->size;
        if (range->offset < MIN(covered, end))
            memmove(range->out, (char *)furthest->out + (range->offset - furthest->offset),
                    MIN(covered, end) - range->offset);
        if (end > covered) furthest = range;
    }
}

bool barn_remote_read(barn_remote *remote, const barn_range *ranges, size_t count, uint64_t *requests,
                      barn_error *err) {
    if (count == 0) return true;
    g_auto(barn_buffer) lists = {0};
    if (!barn_buffer_resize(&lists, 2 * count, sizeof *ranges, err)) return false;
    barn_range *sorted = memcpy(lists.data, ranges, count * sizeof *ranges), *parts = sorted + count;
    qsort(sorted, count, sizeof *sorted, barn_range_compare);
    size_t part_count = list_new_parts(sorted, count, parts);
    attempts tries = {0};
    while (part_count && !remote->transport->read(remote->file, parts, part_count, requests, &tries.error))
        if (!try_again(remote, &tries, err)) return false;
    remote->given_up = false;
    copy_shared_parts(sorted, count);
    return true;
}

const char *barn_remote_tag(const barn_remote *remote) { return remote->transport->tag(remote->file); }

void barn_remote_close(barn_remote *remote) {
    if (remote) remote->transport->close(remote->file);
    g_free(remote);
}

bool barn_remote_upload(const char *url, int fd, uint64_t size, bool replace, barn_error *err) {
    barn_remote remote = {0};
    if (!prepare(&remote, url, err)) return false;
    int path_end = (int)strcspn(url, "?");
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *temporary = g_strdup_printf("%.*s.part-%s%s", path_end, url, unique, url + path_end);
    attempts tries = {0};
    while (!remote.transport->upload(url, temporary, remote.timeout_s, fd, size, replace, &tries.error))
        if (!try_again(&remote, &tries, err)) return false;
    return true;
}
