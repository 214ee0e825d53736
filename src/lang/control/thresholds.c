/* thresholds.c - see thresholds.h. */
#include "lang/control/thresholds.h"
#include "engine/graph/copy.h"
#include "io/disk_cache.h"
#include "lang/analysis.h"
#include "result/histogram/finder.h"
#include <math.h>

struct threshold_finder {
    compiler *c;
    linear_form *forms; /* by id */
    bool *is_known;
    GString *parts; /* of the hash that is being made */
};

threshold_finder *threshold_finder_new(compiler *c) {
    threshold_finder *finder = g_new(threshold_finder, 1);
    *finder = (threshold_finder){c, g_new0(linear_form, c->g->node_count), g_new0(bool, c->g->node_count),
                                 g_string_new(NULL)};
    return finder;
}

void threshold_finder_free(threshold_finder *finder) {
    g_free(finder->forms);
    g_free(finder->is_known);
    g_string_free(finder->parts, true);
    g_free(finder);
}

static const char *name_of(opcode op) {
#define OP_NAME(NAME, ...) #NAME,
#define PLAIN_NAME(NAME) #NAME,
    static const char *const names[] = {LANEWISE_OPS(OP_NAME) OTHER_OPS(PLAIN_NAME)};
    return names[op];
}

/* A sink's operands follow its owner. */
static linear_form argument(const threshold_finder *f, const node *n, uint32_t k) {
    return f->forms[n->arguments[k + op_is_sink(n->op)]->id];
}

static bool is_fixed(linear_form form) { return form.quantity == 0; }

static linear_form fixed(double number) { return (linear_form){.shift = number}; }

static linear_form mapped(linear_form form, double factor, double term) {
    return (linear_form){form.quantity, form.scale * factor, form.shift * factor + term, form.reads};
}

/* Gives whether the form reads a column. */
static bool add_form(const threshold_finder *f, linear_form form) {
    barn_key_add_number(f->parts, form.quantity);
    barn_key_add_bytes(f->parts, (double[]){form.scale + 0.0, form.shift + 0.0}, 2 * sizeof(double));
    return form.reads;
}

/* The quantity of the parts that were added since the last. */
static linear_form new_quantity(const threshold_finder *f, const char *kind, bool reads) {
    barn_key_add_text(f->parts, kind);
    uint64_t quantity = barn_key_of(f->parts).low | 1;
    g_string_truncate(f->parts, 0);
    return (linear_form){quantity, 1, 0, reads};
}

static linear_form of_operands(const threshold_finder *f, const node *n) {
    bool reads = false;
    for (uint32_t k = op_is_sink(n->op); k < n->count; k++)
        if (n->arguments[k]->type != LANE_B) reads |= add_form(f, f->forms[n->arguments[k]->id]);
    return new_quantity(f, name_of(n->op), reads);
}

static linear_form of_column(const threshold_finder *f, const view *v) {
    g_autofree char *name = g_strdelimit(g_strdup(f->c->options->schema.fields[v->column].name), ".:/", '_');
    barn_key_add_text(f->parts, name);
    return new_quantity(f, "column", true);
}

static void add_function(const threshold_finder *f, const call_target *target) {
    if (target->digest) barn_key_add_bytes(f->parts, target->digest, 2 * sizeof *target->digest);
    const void *self = target->digest ? target->whole : target->function.self;
    barn_analysis *analysis = f->c->analysis;
    const char *file_digest = NULL;
    pthread_mutex_lock(&analysis->lock);
    for (size_t i = 0; self && i < analysis->loaded.count; i++) {
        const analysis_part *part = analysis->loaded.items[i];
        if (part->function.self == self) file_digest = part->file_digest;
    }
    pthread_mutex_unlock(&analysis->lock);
    barn_key_add_text(f->parts, file_digest);
    barn_key_add_text(f->parts, target->name);
}

