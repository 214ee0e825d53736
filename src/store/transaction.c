/* transaction.c - see transaction.h. Each rank writes the files of its share; rank 0 then joins their headers and
 * commits. */
#include "store/transaction.h"
#include "format/hdf5/layout.h"
#include "store/index.h"
#include "store/origin.h"

enum { MAX_BUNDLE_BYTES = 256 << 10 };

static bool on_progress(void *context, const barn_progress *progress) {
    const store_transaction *transaction = context;
    return transaction->callers.on_progress(transaction->callers.context, progress);
}

static void on_skipped(void *context, const char *url, const char *reason) {
    store_transaction *transaction = context;
    g_hash_table_add(transaction->skipped, g_strdup(url));
    if (transaction->callers.on_skipped) transaction->callers.on_skipped(transaction->callers.context, url, reason);
}

static void on_warning(void *context, const char *text) {
    const store_transaction *transaction = context;
    transaction->callers.on_warning(transaction->callers.context, text);
}

static void warn(const store_transaction *transaction, const char *text) {
    const barn_store_options *options = &transaction->plan->options;
    if (transaction->leads && options->on_warning) options->on_warning(options->context, text);
}

static char *trimmed(const char *name) {
    size_t size = strlen(name);
    return g_strndup(name, size - (size > 1 && name[size - 1] == '/'));
}

/* A mistake in the name should not wait for all inputs to be opened. */
static bool check_name_early(const char *name, barn_error *err) {
    g_autofree char *any = g_strconcat(name, g_str_has_suffix(name, "/") ? "a" : "", NULL);
    g_autoptr(barn_rules) rules = barn_rules_load(err);
    g_auto(GStrv) urls = rules ? barn_rules_read_urls(rules, any, err) : NULL;
    return urls != NULL;
}

