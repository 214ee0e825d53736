/* rules.c - see rules.h. A line is:  read|write PATTERN file|xrootd|http|https PLACE... */
#include "io/rules.h"
#include "base/paths.h"
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

enum { MAX_RULES_BYTES = 1 << 20, MAX_NAME_BYTES = 2048 };

typedef struct {
    bool writes;
    char *pattern;
    char *place; /* what stands for BARN_STORE_PREFIX: a directory or a URL, with a final slash */
} rule;

struct barn_rules {
    GArray *rules;
    char *fallback;       /* the place of names that no rule matches */
    bool fallback_chosen; /* by BARN_STORE */
};

static void rule_clear(rule *r) {
    g_free(r->pattern);
    g_free(r->place);
}

void barn_rules_free(barn_rules *rules) {
    if (!rules) return;
    g_array_unref(rules->rules);
    g_free(rules->fallback);
    g_free(rules);
}

static char *local_place(const char *path, const char *directory) {
    g_autofree char *absolute = g_canonicalize_filename(path, directory);
    return g_strconcat(absolute, g_str_has_suffix(absolute, "/") ? "" : "/", NULL);
}

/* A server's place is HOST[:PORT][/DIRECTORY], or a whole URL. */
static char *make_place(const char *protocol, const char *word, const char *directory) {
    if (g_str_equal(protocol, "file")) return local_place(word, directory);
    bool xrootd = g_str_equal(protocol, "xrootd");
    if (!xrootd && !g_str_equal(protocol, "http") && !g_str_equal(protocol, "https")) return NULL;
    const char *mark = strstr(word, "://"), *host = mark ? mark + 3 : word;
    const char *usual = xrootd ? "root" : protocol;
    g_autofree char *scheme = mark ? g_strndup(word, mark - word) : g_strdup(usual);
    size_t host_size = strcspn(host, "/");
    const char *path = host + host_size + strspn(host + host_size, "/");
    return g_strdup_printf("%s://%.*s%s%s%s", scheme, (int)host_size, host, xrootd ? "//" : "/", path,
                           !*path || g_str_has_suffix(path, "/") ? "" : "/");
}

static bool parse_line(barn_rules *rules, char *line, const char *directory, barn_error *err) {
    if (!*g_strstrip(line) || *line == '#') return true;
    g_auto(GStrv) words = NULL;
    int count = 0;
    if (!g_shell_parse_argv(line, &count, &words, NULL) || count < 4)
        return barn_fail(err, BARN_ERROR_FORMAT, "a rule reads like 'read /store/sim/* file /nfs/disk/'");
    bool writes = g_str_equal(words[0], "write");
    if (!writes && !g_str_equal(words[0], "read"))
        return barn_fail(err, BARN_ERROR_FORMAT, "a rule starts with 'read' or 'write', not '%s'", words[0]);
    if (!barn_is_logical(words[1]) && words[1][0] != '*')
        return barn_fail(err, BARN_ERROR_FORMAT, "the pattern '%s' can match no name under /store/", words[1]);
    for (int i = 3; i < count; i++) {
        char *place = make_place(words[2], words[i], directory);
        if (!place)
            return barn_fail(err, BARN_ERROR_FORMAT, "there is no protocol '%s'; choose file, xrootd, http or https",
                             words[2]);
        g_array_append_val(rules->rules, ((rule){writes, g_strdup(words[1]), place}));
    }
    return true;
}

barn_rules *barn_rules_parse(const char *text, const char *directory, barn_error *err) {
    g_autoptr(barn_rules) rules = g_new0(barn_rules, 1);
    rules->rules = g_array_new(false, false, sizeof(rule));
    g_array_set_clear_func(rules->rules, (GDestroyNotify)rule_clear);
    const char *chosen = g_getenv("BARN_STORE");
    rules->fallback_chosen = chosen && *chosen;
    if (rules->fallback_chosen && barn_url_is_remote(chosen))
        rules->fallback = make_place(g_ascii_strncasecmp(chosen, "http", 4) ? "xrootd" : "http", chosen, NULL);
    else
        rules->fallback = local_place(rules->fallback_chosen ? chosen : "store", NULL);
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    for (int number = 1; *text; number++) {
        size_t size = strcspn(text, "\r\n");
        g_autofree char *line = g_strndup(text, size);
        if (!parse_line(rules, line, directory, err)) {
            barn_error_prefix(err, "line %d", number);
            return NULL;
        }
        text += size + (text[size] == '\r' && text[size + 1] == '\n' ? 2 : text[size] != 0);
    }
    return g_steal_pointer(&rules);
}

