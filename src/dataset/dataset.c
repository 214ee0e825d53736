/* dataset.c - a dataset's inputs and samples, and the opening of each input. */
#include "dataset/friends.h"
#include "dataset/neighbours.h"
#include "dataset/unique.h"
#include "format/format.h"
#include "io/rules.h"
#include "source/friend.h"
#include "source/memory_cache.h"
#include <sys/stat.h>

barn_dataset *barn_dataset_new(const char *table, const char *const *settings) {
    barn_dataset *dataset = g_new0(barn_dataset, 1);
    dataset->table = barn_arena_text_or_null(&dataset->arena, table);
    size_t count = 0;
    while (settings && settings[count]) count++;
    dataset->settings = barn_arena_new(&dataset->arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) dataset->settings[i] = barn_arena_text_or_null(&dataset->arena, settings[i]);
    dataset->inputs = g_array_new(false, false, sizeof(barn_member));
    dataset->used = g_hash_table_new(g_str_hash, g_str_equal);
    dataset->heeded = g_hash_table_new(g_str_hash, g_str_equal);
    dataset->lenders = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)barn_source_close);
    dataset->lookups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)barn_lookup_unref);
    dataset->warnings = g_ptr_array_new_with_free_func(g_free);
    pthread_mutex_init(&dataset->lock, NULL);
    return dataset;
}

void barn_dataset_free(barn_dataset *dataset) {
    if (!dataset) return;
    barn_cache_free(dataset->cache);
    barn_dataset_drop_unique(dataset);
    for (size_t i = 0; i < dataset->inputs->len; i++) {
        const barn_member *member = barn_dataset_member(dataset, i);
        barn_source_close(member->source);
        for (size_t k = 0; k < member->friend_count; k++) barn_source_close(member->friends[k].source);
    }
    g_hash_table_unref(dataset->lookups);
    g_array_unref(dataset->inputs);
    g_clear_pointer(&dataset->places, g_hash_table_unref);
    g_hash_table_unref(dataset->used);
    g_hash_table_unref(dataset->heeded);
    g_hash_table_unref(dataset->lenders);
    g_ptr_array_unref(dataset->warnings);
    pthread_mutex_destroy(&dataset->lock);
    barn_arena_clear(&dataset->arena);
    g_free(dataset);
}

void barn_dataset_add_friend(barn_dataset *dataset, size_t input, barn_friend added) {
    barn_member *member = barn_dataset_member(dataset, input);
    barn_friend *friends = barn_arena_new(&dataset->arena, barn_friend, member->friend_count + 1);
    for (size_t i = 0; i < member->friend_count; i++) friends[i] = member->friends[i];
    friends[member->friend_count++] = (barn_friend){
        barn_arena_text_or_null(&dataset->arena, added.url), barn_arena_text_or_null(&dataset->arena, added.name),
        barn_arena_text_or_null(&dataset->arena, added.key), added.source ? barn_source_ref(added.source) : NULL};
    member->friends = friends;
    /* The key of its duplicates may be in the friend. */
    if (member->unique) barn_dataset_add_friend(member->unique->inputs, member->unique_position, added);
    dataset->schema = NULL;
}

void barn_dataset_append(barn_dataset *dataset, barn_member input) {
    input.url = barn_arena_text_or_null(&dataset->arena, input.url);
    size_t friend_count = input.friend_count;
    input.friend_count = 0;
    barn_unique *unique = g_steal_pointer(&input.unique);
    g_array_append_val(dataset->inputs, input);
    for (size_t i = 0; i < friend_count; i++)
        barn_dataset_add_friend(dataset, dataset->inputs->len - 1, input.friends[i]);
    if (unique) barn_dataset_member(dataset, dataset->inputs->len - 1)->unique = g_atomic_rc_box_acquire(unique);
    dataset->schema = NULL;
}

bool barn_url_is_local_path(const char *url) {
    return strcmp(url, "-") != 0 && !strstr(url, "://") && !g_str_has_prefix(url, "/store/");
}

void barn_dataset_add_source(barn_dataset *dataset, barn_source *source) {
    barn_dataset_append(dataset,
                        (barn_member){.url = barn_source_describe(source)->url, .source = barn_source_ref(source)});
}

void barn_dataset_set_local(barn_dataset *dataset) { dataset->local = true; }

size_t barn_dataset_size(const barn_dataset *dataset) { return dataset->inputs->len; }

const char *barn_dataset_url(const barn_dataset *dataset, size_t input) {
    return barn_dataset_member(dataset, input)->url;
}

const barn_sample *barn_dataset_sample(const barn_dataset *dataset, size_t input) {
    return barn_dataset_member(dataset, input)->sample;
}

bool barn_dataset_has_several_samples(const barn_dataset *dataset) {
    size_t size = barn_dataset_size(dataset);
    return size > 1 && barn_dataset_sample(dataset, 0) != barn_dataset_sample(dataset, size - 1);
}

char *barn_url_absolute(const char *url) {
    return barn_url_is_local_path(url) ? g_canonicalize_filename(url, NULL) : g_strdup(url);
}

bool barn_url_is_pipe(const char *url) {
    struct stat status;
    return strcmp(url, "-") == 0 ||
           (barn_url_is_local_path(url) && stat(url, &status) == 0 && !S_ISREG(status.st_mode));
}

