/* jdl.c - reads DIRAC's job description language: [ Key = "text"; Key = 7; Key = {"a", "b"}; ] */
#include "grid/client.h"

#define BLANKS "(?:\\s++|(?:#|//).*+|/\\*(?s:.*?)\\*/)*+"

static const char *const known_keys[] = {"Executable",
                                         "Arguments",
                                         "JobName",
                                         "JobGroup",
                                         "JobType",
                                         "InputSandbox",
                                         "OutputSandbox",
                                         "StdOutput",
                                         "StdError",
                                         "InputData",
                                         "OutputData",
                                         "CPUTime",
                                         "Site",
                                         "Tags",
                                         "Priority",
                                         "NumberOfProcessors",
                                         "ExecutionEnvironment",
                                         "Parameters",
                                         "ParameterStart",
                                         "ParameterStep",
                                         NULL};

bool barn_grid_is_jdl(const char *text) {
    return g_regex_match_simple("^(?:\xef\xbb\xbf)?" BLANKS "\\[?" BLANKS "[A-Za-z][\\w.]*\\s*=", text, G_REGEX_RAW, 0);
}

typedef struct {
    const char *text, *at;
    GRegex *pattern;
    char *token; /* a quoted text, a word or number, or one sign; "" at the end */
} reader;

static void advance(reader *self) {
    g_autoptr(GMatchInfo) match = NULL;
    g_free(self->token);
    int end = 0;
    bool found = g_regex_match(self->pattern, self->at, 0, &match) && g_match_info_fetch_pos(match, 0, NULL, &end);
    self->token = found ? g_match_info_fetch(match, 1) : g_strdup("?");
    self->at += end;
}

static bool take(reader *self, const char *sign) {
    if (!g_str_equal(self->token, sign)) return false;
    advance(self);
    return true;
}

static bool expected(const reader *self, const char *what, barn_error *err) {
    size_t line = 1;
    for (const char *c = self->text; c < self->at; c++) line += *c == '\n';
    return barn_fail(err, BARN_ERROR_FORMAT, "JDL, line %zu: expected %s", line, what);
}

static bool read_item(reader *self, json_object *items, barn_error *err) {
    size_t size = strlen(self->token);
    if (size >= 2 && *self->token == '"') {
        g_autoptr(GString) text = g_string_new_len(self->token + 1, (gssize)size - 2);
        g_string_replace(text, "\\\"", "\"", 0);
        json_append_raw_text(items, text->str);
    } else if (g_ascii_isalnum(*self->token) || *self->token == '-') {
        json_append_raw_text(items, self->token);
    } else {
        return expected(self, "a text in double quotes, or a number", err);
    }
    advance(self);
    return true;
}

/* Every value becomes a list of texts, under its key as `known_keys` spells it. */
static bool read_attribute(reader *self, json_object *attributes, barn_error *err) {
    if (!g_ascii_isalpha(*self->token)) return expected(self, "a key", err);
    const char *const *key = known_keys;
    while (*key && g_ascii_strcasecmp(*key, self->token) != 0) key++;
    if (!*key) {
        g_autofree char *known = g_strjoinv(" ", (char **)known_keys);
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "barn does not take the JDL key '%.64s'; it takes: %s",
                         self->token, known);
    }
    if (json_get(attributes, *key)) return barn_fail(err, BARN_ERROR_FORMAT, "the JDL key '%s' is given twice", *key);
    json_object *items = json_put_array(attributes, *key);
    advance(self);
    if (!take(self, "=")) return expected(self, "'='", err);
    if (!take(self, "{")) return read_item(self, items, err);
    while (!take(self, "}")) {
        if (!read_item(self, items, err)) return false;
        if (!take(self, ",") && !g_str_equal(self->token, "}")) return expected(self, "',' or '}'", err);
    }
    return true;
}

static bool read_attributes(reader *self, json_object *attributes, barn_error *err) {
    advance(self);
    const char *end = take(self, "[") ? "]" : "";
    while (!take(self, end)) {
        if (!read_attribute(self, attributes, err)) return false;
        if (!take(self, ";") && !g_str_equal(self->token, end)) return expected(self, "';'", err);
    }
    return !*self->token || expected(self, "the end of the text", err);
}