static char *read_rules(const char *path, barn_error *err) {
    struct stat status;
    char *text = NULL;
    size_t size = 0;
    GError *error = NULL;
    if (stat(path, &status) != 0)
        barn_fail(err, BARN_ERROR_FAILED, "there is no such file");
    else if (!S_ISREG(status.st_mode) || status.st_size > MAX_RULES_BYTES)
        barn_fail(err, BARN_ERROR_LIMIT, "this is not a file of at most %d bytes", MAX_RULES_BYTES);
    else if (!g_file_get_contents(path, &text, &size, &error))
        barn_fail_take_gerror(err, BARN_ERROR_IO, error);
    if (text && strlen(text) != size) {
        barn_fail(err, BARN_ERROR_FORMAT, "this is not plain text; save it as UTF-8");
        g_clear_pointer(&text, g_free);
    }
    return text;
}

barn_rules *barn_rules_load(barn_error *err) {
    const char *given = g_getenv("BARN_RULES");
    if (!given || !*given) return barn_rules_parse("", NULL, err);
    g_autofree char *path = g_canonicalize_filename(given, NULL);
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *text = read_rules(path, err);
    barn_rules *rules = text ? barn_rules_parse(text, directory, err) : NULL;
    if (!rules) barn_error_prefix(err, "the site rules '%s'", given);
    return rules;
}

/* NAME.NUMBER.COMPONENT-TOKEN.h5, where the token is eight hexadecimal digits. */
bool barn_is_data_file(const char *name) {
    return fnmatch("*.[0-9][0-9]*.*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f].h5", name, 0) == 0;
}

static bool check_name(const char *name, barn_error *err) {
    if (strlen(name) > MAX_NAME_BYTES)
        return barn_fail(err, BARN_ERROR_LIMIT, "a name has at most %d bytes", MAX_NAME_BYTES);
    g_autofree char *closed = g_strconcat(name, "/", NULL);
    if (barn_is_logical(name) && !strstr(closed, "/../") && !strstr(closed, "/./") && !strstr(closed, "//") &&
        !strchr(name, '?'))
        return true;
    return barn_fail(
        err, BARN_ERROR_USAGE,
        "'%s' is not a name in the store: those start with /store/, and have no part that is empty, '.' or '..'", name);
}

static const rule *rule_at(const barn_rules *rules, guint index) { return &g_array_index(rules->rules, rule, index); }

/* A pattern that matches a collection's name holds for all of its files. */
static const rule *first_match(const barn_rules *rules, bool writes, const char *name) {
    g_autofree char *collection = g_strdup(name);
    int dots = 0;
    if (g_str_has_suffix(name, BARN_HEADER_SUFFIX))
        dots = 2;
    else if (barn_is_data_file(name))
        dots = 3;
    while (dots-- > 0) *strrchr(collection, '.') = 0;
    for (guint i = 0; i < rules->rules->len; i++) {
        const rule *r = rule_at(rules, i);
        if (r->writes == writes && (fnmatch(r->pattern, name, 0) == 0 || fnmatch(r->pattern, collection, 0) == 0))
            return r;
    }
    return NULL;
}

static char *locate(const char *place, const char *name) {
    const char *rest = name + strlen(BARN_STORE_PREFIX);
    g_autofree char *escaped = g_str_has_prefix(place, "http") ? g_uri_escape_string(rest, "/", false) : NULL;
    return g_strconcat(place, escaped ? escaped : rest, NULL);
}

