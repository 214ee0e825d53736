/* quick_look.c - smaller datasets, for a first look at an analysis. */
#include "base/json.h"
#include "dataset/totals.h"
#include "source/ledger.h"
#include "source/source.h"

static bool sample_matches(const barn_sample *sample, const char *pattern) {
    const barn_constant *group = barn_sample_key(sample, "group");
    return g_pattern_match_simple(pattern, sample->name) ||
           (group && group->type == BARN_STRING && g_pattern_match_simple(pattern, group->text));
}

static bool mark_samples(const barn_dataset *dataset, const char *pattern, bool *chosen, barn_error *err) {
    barn_nearest nearest = {.wanted = pattern};
    bool found = false;
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_sample *sample = barn_dataset_sample(dataset, i);
        if (sample_matches(sample, pattern)) found = chosen[i] = true;
        if (!found) barn_nearest_offer(&nearest, sample->name);
    }
    if (found) return true;
    if (nearest.best)
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "no sample '%s'; did you mean '%s'?", pattern, nearest.best);
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "no sample or group matches '%s'; the first sample is '%s'", pattern,
                     barn_dataset_sample(dataset, 0)->name);
}

barn_dataset *barn_dataset_choose_samples(const barn_dataset *dataset, const char *const *patterns, barn_error *err) {
    size_t size = barn_dataset_size(dataset), count = 0;
    if (size == 0 || !barn_dataset_sample(dataset, 0) || !*patterns) {
        barn_fail(err, BARN_ERROR_USAGE,
                  *patterns ? "there are no samples to choose from; give a file of samples"
                            : "name at least one sample");
        return NULL;
    }
    g_autofree bool *chosen = g_new0(bool, size);
    for (; *patterns; patterns++)
        if (!mark_samples(dataset, *patterns, chosen, err)) return NULL;
    g_autofree size_t *inputs = g_new(size_t, size);
    for (size_t i = 0; i < size; i++)
        if (chosen[i]) inputs[count++] = i;
    return barn_dataset_subset(dataset, inputs, count);
}

/* Goes through the partitions until they hold `limit` events, or to the end if their `total` is wanted. */
static bool find_head(barn_source *source, uint64_t limit, barn_head *head, uint64_t *total, barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    g_autoptr(barn_reader) reader = barn_reader_new(source, NULL, 0, err);
    if (!reader) return false;
    uint64_t seen = 0;
    bool counts_all = total && info->events < 0;
    for (uint64_t index = 0; index != (uint64_t)info->partitions && (seen < limit || counts_all); index++) {
        barn_partition partition;
        if (!barn_reader_seek(reader, index, &partition, err)) return false;
        if (!partition.exists) break;
        if (seen < limit) *head = (barn_head){MIN(seen + partition.rows, limit), index + 1, .before_last = seen};
        seen += partition.rows;
    }
    if (total) *total = info->events < 0 ? seen : (uint64_t)info->events;
    return true;
}

typedef struct {
    barn_dataset *dataset;
    GArray *inputs; /* of size_t: those that are kept */
    GArray *heads;  /* of barn_head, for each of them */
} selection;

static void keep_input(selection *s, size_t input, barn_head head) {
    g_array_append_val(s->inputs, input);
    g_array_append_val(s->heads, head);
}

/* Skims of one file bring its total once, so they are a family that has one share of it. */
typedef struct family family;
struct family {
    family *joined; /* the family that it has become part of, or NULL */
    uint64_t events, read;
};

/* Of inputs that bring a total of their own. */
typedef struct {
    double generated; /* see barn_total_size */
    uint64_t events, read;
} yield;

/* What the inputs of a sample have shown so far. */
typedef struct {
    uint64_t left, events; /* of the limit, and in the inputs */
    barn_arena arena;
    GHashTable *families; /* by the key of an ancestor */
    family **of_kept;     /* for each input that is kept, counted as in the selection; NULL unless it is a skim */
    GHashTable *counted;  /* the keys of the ancestors in `all` */
    yield all;
    double *generated; /* what each input that is kept has added to `all` */
} tally;

