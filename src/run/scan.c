/* scan.c - rows in input order. Each partition's rows wait in a packet until the caller comes to them.
 *
 * To gather, rank 0 takes its own packets and then asks each other rank for its, one at a time. */
#include "run/scan.h"
#include "run/packet.h"
#include "run/row_schema.h"
#include "run/runner.h"
#include "run/scales.h"
#include <barn/result.h>

/* A packet, with what was made from it. */
typedef struct barn_scan_hold {
    barn_buffer bytes; /* empty if they belong to the scan */
    barn_arena arena;
    barn_packet packet;
    void **products;  /* one a batch */
    barn_scan *scan;  /* once it is kept */
    atomic_int holds; /* beside the scan's own */
} parcel;

struct barn_scan {
    barn_scan_options options;
    barn_run_options run_options;
    barn_ranks *ranks;
    barn_planner *planner;
    barn_dataset *scaled; /* in place of the caller's, for event_weight(); or NULL */
    barn_runner *runner;
    barn_traversal *traversal;
    barn_arena arena;
    barn_batch shape;
    bool prepares_early; /* on the workers */
    pthread_mutex_t lock;
    GHashTable *left_out; /* a set of variations, under `lock` */

    parcel *current;
    size_t next_batch;
    uint64_t rows;      /* handed out */
    int giver;          /* when gathering, the rank whose packets are due */
    barn_buffer shared; /* with `everywhere`, the packets of all ranks */
    GQueue shared_parcels;
    bool local;
    bool finished, failed; /* the traversal */
    barn_error error;
};

static void discard(void *context, void *product) {
    const barn_scan_options *options = &((barn_scan *)context)->options;
    parcel *p = product;
    if (!p || atomic_fetch_sub(&p->holds, 1) > 0) return;
    for (size_t i = 0; options->discard && i < p->packet.count; i++)
        if (p->products[i]) options->discard(options->context, p->products[i]);
    barn_buffer_clear(&p->bytes);
    barn_arena_clear(&p->arena);
    g_free(p);
}

barn_scan_hold *barn_scan_keep(barn_scan *scan) {
    if (!scan->current->scan) scan->current->scan = scan;
    scan->current->holds++;
    return scan->current;
}

void barn_scan_release(barn_scan_hold *hold) { discard(hold->scan, hold); }

static void open_parcel(parcel *p, const void *bytes) {
    p->packet = barn_packet_read(bytes, &p->arena);
    p->products = barn_arena_new(&p->arena, void *, p->packet.count + 1);
}

static bool prepare(const barn_scan *scan, parcel *p, size_t batch, barn_error *err) {
    const barn_scan_options *options = &scan->options;
    return !options->prepare ||
           options->prepare(options->context, &p->packet.place, &p->packet.batches[batch], &p->products[batch], err);
}

typedef struct {
    barn_buffer *packet;
    const barn_batch *shape;
    uint64_t rows, limit;
    bool full; /* no later row of the partition can be wanted */
} packer;

static bool pack_rows(void *context, const barn_batch *batch, barn_error *err) {
    packer *to = context;
    if (batch->rows > 0 && !barn_packet_add(to->packet, to->shape, batch, err)) return false;
    to->rows += batch->rows;
    to->full = to->limit > 0 && to->rows >= to->limit;
    return !to->full || barn_fail(err, BARN_ERROR_CANCELLED, "enough rows");
}

static void note_left_out(barn_scan *scan, const barn_plan *plan) {
    pthread_mutex_lock(&scan->lock);
    for (const char *const *name = barn_plan_left_out(plan); name && *name; name++)
        g_hash_table_add(scan->left_out, g_strdup(*name));
    pthread_mutex_unlock(&scan->lock);
}

char *barn_variations_as_lines(GHashTable *variations) {
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(variations), (GCompareFunc)g_strcmp0);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (GList *name = names; name; name = name->next)
        g_string_append_printf(lines, "%s%s", name->prev ? "\n" : "", (char *)name->data);
    return names ? g_strdup(lines->str) : NULL;
}

char *barn_scan_variations_left_out(barn_scan *scan) { return barn_variations_as_lines(scan->left_out); }

