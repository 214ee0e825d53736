/* message.c - parses messages, and checks them against tables of fields. */
#include "grid/message.h"
#include <math.h>
#include <sys/random.h>

enum { MAX_NESTING = 16, MAX_WORD = 64, MAX_LINE = 4096 };
static const double MAX_QUANTITY = 1e12;

json_object *barn_grid_parse(const char *text, size_t size, barn_error *err) {
    if (size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3)) text += 3, size -= 3;
    if (size > INT32_MAX || !g_utf8_validate_len(text, size, NULL)) {
        barn_fail(err, BARN_ERROR_FORMAT, "not JSON: the text is not UTF-8");
        return NULL;
    }
    json_tokener *tokener = json_tokener_new_ex(MAX_NESTING);
    size_t end;
    json_object *value = barn_json_parse_strictly(tokener, text, size, &end);
    if (!value) {
        enum json_tokener_error problem = json_tokener_get_error(tokener);
        size_t line = 1;
        for (size_t i = 0; i < MIN(size, end); i++) line += text[i] == '\n';
        barn_fail(err, BARN_ERROR_FORMAT, "not JSON: %s in line %zu",
                  problem > json_tokener_continue ? json_tokener_error_desc(problem) : "it ends early", line);
    }
    json_tokener_free(tokener);
    return value;
}

json_object *barn_grid_read_json(const char *path, barn_error *err) {
    g_autofree char *text = NULL;
    size_t size;
    GError *error = NULL;
    if (!g_file_get_contents(path, &text, &size, &error)) {
        barn_fail_take_gerror(err, BARN_ERROR_NOT_FOUND, error);
        return NULL;
    }
    json_object *value = barn_grid_parse(text, size, err);
    if (!value) barn_error_prefix(err, "%s", path);
    return value;
}

bool barn_grid_path_stays_inside(const char *path) {
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    return *path && *path != '/' && !g_strv_contains((const char *const *)parts, "..");
}

char *barn_grid_word(const char *text) {
    char *word =
        g_strcanon(g_strndup(*text ? text : "x", MAX_WORD), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    if (!g_ascii_isalnum(*word)) *word = 'x';
    return word;
}

char *barn_grid_expand(const char *text, int64_t index) {
    g_autofree char *number = g_strdup_printf("%" PRId64, index);
    g_auto(GStrv) parts = g_strsplit(text, "{index}", -1);
    return g_strjoinv(number, parts);
}

void barn_grid_expand_all(json_object *value, int64_t index) {
    for (size_t i = 0; i < json_length(value); i++) barn_grid_expand_all(json_at(value, i), index);
    if (json_object_is_type(value, json_type_object)) {
        json_object_iter each;
        json_object_object_foreachC(value, each) barn_grid_expand_all(each.val, index);
    } else if (json_object_is_type(value, json_type_string) && strstr(json_object_get_string(value), "{index}")) {
        g_autofree char *text = barn_grid_expand(json_object_get_string(value), index);
        json_object_set_string(value, text);
    }
}

char *barn_grid_secret(void) {
    uint8_t bytes[32];
    if (getentropy(bytes, sizeof bytes) != 0) g_error("the system gives no random numbers");
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, sizeof bytes);
}

#define wanted(err, ...) barn_fail(err, BARN_ERROR_USAGE, "must be " __VA_ARGS__)

static bool made_of(const char *text, const char *others) {
    for (; *text; text++)
        if (!g_ascii_isalnum(*text) && !strchr(others, *text)) return false;
    return true;
}

static bool is_line(const char *text) {
    for (const char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c)) return false;
    return strlen(text) <= MAX_LINE;
}

static bool is_choice(const char *text, const char *choices) {
    g_auto(GStrv) words = g_strsplit(choices, " ", -1);
    return g_strv_contains((const char *const *)words, text);
}