char **barn_rules_read_urls(const barn_rules *rules, const char *name, barn_error *err) {
    if (!check_name(name, err)) return NULL;
    const rule *reads = first_match(rules, false, name), *writes = first_match(rules, true, name);
    GPtrArray *urls = g_ptr_array_new();
    g_autoptr(GPtrArray) remote = g_ptr_array_new();
    for (guint i = 0; reads && i < rules->rules->len; i++) {
        const rule *r = rule_at(rules, i);
        if (!r->writes && g_str_equal(r->pattern, reads->pattern))
            g_ptr_array_add(barn_url_is_remote(r->place) ? remote : urls, locate(r->place, name));
    }
    for (guint i = 0, first = remote->len > 1 ? g_random_int() % remote->len : 0; i < remote->len; i++)
        g_ptr_array_add(urls, remote->pdata[(first + i) % remote->len]);
    g_autofree char *written = NULL;
    if (writes || !reads) written = locate(writes ? writes->place : rules->fallback, name);
    if (written && !g_ptr_array_find_with_equal_func(urls, written, g_str_equal, NULL))
        g_ptr_array_add(urls, g_steal_pointer(&written));
    g_ptr_array_add(urls, NULL);
    return (char **)g_ptr_array_free(urls, false);
}

char *barn_rules_write_url(const barn_rules *rules, const char *name, barn_error *err) {
    if (!check_name(name, err)) return NULL;
    const rule *reads = first_match(rules, false, name), *writes = first_match(rules, true, name);
    if (writes || !reads) return locate(writes ? writes->place : rules->fallback, name);
    barn_fail(err, BARN_ERROR_FAILED, "the site rules read '%s' from %s, and have no 'write' rule for it", name,
              reads->place);
    return NULL;
}

barn_stream *barn_rules_open(const barn_rules *rules, const char *name, barn_error *err) {
    if (!barn_is_logical(name)) return barn_stream_open(name, err);
    g_auto(GStrv) urls = barn_rules_read_urls(rules, name, err);
    return urls ? barn_stream_open_replicas((const char *const *)urls, err) : NULL;
}

static bool is_on(const char *place, const char *host) {
    g_autoptr(GUri) uri = g_uri_parse(place, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_ENCODED, NULL);
    return uri && g_uri_get_host(uri) && g_ascii_strcasecmp(g_uri_get_host(uri), host) == 0;
}

bool barn_rules_have_host(const barn_rules *rules, const char *host) {
    for (guint i = 0; i < rules->rules->len; i++)
        if (is_on(rule_at(rules, i)->place, host)) return true;
    return is_on(rules->fallback, host);
}

static void add_local(GPtrArray *places, const char *place) {
    if (!barn_url_is_remote(place) && !g_ptr_array_find_with_equal_func(places, place, g_str_equal, NULL))
        g_ptr_array_add(places, g_strdup(place));
}

char **barn_rules_local_places(const barn_rules *rules) {
    GPtrArray *places = g_ptr_array_new();
    if (rules->fallback_chosen) add_local(places, rules->fallback);
    for (guint i = 0; i < rules->rules->len; i++)
        if (rule_at(rules, i)->writes) add_local(places, rule_at(rules, i)->place);
    g_autofree char *here = barn_url_is_remote(rules->fallback) ? local_place("store", NULL) : NULL;
    add_local(places, here ? here : rules->fallback);
    for (guint i = 0; i < rules->rules->len; i++) add_local(places, rule_at(rules, i)->place);
    g_ptr_array_add(places, NULL);
    return (char **)g_ptr_array_free(places, false);
}

char **barn_rules_write_places(const barn_rules *rules) {
    GPtrArray *places = g_ptr_array_new();
    add_local(places, rules->fallback);
    for (guint i = 0; i < rules->rules->len; i++)
        if (rule_at(rules, i)->writes) add_local(places, rule_at(rules, i)->place);
    g_ptr_array_add(places, NULL);
    return (char **)g_ptr_array_free(places, false);
}

