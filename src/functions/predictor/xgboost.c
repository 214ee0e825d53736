/* xgboost.c - reads the models that XGBoost's save_model writes, from its version 1.0 on. */
#include "base/maths.h"
#include "functions/predictor/forest.h"
#include "functions/predictor/ubjson.h"
#include <math.h>

static const struct {
    const char *name; /* or its start */
    barn_link link;
} objectives[] = {
    {"binary:logistic", BARN_LINK_LOGISTIC}, {"reg:logistic", BARN_LINK_LOGISTIC},
    {"binary:logitraw", BARN_LINK_NONE},     {"binary:hinge", BARN_LINK_STEP},
    {"multi:softprob", BARN_LINK_SOFTMAX},   {"multi:softmax", BARN_LINK_ARGMAX},
    {"count:poisson", BARN_LINK_EXP},        {"reg:gamma", BARN_LINK_EXP},
    {"reg:tweedie", BARN_LINK_EXP},          {"survival:", BARN_LINK_EXP},
    {"reg:squared", BARN_LINK_NONE},         {"reg:linear", BARN_LINK_NONE},
    {"reg:absoluteerror", BARN_LINK_NONE},   {"reg:pseudohubererror", BARN_LINK_NONE},
    {"reg:quantileerror", BARN_LINK_NONE},   {"rank:", BARN_LINK_NONE},
};

static bool malformed(const char *what, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FORMAT, "not a sound XGBoost model: %s", what);
}

static bool unsupported(const char *what, barn_error *err) {
    return barn_fail(err, BARN_ERROR_UNSUPPORTED, "barn cannot run an XGBoost model with %s; convert it to ONNX", what);
}

