/* each_names.c - see each_names.h. */
#include "run/each_names.h"
#include "io/stream.h"
#include <barn/output.h>
#include <unistd.h>

bool barn_writes_each(const barn_write_options *write) {
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++)
        if (to->path && barn_is_name_for_each(to->path)) return true;
    return write->aligned;
}

bool barn_each_check_input(const barn_dataset *dataset, const barn_write_options *write, size_t input,
                           barn_error *err) {
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
        g_autofree char *path = to->path ? barn_dataset_name_for(dataset, input, to->path) : NULL;
        if (path && write->check_path && !write->check_path(write->context, path, err)) return false;
    }
    return true;
}

/* The folder is resolved, so that two spellings of it are one. */
static char *place_of(const char *path) {
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *whole = realpath(path, NULL), *resolved = realpath(folder, NULL);
    return whole ? g_strdup(whole) : g_build_filename(resolved ? resolved : folder, name, NULL);
}

/* `taken` has the URL of the input that each place so far is for. */
static bool take_place(GHashTable *taken, const char *path, const char *url, barn_error *err) {
    g_autofree char *place = place_of(path);
    const char *other = g_hash_table_lookup(taken, place);
    if (other)
        return barn_fail(err, BARN_ERROR_USAGE,
                         "'%s' and '%s' would both be written to '%s'; write them in separate runs, or tell them "
                         "apart by {sample}, {file} or {table}",
                         other, url, path);
    g_hash_table_insert(taken, g_steal_pointer(&place), (char *)url);
    g_autoptr(barn_output) trial = barn_output_open(path, 0, err);
    return trial != NULL;
}

bool barn_each_check_names(const barn_dataset *dataset, const barn_write_options *write, barn_error *err) {
    const barn_destination *first = write->destinations, *end = first + write->count;
    for (const barn_destination *to = first; to < end; to++)
        if (barn_dataset_size(dataset) > 1 && !(to->path && barn_is_name_for_each(to->path)))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "each input gets a file of its own, so every output of rows needs {file} in its name, as "
                             "in 'out/{file}.root'");
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t input = 0; input < barn_dataset_size(dataset); input++) {
        if (!barn_each_check_input(dataset, write, input, err)) return false;
        for (const barn_destination *to = first; to < end; to++) {
            g_autofree char *path = to->path ? barn_dataset_name_for(dataset, input, to->path) : NULL;
            if (path && !take_place(taken, path, barn_dataset_url(dataset, input), err)) return false;
        }
    }
    return true;
}

/* Rank 0 leaves an empty file beside `path` for a moment, and the others look for it. */
static bool all_see_folder(const char *path, barn_ranks *ranks) {
    g_autofree char *own_token = g_uuid_string_random();
    size_t size = strlen(own_token);
    g_autofree char *token = barn_ranks_broadcast(ranks, 0, own_token, &size), *folder = g_path_get_dirname(path);
    g_autofree char *probe = g_strdup_printf("%s/.barn-%s", folder, token);
    bool leads = barn_ranks_rank(ranks) == 0;
    barn_error ignored;
    bool seen = barn_ranks_agree(ranks, !leads || barn_output_save(probe, 0, "", 0, &ignored), &ignored) &&
                barn_ranks_agree(ranks, access(probe, F_OK) == 0, &ignored);
    if (leads) unlink(probe);
    return seen;
}

bool barn_each_is_shared(const barn_dataset *dataset, const barn_write_options *write, barn_ranks *ranks) {
    for (const barn_destination *to = write->destinations; to < write->destinations + write->count; to++) {
        g_autofree char *path = to->path ? barn_dataset_name_for(dataset, 0, to->path) : NULL;
        if (!path || (!barn_url_is_remote(path) && !all_see_folder(path, ranks))) return false;
    }
    return true;
}
