/* features.c - chooses a model's features, and writes the analysis that computes them. */
#include "stats/model/features.h"
#include "engine/engine.h"
#include "format/format.h"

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

static char *column_expression(const char *name) {
    GString *text = g_string_new("col(");
    barn_append_literal(text, name);
    return g_string_free(g_string_append_c(text, ')'), false);
}

static char *resolve(barn_schema schema, const char *text) {
    for (size_t i = 0; text && i < schema.count; i++)
        if (strcmp(text, schema.fields[i].name) == 0) return column_expression(text);
    return g_strdup(text);
}

/* Marks the columns that an expression reads. */
static bool mark_columns(const barn_source_info *info, const char *expression, bool *used, barn_error *err) {
    if (!expression) return true;
    g_autoptr(barn_analysis) analysis = barn_analysis_select(expression, err);
    barn_plan_options options = {.table = info->table, .schema = info->schema, .rows = BARN_ROWS_KEPT};
    g_autoptr(barn_plan) plan = analysis ? barn_plan_compile(analysis, &options, err) : NULL;
    if (!plan) return false;
    size_t count;
    const size_t *columns = barn_plan_columns(plan, &count);
    for (size_t i = 0; i < count; i++) used[columns[i]] = true;
    return true;
}

static bool add_other_columns(const model_recipe *recipe, const barn_source_info *info, GPtrArray *features,
                              barn_error *err) {
    g_autofree bool *used = g_new0(bool, info->schema.count + 1);
    if (!mark_columns(info, recipe->target, used, err) || !mark_columns(info, recipe->weight, used, err)) return false;
    for (size_t i = 0; i < info->schema.count; i++) {
        const barn_field *field = &info->schema.fields[i];
        if (used[i] || field->alias || field->depth || field->type == BARN_BOOL || field->type == BARN_STRING) continue;
        if (field->unreadable)
            return barn_fail(err, BARN_ERROR_UNSUPPORTED, "cannot read the column '%s' (%s); name the features",
                             field->name, field->unreadable);
        g_ptr_array_add(features, column_expression(field->name));
    }
    return features->len ||
           barn_fail(err, BARN_ERROR_FAILED, "'%s' has no numeric column to serve as a feature", info->url);
}

static barn_source *open_first(barn_dataset *dataset, const barn_run_options *run, barn_error *err) {
    barn_source *source = barn_dataset_open(dataset, 0, err);
    for (size_t i = 1; !source && run && run->skip_bad_files && i < barn_dataset_size(dataset); i++)
        source = barn_dataset_open(dataset, i, err);
    return source;
}

static bool choose(model_recipe *recipe, barn_source *source, const barn_model_options *options, barn_error *err) {
    const barn_source_info *info = barn_source_describe(source);
    recipe->target = resolve(info->schema, options->target);
    recipe->weight = resolve(info->schema, options->weight);
    recipe->where = g_strdup(options->where);
    g_autoptr(GPtrArray) features = barn_features_split(options->features ? options->features : "");
    for (guint i = 0; i < features->len; i++) {
        g_autofree char *typed = features->pdata[i];
        features->pdata[i] = resolve(info->schema, typed);
    }
    if (!options->features && !add_other_columns(recipe, info, features, err)) return false;
    if (!features->len) return barn_fail(err, BARN_ERROR_USAGE, "the list of features is empty");
    g_ptr_array_add(features, NULL);
    recipe->features = g_strdupv((char **)features->pdata);
    return true;
}

bool barn_recipe_make(model_recipe *recipe, barn_dataset *dataset, const barn_model_options *options,
                      const barn_run_options *run, barn_error *err) {
    g_autoptr(barn_source) source = open_first(dataset, run, err);
    return barn_ranks_agree(run ? run->ranks : NULL, source && choose(recipe, source, options, err), err);
}

barn_analysis *barn_recipe_analysis(const model_recipe *recipe, const char *statement, uint64_t seed, barn_error *err) {
    g_autofree char *text =
        recipe->weight ? g_strdup_printf("weight(\n%s\n)\n%s", recipe->weight, statement) : g_strdup(statement);
    g_autoptr(barn_analysis) analysis = barn_analysis_new(text, "model", NULL, err);
    if (!analysis || (recipe->where && !barn_analysis_where(analysis, recipe->where, err))) return NULL;
    barn_analysis_set_seed(analysis, seed);
    return g_steal_pointer(&analysis);
}

barn_analysis *barn_recipe_summarize(const model_recipe *recipe, const char *group, uint64_t seed, barn_error *err) {
    g_autoptr(GString) text = g_string_new("summarize(\"model\", [");
    barn_append_features(text, recipe->features);
    g_string_append_printf(text, group ? "], group=\n%s\n)" : "]%s)", group ? group : "");
    return barn_recipe_analysis(recipe, text->str, seed, err);
}

void barn_recipe_clear(model_recipe *recipe) {
    g_strfreev(recipe->features);
    g_free(recipe->target);
    g_free(recipe->weight);
    g_free(recipe->where);
}
