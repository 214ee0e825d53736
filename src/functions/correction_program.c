/* correction_program.c - lays out a correction's trees: see correction_program.h. */
#include "functions/correction_program.h"
#include <xxhash.h>

/* Beyond this many cells, a correction is not laid out again for further known arguments. */
enum { MAX_KEPT_CELLS = 1 << 22 };

typedef struct {
    correction *c;
    const barn_argument *arguments;
    uint64_t known;
    correction_program *program;
    GHashTable *groups; /* by what their leaves share, to their number from 1 */
} builder;

static uint64_t bit(size_t input) { return UINT64_C(1) << input; }

static uint64_t bits_of(correction_inputs inputs) {
    uint64_t bits = 0;
    for (size_t i = 0; i < inputs.count; i++) bits |= bit(inputs.at[i]);
    return bits;
}

static void level_free(void *data) {
    correction_level *level = data;
    g_array_unref(level->ladders);
    g_array_unref(level->next);
    g_ptr_array_unref(level->nodes);
    g_free(level);
}

static void program_free(void *data) {
    correction_program *program = data;
    if (!program) return;
    g_ptr_array_unref(program->levels);
    g_ptr_array_unref(program->groups);
    g_array_unref(program->cells);
    g_free(program->in_other_group);
    g_free(program);
}

static void group_free(void *data) {
    correction_group *group = data;
    program_free(group->rule);
    program_free(group->content);
    g_array_unref(group->table);
    g_free(group->common);
    g_free(group->columns);
    g_free(group);
}

/* Cells. */

static correction_program *build_program(correction *c, const correction_node *root, const barn_argument *arguments,
                                         uint64_t known);

static uint64_t inputs_of(const correction_program *program) { return program->searched | program->used; }

/* Returns the inputs that it uses. */
static uint64_t describe_group(const builder *b, correction_group *group) {
    const correction_transform *transform = group->detail;
    const correction_network *network = group->detail;
    switch (group->kind) {
    case NODE_FORMULA: group->formula = group->detail; return bits_of(group->formula->variables);
    case NODE_NETWORK: group->formula = network->finalizer.detail; return bits_of(network->inputs);
    case NODE_RANDOM: return bits_of(((const correction_random *)group->detail)->seeds);
    case NODE_OUTSIDE: return bit(((const correction_axis *)group->detail)->input);
    case NODE_NO_KEY: return bit(((const correction_category *)group->detail)->input);
    case NODE_TRANSFORM:
        group->rule = build_program(b->c, &transform->rule, b->arguments, b->known);
        group->content = build_program(b->c, &transform->content, b->arguments, b->known & ~bit(transform->input));
        return inputs_of(group->rule) | (inputs_of(group->content) & ~bit(transform->input));
    default: return 0;
    }
}

static uint32_t find_group(builder *b, const correction_node *leaf) {
    const void *shared = leaf->kind == NODE_FORMULA ? ((const correction_formula *)leaf->detail)->alike : leaf->detail;
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(b->groups, shared));
    if (number) return number - 1;
    correction_group *group = g_new(correction_group, 1);
    *group = (correction_group){leaf->kind, leaf->detail, .table = g_array_new(false, false, sizeof(double))};
    b->program->used |= describe_group(b, group);
    group->coefficient_count = group->formula ? group->formula->code.coefficient_count : leaf->kind == NODE_NUMBER;
    g_ptr_array_add(b->program->groups, group);
    g_hash_table_insert(b->groups, (void *)shared, GUINT_TO_POINTER(b->program->groups->len));
    return b->program->groups->len - 1;
}

/* Until finish_group, a table has a column for every coefficient. */
static correction_place add_cell(builder *b, const correction_node *leaf) {
    correction_cell cell = {find_group(b, leaf), 0};
    correction_group *group = b->program->groups->pdata[cell.group];
    cell.row = (uint32_t)group->cell_count++;
    if (group->coefficient_count) {
        guint first = group->table->len;
        g_array_set_size(group->table, first + (guint)group->coefficient_count);
        double *row = &g_array_index(group->table, double, first);
        if (leaf->kind == NODE_NETWORK) leaf = &((const correction_network *)leaf->detail)->finalizer;
        if (leaf->kind == NODE_NUMBER)
            *row = leaf->number;
        else
            barn_formula_coefficients(&((const correction_formula *)leaf->detail)->code, leaf->parameters, row);
    }
    g_array_append_val(b->program->cells, cell);
    return b->program->cells->len - 1;
}

