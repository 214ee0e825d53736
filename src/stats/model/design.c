/* design.c - finds the levels in a result's tables, and puts together Γ of a model's columns. */
#include "stats/model/design.h"
#include "base/arena.h"
#include "result/summary/state.h"
#include "stats/model/features.h"
#include "stats/model/moments.h"

enum { MOST_MARKERS = 3 };

bool barn_design_check(const json_object *design, size_t features, barn_error *err) {
    json_object *factors = json_get(design, "factors"), *terms = json_get(design, "terms");
    json_object *guards = json_get(design, "guards");
    size_t count = json_length(factors);
    bool ok = count <= MODEL_MAX_FACTORS && json_length(terms) <= BARN_SUMMARY_MAX_FEATURES;
    for (size_t i = 0; ok && i < count; i++) ok = json_text(json_at(factors, i), "expression");
    for (size_t i = 0; ok && i < json_length(terms); i++) {
        json_object *term = json_at(terms, i);
        int64_t feature = json_integer(term, "feature");
        ok = json_text(term, "label") && !(design_factors(term) >> count) && feature < (int64_t)features &&
             (feature < 0 ? feature == -1 && design_factors(term) : json_text(term, "number") != NULL);
    }
    for (size_t i = 0; ok && i < json_length(guards); i++)
        ok = json_text(json_at(guards, i), "column") && json_text(json_at(guards, i), "condition");
    return ok || barn_fail(err, BARN_ERROR_FORMAT, "the summary's \"design\" is malformed");
}

/* Keeps only the sets that are within no other. */
static void add_set(GArray *sets, uint64_t set) {
    for (guint i = sets->len; i-- > 0;) {
        uint64_t other = g_array_index(sets, uint64_t, i);
        if (!(set & ~other)) return;
        if (!(other & ~set)) g_array_remove_index(sets, i);
    }
    if (set) g_array_append_val(sets, set);
}

GArray *barn_design_tables(const json_object *design) {
    GArray *sets = g_array_new(false, false, sizeof(uint64_t));
    json_object *terms = json_get(design, "terms");
    for (size_t i = 0; i < json_length(terms); i++) {
        uint64_t own = design_factors(json_at(terms, i));
        for (size_t j = 0; own && j <= i; j++) add_set(sets, own | design_factors(json_at(terms, j)));
    }
    for (size_t f = 0; f < json_length(json_get(design, "factors")); f++) add_set(sets, UINT64_C(1) << f);
    return sets;
}

char *barn_design_table_name(uint64_t factors) { return g_strdup_printf("levels_%" PRIx64, factors); }

bool barn_design_needs_products(const json_object *design, uint64_t factors) {
    json_object *terms = json_get(design, "terms");
    for (size_t i = 0; i < json_length(terms); i++) {
        uint64_t own = design_factors(json_at(terms, i));
        if (own && !(own & ~factors) && json_integer(json_at(terms, i), "feature") >= 0) return true;
    }
    return false;
}

typedef struct {
    const char *expression;
    bool text;
    GPtrArray *levels;  /* the reference first, and the others ascending */
    GHashTable *places; /* of the levels */
} factor;

typedef struct {
    uint64_t factors;
    const barn_summary *summary;
    const barn_group **groups;
    size_t count;
    char **levels; /* for each group, one for each factor of the table */
} table;

typedef struct {
    factor factors[MODEL_MAX_FACTORS];
    size_t factor_count, table_count;
    table *tables;
    barn_arena arena;
} census;

