/* sample_joins.c - see sample_joins.h. */
#include "dataset/sample_joins.h"
#include "dataset/friends.h"
#include "dataset/unique.h"

bool barn_sample_joins_take(barn_sample_joins *joins, const char *key, const yaml_node_t *value) {
    if (g_str_equal(key, "friends"))
        joins->friends = value;
    else if (g_str_equal(key, "friend_key"))
        joins->friend_key = value;
    else if (g_str_equal(key, "unique"))
        joins->unique = value;
    else
        return false;
    return true;
}

static const char *text_of(const yaml_node_t *node) {
    return node->type == YAML_SCALAR_NODE && node->data.scalar.length ? (const char *)node->data.scalar.value : NULL;
}

/* One text, or a list of them. NULL for anything else. */
static char **list_texts(yaml_document_t *document, const yaml_node_t *node) {
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    if (node->type != YAML_SEQUENCE_NODE) {
        if (!text_of(node)) return NULL;
        g_strv_builder_add(texts, text_of(node));
        return g_strv_builder_end(texts);
    }
    for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++) {
        const char *text = text_of(yaml_document_get_node(document, *item));
        if (!text) return NULL;
        g_strv_builder_add(texts, text);
    }
    return g_strv_builder_end(texts);
}

static char *read_columns(yaml_document_t *document, const yaml_node_t *node, const char *what, barn_error *err) {
    g_auto(GStrv) names = list_texts(document, node);
    if (names && *names && g_ascii_strcasecmp(*names, "true") != 0) return g_strjoinv(",", names);
    barn_fail(err, BARN_ERROR_FORMAT, "'%s' must be a list of columns, such as [run, luminosityBlock, event]", what);
    return NULL;
}

static bool refuse_friends(barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT,
                     "'friends' must be a path, a list of paths, or names with paths; quote a path that has {file}");
}

static bool add_friends(yaml_document_t *document, const yaml_node_t *node, barn_dataset *dataset, size_t first,
                        const char *key, const char *directory, barn_error *err) {
    if (node->type != YAML_MAPPING_NODE) {
        g_auto(GStrv) inputs = list_texts(document, node);
        for (char **input = inputs; input && *input; input++)
            if (!barn_dataset_befriend_from(dataset, first, NULL, *input, key, directory, err)) return false;
        return inputs || refuse_friends(err);
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const char *name = text_of(yaml_document_get_node(document, pair->key));
        const char *input = text_of(yaml_document_get_node(document, pair->value));
        if (!name || !input) return refuse_friends(err);
        if (!barn_dataset_befriend_from(dataset, first, name, input, key, directory, err)) return false;
    }
    return true;
}

bool barn_sample_joins_apply(const barn_sample_joins *joins, yaml_document_t *document, barn_dataset *dataset,
                             size_t first, const char *directory, barn_error *err) {
    if (joins->friend_key && !joins->friends) return barn_fail(err, BARN_ERROR_FORMAT, "'friend_key' needs 'friends'");
    g_autofree char *key = joins->friend_key ? read_columns(document, joins->friend_key, "friend_key", err) : NULL;
    if (joins->friend_key && !key) return false;
    if (joins->friends && !add_friends(document, joins->friends, dataset, first, key, directory, err)) return false;
    g_autofree char *unique = joins->unique ? read_columns(document, joins->unique, "unique", err) : NULL;
    if (unique) barn_dataset_make_unique(dataset, first, barn_dataset_size(dataset), unique);
    return unique || !joins->unique;
}