static bool produce(void *context, barn_pass *pass, void **product, barn_error *err) {
    barn_scan *scan = context;
    note_left_out(scan, pass->plan);
    parcel *p = *product = g_new0(parcel, 1);
    packer to = {&p->bytes, scan->options.same_types ? &scan->shape : barn_plan_rows(pass->plan),
                 .limit = scan->options.limit};
    pass->hooks.on_rows = pack_rows;
    pass->hooks.context = &to;
    if (!barn_packet_begin(&p->bytes, pass->place, to.shape, err) || !(barn_pass_run(pass, err) || to.full))
        return false;
    open_parcel(p, p->bytes.data);
    p->packet.place = *pass->place;
    for (size_t i = 0; scan->prepares_early && i < p->packet.count; i++) {
        if (prepare(scan, p, i, err)) continue;
        if (barn_is_files_fault(err)) err->code = BARN_ERROR_FAILED; /* the input must not be left out for it */
        return false;
    }
    return true;
}

static bool make_planner(barn_scan *scan, barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *run,
                         barn_error *err) {
    barn_planner_free(scan->planner);
    scan->planner = barn_planner_new(analysis, dataset, scan->options.skim ? BARN_ROWS_SKIM : BARN_ROWS_KEPT);
    return barn_find_row_schema(dataset, scan->planner, scan->options.same_types, run, &scan->arena, &scan->shape, err);
}

static barn_scan *open_scan(barn_analysis *analysis, barn_dataset *dataset, const barn_scan_options *scan_options,
                            bool whole_inputs, const barn_run_options *options, barn_error *err) {
    barn_run_options run = options ? *options : (barn_run_options){0};
    if (run.checkpoint) {
        barn_fail(err, BARN_ERROR_USAGE, "a job that writes rows can have no checkpoint");
        return NULL;
    }
    barn_scan *scan = g_new0(barn_scan, 1);
    scan->run_options = run;
    barn_scan_options *own = &scan->options;
    if (scan_options) *own = *scan_options;
    scan->ranks = run.ranks;
    pthread_mutex_init(&scan->lock, NULL);
    scan->left_out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    scan->local = dataset->local;
    own->everywhere &= barn_ranks_size(run.ranks) > 1;
    own->gather &= barn_ranks_size(run.ranks) > 1 && !own->everywhere;
    scan->prepares_early = !own->limit && !own->everywhere && !(own->gather && barn_ranks_rank(run.ranks) > 0);
    barn_producer producer = {scan, produce, discard, .takes_held = !own->gather && !own->skim && !whole_inputs,
                              .whole_inputs = whole_inputs};
    if (make_planner(scan, analysis, dataset, &run, err) &&
        (own->skim || barn_find_scales(analysis, dataset, &run, &scan->scaled, err)) &&
        (!scan->scaled || make_planner(scan, analysis, scan->scaled, &run, err)))
        scan->runner =
            barn_runner_new(analysis, scan->scaled ? scan->scaled : dataset, scan->planner, &producer, &run, err);
    if (scan->runner)
        scan->traversal = barn_runner_traversal(scan->runner);
    else
        g_clear_pointer(&scan, barn_scan_close);
    return scan;
}

barn_scan *barn_scan_open(barn_analysis *analysis, barn_dataset *dataset, const barn_scan_options *scan,
                          const barn_run_options *options, barn_error *err) {
    return open_scan(analysis, dataset, scan, false, options, err);
}

barn_scan *barn_scan_open_whole_inputs(barn_analysis *analysis, barn_dataset *dataset, const barn_scan_options *scan,
                                       const barn_run_options *options, barn_error *err) {
    return open_scan(analysis, dataset, scan, true, options, err);
}

void barn_scan_own_inputs(const barn_scan *scan, size_t *first, size_t *end) {
    barn_traversal_inputs(scan->traversal, first, end);
}

const barn_batch *barn_scan_schema(const barn_scan *scan) { return &scan->shape; }

/* The next packet with rows from this rank's workers. NULL at the end and after an error, which the traversal keeps. */
static parcel *next_own(barn_scan *scan, bool *ok) {
    barn_place place;
    void *product = NULL;
    while ((*ok = barn_traversal_next(scan->traversal, &place, &product, NULL)) && product &&
           ((parcel *)product)->packet.count == 0)
        discard(scan, product);
    return product;
}

