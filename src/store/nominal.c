/* nominal.c - see nominal.h. Compiling the analysis again tells which masks the skim would need. */
#include "store/nominal.h"
#include "base/owned.h"
#include "column/masks.h"
#include "engine/engine.h"
#include <internal/analysis.h>

static barn_plan *compile(barn_analysis *analysis, const store_header *header, bool with_kept) {
    g_autoptr(GArray) fields = g_array_new(false, false, sizeof(barn_field));
    for (guint i = 0; i < header->fields->len; i++) {
        size_t component = g_array_index(header->columns, store_column, i).component;
        if (with_kept || !g_str_equal(store_component_at(header, component)->name, STORE_USER_COMPONENT))
            g_array_append_val(fields, store_schema(header).fields[i]);
    }
    barn_plan_options options = {header->table, {fields->len, (const void *)fields->data}, .rows = BARN_ROWS_SKIM};
    return barn_plan_compile(analysis, &options, &(barn_error){0});
}

void store_mark_left_out(store_header *header) {
    const char *bundle = barn_json_optional_text(json_object_object_get(header->about, "analysis"), "bundle");
    g_autoptr(barn_analysis) analysis = bundle && strstr(bundle, "vary") ? barn_analysis_unpack(bundle, NULL) : NULL;
    if (!analysis || header->components->len == 0) return;
    /* The input had no kept columns, unless one of them hides a column of its own. */
    g_autoptr(barn_plan) plan = compile(analysis, header, false);
    if (!plan && !(plan = compile(analysis, header, true))) return;
    barn_schema rows = barn_plan_rows(plan)->schema;
    for (const barn_field *field = rows.fields; field < rows.fields + rows.count; field++) {
        const char *variation = barn_is_mask(field) ? barn_mask_variation(field) : NULL;
        if (!variation || barn_mask_find(store_schema(header), variation) != SIZE_MAX) continue;
        barn_field mask = {.name = barn_arena_printf(&header->arena, BARN_MASK ":%s", variation),
                           .type = BARN_BOOL,
                           .alias = true,
                           .unreadable = "a skim of the format's version 1 lacks the events that pass only in this "
                                         "variation; make it again"};
        g_array_append_val(header->fields, mask);
        g_array_append_val(header->columns, ((store_column){0, mask.name}));
    }
}
