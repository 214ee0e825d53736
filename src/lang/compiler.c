/* compiler.c - the compiler's errors, limits and memory of what it has made. */
#include "lang/compiler.h"
#include "base/buffer.h"

static const char *in_variation(compiler *c) {
    return c->variation ? scratch_printf(c, " (in the variation '%s')", c->variation) : "";
}

static bool is_in_recipe(site where) { return where.file && where.file->name && analysis_is_recipe(where.file->name); }

/* The expression outside the recipes that last led into one. */
static site *recipe_user(compiler *c) {
    void **slot = compiler_memo(c, 'U', NULL, 0);
    if (!*slot) *slot = barn_arena_new(&c->g->arena, site, 1);
    return *slot;
}

/* A fault that shows in a recipe is most likely in the line that uses it. */
static const char *used_from(compiler *c) {
    site user = is_in_recipe(c->g->site) ? *recipe_user(c) : (site){0};
    return user.file ? scratch_printf(c, " (from %s:%u)", user.file->name, site_line(user)) : "";
}

#define REFUSE(code)                                                                                                   \
    va_list args;                                                                                                      \
    va_start(args, format);                                                                                            \
    char *message = g_strdup_vprintf(format, args);                                                                    \
    va_end(args);                                                                                                      \
    site_fail(c->g->site, c->err, code, "%s%s%s", message, in_variation(c), used_from(c));                             \
    g_free(message);                                                                                                   \
    longjmp(c->escape, 1)

void refuse(compiler *c, const char *format, ...) { REFUSE(BARN_ERROR_ANALYSIS); }
void refuse_limit(compiler *c, const char *format, ...) { REFUSE(BARN_ERROR_LIMIT); }

value *usable(compiler *c, value *v) {
    if (v->kind != V_UNUSABLE) return v;
    if (!v->loop) refuse(c, "%s", v->complaint);
    compiler_start_again(c, v->loop, MAX(v->loop->mode, v->complaint ? LOOP_ROUNDS : LOOP_REDUCING));
}

void compiler_start_again(compiler *c, syntax *loop, loop_mode mode) {
    loop->mode = mode;
    c->again = true;
    longjmp(c->escape, 1);
}

void refuse_value(compiler *c, const value *v, const char *what) {
    refuse(c, "%s, not %s", what, value_describe(c, v));
}

const char *suggestion(compiler *c, const barn_nearest *nearest) {
    return nearest->best ? scratch_printf(c, "; did you mean '%s'?", nearest->best) : "";
}

void compiler_spend(compiler *c, size_t steps) {
    c->steps += steps;
    if (c->steps > MAX_STEPS || c->arena.used > MAX_COMPILE_BYTES || c->g->arena.used > MAX_COMPILE_BYTES)
        refuse_limit(c, "the analysis is too large once its calls and its loops over constants are written out");
    if (c->g->at->depth > MAX_SCOPE_DEPTH)
        refuse_limit(c, "over %d cuts, conditions and loops lead to this line", MAX_SCOPE_DEPTH);
}

site compiler_enter(compiler *c, const syntax *s) {
    site outer = c->g->site;
    if (s->where.file != outer.file && is_in_recipe(s->where) && !is_in_recipe(outer)) *recipe_user(c) = outer;
    if (s->where.file->name) c->g->site = s->where; /* the built-in functions' own text has no name */
    if (++c->depth > MAX_CALL_DEPTH) refuse_limit(c, "calls and blocks nest over %d deep here", MAX_CALL_DEPTH);
    compiler_spend(c, 1);
    return outer;
}

void compiler_leave(compiler *c, site outer) {
    c->depth--;
    c->g->site = outer;
}

void **compiler_memo(compiler *c, char topic, const void *bytes, size_t size) {
    char *joined = g_malloc(size + 1);
    joined[0] = topic;
    if (size) memcpy(joined + 1, bytes, size);
    g_autoptr(GBytes) key = g_bytes_new_take(joined, size + 1);
    void **slot = g_hash_table_lookup(c->memo, key);
    if (!slot) g_hash_table_insert(c->memo, g_bytes_ref(key), slot = barn_arena_new(&c->g->arena, void *, 1));
    return slot;
}

void *compiler_intern(compiler *c, const void *bytes, size_t size) {
    void **slot = compiler_memo(c, '=', bytes, size);
    if (!*slot) *slot = barn_arena_copy(&c->g->arena, bytes, size);
    return *slot;
}

node *constant_table(compiler *c, lane_type type, size_t count, const immediate *values) {
    lane_B *bytes = type == LANE_B ? scratch(c, lane_B, count) : NULL;
    for (size_t i = 0; bytes && i < count; i++) bytes[i] = values[i].b;
    size_t size = bytes ? count : count * sizeof *values;
    barn_buffer table = {compiler_intern(c, bytes ? (const void *)bytes : values, size), size, size};
    immediate kept = {.pointer = compiler_intern(c, &table, sizeof table)};
    node *array = graph_node(c->g, OP_TABLE, type, kept, 0, NULL);
    array->bits = 0;
    for (size_t i = 0; type == LANE_I && i < count; i++) array->bits = MAX(array->bits, magnitude_bits(values[i].i));
    return array;
}

node *array_operation(compiler *c, scope *where, opcode op, node *a) {
    scope *at = c->g->at;
    c->g->at = where;
    node *result = graph_node(c->g, op, LANE_I, (immediate){0}, 1, &a);
    c->g->at = at;
    return result;
}

void demand(compiler *c, node *checked) {
    if (checked->op == OP_CHECK) graph_effect(c->g, OP_DEMAND, NULL, 1, &checked);
}

syntax *compiler_parse(compiler *c, const site_file *file, bool expression) {
    syntax *tree = g_hash_table_lookup(c->trees, file);
    if (!tree) tree = (expression ? syntax_parse_expression : syntax_parse)(&c->lasting, file, c->err);
    if (!tree) longjmp(c->escape, 1);
    g_hash_table_insert(c->trees, (void *)file, tree);
    return tree;
}