static void clear_census(census *c) {
    for (size_t f = 0; f < c->factor_count; f++) {
        g_ptr_array_unref(c->factors[f].levels);
        g_hash_table_unref(c->factors[f].places);
    }
    barn_arena_clear(&c->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(census, clear_census)

static void list_groups(census *c, table *t) {
    g_autofree const barn_group **groups = barn_summary_groups(t->summary, &t->count);
    t->groups = barn_arena_copy(&c->arena, groups, (t->count + 1) * sizeof *groups);
}

static bool read_table(census *c, table *t, const barn_result *result, barn_error *err) {
    g_autofree char *wanted = barn_design_table_name(t->factors);
    const char *name;
    for (size_t i = 0; (t->summary = barn_result_summary_at(result, NULL, i, &name)); i++)
        if (strcmp(name, wanted) == 0) break;
    if (!t->summary) return barn_fail(err, BARN_ERROR_FORMAT, "the result lacks the summary '%s'", wanted);
    list_groups(c, t);
    size_t width = __builtin_popcountll(t->factors);
    char **level = t->levels = barn_arena_new(&c->arena, char *, (t->count * width));
    for (size_t g = 0; g < t->count; g++) {
        const char *key = t->groups[g]->key.text;
        for (size_t f = 0; f < c->factor_count; f++) {
            if (!design_has(t->factors, f)) continue;
            if (!key) return barn_fail(err, BARN_ERROR_FORMAT, "a group of the summary '%s' is malformed", wanted);
            size_t size = strcspn(key, BARN_GROUP_SEPARATOR);
            *level = barn_arena_text(&c->arena, key, size);
            if (g_hash_table_insert(c->factors[f].places, *level, NULL)) g_ptr_array_add(c->factors[f].levels, *level);
            level++;
            key = key[size] ? key + size + 1 : NULL;
        }
    }
    return true;
}

static int compare_levels(const void *left, const void *right, void *owner) {
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    if (((const factor *)owner)->text) return strcmp(a, b);
    long double x = g_ascii_strtod(a, NULL), y = g_ascii_strtod(b, NULL);
    return x == y ? strcmp(a, b) : (x > y) - (x < y);
}

static bool order_levels(factor *f, const char *reference, barn_error *err) {
    g_ptr_array_sort_with_data(f->levels, compare_levels, f);
    guint at = 0;
    if (reference && !g_ptr_array_find_with_equal_func(f->levels, reference, g_str_equal, &at)) {
        g_autofree char *label = barn_feature_label(f->expression);
        return barn_fail(err, BARN_ERROR_NOT_FOUND, "no complete row has the level '%s' of '%s'", reference, label);
    }
    if (at) g_ptr_array_insert(f->levels, 0, g_ptr_array_steal_index(f->levels, at));
    for (guint i = 0; i < f->levels->len; i++) g_hash_table_insert(f->places, f->levels->pdata[i], GUINT_TO_POINTER(i));
    return true;
}

static bool take_census(census *c, const json_object *design, const barn_result *result, barn_error *err) {
    json_object *factors = json_get(design, "factors");
    for (size_t f = 0; f < json_length(factors); f++)
        c->factors[c->factor_count++] =
            (factor){json_text(json_at(factors, f), "expression"), json_flag(json_at(factors, f), "text"),
                     g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal)};
    g_autoptr(GArray) sets = barn_design_tables(design);
    c->tables = barn_arena_new(&c->arena, table, (sets->len + 1));
    for (; c->table_count < sets->len; c->table_count++) {
        c->tables[c->table_count].factors = g_array_index(sets, uint64_t, c->table_count);
        if (!read_table(c, &c->tables[c->table_count], result, err)) return false;
    }
    for (size_t f = 0; f < c->factor_count; f++)
        if (!order_levels(&c->factors[f], json_text(json_at(factors, f), "reference"), err)) return false;
    return true;
}

static void append_level(GString *out, const factor *f, const char *level) {
    if (f->text)
        barn_append_literal(out, level);
    else
        g_string_append(out, level);
}

/* Whether the text is one number with a currency or percent sign: "-$1,200.50" or "5,2 %", but not "10-20%". */
static bool is_amount(const char *text) {
    if (!g_utf8_validate(text, -1, NULL)) return false;
    size_t digits = 0, signs = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (g_ascii_isdigit(*text))
            digits++;
        else if (c == '%' || g_unichar_type(c) == G_UNICODE_CURRENCY_SYMBOL)
            signs++;
        else if (!g_unichar_isspace(c) && !strchr(digits ? ".,)" : ".(+-", *text))
            return false;
    }
    return digits && signs == 1;
}

/* A spreadsheet saves amounts as it shows them. They are read as texts, and each would get a coefficient. */
static bool check_amounts(const factor *f, barn_error *err) {
    const char *example = NULL;
    size_t amounts = 0;
    for (guint i = 0; i < f->levels->len; i++) {
        if (!is_amount(f->levels->pdata[i])) continue;
        example = f->levels->pdata[i];
        amounts++;
    }
    /* Two levels give the same fit as two numbers. */
    if (f->levels->len <= 2 || 2 * amounts <= f->levels->len) return true;
    g_autofree char *label = barn_feature_label(f->expression);
    return barn_fail(err, BARN_ERROR_FAILED,
                     "'%s' holds amounts such as '%s', which are text; save them as plain numbers; if these are "
                     "categories, write the feature as C(%s)",
                     label, example, f->expression);
}