/* XGBoost writes its parameters as text. */
static uint64_t count_in(document *parameters, const char *key) {
    const char *text = document_text(document_get(parameters, key));
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static double number_at(document *array, size_t i) {
    document *item = document_at(array, i);
    if (document_is(item, DOCUMENT_BOOL)) return (double)item->integer;
    return document_is_number(item) ? document_number(item) : NAN;
}

static bool is_index(double number, size_t count) { return number >= 0 && number < (double)count; }

static bool read_objective(document *learner, barn_link *link, barn_error *err) {
    const char *name = document_text(document_get(document_get(learner, "objective"), "name"));
    for (size_t i = 0; name && i < G_N_ELEMENTS(objectives); i++) {
        *link = objectives[i].link;
        if (g_str_has_prefix(name, objectives[i].name)) return true;
    }
    g_autofree char *what = g_strdup_printf("the objective '%.40s'", name ? name : "");
    return unsupported(what, err);
}

/* One score for all results, or a list of them. The sums start from what the link would turn into that score. */
static bool read_starts(forest *model, document *parameters, barn_error *err) {
    const char *text = document_text(document_get(parameters, "base_score"));
    if (!text) return malformed("it has no base score", err);
    model->starts = barn_arena_new(&model->base.arena, float, model->base.results);
    float score = NAN;
    for (size_t k = 0; k < model->base.results; k++) {
        if (k == 0 || *text == ',') {
            const char *start = text + (*text == '[' || *text == ',');
            score = (float)g_ascii_strtod(start, (char **)&text);
            if (text == start) return malformed("its base score is no number", err);
        }
        model->starts[k] = score;
        if (model->base.link == BARN_LINK_LOGISTIC) model->starts[k] = (float)-barn_log((double)(1 / score - 1));
        if (model->base.link == BARN_LINK_EXP) model->starts[k] = (float)barn_log((double)score);
    }
    return true;
}

/* Numbers the nodes anew, level by level, so that siblings lie side by side. */
static bool read_tree(forest *model, document *tree, float weight, const forest_node **out, barn_error *err) {
    document *lefts = document_get(tree, "left_children"), *rights = document_get(tree, "right_children");
    document *features = document_get(tree, "split_indices"), *numbers = document_get(tree, "split_conditions");
    document *defaults = document_get(tree, "default_left"), *kinds = document_get(tree, "split_type");
    size_t count = document_length(lefts), placed = 1;
    if (count_in(document_get(tree, "tree_param"), "size_leaf_vector") > 1) return unsupported("vector leaves", err);
    if (count == 0) return malformed("a tree has no nodes", err);
    forest_node *nodes = barn_arena_new(&model->base.arena, forest_node, count);
    g_autofree size_t *stored_at = g_new0(size_t, count);
    for (size_t at = 0; at < placed; at++) {
        size_t i = stored_at[at];
        double left = number_at(lefts, i), right = number_at(rights, i), feature = number_at(features, i);
        float number = (float)number_at(numbers, i);
        if (left == -1 && !isnan(number)) {
            nodes[at] = (forest_node){NAN, 0, (uint32_t)at - 1, number * weight};
            continue;
        }
        if (number_at(kinds, i) > 0) return unsupported("categorical splits", err);
        if (!is_index(left, count) || !is_index(right, count) || placed + 2 > count ||
            !is_index(feature, model->base.width) || !(number > -INFINITY) || isnan(number_at(defaults, i)))
            return malformed("a tree's nodes do not fit together", err);
        uint32_t column = forest_column((size_t)feature, number_at(defaults, i) != 0);
        nodes[at] = (forest_node){number, column, (uint32_t)placed, 0};
        stored_at[placed++] = (size_t)left;
        stored_at[placed++] = (size_t)right;
    }
    *out = nodes;
    return true;
}

/* After early stopping, XGBoost's scikit-learn classes predict with the trees up to the best round, and a Booster with
 * all. A model goes on as the class that saved it. */
static size_t trees_in_use(document *learner, document *trees, size_t results) {
    document *attributes = document_get(learner, "attributes");
    size_t all = document_length(document_get(trees, "trees"));
    if (!document_get(attributes, "scikit_learn") || !document_get(attributes, "best_iteration")) return all;
    uint64_t rounds = MIN(count_in(attributes, "best_iteration"), all) + 1;
    uint64_t parallel = count_in(document_get(trees, "gbtree_model_param"), "num_parallel_tree");
    return MIN(all, rounds * results * CLAMP(parallel, 1, all));
}

static bool read_trees(forest *model, document *learner, barn_error *err) {
    document *booster = document_get(learner, "gradient_booster");
    if (g_strcmp0(document_text(document_get(booster, "name")), "gblinear") == 0)
        return unsupported("a linear booster", err);
    document *dropping = document_get(booster, "gbtree"), *trees = document_get(dropping ? dropping : booster, "model");
    /* The weights that dropping trees has left. Later versions of XGBoost keep them with the trees. */
    document *weights = document_get(dropping ? booster : trees, "weight_drop");
    if (!document_get(trees, "trees")) return malformed("it has no trees", err);
    model->tree_count = trees_in_use(learner, trees, model->base.results);
    model->trees = barn_arena_new(&model->base.arena, forest_tree, model->tree_count + 1);
    for (size_t i = 0; i < model->tree_count; i++) {
        double result = number_at(document_get(trees, "tree_info"), i);
        double weight = document_length(weights) ? number_at(weights, i) : 1;
        if (!is_index(result, model->base.results) || isnan(weight)) return malformed("a tree has no class", err);
        model->trees[i].result = (size_t)result;
        document *tree = document_at(document_get(trees, "trees"), i);
        if (!read_tree(model, tree, (float)weight, &model->trees[i].nodes, err)) return false;
    }
    return true;
}

static bool read_learner(forest *model, document *learner, barn_error *err) {
    barn_predictor *base = &model->base;
    document *parameters = document_get(learner, "learner_model_param"),
             *names = document_get(learner, "feature_names");
    if (!parameters) return malformed("it has no \"learner\"; write it with save_model(), not dump_model()", err);
    base->input_count = base->width = count_in(parameters, "num_feature");
    base->results = MAX(1, MAX(count_in(parameters, "num_class"), count_in(parameters, "num_target")));
    if (base->width == 0) return malformed("it has no features", err);
    if (base->width > BARN_MAX_MODEL_WIDTH || base->results > BARN_MAX_MODEL_OUTPUTS)
        return barn_fail(err, BARN_ERROR_LIMIT, "a model may take %d numbers and give %d", BARN_MAX_MODEL_WIDTH,
                         BARN_MAX_MODEL_OUTPUTS);
    base->inputs = barn_arena_new(&base->arena, barn_tensor, base->width);
    for (size_t i = 0; i < base->width; i++)
        base->inputs[i] =
            (barn_tensor){barn_arena_text_or_null(&base->arena, document_text(document_at(names, i))), .width = 1};
    base->output_count = 1;
    base->outputs =
        barn_arena_copy(&base->arena, &(barn_tensor){NULL, 1, {base->results}, base->results}, sizeof(barn_tensor));
    return read_objective(learner, &base->link, err) && read_starts(model, parameters, err) &&
           read_trees(model, learner, err);
}

barn_predictor *barn_xgboost_parse(const barn_buffer *bytes, barn_error *err) {
    barn_arena parsed = {0};
    document *top = barn_is_ubjson(bytes) ? barn_ubjson_parse(bytes, &parsed, err)
                                          : barn_document_parse(bytes, SIZE_MAX, &parsed, err);
    forest *model = g_new0(forest, 1);
    model->base = (barn_predictor){.takes_missing = true, .is_exact = true, .run = barn_forest_run};
    bool ok = top && read_learner(model, document_get(top, "learner"), err);
    barn_arena_clear(&parsed);
    if (!ok) barn_predictor_free(model);
    return ok ? &model->base : NULL;
}
