/* archive.c - see archive.h. */
#include "result/archive.h"
#include "io/zip.h"
#include "result/json.h"
#include "result/sections.h"

#define FORMAT_NAME "barn-result-zip/"
#define FORMAT FORMAT_NAME "1"
#define OUTLINE "barn/outline"

static const char *const section_names[] = {"variations", "cuts", "regions", "summaries", "nominal", "varied"};

/* `number` is that of the section's histogram, if it has one. */
static char *member_name(barn_section section, size_t number) {
    const char *name = section_names[section.kind];
    return section.histogram ? g_strdup_printf("barn/%zu.%s", number, name) : g_strconcat("barn/", name, NULL);
}

static const barn_named *histograms_of(const barn_result *part) { return &part->nominal.lists[BARN_HISTOGRAMS]; }

/* In the order of the total, in which simulation comes first. */
static void list_histograms(const barn_result *result, barn_named *names) {
    for (int is_data = 0; is_data <= 1; is_data++)
        for (size_t i = 0; i < barn_part_count(result); i++) {
            const barn_result *part = barn_part_at(result, i);
            if (part->info.is_data != is_data) continue;
            BARN_EACH_NAMED(entry, *histograms_of(part)) barn_named_put(names, entry->name, NULL);
        }
}

static json_object *make_index(const barn_result *result, const barn_named *names) {
    json_object *index = json_object_new_object();
    json_put_text(index, "format", FORMAT);
    json_object *list = json_put_array(index, "histograms");
    BARN_EACH_NAMED(entry, *names) json_object_array_add(list, barn_json_text(entry->name));
    json_object *orders = json_put_object(index, "orders");
    BARN_EACH_NAMED(sample, result->samples) {
        const barn_named *own = histograms_of(sample->item);
        bool is_usual = own->count == names->count;
        for (size_t i = 0; is_usual && i < own->count; i++)
            is_usual = g_str_equal(own->entries[i].name, names->entries[i].name);
        if (is_usual) continue;
        json_object *order = json_put_array(orders, sample->name);
        BARN_EACH_NAMED(entry, *own)
        json_object_array_add(order, json_object_new_uint64(barn_named_index(names, entry->name)));
    }
    return index;
}

static bool add_taken_text(barn_zip_writer *zip, const char *name, char *text, bool deflates, barn_error *err) {
    bool ok = text && barn_zip_add(zip, name, text, strlen(text), deflates, err);
    g_free(text);
    return ok;
}

/* Exact sums are as good as random, so deflating them would only cost time. */
static bool add_section(barn_zip_writer *zip, const barn_result *result, barn_section section, size_t number,
                        barn_buffer *scratch, barn_error *err) {
    g_autofree char *name = member_name(section, number);
    return barn_section_write(result, section, scratch, err) &&
           barn_zip_add(zip, name, scratch->data, scratch->size, false, err);
}

static bool add_outputs(barn_zip_writer *zip, const barn_result *result, const barn_named *names, barn_error *err) {
    g_auto(barn_buffer) scratch = {0};
    for (barn_section_kind kind = BARN_SECTION_VARIATIONS; kind <= BARN_SECTION_SUMMARIES; kind++)
        if (!add_section(zip, result, (barn_section){kind, NULL}, 0, &scratch, err)) return false;
    for (size_t i = 0; i < names->count; i++)
        for (barn_section_kind kind = BARN_SECTION_NOMINAL; kind <= BARN_SECTION_VARIED; kind++)
            if (!add_section(zip, result, (barn_section){kind, names->entries[i].name}, i, &scratch, err)) return false;
    return true;
}

/* A name that would lead a program out of the folder that it unpacks to is escaped as in a URL. */
static char *uhi_member_name(const char *histogram) {
    bool escapes = *histogram == '/' || strstr(histogram, "../") || strpbrk(histogram, "\\%");
    g_autofree char *stem = escapes ? g_uri_escape_string(histogram, NULL, true) : g_utf8_make_valid(histogram, -1);
    return g_strconcat(stem, ".json", NULL);
}

