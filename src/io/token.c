/* token.c - see token.h. */
#include "io/token.h"
#include "io/rules.h"
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes over the text of one place. A blank one leaves *token NULL. */
static bool take(char *text, const char *place, char **token, barn_error *err) {
    g_autofree char *word = text;
    if (!word || !*g_strstrip(word)) return true;
    for (const char *c = word; *c; c++)
        if (!g_ascii_isgraph(*c)) return barn_fail(err, BARN_ERROR_USAGE, "the token in %s is not one word", place);
    *token = g_steal_pointer(&word);
    return true;
}

static bool take_named_file(const char *path, char **token, barn_error *err) {
    if (!path || !*path) return true;
    char *text = NULL;
    GError *error = NULL;
    if (g_file_get_contents(path, &text, NULL, &error)) return take(text, path, token, err);
    barn_fail_take_gerror(err, BARN_ERROR_USAGE, error);
    return barn_error_prefix(err, "BEARER_TOKEN_FILE");
}

/* Anyone can make a file of this name in /tmp, so it must be the user's own. */
static bool take_usual_file(const char *directory, char **token, barn_error *err) {
    if (!directory || !*directory) return true;
    g_autofree char *path = g_strdup_printf("%s/bt_u%u", directory, geteuid());
    struct stat status;
    char *text = NULL;
    if (lstat(path, &status) != 0 || status.st_uid != geteuid() || !g_file_get_contents(path, &text, NULL, NULL))
        return true;
    return take(text, path, token, err);
}

bool barn_token_find(char **token, barn_error *err) {
    *token = NULL;
    return take(g_strdup(g_getenv("BEARER_TOKEN")), "BEARER_TOKEN", token, err) &&
           (*token || take_named_file(g_getenv("BEARER_TOKEN_FILE"), token, err)) &&
           (*token || take_usual_file(g_getenv("XDG_RUNTIME_DIR"), token, err)) &&
           (*token || take_usual_file("/tmp", token, err));
}

bool barn_token_may_go_to(const char *host) {
    const char *listed = g_getenv("BARN_TOKEN_HOSTS");
    g_auto(GStrv) patterns = g_strsplit_set(listed ? listed : "", ", ", -1);
    for (char **pattern = patterns; *pattern; pattern++)
        if (g_str_equal(*pattern, host) || fnmatch(*pattern, host, FNM_CASEFOLD) == 0) return true;
    g_autoptr(barn_rules) rules = barn_rules_load(NULL);
    return rules && barn_rules_have_host(rules, host);
}