static void note_warning(barn_dataset *dataset, barn_member *member, const char *warning) {
    pthread_mutex_lock(&dataset->lock);
    if (!member->warned) g_ptr_array_add(dataset->warnings, g_strdup_printf("%s: %s", member->url, warning));
    member->warned = true;
    pthread_mutex_unlock(&dataset->lock);
}

const char *barn_dataset_next_warning(barn_dataset *dataset) {
    pthread_mutex_lock(&dataset->lock);
    const GPtrArray *warnings = dataset->warnings;
    const char *warning = dataset->warnings_told < warnings->len ? warnings->pdata[dataset->warnings_told++] : NULL;
    pthread_mutex_unlock(&dataset->lock);
    return warning;
}

/* The input without its friends. */
static barn_source *open_alone(barn_dataset *dataset, size_t input, barn_error *err) {
    if (input >= dataset->inputs->len) {
        barn_fail(err, BARN_ERROR_USAGE, "the dataset has no input number %zu", input);
        return NULL;
    }
    barn_member *member = barn_dataset_member(dataset, input);
    pthread_mutex_lock(&dataset->lock);
    barn_source *source = member->source;
    pthread_mutex_unlock(&dataset->lock);
    if (source && !source->file && !barn_dataset_check_options(dataset, input, source, err)) return NULL;
    if (source) return barn_source_ref(source);
    const char *url = member->url;
    source = barn_source_open_leniently(url, dataset->table, dataset->settings, err);
    if (!source || !barn_dataset_check_options(dataset, input, source, err)) {
        barn_source_close(source);
        return NULL;
    }
    barn_dataset_lend_columns(dataset, input, source);
    if (source->info.warning) note_warning(dataset, member, source->info.warning);
    if (barn_url_is_pipe(url)) {
        pthread_mutex_lock(&dataset->lock);
        if (!member->source) member->source = barn_source_ref(source);
        pthread_mutex_unlock(&dataset->lock);
    }
    return source;
}

static barn_source *open_joined(barn_dataset *dataset, size_t input, barn_disk_cache *disk, barn_error *err) {
    g_autoptr(barn_source) alone = open_alone(dataset, input, err);
    g_autoptr(barn_source) joined = alone ? barn_dataset_join(dataset, input, alone, disk, err) : NULL;
    const barn_member *member = joined ? barn_dataset_member(dataset, input) : NULL;
    if (!member || !member->unique) return g_steal_pointer(&joined);
    return barn_source_unique(joined, member->unique->box, member->unique_position, member->unique->how);
}

barn_source *barn_dataset_open(barn_dataset *dataset, size_t input, barn_error *err) {
    return open_joined(dataset, input, NULL, err);
}

barn_source *barn_dataset_open_to_read(barn_dataset *dataset, size_t input, barn_disk_cache *disk, barn_error *err) {
    barn_source *source = open_joined(dataset, input, disk, err);
    if (!source || barn_source_describe(source)->partitions >= 0) return source;
    barn_member *member = barn_dataset_member(dataset, input);
    pthread_mutex_lock(&dataset->lock);
    bool drained = member->drained;
    member->drained = member->source != NULL;
    pthread_mutex_unlock(&dataset->lock);
    if (!drained) return source;
    barn_source_close(source);
    barn_fail(err, BARN_ERROR_USAGE, "'%s' can be read only once, and this needs another pass; save it to a file first",
              member->url);
    return NULL;
}

void barn_dataset_note_used(barn_dataset *dataset, const barn_source *source, const size_t *columns, size_t count) {
    const barn_field *fields = barn_source_describe(source)->schema.fields;
    pthread_mutex_lock(&dataset->lock);
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_contains(dataset->used, fields[columns[i]].name))
            g_hash_table_add(dataset->used, (char *)barn_arena_text_or_null(&dataset->arena, fields[columns[i]].name));
    pthread_mutex_unlock(&dataset->lock);
}

const barn_sample *barn_dataset_copy_sample(barn_dataset *dataset, const barn_sample *sample) {
    barn_arena *arena = &dataset->arena;
    barn_sample *copy = barn_arena_copy(arena, sample, sizeof *sample);
    barn_constant *constants = barn_arena_new(arena, barn_constant, sample->constant_count + 1);
    for (size_t i = 0; i < sample->constant_count; i++) {
        constants[i] = sample->constants[i];
        constants[i].key = barn_arena_text_or_null(arena, constants[i].key);
        constants[i].text = barn_arena_text_or_null(arena, constants[i].text);
    }
    copy->name = barn_arena_text_or_null(arena, sample->name);
    copy->weight_column = barn_arena_text_or_null(arena, sample->weight_column);
    copy->constants = constants;
    return copy;
}

barn_dataset *barn_dataset_subset(const barn_dataset *dataset, const size_t *inputs, size_t count) {
    barn_dataset *subset = barn_dataset_new(dataset->table, dataset->settings);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    subset->local = dataset->local;
    subset->limit = dataset->limit;
    for (size_t i = 0; i < count; i++) {
        barn_member input = *barn_dataset_member(dataset, inputs[i]);
        input.warned = false;
        if (input.source) barn_source_ref(input.source);
        if (input.sample && !g_hash_table_contains(copies, input.sample))
            g_hash_table_insert(copies, (void *)input.sample, (void *)barn_dataset_copy_sample(subset, input.sample));
        input.sample = g_hash_table_lookup(copies, input.sample);
        barn_dataset_append(subset, input);
    }
    return subset;
}