/* Among texts these are read as texts, and the rows with gaps would be fitted as a category. "None" often is one. */
static bool check_gaps(const factor *f, barn_error *err) {
    static const char *const words[] = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan"};
    g_autoptr(GString) markers = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_hash_table_contains(f->places, words[i]))
            g_string_append_printf(markers, "%s%s", markers->len ? "," : "", words[i]);
    if (!markers->len) return true;
    g_autofree char *label = barn_feature_label(f->expression);
    return barn_fail(err, BARN_ERROR_FAILED,
                     "'%s' holds '%s'; if that marks a gap, read the table with --missing '%s'; if it is a category, "
                     "write the feature as C(%s)",
                     label, markers->str, markers->str, f->expression);
}

/* Numbers among which a marker such as "." is common are read as texts, and must not pass for categories. */
static bool check_levels(const factor *f, barn_error *err) {
    if (!check_amounts(f, err) || !check_gaps(f, err)) return false;
    g_autoptr(GString) markers = g_string_new(NULL);
    size_t others = 0;
    for (guint i = 0; i < f->levels->len; i++) {
        char *level = f->levels->pdata[i], *end;
        g_ascii_strtod(level, &end);
        if (end > level && (!*end || (*end == ',' && !end[1 + strspn(end + 1, "0123456789")]))) continue;
        if (++others <= MOST_MARKERS) g_string_append_printf(markers, "%s%s", others > 1 ? "," : "", level);
    }
    if (!others || others > MOST_MARKERS || f->levels->len <= 2 * others) return true;
    g_autofree char *label = barn_feature_label(f->expression);
    return barn_fail(err, BARN_ERROR_FAILED,
                     "'%s' holds numbers and '%s'; if that marks a gap, read the table with --missing '%s'; if these "
                     "are categories, write the feature as C(%s)",
                     label, markers->str, markers->str, f->expression);
}

typedef struct {
    size_t moment;               /* the index of its number in Γ; 0 if it has none */
    const char *number;          /* that number's label */
    uint64_t factors, contrasts; /* the latter leave out their reference level */
    size_t skipped;              /* 1 if its first combination of levels is left out */
    size_t first;                /* the index of its first column in the new Γ */
} term;

/* R's rule: a factor leaves out its reference level if the rest of the term is within a simpler term. */
static void choose_contrasts(term *terms, size_t count, size_t index, bool intercept) {
    term *t = &terms[index];
    int order = __builtin_popcountll(t->factors);
    for (size_t i = intercept ? 0 : 1; t->factors && i < count; i++) {
        int other = __builtin_popcountll(terms[i].factors);
        if (terms[i].moment != t->moment || other > order || (other == order && i >= index)) continue;
        t->skipped = 1;
        for (size_t f = 0; f < MODEL_MAX_FACTORS; f++)
            if (!(t->factors & ~(UINT64_C(1) << f) & ~terms[i].factors)) t->contrasts |= t->factors & UINT64_C(1) << f;
    }
    if (t->contrasts) t->skipped = 0;
}

static bool name_columns(const census *c, const term *t, const char *const *numbers, GPtrArray *expressions,
                         GPtrArray *labels, barn_error *err) {
    double combinations = 1;
    const factor *largest = NULL;
    for (const factor *f = c->factors; f < c->factors + c->factor_count; f++) {
        if (!design_has(t->factors, f - c->factors)) continue;
        combinations *= f->levels->len - (double)design_has(t->contrasts, f - c->factors);
        if (!largest || f->levels->len > largest->levels->len) largest = f;
    }
    if (largest && combinations + labels->len >= BARN_SUMMARY_MAX_FEATURES) {
        g_autofree char *label = barn_feature_label(largest->expression);
        return barn_fail(err, BARN_ERROR_LIMIT, "'%s' has %u levels, and a model at most %d columns; name the features",
                         label, largest->levels->len, BARN_SUMMARY_MAX_FEATURES);
    }
    for (size_t k = t->skipped; (double)k < combinations; k++) {
        GString *label = g_string_new(t->number), *text = g_string_new(NULL);
        if (t->moment) g_string_printf(text, t->factors ? "(%s)" : "%s", numbers[t->moment - 1]);
        for (size_t i = 0, rest = k; i < c->factor_count; i++) {
            if (!design_has(t->factors, i)) continue;
            const factor *f = &c->factors[i];
            size_t from = design_has(t->contrasts, i), width = f->levels->len - from;
            const char *level = f->levels->pdata[from + rest % width];
            g_autofree char *name = barn_feature_label(f->expression);
            rest /= width;
            g_string_append_printf(label, "%s%s[%s%s]", label->len ? ":" : "", name, from ? "T." : "", level);
            g_string_append_printf(text, "%s((%s) == ", text->len ? " * " : "", f->expression);
            append_level(text, f, level);
            g_string_append_c(text, ')');
        }
        g_ptr_array_add(labels, g_string_free(label, false));
        g_ptr_array_add(expressions, g_string_free(text, false));
    }
    return true;
}