static void clear_tally(tally *t) {
    g_hash_table_unref(t->families);
    g_hash_table_unref(t->counted);
    barn_arena_clear(&t->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tally, clear_tally)

static family *whole_family(family *part) {
    while (part->joined) part = part->joined;
    return part;
}

static family *join_family(tally *t, const barn_ledger *ledger, uint64_t events, uint64_t read) {
    family *own = barn_arena_copy(&t->arena, &(family){NULL, events, read}, sizeof *own);
    for (size_t i = 0; i < ledger->count; i++) {
        const char *key = barn_ancestor_key(&ledger->ancestors[i], &t->arena);
        family *other = g_hash_table_lookup(t->families, key);
        g_hash_table_insert(t->families, barn_arena_printf(&t->arena, "%s", key), own);
        if (!other || (other = whole_family(other)) == own) continue;
        own->events += other->events;
        own->read += other->read;
        other->joined = own;
    }
    return own;
}

/* Returns what was generated for the input and for none before it. One whose total is unknown adds nothing, and the
 * run tells of that. */
static double add_yield(selection *s, size_t input, barn_source *source, uint64_t events, uint64_t read, tally *t) {
    g_autofree bool *none_read = g_new0(bool, barn_dataset_sample(s->dataset, input)->constant_count);
    barn_total *total = barn_total_new(s->dataset, input, source, none_read, NULL);
    if (!total) return 0;
    const barn_ledger *ledger = barn_total_ledger(total);
    double added = 0;
    bool brings_total = false;
    for (size_t i = 0; i < ledger->count; i++) {
        double size = barn_total_size(total, i);
        char *key = barn_arena_printf(&t->arena, "%s", barn_ancestor_key(&ledger->ancestors[i], &t->arena));
        brings_total |= size > 0;
        if (g_hash_table_add(t->counted, key)) added += size;
    }
    barn_total_free(total);
    if (brings_total) t->all = (yield){t->all.generated + added, t->all.events + events, t->all.read + read};
    return added;
}

/* Cuts leave more of one file than of another, and nothing of some, so the first files do not stand for the rest. */
static bool was_cut(const tally *t) { return t->all.generated != (double)t->all.events; }

/* Scales the shares of the inputs that are kept, so that they bring as much of all that was generated as they do of
 * all the events. */
static void balance_shares(selection *s, guint first, const tally *t) {
    double brought = 0;
    for (guint i = first; i < s->heads->len; i++) {
        double share = g_array_index(s->heads, barn_head, i).file_share;
        brought += t->generated[i] * (share ? share : 1);
    }
    if (!was_cut(t) || brought == 0 || t->all.read == 0) return;
    double factor = t->all.generated * ((double)t->all.read / (double)t->all.events) / brought;
    for (guint i = first; factor != 1 && i < s->heads->len; i++) {
        barn_head *head = &g_array_index(s->heads, barn_head, i);
        head->file_share = factor * (head->file_share ? head->file_share : 1);
    }
}

/* A pipe cannot be looked into beforehand, so the run itself counts its events. */
static bool keep_pipe(selection *s, size_t input, bool needs_total, tally *t, barn_error *err) {
    const char *url = barn_dataset_url(s->dataset, input);
    if (needs_total)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "'%s' can be read only once, so its share of the sample's total is unknown; save it to a file",
                         url);
    if (input + 1 < barn_dataset_size(s->dataset) &&
        barn_dataset_sample(s->dataset, input + 1) == barn_dataset_sample(s->dataset, input))
        return barn_fail(err, BARN_ERROR_USAGE, "'%s' can be read only once; with a limit, name it last", url);
    keep_input(s, input, (barn_head){.events = t->left});
    t->left = 0;
    return true;
}

static bool limit_input(selection *s, size_t input, tally *t, barn_error *err) {
    const barn_sample *sample = barn_dataset_sample(s->dataset, input);
    bool states_total = barn_sample_states_total(sample);
    g_autoptr(barn_source) source = barn_dataset_open(s->dataset, input, err);
    if (!source && (states_total || g_hash_table_size(t->families))) return false;
    if (!source) { /* the run tells of it, or leaves it out */
        if (t->left > 0) keep_input(s, input, (barn_head){0});
        return true;
    }
    const barn_source_info *info = barn_source_describe(source);
    const barn_constant *key = sample ? barn_sample_key(sample, "sum_of_weights") : NULL;
    bool names_total = key && g_strcmp0(key->text, "events") != 0;
    bool needs_total = barn_sample_is_normalised(sample) && (names_total || info->origin);
    if (t->left == 0 && !states_total && !info->origin && !was_cut(t)) return true;
    if (info->partitions < 0 && barn_dataset_member(s->dataset, input)->source)
        return keep_pipe(s, input, needs_total, t, err);

    bool has_total = needs_total || info->events >= 0,
         is_whole = info->events >= 0 && (uint64_t)info->events <= t->left;
    barn_head head = {.events = is_whole ? (uint64_t)info->events : 0};
    uint64_t total = head.events;
    if (!is_whole && !find_head(source, t->left, &head, has_total ? &total : NULL, err))
        return barn_error_prefix(err, "%s", info->url);
    t->events += total;
    const barn_ledger *ledger = needs_total && !states_total ? barn_ledger_of(info) : NULL;
    if (ledger) t->of_kept[s->heads->len] = join_family(t, ledger, total, head.events);
    if (has_total && barn_sample_is_normalised(sample) && !states_total)
        t->generated[s->heads->len] = add_yield(s, input, source, total, head.events, t);
    if (t->left == 0) return true;
    t->left -= head.events;
    if (t->left > 0 || (has_total && head.events == total)) head = (barn_head){0};
    if (head.events && has_total) head.file_share = (double)head.events / (double)total;
    keep_input(s, input, head);
    return true;
}

