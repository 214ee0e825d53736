/* file.c - results in files. */
#include "format/format.h"
#include "format/root/origin.h"
#include "format/root/write/write.h"
#include "io/rules.h"
#include "result/json.h"
#include "result/normalised.h"
#include "result/record.h"
#include <barn/output.h>

enum { READ_SIZE = 1 << 20 };

bool barn_result_save(const barn_result *result, const char *path, barn_error *err) {
    g_autoptr(barn_output) output = barn_output_open(path, 0, err);
    if (!output) return false;
    g_autofree char *name = g_ascii_strdown(path, barn_url_is_remote(path) ? (gssize)strcspn(path, "?#") : -1);
    FILE *file = barn_output_file(output);
    if (g_str_has_suffix(name, ".zip"))
        return barn_archive_write(result, file, true, err) && barn_output_commit(output, err);
    if (!barn_result_print(result, file, err)) return false;
    return ferror(file) ? barn_fail_errno(err, "cannot write '%s'", path) : barn_output_commit(output, err);
}

/* Where the JSON object starts, after any byte-order mark and blanks; or -1. */
static gssize find_json(const barn_stream *stream) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    size_t start = size >= 3 && memcmp(head, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (start < size && g_ascii_isspace(head[start])) start++;
    return start < size && head[start] == '{' ? (gssize)start : -1;
}

static bool read_text(barn_stream *stream, barn_buffer *text, barn_error *err) {
    /* A buffer that had to grow would hold a large file twice. */
    if (!barn_buffer_resize(text, (size_t)MAX(barn_stream_size(stream), 0) + READ_SIZE, 1, err)) return false;
    text->size = 0;
    for (size_t got = READ_SIZE; got == READ_SIZE; text->size -= READ_SIZE - got) {
        void *room = barn_buffer_extend(text, READ_SIZE, 1, err);
        if (!room || !barn_stream_read(stream, room, READ_SIZE, &got, NULL, err)) return false;
    }
    return true;
}

static bool has_match(const barn_result *result, const char *pattern) {
    barn_result_choice choice = {.histograms = (const char *[]){pattern, NULL}};
    BARN_EACH_NAMED(histogram, result->nominal.lists[BARN_HISTOGRAMS]) {
        if (barn_result_is_chosen(&choice, histogram->name)) return true;
    }
    BARN_EACH_NAMED(sample, result->samples) {
        if (has_match(sample->item, pattern)) return true;
    }
    return false;
}

/* Reads the archive, or if there is none the text. */
static barn_result *read_chosen(const barn_archive *archive, const char *text, size_t size,
                                const barn_result_choice *choice, barn_error *err) {
    g_autoptr(barn_result) result =
        archive ? barn_archive_read(archive, choice, err) : barn_result_part_from_json(text, size, choice, err);
    for (const char *const *pattern = choice->histograms; result && pattern && *pattern; pattern++)
        if (!has_match(result, *pattern))
            return read_chosen(archive, text, size, &(barn_result_choice){NULL, true, choice->without_cuts}, err);
    return g_steal_pointer(&result);
}

static barn_result *load_saved(barn_stream *stream, const barn_result_choice *choice, barn_error *err) {
    if (barn_stream_is_archive(stream)) {
        g_autoptr(barn_archive) archive = barn_archive_open(stream, err);
        return archive ? read_chosen(archive, NULL, 0, choice, err) : NULL;
    }
    size_t start = (size_t)find_json(stream);
    g_auto(barn_buffer) text = {0};
    if (!read_text(stream, &text, err)) return NULL;
    start = MIN(start, text.size);
    return read_chosen(NULL, (char *)text.data + start, text.size - start, choice, err);
}

/* Counts have variances that equal them, and no scale. */
static bool is_weighted(const barn_histogram *histogram) {
    size_t cells = barn_histogram_cells(histogram);
    g_auto(barn_buffer) numbers = {0};
    if (!barn_buffer_resize(&numbers, 2 * cells, sizeof(double), NULL)) return true;
    double *values = numbers.data, *variances = values + cells;
    barn_histogram_read(histogram, values, variances);
    return memcmp(values, variances, cells * sizeof *values) != 0;
}