/* The term's one column that is not 0 in a group of a table, or SIZE_MAX. */
static size_t column_of(const census *c, const term *t, const table *source, size_t group) {
    if (!t->factors) return t->first;
    char *const *level = source->levels + group * __builtin_popcountll(source->factors);
    size_t place = 0, stride = 1;
    for (size_t f = 0; f < c->factor_count; level += design_has(source->factors, f++)) {
        if (!design_has(t->factors, f)) continue;
        size_t at = GPOINTER_TO_UINT(g_hash_table_lookup(c->factors[f].places, *level));
        size_t from = design_has(t->contrasts, f);
        if (at < from) return SIZE_MAX;
        place += (at - from) * stride;
        stride *= c->factors[f].levels->len - from;
    }
    return place < t->skipped ? SIZE_MAX : t->first + place - t->skipped;
}

static bool add_block(const census *c, const term *a, const term *b, const table *plain, summary_group *into,
                      barn_error *err) {
    uint64_t factors = a->factors | b->factors;
    const table *source = factors ? c->tables : plain;
    while (factors & ~source->factors) source++;
    size_t count, expected;
    barn_summary_features(source->summary, &count);
    barn_summary_features(plain->summary, &expected);
    if (count != expected || (a->moment && b->moment && barn_summary_is_sums_only(source->summary)))
        return barn_fail(err, BARN_ERROR_FORMAT, "the result's summaries do not belong together");
    for (size_t g = 0; g < source->count; g++) {
        size_t i = column_of(c, a, source, g), j = column_of(c, b, source, g);
        if (i == SIZE_MAX || j == SIZE_MAX) continue;
        barn_wide sum = barn_group_moment(source->groups[g], a->moment, b->moment);
        if (!barn_group_add(into, summary_cell(i, j), sum.high, err) ||
            !barn_group_add(into, summary_cell(i, j), sum.low, err))
            return false;
    }
    return true;
}

static void add_term(GArray *terms, const json_object *item) {
    term t = {(size_t)json_integer(item, "feature") + 1, json_text(item, "number"), .factors = design_factors(item)};
    g_array_append_val(terms, t);
}

static bool choose_terms(GArray *terms, const json_object *all, const char *list, size_t target, barn_error *err) {
    for (size_t i = 0; !list && i < json_length(all); i++)
        if (target == SIZE_MAX || json_integer(json_at(all, i), "feature") != (int64_t)target)
            add_term(terms, json_at(all, i));
    g_autoptr(GPtrArray) wanted = barn_features_split(list ? list : "");
    for (guint k = 0; k < wanted->len; k++) {
        g_autoptr(GString) known = g_string_new(NULL);
        bool declared;
        g_autofree char *reference = NULL, *name = barn_feature_unwrap(wanted->pdata[k], &declared, &reference);
        size_t i = 0;
        for (; i < json_length(all); i++) {
            if (barn_same_expression(name, json_text(json_at(all, i), "label"))) break;
            g_string_append_printf(known, " '%s'", json_text(json_at(all, i), "label"));
        }
        if (i == json_length(all))
            return barn_fail(err, BARN_ERROR_NOT_FOUND, "the summary has no feature '%s', only%s",
                             (char *)wanted->pdata[k], known->str);
        add_term(terms, json_at(all, i));
    }
    return true;
}

static bool fill(model_columns *columns, census *c, const GArray *terms, const barn_summary *numbers, barn_error *err) {
    table plain = {.summary = numbers};
    list_groups(c, &plain);
    summary_group *into = barn_summary_group(columns->summary, (barn_group_key){.type = BARN_BOOL}, err);
    if (!into) return false;
    columns->summary->left_out = barn_summary_left_out(numbers);
    for (size_t g = 0; g < plain.count; g++) {
        into->base.rows += plain.groups[g]->rows;
        into->base.negative += plain.groups[g]->negative;
    }
    const term *all = (const term *)terms->data;
    for (guint i = 0; i < terms->len; i++)
        for (guint j = 0; j <= i; j++)
            if (!add_block(c, &all[i], &all[j], &plain, into, err)) return false;
    return true;
}