static bool check_text(json_object *value, const grid_field *field, barn_error *err) {
    if (!json_object_is_type(value, json_type_string)) return wanted(err, "a text");
    const char *text = json_object_get_string(value);
    size_t size = json_object_get_string_len(value), most = field->most ? (size_t)field->most : GRID_MAX_TEXT;
    if (size > most) return wanted(err, "at most %zu bytes long", most);
    if (!g_utf8_validate_len(text, size, NULL)) return wanted(err, "UTF-8 without a zero byte");
    g_autofree char *numbered = field->indexed ? barn_grid_expand(text, 0) : NULL;
    const char *word = numbered ? numbered : text;
    switch (field->kind) {
    case GRID_WORD:
        return (g_ascii_isalnum(*word) && made_of(word, "._-") && size <= MAX_WORD) ||
               wanted(err, "up to %d letters, digits and '._-', not '%.80s'", MAX_WORD, text);
    case GRID_LINE: return is_line(text) || wanted(err, "one line of at most %d bytes", MAX_LINE);
    case GRID_CHOICE: return is_choice(text, field->choices) || wanted(err, "one of: %s", field->choices);
    case GRID_PATH:
        return (is_line(text) && barn_grid_path_stays_inside(text)) ||
               wanted(err, "a path inside the job's directory, not '%.80s'", text);
    case GRID_LOGICAL:
        return (size <= 1024 && is_line(text) && g_str_has_prefix(text, "/store/") &&
                barn_grid_path_stays_inside(text + strlen("/store/"))) ||
               wanted(err, "a name under /store/ of at most 1024 bytes, not '%.80s'", text);
    case GRID_HASH: return (size == 64 && strspn(text, "0123456789abcdef") == 64) || wanted(err, "a SHA-256 hash");
    default: return true;
    }
}

typedef struct {
    const char *names;
    double factor;
} unit;

static const unit time_units[] = {{"s sec", 1}, {"m min", 60}, {"h", 3600}, {"d", 86400}, {0}};
static const unit memory_units[] = {{"m mb mib", 1}, {"g gb gib", 1024}, {"t tb tib", 1024 * 1024}, {0}};

/* NaN if the text is no number with one of the units. */
static double read_quantity(const char *text, const unit *units) {
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (end == text) return NAN;
    g_autofree char *name = g_strstrip(g_ascii_strdown(end, -1));
    if (!*name) return number;
    for (; units->names; units++)
        if (is_choice(name, units->names)) return number * units->factor;
    return NAN;
}

static bool check_quantity(json_object **value, const unit *units, const char *description, barn_error *err) {
    double number = NAN;
    if (json_object_is_type(*value, json_type_int) || json_object_is_type(*value, json_type_double))
        number = json_object_get_double(*value);
    else if (units && json_object_is_type(*value, json_type_string))
        number = read_quantity(json_object_get_string(*value), units);
    if (!(number >= 0 && number <= MAX_QUANTITY)) return wanted(err, "%s", description);
    *value = number == floor(number) ? json_object_new_int64((int64_t)number) : json_object_new_double(number);
    return true;
}

static const grid_field plain_text = {.kind = GRID_TEXT};

static bool check_command(json_object **value, barn_error *err) {
    if (json_object_is_type(*value, json_type_string)) {
        if (!check_text(*value, &plain_text, err)) return false;
        json_object *words = json_object_new_array();
        json_append_raw_text(words, "/bin/sh");
        json_append_raw_text(words, "-c");
        json_append(words, json_object_get(*value));
        *value = words;
        return true;
    }
    if (!json_object_is_type(*value, json_type_array) || !json_length(*value))
        return wanted(err, "a line for the shell, or an array of a program and its arguments");
    for (size_t i = 0; i < json_length(*value); i++)
        if (!check_text(json_at(*value, i), &plain_text, err)) return barn_error_prefix(err, "word %zu", i + 1);
    return true;
}

static bool check_variables(json_object *value, barn_error *err) {
    if (!json_object_is_type(value, json_type_object)) return wanted(err, "an object of names and texts");
    json_object_iter each;
    json_object_object_foreachC(value, each) {
        if (!*each.key || !made_of(each.key, "_"))
            return barn_fail(err, BARN_ERROR_USAGE, "'%.80s' is no name for a variable", each.key);
        if (!json_object_is_type(each.val, json_type_int) && !check_text(each.val, &plain_text, err))
            return barn_error_prefix(err, "%.80s", each.key);
    }
    return true;
}

