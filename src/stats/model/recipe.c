/* recipe.c - sorts what a model is asked to use into numbers, factors and terms, by the columns of the first input. */
#include "engine/engine.h"
#include "format/format.h"
#include "stats/model/design.h"
#include "stats/model/features.h"
#include "stats/model/formula.h"
#include "stats/model/moments.h"

typedef struct {
    const barn_source_info *info;
    const barn_model_options *options;
    GHashTable *columns; /* barn_field by name */
    GPtrArray *features, *categorical;
    json_object *design, *factors, *terms, *guards;
    bool takes_factors, is_csv;
    barn_error *err;
} chooser;

static char *resolve(const chooser *c, const char *text) {
    return text && g_hash_table_contains(c->columns, text) ? barn_column_expression(text) : g_strdup(text);
}

/* The column that an expression is, or NULL. */
static const barn_field *column_of(const chooser *c, const char *expression) {
    g_autofree char *label = barn_feature_label(expression);
    return strcmp(label, expression) != 0 ? g_hash_table_lookup(c->columns, label) : NULL;
}

/* Finds an expression's type, and marks the columns that it reads. */
static bool inspect(const chooser *c, const char *expression, barn_type *type, bool *used) {
    const barn_field *field = column_of(c, expression);
    if (field) {
        *type = field->type;
        used[field - c->info->schema.fields] = true;
        return true;
    }
    g_autoptr(barn_analysis) analysis = barn_analysis_select(expression, c->err);
    barn_plan_options options = {.table = c->info->table, .schema = c->info->schema, .rows = BARN_ROWS_KEPT};
    g_autoptr(barn_plan) plan = analysis ? barn_plan_compile(analysis, &options, c->err) : NULL;
    if (!plan) return false;
    size_t count;
    const size_t *columns = barn_plan_columns(plan, &count);
    for (size_t i = 0; i < count; i++) used[columns[i]] = true;
    barn_schema made = barn_plan_rows(plan)->schema;
    *type = made.count == 1 ? made.fields[0].type : BARN_F64;
    return true;
}

/* Returns the factor's bit, or 0 on failure. */
static uint64_t add_factor(const chooser *c, const char *expression, bool is_text) {
    size_t f = 0;
    while (f < json_length(c->factors) && !json_text_is(json_at(c->factors, f), "expression", expression)) f++;
    if (f == MODEL_MAX_FACTORS)
        return barn_fail(c->err, BARN_ERROR_LIMIT, "a model has at most %d categorical features", MODEL_MAX_FACTORS);
    if (f == json_length(c->factors)) {
        json_object *factor = json_append_object(c->factors);
        json_put_text(factor, "expression", expression);
        json_put_flag(factor, "text", is_text);
    }
    return UINT64_C(1) << f;
}

