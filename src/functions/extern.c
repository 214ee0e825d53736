/* extern.c - a user's C function of numbers.
 *
 * For a source file, the C compiler builds a loop around the function and works out the types, so the function is
 * inlined and any arithmetic types will do. A shared library says nothing of types, so the name given is a whole
 * prototype, for which such a loop is built too unless all its types are double. */
#include "base/paths.h"
#include "functions/loaders.h"
#include "io/stream.h"
#include <dlfcn.h>
#include <glib/gstdio.h>
#include <stdatomic.h>

enum { MAX_ARGUMENTS = 64, MAX_PLAIN_ARGUMENTS = 12 };

typedef void (*batch_function)(size_t rows, const void *const *arguments, void *out);
/* Where a caller passes more arguments than a function takes, every ABI that barn runs on ignores the rest. */
typedef double (*plain_function)(double, double, double, double, double, double, double, double, double, double, double,
                                 double);

typedef struct {
    void *library;
    void *function; /* a plain_function or a batch_function */
    bool is_plain;
    atomic_bool repeats;                /* it was seen to give the same answers twice */
    barn_type types[MAX_ARGUMENTS + 1]; /* of the result, then the parameters */
} external;

static void external_free(void *self) {
    external *e = self;
    if (e->library) dlclose(e->library);
    g_free(e);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(external, external_free)

static void run_plain(const external *e, size_t rows, const void *const *values, size_t count, double *out) {
    plain_function function = (plain_function)e->function;
    double x[MAX_PLAIN_ARGUMENTS] = {0};
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < count; i++) x[i] = ((const double *)values[i])[row];
        out[row] = function(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9], x[10], x[11]);
    }
}

static void run(const external *e, size_t rows, const void *const *values, size_t count, void *out) {
    if (e->is_plain)
        run_plain(e, rows, values, count, out);
    else
        ((batch_function)e->function)(rows, values, out);
}

/* A function with a counter or with rand() in it would give another result for each number of threads. */
static bool check_repeats(const external *e, size_t rows, const void *const *values, size_t count, const void *out,
                          barn_error *err) {
    enum { MOST_ROWS = 16 };
    int64_t again[MOST_ROWS];
    rows = MIN(rows, MOST_ROWS);
    run(e, rows, values, count, again);
    bool same = memcmp(again, out, rows * (e->types[0] == BARN_BOOL ? 1 : sizeof *again)) == 0;
    return same || barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the C function gives two answers for the same arguments; keep no state in it, and pass "
                             "it random numbers from gauss() or uniform()");
}

static bool call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                 G_GNUC_UNUSED size_t *failed_row, barn_error *err) {
    external *e = self;
    const void *values[MAX_ARGUMENTS];
    for (size_t i = 0; i < count; i++) values[i] = arguments[i].values;
    run(e, rows, values, count, out);
    if (rows == 0 || e->repeats) return true;
    if (!check_repeats(e, rows, values, count, out, err)) return false;
    e->repeats = true;
    return true;
}

static bool load_symbol(external *e, const char *library, const char *name, barn_error *err) {
    e->library = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    e->function = e->library ? dlsym(e->library, name) : NULL;
    return e->function || barn_fail(err, BARN_ERROR_NOT_FOUND, "%s", dlerror());
}

/* The command line of $CC, or cc, or else of the compiler that a barn which was built without root brings along. */
static char *find_compiler(void) {
    const char *chosen = g_getenv("CC");
    if (chosen && *chosen) return g_strdup(chosen);
    g_autofree char *usual = g_find_program_in_path("cc"), *own = barn_shared_file("barn/deps/bin/cc");
    return own && !usual ? g_shell_quote(own) : g_strdup("cc");
}

/* `arguments` ends with NULL. The caller frees what it printed. */
static char *run_compiler(const char *const *arguments, barn_error *err) {
    g_autofree char *compiler = find_compiler();
    g_auto(GStrv) words = NULL;
    GError *error = NULL;
    if (!g_shell_parse_argv(compiler, NULL, &words, &error)) {
        barn_fail_take_gerror(err, BARN_ERROR_USAGE, error);
        return NULL;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)words);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *output = NULL, *complaints = NULL;
    int status;
    /* With these flags GLib does not fork, which can hang once XrdCl has started its threads. */
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    if (!g_spawn_sync(NULL, command, NULL, flags, NULL, NULL, &output, &complaints, &status, &error)) {
        barn_fail_take_gerror(err, BARN_ERROR_UNSUPPORTED, error);
        barn_error_prefix(err, "it needs a C compiler (install gcc, or set CC)");
        return NULL;
    }
    if (status == 0) return g_steal_pointer(&output);
    barn_fail(err, BARN_ERROR_ANALYSIS, "it does not compile:\n%s", g_strchomp(complaints));
    return NULL;
}

