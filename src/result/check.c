/* check.c - whether two results may be added. */
#include "result/record.h"
#include "result/state.h"

static bool has_histogram(const barn_result *result, const char *name) {
    return barn_named_find(&result->nominal.lists[BARN_HISTOGRAMS], name);
}

/* `a` and `b` are the records of one result and of `other`. */
static bool check_bins(json_object *a, json_object *b, const barn_result *other, barn_error *err) {
    json_object_object_foreach(a, key, value) {
        const char *profile = barn_record_name(key, "profile"), *labelled = barn_record_name(key, "labels");
        const char *theirs = barn_json_optional_text(b, key);
        if (profile && has_histogram(other, profile))
            return barn_fail(
                err, BARN_ERROR_UNSUPPORTED,
                "'%s' holds only the means of a profile, which do not add; merge the ROOT files that it came from",
                profile);
        if (labelled && has_histogram(other, labelled) && g_strcmp0(theirs, json_object_get_string(value)) != 0)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "the bins of '%s' have other labels, or the same in another order; merge such files "
                             "with ROOT's hadd",
                             labelled);
    }
    return true;
}

static bool check_ratios(const barn_result *a, const barn_result *b, barn_error *err) {
    BARN_EACH_NAMED(entry, a->nominal.lists[BARN_HISTOGRAMS]) {
        if (barn_histogram_storage(entry->item) == BARN_RATIOS && has_histogram(b, entry->name))
            return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                             "'%s' holds ratios, which do not add; merge the results before dividing", entry->name);
    }
    return true;
}

static bool has_flat(json_object *record, bool data) {
    json_object_object_foreach(record, key, value) {
        if (barn_record_name(key, "flat") && g_str_equal(json_object_get_string(value), "data") == data) return true;
    }
    return false;
}

static bool is_only(json_object *record, bool data) { return has_flat(record, data) && !has_flat(record, !data); }

static const char *common_histogram(const barn_result *a, const barn_result *b) {
    BARN_EACH_NAMED(entry, a->nominal.lists[BARN_HISTOGRAMS]) {
        if (has_histogram(b, entry->name)) return entry->name;
    }
    return NULL;
}

static bool may_be_scaled(json_object *record) {
    json_object_object_foreach(record, key, value) {
        if (barn_record_name(key, "flat") && g_str_equal(json_object_get_string(value), "scaled")) return true;
    }
    return barn_json_optional_text(record, "unrecorded") != NULL;
}

/* Without its sample, a histogram cannot be normalised anew. */
static bool check_flat(json_object *a, json_object *b, const char *common, barn_error *err) {
    json_object_object_foreach(a, key, value) {
        const char *sample = barn_record_name(key, "flat");
        if (sample && g_str_equal(json_object_get_string(value), "scaled") && barn_json_optional_text(b, key))
            return barn_fail(err, BARN_ERROR_FAILED,
                             "both hold sample '%s' scaled to its whole cross-section, which would count twice; merge "
                             "the whole results, as .json files",
                             sample);
    }
    json_object_iter entry;
    json_object_object_foreachC(a, entry) {
        const char *sample = barn_record_name(entry.key, "normalised");
        if (sample && barn_json_optional_text(b, entry.key))
            return barn_fail(err, BARN_ERROR_FAILED,
                             "both hold sample %s scaled to its whole cross-section; merge the whole results, as "
                             ".json files",
                             sample);
    }
    if (common && barn_json_optional_text(a, "unrecorded") && may_be_scaled(b))
        return barn_fail(err, BARN_ERROR_FAILED,
                         "'%s' may be scaled to a whole cross-section in both, and an earlier barn left no record of "
                         "it; merge the whole results, as .json files",
                         common);
    return !common || !is_only(a, true) || !has_flat(b, false) ||
           barn_fail(err, BARN_ERROR_FAILED,
                     "'%s' is data in one and simulation in the other; merge the whole results, as .json files",
                     common);
}

static bool extras_differ(const barn_result *a, const barn_result *b, const char *key) {
    const char *ours = barn_result_extra(a, key), *theirs = barn_result_extra(b, key);
    return ours && theirs && !g_str_equal(ours, theirs);
}

static bool check_runs(const barn_result *a, const barn_result *b, json_object *ours, json_object *theirs,
                       barn_error *err) {
    if (extras_differ(a, b, "model"))
        return barn_fail(err, BARN_ERROR_FAILED, "it has another target, --where or --weight");
    g_autofree char *difference = barn_record_difference(ours, theirs, false);
    if (difference) return barn_fail(err, BARN_ERROR_FAILED, "it was made with %s", difference);
    /* A result without a record has at most one hash, for the text, the seed and the files together. */
    bool recorded = barn_json_optional_text(ours, "text") && barn_json_optional_text(theirs, "text");
    return recorded || !extras_differ(a, b, "analysis") ||
           barn_fail(err, BARN_ERROR_FAILED, "it was made with another analysis");
}

/* Pipes and data in memory bring other events under the same name. */
static bool names_events(const char *url) {
    return strchr(url, '/') && !g_str_has_prefix(url, "/dev/") && !g_str_has_prefix(url, "/proc/");
}

const char *barn_result_left_out(const barn_result *result) { return barn_named_find(&result->extras, "left_out"); }

bool barn_result_check_merge(const barn_result *a, const barn_result *b, bool force, barn_error *err) {
    g_autoptr(json_object) ours = barn_record_of(a), theirs = barn_record_of(b);
    if (!check_bins(ours, theirs, b, err) || !check_bins(theirs, ours, a, err) || !check_ratios(a, b, err))
        return false;
    if (force) return true;
    const char *left_out = barn_result_left_out(barn_result_left_out(a) ? a : b);
    if (left_out)
        return barn_fail(err, BARN_ERROR_FAILED, "barn adds only histograms, and would leave out %s", left_out);
    const char *twice = barn_result_overlap_among(a, b, names_events);
    if (twice) return barn_fail(err, BARN_ERROR_FAILED, "the events of '%s' would count twice", twice);
    const char *common = common_histogram(a, b);
    return check_runs(a, b, ours, theirs, err) && check_flat(ours, theirs, common, err) &&
           check_flat(theirs, ours, common, err);
}

/* Inputs are in order of their URLs, so two of one name lie side by side. */
static bool check_inputs(const barn_result *result, barn_error *err) {
    const barn_input *last = barn_result_input_at(result, 0), *input;
    for (size_t i = 1; (input = barn_result_input_at(result, i)); i++, last = input)
        if (g_str_equal(last->url, input->url) && last->identity && input->identity)
            return barn_fail(err, BARN_ERROR_FAILED, "workers found different files under the name '%s'", input->url);
    BARN_EACH_NAMED(sample, result->samples) {
        if (!check_inputs(sample->item, err)) return false;
    }
    return true;
}

bool barn_result_merge_part(barn_result *total, const barn_result *part, barn_error *err) {
    g_autoptr(json_object) ours = barn_record_of(total), theirs = barn_record_of(part);
    g_autofree char *difference = barn_record_difference(ours, theirs, true);
    if (difference || !barn_json_optional_text(theirs, "build"))
        return barn_fail(err, BARN_ERROR_FAILED, "a worker has %s", difference ? difference : "another build of barn");
    return barn_result_merge(total, part, err) && check_inputs(total, err);
}