static void note_unrecorded(barn_result *result, barn_root_container *container) {
    size_t size;
    const uint8_t *head = barn_stream_head(barn_root_container_stream(container), &size);
    if (!barn_root_is_own(head, size)) return;
    g_autoptr(json_object) record = json_object_new_object();
    const barn_histogram *histogram;
    for (size_t i = 0; (histogram = barn_result_histogram_at(result, NULL, i)); i++)
        if (is_weighted(histogram)) barn_record_put(record, "unrecorded", NULL, "weighted");
    barn_result_note(result, record);
}

/* A ROOT file of barn's own knows the inputs and the run that it was made from. */
static bool read_origin(barn_result *result, barn_root_container *container, barn_error *err) {
    g_autofree char *note = NULL;
    if (!barn_root_note_read(container, &note, err)) return false;
    g_autoptr(barn_result) origin = note ? barn_result_from_json(note, strlen(note), err) : NULL;
    if (!note) note_unrecorded(result, container);
    if (!origin) return !note;
    /* The histograms hold their labels themselves, and another program may have replaced them. */
    g_autoptr(json_object) noted = barn_record_of(origin), kept = json_object_new_object();
    json_object_object_foreach(noted, key, value) {
        if (!barn_record_name(key, "labels")) json_put(kept, key, json_object_get(value));
    }
    barn_result_note(result, kept);
    if (!barn_result_set_extra(origin, BARN_RECORD_KEY, NULL, err)) return false;
    barn_result_copy_origin(result, origin);
    return true;
}

/* Notes the labels that have not become categories, since a sum must not mix them up. */
static bool note_labels(json_object *record, barn_root_container *container, const barn_root_key *key,
                        const barn_histogram *histogram, barn_error *err) {
    g_autofree char *labels = NULL;
    if (!barn_root_labels_read(container, key, &labels, err)) return false;
    g_auto(GStrv) lines = g_strsplit(labels ? labels : "", "\n", -1);
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        size_t axis = (size_t)(**line - 'x');
        if (axis >= histogram->axis_count || !barn_axis_is_category(&histogram->axes[axis]))
            g_string_append_printf(kept, "%s%s", kept->len ? "\n" : "", *line);
    }
    if (kept->len) barn_record_put(record, "labels", key->path, kept->str);
    return true;
}

static bool read_normalised(barn_root_container *container, const barn_root_key *key, json_object *record,
                            barn_error *err) {
    g_autoptr(barn_histogram) counts = root_histogram_read_labelled(container, key, err);
    return counts && barn_normalised_read(counts, record, err);
}

static bool take_objects(barn_result *result, barn_root_container *container, barn_error *err) {
    size_t count = 0;
    const barn_root_key *keys = barn_root_keys(container, &count, err);
    g_autoptr(json_object) record = json_object_new_object();
    for (const barn_root_key *key = keys; key && key < keys + count; key++) {
        if (root_is_histogram(key->class_name) && g_str_equal(key->path, BARN_NORMALISED_NAME)) {
            if (!read_normalised(container, key, record, err)) return false;
        } else if (root_is_histogram(key->class_name) || root_is_graph(key->class_name)) {
            g_autoptr(barn_histogram) histogram = root_histogram_read_labelled(container, key, err);
            g_autofree char *name = g_utf8_make_valid(key->path, -1);
            if (!histogram || !note_labels(record, container, key, histogram, err) ||
                !barn_result_add_histogram(result, NULL, name, histogram, err))
                return false;
        } else if (!barn_root_key_is_folder(key) && !barn_result_left_out(result)) {
            g_autofree char *words = g_strdup_printf("the %s '%s'", key->class_name, key->path);
            barn_named_put(&result->extras, "left_out", barn_json_take_print(barn_json_text(words), NULL));
        }
    }
    if (!keys || !read_origin(result, container, err)) return false;
    barn_result_note(result, record);
    return true;
}

static bool take_listed(barn_result *result, barn_file *file, barn_error *err) {
    size_t count = 0;
    const barn_object *objects = barn_file_objects(file, &count, err);
    for (size_t i = 0; objects && i < count; i++) {
        if (objects[i].kind != BARN_OBJECT_HISTOGRAM) continue;
        g_autoptr(barn_histogram) histogram = barn_file_histogram(file, objects[i].path, err);
        g_autofree char *name = g_utf8_make_valid(objects[i].path, -1);
        if (!histogram || !barn_result_add_histogram(result, NULL, name, histogram, err)) return false;
    }
    return objects != NULL;
}

