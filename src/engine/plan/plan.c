/* plan.c - a plan's life, and the choice of what to read for which events. */
#include "engine/plan/plan.h"

/* BARN_FUSE shows that no result depends on the rewrites: 0 makes none, and `all` makes those that do not pay too. */
static rewriting choose_rewriting(void) {
    const char *setting = g_getenv("BARN_FUSE");
    if (g_strcmp0(setting, "0") == 0) return REWRITE_NEVER;
    return g_strcmp0(setting, "all") == 0 ? REWRITE_ALWAYS : REWRITE_IF_FASTER;
}

barn_plan *plan_new(barn_error *err) {
    const kernels *set = kernels_choose(err);
    if (!set) return NULL;
    barn_plan *plan = g_new0(barn_plan, 1);
    graph_init(&plan->graph, set);
    plan->rewriting = choose_rewriting();
    GPtrArray **lists[] = {&plan->views, &plan->outputs, &plan->variations, &plan->texts, &plan->notes};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) *lists[i] = g_ptr_array_new();
    plan->reads = g_array_new(false, false, sizeof(column_read));
    plan->columns = g_array_new(false, false, sizeof(size_t));
    plan->steps = g_array_new(false, false, sizeof(plan_step));
    plan->registers = g_array_new(false, false, sizeof(register_info));
    return plan;
}

void barn_plan_free(barn_plan *plan) {
    if (!plan) return;
    GPtrArray *lists[] = {plan->views, plan->outputs, plan->variations, plan->texts, plan->notes};
    GArray *arrays[] = {plan->reads, plan->columns, plan->steps, plan->registers};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) g_ptr_array_unref(lists[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) g_array_unref(arrays[i]);
    graph_clear(&plan->graph);
    g_free(plan);
}

const size_t *barn_plan_columns(const barn_plan *plan, size_t *count) {
    *count = plan->columns->len;
    return (const size_t *)plan->columns->data;
}

const barn_batch *barn_plan_rows(const barn_plan *plan) { return &plan->rows.empty; }

const char *barn_plan_cuts(const barn_plan *plan) { return plan->rows.cuts; }

const char *const *barn_plan_left_out(const barn_plan *plan) { return plan->rows.left_out; }

view *plan_add_view(barn_plan *plan, view wanted) {
    view *added = barn_arena_copy(&plan->graph.arena, &wanted, sizeof wanted);
    g_ptr_array_add(plan->views, added);
    return added;
}

/* Marks a view as used in a scope, and with it the leaders that its positions refer to. */
static void need_view(view *v, scope *where) {
    for (; v; v = v->aligned_to ? v->aligned_to->lists : NULL) v->needed_in = common_scope(v->needed_in, where);
}

/* A column that is read anyway leads at no cost. One of the collection's own fields is the surest choice. */
static size_t choose_leader(const barn_plan *plan, const collection *led) {
    size_t leader = led->members[0];
    for (guint i = plan->views->len; i-- > 0;) {
        const view *v = plan->views->pdata[i];
        for (size_t k = 0; v->needed_in && !v->leads && k < led->member_count; k++)
            if (led->members[k] == v->column) leader = v->column;
    }
    for (guint i = 0; i < plan->views->len; i++) {
        const view *v = plan->views->pdata[i];
        if (v->needed_in && !v->leads && v->aligned_to == led) return v->column;
    }
    return leader;
}

static gint by_level(gconstpointer a, gconstpointer b) {
    return (*(view *const *)a)->level - (*(view *const *)b)->level;
}

static void settle_views(barn_plan *plan) {
    for (guint i = 0; i < plan->views->len; i++) {
        view *v = plan->views->pdata[i];
        if (v->needed_in && v->leads) v->column = choose_leader(plan, v->leads);
    }
    guint used = 0;
    for (guint i = 0; i < plan->views->len; i++) {
        view *v = plan->views->pdata[i];
        if (!v->needed_in) continue;
        if (v->aligned_to && v->aligned_to->parent)
            v->outer = plan_add_view(plan, (view){.column = v->column,
                                                  .level = v->level - 1,
                                                  .aligned_to = v->aligned_to->parent,
                                                  .site = v->site,
                                                  .needed_in = v->needed_in});
        plan->views->pdata[used++] = v;
    }
    g_ptr_array_set_size(plan->views, (gint)used);
    g_ptr_array_sort(plan->views, by_level);
}

/* Each column is read once a batch, for the events that reach the scope which holds all its uses. */
static void settle_reads(barn_plan *plan, barn_schema schema) {
    g_autofree size_t *slots = g_new0(size_t, schema.count + 1); /* counted from 1 */
    for (guint i = 0; i < plan->views->len; i++) {
        view *v = plan->views->pdata[i];
        if (!slots[v->column]) {
            const char *name = barn_arena_printf(&plan->graph.arena, "%s", schema.fields[v->column].name);
            g_array_append_vals(plan->reads, &(column_read){.column = v->column, .name = name}, 1);
            g_array_append_val(plan->columns, v->column);
            slots[v->column] = plan->reads->len;
        }
        v->slot = slots[v->column] - 1;
        v->number = i;
        column_read *read = &g_array_index(plan->reads, column_read, v->slot);
        read->needed_in = common_scope(read->needed_in, v->needed_in);
        read->values_needed |= v->values_needed;
    }
}

void plan_finish(barn_plan *plan, barn_schema schema) {
    rewriting how = plan->rewriting;
    if (how != REWRITE_NEVER) {
        put_cuts_first(&plan->graph, how);
        rejoin_selections(&plan->graph, how);
        flatten_loops(&plan->graph, how);
        group_fills(&plan->graph, how);
    }
    g_autoptr(GPtrArray) live = needed_nodes(&plan->graph, plan->graph.effects, plan->graph.root);
    for (guint i = 0; i < live->len; i++) {
        const node *n = live->pdata[i];
        if (!op_reads_view(n->op)) continue;
        view *v = (view *)n->immediate.pointer;
        need_view(v, n->scope);
        v->values_needed |= n->op == OP_LOAD || n->op == OP_PRESENT;
    }
    settle_views(plan);
    settle_reads(plan, schema);
    if (how != REWRITE_NEVER) fuse_nodes(&plan->graph, live);
    schedule_steps(plan);
    allocate_registers(plan);
}
