/* Threads that share the batches of a remote file, against a small web server in this process. */
#include "io/fetch.h"
#include "io/local.h"
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { CLUSTERS = 40, CLUSTER_SIZE = 30000, PIECE = 5000, SLICES = 3, THREADS = 4, SIZE = CLUSTERS * CLUSTER_SIZE };

static uint8_t content[SIZE];
static int listener;
static atomic_bool refusing;
static atomic_uint next_slice;

/* Gives the first range of a request, as an object store does. */
static void answer(FILE *connection) {
    char line[1024], *end;
    size_t first = 0, last = 0;
    while (fgets(line, sizeof line, connection) && strcmp(line, "\r\n") != 0) {
        if (!g_str_has_prefix(line, "Range: bytes=")) continue;
        first = strtoul(strchr(line, '=') + 1, &end, 10);
        last = strtoul(end + 1, NULL, 10);
    }
    dprintf(fileno(connection), "HTTP/1.1 %d\r\nConnection: close\r\nContent-Range: bytes %zu-%zu/%d\r\n\r\n",
            refusing ? 403 : 206, first, last, SIZE);
    barn_fd_write(fileno(connection), content + first, last - first + 1);
}

static void *serve(void *unused) {
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
        FILE *connection = fdopen(fd, "r");
        answer(connection);
        fclose(connection);
    }
    return unused;
}

static bool list_pieces(void *reader, uint64_t cluster, barn_buffer *ranges, barn_error *err) {
    (void)reader;
    barn_range pieces[] = {{cluster * CLUSTER_SIZE + 3 * PIECE, PIECE, NULL}, {cluster * CLUSTER_SIZE, PIECE, NULL}};
    return barn_buffer_append(ranges, pieces, sizeof pieces, err);
}

static bool reads_rightly(barn_fetch *fetch, uint64_t offset) {
    g_auto(barn_buffer) scratch = {0};
    barn_error err;
    const uint8_t *bytes = barn_fetch_read(fetch, offset, PIECE, &scratch, &err);
    return bytes && memcmp(bytes, content + offset, PIECE) == 0;
}

static void *read_slices(void *stream) {
    g_autoptr(barn_fetch) fetch = barn_fetch_new(stream, CLUSTERS, list_pieces, NULL, NULL);
    barn_error err;
    for (unsigned slice; (slice = next_slice++) < CLUSTERS * SLICES;) {
        g_assert_true(barn_fetch_seek(fetch, slice / SLICES, &err));
        for (int piece = 0; piece <= 3; piece += 1 + (slice % 10 != 0) * 2)
            g_assert_true(reads_rightly(fetch, slice / SLICES * CLUSTER_SIZE + piece * PIECE));
    }
    return NULL;
}

static barn_stream *open_stream(const char *url) {
    barn_error err;
    barn_stream *stream = barn_stream_open(url, &err);
    if (!stream) g_error("%s", err.message);
    return stream;
}

static void threads_get_listed_and_unlisted_bytes(const void *url) {
    g_autoptr(barn_stream) stream = open_stream(url);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, read_slices, stream);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void a_failed_batch_is_not_remembered(const void *url) {
    g_autoptr(barn_stream) stream = open_stream(url);
    g_autoptr(barn_fetch) fetch = barn_fetch_new(stream, CLUSTERS, list_pieces, NULL, NULL);
    barn_error err;
    for (int round = 0; round < 2; round++) {
        refusing = round == 0;
        g_assert_true(barn_fetch_seek(fetch, CLUSTERS - 1, &err));
        g_assert_cmpint(reads_rightly(fetch, SIZE - CLUSTER_SIZE), ==, !refusing);
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_setenv("no_proxy", "*", true);
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SIZE; i++) content[i] = (uint8_t)g_test_rand_int();
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_true(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
                  getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    pthread_t server;
    pthread_create(&server, NULL, serve, NULL);
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d/content", ntohs(address.sin_port));
    g_test_add_data_func("/fetch/threads", url, threads_get_listed_and_unlisted_bytes);
    g_test_add_data_func("/fetch/failure", url, a_failed_batch_is_not_remembered);
    int status = g_test_run();
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
    return status;
}
