/* features.c - spells a model's features, and writes the analysis that sums them. */
#include "stats/model/features.h"
#include "stats/model/design.h"
#include <math.h>

GPtrArray *barn_features_split(const char *list) {
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    int depth = 0;
    char quote = 0;
    for (const char *c = list, *begin = list;; c++) {
        if (!*c || (*c == ',' && !quote && depth <= 0)) {
            char *item = g_strstrip(g_strndup(begin, c - begin));
            if (*item)
                g_ptr_array_add(items, item);
            else
                g_free(item);
            if (!*c) return items;
            begin = c + 1;
        } else if (quote) {
            if (*c == quote) quote = 0;
            if (*c == '\\' && c[1]) c++;
        } else if (*c == '"' || *c == '\'') {
            quote = *c;
        } else {
            depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
        }
    }
}

char *barn_feature_label(const char *expression) {
    if (!g_str_has_prefix(expression, "col(\"")) return g_strdup(expression);
    g_autoptr(GString) name = g_string_new(NULL);
    const char *c = expression + strlen("col(\"");
    for (; *c && *c != '"'; c++) {
        if (*c == '\\' && c[1]) c++;
        g_string_append_c(name, *c);
    }
    return g_strdup(strcmp(c, "\")") == 0 ? name->str : expression);
}

void barn_append_literal(GString *out, const char *text) {
    g_string_append_c(out, '"');
    for (; *text; text++) {
        if (g_ascii_iscntrl(*text))
            g_string_append_printf(out, "\\x%02x", *text);
        else
            g_string_append_c(*text == '"' || *text == '\\' ? g_string_append_c(out, '\\') : out, *text);
    }
    g_string_append_c(out, '"');
}

void barn_append_features(GString *out, char *const *features) {
    for (; *features; features++) g_string_append_printf(out, "\n%s%s", *features, features[1] ? "," : "\n");
}

char *barn_column_expression(const char *name) {
    GString *text = g_string_new("col(");
    barn_append_literal(text, name);
    return g_string_free(g_string_append_c(text, ')'), false);
}

char *barn_feature_squeeze(const char *expression) {
    char *label = barn_feature_label(expression), *end = label;
    for (const char *c = label; *c; c++)
        if (!g_ascii_isspace(*c)) *end++ = *c;
    *end = '\0';
    return label;
}

bool barn_same_expression(const char *a, const char *b) {
    g_autofree char *left = barn_feature_squeeze(a), *right = barn_feature_squeeze(b);
    return strcmp(left, right) == 0;
}

char *barn_feature_unwrap(const char *text, bool *declared, char **reference) {
    *declared = g_str_has_prefix(text, "C(") && g_str_has_suffix(text, ")");
    if (!*declared) return g_strdup(text);
    g_autofree char *inner = g_strndup(text + 2, strlen(text) - 3);
    g_autoptr(GPtrArray) arguments = barn_features_split(inner);
    if (arguments->len != 1 && arguments->len != 2) return g_strdup(text);
    if (arguments->len == 2) {
        g_auto(GStrv) parts = g_regex_split_simple("^(?:Treatment\\()?(?:reference\\s*=\\s*)?([\"']?)(.*?)\\1\\)?$",
                                                   arguments->pdata[1], 0, 0);
        *reference = g_strdup(g_strv_length(parts) > 2 ? parts[2] : arguments->pdata[1]);
    }
    return g_strdup(arguments->pdata[0]);
}

bool barn_append_class(GString *out, json_object *name) {
    if (json_object_is_type(name, json_type_string))
        barn_append_literal(out, json_object_get_string(name));
    else if (json_is_number(name) && isfinite(json_object_get_double(name)))
        g_string_append(out, json_object_get_string(name));
    else
        return false;
    return true;
}

barn_analysis *barn_recipe_analysis(const model_recipe *recipe, const char *statement, uint64_t seed, barn_error *err) {
    g_autofree char *text =
        recipe->weight ? g_strdup_printf("weight(\n%s\n)\n%s", recipe->weight, statement) : g_strdup(statement);
    g_autoptr(barn_analysis) analysis = barn_analysis_new(text, "model", NULL, err);
    if (!analysis || (recipe->where && !barn_analysis_where(analysis, recipe->where, err))) return NULL;
    barn_analysis_set_seed(analysis, seed);
    return g_steal_pointer(&analysis);
}

