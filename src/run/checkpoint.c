/* checkpoint.c - makes sure that a saved harvest is of this very job, and tells what is in it. */
#include "run/checkpoint.h"
#include "format/identity.h"
#include "run/cache.h"
#include "run/job.h"
#include <barn/output.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

struct barn_checkpoint {
    const barn_dataset *dataset;
    char *path;
    char *job;          /* the hashes of the analysis and of the inputs, and the options that matter */
    barn_stretch *done; /* sorted */
    size_t done_count;
};

void barn_checkpoint_free(barn_checkpoint *checkpoint) {
    if (!checkpoint) return;
    g_free(checkpoint->path);
    g_free(checkpoint->job);
    g_free(checkpoint->done);
    g_free(checkpoint);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_checkpoint, barn_checkpoint_free)

static char *describe_job(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                          barn_error *err) {
    if (barn_ranks_size(options->ranks) > 1 && (dataset->local || dataset->cache)) {
        barn_fail(err, BARN_ERROR_USAGE, "events that ranks hold for themselves can have no checkpoint");
        return NULL;
    }
    g_autofree char *inputs = barn_dataset_pack(dataset, err);
    g_autofree char *hash = inputs ? barn_analysis_hash(analysis, err) : NULL;
    if (!hash) return NULL;
    return g_strdup_printf("%s %016" PRIx64 " %" PRIu64 "/%" PRIu64 ",%d", hash,
                           (uint64_t)XXH3_64bits(inputs, strlen(inputs)), options->share, options->shares,
                           options->skip_bad_files);
}

static bool check_job(const char *saved, const char *job, barn_error *err) {
    static const char *const parts[] = {"another analysis", "other inputs", "other options"};
    g_auto(GStrv) theirs = g_strsplit(saved, " ", G_N_ELEMENTS(parts));
    g_auto(GStrv) ours = g_strsplit(job, " ", G_N_ELEMENTS(parts));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (g_strcmp0(theirs[i], ours[i]) != 0)
            return barn_fail(err, BARN_ERROR_FAILED, "the checkpoint is of a run with %s; remove it to start afresh",
                             parts[i]);
    return true;
}

/* False unless the input is a local file. */
static bool stamp_file(const barn_checkpoint *checkpoint, size_t input, uint64_t *stamp) {
    const char *url = barn_dataset_url(checkpoint->dataset, input);
    struct stat status;
    if (!barn_url_is_local_path(url) || stat(url, &status) != 0) return false;
    const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    *stamp = XXH3_64bits(facts, sizeof facts);
    return true;
}

static bool refuse_changed(const barn_checkpoint *checkpoint, size_t input, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED,
                     "'%s' has changed since the checkpoint was saved; remove '%s' to start afresh",
                     barn_dataset_url(checkpoint->dataset, input), checkpoint->path);
}

static bool check_files(const barn_checkpoint *checkpoint, const GArray *ledger, barn_error *err) {
    for (guint i = 0; ledger && i < ledger->len; i++) {
        const barn_stretch *stretch = &g_array_index(ledger, barn_stretch, i);
        uint64_t stamp = 0;
        if (stretch->input >= barn_dataset_size(checkpoint->dataset))
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: the checkpoint is damaged", checkpoint->path);
        if (stamp_file(checkpoint, stretch->input, &stamp) && stamp != stretch->stamp)
            return refuse_changed(checkpoint, stretch->input, err);
    }
    return true;
}

/* A place that cannot be written should show now, and not at the first save. */
static bool load(const barn_checkpoint *checkpoint, barn_harvest *total, barn_error *err) {
    g_autoptr(barn_output) trial = barn_output_open(checkpoint->path, 0, err);
    if (!trial || !g_file_test(checkpoint->path, G_FILE_TEST_EXISTS)) return trial;
    if (!g_file_test(checkpoint->path, G_FILE_TEST_IS_REGULAR))
        return barn_fail(err, BARN_ERROR_USAGE, "the checkpoint '%s' must be a plain file", checkpoint->path);
    GError *error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(checkpoint->path, false, &error);
    if (!file) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    size_t size = g_mapped_file_get_length(file);
    if (size == 0) return true; /* as mktemp leaves it */
    g_autofree char *job = NULL;
    g_auto(barn_harvest) saved = {0};
    if (!barn_harvest_absorb(&saved, g_mapped_file_get_contents(file), size, &job, err) ||
        !check_job(job, checkpoint->job, err))
        return barn_error_prefix(err, "%s", checkpoint->path);
    barn_harvest_tidy(&saved);
    return check_files(checkpoint, saved.ledger, err) && barn_harvest_move(total, &saved, err);
}

barn_checkpoint *barn_checkpoint_open(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                                      barn_harvest *total, barn_error *err) {
    g_autoptr(barn_checkpoint) checkpoint = g_new0(barn_checkpoint, 1);
    checkpoint->dataset = dataset;
    checkpoint->path = g_strdup(options->checkpoint);
    checkpoint->job = describe_job(analysis, dataset, options, err);
    bool ok = checkpoint->job && (barn_ranks_rank(options->ranks) > 0 || load(checkpoint, total, err));
    if (!barn_ranks_agree(options->ranks, ok, err)) return NULL;
    size_t size = total->ledger ? total->ledger->len * sizeof(barn_stretch) : 0;
    checkpoint->done = barn_ranks_broadcast(options->ranks, 0, size ? total->ledger->data : NULL, &size);
    checkpoint->done_count = size / sizeof(barn_stretch);
    return g_steal_pointer(&checkpoint);
}

/* The last stretch of the input that starts at or before the partition, or NULL. */
static const barn_stretch *find(const barn_checkpoint *checkpoint, size_t input, uint64_t partition) {
    size_t low = 0, high = checkpoint->done_count;
    while (low < high) {
        const barn_stretch *middle = &checkpoint->done[(low + high) / 2];
        if (middle->input < input || (middle->input == input && middle->first <= partition))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low > 0 && checkpoint->done[low - 1].input == input ? &checkpoint->done[low - 1] : NULL;
}

bool barn_checkpoint_has(const barn_checkpoint *checkpoint, size_t input, uint64_t partition) {
    const barn_stretch *found = find(checkpoint, input, partition);
    if (!found || partition != BARN_ANY_PARTITION) return found && partition < found->end;
    return found->first == 0 && found->partitions >= 0 && found->end >= (uint64_t)found->partitions;
}

bool barn_checkpoint_stamp(const barn_checkpoint *checkpoint, size_t input, const barn_source *source, uint64_t *stamp,
                           barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    g_autofree char *identity = barn_identity_name(info->identity);
    if (!stamp_file(checkpoint, input, stamp)) *stamp = XXH3_64bits_withSeed(identity, strlen(identity), info->events);
    const barn_stretch *found = find(checkpoint, input, BARN_ANY_PARTITION);
    return !found || (found->stamp == *stamp && (info->partitions < 0 || found->partitions == info->partitions)) ||
           refuse_changed(checkpoint, input, err);
}

bool barn_checkpoint_pack(const barn_checkpoint *checkpoint, barn_harvest *total, barn_buffer *out, barn_error *err) {
    return barn_harvest_pack(total, checkpoint->job, out, err);
}

bool barn_checkpoint_save(const barn_checkpoint *checkpoint, const barn_buffer *packed, barn_error *err) {
    return barn_output_save(checkpoint->path, BARN_OUTPUT_DURABLE, packed->data, packed->size, err);
}

void barn_checkpoint_remove(const barn_checkpoint *checkpoint) { unlink(checkpoint->path); }
