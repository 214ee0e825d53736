/* checkpoint.c - makes sure that a saved partial result is of this very run, and tells what is in it.
 *
 * Its JOB line is a hash of the list of inputs, and the options that matter. The saved result has the record of all
 * else that the run is made from. Version 1 has no such record, and a hash of the analysis at the start of the line. */
#include "run/checkpoint.h"
#include "lang/files.h"
#include "result/record.h"
#include "run/identity.h"
#include "run/threads/traversal.h"
#include "source/identity.h"
#include "source/memory_cache.h"
#include <barn/output.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define FIRST_VERSION "barn-checkpoint/1 "

struct barn_checkpoint {
    barn_analysis *analysis;
    barn_dataset *dataset;
    barn_ranks *ranks;
    char *path;
    char *description;
    barn_stretch *done; /* sorted */
    size_t done_count;
};

void barn_checkpoint_free(barn_checkpoint *checkpoint) {
    if (!checkpoint) return;
    g_free(checkpoint->path);
    g_free(checkpoint->description);
    g_free(checkpoint->done);
    g_free(checkpoint);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_checkpoint, barn_checkpoint_free)

static char *describe_run(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    if (barn_ranks_size(options->ranks) > 1 && (dataset->local || dataset->cache)) {
        barn_fail(err, BARN_ERROR_USAGE, "events that ranks hold for themselves can have no checkpoint");
        return NULL;
    }
    g_autofree char *inputs = barn_dataset_pack(dataset, err);
    if (!inputs) return NULL;
    return g_strdup_printf("%016" PRIx64 " %" PRIu64 "/%" PRIu64 ",%d", (uint64_t)XXH3_64bits(inputs, strlen(inputs)),
                           options->share, options->shares, options->skip_bad_files);
}

static bool refuse_run(const char *difference, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED, "the checkpoint is of a run with %s; remove it to start afresh",
                     difference);
}

static bool check_description(const char *saved, const char *description, barn_error *err) {
    if (strncmp(saved, description, strcspn(description, " ") + 1) != 0) return refuse_run("other inputs", err);
    return g_str_equal(saved, description) || refuse_run("other options", err);
}

static bool compare_records(const barn_checkpoint *checkpoint, json_object *saved, barn_error *err) {
    g_autoptr(json_object) ours = barn_run_record(checkpoint->analysis, checkpoint->dataset);
    g_autofree char *difference = barn_record_difference(ours, saved, true);
    return !difference || refuse_run(difference, err);
}

/* Once the texts are known to agree, the files that the earlier run opened become this one's. So they are compared even
 * if only finished inputs need them, and cannot change unseen before a plan is compiled. */
static bool check_record(const barn_checkpoint *checkpoint, const barn_result *result, barn_error *err) {
    g_autoptr(json_object) saved = result ? barn_record_of(result) : NULL;
    if (!barn_json_optional_text(saved, "text")) return barn_fail(err, BARN_ERROR_FORMAT, "the checkpoint is damaged");
    if (!compare_records(checkpoint, saved, err)) return false;
    json_object_iter entry;
    json_object_object_foreachC(saved, entry) {
        const char *name = barn_record_name(entry.key, "file");
        if (name && !barn_analysis_open_file(checkpoint->analysis, name, err))
            return barn_error_prefix(err, "a file that its run opened");
    }
    return compare_records(checkpoint, saved, err);
}