bool store_transaction_init(store_transaction *transaction, store_kind kind, barn_dataset *dataset, const char *name,
                            const barn_store_options *options, const barn_run_options *run, barn_error *err) {
    *transaction = (store_transaction){.callers = run ? *run : (barn_run_options){0},
                                       .pool = barn_pool_new(barn_run_threads(run)),
                                       .builders = g_ptr_array_new_with_free_func((GDestroyNotify)store_builder_free),
                                       .skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    transaction->run = transaction->callers;
    transaction->run.context = transaction;
    transaction->run.on_progress = transaction->callers.on_progress ? on_progress : NULL;
    transaction->run.on_skipped = on_skipped;
    transaction->run.on_warning = transaction->callers.on_warning ? on_warning : NULL;
    transaction->leads = barn_ranks_rank(transaction->run.ranks) == 0;
    bool ok = check_name_early(name, err) && (transaction->plan = store_plan_new(kind, dataset, options, run, err));
    return barn_ranks_agree(transaction->run.ranks, ok, err);
}

void store_transaction_clear(store_transaction *transaction) {
    if (!transaction->pool) return;
    g_ptr_array_unref(transaction->builders);
    barn_pool_free(transaction->pool);
    store_plan_free(transaction->plan);
    g_hash_table_unref(transaction->skipped);
    g_free(transaction->table);
}

static bool record_metadata(const store_plan *plan, barn_error *err) {
    json_object *metadata = json_object_new_object();
    json_object_object_add(plan->output->about, "metadata", metadata);
    json_object *inherited =
        plan->parent ? barn_json_optional(plan->parent->header->about, "metadata", json_type_object) : NULL;
    if (inherited) {
        json_object_object_foreach(inherited, key, value) {
            if (json_object_is_type(value, json_type_string))
                json_object_object_add(metadata, key, json_object_get(value));
        }
    }
    for (const char *const *entry = plan->options.metadata; entry && *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (!sign || sign == *entry || sign[-1] == ':')
            return barn_fail(err, BARN_ERROR_USAGE, "metadata reads KEY=VALUE or NAME:KEY=VALUE, not '%s'", *entry);
        g_autofree char *key = g_strndup(*entry, sign - *entry);
        json_object_object_add(metadata, key, barn_json_text(sign + 1));
    }
    return true;
}

/* An analysis that calls functions which were handed in may have no bundle. */
static json_object *record_analysis(barn_analysis *analysis) {
    json_object *record = json_object_new_object();
    g_autofree char *hash = barn_analysis_hash(analysis, NULL);
    g_autofree char *bundle = barn_analysis_pack(analysis, NULL);
    json_object_object_add(record, "text", barn_json_text(barn_analysis_text(analysis)));
    if (hash) json_object_object_add(record, "hash", json_object_new_string(hash));
    if (bundle && strlen(bundle) <= MAX_BUNDLE_BYTES)
        json_object_object_add(record, "bundle", json_object_new_string(bundle));
    return record;
}

static void warn_of_unreadable(const store_transaction *transaction) {
    barn_schema schema = store_schema(transaction->plan->input);
    const barn_field *first = NULL;
    size_t count = 0;
    for (size_t i = schema.count; i-- > 0;) {
        size_t component = g_array_index(transaction->plan->input->columns, store_column, i).component;
        if (!schema.fields[i].unreadable || !store_component_at(transaction->plan->input, component)->own) continue;
        first = &schema.fields[i];
        count++;
    }
    g_autofree char *text = NULL;
    if (first)
        text = g_strdup_printf("%zu column%s cannot be copied, such as '%s': %s", count, count > 1 ? "s" : "",
                               first->name, first->unreadable);
    if (text) warn(transaction, text);
}

static bool begin(store_transaction *transaction, const char *name, const barn_batch *marks, barn_analysis *analysis,
                  barn_error *err) {
    store_plan *plan = transaction->plan;
    if (!store_plan_finish(plan, marks ? marks->schema : (barn_schema){0}, err) || !record_metadata(plan, err))
        return false;
    if (analysis) json_object_object_add(plan->output->about, "analysis", record_analysis(analysis));
    g_autofree char *stem = trimmed(name);
    size_t count = marks ? marks->skim_count : 0;
    for (size_t i = 0; i < MAX(count, 1); i++) {
        g_autofree char *full = g_strjoin("/", stem, count ? marks->skim_names[i] : NULL, NULL);
        store_builder *builder = store_builder_new(plan, full, transaction->pool, transaction->leads, err);
        if (!builder) return false;
        g_ptr_array_add(transaction->builders, builder);
    }
    warn_of_unreadable(transaction);
    return true;
}

bool store_transaction_begin(store_transaction *transaction, const char *name, const barn_batch *marks,
                             barn_analysis *analysis, barn_error *err) {
    return barn_ranks_agree(transaction->run.ranks, begin(transaction, name, marks, analysis, err), err);
}

static bool join_ranks(const store_transaction *transaction, store_builder *builder, barn_error *err) {
    barn_ranks *ranks = transaction->run.ranks;
    g_auto(barn_buffer) own = {0};
    bool ok = transaction->leads || store_builder_pack(builder, &own, err);
    if (!barn_ranks_agree(ranks, ok, err)) return false;
    for (int rank = 1; rank < barn_ranks_size(ranks); rank++) {
        size_t size = own.size;
        uint8_t *theirs = barn_ranks_broadcast(ranks, rank, own.data, &size);
        if (transaction->leads && ok) ok = store_builder_append_packed(builder, theirs, err);
        barn_free(theirs);
    }
    return barn_ranks_agree(ranks, ok, err);
}

static bool record_inputs(store_transaction *transaction, barn_error *err) {
    static const char *const kinds[] = {[STORE_IMPORT] = "import", [STORE_SKIM] = "skim", [STORE_MERGE] = "merge"};
    const store_plan *plan = transaction->plan;
    json_object *about = plan->output->about, *parents = json_object_new_array();
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *created = g_date_time_format(now, "%FT%TZ");
    json_object_object_add(about, "kind",
                           json_object_new_string(kinds[plan->options.skim_of ? STORE_SKIM : plan->kind]));
    json_object_object_add(about, "created", json_object_new_string(created));
    json_object_object_add(about, "compression", json_object_new_string(plan->options.compression));
    json_object_object_add(about, "parents", parents);
    const barn_dataset *inputs = plan->options.skim_of ? plan->options.skim_of : plan->dataset;
    for (size_t i = 0; i < barn_dataset_size(inputs); i++) {
        const char *url = barn_dataset_url(inputs, i);
        g_autofree char *absolute = barn_url_absolute(url);
        if (!g_hash_table_contains(transaction->skipped, url)) json_object_array_add(parents, barn_json_text(absolute));
    }
    if (!plan->dataset->local && !store_trace_inputs(transaction, err)) return false;
    json_object *inherited = plan->parent ? json_object_object_get(plan->parent->header->about, "analysis") : NULL;
    if (plan->kind != STORE_SKIM && inherited && !transaction->mixes_analyses)
        json_object_object_add(about, "analysis", json_object_get(inherited));
    return true;
}

static bool commit_one(const store_transaction *transaction, store_builder *builder, barn_error *err) {
    const store_plan *plan = transaction->plan;
    store_header *header = builder->header;
    header->origin = plan->output->origin;
    header->ledger = plan->output->ledger;
    if (transaction->table)
        header->table = transaction->table;
    else if (plan->dataset->table)
        header->table = plan->dataset->table;
    else
        header->table = H5_EVENT_TABLE;
    if (!*header->table) header->table = H5_EVENT_TABLE;
    json_object_object_foreach(plan->output->about, key, value)
        json_object_object_add(header->about, key, json_object_get(value));
    return store_builder_commit(builder, err);
}

/* The bookkeeping hears of the names first, so that it knows which files to look at if the process dies. It is only an
 * index, so its failure is not the transaction's. */
static bool commit_all(store_transaction *transaction, guint *committed, barn_error *err) {
    guint count = transaction->builders->len;
    store_builder **builders = (store_builder **)transaction->builders->pdata;
    g_autofree const char **names = g_new0(const char *, count + 1);
    g_autofree store_record *records = g_new(store_record, count);
    for (guint i = 0; i < count; i++) names[i] = builders[i]->name;
    if (!record_inputs(transaction, err)) return false;
    barn_error trouble = {0};
    g_auto(GStrv) places = barn_rules_local_places(transaction->plan->rules);
    g_mkdir_with_parents(places[0], 0777);
    g_autoptr(store_index) index = store_index_open(transaction->plan->rules, &trouble);
    bool indexed = index && index->ops->doubt(index, names, &trouble);
    for (guint i = 0; i < count && commit_one(transaction, builders[i], err); *committed = ++i)
        records[i] = (store_record){names[i], builders[i]->header, builders[i]->parts.first->end};
    if (!indexed || !index->ops->record(index, records, *committed, &trouble)) {
        barn_error_prefix(&trouble, "the bookkeeping is out of date until 'barn store reindex'");
        warn(transaction, trouble.message);
    }
    const barn_store_options *options = &transaction->plan->options;
    for (guint i = 0; options->on_written && i < *committed; i++)
        options->on_written(options->context, names[i], builders[i]->header->events);
    return *committed == count;
}

bool store_transaction_commit(store_transaction *transaction, bool ok, barn_error *err) {
    barn_ranks *ranks = transaction->run.ranks;
    for (guint i = 0; ok && i < transaction->builders->len; i++)
        ok = store_builder_finish(transaction->builders->pdata[i], err);
    if (!barn_ranks_agree(ranks, ok, err) ||
        (transaction->plan->dataset->local && !store_trace_inputs(transaction, err)))
        return false;
    for (guint i = 0; i < transaction->builders->len; i++)
        if (!join_ranks(transaction, transaction->builders->pdata[i], err)) return false;
    guint committed = 0;
    ok = !transaction->leads || commit_all(transaction, &committed, err);
    g_autofree guint *count = barn_ranks_broadcast(ranks, 0, &committed, &(size_t){sizeof committed});
    for (guint i = 0; i < *count; i++) store_builder_keep_files(transaction->builders->pdata[i]);
    return barn_ranks_agree(ranks, ok, err);
}