/* Rank 0 asks with one byte, whether it wants more. The answer is a packet, or else one byte: whether all went well. */
static barn_message ask(barn_scan *scan, bool more) {
    barn_ranks_send(scan->ranks, scan->giver, BARN_TAG_ROWS, &more, sizeof more);
    return barn_ranks_receive(scan->ranks, scan->giver, BARN_TAG_ROWS);
}

/* Answers rank 0 until one of the two has had enough. */
static void give(barn_scan *scan) {
    for (bool going = true; going;) {
        bool ok = true;
        g_autofree bool *more = barn_ranks_receive(scan->ranks, 0, BARN_TAG_ROWS).bytes;
        parcel *p = *more ? next_own(scan, &ok) : NULL;
        if (!*more) barn_traversal_stop(scan->traversal, NULL);
        if (p)
            barn_ranks_send(scan->ranks, 0, BARN_TAG_ROWS, p->bytes.data, p->bytes.size);
        else
            barn_ranks_send(scan->ranks, 0, BARN_TAG_ROWS, &ok, sizeof ok);
        going = p != NULL;
        discard(scan, p);
    }
}

static parcel *next_given(barn_scan *scan) {
    for (bool ok = true; ok && scan->giver < barn_ranks_size(scan->ranks); scan->giver++) {
        barn_message answer = ask(scan, true);
        g_autofree void *bytes = answer.bytes;
        if (answer.size == sizeof ok) {
            ok = *(bool *)bytes;
            continue;
        }
        parcel *p = g_new0(parcel, 1);
        barn_error error;
        if (barn_buffer_append(&p->bytes, bytes, answer.size, &error)) {
            open_parcel(p, p->bytes.data);
            return p;
        }
        barn_traversal_stop(scan->traversal, &error);
        discard(scan, p);
        break;
    }
    return NULL;
}

/* Collective. What is not done by now is not wanted. */
static bool finish_traversal(barn_scan *scan) {
    if (scan->finished) return !scan->failed;
    scan->finished = true;
    bool gives = scan->options.gather && barn_ranks_rank(scan->ranks) > 0;
    if (gives) give(scan);
    for (scan->giver = MAX(scan->giver, 1);
         scan->options.gather && !gives && scan->giver < barn_ranks_size(scan->ranks); scan->giver++)
        g_free(ask(scan, false).bytes);
    scan->failed = !barn_traversal_finish(scan->traversal, &scan->error);
    if (!scan->failed) barn_planner_warn(scan->planner, &scan->run_options);
    return !scan->failed;
}

static void share_all(barn_scan *scan) {
    bool ok = true;
    barn_error error;
    uint64_t rows = 0, limit = scan->options.limit ? scan->options.limit : UINT64_MAX;
    for (parcel *p; ok && rows < limit && (p = next_own(scan, &ok)); discard(scan, p)) {
        if (!(ok = barn_buffer_append(&scan->shared, p->bytes.data, p->bytes.size, &error)))
            barn_traversal_stop(scan->traversal, &error);
        for (size_t i = 0; i < p->packet.count; i++) rows += p->packet.batches[i].rows;
    }
    if (ok && rows >= limit) barn_traversal_stop(scan->traversal, NULL);
    scan->failed = !finish_traversal(scan) || !barn_ranks_concatenate(scan->ranks, &scan->shared, &scan->error);
}

