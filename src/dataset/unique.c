/* unique.c - see unique.h. */
#include "dataset/unique.h"
#include "dataset/described.h"
#include "result/described/description.h"
#include <xxhash.h>

/* As many as any reader of JSON keeps exact. */
static const uint64_t DIGEST_BITS = (UINT64_C(1) << 53) - 1;

static void clear_unique(void *memory) {
    barn_unique *unique = memory;
    g_free(unique->key);
    g_free(unique->how);
    g_free(unique->after);
    barn_dataset_free(unique->inputs);
    barn_repeats_box_unref(unique->box);
    pthread_mutex_destroy(&unique->search);
}

void barn_unique_unref(barn_unique *unique) { g_atomic_rc_box_release_full(unique, clear_unique); }

void barn_dataset_drop_unique(barn_dataset *dataset) {
    for (size_t i = 0; i < barn_dataset_size(dataset); i++)
        g_clear_pointer(&barn_dataset_member(dataset, i)->unique, barn_unique_unref);
}

void barn_dataset_make_unique(barn_dataset *dataset, size_t first, size_t end, const char *key) {
    g_autofree size_t *inputs = g_new(size_t, end - first + 1);
    g_autoptr(GChecksum) names = g_checksum_new(G_CHECKSUM_SHA256);
    uint64_t *after = g_new0(uint64_t, end - first + 1);
    for (size_t i = first; i < end; i++) {
        inputs[i - first] = i;
        g_autofree char *name = barn_dataset_name_for(dataset, i, "{file}");
        after[i - first + 1] = (after[i - first] + XXH3_64bits(name, strlen(name))) & DIGEST_BITS;
        g_autofree char *url = barn_url_absolute(barn_dataset_url(dataset, i));
        g_checksum_update(names, (const guchar *)url, (gssize)strlen(url) + 1);
    }
    barn_unique *unique = g_atomic_rc_box_new(barn_unique);
    *unique = (barn_unique){.key = g_strdup(key),
                            .how = g_strdup_printf("%s among %.16s", key, g_checksum_get_string(names)),
                            .after = after,
                            .inputs = barn_dataset_subset(dataset, inputs, end - first),
                            .box = barn_repeats_box_new(end - first)};
    pthread_mutex_init(&unique->search, NULL);
    barn_dataset_drop_unique(unique->inputs);
    for (size_t i = first; i < end; i++) {
        barn_member *member = barn_dataset_member(dataset, i);
        g_clear_pointer(&member->unique, barn_unique_unref);
        member->unique = g_atomic_rc_box_acquire(unique);
        member->unique_position = i - first;
        barn_dataset_member(unique->inputs, i - first)->head = (barn_head){0};
    }
    barn_unique_unref(unique);
    dataset->schema = NULL;
}

uint64_t barn_dataset_unique_after(const barn_dataset *dataset, size_t input) {
    const barn_member *member = barn_dataset_member(dataset, input);
    return member->unique ? member->unique->after[member->unique_position] : 0;
}

/* Observed samples are added up, so an event that is in two would count twice. But they may also be meant to overlap,
 * as streams from which the analysis takes different channels are. */
static bool check_one_observed(barn_dataset *dataset, barn_error *err) {
    const barn_sample *observed = NULL, *last = NULL;
    for (size_t i = 0; i < barn_dataset_size(dataset); i++) {
        const barn_sample *sample = barn_dataset_sample(dataset, i);
        if (!sample || sample == last) continue;
        last = sample;
        barn_sample_info info = barn_sample_info_of(sample);
        if (!barn_sample_is_observed(&info, sample->name)) continue;
        if (observed)
            return barn_fail(err, BARN_ERROR_USAGE,
                             "--unique would leave the events that the samples '%s' and '%s' share; list their files "
                             "in one sample, or give each its own 'unique:' in place of the option",
                             observed->name, sample->name);
        observed = sample;
    }
    return true;
}

bool barn_dataset_set_unique(barn_dataset *dataset, const char *key, barn_error *err) {
    if (!check_one_observed(dataset, err)) return false;
    bool any = false;
    for (size_t first = 0, end = 0, size = barn_dataset_size(dataset); first < size; first = end) {
        const barn_sample *sample = barn_dataset_sample(dataset, first);
        while (end < size && barn_dataset_sample(dataset, end) == sample) end++;
        if (sample && !sample->is_data) continue;
        const barn_unique *own = barn_dataset_member(dataset, first)->unique;
        if (sample && own && !g_str_equal(own->key, key))
            return barn_fail(err, BARN_ERROR_USAGE, "the sample '%s' has a key of its own, '%s'; leave out --unique",
                             sample->name, own->key);
        barn_dataset_make_unique(dataset, first, end, key);
        any = true;
    }
    return any || barn_fail(err, BARN_ERROR_USAGE, "--unique applies to data, and no sample has 'is_data: true'");
}