static bool limit_sample(selection *s, size_t first, size_t end, uint64_t limit, barn_error *err) {
    bool states_total = barn_sample_states_total(barn_dataset_sample(s->dataset, first));
    g_auto(tally) t = {.left = limit,
                       .families = g_hash_table_new(g_str_hash, g_str_equal),
                       .counted = g_hash_table_new(g_str_hash, g_str_equal)};
    guint kept_before = s->heads->len;
    t.of_kept = barn_arena_new(&t.arena, family *, kept_before + end - first + 1);
    t.generated = barn_arena_new(&t.arena, double, kept_before + end - first + 1);
    for (size_t input = first; input < end; input++) {
        if (t.left == 0 && !states_total && !g_hash_table_size(t.families) && !was_cut(&t)) break;
        if (!limit_input(s, input, &t, err)) return false;
    }
    for (guint i = kept_before; i < s->heads->len; i++) {
        barn_head *head = &g_array_index(s->heads, barn_head, i);
        const family *all = t.of_kept[i] ? whole_family(t.of_kept[i]) : NULL;
        if (all && all->read < all->events) head->file_share = (double)all->read / (double)all->events;
        if (states_total && t.events > limit) head->sample_share = (double)limit / (double)t.events;
    }
    balance_shares(s, kept_before, &t);
    return true;
}

barn_dataset *barn_dataset_limit(barn_dataset *dataset, uint64_t limit, barn_error *err) {
    if (limit == 0) {
        barn_fail(err, BARN_ERROR_USAGE, "a limit is a positive number of events");
        return NULL;
    }
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(size_t));
    g_autoptr(GArray) heads = g_array_new(false, false, sizeof(barn_head));
    selection s = {dataset, inputs, heads};
    for (size_t first = 0, end = 0, size = barn_dataset_size(dataset); first < size; first = end) {
        while (end < size && barn_dataset_sample(dataset, end) == barn_dataset_sample(dataset, first)) end++;
        if (!limit_sample(&s, first, end, limit, err)) return NULL;
    }
    barn_dataset *limited = barn_dataset_subset(dataset, (size_t *)inputs->data, inputs->len);
    limited->limit = limit;
    for (guint i = 0; i < heads->len; i++) barn_dataset_member(limited, i)->head = g_array_index(heads, barn_head, i);
    return limited;
}

void barn_dataset_pack_limit(const barn_dataset *dataset, json_object *packed) {
    if (!dataset->limit) return;
    json_put_count(packed, "limit", dataset->limit);
    json_object *heads = json_put_array(packed, "heads");
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_head *head = &barn_dataset_member(dataset, i)->head;
        json_object *json = json_append_object(heads);
        json_put_count(json, "events", head->events);
        json_put_count(json, "partitions", head->partitions);
        json_put_count(json, "before_last", head->before_last);
        json_put_number(json, "file_share", head->file_share);
        json_put_number(json, "sample_share", head->sample_share);
    }
}

bool barn_dataset_unpack_limit(barn_dataset *dataset, json_object *packed) {
    json_object *heads = barn_json_optional(packed, "heads", json_type_array);
    for (size_t i = 0; heads && i < barn_dataset_size(dataset); i++) {
        barn_head *head = &barn_dataset_member(dataset, i)->head;
        json_object *json = json_object_array_get_idx(heads, i);
        if (!barn_json_count(json, "events", &head->events, NULL) ||
            !barn_json_count(json, "partitions", &head->partitions, NULL) ||
            !barn_json_count(json, "before_last", &head->before_last, NULL) ||
            !barn_json_double(json, "file_share", &head->file_share, NULL) ||
            !barn_json_double(json, "sample_share", &head->sample_share, NULL))
            return false;
    }
    return !heads || barn_json_count(packed, "limit", &dataset->limit, NULL);
}
