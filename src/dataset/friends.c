/* friends.c - see friends.h.
 *
 *   the file's table --> friends of its rows --> rows grouped into events --> friends of the events */
#include "dataset/friends.h"
#include "base/paths.h"
#include "dataset/unique.h"
#include "format/format.h"
#include "source/disk_columns.h"
#include "source/friend.h"
#include "source/grouped.h"
#include "source/ledger.h"
#include "source/wrap.h"

static char *file_of(const char *url) {
    const char *colon = barn_url_table_colon(url);
    return g_strndup(url, colon ? (size_t)(colon - url) : strlen(url));
}

static const char *table_of(const barn_dataset *dataset, size_t input) {
    const char *colon = barn_url_table_colon(barn_dataset_url(dataset, input));
    return colon ? colon + 1 : dataset->table;
}

static void drop_ending(char *name) {
    char *dot = strrchr(name, '.');
    if (dot && dot > name) *dot = 0;
}

bool barn_is_name_for_each(const char *name) {
    return strstr(name, "{file}") || strstr(name, "{table}") || strstr(name, "{sample}");
}

char *barn_dataset_name_for(const barn_dataset *dataset, size_t input, const char *name) {
    g_autofree char *file = file_of(barn_dataset_url(dataset, input));
    if (strstr(file, "://")) file[strcspn(file, "?#")] = 0;
    g_autofree char *stem = g_path_get_basename(file);
    if (g_regex_match_simple("\\.(gz|bz2|xz|zst)$", stem, G_REGEX_CASELESS | G_REGEX_RAW, 0)) drop_ending(stem);
    drop_ending(stem);
    g_autofree char *table = g_strdelimit(g_strdup(table_of(dataset, input) ? table_of(dataset, input) : ""), "/", '_');
    const barn_sample *sample = barn_dataset_sample(dataset, input);
    g_autofree char *sample_name = g_strdelimit(g_strdup(sample ? sample->name : ""), "/", '_');
    GString *text = g_string_new(name);
    g_string_replace(text, "{sample}", sample_name, 0);
    g_string_replace(text, "{table}", table, 0);
    g_string_replace(text, "{file}", stem, 0);
    return g_string_free(text, false);
}

/* What the user asked for. */
typedef struct {
    barn_dataset *dataset;
    const char *name, *key, *directory;
    const char *files; /* empty for each input's own */
    const char *table; /* or NULL */
} wish;

/* In the friend's table, each part of the path that has a * is that part of the input's table. */
static char *choose_table(const wish *w, size_t input, barn_error *err) {
    const char *own = table_of(w->dataset, input);
    g_auto(GStrv) parts = g_strsplit(w->table, "/", -1);
    g_auto(GStrv) owns = g_strsplit(own ? own : "", "/", -1);
    for (guint i = 0; parts[i]; i++) {
        if (!barn_is_table_pattern(parts[i])) continue;
        if (i >= g_strv_length(owns) || !g_pattern_match_simple(parts[i], owns[i])) {
            barn_fail(err, BARN_ERROR_USAGE,
                      "in the friend's table '%s', '%s' must match that part of the table of '%s'", w->table, parts[i],
                      barn_dataset_url(w->dataset, input));
            return NULL;
        }
        g_free(parts[i]);
        parts[i] = g_strdup(owns[i]);
    }
    return g_strjoinv("/", parts);
}

static bool attach(const wish *w, size_t input, const char *file, barn_error *err) {
    g_autofree char *table = w->table ? choose_table(w, input, err) : NULL;
    if (w->table && !table) return false;
    g_autofree char *url = g_strjoin(":", file, table, NULL);
    barn_dataset_add_friend(w->dataset, input, (barn_friend){.url = url, .name = w->name, .key = w->key});
    return true;
}

static barn_dataset *expand(const char *input, const char *directory, barn_error *err) {
    g_autoptr(barn_dataset) files = barn_dataset_new(NULL, NULL);
    return barn_dataset_add_to_sample(files, input, directory, NULL, err) ? g_steal_pointer(&files) : NULL;
}