static bool check_integer(json_object *value, int64_t least, int64_t most, barn_error *err) {
    int64_t number = json_object_get_int64(value);
    if (json_object_is_type(value, json_type_int) && number >= least && number <= most) return true;
    return wanted(err, "a whole number from %" PRId64 " to %" PRId64, least, most);
}

/* May point *value at a new value, which is to replace the old. */
static bool check_value(json_object **value, const grid_field *field, barn_error *err) {
    const int64_t largest = (INT64_C(1) << 53) - 1;
    switch (field->kind) {
    case GRID_COMMAND: return check_command(value, err);
    case GRID_VARIABLES: return check_variables(*value, err);
    case GRID_BOOL: return json_object_is_type(*value, json_type_boolean) || wanted(err, "true or false");
    case GRID_INTEGER: return check_integer(*value, field->least, field->most ? field->most : largest, err);
    case GRID_NUMBER: return check_quantity(value, NULL, "a number that is not negative", err);
    case GRID_SECONDS: return check_quantity(value, time_units, "seconds, or a time such as \"90m\" or \"2h\"", err);
    case GRID_MEGABYTES: return check_quantity(value, memory_units, "megabytes, or a size such as \"2GB\"", err);
    case GRID_JOB:
        return json_object_is_type(*value, json_type_string) ? check_text(*value, field, err)
                                                             : check_integer(*value, 1, largest, err);
    case GRID_OBJECT: return barn_grid_check(*value, field->fields, err);
    default: return check_text(*value, field, err);
    }
}

static bool check_member(json_object *object, const grid_field *field, barn_error *err) {
    json_object *value = json_get(object, field->name);
    if (!field->list) {
        json_object *checked = value;
        if (!check_value(&checked, field, err)) return barn_error_prefix(err, "%s", field->name);
        if (checked != value) json_put_optional(object, field->name, checked);
        return true;
    }
    if (!json_object_is_type(value, json_type_array)) {
        json_object *list = json_object_new_array();
        json_append(list, json_object_get(value));
        value = json_put_optional(object, field->name, list);
    }
    if (json_length(value) > field->list)
        return barn_fail(err, BARN_ERROR_LIMIT, "%s: more than %zu items", field->name, field->list);
    for (size_t i = 0; i < json_length(value); i++) {
        json_object *checked = json_at(value, i);
        if (!check_value(&checked, field, err)) return barn_error_prefix(err, "%s[%zu]", field->name, i);
        if (checked != json_at(value, i)) json_object_array_put_idx(value, i, checked);
    }
    return true;
}

static bool check_key(const char *key, const grid_field *fields, barn_error *err) {
    for (const grid_field *field = fields; field->name; field++)
        if (g_str_equal(field->name, key)) return true;
    g_autofree char *shown = g_strndup(key, MAX_WORD);
    barn_nearest nearest = {.wanted = shown};
    g_autoptr(GString) known = g_string_new(NULL);
    for (const grid_field *field = fields; field->name; field++) {
        barn_nearest_offer(&nearest, field->name);
        g_string_append_printf(known, " %s", field->name);
    }
    if (nearest.best) return barn_fail(err, BARN_ERROR_USAGE, "no key '%s'; did you mean '%s'?", shown, nearest.best);
    return barn_fail(err, BARN_ERROR_USAGE, "no key '%s'; the keys are:%s", shown, known->str);
}

bool barn_grid_check(json_object *object, const grid_field *fields, barn_error *err) {
    if (!json_object_is_type(object, json_type_object)) return wanted(err, "an object");
    json_object_iter each;
    json_object_object_foreachC(object, each) {
        if (!check_key(each.key, fields, err)) return false;
    }
    for (const grid_field *field = fields; field->name; field++) {
        if (json_get(object, field->name)) {
            if (!check_member(object, field, err)) return false;
        } else if (field->required) {
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' is missing", field->name);
        } else {
            json_object_object_del(object, field->name);
        }
    }
    return true;
}
