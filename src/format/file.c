/* file.c - finds the format of a file, and the public functions of barn_file. */
#include "format/format.h"
#include "io/stream.h"
#include "source/identity.h"

#define X(name) extern const barn_format barn_format_##name;
#include "formats.inc"
#undef X

static const barn_format *const formats[] = {
#define X(name) &barn_format_##name,
#include "formats.inc"
#undef X
    NULL};

/* A dataset sees to these, whatever the format. */
static const barn_setting joining_settings[] = {
    {"friend", "[NAME=]INPUT", "More columns for the same events; {file} is each input's name; may be repeated"},
    {"friend-key", "COLUMNS", "Match the rows of friends by these columns, and not by position"},
    {"unique", "COLUMNS", "Of the events with one key, such as run,luminosityBlock,event, take the first"},
};

const barn_setting *barn_setting_at(size_t index) {
    if (index < G_N_ELEMENTS(joining_settings)) return &joining_settings[index];
    index -= G_N_ELEMENTS(joining_settings);
    for (const barn_format *const *format = formats; *format; format++)
        for (const barn_setting *setting = (*format)->settings; setting && setting->name; setting++)
            if (index-- == 0) return setting;
    return NULL;
}

const char *barn_setting_get(const char *const *settings, const char *name) {
    const char *value = NULL;
    for (; settings && settings[0]; settings += 2)
        if (strcmp(settings[0], name) == 0) value = settings[1];
    return value;
}

static bool check_setting(const char *name, barn_error *err) {
    barn_nearest nearest = {.wanted = name};
    const barn_setting *setting;
    for (size_t i = 0; (setting = barn_setting_at(i)); i++) {
        if (strcmp(setting->name, name) == 0) return true;
        barn_nearest_offer(&nearest, setting->name);
    }
    if (!nearest.best) return barn_fail(err, BARN_ERROR_USAGE, "no format has a setting '%s'", name);
    return barn_fail(err, BARN_ERROR_USAGE, "no format has a setting '%s'; did you mean '%s'?", name, nearest.best);
}

static const barn_format *format_by_ending(const char *url) {
    g_autofree char *name = g_ascii_strdown(url, barn_url_is_remote(url) ? (gssize)strcspn(url, "?#") : -1);
    for (const barn_format *const *format = formats; *format; format++)
        for (const char *const *ending = (*format)->endings; ending && *ending; ending++)
            if (g_str_has_suffix(name, *ending)) return *format;
    return NULL;
}

/* What people mistake for an event file, or NULL. */
static const char *recognise_stranger(const uint8_t *head, size_t size) {
    static const struct {
        const char *start, *what;
    } strangers[] = {
        {"version https://git-lfs", "a Git LFS pointer; fetch the data with 'git lfs pull'"},
        {"/annex/objects/", "a git-annex pointer; fetch the data with 'git annex get'"},
        {"<!DOCTYPE html", "a web page, perhaps an error or a log-in form in place of the download"},
        {"<html", "a web page, perhaps an error or a log-in form in place of the download"},
        {"<?xml", "an XML document"},
        {"%PDF-", "a PDF document"},
        {"PK\3\4", "a ZIP archive or a spreadsheet; unpack it, or save the sheet as CSV"},
        {"\x89PNG", "a PNG picture"},
        {"\x93NUMPY", "a NumPy array; load it in Python and pass it to barn.open"},
        {"HepMC::", "a HepMC file, which barn does not read; load it with pyhepmc and pass its arrays to barn.open"},
    };
    for (; size > 0 && g_ascii_isspace(*head); size--) head++;
    for (size_t i = 0; i < G_N_ELEMENTS(strangers); i++) {
        size_t length = strlen(strangers[i].start);
        if (size >= length && g_ascii_strncasecmp((const char *)head, strangers[i].start, length) == 0)
            return strangers[i].what;
    }
    return NULL;
}

static void refuse(const barn_format *named, const uint8_t *head, size_t size, barn_error *err) {
    const char *stranger = recognise_stranger(head, size);
    g_autoptr(GString) text = g_string_new(NULL);
    if (size == 0) {
        g_string_append(text, "the file is empty");
    } else if (stranger) {
        g_string_append_printf(text, "this is %s", stranger);
    } else {
        if (named) g_string_append_printf(text, "the name says %s, but the content is not, or is damaged", named->name);
        if (!named) g_string_append(text, "this is in no format that barn reads");
        g_string_append(text, "; it starts with the bytes");
        for (size_t i = 0; i < MIN(size, 8); i++) g_string_append_printf(text, " %02x", head[i]);
    }
    barn_fail(err, BARN_ERROR_FORMAT, "%s", text->str);
}

/* A sure match wins whatever the name. A weak one counts only if the name promises no other format. */
static const barn_format *choose_format(const barn_stream *stream, const char *url, barn_error *err) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    const barn_format *named = format_by_ending(url), *weak = NULL;
    for (const barn_format *const *format = formats; *format && size; format++) {
        barn_match match = (*format)->match ? (*format)->match(head, size) : BARN_MATCH_NO;
        if (match == BARN_MATCH_SURE) return *format;
        if (match == BARN_MATCH_WEAK && (named ? named == *format : !weak)) weak = *format;
    }
    if (weak && !recognise_stranger(head, size)) return weak;
    refuse(named, head, size, err);
    return NULL;
}