static void finish_group(correction_group *group) {
    size_t width = group->coefficient_count, rows = group->cell_count;
    double *table = (double *)(void *)group->table->data;
    group->common = g_memdup2(table, width * sizeof *table);
    group->columns = g_new(size_t, width);
    for (size_t k = 0; k < width; k++) {
        size_t row = 1;
        while (row < rows && memcmp((char *)&table[row * width + k], (char *)&table[k], sizeof *table) == 0) row++;
        if (row < rows) group->columns[group->column_count++] = k;
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < group->column_count; k++)
            table[row * group->column_count + k] = table[row * width + group->columns[k]];
}

static void make_main_group(correction_program *program, uint32_t number) {
    correction_group *group = program->groups->pdata[number];
    guint width = (guint)group->column_count, count = program->cells->len;
    GArray *table = g_array_set_size(g_array_new(false, true, sizeof(double)), count * width);
    program->main_group = group;
    program->in_other_group = g_new(uint8_t, count);
    for (size_t i = 0; i < count; i++) {
        correction_cell *cell = &g_array_index(program->cells, correction_cell, i);
        if ((program->in_other_group[i] = cell->group != number)) continue;
        for (size_t k = 0; k < width; k++)
            g_array_index(table, double, i *width + k) =
                g_array_index(group->table, double, cell->row *(size_t)width + k);
        cell->row = (uint32_t)i;
    }
    g_array_unref(group->table);
    group->table = table;
}

/* Levels. */

static correction_level *find_level(builder *b, correction_level wanted) {
    GPtrArray *levels = b->program->levels;
    for (guint i = 0; i < levels->len; i++) {
        correction_level *level = levels->pdata[i];
        if (level->kind == wanted.kind && level->depth == wanted.depth && level->input == wanted.input &&
            level->width == wanted.width)
            return level;
    }
    wanted.number = levels->len + 1;
    wanted.ladders = g_array_new(false, false, sizeof(double));
    wanted.next = g_array_new(false, true, sizeof(correction_place));
    wanted.nodes = g_ptr_array_new();
    g_ptr_array_add(levels, g_memdup2(&wanted, sizeof wanted));
    b->program->searched |= bit(wanted.input);
    return levels->pdata[levels->len - 1];
}

/* `next` has a place for what is below the edges, and one for what starts at each. */
static correction_place add_ladder(builder *b, size_t depth, size_t input, const double *edges, size_t count,
                                   const correction_place *next) {
    if (count == 0) return next[0];
    size_t width = barn_ladder_width(count);
    correction_level *level =
        find_level(b, (correction_level){LEVEL_LADDERS, .depth = depth, .input = input, .width = width});
    guint foot = level->next->len;
    g_array_set_size(level->ladders, foot + (guint)width);
    g_array_set_size(level->next, foot + (guint)width);
    barn_ladder_fill(&g_array_index(level->ladders, double, foot), edges, count);
    memcpy(&g_array_index(level->next, correction_place, foot), next, (count + 1) * sizeof *next);
    return (correction_place)level->number << 32 | foot;
}

/* A node that each row asks on its own. */
static correction_place add_choice(builder *b, correction_level wanted, const void *node, const correction_place *next,
                                   size_t count) {
    correction_level *level = find_level(b, wanted);
    correction_place first = level->next->len, position = level->nodes->len;
    g_ptr_array_add(level->nodes, (void *)node);
    g_array_append_val(level->next, position);
    g_array_append_vals(level->next, next, (guint)count);
    return (correction_place)level->number << 32 | first;
}

static correction_place add_node(builder *b, const correction_node *node, size_t depth);

typedef struct {
    const correction_binning *binning;
    size_t depth;
    correction_place outside; /* the axes share it */
    bool has_outside;
} grid;