static const char *value_of(const json_object *attributes, const char *key) {
    return json_length(json_get(attributes, key)) ? json_text_at(json_get(attributes, key), 0) : NULL;
}

/* What is no number stays a text, which the job's check then refuses. */
static void put_number(json_object *object, const char *key, const char *text) {
    gint64 number;
    if (text && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, NULL))
        json_put_integer(object, key, number);
    else
        json_put_raw_text(object, key, text);
}

static const char *without_prefix(const char *name) { return g_ascii_strncasecmp(name, "LFN:", 4) ? name : name + 4; }

/* DIRAC puts every file at the top of the job's directory, as barn does with those that have an absolute path. */
static void put_command(json_object *job, const json_object *attributes, const char *directory) {
    const json_object *listed = json_get(attributes, "InputSandbox"), *arguments = json_get(attributes, "Arguments");
    const char *program = value_of(attributes, "Executable");
    g_autofree char *root = g_canonicalize_filename(directory, NULL), *own = g_canonicalize_filename(program, root);
    g_autofree char *name = g_path_get_basename(program);
    json_object *sandbox = json_put_array(job, "input_sandbox");
    bool travels = !g_path_is_absolute(program) && g_file_test(own, G_FILE_TEST_IS_REGULAR), is_listed = false;
    for (size_t i = 0; i < json_length(listed); i++) {
        g_autofree char *path = g_canonicalize_filename(json_text_at(listed, i), root);
        json_append_raw_text(sandbox, path);
        is_listed |= g_str_equal(strrchr(path, '/') + 1, name);
    }
    if (travels && !is_listed) json_append_raw_text(sandbox, own);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *quoted = g_shell_quote(name);
    if (travels || is_listed)
        g_string_printf(line, "chmod +x ./%s && ./%s", quoted, quoted);
    else
        g_string_assign(line, program);
    for (size_t i = 0; i < json_length(arguments); i++) g_string_append_printf(line, " %s", json_text_at(arguments, i));
    json_put_raw_text(job, "command", line->str);
}

/* The two streams always come back, as "stdout" and "stderr". */
static void put_files(json_object *job, const json_object *attributes) {
    const json_object *back = json_get(attributes, "OutputSandbox"), *inputs = json_get(attributes, "InputData");
    const json_object *outputs = json_get(attributes, "OutputData");
    const char *out = value_of(attributes, "StdOutput"), *errors = value_of(attributes, "StdError");
    json_object *sandbox = json_put_array(job, "output_sandbox"), *read = json_put_array(job, "input_data");
    json_object *written = json_put_array(job, "output_data");
    for (size_t i = 0; i < json_length(back); i++) {
        const char *name = json_text_at(back, i);
        if (!g_str_equal(name, out ? out : "std.out") && !g_str_equal(name, errors ? errors : "std.err"))
            json_append_raw_text(sandbox, name);
    }
    for (size_t i = 0; i < json_length(inputs); i++)
        json_append_raw_text(read, without_prefix(json_text_at(inputs, i)));
    for (size_t i = 0; i < json_length(outputs); i++) {
        g_autofree char *file = g_path_get_basename(without_prefix(json_text_at(outputs, i)));
        json_object *output = json_append(written, json_with("file", json_object_new_string(file)));
        json_put_raw_text(output, "name", without_prefix(json_text_at(outputs, i)));
    }
}

static bool put_environment(json_object *job, const json_object *pairs, barn_error *err) {
    json_object *variables = json_put_object(job, "environment");
    for (size_t i = 0; i < json_length(pairs); i++) {
        g_auto(GStrv) pair = g_strsplit(json_text_at(pairs, i), "=", 2);
        if (g_strv_length(pair) != 2)
            return barn_fail(err, BARN_ERROR_FORMAT, "ExecutionEnvironment: write NAME=VALUE");
        json_put_raw_text(variables, pair[0], pair[1]);
    }
    return true;
}