static barn_file *adopt(barn_file *file, const barn_format *format, const char *url) {
    if (file && !file->url) {
        file->format = format->name;
        file->url = g_strdup(url);
        file->refs = 1;
    }
    return file;
}

/* The OPTIONS of identity.h. The caller frees the text. */
static char *hash_options(const barn_format *format, const char *const *settings) {
    barn_marks marks = {0};
    for (const barn_setting *setting = format->settings; setting && setting->name; setting++) {
        const char *value = barn_setting_get(settings, setting->name);
        if (!value || g_strcmp0(setting->name, format->speed_setting) == 0) continue;
        barn_marks_add(&marks, setting->name, strlen(setting->name));
        barn_marks_add(&marks, value, strlen(value));
    }
    return marks.any ? g_strdup_printf("%016" PRIx64, marks.hash) : g_strdup("");
}

barn_file *barn_file_take_stream(barn_stream *stream, const char *url, const char *const *settings, barn_error *err) {
    g_autoptr(barn_stream) stored = barn_stream_ref(stream);
    stream = barn_stream_take_unwrapped(stream, err);
    const barn_format *format = stream ? choose_format(stream, url, err) : NULL;
    if (!format) barn_stream_close(stream);
    barn_file *file = format ? adopt(format->open(stream, settings, err), format, url) : NULL;
    if (!file) {
        barn_file_blame(url, err);
        return NULL;
    }
    file->stream = g_steal_pointer(&stored);
    file->options = hash_options(format, settings);
    return file;
}

static barn_file *open_named(const char *url, const char *const *settings, barn_error *err) {
    for (const barn_format *const *format = formats; *format; format++) {
        if (!(*format)->claims || !(*format)->claims(url)) continue;
        barn_file *file = adopt((*format)->open_name(url, settings, err), *format, url);
        if (!file) barn_file_blame(url, err);
        return file;
    }
    barn_stream *stream = barn_stream_open(url, err);
    return stream ? barn_file_take_stream(stream, url, settings, err) : NULL;
}

const char *barn_url_table_colon(const char *url) {
    const char *colon = strrchr(url, ':');
    if (!colon || !colon[1] || g_str_has_prefix(colon, "://") || g_file_test(url, G_FILE_TEST_EXISTS)) return NULL;
    g_autofree char *file = g_strndup(url, colon - url);
    return format_by_ending(file) || g_file_test(file, G_FILE_TEST_IS_REGULAR) ? colon : NULL;
}

barn_file *barn_file_open_leniently(const char *url, const char *const *settings, barn_error *err) {
    for (const char *const *setting = settings; setting && *setting; setting += 2)
        if (!check_setting(*setting, err)) return NULL;
    const char *colon = barn_url_table_colon(url);
    if (!colon) return open_named(url, settings, err);
    /* Only the server knows whether the colon belongs to the name. */
    barn_file *file = strstr(url, "://") ? open_named(url, settings, NULL) : NULL;
    if (file) return file;
    g_autofree char *name = g_strndup(url, colon - url);
    file = open_named(name, settings, err);
    if (file) file->table = g_strdup(colon + 1);
    return file;
}

static bool has_setting(const barn_format *format, const char *name) {
    for (const barn_setting *setting = format->settings; setting && setting->name; setting++)
        if (g_str_equal(setting->name, name)) return true;
    return false;
}

bool barn_file_heeds(const barn_file *file, const char *setting, barn_error *err) {
    const char *owner = NULL;
    for (const barn_format *const *format = formats; *format; format++) {
        if (!has_setting(*format, setting)) continue;
        owner = (*format)->name;
        if (g_str_equal(owner, file->format)) return true;
    }
    if (!owner || g_str_equal(setting, "event-key"))
        barn_fail(err, BARN_ERROR_USAGE, "--%s is for reading events, and not for the file as it is; leave it out",
                  setting);
    else
        barn_fail(err, BARN_ERROR_USAGE, "--%s is for %s files, and this one's format is %s; leave it out", setting,
                  owner, file->format);
    return barn_file_blame(file->url, err);
}

barn_file *barn_file_open(const char *url, const char *const *settings, barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open_leniently(url, settings, err);
    for (const char *const *setting = settings; file && setting && *setting; setting += 2)
        if (!barn_file_heeds(file, *setting, err)) return NULL;
    return g_steal_pointer(&file);
}

const char *barn_file_format(const barn_file *file) { return file->format; }

const barn_object *barn_file_objects(barn_file *file, size_t *count, barn_error *err) {
    const barn_object *objects = file->ops->objects(file, count, err);
    if (!objects) barn_file_blame(file->url, err);
    return objects;
}

barn_histogram *barn_file_histogram(barn_file *file, const char *path, barn_error *err) {
    if (!file->ops->histogram) barn_fail(err, BARN_ERROR_NOT_FOUND, "a %s file holds no histograms", file->format);
    barn_histogram *histogram = file->ops->histogram ? file->ops->histogram(file, path, err) : NULL;
    if (!histogram) barn_file_blame(file->url, err);
    return histogram;
}