/* Finds "TYPE name(...)" outside any braces in preprocessed text, and returns its parameters. */
static char **find_parameters(const char *text, const char *name, barn_error *err) {
    g_autofree char *quoted = g_regex_escape_string(name, -1);
    g_autofree char *pattern =
        g_strdup_printf("^#.*|\"(?:\\\\.|[^\"\\\\])*+\"|'(?:\\\\.|[^'\\\\])*+'|[{}]|\\b%s\\s*\\(([^()]*)[()]", quoted);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int depth = 0, start;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_match_info_fetch_pos(match, 0, &start, NULL);
        depth += (text[start] == '{') - (text[start] == '}');
        g_autofree char *list = g_match_info_get_match_count(match) > 1 ? g_match_info_fetch(match, 1) : NULL;
        if (depth != 0 || !list) continue;
        g_auto(GStrv) parameters = g_strsplit(strcmp(g_strstrip(list), "void") == 0 ? "" : list, ",", -1);
        if (!strpbrk(list, "*[.") && g_strv_length(parameters) <= MAX_ARGUMENTS) return g_steal_pointer(&parameters);
        barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' takes (%s), but barn passes only numbers, up to %d of them", name,
                  list, MAX_ARGUMENTS);
        return NULL;
    }
    barn_fail(err, BARN_ERROR_NOT_FOUND, "it has no function '%s'", name);
    return NULL;
}

static char *write_loop(const char *declarations, const char *name, char **parameters) {
    g_autoptr(GString) call = g_string_new(name);
    g_autoptr(GString) types = g_string_new(NULL);
    g_string_append_c(call, '(');
    for (size_t i = 0; parameters[i]; i++) {
        g_string_append_printf(call, "%s((const BARN_PASSED(%s) *)barn_in[%zu])[barn_row]", i ? ", " : "",
                               parameters[i], i);
        g_string_append_printf(types, ", BARN_CODE((BARN_PASSED(%s))0)", parameters[i]);
    }
    g_string_append_c(call, ')');
    return g_strdup_printf(
        "%s\n#line 1 \"the loop around %s\"\n"
        "#define BARN_PASSED(p) __typeof__(_Generic((void (*)(p))0, void (*)(float): 0., void (*)(double): 0., \\\n"
        "    void (*)(long double): 0., default: 0LL))\n"
        "#define BARN_WIDE(x) _Generic((x), _Bool: (_Bool)0, float: 0., double: 0., long double: 0., default: 0LL)\n"
        "#define BARN_CODE(x) _Generic(BARN_WIDE(x), _Bool: %d, double: %d, default: %d)\n"
        "#define BARN_CALL %s\n"
        "extern const void *const *barn_in;\nextern __SIZE_TYPE__ barn_row;\n"
        "const int barn_types[] = {BARN_CODE(BARN_CALL)%s};\n"
        "void barn_loop(__SIZE_TYPE__ barn_rows, const void *const *barn_in, void *restrict barn_out) {\n"
        "    for (__SIZE_TYPE__ barn_row = 0; barn_row < barn_rows; barn_row++)\n"
        "        ((__typeof__(BARN_WIDE(BARN_CALL)) *)barn_out)[barn_row] = BARN_CALL;\n"
        "}\n",
        declarations, name, BARN_BOOL, BARN_F64, BARN_I64, g_strdelimit(call->str, "\n", ' '), types->str);
}

/* `option` and `path` tell the compiler where the function is. */
static bool build_loop(external *e, const char *source, const char *option, const char *path, barn_error *err) {
    GError *error = NULL;
    g_autofree char *directory = g_dir_make_tmp("barn-XXXXXX", &error);
    if (!directory) return barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    g_autofree char *input = g_build_filename(directory, "loop.c", NULL);
    g_autofree char *output = g_build_filename(directory, "loop.so", NULL);
    const char *arguments[] = {"-O3",
                               "-ffp-contract=off",
                               "-fno-math-errno",
                               "-fPIC",
                               "-shared",
                               "-Wl,-Bsymbolic",
                               "-fno-semantic-interposition",
                               "-Werror=implicit-function-declaration",
                               "-Werror=int-conversion",
                               "-o",
                               output,
                               input,
                               option,
                               path,
                               "-lm",
                               NULL};
    bool written = g_file_set_contents_full(input, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, &error) ||
                   barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    g_autofree char *printed = written ? run_compiler(arguments, err) : NULL;
    bool ok = printed && load_symbol(e, output, "barn_loop", err);
    g_unlink(input);
    g_unlink(output);
    g_rmdir(directory);
    return ok;
}