/* The first argument is the row. */
static linear_form of_call(const threshold_finder *f, const node *n) {
    const call_target *target = n->immediate.pointer;
    const GPtrArray *texts = f->c->plan->texts;
    bool reads = false;
    add_function(f, target);
    for (uint32_t k = 1; k < n->count; k++) {
        const node *given = n->arguments[k];
        if (target->types[k - 1] == BARN_STRING && is_constant(given) && (uint64_t)given->immediate.i < texts->len)
            barn_key_add_text(f->parts, texts->pdata[given->immediate.i]);
        else
            reads |= add_form(f, argument(f, n, k));
    }
    return new_quantity(f, "call", reads);
}

/* Where two forms are scaled alike, so is what they give together. */
static linear_form of_pair(const threshold_finder *f, linear_form a, linear_form b, const char *kind, double shift) {
    if (a.scale != b.scale) {
        add_form(f, a);
        add_form(f, b);
        return new_quantity(f, kind, a.reads || b.reads);
    }
    barn_key_add_number(f->parts, a.quantity);
    barn_key_add_number(f->parts, b.quantity);
    barn_key_add_bytes(f->parts, &(double){a.shift - b.shift}, sizeof(double));
    return mapped(new_quantity(f, kind, a.reads || b.reads), is_fixed(a) ? 1 : a.scale, shift);
}

/* A constant beside a quantity stands in for a missing value, or for the start of a search. */
static linear_form of_either(const threshold_finder *f, linear_form a, linear_form b) {
    if (is_fixed(a) != is_fixed(b)) return is_fixed(a) ? b : a;
    if (a.quantity == b.quantity && a.scale == b.scale && a.shift == b.shift) return a;
    return of_pair(f, a, b, "either", a.shift);
}

static linear_form of_total(const threshold_finder *f, linear_form term) {
    bool is_scaled = !is_fixed(term) && term.shift == 0;
    add_form(f, is_scaled ? (linear_form){term.quantity, .scale = 1} : term);
    return mapped(new_quantity(f, "total", term.reads), is_scaled ? term.scale : 1, 0);
}

static linear_form of_fold(const threshold_finder *f, const node *n) {
    if (n->count != 3 || n->immediate.i == FOLD_PRODUCT) return of_operands(f, n);
    return n->immediate.i == FOLD_SUM ? of_total(f, argument(f, n, 1)) : argument(f, n, 1);
}

static linear_form of_sum(const threshold_finder *f, linear_form a, linear_form b) {
    if (is_fixed(a)) return mapped(b, 1, a.shift);
    if (is_fixed(b)) return mapped(a, 1, b.shift);
    if (a.quantity == b.quantity && a.scale != -b.scale)
        return (linear_form){a.quantity, a.scale + b.scale, a.shift + b.shift, a.reads};
    return of_pair(f, mapped(a, 1, -a.shift), mapped(b, 1, -b.shift), "sum", a.shift + b.shift);
}

static bool is_factor(linear_form form) { return is_fixed(form) && isnormal(form.shift); }

static linear_form of_product(const threshold_finder *f, const node *n) {
    linear_form a = argument(f, n, 0), b = argument(f, n, 1);
    if (is_factor(b)) return mapped(a, n->op == OP_FDIV ? 1 / b.shift : b.shift, 0);
    return is_factor(a) && n->op != OP_FDIV ? mapped(b, a.shift, 0) : of_operands(f, n);
}

static linear_form form_of(const threshold_finder *f, const node *n) {
    switch (n->op) {
    case OP_CONSTANT: return fixed(n->type == LANE_F ? n->immediate.f : (double)n->immediate.i);
    case OP_TABLE: {
        const barn_buffer *table = n->immediate.pointer;
        barn_key_add_bytes(f->parts, table->data, table->size);
        return new_quantity(f, "table", false);
    }
    case OP_LOAD: return of_column(f, n->immediate.pointer);
    case OP_CALL: return of_call(f, n);
    case OP_RESULT: barn_key_add_number(f->parts, (uint64_t)n->immediate.i); return of_operands(f, n);
    case OP_INT_TO_FLOAT:
    case OP_UINT_TO_FLOAT:
    case OP_BROADCAST:
    case OP_CHECK:
    case OP_GATHER:
    case OP_AT:
    case OP_SCATTER:
    case OP_COLLECT: return argument(f, n, 0);
    case OP_BEST: return argument(f, n, 1);
    case OP_SELECT: return of_either(f, argument(f, n, 1), argument(f, n, 2));
    case OP_SUM: return of_total(f, argument(f, n, 0));
    case OP_FOLD: return of_fold(f, n);
    case OP_FNEG: return mapped(argument(f, n, 0), -1, 0);
    case OP_FADD:
    case OP_IADD: return of_sum(f, argument(f, n, 0), argument(f, n, 1));
    case OP_FSUB:
    case OP_ISUB: return of_sum(f, argument(f, n, 0), mapped(argument(f, n, 1), -1, 0));
    case OP_FMUL:
    case OP_IMUL:
    case OP_FDIV: return of_product(f, n);
    case OP_AT_SUM:
    case OP_AT_MASS:
    case OP_BIN: return of_operands(f, n);
    default: return op_is_lanewise(n->op) ? of_operands(f, n) : new_quantity(f, "position", false);
    }
}