/* Whether an expression may turn a missing value into a number, and does not say itself what that is to count as. */
static bool hides_gaps(const char *expression) {
    static const char *const literal = "\"(\\\\.|[^\"\\\\])*\"|'(\\\\.|[^'\\\\])*'";
    g_autoptr(GRegex) literals = g_regex_new(literal, 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(literals, expression, -1, 0, "0", 0, NULL);
    return bare && g_regex_match_simple("[<>!~]|==|&&|\\|\\||\\b(not|in|if|and|or|bool|where)\\b", bare, 0, 0) &&
           !g_regex_match_simple("\\b(None|default|has|isnan|isfinite)\\b|\\bor\\s+-?[\\d.]+\\s*($|[),])", bare, 0, 0);
}

/* `levels` asks that a prediction know the levels of the texts that the expression reads. */
static bool add_guards(const chooser *c, const char *expression, int64_t feature, uint64_t factors, bool levels) {
    if (column_of(c, expression) || !hides_gaps(expression)) return true;
    g_autofree bool *used = g_new0(bool, c->info->schema.count + 1);
    barn_type type;
    if (!inspect(c, expression, &type, used)) return false;
    for (size_t i = 0; i < c->info->schema.count; i++) {
        const barn_field *field = &c->info->schema.fields[i];
        bool is_float = field->type == BARN_F64 || field->type == BARN_F32;
        if (!used[i] || field->depth || !(field->nullable || is_float || field->type == BARN_STRING)) continue;
        g_autofree char *column = barn_column_expression(field->name);
        g_autofree char *condition = field->type == BARN_STRING ? g_strdup_printf("%s is not None", column)
                                                                : g_strdup_printf("%s == %s", column, column);
        json_object *guard = json_append_object(c->guards);
        json_put_text(guard, "column", column);
        json_put_text(guard, "condition", condition);
        json_put_integer(guard, "feature", feature);
        json_put_count(guard, "factors", factors);
        if (levels && field->type == BARN_STRING && !add_factor(c, column, true)) return false;
    }
    return true;
}

static char *unwrap(const chooser *c, const char *text, bool *declared, char **reference) {
    *declared = false;
    if (g_hash_table_contains(c->columns, text)) return resolve(c, text);
    g_autofree char *inner = barn_feature_unwrap(text, declared, reference);
    return resolve(c, inner);
}

/* Multiplies a term by a text: a factor joins `factors`, and a number `numbers`. */
static bool add_part(const chooser *c, const char *text, uint64_t *factors, GPtrArray *numbers, GString *label) {
    bool declared;
    barn_type type;
    g_autofree char *reference = NULL, *expression = unwrap(c, text, &declared, &reference);
    g_autofree char *name = barn_feature_label(expression);
    g_autofree bool *used = g_new0(bool, c->info->schema.count + 1);
    if (!inspect(c, expression, &type, used)) return false;
    bool is_text = type == BARN_STRING;
    g_string_append_printf(label, "%s%s", label->len ? ":" : "", name);
    for (guint i = 0; i < c->categorical->len; i++) declared |= barn_same_expression(c->categorical->pdata[i], name);
    if (!is_text && !declared) {
        g_ptr_array_add(numbers, g_steal_pointer(&expression));
        return true;
    }
    if (!c->takes_factors)
        return barn_fail(c->err, BARN_ERROR_USAGE, "'%s' is categorical, and this model takes only numbers", name);
    uint64_t bit = add_factor(c, expression, is_text);
    if (!bit) return false;
    json_object *factor = json_at(c->factors, __builtin_ctzll(bit));
    if (declared) json_put_flag(factor, "declared", true);
    json_put_text(factor, "reference", reference);
    *factors |= bit;
    return add_guards(c, expression, -1, bit, false);
}

static int compare_texts(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/* The product of a term's numbers is one feature of the summary. */
static bool add_number(const chooser *c, GPtrArray *numbers, json_object *term) {
    g_autoptr(GString) product = g_string_new(NULL), label = g_string_new(NULL);
    for (guint i = 0; i < numbers->len; i++) {
        g_autofree char *name = barn_feature_label(numbers->pdata[i]);
        g_string_append_printf(label, "%s%s", i ? ":" : "", name);
    }
    g_ptr_array_sort(numbers, compare_texts);
    for (guint i = 0; i < numbers->len; i++)
        g_string_append_printf(product, numbers->len > 1 ? "%s(%s)" : "%s%s", i ? " * " : "",
                               (char *)numbers->pdata[i]);
    guint at = c->features->len;
    if (!g_ptr_array_find_with_equal_func(c->features, product->str, g_str_equal, &at)) {
        at = c->features->len;
        g_ptr_array_add(c->features, g_strdup(product->str));
    } else if (!c->options->formula) {
        return barn_fail(c->err, BARN_ERROR_FAILED, "'%s' is named twice, and so collinear with itself", label->str);
    }
    json_put_integer(term, "feature", at);
    json_put_text(term, "number", label->str);
    for (guint i = 0; i < numbers->len; i++)
        if (!add_guards(c, numbers->pdata[i], at, 0, c->options->kind != BARN_MODEL_KMEANS)) return false;
    return true;
}

static bool add_term(const chooser *c, char *const *parts, size_t count) {
    uint64_t factors = 0;
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) label = g_string_new(NULL);
    if (json_length(c->terms) == BARN_SUMMARY_MAX_FEATURES)
        return barn_fail(c->err, BARN_ERROR_LIMIT, "a model has at most %d features", BARN_SUMMARY_MAX_FEATURES);
    for (size_t i = 0; i < count; i++)
        if (!add_part(c, parts[i], &factors, numbers, label)) return false;
    json_object *term = json_append_object(c->terms);
    json_put_text(term, "label", label->str);
    json_put_count(term, "factors", factors);
    json_put_integer(term, "feature", -1);
    return !numbers->len || add_number(c, numbers, term);
}

static bool mark(const chooser *c, const char *text, bool *used) {
    bool declared;
    barn_type type;
    g_autofree char *reference = NULL, *expression = text ? unwrap(c, text, &declared, &reference) : NULL;
    return !expression || inspect(c, expression, &type, used);
}

/* pandas and R save the rows' labels as a first column with no name. That is read as "c1", or by pandas as "Unnamed:
 * 0". A table with no header has a "c2" as well. */
static bool is_index(const chooser *c, size_t column) {
    const barn_field *field = &c->info->schema.fields[column];
    if (column > 0 || c->info->schema.count == 1 || field->type == BARN_F64 || field->type == BARN_F32) return false;
    return g_str_equal(field->name, "Unnamed: 0") ||
           (c->is_csv && g_str_equal(field->name, "c1") && !g_hash_table_contains(c->columns, "c2"));
}

/* Adds each column that is not `used`, by the target or the weight either. */
static bool add_other_columns(const chooser *c, const model_recipe *recipe, bool *used) {
    if (!mark(c, recipe->target, used) || !mark(c, recipe->weight, used)) return false;
    json_object *unused = json_put_array(c->design, "unused");
    for (size_t i = 0; i < c->info->schema.count; i++) {
        const barn_field *field = &c->info->schema.fields[i];
        if (used[i] || field->alias) continue;
        if (field->depth || (field->type == BARN_STRING && !c->takes_factors)) {
            json_append(unused, barn_json_text(field->name));
            continue;
        }
        if (is_index(c, i))
            return barn_fail(c->err, BARN_ERROR_FAILED,
                             "the first column, '%s', looks like an index that was saved with no name; name the "
                             "features, or write '. - `%s`' in a formula",
                             field->name, field->name);
        if (field->unreadable)
            return barn_fail(c->err, BARN_ERROR_UNSUPPORTED, "cannot read the column '%s' (%s); name the features",
                             field->name, field->unreadable);
        g_autofree char *column = barn_column_expression(field->name);
        if (!add_term(c, &column, 1)) return false;
    }
    return json_length(c->terms) ||
           barn_fail(c->err, BARN_ERROR_FAILED, "'%s' has no column to serve as a feature", c->info->url);
}

static bool is_dot(const GPtrArray *term) { return term->len == 1 && strcmp(term->pdata[0], ".") == 0; }

/* Whether the formula has the term that is left when one part is taken from `term`. */
static bool has_rest(const model_formula *formula, GPtrArray *term, const char *part) {
    if (term->len == 1) return formula->intercept;
    for (guint i = 0; i < formula->terms->len; i++) {
        const GPtrArray *other = formula->terms->pdata[i];
        bool same = other->len == term->len - 1;
        for (guint k = 0; same && k < other->len; k++)
            same = !g_str_equal(other->pdata[k], part) &&
                   g_ptr_array_find_with_equal_func(term, other->pdata[k], g_str_equal, NULL);
        if (same) return true;
    }
    return false;
}

/* As 1 and 0, true and false give the fit of a factor only where the rest of the term stands for false. */
static bool declare_truths(const chooser *c, const model_formula *formula, GPtrArray *term) {
    g_autofree bool *used = g_new0(bool, c->info->schema.count + 1);
    for (guint i = 0; i < term->len; i++) {
        if (has_rest(formula, term, term->pdata[i])) continue;
        bool declared;
        barn_type type;
        g_autofree char *reference = NULL, *expression = unwrap(c, term->pdata[i], &declared, &reference);
        if (!inspect(c, expression, &type, used)) return false;
        if (type == BARN_BOOL) g_ptr_array_add(c->categorical, barn_feature_label(expression));
    }
    return true;
}

static bool add_formula(const chooser *c, model_recipe *recipe, bool *used) {
    if (!barn_is_regression(c->options->kind) || c->options->target || c->options->features)
        return barn_fail(c->err, BARN_ERROR_USAGE,
                         "a formula is for a regression, and stands in place of the target and the features");
    g_auto(model_formula) formula = {0};
    if (!barn_model_formula_parse(&formula, c->options->formula, c->err)) return false;
    recipe->target = resolve(c, formula.target);
    json_put_text(c->design, "formula", c->options->formula);
    json_put_flag(c->design, "intercept", formula.intercept);
    for (guint i = 0; i < formula.terms->len; i++)
        if (!is_dot(formula.terms->pdata[i]) && !declare_truths(c, &formula, formula.terms->pdata[i])) return false;
    /* The dot leaves out the columns that are terms by themselves, or are taken away. */
    for (guint i = 0; i < formula.terms->len + formula.removed->len; i++) {
        bool kept = i < formula.terms->len;
        const GPtrArray *term = kept ? formula.terms->pdata[i] : formula.removed->pdata[i - formula.terms->len];
        if (term->len > 1 || is_dot(term)) continue;
        bool declared;
        g_autofree char *reference = NULL, *expression = unwrap(c, term->pdata[0], &declared, &reference);
        if ((column_of(c, expression) || (!kept && !strchr(expression, '('))) && !mark(c, expression, used))
            return false;
    }
    for (guint i = 0; i < formula.terms->len; i++) {
        const GPtrArray *term = formula.terms->pdata[i];
        if (is_dot(term) ? !add_other_columns(c, recipe, used) : !add_term(c, (char **)term->pdata, term->len))
            return false;
    }
    return true;
}

static bool add_terms(const chooser *c, model_recipe *recipe) {
    g_autofree bool *used = g_new0(bool, c->info->schema.count + 1);
    if (c->options->formula) return add_formula(c, recipe, used);
    if (!c->options->features) return add_other_columns(c, recipe, used);
    g_autoptr(GPtrArray) listed = barn_features_split(c->options->features);
    for (guint i = 0; i < listed->len; i++)
        if (!add_term(c, (char **)listed->pdata + i, 1)) return false;
    return true;
}

/* The features of a recipe that has no design are all numbers, and only lack their guards. */
static bool guard_features(const chooser *c, const model_recipe *recipe) {
    for (int64_t i = 0; recipe->features[i]; i++)
        if (!add_guards(c, recipe->features[i], i, 0, false)) return false;
    return !recipe->target || add_guards(c, recipe->target, -1, 0, false);
}

static bool choose(model_recipe *recipe, barn_source *source, const barn_model_options *options, barn_error *err) {
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) features = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) categorical = barn_features_split(options->categorical ? options->categorical : "");
    recipe->design = json_object_new_object();
    chooser c = {.info = barn_source_describe(source),
                 .options = options,
                 .columns = columns,
                 .features = features,
                 .categorical = categorical,
                 .design = recipe->design,
                 .factors = json_put_array(recipe->design, "factors"),
                 .terms = json_put_array(recipe->design, "terms"),
                 .guards = json_put_array(recipe->design, "guards"),
                 .takes_factors = barn_is_regression(options->kind) || options->kind == BARN_MODEL_PCA,
                 .is_csv = source->file && g_str_equal(source->file->format, "csv"),
                 .err = err};
    for (size_t i = 0; i < c.info->schema.count; i++)
        g_hash_table_insert(columns, (void *)c.info->schema.fields[i].name, (void *)&c.info->schema.fields[i]);
    json_put_flag(c.design, "intercept", true);
    if (recipe->features) return guard_features(&c, recipe);
    recipe->target = resolve(&c, options->target);
    recipe->weight = resolve(&c, options->weight);
    recipe->where = g_strdup(options->where);
    if (!add_terms(&c, recipe)) return false;
    if (!json_length(c.terms)) return barn_fail(err, BARN_ERROR_USAGE, "the list of features is empty");
    if (barn_is_regression(options->kind) || options->kind == BARN_MODEL_BAYES) {
        if (!add_guards(&c, recipe->target, -1, 0, false)) return false;
    } else if (!features->len) {
        g_ptr_array_add(features, g_strdup("1")); /* a summary needs a feature */
    }
    if (options->kind == BARN_MODEL_LINEAR) {
        g_autofree char *label = barn_feature_label(recipe->target);
        if (g_ptr_array_find_with_equal_func(features, recipe->target, g_str_equal, NULL))
            return barn_fail(err, BARN_ERROR_FAILED, "'%s' is both a feature and the target", label);
        g_ptr_array_add(features, g_strdup(recipe->target));
    }
    g_ptr_array_add(features, NULL);
    recipe->features = g_strdupv((char **)features->pdata);
    return true;
}

static barn_source *open_first(barn_dataset *dataset, const barn_run_options *run, barn_error *err) {
    barn_source *source = barn_dataset_open(dataset, 0, err);
    for (size_t i = 1; !source && run && run->skip_bad_files && i < barn_dataset_size(dataset); i++)
        source = barn_dataset_open(dataset, i, err);
    return source;
}

bool barn_recipe_make(model_recipe *recipe, barn_dataset *dataset, const barn_model_options *options,
                      const barn_run_options *run, barn_error *err) {
    if (!recipe->features && !options->target && !options->formula &&
        (barn_is_regression(options->kind) || options->kind == BARN_MODEL_BAYES))
        return barn_fail(err, BARN_ERROR_USAGE, "this model needs a target: the column that it predicts");
    g_autoptr(barn_source) source = open_first(dataset, run, err);
    return barn_ranks_agree(run ? run->ranks : NULL, source && choose(recipe, source, options, err), err);
}