void barn_recipe_append_known(GString *out, const model_recipe *recipe) {
    json_object *factors = json_get(recipe->design, "factors"), *guards = json_get(recipe->design, "guards");
    g_string_append(out, MODEL_KNOWN " = (True");
    for (size_t i = 0; i < json_length(guards); i++)
        g_string_append_printf(out, " and\n%s", json_text(json_at(guards, i), "condition"));
    for (size_t i = 0; i < json_length(factors); i++)
        g_string_append_printf(out,
                               json_flag(json_at(factors, i), "text")
                                   ? " and (\n%s\n) is not None"
                                   : " and abs(float(\n%s\n)) <= 1.7976931348623157e308",
                               json_text(json_at(factors, i), "expression"));
    g_string_append(out, ")\n");
}

/* Appends a call up to its features. An unknown row lacks the first of them, and so is left out and counted. */
static void begin_summary(GString *out, const model_recipe *recipe, const char *name) {
    g_string_append_printf(out, "summarize(\"%s\", ", name);
    if (!json_length(json_get(recipe->design, "factors")) && !json_length(json_get(recipe->design, "guards"))) {
        barn_append_features(g_string_append_c(out, '['), recipe->features);
        g_string_append_c(out, ']');
        return;
    }
    for (char **feature = recipe->features; *feature; feature++) {
        bool first = feature == recipe->features;
        barn_append_literal(g_string_append(out, first ? "{" : ", "), *feature);
        g_string_append_printf(out, first ? ": (\n%s\n) if " MODEL_KNOWN " else None" : ":\n%s\n", *feature);
    }
    g_string_append_c(out, '}');
}

void barn_recipe_append_summaries(GString *out, const model_recipe *recipe, const char *group) {
    begin_summary(out, recipe, "model");
    g_string_append_printf(out, group ? ", group=\n%s\n)\n" : "%s)\n", group ? group : "");
    json_object *factors = json_get(recipe->design, "factors");
    g_autoptr(GArray) tables = barn_design_tables(recipe->design);
    for (guint i = 0; i < tables->len; i++) {
        uint64_t set = g_array_index(tables, uint64_t, i);
        g_autofree char *name = barn_design_table_name(set);
        begin_summary(out, recipe, name);
        g_string_append(out, ", group=(");
        for (size_t f = 0; f < json_length(factors); f++)
            if (design_has(set, f))
                g_string_append_printf(out, "\n%s\n,", json_text(json_at(factors, f), "expression"));
        g_string_append(out, barn_design_needs_products(recipe->design, set) ? "))\n" : "), sums_only=True)\n");
    }
}

barn_analysis *barn_recipe_summarize(const model_recipe *recipe, const char *group, uint64_t seed, barn_error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    barn_recipe_append_known(text, recipe);
    barn_recipe_append_summaries(text, recipe, group);
    return barn_recipe_analysis(recipe, text->str, seed, err);
}

barn_result *barn_recipe_run(const model_recipe *recipe, barn_analysis *analysis, barn_dataset *dataset,
                             const barn_run_options *run, barn_error *err) {
    barn_result *result = barn_run(analysis, dataset, run, err);
    json_object *factors = json_get(recipe->design, "factors");
    if (result || !err || err->code != BARN_ERROR_LIMIT || !strstr(err->message, " groups") || !json_length(factors))
        return result;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t f = 0; f < json_length(factors); f++) {
        g_autofree char *label = barn_feature_label(json_text(json_at(factors, f), "expression"));
        g_string_append_printf(names, "%s'%s'", f ? ", " : "", label);
    }
    barn_error_prefix(err, "there are too many levels among %s, so name fewer features", names->str);
    return NULL;
}

void barn_recipe_clear(model_recipe *recipe) {
    g_strfreev(recipe->features);
    g_free(recipe->target);
    g_free(recipe->weight);
    g_free(recipe->where);
    json_object_put(recipe->design);
}