static bool is_comparison(opcode op) { return op == OP_FLT || op == OP_FLE || op == OP_ILT || op == OP_ULT; }

static threshold threshold_of(const threshold_finder *f, const node *n) {
    linear_form a = argument(f, n, 0);
    if (n->op == OP_BIN) return (threshold){n, a, .axis = ((const barn_bin_finder *)n->immediate.pointer)->axis};
    linear_form b = argument(f, n, 1);
    if (is_fixed(a)) return (threshold){n, b, .with = a.shift};
    if (is_fixed(b)) return (threshold){n, a, .with = b.shift};
    return (threshold){n, of_sum(f, a, mapped(b, -1, 0)), .with = 0};
}

GArray *thresholds_under(threshold_finder *f, const GPtrArray *roots) {
    GArray *found = g_array_new(false, false, sizeof(threshold));
    g_autoptr(GPtrArray) nodes = described_nodes(f->c->g, roots, f->c->g->root);
    for (guint i = 0; i < nodes->len; i++) {
        const node *n = nodes->pdata[i];
        if (!f->is_known[n->id] && n->type != LANE_B && !op_is_effect(n->op)) f->forms[n->id] = form_of(f, n);
        f->is_known[n->id] = true;
        if (n->op != OP_BIN && !is_comparison(n->op)) continue;
        threshold t = threshold_of(f, n);
        if (t.compared.reads && isfinite(threshold_place(&t, t.with))) g_array_append_val(found, t);
    }
    return found;
}

static bool are_at_one_place(const threshold *a, const threshold *b) {
    site ours = a->node->site, theirs = b->node->site;
    return ours.file == theirs.file && ours.begin == theirs.begin && ours.end == theirs.end && !a->axis == !b->axis;
}

static bool has_equal(const GArray *thresholds, const threshold *t) {
    for (guint i = 0; i < thresholds->len; i++) {
        const threshold *other = &g_array_index(thresholds, threshold, i);
        if (other->compared.quantity == t->compared.quantity && other->compared.scale == t->compared.scale &&
            other->compared.shift == t->compared.shift && other->with == t->with && are_at_one_place(other, t))
            return true;
    }
    return false;
}

/* One place in a function may stand for several thresholds. Those on the same quantity are meant, if there are any. */
static void add_moves(GArray *moves, const GArray *nominal, const GArray *varied, const threshold *to) {
    guint before = moves->len;
    for (int any_quantity = 0; any_quantity < 2 && moves->len == before; any_quantity++)
        for (guint i = 0; i < nominal->len; i++) {
            const threshold *from = &g_array_index(nominal, threshold, i);
            if (!are_at_one_place(from, to)) continue;
            bool is_of_quantity = from->compared.quantity == to->compared.quantity;
            if (any_quantity ? from->with != to->with : !is_of_quantity) continue;
            if ((is_of_quantity && from->with == to->with) || !has_equal(varied, from))
                g_array_append_val(moves, ((threshold_move){*from, *to}));
        }
}

GArray *thresholds_moved(const GArray *nominal, const GArray *varied) {
    GArray *moves = g_array_new(false, false, sizeof(threshold_move));
    for (guint i = 0; i < varied->len; i++)
        if (!has_equal(nominal, &g_array_index(varied, threshold, i)))
            add_moves(moves, nominal, varied, &g_array_index(varied, threshold, i));
    return moves;
}