static correction_place add_outside(builder *b, grid *g, const correction_axis *axis) {
    if (g->binning->flow == FLOW_ERROR) return add_cell(b, &(correction_node){.kind = NODE_OUTSIDE, .detail = axis});
    if (!g->has_outside) g->outside = add_node(b, &g->binning->outside, g->depth + g->binning->axis_count);
    g->has_outside = true;
    return g->outside;
}

/* The axes from the k-th on, within a cell of those before. */
static correction_place add_axes(builder *b, grid *g, size_t k, size_t cell) {
    if (k == g->binning->axis_count) return add_node(b, &g->binning->content[cell], g->depth + k);
    const correction_axis *axis = &g->binning->axes[k];
    correction_flow flow = g->binning->flow;
    cell *= axis->bins;
    if (b->known & bit(axis->input)) {
        double x = correction_number(b->c->types[axis->input], b->arguments[axis->input].values, 0);
        if (flow == FLOW_WRAP) return add_axes(b, g, k + 1, cell + correction_wrapped_bin(axis, x));
        if (flow != FLOW_CLAMP && !(x >= axis->low && x < axis->high)) return add_outside(b, g, axis);
        return add_axes(b, g, k + 1, cell + barn_edges_find(axis->edges, axis->bins, x));
    }
    g_autofree correction_place *next = g_new(correction_place, axis->bins + 2);
    for (size_t bin = 0; bin < axis->bins; bin++) next[bin + 1] = add_axes(b, g, k + 1, cell + bin);
    size_t depth = g->depth + k;
    if (flow == FLOW_WRAP)
        return add_choice(b, (correction_level){LEVEL_WRAPPED, .depth = depth, .input = axis->input}, axis, next + 1,
                          axis->bins);
    if (flow == FLOW_CLAMP) return add_ladder(b, depth, axis->input, axis->edges + 1, axis->bins - 1, next + 1);
    next[0] = next[axis->bins + 1] = add_outside(b, g, axis);
    return add_ladder(b, depth, axis->input, axis->edges, axis->bins + 1, next);
}

static correction_place add_item(builder *b, const correction_category *category, size_t item, size_t depth) {
    if (item < category->count) return add_node(b, &category->items[item].value, depth + 1);
    if (category->fallback) return add_node(b, category->fallback, depth + 1);
    return add_cell(b, &(correction_node){.kind = NODE_NO_KEY, .detail = category});
}

static bool has_small_keys(const correction_category *category) {
    const int64_t exact = INT64_C(1) << 52;
    for (size_t i = 0; i < category->count; i++)
        if (category->items[i].text || category->items[i].number > exact || category->items[i].number < -exact)
            return false;
    return true;
}

static correction_place add_category(builder *b, const correction_category *category, size_t depth) {
    size_t input = category->input, count = category->count;
    if (b->known & bit(input))
        return add_item(b, category, correction_find_item(category, b->c->types[input], b->arguments[input].values, 0),
                        depth);
    g_autofree correction_place *items = g_new(correction_place, count + 1);
    for (size_t i = 0; i <= count; i++) items[i] = add_item(b, category, i, depth);
    if (!has_small_keys(category))
        return add_choice(b, (correction_level){LEVEL_KEYS, .depth = depth, .input = input}, category, items,
                          count + 1);
    /* The key k is the bin [k, k + 1). */
    g_autofree double *edges = g_new(double, 2 * count + 1);
    g_autofree correction_place *next = g_new(correction_place, 2 * count + 1);
    next[0] = items[count];
    for (size_t i = 0; i < count; i++) {
        edges[2 * i] = (double)category->items[i].number;
        edges[2 * i + 1] = edges[2 * i] + 1;
        next[2 * i + 1] = items[i];
        next[2 * i + 2] = items[count];
    }
    return add_ladder(b, depth, input, edges, 2 * count, next);
}

static correction_place add_node(builder *b, const correction_node *node, size_t depth) {
    if (node->kind == NODE_BINNING) return add_axes(b, &(grid){.binning = node->detail, .depth = depth}, 0, 0);
    return node->kind == NODE_CATEGORY ? add_category(b, node->detail, depth) : add_cell(b, node);
}