static bool add_totals(barn_zip_writer *zip, const barn_result *result, barn_error *err) {
    g_autoptr(barn_result) total = result->samples.count ? barn_result_total(result, BARN_ALL_SAMPLES, err) : NULL;
    if (result->samples.count && !total) return false;
    BARN_EACH_NAMED(entry, *histograms_of(total ? total : result)) {
        g_autofree char *name = uhi_member_name(entry->name);
        if (!add_taken_text(zip, name, barn_histogram_to_json(entry->item, err), true, err)) return false;
    }
    return true;
}

static void keep_item(G_GNUC_UNUSED void *item) {}

bool barn_archive_write(const barn_result *result, FILE *file, bool for_other_programs, barn_error *err) {
    if (result->is_sample) { /* by itself it is saved scaled, as its JSON has it */
        g_autofree char *text = barn_result_to_json(result, err);
        g_autoptr(barn_result) scaled = text ? barn_result_from_json(text, strlen(text), err) : NULL;
        return scaled && barn_archive_write(scaled, file, for_other_programs, err);
    }
    g_autoptr(barn_zip_writer) zip = barn_zip_writer_new(file);
    barn_named names = {0};
    list_histograms(result, &names);
    bool ok =
        add_taken_text(zip, BARN_ARCHIVE_INDEX, barn_json_take_print(make_index(result, &names), err), false, err) &&
        add_taken_text(zip, OUTLINE, barn_result_print_outline(result, err), for_other_programs, err) &&
        add_outputs(zip, result, &names, err) && (!for_other_programs || add_totals(zip, result, err));
    barn_named_clear(&names, keep_item);
    if (ok) barn_zip_finish(zip);
    return ok;
}

bool barn_result_pack(const barn_result *result, barn_buffer *out, barn_error *err) {
    FILE *file = barn_buffer_open(out, err);
    return file && barn_buffer_close(file, barn_archive_write(result, file, false, err), err);
}

void *barn_result_to_bytes(const barn_result *result, size_t *size, barn_error *err) {
    g_auto(barn_buffer) bytes = {0};
    if (!barn_result_pack(result, &bytes, err)) return NULL;
    *size = bytes.size;
    return g_steal_pointer(&bytes.data);
}

struct barn_archive {
    barn_zip *zip;
    barn_buffer index_text, outline;
    json_object *index;
    json_object *histograms; /* in the index */
};

void barn_archive_close(barn_archive *archive) {
    if (!archive) return;
    barn_zip_close(archive->zip);
    barn_buffer_clear(&archive->index_text);
    barn_buffer_clear(&archive->outline);
    json_object_put(archive->index);
    g_free(archive);
}

bool barn_stream_is_archive(const barn_stream *stream) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    return size >= strlen(BARN_ZIP_SIGNATURE) && memcmp(head, BARN_ZIP_SIGNATURE, strlen(BARN_ZIP_SIGNATURE)) == 0;
}

static bool malformed_index(barn_error *err) { return barn_fail(err, BARN_ERROR_FORMAT, "the index is malformed"); }

static bool read_index(barn_archive *archive, barn_error *err) {
    barn_buffer *text = &archive->index_text;
    if (!barn_zip_has(archive->zip, BARN_ARCHIVE_INDEX))
        return barn_fail(err, BARN_ERROR_FORMAT, "this ZIP archive is not a result: it has no " BARN_ARCHIVE_INDEX);
    if (!barn_zip_read(archive->zip, BARN_ARCHIVE_INDEX, text, err) ||
        !(archive->index = barn_json_parse(text->data, text->size, err)) || !barn_buffer_append(text, "", 1, err))
        return false;
    const char *format = barn_json_optional_text(archive->index, "format");
    if (!format || !g_str_has_prefix(format, FORMAT_NAME)) return malformed_index(err);
    if (!g_str_equal(format, FORMAT))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the format is %.40s, which needs a later barn than this one (%s)", format, barn_version());
    if (!(archive->histograms = barn_json_member(archive->index, "histograms", json_type_array, err))) return false;
    for (size_t i = 0; i < json_object_array_length(archive->histograms); i++)
        if (!json_object_is_type(json_object_array_get_idx(archive->histograms, i), json_type_string))
            return malformed_index(err);
    return true;
}

barn_archive *barn_archive_open(barn_stream *stream, barn_error *err) {
    g_autoptr(barn_archive) archive = g_new0(barn_archive, 1);
    bool ok = (archive->zip = barn_zip_open(stream, err)) && read_index(archive, err) &&
              barn_zip_read(archive->zip, OUTLINE, &archive->outline, err);
    return ok ? g_steal_pointer(&archive) : NULL;
}

