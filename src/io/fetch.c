/* fetch.c - brings the ranges of a partition from a server in one batch, and those of the next ones meanwhile.
 *
 * Readers of one stream share its batches. A batch is known by the hash of its ranges, so a reader finds what another
 * asked for ahead of time, or is still reading: several partitions may lie in one cluster. */
#include "io/fetch.h"
#include "io/stream_private.h"
#include <stdlib.h>
#include <xxhash.h>

enum {
    MAX_AHEAD = 4,               /* partitions after the one sought */
    MAX_UNCLAIMED = 16,          /* batches for one stream */
    MAX_AHEAD_BYTES = 256 << 20, /* likewise */
    MAX_BATCH_BYTES = 512 << 20, /* ranges past this are read one by one */
    REMEMBERED = 256,            /* batches that are not fetched ahead again */
    GAP_SHARE = 16,              /* a gap is read with its neighbours if it is below this share of each */
};

typedef struct {
    uint64_t key;
    barn_stream *stream;
    barn_buffer ranges; /* ascending and apart; each `out` points into `bytes` */
    barn_buffer bytes;
    uint64_t size;
    unsigned users; /* under the lock of the list */

    pthread_mutex_t lock; /* held by the reader that waits for the batch */
    bool running;         /* `thread` is yet to be joined */
    pthread_t thread;
    bool done;
    atomic_bool failed;
    barn_read_cost cost;
    barn_error error;
} batch;

struct barn_batches {
    pthread_mutex_t lock;
    GPtrArray *list; /* those in use, those fetched ahead, and `spare` */
    batch *spare;    /* the last that fell out of use, since a slower reader may be about to seek it */
    size_t unclaimed_count;
    uint64_t unclaimed_bytes;
    uint64_t keys[REMEMBERED];
    size_t key_count;
};

struct barn_fetch {
    barn_stream *stream;
    uint64_t partition_count;
    barn_list_ranges list;
    void *reader;
    barn_read_cost *cost;
    batch *current;
    bool arrived;   /* `current` has been waited for */
    unsigned ahead; /* grows while seeks find their batch under way, and falls to 0 when they do not */
};

