/* file.c - results in files. */
#include "format/format.h"
#include "format/root/origin.h"
#include "format/root/write/write.h"
#include "io/rules.h"
#include "result/record.h"
#include "result/state.h"
#include <barn/output.h>

enum { READ_SIZE = 1 << 20 };

bool barn_result_save(const barn_result *result, const char *path, barn_error *err) {
    g_autofree char *text = barn_result_to_json(result, err);
    g_autoptr(barn_output) output = text ? barn_output_open(path, 0, err) : NULL;
    return output && barn_output_write(output, text, strlen(text), err) && barn_output_write(output, "\n", 1, err) &&
           barn_output_commit(output, err);
}

/* Where the JSON object starts, after any byte-order mark and blanks; or -1. */
static gssize find_json(const barn_stream *stream) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    size_t start = size >= 3 && memcmp(head, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    while (start < size && g_ascii_isspace(head[start])) start++;
    return start < size && head[start] == '{' ? (gssize)start : -1;
}

static barn_result *load_json(barn_stream *stream, size_t start, barn_error *err) {
    g_auto(barn_buffer) text = {0};
    for (size_t got = READ_SIZE; got == READ_SIZE && text.size < INT_MAX; text.size -= READ_SIZE - got) {
        void *room = barn_buffer_extend(&text, READ_SIZE, 1, err);
        if (!room || !barn_stream_read(stream, room, READ_SIZE, &got, NULL, err)) return NULL;
    }
    start = MIN(start, text.size);
    return barn_result_from_json((char *)text.data + start, text.size - start, err);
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

/* Notes what a sum of the histograms would get wrong, or lose. */
static bool note_objects(barn_result *result, barn_root_container *container, barn_error *err) {
    size_t count = 0;
    const barn_root_key *keys = barn_root_keys(container, &count, err);
    g_autoptr(json_object) record = json_object_new_object();
    for (const barn_root_key *key = keys; key && key < keys + count; key++) {
        g_autofree char *labels = NULL;
        if (root_histogram_axis_count(key->class_name)) {
            if (!barn_root_labels_read(container, key, &labels, err)) return false;
            if (labels) barn_record_put(record, "labels", key->path, labels);
            if (g_str_has_prefix(key->class_name, "TProfile")) barn_record_put(record, "profile", key->path, "means");
        } else if (!barn_root_key_is_folder(key) && !barn_result_left_out(result)) {
            g_autofree char *words = g_strdup_printf("the %s '%s'", key->class_name, key->path);
            barn_named_put(&result->extras, "left_out", barn_json_take_print(barn_json_text(words), NULL));
        }
    }
    barn_result_note(result, record);
    return keys != NULL;
}

static bool take_notes(barn_result *result, barn_stream *stream, barn_error *err) {
    g_autoptr(barn_root_container) container = barn_root_container_open(stream, err);
    return container && read_origin(result, container, err) && note_objects(result, container, err);
}

static barn_result *take_histograms(barn_stream *stream, const char *path, barn_error *err) {
    size_t count = 0;
    g_autoptr(barn_stream) again = barn_stream_ref(stream);
    g_autoptr(barn_file) file = barn_file_take_stream(stream, path, NULL, err);
    const barn_object *objects = file ? barn_file_objects(file, &count, err) : NULL;
    if (!objects) return NULL;
    g_autoptr(barn_result) result = barn_result_new();
    for (size_t i = 0; i < count; i++) {
        if (objects[i].kind != BARN_OBJECT_HISTOGRAM) continue;
        g_autoptr(barn_histogram) histogram = barn_file_histogram(file, objects[i].path, err);
        if (!histogram) return NULL;
        g_free(histogram->name);
        histogram->name = g_utf8_make_valid(objects[i].path, -1);
        if (!barn_result_take_histogram(result, NULL, g_steal_pointer(&histogram), err)) return NULL;
    }
    if (g_str_equal(file->format, "ROOT") && !take_notes(result, g_steal_pointer(&again), err))
        return barn_file_blame(path, err), NULL;
    if (barn_result_histogram_at(result, NULL, 0)) return g_steal_pointer(&result);
    barn_fail(err, BARN_ERROR_FORMAT, "'%s' is not a saved result, and holds no histogram", path);
    return NULL;
}

barn_result *barn_result_load(const char *path, barn_error *err) {
    g_autoptr(barn_rules) rules = NULL;
    if (barn_is_logical(path) && !(rules = barn_rules_load(err))) return NULL;
    g_autoptr(barn_stream) stream = rules ? barn_rules_open(rules, path, err) : barn_stream_open(path, err);
    if (stream) stream = barn_stream_take_unwrapped(stream, err);
    if (!stream) return NULL;
    gssize start = find_json(stream);
    if (start < 0) return take_histograms(g_steal_pointer(&stream), path, err);
    barn_result *result = load_json(stream, (size_t)start, err);
    if (!result) barn_error_prefix(err, "cannot read '%s'", path);
    return result;
}