static barn_result *take_histograms(barn_stream *stream, const char *path, barn_error *err) {
    g_autoptr(barn_stream) again = barn_stream_ref(stream);
    g_autoptr(barn_file) file = barn_file_take_stream(stream, path, NULL, err);
    if (!file) return NULL;
    g_autoptr(barn_result) result = barn_result_new();
    if (g_str_equal(file->format, "ROOT")) {
        g_autoptr(barn_root_container) container = barn_root_container_open(g_steal_pointer(&again), err);
        if (!container || !take_objects(result, container, err)) return barn_file_blame(path, err), NULL;
    } else if (!take_listed(result, file, err)) {
        return NULL;
    }
    if (barn_result_histogram_at(result, NULL, 0)) return g_steal_pointer(&result);
    barn_fail(err, BARN_ERROR_FORMAT, "'%s' is not a saved result, and holds no histogram", path);
    return NULL;
}

static barn_stream *open_stream(const char *path, barn_error *err) {
    g_autoptr(barn_rules) rules = NULL;
    if (barn_is_logical(path) && !(rules = barn_rules_load(err))) return NULL;
    barn_stream *stream = rules ? barn_rules_open(rules, path, err) : barn_stream_open(path, err);
    return stream ? barn_stream_take_unwrapped(stream, err) : NULL;
}

static barn_result *load(barn_stream *stream, const char *path, const barn_result_choice *choice, barn_error *err) {
    if (!barn_stream_is_archive(stream) && find_json(stream) < 0)
        return take_histograms(barn_stream_ref(stream), path, err);
    barn_result *result = load_saved(stream, choice, err);
    if (!result) barn_error_prefix(err, "cannot read '%s'", path);
    return result;
}

barn_result *barn_result_load_part(const char *path, const barn_result_choice *choice, barn_error *err) {
    g_autoptr(barn_stream) stream = open_stream(path, err);
    return stream ? load(stream, path, choice, err) : NULL;
}

barn_result *barn_result_load(const char *path, barn_error *err) {
    return barn_result_load_part(path, &(barn_result_choice){0}, err);
}

bool barn_result_open(const char *path, barn_archive **archive, barn_result **result, barn_error *err) {
    g_autoptr(barn_stream) stream = open_stream(path, err);
    if (!stream) return false;
    if (!barn_stream_is_archive(stream)) return (*result = load(stream, path, &(barn_result_choice){0}, err)) != NULL;
    return (*archive = barn_archive_open(stream, err)) || barn_error_prefix(err, "cannot read '%s'", path);
}

/* For one who takes a single histogram. What is no ROOT file passes. */
static bool check_normalised(barn_stream *stream, const char *path, barn_error *err) {
    g_autoptr(barn_root_container) container = barn_root_container_open(barn_stream_ref(stream), &(barn_error){0});
    size_t count = 0;
    const barn_root_key *keys = container ? barn_root_keys(container, &count, &(barn_error){0}) : NULL;
    g_autoptr(json_object) record = json_object_new_object();
    for (size_t i = 0; keys && i < count; i++)
        if (g_str_equal(keys[i].path, BARN_NORMALISED_NAME) && !read_normalised(container, &keys[i], record, err))
            return barn_error_prefix(err, "cannot read '%s'", path);
    return true;
}

barn_histogram *barn_histogram_load(const char *path, const char *name, barn_error *err) {
    g_autoptr(barn_stream) stream = open_stream(path, NULL);
    if (!stream || (!barn_stream_is_archive(stream) && find_json(stream) < 0)) {
        g_autoptr(barn_file) file = barn_file_open(path, NULL, err);
        return file && (!stream || check_normalised(stream, path, err)) ? barn_file_histogram(file, name, err) : NULL;
    }
    g_autoptr(barn_result) result =
        load(stream, path, &(barn_result_choice){(const char *[]){name, NULL}, true, true}, err);
    g_autoptr(barn_result) total = result ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    const barn_histogram *found = total ? barn_result_histogram(total, NULL, name, err) : NULL;
    return found ? barn_histogram_copy(found, err) : NULL;
}