static bool attach_own(const wish *w, size_t input, barn_error *err) {
    g_autofree char *own = file_of(barn_dataset_url(w->dataset, input));
    if (!*w->files) return attach(w, input, own, err);
    g_autofree char *named = barn_dataset_name_for(w->dataset, input, w->files);
    g_autoptr(barn_dataset) found = expand(named, w->directory, err);
    if (found && barn_dataset_size(found) > 1)
        return barn_fail(err, BARN_ERROR_USAGE, "the friend '%s' must be one file for each input", named);
    return found && attach(w, input, barn_dataset_url(found, 0), err);
}

/* Several files stay a pattern or a list, since every input names them all. */
static bool attach_all(const wish *w, size_t first, const barn_dataset *found, barn_error *err) {
    bool is_list = *w->files == '@';
    const char *given = w->files + is_list;
    bool is_relative = barn_url_is_local_path(given) && !g_path_is_absolute(given) && *given != '~';
    g_autofree char *base = g_canonicalize_filename(w->directory ? w->directory : ".", NULL);
    g_autofree char *escaped = is_list ? g_strdup(base) : barn_glob_escape(base);
    g_autofree char *path = is_relative ? g_build_filename(escaped, given, NULL) : g_strdup(given);
    g_autofree char *all = g_strconcat(is_list ? "@" : "", path, NULL);
    for (size_t input = first; input < barn_dataset_size(w->dataset); input++)
        if (!attach(w, input, barn_dataset_size(found) == 1 ? barn_dataset_url(found, 0) : all, err)) return false;
    return true;
}

static bool starts_file(const barn_dataset *dataset, size_t input) {
    g_autofree char *own = file_of(barn_dataset_url(dataset, input));
    g_autofree char *before = file_of(barn_dataset_url(dataset, input - 1));
    return !g_str_equal(own, before);
}

/* The tables of one file share a friend's file, unless each has its own. */
static bool attach_in_turn(const wish *w, size_t first, const barn_dataset *found, barn_error *err) {
    size_t end = barn_dataset_size(w->dataset), count = barn_dataset_size(found), files = 1;
    for (size_t input = first + 1; input < end; input++) files += starts_file(w->dataset, input);
    bool one_each = count == end - first;
    if (!one_each && count != files)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "the friend '%s' is %zu file%s, and the inputs are %zu; give one for each, as in "
                         "'scores/{file}.root', or join by --friend-key",
                         w->files, count, count == 1 ? "" : "s", files);
    for (size_t input = first, next = 0; input < end; input++) {
        next += input > first && (one_each || starts_file(w->dataset, input));
        if (!attach(w, input, barn_dataset_url(found, next), err)) return false;
    }
    return true;
}

static size_t name_size(const char *text) {
    size_t size = 0;
    while (g_ascii_isalnum(text[size]) || text[size] == '_') size++;
    return g_ascii_isdigit(*text) ? 0 : size;
}

static bool check_name(const char *name, barn_error *err) {
    return !name || (*name && !name[name_size(name)]) ||
           barn_fail(err, BARN_ERROR_USAGE, "a friend's name has letters, digits and _, unlike '%s'", name);
}

bool barn_dataset_befriend_from(barn_dataset *dataset, size_t first, const char *name, const char *input,
                                const char *key, const char *directory, barn_error *err) {
    size_t size = name ? 0 : name_size(input);
    bool is_named = size > 0 && input[size] == '=' && !g_file_test(input, G_FILE_TEST_EXISTS);
    g_autofree char *spelt = is_named ? g_strndup(input, size) : g_strdup(name);
    if (is_named) input += size + 1;
    if (!*input) return barn_fail(err, BARN_ERROR_USAGE, "a friend is [NAME=]INPUT, and the input is missing");
    if (!check_name(spelt, err)) return false;
    const char *colon = *input == ':' ? input : barn_url_table_colon(input);
    g_autofree char *files = g_strndup(input, colon ? (size_t)(colon - input) : strlen(input));
    wish w = {dataset, spelt, key, directory, files, colon ? colon + 1 : NULL};
    if (!*files || barn_is_name_for_each(files)) {
        for (size_t i = first; i < barn_dataset_size(dataset); i++)
            if (!attach_own(&w, i, err)) return false;
        return true;
    }
    g_autoptr(barn_dataset) found = expand(files, directory, err);
    return found && (key ? attach_all : attach_in_turn)(&w, first, found, err);
}

