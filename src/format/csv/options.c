/* options.c - the settings that say how a CSV file is to be read. */
#include "format/csv/layout.h"
#include "format/format.h"

const barn_setting barn_csv_settings[] = {
    {"separator", "CHAR", "CSV: what parts the cells: a character, tab, or space for any run of blanks"},
    {"decimal", "CHAR", "CSV: the decimal mark, . or , (the other may then group thousands)"},
    {"quote", "CHAR", "CSV: what quotes a cell, or none (default: \")"},
    {"comment", "CHAR", "CSV: what begins a comment line, or none (default: #)"},
    {"header", "yes|no", "CSV: whether a line of column names comes first"},
    {"skip-lines", "N", "CSV: the number of lines above the table"},
    {"empty-rows", "keep|skip", "CSV: whether a row of nothing but separators is an event (default: skip)"},
    {"names", "A,B,...", "CSV: names for the columns, in place of the header's"},
    {"types", "NAME=TYPE,...", "CSV: types for columns: float, int, uint, bool or text"},
    {"missing", "A,B,...", "CSV: further markers of a missing value, such as '?,.,-999'"},
    {"encoding", "NAME", "CSV: the encoding, if it is not UTF-8, such as cp1252"},
    {"chunk-size", "BYTES", "CSV: how much a thread takes at once, such as 8M; results do not depend on it"},
    {0},
};

static bool misused(const char *name, const char *expected, const char *value, barn_error *err) {
    return barn_fail(err, BARN_ERROR_USAGE, "--%s takes %s, not '%s'", name, expected, value);
}

/* Leaves *out alone if the setting is not given. */
static bool parse_character(const char *const *settings, const char *name, const char *allowed, const char *expected,
                            char *out, barn_error *err) {
    static const struct {
        const char *word;
        char character;
    } words[] = {{"tab", '\t'},  {"\\t", '\t'},  {"space", ' '},    {"comma", ','},
                 {"point", '.'}, {"none", '\n'}, {"semicolon", ';'}};
    const char *value = barn_setting_get(settings, name);
    if (!value) return true;
    char character = strlen(value) == 1 ? value[0] : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(value, words[i].word) == 0) character = words[i].character;
    if (!character || !strchr(allowed, character)) return misused(name, expected, value, err);
    *out = character == '\n' ? 0 : character;
    return true;
}

static bool parse_header(csv_options *options, const char *value, barn_error *err) {
    if (!value) return true;
    if (!g_ascii_strcasecmp(value, "yes") || !g_ascii_strcasecmp(value, "true")) options->header = CSV_HEADER_YES;
    if (!g_ascii_strcasecmp(value, "no") || !g_ascii_strcasecmp(value, "false")) options->header = CSV_HEADER_NO;
    return options->header != CSV_HEADER_GUESS || misused("header", "yes or no", value, err);
}

static bool parse_empty_rows(csv_options *options, const char *value, barn_error *err) {
    if (!value) return true;
    if (!g_ascii_strcasecmp(value, "keep")) options->empty_rows = CSV_EMPTY_KEEP;
    return options->empty_rows == CSV_EMPTY_KEEP || !g_ascii_strcasecmp(value, "skip") ||
           misused("empty-rows", "keep or skip", value, err);
}

static bool parse_types(csv_options *options, const char *value, barn_error *err) {
    static const struct {
        const char *word;
        barn_type type;
    } words[] = {
        {"float", BARN_F64}, {"int", BARN_I64}, {"uint", BARN_U64}, {"bool", BARN_BOOL}, {"text", BARN_STRING}};
    options->types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) items = g_strsplit(value ? value : "", ",", -1);
    for (char **item = items; *item; item++) {
        char *equals = strrchr(*item, '=');
        const char *word = equals ? g_strstrip(equals + 1) : "";
        size_t i = 0;
        while (i < G_N_ELEMENTS(words) && strcmp(word, words[i].word) != 0 &&
               strcmp(word, barn_type_name(words[i].type)) != 0)
            i++;
        if (i == G_N_ELEMENTS(words)) return misused("types", "NAME=float, int, uint, bool or text", *item, err);
        *equals = '\0';
        g_hash_table_insert(options->types, g_strdup(g_strstrip(*item)), (void *)&words[i].type);
    }
    return true;
}

static bool parse_chunk_size(csv_options *options, const char *value, barn_error *err) {
    if (!value) return true;
    static const char prefixes[] = "kmg";
    char *unit;
    double bytes = g_ascii_strtod(value, &unit);
    const char *prefix = *unit ? strchr(prefixes, g_ascii_tolower(*unit)) : NULL;
    if (prefix) {
        bytes *= 1 << 10 * (prefix - prefixes + 1);
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (!(bytes >= 1) || (*unit && g_ascii_strcasecmp(unit, "b") != 0))
        return misused("chunk-size", "a number of bytes, such as 8M", value, err);
    options->chunk = (uint32_t)CLAMP(bytes / CSV_BLOCK, 1, 1 << 20);
    return true;
}

bool barn_csv_options_parse(csv_options *options, const char *const *settings, barn_error *err) {
    const char *skip = barn_setting_get(settings, "skip-lines"), *names = barn_setting_get(settings, "names");
    *options = (csv_options){.quote = '"',
                             .comment = '#',
                             .comment_given = barn_setting_get(settings, "comment") != NULL,
                             .skip_given = skip != NULL,
                             .names = names ? g_strsplit(names, ",", -1) : NULL,
                             .encoding = g_strdup(barn_setting_get(settings, "encoding"))};
    const char *missing = barn_setting_get(settings, "missing");
    if (missing) options->missing = g_strsplit(missing, ",", -1);
    for (char **marker = options->missing; marker && *marker; marker++) g_strstrip(*marker);
    if (skip && !g_ascii_string_to_unsigned(skip, 10, 0, UINT32_MAX, &options->skip_lines, NULL))
        return misused("skip-lines", "a number of lines", skip, err);
    return parse_character(settings, "separator", ",;|:~^&@=\t ", "one of , ; | : ~ ^ & @ = tab space",
                           &options->separator, err) &&
           parse_character(settings, "decimal", ".,", "'.' or ','", &options->decimal, err) &&
           parse_character(settings, "quote", "\"'`\n", "one of \" ' ` none", &options->quote, err) &&
           parse_character(settings, "comment", "#%!*/$\n", "one of # % ! * / $ none", &options->comment, err) &&
           parse_header(options, barn_setting_get(settings, "header"), err) &&
           parse_empty_rows(options, barn_setting_get(settings, "empty-rows"), err) &&
           parse_types(options, barn_setting_get(settings, "types"), err) &&
           parse_chunk_size(options, barn_setting_get(settings, "chunk-size"), err);
}

void barn_csv_options_clear(csv_options *options) {
    g_strfreev(options->names);
    g_strfreev(options->missing);
    g_free(options->encoding);
    if (options->types) g_hash_table_unref(options->types);
}
