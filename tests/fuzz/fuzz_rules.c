/* Site rules, a zero byte, and a name to resolve by them. */
#include "io/rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    size_t used = MIN(strlen(text) + 1, size);
    g_autofree char *name = g_strndup((const char *)data + used, size - used);
    barn_error err;
    g_autoptr(barn_rules) rules = barn_rules_parse(text, "/site", &err);
    if (!rules) return 0;
    g_auto(GStrv) urls = barn_rules_read_urls(rules, name, &err);
    g_assert(!urls || (urls[0] && barn_is_logical(name) && !strstr(name, "/../")));
    g_free(barn_rules_write_url(rules, name, &err));
    g_free(barn_rules_name_of(rules, name));
    return 0;
}