static bool is_all_doubles(const char *prototype) {
    return g_regex_match_simple("^\\s*double\\s+\\w+\\s*\\((\\s*double(\\s+\\w+)?\\s*[,)])+\\s*$", prototype, 0, 0);
}

static bool load_typed(external *e, const char *path, bool library, const char *name, int *arity, barn_error *err) {
    g_autofree char *prototype = g_strdup_printf("#include <stdbool.h>\n#include <stdint.h>\n%s;", name);
    g_autofree char *text =
        library ? g_strdup(name) : run_compiler((const char *[]){"-E", "-P", "-xc", path, NULL}, err);
    if (!text) return false;
    const char *end = name + strcspn(name, "(");
    while (end > name && g_ascii_isspace(end[-1])) end--;
    const char *start = end;
    while (start > name && (g_ascii_isalnum(start[-1]) || start[-1] == '_')) start--;
    if (start == end || (start > name && !strchr(name, '(')))
        return barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' is not the name of a C function", name);
    g_autofree char *identifier = g_strndup(start, (size_t)(end - start));
    g_auto(GStrv) parameters = find_parameters(text, identifier, err);
    if (!parameters) return false;
    *arity = (int)g_strv_length(parameters);
    e->is_plain = library && *arity <= MAX_PLAIN_ARGUMENTS && is_all_doubles(name);
    for (int i = 0; i <= *arity; i++) e->types[i] = BARN_F64;
    if (e->is_plain) return load_symbol(e, path, identifier, err);
    g_autofree char *source = write_loop(library ? prototype : "", identifier, parameters);
    if (!build_loop(e, source, library ? "-xnone" : "-include", path, err)) return false;
    const int *types = dlsym(e->library, "barn_types");
    for (int i = 0; i <= *arity; i++) e->types[i] = (barn_type)types[i];
    return true;
}

static bool is_library(const barn_stream *stream) {
    size_t size;
    const uint8_t *head = barn_stream_head(stream, &size);
    return size >= 4 && memcmp(head, "\177ELF", 4) == 0;
}

/* Takes a word of a rule for make, which has "\ ", "\#" and "$$" for these signs. */
static char *take_word(const char **rule) {
    const char *p = *rule;
    while (g_ascii_isspace(*p) || g_str_has_prefix(p, "\\\n")) p++;
    if (!*p) return NULL;
    GString *word = g_string_new(NULL);
    for (; *p && !g_ascii_isspace(*p); p++) {
        if ((p[0] == '\\' && (p[1] == ' ' || p[1] == '#')) || (p[0] == '$' && p[1] == '$')) p++;
        g_string_append_c(word, *p);
    }
    *rule = p;
    return g_string_free(word, false);
}

char **barn_extern_headers(const char *path, barn_error *err) {
    g_autoptr(barn_stream) stream = barn_stream_open(path, err);
    if (!stream) return NULL;
    if (is_library(stream)) return g_new0(char *, 1);
    g_autofree char *rule = run_compiler((const char *[]){"-MM", "-MT", "loop", "-xc", path, NULL}, err);
    if (!rule) return barn_error_prefix(err, "%s", path), NULL;
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    const char *next = rule;
    for (char *word; (word = take_word(&next));) g_ptr_array_add(headers, word);
    g_ptr_array_remove_range(headers, 0, MIN(headers->len, 2)); /* the target, and the file itself */
    g_ptr_array_add(headers, NULL);
    return (char **)g_ptr_array_free(headers, false);
}

bool barn_extern_load(const char *path, const char *name, barn_function *out, barn_error *err) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autoptr(barn_stream) stream = barn_stream_open(absolute, err);
    if (!stream) return false;
    bool library = is_library(stream);
    if (library && !strchr(name, '('))
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "a library does not say what types its functions have; write the prototype, such as "
                         "\"double %s(double, double)\"",
                         name);
    g_autoptr(external) e = g_new0(external, 1);
    int arity = 0;
    if (!load_typed(e, absolute, library, name, &arity, err)) return false;
    *out = (barn_function){NULL, arity, e->types + 1, e->types[0], call, external_free};
    out->self = g_steal_pointer(&e);
    return true;
}