bool barn_dataset_befriend(barn_dataset *dataset, const char *name, const char *input, const char *key,
                           barn_error *err) {
    return barn_dataset_befriend_from(dataset, 0, name, input, key, NULL, err);
}

bool barn_dataset_befriend_source(barn_dataset *dataset, const char *name, barn_source *source, const char *key,
                                  barn_error *err) {
    if (!check_name(name, err)) return false;
    if (!key && barn_dataset_size(dataset) != 1)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "data in memory is the friend of one input by position; give friend_key");
    for (size_t input = 0; input < barn_dataset_size(dataset); input++)
        barn_dataset_add_friend(dataset, input, (barn_friend){source->info.url, name, key, source});
    return true;
}

/* In a file with several tables, the friend's may be called as the input's is. */
static barn_source *open_table(const char *url, const char *own_table, barn_disk_cache *disk, barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open(url, NULL, err);
    if (!file) return NULL;
    g_autoptr(barn_source) source = barn_source_open(file, NULL, err);
    if (!source && !file->table && own_table && *own_table) source = barn_source_open(file, own_table, NULL);
    if (!source && !file->table) barn_error_prefix(err, "a friend's table is named as in FILE:TABLE");
    return source ? barn_source_through_disk(source, disk) : NULL;
}

static barn_lookup *open_lookup(const barn_friend *added, const char *own_table, barn_disk_cache *disk,
                                barn_error *err) {
    if (added->source) return barn_lookup_new(&added->source, 1, added->key, err);
    g_autoptr(barn_dataset) files = expand(added->url, NULL, err);
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)barn_source_close);
    for (size_t i = 0; files && i < barn_dataset_size(files); i++) {
        barn_source *source = open_table(barn_dataset_url(files, i), own_table, disk, err);
        if (!source) return NULL;
        g_ptr_array_add(sources, source);
    }
    return files ? barn_lookup_new((barn_source **)sources->pdata, sources->len, added->key, err) : NULL;
}

static bool has_friend(const barn_dataset *dataset, size_t input, const barn_friend *wanted) {
    const barn_member *member = input < barn_dataset_size(dataset) ? barn_dataset_member(dataset, input) : NULL;
    for (size_t i = 0; member && i < member->friend_count; i++)
        if (g_str_equal(member->friends[i].url, wanted->url)) return true;
    return false;
}

/* One that several inputs have is kept, so that it is read once. */
static barn_lookup *find_lookup(barn_dataset *dataset, size_t input, const barn_friend *added, const char *own_table,
                                barn_disk_cache *disk, barn_error *err) {
    if (!has_friend(dataset, input + 1, added) && !has_friend(dataset, input - 1, added))
        return open_lookup(added, own_table, disk, err);
    g_autofree char *place =
        g_strdup_printf("%p\n%s\n%s\n%s", (void *)added->source, added->url, added->key, own_table ? own_table : "");
    pthread_mutex_lock(&dataset->lock);
    barn_lookup *lookup = g_hash_table_lookup(dataset->lookups, place);
    if (!lookup && (lookup = open_lookup(added, own_table, disk, err)))
        g_hash_table_insert(dataset->lookups, g_steal_pointer(&place), lookup);
    if (lookup) barn_lookup_ref(lookup);
    pthread_mutex_unlock(&dataset->lock);
    return lookup;
}

void barn_dataset_forget_lookups(barn_dataset *dataset) {
    pthread_mutex_lock(&dataset->lock);
    g_hash_table_remove_all(dataset->lookups);
    pthread_mutex_unlock(&dataset->lock);
}

bool barn_dataset_groups_rows(const barn_dataset *dataset, const barn_source *alone) {
    return barn_setting_get(dataset->settings, BARN_EVENT_KEY) && !barn_source_heeds(alone, BARN_EVENT_KEY, NULL);
}