static int compare_parcels(const void *first, const void *second, G_GNUC_UNUSED void *context) {
    const barn_place *a = &((const parcel *)first)->packet.place, *b = &((const parcel *)second)->packet.place;
    if (a->input != b->input) return a->input < b->input ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static parcel *next_shared(barn_scan *scan) {
    if (scan->finished) return g_queue_pop_head(&scan->shared_parcels);
    share_all(scan);
    for (size_t at = 0; !scan->failed && at < scan->shared.size;) {
        parcel *p = g_new0(parcel, 1);
        open_parcel(p, (char *)scan->shared.data + at);
        g_queue_push_tail(&scan->shared_parcels, p);
        at += p->packet.size;
    }
    if (!scan->local) g_queue_sort(&scan->shared_parcels, compare_parcels, NULL);
    return g_queue_pop_head(&scan->shared_parcels);
}

static parcel *next_parcel(barn_scan *scan) {
    if (scan->options.everywhere) return next_shared(scan);
    if (scan->finished || (scan->options.gather && barn_ranks_rank(scan->ranks) > 0)) return NULL;
    bool ok = true;
    parcel *p = scan->giver == 0 ? next_own(scan, &ok) : NULL;
    if (p || !ok || !scan->options.gather) return p;
    scan->giver = MAX(scan->giver, 1);
    return next_given(scan);
}

static void cut_short(barn_batch *batch, size_t rows) {
    batch->rows = rows;
    for (size_t i = 0; i < batch->schema.count; i++) ((barn_column *)batch->columns)[i].rows = rows;
}

/* Leaves rows->batch NULL at the end, and after an error. */
static void next_rows(barn_scan *scan, barn_scan_rows *rows) {
    uint64_t room = scan->options.limit ? scan->options.limit - scan->rows : UINT64_MAX;
    if (room == 0) {
        if (!scan->finished) barn_traversal_stop(scan->traversal, NULL);
        return;
    }
    if (!scan->current || scan->next_batch == scan->current->packet.count) {
        discard(scan, g_steal_pointer(&scan->current));
        scan->next_batch = 0;
        if (!(scan->current = next_parcel(scan))) return;
    }
    parcel *p = scan->current;
    size_t index = scan->next_batch++;
    barn_batch *batch = &p->packet.batches[index];
    if (batch->rows > room) cut_short(batch, room);
    if ((!scan->prepares_early || !p->packet.place.source) && !prepare(scan, p, index, &scan->error)) {
        barn_traversal_stop(scan->traversal, &scan->error);
        scan->failed = true;
        return;
    }
    scan->rows += batch->rows;
    *rows = (barn_scan_rows){batch, p->packet.place, p->products[index]};
}

static bool report(const barn_scan *scan, barn_error *err) {
    if (scan->failed && err) *err = scan->error;
    return !scan->failed;
}

bool barn_scan_next(barn_scan *scan, barn_scan_rows *rows, barn_error *err) {
    *rows = (barn_scan_rows){0};
    if (!scan->failed) next_rows(scan, rows);
    if (!rows->batch) finish_traversal(scan);
    return report(scan, err);
}

bool barn_scan_fail(barn_scan *scan, barn_error *err) {
    barn_error unknown;
    if (scan->finished) return false;
    if (!err) barn_fail(&unknown, BARN_ERROR_FAILED, "the rows could not be written");
    barn_traversal_stop(scan->traversal, err ? err : &unknown);
    finish_traversal(scan);
    report(scan, err);
    return false;
}

barn_result *barn_scan_finish(barn_scan *scan, barn_error *err) {
    if (!scan->finished || scan->options.limit) {
        barn_fail(err, BARN_ERROR_USAGE, "only a scan with no limit that was read to its end has a result");
        return NULL;
    }
    g_autoptr(barn_result) result = report(scan, err) ? barn_runner_take_result(scan->runner, err) : NULL;
    if (result && scan->scaled && !scan->run_options.shares && !barn_check_scales(scan->scaled, result, err))
        return NULL;
    return g_steal_pointer(&result);
}

void barn_scan_close(barn_scan *scan) {
    if (!scan) return;
    discard(scan, scan->current);
    while (scan->shared_parcels.length > 0) discard(scan, g_queue_pop_head(&scan->shared_parcels));
    if (scan->traversal && !scan->finished) {
        barn_traversal_stop(scan->traversal, NULL);
        finish_traversal(scan);
    }
    barn_runner_free(scan->runner);
    barn_planner_free(scan->planner);
    barn_dataset_free(scan->scaled);
    g_hash_table_unref(scan->left_out);
    pthread_mutex_destroy(&scan->lock);
    barn_buffer_clear(&scan->shared);
    barn_arena_clear(&scan->arena);
    g_free(scan);
}
