/* cuts.c - see cuts.h. */
#include "store/cuts.h"
#include "run/planner.h"
#include "source/ledger.h"

static void record_plan(store_transaction *transaction, const barn_plan *plan) {
    g_autoptr(json_object) all = json_tokener_parse(barn_plan_cuts(plan));
    const barn_batch *rows = barn_plan_rows(plan);
    for (guint i = 0; i < transaction->builders->len; i++) {
        json_object *cuts = json_get(all, i < rows->skim_count ? rows->skim_names[i] : "");
        const store_builder *builder = transaction->builders->pdata[i];
        if (json_length(cuts)) json_put(builder->header->about, STORE_CUTS, json_object_get(cuts));
    }
}

/* The first input that can be read stands for all. */
void store_record_cuts(store_transaction *transaction, barn_analysis *analysis) {
    barn_dataset *dataset = transaction->plan->dataset;
    g_autoptr(barn_planner) planner = barn_planner_new(analysis, dataset, BARN_ROWS_SKIM);
    for (size_t input = 0; input < barn_dataset_size(dataset); input++) {
        barn_error ignored;
        g_autoptr(barn_source) source = barn_dataset_open(dataset, input, &ignored);
        const barn_plan *plan = source ? barn_planner_get(planner, input, source, &ignored) : NULL;
        if (!plan) continue;
        record_plan(transaction, plan);
        barn_planner_drop(planner, plan);
        return;
    }
}

void store_gather_cuts(json_object *inherited, const barn_source *input) {
    const char *text = barn_skim_cuts_of(&input->info);
    g_autoptr(json_object) cuts = text ? json_tokener_parse(text) : NULL;
    for (size_t i = 0; i < json_length(cuts); i++) {
        size_t k = 0;
        while (k < json_length(inherited) && !json_object_equal(json_at(inherited, k), json_at(cuts, i))) k++;
        if (k == json_length(inherited)) json_append(inherited, json_object_get(json_at(cuts, i)));
    }
}

static bool is_among(const json_object *cut, const json_object *cuts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (json_text_is(json_at(cuts, i), "quantity", json_text_or(cut, "quantity", "")) &&
            json_number(json_at(cuts, i), "at") == json_number(cut, "at"))
            return true;
    return false;
}

void store_inherit_cuts(store_transaction *transaction, const json_object *inherited) {
    for (guint i = 0; json_length(inherited) && i < transaction->builders->len; i++) {
        json_object *about = ((store_builder *)transaction->builders->pdata[i])->header->about;
        json_object *cuts = json_get(about, STORE_CUTS);
        if (!cuts) cuts = json_put_array(about, STORE_CUTS);
        size_t own = json_length(cuts);
        for (size_t k = 0; k < json_length(inherited); k++)
            if (!is_among(json_at(inherited, k), cuts, own)) json_append(cuts, json_object_get(json_at(inherited, k)));
    }
}