bool barn_design_expand(model_columns *columns, const json_object *design, const barn_result *result,
                        const barn_summary *numbers, size_t target, const barn_model_options *options,
                        barn_error *err) {
    g_auto(census) c = {0};
    g_autoptr(GArray) terms = g_array_new(false, true, sizeof(term));
    g_array_set_size(terms, 1); /* the constant */
    if (!take_census(&c, design, result, err) ||
        !choose_terms(terms, json_get(design, "terms"), options->features, target, err))
        return false;
    size_t count, chosen = terms->len;
    const char *const *features = barn_summary_features(numbers, &count);
    bool regression = barn_is_regression(options->kind);
    g_autofree char *target_label = regression ? barn_feature_label(features[target]) : NULL;
    if (regression) g_array_append_val(terms, ((term){.moment = target + 1, .number = target_label}));
    g_autoptr(GPtrArray) expressions = g_ptr_array_new_with_free_func(g_free);
    columns->labels = g_ptr_array_new_with_free_func(g_free);
    columns->features = g_array_new(false, false, sizeof(size_t));
    term *all = (term *)terms->data;
    for (size_t i = 1; i < terms->len; i++) {
        if (regression) choose_contrasts(all, chosen, i, !options->no_intercept);
        for (size_t f = 0; f < c.factor_count; f++)
            if (design_has(all[i].factors, f) && !json_flag(json_at(json_get(design, "factors"), f), "declared") &&
                !check_levels(&c.factors[f], err))
                return false;
        all[i].first = expressions->len + 1;
        if (!name_columns(&c, &all[i], features, expressions, columns->labels, err)) return false;
        size_t place = all[i].moment - 1;
        if (all[i].moment && i < chosen) g_array_append_val(columns->features, place);
        columns->factors |= all[i].factors;
    }
    if (expressions->len <= regression) return barn_fail(err, BARN_ERROR_USAGE, "the model has no feature that varies");
    columns->summary = barn_summary_new((const char *const *)expressions->pdata, expressions->len, err);
    return columns->summary && fill(columns, &c, terms, numbers, err);
}

void barn_columns_clear(model_columns *columns) {
    barn_summary_free(columns->summary);
    if (columns->labels) g_ptr_array_unref(columns->labels);
    if (columns->features) g_array_unref(columns->features);
}

static void add_levels(json_object *model, const factor *f, GString *condition) {
    json_object *all = json_get(model, "levels") ? json_get(model, "levels") : json_put_object(model, "levels");
    g_autofree char *label = barn_feature_label(f->expression);
    json_object *levels = json_put_array(all, label);
    g_string_append_printf(condition, "%s(%s) in (", condition->len ? " and " : "", f->expression);
    for (guint i = 0; i < f->levels->len; i++) {
        json_append(levels, barn_json_text(f->levels->pdata[i]));
        append_level(condition, f, f->levels->pdata[i]);
        g_string_append(condition, ", ");
    }
    g_string_append_c(condition, ')');
}

bool barn_design_describe(json_object *model, const json_object *design, const barn_result *result,
                          const size_t *features, size_t count, uint64_t factors, barn_error *err) {
    g_auto(census) c = {0};
    if (!take_census(&c, design, result, err)) return false;
    g_autoptr(GString) condition = g_string_new(NULL);
    json_object *guards = json_get(design, "guards"), *unused = json_get(design, "unused");
    uint64_t listed = factors;
    for (size_t i = 0; i < json_length(guards); i++) {
        json_object *guard = json_at(guards, i);
        bool needed = design_factors(guard) & factors;
        for (size_t k = 0; k < count; k++) needed |= json_integer(guard, "feature") == (int64_t)features[k];
        if (!needed) continue;
        if (!strstr(condition->str, json_text(guard, "condition")))
            g_string_append_printf(condition, "%s%s", condition->len ? " and " : "", json_text(guard, "condition"));
        for (size_t f = 0; f < c.factor_count; f++)
            if (json_text_is(guard, "column", c.factors[f].expression) &&
                c.factors[f].levels->len <= BARN_SUMMARY_MAX_FEATURES)
                listed |= UINT64_C(1) << f;
    }
    for (size_t f = 0; f < c.factor_count; f++)
        if (design_has(listed, f)) add_levels(model, &c.factors[f], condition);
    if (condition->len) {
        json_put_text(model, "requires", condition->str);
        json_put_text(model, "format", MODEL_FORMAT_2);
    }
    enum { MOST_NAMED = 10 };
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_length(unused), MOST_NAMED); i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", json_text_at(unused, i) ? json_text_at(unused, i) : "");
    if (json_length(unused) > MOST_NAMED)
        g_string_append_printf(names, " and %zu more", json_length(unused) - MOST_NAMED);
    if (names->len) barn_model_warn(model, "columns that are no single number are left out: %s", names->str);
    return true;
}