char *barn_rules_name_of(const barn_rules *rules, const char *path) {
    g_auto(GStrv) places = barn_rules_local_places(rules);
    for (char **place = places; *place; place++) {
        if (!g_str_has_prefix(path, *place)) continue;
        g_autofree char *name = g_strconcat(BARN_STORE_PREFIX, path + strlen(*place), NULL);
        g_auto(GStrv) urls = barn_rules_read_urls(rules, name, NULL);
        if (urls && g_strv_contains((const char *const *)urls, path)) return g_steal_pointer(&name);
    }
    return NULL;
}

static void add_matches(const barn_rules *rules, const char *place, const char *pattern, const char *suffix,
                        GTree *names) {
    g_autofree char *escaped = barn_glob_escape(place);
    g_autofree char *full = g_strconcat(escaped, pattern + strlen(BARN_STORE_PREFIX), suffix, NULL);
    glob_t found = {0};
    glob(full, GLOB_NOSORT | GLOB_BRACE | GLOB_MARK, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *name = barn_is_data_file(found.gl_pathv[i]) ? NULL : barn_rules_name_of(rules, found.gl_pathv[i]);
        if (name && g_str_has_suffix(name, BARN_HEADER_SUFFIX)) name[strlen(name) - strlen(BARN_HEADER_SUFFIX)] = 0;
        if (name) g_tree_insert(names, name, NULL);
    }
    globfree(&found);
}

static int by_bytes(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED) { return strcmp(a, b); }

static size_t count_slashes(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += text[i] == '/';
    return count;
}

/* Whether a rule may be for a name that a glob matches, as far as their beginnings tell. A glob's * matches no slash.
 */
static bool may_apply(const rule *r, const char *glob) {
    size_t ours = strcspn(r->pattern, "*?["), theirs = strcspn(glob, "*?[{");
    return strncmp(r->pattern, glob, MIN(ours, theirs)) == 0 &&
           count_slashes(r->pattern, ours) <= count_slashes(glob, strlen(glob));
}

/* A server that may hold matches of a glob, or NULL. What is written to a local place is taken to be all there. */
static const char *server_for(const barn_rules *rules, const char *glob) {
    for (int writes = true; writes >= false; writes--) {
        const char *covering = NULL; /* the first pattern that is for all matches, and so hides later ones */
        for (guint i = 0; i < rules->rules->len; i++) {
            const rule *r = rule_at(rules, i);
            if (r->writes != writes || !may_apply(r, glob)) continue;
            if (covering && (writes || !g_str_equal(r->pattern, covering))) continue;
            if (barn_url_is_remote(r->place)) return r->place;
            if (g_str_has_suffix(r->pattern, "*") && fnmatch(r->pattern, glob, 0) == 0) covering = r->pattern;
        }
        if (covering) return NULL;
    }
    return barn_url_is_remote(rules->fallback) ? rules->fallback : NULL;
}

char **barn_rules_glob(const barn_rules *rules, const char *pattern, barn_error *err) {
    const char *server = server_for(rules, pattern);
    if (server) {
        barn_fail(err, BARN_ERROR_UNSUPPORTED,
                  "'%s' may match names on %s, where barn cannot look for them; list the names instead", pattern,
                  server);
        return NULL;
    }
    g_autoptr(GTree) names = g_tree_new_full(by_bytes, NULL, g_free, NULL);
    g_auto(GStrv) places = barn_rules_local_places(rules);
    for (char **place = places; *place; place++) {
        add_matches(rules, *place, pattern, "", names);
        add_matches(rules, *place, pattern, BARN_HEADER_SUFFIX, names);
    }
    if (g_tree_nnodes(names) == 0) {
        barn_fail(err, BARN_ERROR_NOT_FOUND, "nothing in the store's local places matches '%s'", pattern);
        return NULL;
    }
    char **found = g_new0(char *, g_tree_nnodes(names) + 1), **next = found;
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node))
        *next++ = g_strdup(g_tree_node_key(node));
    return found;
}
