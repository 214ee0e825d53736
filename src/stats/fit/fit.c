/* fit.c - the public face of fits: loads the module, and writes what it finds as JSON. */
#include "base/json.h"
#include "result/fill.h"
#include "stats/fit/module.h"

typedef struct {
    barn_fit base;
    barn_arena arena;
} owned_fit;

barn_fit *barn_fit_new(const barn_histogram *histogram, const barn_fit_options *options, barn_error *err) {
    const barn_fit_module *module = barn_module_symbol("fit", "barn_module_fit", "libgsl-dev", err);
    if (!module) return NULL;
    owned_fit *fit = g_new0(owned_fit, 1);
    if (module->solve(histogram, options, &fit->base, &fit->arena, err)) return &fit->base;
    barn_fit_free(&fit->base);
    return NULL;
}

void barn_fit_free(barn_fit *fit) {
    if (fit) barn_arena_clear(&((owned_fit *)fit)->arena);
    g_free(fit);
}

barn_result *barn_fit_sweights(const barn_fit *fit, barn_error *err) {
    if (!fit->sweights) {
        barn_fail(err, BARN_ERROR_FAILED, "two of the shapes are alike, so no weights can tell them apart");
        return NULL;
    }
    /* A lookup takes the nearest bin for what lies outside, so each end gets one more, with 0. */
    size_t bins = fit->bins + 2, cells = bins + 2;
    g_autofree double *edges = g_new(double, bins + 1), *values = g_new0(double, 2 * cells);
    memcpy(edges + 1, fit->edges, (fit->bins + 1) * sizeof *edges);
    edges[0] = 2 * edges[1] - edges[2];
    edges[bins] = 2 * edges[bins - 1] - edges[bins - 2];
    barn_axis_spec axis = {.bins = (uint32_t)bins, .edges = edges};
    g_autoptr(barn_result) result = barn_result_new();
    for (size_t part = 0; part < 2; part++) {
        memcpy(values + 2, fit->sweights + part * fit->bins, fit->bins * sizeof *values);
        barn_histogram *table =
            barn_histogram_new(part ? "background" : "signal", &axis, 1, values, values + cells, err);
        if (!table || !barn_result_take_histogram(result, NULL, table, err)) return NULL;
    }
    return g_steal_pointer(&result);
}

char *barn_fit_to_json(const barn_fit *fit, barn_error *err) {
    g_autoptr(json_object) json = json_object_new_object();
    json_put_text(json, "format", "barn-fit/1");
    json_put(json, "signal", barn_json_text(fit->signal));
    json_put(json, "background", barn_json_text(fit->background));
    json_put(json, "range", barn_json_numbers((double[]){fit->low, fit->high}, 2));
    json_object *parameters = json_put(json, "parameters", json_object_new_object());
    for (size_t i = 0; i < fit->count; i++) {
        json_object *parameter = json_put(parameters, fit->parameters[i].name, json_object_new_object());
        json_put_number(parameter, "value", fit->parameters[i].value);
        json_put_number(parameter, "error", fit->parameters[i].error);
        json_put(parameter, "fixed", json_object_new_boolean(fit->parameters[i].fixed));
    }
    json_put(json, "covariance", barn_json_matrix(fit->covariance, fit->count, fit->count));
    json_put_number(json, "chi2", fit->chi2);
    json_put_count(json, "ndf", fit->ndf);
    json_put_number(json, "p_value", fit->p_value);
    json_put(json, "warning", barn_json_text(fit->warning));
    json_put(json, "expected", barn_json_numbers(fit->expected, fit->bins));
    json_put(json, "pulls", barn_json_numbers(fit->pulls, fit->bins));
    json_object *curve = json_put(json, "curve", json_object_new_object());
    json_put(curve, "x", barn_json_numbers(fit->curve_x, fit->points));
    json_put(curve, "total", barn_json_numbers(fit->curve_total, fit->points));
    json_put(curve, "background", barn_json_numbers(fit->curve_background, fit->points));
    return barn_json_take_print(g_steal_pointer(&json), err);
}
