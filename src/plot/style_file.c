/* style_file.c - reads a file of plot options, in YAML or JSON.
 *
 *   experiment: CMS               # for every plot
 *   histograms:                   # by pattern; a later one wins
 *     "signal*": {log: true, blind: [120, 130]} */
#include "dataset/dataset.h"
#include "dataset/yaml_file.h"
#include "plot/style.h"

/* Aliases can repeat a list many times over in few bytes. */
enum { MOST_RULES = 100000 };

typedef struct {
    const char *path;
    yaml_document_t document;
    barn_plot_settings *settings;
} options_file;

static const yaml_node_t *node_at(options_file *file, int id) { return yaml_document_get_node(&file->document, id); }

static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static size_t length_of(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
                                            : 0;
}

static const yaml_node_t *item_of(options_file *file, const yaml_node_t *list, size_t index) {
    return node_at(file, list->data.sequence.items.start[index]);
}

static bool locate(const options_file *file, const yaml_node_t *node, barn_error *err) {
    return barn_error_prefix(err, "%s:%zu", file->path, node->start_mark.line + 1);
}

static bool refuse(const options_file *file, const yaml_node_t *node, const char *why, barn_error *err) {
    barn_fail(err, BARN_ERROR_USAGE, "%s", why);
    return locate(file, node, err);
}

static bool is_blank(const yaml_node_t *node) {
    return text_of(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains((const char *[]){"", "~", "null", NULL}, text_of(node));
}

/* A value as the command line has it, with a list's items apart by `separator`. NULL if it is nested. */
static char *flatten(options_file *file, const yaml_node_t *node, const char *separator) {
    if (node->type != YAML_SEQUENCE_NODE) return g_strdup(text_of(node));
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < length_of(node); i++) {
        const yaml_node_t *item = item_of(file, node, i);
        if (!text_of(item)) return NULL;
        g_string_append_printf(text, "%s%s", i ? separator : "",
                               *separator == ' ' && is_blank(item) ? "auto" : text_of(item));
    }
    return g_strdup(text->str);
}

static bool read_value(options_file *file, const char *pattern, const barn_plot_option *option, const yaml_node_t *node,
                       bool continues, barn_error *err) {
    bool is_text = option->value == BARN_PLOT_TEXT || option->value == BARN_PLOT_TEXTS;
    g_autofree char *value = flatten(file, node, is_text ? "\n" : " ");
    if (is_blank(node))
        return refuse(file, node, "the value is missing; put text that holds a # in single quotes", err);
    if (!value) return refuse(file, node, "expected a value or a list; put text that holds braces in quotes", err);
    if (file->settings->from_files->len >= MOST_RULES) return refuse(file, node, "there are too many options", err);
    return barn_plot_rule_add(file->settings, file->settings->from_files, pattern, option, value, continues, err) ||
           locate(file, node, err);
}

static bool read_option(options_file *file, const char *pattern, const yaml_node_t *key, const yaml_node_t *value,
                        barn_error *err) {
    const barn_plot_option *option = barn_plot_option_named(text_of(key), err);
    if (!option && !pattern && value->type == YAML_MAPPING_NODE)
        return refuse(file, key, "the options of single histograms go under 'histograms:'", err);
    if (!option) return locate(file, key, err);
    bool is_several = length_of(value) && (option->value == BARN_PLOT_TEXTS ||
                                           (option->value == BARN_PLOT_RANGES && !text_of(item_of(file, value, 0))));
    if (!is_several) return read_value(file, pattern, option, value, false, err);
    for (size_t i = 0; i < length_of(value); i++)
        if (!read_value(file, pattern, option, item_of(file, value, i), i > 0, err)) return false;
    return true;
}

static bool check_mapping(options_file *file, const yaml_node_t *node, barn_error *err) {
    if (node->type != YAML_MAPPING_NODE) return refuse(file, node, "expected lines of the form 'name: value'", err);
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++)
        if (!text_of(node_at(file, pair->key))) return refuse(file, node, "a key must be a name or a pattern", err);
    return true;
}

static bool names_patterns(const yaml_node_t *key) { return g_str_equal(text_of(key), "histograms"); }

static bool read_options(options_file *file, const char *pattern, const yaml_node_t *node, barn_error *err) {
    if (!check_mapping(file, node, err)) return false;
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(file, pair->key);
        if (!pattern && names_patterns(key)) continue;
        if (!read_option(file, pattern, key, node_at(file, pair->value), err)) return false;
    }
    return true;
}

static bool read_patterns(options_file *file, const yaml_node_t *node, barn_error *err) {
    if (is_blank(node)) return true;
    if (!check_mapping(file, node, err)) return false;
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++)
        if (!read_options(file, text_of(node_at(file, pair->key)), node_at(file, pair->value), err)) return false;
    return true;
}

/* Patterns win over the options for all, wherever those stand. */
static bool read_top(options_file *file, barn_error *err) {
    const yaml_node_t *top = yaml_document_get_root_node(&file->document);
    if (!top) return true;
    if (!read_options(file, NULL, top, err)) return false;
    for (yaml_node_pair_t *pair = top->data.mapping.pairs.start; pair < top->data.mapping.pairs.top; pair++)
        if (names_patterns(node_at(file, pair->key)) && !read_patterns(file, node_at(file, pair->value), err))
            return false;
    return true;
}

bool barn_plot_settings_load(barn_plot_settings *settings, const char *path, const char *text, barn_error *err) {
    size_t size = text ? strlen(text) : 0;
    g_autofree char *content = text ? g_strdup(text) : barn_read_listing(path, &size, err);
    options_file file = {.path = path, .settings = settings};
    if (!content || !barn_yaml_load(&file.document, path, content, size, err)) return false;
    bool ok = read_top(&file, err);
    yaml_document_delete(&file.document);
    return ok;
}
