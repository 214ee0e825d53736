/* where.c - a condition that comes with a command, and is no line of an analysis.
 * TTree::Draw reads a number in that place as a weight, as in w*(x>1). Taking only its truth would drop the weight. */
#include "lang/builtins/builtins.h"

#define NO_WEIGHT "; compare it, as in 'n > 0', or give a weight as one: draw --weight, weight= or weight()"

/* Whether the writer asks for truth, whatever the type: `a and b`, `flags & 4`, `len(Muon)`. */
static bool is_test(const syntax *s) {
    if (s->kind == S_CALL) return s->kids[0]->kind == S_NAME && g_str_equal(s->kids[0]->text, "len");
    return s->kind == S_AND || s->kind == S_OR || (s->kind == S_BINARY && (s->op == O_BIT_AND || s->op == O_BIT_OR));
}

/* A flag of 0 or 1 gives one answer in both readings. */
static value *as_flag(compiler *c, value **operands, G_GNUC_UNUSED size_t count, G_GNUC_UNUSED const void *context) {
    node *truth = value_truth(c, operands[0]);
    node *is_other = both(c, truth, value_truth(c, value_compare(c, O_NOT_EQUAL, operands[0], value_int(c, 1))));
    return value_bool(c, check(c, truth, is_other, "the condition is a number other than 0 or 1" NO_WEIGHT));
}

value *eval_where(compiler *c, syntax *condition) {
    value *v = eval(c, condition);
    c->g->site = condition->where;
    if (c->analysis->kind == ANALYSIS_SELECT || is_test(condition)) return v;
    value_kind kind = v->is_array ? innermost_item(v)->kind : v->kind;
    if (kind == V_FLOAT) refuse(c, "the condition is a number, and neither true nor false" NO_WEIGHT);
    return kind == V_INT || kind == V_UINT ? broadcast(c, OVER_ARRAYS, &v, 1, as_flag, NULL) : v;
}

bool selects_values(value *where) {
    return where->is_array || (is_list(where) && innermost_item(where)->kind == V_BOOL);
}

void add_where(compiler *c, const site_file *text) {
    value *where = eval_where(c, compiler_parse(c, text, true));
    if (!where->is_array && selects_values(where))
        refuse(c, "the condition has many values for an event; use any(...) or all(...)");
    add_cut(c, text->text, value_truth(c, where));
}