static void batch_free(batch *b) {
    if (!b) return;
    if (b->running) pthread_join(b->thread, NULL);
    barn_buffer_clear(&b->ranges);
    barn_buffer_clear(&b->bytes);
    pthread_mutex_destroy(&b->lock);
    g_free(b);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(batch, batch_free)

/* Sorts the ranges and joins neighbours. One outside the file is left for the reader to stumble on, if it gets there.
 */
static void tidy_ranges(batch *b) {
    barn_range *ranges = b->ranges.data;
    size_t listed = b->ranges.size / sizeof *ranges, count = 0;
    if (listed) qsort(ranges, listed, sizeof *ranges, barn_range_compare);
    for (size_t i = 0; i < listed; i++) {
        barn_range next = {ranges[i].offset, ranges[i].size, NULL};
        if (!next.size || !barn_stream_check(b->stream, next.offset, next.size, NULL)) continue;
        if (b->size + next.size > MAX_BATCH_BYTES) break;
        barn_range *last = count ? &ranges[count - 1] : NULL;
        if (last && next.offset <= last->offset + last->size + MIN(last->size, next.size) / GAP_SHARE) {
            uint64_t size = MAX(last->size, next.offset + next.size - last->offset);
            b->size += size - last->size;
            last->size = size;
        } else {
            b->size += next.size;
            ranges[count++] = next;
        }
    }
    b->ranges.size = count * sizeof *ranges;
}

static batch *batch_new(barn_fetch *fetch, uint64_t partition, barn_error *err) {
    g_autoptr(batch) b = g_new0(batch, 1);
    b->stream = fetch->stream;
    pthread_mutex_init(&b->lock, NULL);
    if (!fetch->list(fetch->reader, partition, &b->ranges, err)) return NULL;
    tidy_ranges(b);
    b->key = XXH3_64bits(b->ranges.data, b->ranges.size);
    return g_steal_pointer(&b);
}

static void *batch_run(void *data) {
    batch *b = data;
    b->done = true;
    b->failed = !barn_buffer_resize(&b->bytes, b->size, 1, &b->error);
    if (b->failed) return NULL;
    barn_range *ranges = b->ranges.data;
    size_t count = b->ranges.size / sizeof *ranges;
    char *next = b->bytes.data;
    for (size_t i = 0; i < count; i++) {
        ranges[i].out = next;
        next += ranges[i].size;
    }
    b->failed = !barn_stream_read_ranges(b->stream, ranges, count, &b->cost, &b->error);
    return NULL;
}

struct barn_batches *barn_batches_new(void) {
    struct barn_batches *batches = g_new0(struct barn_batches, 1);
    pthread_mutex_init(&batches->lock, NULL);
    batches->list = g_ptr_array_new();
    return batches;
}

void barn_batches_free(struct barn_batches *batches) {
    if (!batches) return;
    for (size_t i = 0; i < batches->list->len; i++) batch_free(batches->list->pdata[i]);
    g_ptr_array_unref(batches->list);
    pthread_mutex_destroy(&batches->lock);
    g_free(batches);
}

/* Notes that a batch is being fetched. Returns false if it has been of late. The lock is held. */
static bool remember(struct barn_batches *batches, uint64_t key) {
    for (size_t i = 0; i < MIN(batches->key_count, REMEMBERED); i++)
        if (batches->keys[i] == key) return false;
    batches->keys[batches->key_count++ % REMEMBERED] = key;
    return true;
}

/* Gives the listed batch that equals `wanted`, or else lists that. `*unclaimed` counts those that nobody has sought. */
static batch *claim(struct barn_batches *batches, batch *wanted, size_t *unclaimed) {
    batch *found = wanted;
    pthread_mutex_lock(&batches->lock);
    remember(batches, wanted->key);
    for (size_t i = 0; i < batches->list->len; i++) {
        batch *b = batches->list->pdata[i];
        if (b->key == wanted->key && !(b->failed && b == batches->spare)) found = b;
    }
    if (found == wanted) {
        g_ptr_array_add(batches->list, wanted);
    } else if (found == batches->spare) {
        batches->spare = NULL;
    } else if (found->users == 0) {
        batches->unclaimed_count--;
        batches->unclaimed_bytes -= found->size;
    }
    found->users++;
    *unclaimed = batches->unclaimed_count;
    pthread_mutex_unlock(&batches->lock);
    return found;
}

static void release(struct barn_batches *batches, batch *b) {
    if (!b) return;
    g_autoptr(batch) dropped = NULL;
    pthread_mutex_lock(&batches->lock);
    if (--b->users == 0) {
        dropped = batches->spare;
        g_ptr_array_remove_fast(batches->list, dropped);
        batches->spare = b;
    }
    pthread_mutex_unlock(&batches->lock);
}

static void start_ahead(barn_fetch *fetch, uint64_t partition) {
    struct barn_batches *batches = fetch->stream->batches;
    g_autoptr(batch) b = batch_new(fetch, partition, NULL);
    if (!b || !b->size) return;
    pthread_mutex_lock(&batches->lock);
    if (batches->unclaimed_count < MAX_UNCLAIMED && batches->unclaimed_bytes + b->size <= MAX_AHEAD_BYTES &&
        remember(batches, b->key) && pthread_create(&b->thread, NULL, batch_run, b) == 0) {
        b->running = true;
        batches->unclaimed_bytes += b->size;
        batches->unclaimed_count++;
        g_ptr_array_add(batches->list, g_steal_pointer(&b));
    }
    pthread_mutex_unlock(&batches->lock);
}

barn_fetch *barn_fetch_new(barn_stream *stream, uint64_t partition_count, barn_list_ranges list, void *reader,
                           barn_read_cost *cost) {
    barn_fetch *fetch = g_new(barn_fetch, 1);
    *fetch = (barn_fetch){barn_stream_ref(stream), partition_count, list, reader, cost, NULL, false, 0};
    return fetch;
}

void barn_fetch_free(barn_fetch *fetch) {
    if (!fetch) return;
    release(fetch->stream->batches, fetch->current);
    barn_stream_close(fetch->stream);
    g_free(fetch);
}

bool barn_fetch_seek(barn_fetch *fetch, uint64_t partition, barn_error *err) {
    if (!fetch->stream->batches) return true;
    release(fetch->stream->batches, g_steal_pointer(&fetch->current));
    batch *wanted = batch_new(fetch, partition, err);
    if (!wanted) return false;
    size_t unclaimed;
    fetch->current = claim(fetch->stream->batches, wanted, &unclaimed);
    fetch->arrived = false;
    bool under_way = fetch->current != wanted;
    if (under_way) batch_free(wanted);
    /* A process that takes scattered partitions, as an MPI rank does, guesses wrongly once and then stops guessing. */
    fetch->ahead = under_way ? MIN(fetch->ahead + 1, MAX_AHEAD) : unclaimed == 0;
    for (uint64_t next = partition + 1; next <= partition + fetch->ahead && next < fetch->partition_count; next++)
        start_ahead(fetch, next);
    return true;
}

/* Waits for the current batch, or fetches it if nobody has. */
static bool complete(barn_fetch *fetch, barn_error *err) {
    batch *b = fetch->current;
    if (!fetch->arrived) {
        uint64_t start = barn_now_ns();
        pthread_mutex_lock(&b->lock);
        if (b->running) pthread_join(b->thread, NULL);
        b->running = false;
        if (!b->done) batch_run(b);
        barn_read_cost spent = b->cost;
        b->cost = (barn_read_cost){0};
        pthread_mutex_unlock(&b->lock);
        fetch->arrived = true;
        if (fetch->cost) {
            fetch->cost->read_ns += barn_now_ns() - start;
            fetch->cost->read_bytes += spent.read_bytes;
            fetch->cost->requests += spent.requests;
        }
    }
    return !b->failed || barn_fail(err, b->error.code, "%s", b->error.message);
}

static const barn_range *find_range(const batch *b, uint64_t offset, size_t size) {
    const barn_range *ranges = b->ranges.data;
    size_t count = b->ranges.size / sizeof *ranges, at = barn_ranges_find(ranges, count, offset);
    bool within = at < count && ranges[at].offset <= offset && offset + size <= ranges[at].offset + ranges[at].size;
    return within ? &ranges[at] : NULL;
}

const uint8_t *barn_fetch_read(barn_fetch *fetch, uint64_t offset, size_t size, barn_buffer *scratch, barn_error *err) {
    if (!barn_stream_check(fetch->stream, offset, size, err)) return NULL;
    const barn_range *range = fetch->current ? find_range(fetch->current, offset, size) : NULL;
    if (range) return complete(fetch, err) ? (const uint8_t *)range->out + (offset - range->offset) : NULL;
    scratch->size = 0;
    bool ok = barn_buffer_resize(scratch, size, 1, err) &&
              barn_stream_read_at(fetch->stream, offset, size, scratch->data, fetch->cost, err);
    return ok ? scratch->data : NULL;
}
