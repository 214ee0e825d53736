/* neighbours.c - see neighbours.h. */
#include "dataset/neighbours.h"
#include "dataset/friends.h"
#include "format/format.h"

/* NULL for one that fails, whose own turn will tell why, and for a pipe, which a look would use up. */
static barn_source *peek(const barn_dataset *dataset, size_t input) {
    const char *url = barn_dataset_url(dataset, input);
    return barn_url_is_pipe(url) ? NULL : barn_source_open_leniently(url, dataset->table, dataset->settings, NULL);
}

/* "root" for a/b.root, and "csv.gz" for b.1.csv.gz. The caller frees it. */
static char *ending_of(const char *url) {
    const char *end = url + strcspn(url, "?"), *start = end;
    while (start > url && (g_ascii_isalpha(start[-1]) || start[-1] == '.' || start[-1] == '5')) start--;
    const char *dot = memchr(start, '.', end - start);
    return dot ? g_strndup(dot + 1, end - dot - 1) : g_strdup("");
}

/* A long list is not opened to the end just to be refused: the first few inputs are tried, and one of each ending. */
static bool another_heeds(const barn_dataset *dataset, size_t input, const char *option) {
    enum { ALL_TRIED = 8 };
    g_autoptr(GHashTable) endings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < dataset->inputs->len; i++) {
        const char *url = barn_dataset_url(dataset, i);
        if (i == input || (!g_hash_table_add(endings, ending_of(url)) && i >= ALL_TRIED)) continue;
        if (barn_url_is_pipe(url)) return true;
        g_autoptr(barn_source) other = peek(dataset, i);
        if (other && barn_source_heeds(other, option, NULL)) return true;
    }
    return false;
}

static bool check_option(barn_dataset *dataset, size_t input, const barn_source *source, const char *option,
                         barn_error *err) {
    barn_error refusal;
    if (barn_source_heeds(source, option, &refusal)) return true;
    pthread_mutex_lock(&dataset->lock);
    bool heeded = g_hash_table_contains(dataset->heeded, option);
    pthread_mutex_unlock(&dataset->lock);
    if (!heeded && !another_heeds(dataset, input, option)) return barn_fail(err, refusal.code, "%s", refusal.message);
    pthread_mutex_lock(&dataset->lock);
    g_hash_table_add(dataset->heeded, (void *)option);
    pthread_mutex_unlock(&dataset->lock);
    return true;
}

bool barn_dataset_check_options(barn_dataset *dataset, size_t input, const barn_source *source, barn_error *err) {
    if (dataset->table && !check_option(dataset, input, source, BARN_TABLE_OPTION, err)) return false;
    for (const char **setting = dataset->settings; *setting; setting += 2) {
        bool serves_all = g_str_equal(*setting, BARN_EVENT_KEY);
        if (!serves_all && !check_option(dataset, input, source, *setting, err)) return false;
    }
    return true;
}

/* 0 for the same sample, 1 for one that is weighted alike and so has the weight's column, 2 for any other. */
static int distance(const barn_sample *a, const barn_sample *b) {
    if (a == b) return 0;
    return a && b && g_strcmp0(a->weight_column, b->weight_column) == 0 ? 1 : 2;
}

static barn_source *find_lender(const barn_dataset *dataset, const barn_sample *sample) {
    for (int wanted = 0; wanted <= 2; wanted++) {
        for (size_t i = 0; i < dataset->inputs->len; i++) {
            g_autoptr(barn_source) other =
                distance(sample, barn_dataset_sample(dataset, i)) == wanted ? peek(dataset, i) : NULL;
            if (other && other->info.schema.count) return g_steal_pointer(&other);
        }
    }
    return NULL;
}

void barn_dataset_lend_columns(barn_dataset *dataset, size_t input, barn_source *source) {
    if (source->info.events != 0 || source->info.schema.count) return;
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    pthread_mutex_lock(&dataset->lock);
    if (!g_hash_table_contains(dataset->lenders, sample))
        g_hash_table_insert(dataset->lenders, (void *)sample, find_lender(dataset, sample));
    barn_source *lender = g_hash_table_lookup(dataset->lenders, sample);
    pthread_mutex_unlock(&dataset->lock);
    if (!lender) return;
    source->lender = barn_source_ref(lender);
    source->info.schema = lender->info.schema;
}
