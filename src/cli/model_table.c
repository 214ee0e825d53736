/* model_table.c - see model_table.h. */
#include "model_table.h"
#include "cli.h"
#include <math.h>

/* Tables have a row for each feature, and a column for each of the first few components, classes or clusters. */
enum { MOST_COLUMNS = 10 };

static json_object *item(json_object *model, const char *key, size_t index) {
    return json_at(json_get(model, key), index);
}

static void add_value(cli_table *table, json_object *value, int digits) {
    if (json_object_is_type(value, json_type_double))
        cli_table_add(table, "%.*g", digits, json_object_get_double(value));
    else
        cli_table_add(table, "%s", value ? json_object_get_string(value) : "");
}

static double number(json_object *model, const char *key) {
    const char *text = json_text(model, key); /* digits, "nan" or "inf" */
    return text ? g_ascii_strtod(text, NULL) : NAN;
}

static void print_terms(json_object *model, const char *score) {
    json_object *errors = json_get(model, "standard_errors");
    g_autofree char *chance = g_strdup_printf("P>|%s|", score);
    cli_table *table = cli_table_new(errors ? "lrrrrrr" : "lr");
    cli_table_add_all(table, "term", "coefficient", NULL);
    if (errors) cli_table_add_all(table, "standard error", score, chance, "[0.025", "0.975]", NULL);
    json_object_object_foreach(json_get(model, "coefficients"), name, value) {
        if (strcmp(name, "intercept") == 0 && !json_flag(model, "has_intercept")) continue;
        g_autofree char *shown = cli_printable(name, -1);
        cli_table_add(table, "%s", shown);
        add_value(table, value, 10);
        if (!errors) continue;
        add_value(table, json_get(errors, name), 4);
        add_value(table, json_get(json_get(model, score), name), 4);
        add_value(table, json_get(json_get(model, "p"), name), 3);
        for (size_t k = 0; k < 2; k++) add_value(table, item(json_get(model, "confidence_intervals"), name, k), 6);
    }
    cli_table_print(table);
}

static void print_linear(json_object *model) {
    print_terms(model, "t");
    printf("\nR² %.6g, residual deviation %.6g\n", number(model, "r_squared"), number(model, "residual_sd"));
    if (json_get(model, "f"))
        printf("adjusted R² %.6g; F %.6g on %zu and %.0f degrees of freedom, p %.3g\n",
               number(model, "adjusted_r_squared"), number(model, "f"), json_length(json_get(model, "features")),
               number(model, "degrees_of_freedom"), number(model, "f_p"));
}

static void print_logistic(json_object *model) {
    print_terms(model, "z");
    g_autofree char *class = cli_printable(json_object_get_string(item(model, "classes", 1)), -1);
    printf("\nlog odds of the class %s, after %.0f rounds\nlog-likelihood %.8g, pseudo-R² %.6g\n", class,
           number(model, "rounds"), number(model, "log_likelihood"), number(model, "pseudo_r_squared"));
}

/* `matrix` has a list for each column. `rows` has headings and keys in turn, for the rows above the features. */
static void print_columns(json_object *model, const char *matrix, const char *prefix, size_t first,
                          const char *const *rows) {
    size_t all = json_object_array_length(json_get(model, matrix)), columns = MIN(all, MOST_COLUMNS);
    g_autofree char *alignment = g_strnfill(columns + 1, 'r');
    alignment[0] = 'l';
    cli_table *table = cli_table_new(alignment);
    if (prefix) cli_table_add(table, "%s", "");
    for (size_t k = 0; prefix && k < columns; k++) cli_table_add(table, "%s%zu", prefix, first + k);
    for (; *rows; rows += 2) {
        cli_table_add(table, "%s", rows[0]);
        for (size_t k = 0; k < columns; k++) add_value(table, item(model, rows[1], k), 6);
    }
    for (size_t i = 0; i < json_object_array_length(json_get(model, "features")); i++) {
        add_value(table, item(model, "features", i), 0);
        for (size_t k = 0; k < columns; k++) add_value(table, json_at(item(model, matrix, k), i), 6);
    }
    cli_table_print(table);
    if (all > columns) printf("(and %zu more, in --json)\n", all - columns);
}

void cli_print_model(barn_model_kind kind, json_object *model) {
    uint64_t left_out = json_object_get_uint64(json_get(model, "left_out"));
    printf("%" PRIu64 " rows", json_object_get_uint64(json_get(model, "n")));
    if (left_out) printf("; %" PRIu64 " more left out for a missing value", left_out);
    puts("\n");
    switch (kind) {
    case BARN_MODEL_LINEAR: print_linear(model); break;
    case BARN_MODEL_LOGISTIC: print_logistic(model); break;
    case BARN_MODEL_PCA:
        print_columns(
            model, "components", "pc", 1,
            (const char *[]){"(variance)", "explained_variance", "(share)", "explained_variance_ratio", NULL});
        break;
    case BARN_MODEL_BAYES:
        print_columns(model, "means", NULL, 0, (const char *[]){"means", "classes", "(prior)", "priors", NULL});
        putchar('\n');
        print_columns(model, "variances", NULL, 0, (const char *[]){"variances", "classes", NULL});
        break;
    case BARN_MODEL_KMEANS:
        print_columns(model, "centers", "cluster ", 0, (const char *[]){"(rows)", "counts", NULL});
        printf("\ninertia %.6g after %d rounds\n", json_object_get_double(json_get(model, "inertia")),
               json_object_get_int(json_get(model, "rounds")));
    }
}