static bool check_first_version(const barn_checkpoint *checkpoint, const char *description,
                                const barn_run_options *options, barn_error *err) {
    bool vouches = false;
    barn_find_analysis_files(checkpoint->analysis, checkpoint->dataset, options);
    g_autofree char *hash = barn_analysis_first_hash(checkpoint->analysis, &vouches, err);
    if (!hash) return false;
    if (!g_str_has_prefix(description, hash) || description[strlen(hash)] != ' ')
        return refuse_run("another analysis", err);
    if (!vouches) return refuse_run("a function or a file that an earlier barn kept no record of", err);
    return check_description(description + strlen(hash) + 1, checkpoint->description, err);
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

static uint64_t first_version_stamp(const barn_checkpoint *checkpoint, size_t input, const barn_source_info *info) {
    g_autofree char *name = barn_identity_name(info->identity);
    uint64_t stamp = 0;
    return stamp_file(checkpoint, input, &stamp) ? stamp : XXH3_64bits_withSeed(name, strlen(name), info->events);
}

static uint64_t stamp_of(const barn_checkpoint *checkpoint, size_t input, const barn_source_info *info) {
    g_autofree char *identity = barn_identity_exact(info);
    uint64_t seed = first_version_stamp(checkpoint, input, info);
    return identity ? XXH3_64bits_withSeed(identity, strlen(identity), seed) : seed;
}

/* A look at each input that the earlier run has read, which this one might not open again. */
typedef struct {
    const barn_checkpoint *checkpoint;
    bool first_version;
    uint64_t *stamps; /* by input: as saved, and then as of this version */
    bool *read, *seen;
} review;

static bool is_to_review(void *context, size_t input, G_GNUC_UNUSED uint64_t partition) {
    return ((review *)context)->read[input];
}

static bool review_input(void *context, barn_traversal_input *input, barn_error *err) {
    review *r = context;
    const barn_source_info *info = barn_source_describe(input->source);
    uint64_t stamp = stamp_of(r->checkpoint, input->index, info);
    if (r->stamps[input->index] != (r->first_version ? first_version_stamp(r->checkpoint, input->index, info) : stamp))
        return refuse_changed(r->checkpoint, input->index, err);
    r->stamps[input->index] = stamp;
    r->seen[input->index] = true;
    return true;
}

static bool is_special_file(const char *url) {
    return barn_url_is_local_path(url) && g_file_test(url, G_FILE_TEST_EXISTS) &&
           !g_file_test(url, G_FILE_TEST_IS_REGULAR);
}

/* An input that has gone since it was read does no harm: its events are in the checkpoint. */
static bool check_files(const barn_checkpoint *checkpoint, GArray *ledger, bool first_version,
                        const barn_run_options *given, barn_error *err) {
    size_t inputs = barn_dataset_size(checkpoint->dataset);
    if (!ledger) return true;
    g_autofree uint64_t *stamps = g_new0(uint64_t, inputs);
    g_autofree bool *read = g_new0(bool, inputs), *seen = g_new0(bool, inputs);
    barn_stretch *stretches = &g_array_index(ledger, barn_stretch, 0);
    for (const barn_stretch *s = stretches; s < stretches + ledger->len; s++) {
        if (s->input >= inputs)
            return barn_fail(err, BARN_ERROR_FORMAT, "%s: the checkpoint is damaged", checkpoint->path);
        stamps[s->input] = s->stamp;
        read[s->input] = !is_special_file(barn_dataset_url(checkpoint->dataset, s->input));
    }
    static const barn_traversal_ops ops = {.open = review_input, .wants = is_to_review};
    barn_run_options options = {.threads = given->threads, .shares = 1, .skip_bad_files = true};
    review r = {checkpoint, first_version, stamps, read, seen};
    if (!barn_traversal_run(checkpoint->dataset, &options, BARN_TRAVERSAL_DYNAMIC, &ops, &r, err)) return false;
    for (barn_stretch *s = stretches; s < stretches + ledger->len; s++) {
        uint64_t stamp = 0;
        s->stamp = stamps[s->input];
        if (!seen[s->input] && stamp_file(checkpoint, s->input, &stamp) && stamp != s->stamp)
            return refuse_changed(checkpoint, s->input, err);
    }
    return true;
}

/* A place that cannot be written should show now, and not at the first save. */
static bool load(const barn_checkpoint *checkpoint, const barn_run_options *options, barn_partial *total,
                 barn_error *err) {
    g_autoptr(barn_output) trial = barn_output_open(checkpoint->path, 0, err);
    if (!trial || !g_file_test(checkpoint->path, G_FILE_TEST_EXISTS)) return trial;
    if (!g_file_test(checkpoint->path, G_FILE_TEST_IS_REGULAR))
        return barn_fail(err, BARN_ERROR_USAGE, "the checkpoint '%s' must be a plain file", checkpoint->path);
    GError *error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(checkpoint->path, false, &error);
    if (!file) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    size_t size = g_mapped_file_get_length(file);
    if (size == 0) return true; /* as mktemp leaves it */
    g_autofree char *description = NULL;
    g_auto(barn_partial) saved = {0};
    const char *text = g_mapped_file_get_contents(file);
    if (!barn_partial_absorb(&saved, text, size, &description, err))
        return barn_error_prefix(err, "%s", checkpoint->path);
    bool first_version = strncmp(text, FIRST_VERSION, strlen(FIRST_VERSION)) == 0;
    bool same = first_version ? check_first_version(checkpoint, description, options, err)
                              : check_description(description, checkpoint->description, err) &&
                                    check_record(checkpoint, saved.result, err);
    if (!same) return barn_error_prefix(err, "%s", checkpoint->path);
    if (saved.result) barn_result_forget_skipped(saved.result);
    barn_partial_tidy(&saved);
    return check_files(checkpoint, saved.ledger, first_version, options, err) && barn_partial_move(total, &saved, err);
}

barn_checkpoint *barn_checkpoint_open(barn_analysis *analysis, barn_dataset *dataset, const barn_run_options *options,
                                      barn_partial *total, barn_error *err) {
    g_autoptr(barn_checkpoint) checkpoint = g_new0(barn_checkpoint, 1);
    *checkpoint = (barn_checkpoint){.analysis = analysis, .dataset = dataset, .ranks = options->ranks};
    checkpoint->path = g_strdup(options->checkpoint);
    checkpoint->description = describe_run(dataset, options, err);
    bool ok = checkpoint->description && (barn_ranks_rank(options->ranks) > 0 || load(checkpoint, options, total, err));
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
    *stamp = stamp_of(checkpoint, input, info);
    const barn_stretch *found = find(checkpoint, input, BARN_ANY_PARTITION);
    return !found || (found->stamp == *stamp && (info->partitions < 0 || found->partitions == info->partitions)) ||
           refuse_changed(checkpoint, input, err);
}

bool barn_checkpoint_pack(const barn_checkpoint *checkpoint, barn_partial *total, barn_buffer *out, barn_error *err) {
    barn_run_note(checkpoint->analysis, checkpoint->dataset, checkpoint->ranks, &total->result);
    return barn_partial_pack(total, checkpoint->description, out, err);
}

bool barn_checkpoint_save(const barn_checkpoint *checkpoint, const barn_buffer *packed, barn_error *err) {
    return barn_output_save(checkpoint->path, BARN_OUTPUT_DURABLE, packed->data, packed->size, err);
}

void barn_checkpoint_remove(const barn_checkpoint *checkpoint) { unlink(checkpoint->path); }