static bool is_within(const barn_source *rows, const char *key, const char *event_key) {
    barn_key_columns some, all;
    if (!barn_key_columns_find(rows, key, &some, NULL) || !barn_key_columns_find(rows, event_key, &all, NULL))
        return false;
    size_t found = 0;
    for (size_t i = 0; i < some.width; i++)
        for (size_t k = 0; k < all.width; k++) found += some.columns[i] == all.columns[k];
    return found >= some.width;
}

/* A friend by position has a row for each of the table's, unless it says otherwise or is shorter. */
static bool is_for_groups(barn_source *rows, barn_source *other) {
    const barn_ledger *ledger = barn_ledger_of(&other->info);
    if (ledger && ledger->aligned.is_aligned) return ledger->aligned.of_groups;
    g_auto(barn_buffer) own = {0};
    g_auto(barn_buffer) theirs = {0};
    return barn_source_find_starts(rows, &own, NULL) && barn_source_find_starts(other, &theirs, NULL) &&
           barn_starts_total(&theirs) < barn_starts_total(&own);
}

/* An aligned friend is blank where its run saw duplicates. Behind other inputs, some of these would stay. */
static bool check_duplicates(const barn_dataset *dataset, size_t input, const barn_source *other, barn_error *err) {
    const barn_ledger *ledger = barn_ledger_of(&other->info);
    if (!ledger || !ledger->aligned.after || !barn_dataset_member(dataset, input)->unique ||
        ledger->aligned.after == barn_dataset_unique_after(dataset, input))
        return true;
    return barn_fail(err, BARN_ERROR_USAGE,
                     "the friend '%s' has no values for duplicates, and other inputs came before '%s' when it was "
                     "written; list the inputs as then, or write it again, best without --unique",
                     other->info.url, barn_dataset_url(dataset, input));
}

/* `event_key` is NULL, or that of the groups that the rows of `events` will become. A friend of those is left out. */
static barn_source *add_friend(barn_dataset *dataset, size_t input, const barn_friend *added, barn_source *events,
                               const char *event_key, bool *left_out, barn_disk_cache *disk, barn_error *err) {
    if (added->key) {
        if ((*left_out = event_key && is_within(events, added->key, event_key))) return barn_source_ref(events);
        g_autoptr(barn_lookup) lookup = find_lookup(dataset, input, added, events->info.table, disk, err);
        return lookup ? barn_source_befriend_by_key(events, lookup, added->name, err) : NULL;
    }
    g_autoptr(barn_source) other =
        added->source ? barn_source_ref(added->source) : open_table(added->url, events->info.table, disk, err);
    if (!other || !check_duplicates(dataset, input, other, err)) return NULL;
    if ((*left_out = event_key && is_for_groups(events, other))) return barn_source_ref(events);
    return barn_source_befriend(events, other, added->name, err);
}

barn_source *barn_dataset_join(barn_dataset *dataset, size_t input, barn_source *alone, barn_disk_cache *disk,
                               barn_error *err) {
    const barn_member *member = barn_dataset_member(dataset, input);
    const char *event_key =
        barn_dataset_groups_rows(dataset, alone) ? barn_setting_get(dataset->settings, BARN_EVENT_KEY) : NULL;
    g_autofree bool *left_out = g_new0(bool, member->friend_count + 1);
    bool is_wrapped = member->friend_count || event_key || member->unique;
    barn_source *source = barn_source_through_disk(alone, is_wrapped ? disk : NULL);
    for (size_t i = 0; source && i < member->friend_count; i++) {
        g_autoptr(barn_source) rows = source;
        source = add_friend(dataset, input, &member->friends[i], rows, event_key, &left_out[i], disk, err);
    }
    if (source && event_key) {
        g_autoptr(barn_source) rows = source;
        source = barn_source_group(rows, event_key, err);
    }
    for (size_t i = 0; source && i < member->friend_count; i++) {
        if (!left_out[i]) continue;
        g_autoptr(barn_source) events = source;
        source = add_friend(dataset, input, &member->friends[i], events, NULL, &left_out[i], disk, err);
    }
    return source;
}
