/* flags.c - tells whether the integers in a subscript are indices, or may be flags.
 *
 * ROOT takes an array of integers as a mask, and NumPy takes it as indices. The types in a file do not say which was
 * meant, so the integers are traced back to what they were made from. */
#include "lang/values/columns.h"

/* What a number comes from. Where several things go into one, the last of these counts. */
typedef enum { FROM_CONSTANTS, FROM_FLAGS, FROM_INDICES } provenance;

enum { MAX_TRACED = 200 };

static const char *loaded_column(const compiler *c, const node *load) {
    return c->options->schema.fields[((const view *)load->immediate.pointer)->column].name;
}

/* The node whose values `n` only moves, or `n` itself. */
static const node *unmoved(const node *n) {
    if (n->op == OP_GATHER || n->op == OP_CHECK || n->op == OP_AT || n->op == OP_STATE) return unmoved(n->arguments[0]);
    if (n->op == OP_SCATTER || n->op == OP_BEST || n->op == OP_COLLECT) return unmoved(n->arguments[n->count - 1]);
    return n;
}

static bool is_named_as_index(const char *column) {
    static const char question[] =
        "(^|[._:])(is|has|pass|from)|(ok|good|valid|found|matched|flag|mask|pass|passed|exists)$";
    static const char index[] = "idx|index|indices|mother|parent|daughter|child|(^|[._:])[md][12]$";
    return g_regex_match_simple(index, column, G_REGEX_CASELESS, 0) &&
           !g_regex_match_simple(question, column, G_REGEX_CASELESS, 0);
}

static const place *if_particles(const place *p) { return p && (p->coordinates[PT] || p->coordinates[PX]) ? p : NULL; }

/* The collection of particles that a column belongs to, or NULL. */
static const place *particles_of_column(compiler *c, const char *column) {
    char *prefix = column_key(&c->arena, column, '.');
    for (char *end; (end = strrchr(prefix, '.'));) {
        *end = 0;
        const place *p = place_below(c, place_of_event(c), prefix);
        if (p && if_particles(p->items)) return p->items;
    }
    return NULL;
}

static const place *particles_of_list(compiler *c, value *list) {
    const value *item = innermost_item(list);
    if (item->kind == V_RECORD) return item->origin_count == 1 ? if_particles(item->origins->place) : NULL;
    const node *source = is_number(item) ? unmoved(item->data) : NULL;
    return source && source->op == OP_LOAD ? particles_of_column(c, loaded_column(c, source)) : NULL;
}

/* A field of some particles cannot be a mask of others. */
static provenance of_column(compiler *c, const char *column, value *list) {
    if (is_named_as_index(column)) return FROM_INDICES;
    const place *own = particles_of_column(c, column), *chosen = particles_of_list(c, list);
    return own && chosen && own != chosen ? FROM_INDICES : FROM_FLAGS;
}

static bool is_bit(const node *n) { return is_constant(n) && (uint64_t)n->immediate.i <= 1; }

static provenance trace(compiler *c, const node *n, value *list, int *budget) {
    n = unmoved(n);
    if (--*budget < 0 || n->op == OP_BOOL_TO_INT) return FROM_FLAGS;
    if (n->op == OP_LOAD) return of_column(c, loaded_column(c, n), list);
    if (is_constant(n)) return FROM_CONSTANTS;
    if (n->op == OP_SELECT && is_bit(n->arguments[1]) && is_bit(n->arguments[2])) return FROM_FLAGS;
    if (n->op > OP_IEQ && n->op != OP_SELECT && n->op != OP_IMOD && n->op != OP_IDIV) return FROM_INDICES;
    provenance found = FROM_CONSTANTS;
    for (uint32_t i = n->op == OP_SELECT; i < n->count; i++) {
        provenance part = trace(c, n->arguments[i], list, budget);
        found = MAX(found, part);
    }
    return found;
}

bool may_be_flags(compiler *c, value *integers, value *list) {
    const value *item = innermost_item(integers);
    return is_integer(item) && trace(c, item->data, list, &(int){MAX_TRACED}) == FROM_FLAGS;
}