static gint by_depth(gconstpointer lhs, gconstpointer rhs) {
    const correction_level *a = *(correction_level *const *)lhs, *b = *(correction_level *const *)rhs;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static correction_program *build_program(correction *c, const correction_node *root, const barn_argument *arguments,
                                         uint64_t known) {
    correction_program *program = g_new0(correction_program, 1);
    program->levels = g_ptr_array_new_with_free_func(level_free);
    program->groups = g_ptr_array_new_with_free_func(group_free);
    program->cells = g_array_new(false, false, sizeof(correction_cell));
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    program->start = add_node(&(builder){c, arguments, known, program, groups}, root, 0);
    g_ptr_array_sort(program->levels, by_depth);
    for (guint i = 0; i < program->groups->len; i++) {
        correction_group *group = program->groups->pdata[i];
        finish_group(group);
        if (2 * group->cell_count > program->cells->len) make_main_group(program, i);
    }
    c->kept_cells += program->cells->len;
    return program;
}

/* The two halves. */

static double search_cost(const correction_program *program) {
    double cost = 0;
    for (guint i = 0; i < program->levels->len; i++) {
        const correction_level *level = program->levels->pdata[i];
        cost += level->kind == LEVEL_LADDERS ? 6 + 3 * g_bit_storage(level->width) : 60;
    }
    return cost;
}

/* That of its dearest group. */
static double value_cost(const correction_program *program) {
    double most = 0;
    for (guint i = 0; i < program->groups->len; i++) {
        const correction_group *group = program->groups->pdata[i];
        double cost = 4 + 3 * (double)group->column_count + (group->formula ? group->formula->code.cost : 0);
        if (group->kind == NODE_RANDOM || group->kind == NODE_NETWORK) cost += 300;
        if (group->rule) cost += search_cost(group->rule) + value_cost(group->rule);
        if (group->content) cost += search_cost(group->content) + value_cost(group->content);
        most = MAX(most, cost);
    }
    return most;
}

static bool can_fail(const correction_program *program) {
    for (guint i = 0; program && i < program->groups->len; i++) {
        const correction_group *group = program->groups->pdata[i];
        if (group->kind == NODE_OUTSIDE || group->kind == NODE_NO_KEY) return true;
        if (can_fail(group->rule) || can_fail(group->content)) return true;
    }
    return false;
}

/* Returns the input's position among the half's arguments. */
static size_t take_input(barn_half *half, const correction *c, size_t input) {
    size_t position = 0;
    while (position < half->count && half->arguments[position] != input) position++;
    half->count = MAX(half->count, position + 1);
    half->arguments[position] = (uint8_t)input;
    half->types[position] = c->types[input];
    return position;
}

static void append_sized(GString *out, const void *bytes, size_t size) {
    g_string_append_len(out, (const char *)&size, sizeof size);
    if (size) g_string_append_len(out, bytes, (gssize)size);
}

static void describe_choice(GString *out, correction_level_kind kind, const void *node) {
    const correction_axis *axis = node;
    const correction_category *category = node;
    if (kind == LEVEL_WRAPPED) {
        append_sized(out, axis->edges, (axis->bins + 1) * sizeof(double));
        g_string_append_c(out, (char)axis->equal_bins);
        return;
    }
    append_sized(out, &category->count, sizeof category->count);
    for (const correction_item *item = category->items; item < category->items + category->count; item++)
        append_sized(out, item->text ? (const void *)item->text : &item->number,
                     item->text ? (size_t)item->number : sizeof item->number);
}

/* The digest holds all that leads from the search's arguments to a cell, and nothing of what the cells hold. */
static void describe_search(correction_stack *stack, const correction_program *program) {
    barn_half *search = &stack->split.search;
    g_autoptr(GString) all = g_string_new(NULL);
    append_sized(all, &program->start, sizeof program->start);
    for (guint i = 0; i < program->levels->len; i++) {
        const correction_level *level = program->levels->pdata[i];
        size_t traits[] = {level->kind,
                           level->number,
                           level->width,
                           take_input(search, stack->c, level->input),
                           stack->c->types[level->input],
                           level->nodes->len};
        append_sized(all, traits, sizeof traits);
        append_sized(all, level->ladders->data, level->ladders->len * sizeof(double));
        append_sized(all, level->next->data, level->next->len * sizeof(correction_place));
        for (guint k = 0; k < level->nodes->len; k++) describe_choice(all, level->kind, level->nodes->pdata[k]);
    }
    XXH128_hash_t digest = XXH3_128bits(all->str, all->len);
    memcpy(search->digest, &digest, sizeof digest);
    search->function = (barn_function){stack, (int)search->count, search->types, BARN_I64, correction_search, NULL};
    search->cost = search_cost(program);
    search->never_fails = true;
}

/* A compound correction does its own searches, since each tree may change the inputs of the next. */
static correction_stack *build_stack(correction *c, const barn_argument *arguments, uint64_t known) {
    correction_stack *stack = g_new0(correction_stack, 1);
    stack->c = c;
    stack->programs = g_ptr_array_new_with_free_func(program_free);
    barn_half *value = &stack->split.value;
    value->never_fails = true;
    uint64_t used = bits_of(c->updated);
    bool shares = c->stack_size == 1 && arguments;
    for (size_t tree = 0; tree < c->stack_size; tree++) {
        correction_program *program = build_program(c, &c->stack[tree], arguments, known);
        g_ptr_array_add(stack->programs, program);
        known &= ~bits_of(c->updated);
        used |= shares ? program->used : inputs_of(program);
        value->cost += value_cost(program) + (shares ? 0 : search_cost(program));
        value->never_fails &= !can_fail(program);
    }
    if (shares) describe_search(stack, stack->programs->pdata[0]);
    for (size_t input = 0; input < c->input_count; input++)
        if (used & bit(input) || !arguments) take_input(value, c, input);
    value->types[value->count] = BARN_I64;
    int arity = (int)value->count + (stack->split.search.count > 0);
    value->function = (barn_function){stack, arity, value->types, BARN_F64, correction_compute, NULL};
    return stack;
}

void correction_stack_free(void *stack) {
    g_ptr_array_unref(((correction_stack *)stack)->programs);
    g_free(stack);
}

/* With `arguments` NULL, the value's half is the whole function. */
static correction_stack *find_stack(correction *c, const barn_argument *arguments, uint64_t known) {
    GString *text = g_string_new(arguments ? "split" : "whole");
    append_sized(text, &known, sizeof known);
    for (size_t i = 0; arguments && i < c->input_count; i++) {
        if (!(known & bit(i))) continue;
        const barn_text *string = arguments[i].values;
        if (c->types[i] == BARN_STRING)
            append_sized(text, string->data, string->size);
        else
            append_sized(text, arguments[i].values, sizeof(double));
    }
    g_autoptr(GBytes) key = g_string_free_to_bytes(text);
    correction_stack *stack = g_hash_table_lookup(c->stacks, key);
    if (stack) return stack;
    if (known && c->kept_cells > MAX_KEPT_CELLS) return find_stack(c, arguments, 0);
    g_hash_table_insert(c->stacks, g_bytes_ref(key), stack = build_stack(c, arguments, known));
    XXH128_hash_t digest = XXH3_128bits(g_bytes_get_data(key, NULL), g_bytes_get_size(key));
    memcpy(stack->split.value.digest, &digest, sizeof digest);
    return stack;
}

const barn_split_function *correction_split(correction *c, const barn_argument *arguments) {
    uint64_t known = 0;
    for (size_t i = 0; arguments && i < c->input_count; i++) known |= (uint64_t)arguments[i].constant << i;
    pthread_mutex_lock(&c->lock);
    const correction_stack *stack = find_stack(c, arguments, known & c->choosers);
    pthread_mutex_unlock(&c->lock);
    return &stack->split;
}

bool correction_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                     size_t *failed_row, barn_error *err) {
    const barn_function *whole = &correction_split(self, NULL)->value.function;
    return whole->call(whole->self, rows, arguments, count, out, failed_row, err);
}