static bool convert(json_object *job, const json_object *attributes, const char *directory, barn_error *err) {
    if (!value_of(attributes, "Executable")) return barn_fail(err, BARN_ERROR_FORMAT, "the JDL has no Executable");
    if (json_get(attributes, "JobType") && g_strcmp0(value_of(attributes, "JobType"), "User") != 0)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "JobType: barn takes only \"User\"");
    put_command(job, attributes, directory);
    put_files(job, attributes);
    json_put_raw_text(job, "name", value_of(attributes, "JobName"));
    json_put_raw_text(job, "production", value_of(attributes, "JobGroup"));
    put_number(job, "priority", value_of(attributes, "Priority"));
    json_object *needs = json_put_object(job, "requirements");
    put_number(needs, "time", value_of(attributes, "CPUTime"));
    put_number(needs, "cores", value_of(attributes, "NumberOfProcessors"));
    json_put_optional(needs, "tags", json_object_get(json_get(attributes, "Tags")));
    if (!json_has_text(json_get(attributes, "Site"), "ANY"))
        json_put_optional(needs, "site", json_object_get(json_get(attributes, "Site")));
    return put_environment(job, json_get(attributes, "ExecutionEnvironment"), err);
}

static bool read_whole(const json_object *attributes, const char *key, gint64 least, gint64 most, gint64 *number,
                       barn_error *err) {
    const char *text = value_of(attributes, key);
    return !text || g_ascii_string_to_signed(text, 10, least, most, number, NULL) ||
           barn_fail(err, BARN_ERROR_FORMAT, "%s: must be a whole number from %" PRId64 " to %" PRId64, key, least,
                     most);
}

/* The values for "%s": those listed, or so many from a start in steps. */
static json_object *parameters_of(const json_object *attributes, barn_error *err) {
    json_object *listed = json_get(attributes, "Parameters");
    const char *first = value_of(attributes, "Parameters");
    if (json_length(listed) != 1 || first[strspn(first, G_CSET_DIGITS)]) return json_object_get(listed);
    gint64 count = 0, start = 1, step = 0;
    if (!read_whole(attributes, "Parameters", 1, GRID_MAX_LIST, &count, err) ||
        !read_whole(attributes, "ParameterStart", G_MININT32, G_MAXINT32, &start, err) ||
        !read_whole(attributes, "ParameterStep", G_MININT32, G_MAXINT32, &step, err))
        return NULL;
    json_object *values = json_object_new_array();
    for (gint64 i = 0; i < count; i++) json_append(values, json_object_new_int64(start + i * step));
    return values;
}

/* "%n" is the job's number, with zeros before it up to the length of the last. */
static json_object *with_parameter(const json_object *attributes, const json_object *values, size_t index) {
    g_autofree char *last = g_strdup_printf("%zu", json_length(values) - 1);
    g_autofree char *number = g_strdup_printf("%0*zu", (int)strlen(last), index);
    json_object *filled = json_object_new_object();
    for (const char *const *key = known_keys; *key; key++) {
        const json_object *items = g_str_equal(*key, "Parameters") ? NULL : json_get(attributes, *key);
        json_object *copies = items ? json_put_array(filled, *key) : NULL;
        for (size_t i = 0; i < json_length(items); i++) {
            g_autoptr(GString) text = g_string_new(json_text_at(items, i));
            g_string_replace(text, "%n", number, 0);
            g_string_replace(text, "%s", json_text_at(values, index), 0);
            json_append_raw_text(copies, text->str);
        }
    }
    return filled;
}

json_object *barn_grid_read_jdl(const char *text, const char *directory, barn_error *err) {
    g_autoptr(GRegex) pattern =
        g_regex_new(BLANKS "(\"(?:[^\"\\\\]++|\\\\.)*+\"|[\\w.-]++|.|$)", G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(json_object) attributes = json_object_new_object(), jobs = json_object_new_array();
    reader self = {text, g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text, pattern, NULL};
    bool read = read_attributes(&self, attributes, err);
    g_free(self.token);
    if (!read) return NULL;
    if (!json_get(attributes, "Parameters"))
        return convert(json_append_object(jobs), attributes, directory, err) ? g_steal_pointer(&jobs) : NULL;
    g_autoptr(json_object) values = parameters_of(attributes, err);
    for (size_t i = 0; i < json_length(values); i++) {
        g_autoptr(json_object) filled = with_parameter(attributes, values, i);
        if (!convert(json_append_object(jobs), filled, directory, err)) return NULL;
    }
    return values ? g_steal_pointer(&jobs) : NULL;
}