const char *barn_archive_index(const barn_archive *archive) { return archive->index_text.data; }

static const char *histogram_at(const barn_archive *archive, size_t number) {
    return json_object_get_string(json_object_array_get_idx(archive->histograms, number));
}

bool barn_result_is_chosen(const barn_result_choice *choice, const char *histogram) {
    for (const char *const *pattern = choice->histograms; pattern && *pattern; pattern++)
        if (g_str_equal(*pattern, histogram) || g_pattern_match_simple(*pattern, histogram)) return true;
    return !choice->histograms;
}

/* Puts the histograms of a sample into the order in which it booked them. */
static void restore_order(const barn_archive *archive, barn_named *own, json_object *order) {
    barn_named sorted = {0};
    for (size_t i = 0; i < json_object_array_length(order); i++) {
        const char *name = histogram_at(archive, json_object_get_uint64(json_object_array_get_idx(order, i)));
        if (name && barn_named_find(own, name)) barn_named_put(&sorted, name, NULL);
    }
    BARN_EACH_NAMED(entry, *own) barn_named_put(&sorted, entry->name, entry->item);
    barn_named_clear(own, keep_item);
    *own = sorted;
}

static bool read_section(const barn_archive *archive, barn_result *result, barn_section section, size_t number,
                         barn_buffer *scratch, barn_error *err) {
    g_autofree char *name = member_name(section, number);
    if (section.kind == BARN_SECTION_REGIONS && !barn_zip_has(archive->zip, name)) return true;
    return barn_zip_read(archive->zip, name, scratch, err) &&
           (barn_section_read(result, section, scratch, err) || barn_error_prefix(err, "'%s'", name));
}

static bool read_outputs(const barn_archive *archive, barn_result *result, const barn_result_choice *choice,
                         barn_error *err) {
    g_auto(barn_buffer) scratch = {0};
    barn_section_kind last = choice->without_cuts ? BARN_SECTION_VARIATIONS : BARN_SECTION_SUMMARIES;
    for (barn_section_kind kind = BARN_SECTION_VARIATIONS; kind <= last; kind++)
        if (!read_section(archive, result, (barn_section){kind, NULL}, 0, &scratch, err)) return false;
    last = choice->nominal_only ? BARN_SECTION_NOMINAL : BARN_SECTION_VARIED;
    const char *name;
    for (size_t i = 0; (name = histogram_at(archive, i)); i++)
        for (barn_section_kind kind = BARN_SECTION_NOMINAL; kind <= last && barn_result_is_chosen(choice, name); kind++)
            if (!read_section(archive, result, (barn_section){kind, name}, i, &scratch, err))
                return barn_error_prefix(err, "histogram '%s'", name);
    json_object *orders = barn_json_optional(archive->index, "orders", json_type_object);
    BARN_EACH_NAMED(sample, result->samples) {
        json_object *order = barn_json_optional(orders, sample->name, json_type_array);
        if (order) restore_order(archive, &((barn_result *)sample->item)->nominal.lists[BARN_HISTOGRAMS], order);
    }
    return true;
}

barn_result *barn_archive_read(const barn_archive *archive, const barn_result_choice *choice, barn_error *err) {
    g_autoptr(barn_result) result = barn_result_from_json(archive->outline.data, archive->outline.size, err);
    if (result && read_outputs(archive, result, choice, err)) return g_steal_pointer(&result);
    if (err && (err->code == BARN_ERROR_USAGE || err->code == BARN_ERROR_ANALYSIS))
        err->code = BARN_ERROR_FORMAT; /* the file is at fault, not the caller */
    return NULL;
}

barn_result *barn_result_unpack(const void *bytes, size_t size, barn_error *err) {
    g_autoptr(barn_stream) stream = barn_stream_from_memory("a result", bytes, size);
    if (!barn_stream_is_archive(stream)) return barn_result_from_json(bytes, size, err);
    g_autoptr(barn_archive) archive = barn_archive_open(stream, err);
    return archive ? barn_archive_read(archive, &(barn_result_choice){0}, err) : NULL;
}
