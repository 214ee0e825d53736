/* expression.c - evaluates an expression to its symbolic value. */
#include "lang/builtins/builtins.h"
#include "lang/values/aliases.h"

value *eval_after(compiler *c, syntax *s, value *const *earlier, size_t count) {
    size_t first = c->edits.count;
    value *v = eval(c, s);
    for (size_t i = 0; first < c->edits.count && i < count; i++) check_operand(c, earlier[i], first);
    return v;
}

static value *eval_next(compiler *c, syntax *s, const pile *earlier) {
    return eval_after(c, s, (value **)earlier->items, earlier->count);
}

void spread_into(compiler *c, value *sequence, pile *values) {
    sequence = value_iterable(c, sequence);
    if (sequence->kind == V_LIST) refuse(c, "'*' needs a list that is equally long in every event");
    for (size_t k = 0; k < sequence->count; k++) pile_add(&c->arena, values, sequence->items[k]);
}

pile eval_items(compiler *c, syntax *const *items, size_t count) {
    pile values = {0};
    for (size_t i = 0; i < count; i++) {
        if (items[i]->kind == S_STAR)
            spread_into(c, eval_next(c, items[i]->kids[0], &values), &values);
        else
            pile_add(&c->arena, &values, eval_next(c, items[i], &values));
    }
    return values;
}

static value *eval_list(compiler *c, syntax *s) {
    value **parts = scratch(c, value *, s->count);
    for (size_t i = 0; i < s->count; i++) {
        bool starred = s->kids[i]->kind == S_STAR;
        value *v = eval_after(c, starred ? s->kids[i]->kids[0] : s->kids[i], parts, i);
        if (starred)
            parts[i] = value_with_objects(c, value_iterable(c, v), NULL);
        else
            parts[i] = value_sequence(c, V_FIXED, 1, barn_arena_copy(&c->arena, &v, sizeof v));
    }
    return list_join_all(c, parts, s->count);
}

static value *eval_dict(compiler *c, syntax *s) {
    pile keys = {0}, items = {0};
    for (size_t i = 0; i < s->count; i += 2) {
        if (s->kids[i]) pile_add(&c->arena, &keys, eval_next(c, s->kids[i], &items));
        value *item = eval_next(c, s->kids[i + 1], &items);
        if (s->kids[i])
            pile_add(&c->arena, &items, item);
        else if (item->kind != V_DICT)
            refuse_value(c, item, "'**' needs a dict");
        for (size_t k = 0; !s->kids[i] && k < item->count; k++) {
            pile_add(&c->arena, &keys, item->keys[k]);
            pile_add(&c->arena, &items, value_mask(c, item->items[k], item->valid));
        }
    }
    return dict_new(c, &keys, &items);
}

static value *eval_string(compiler *c, syntax *s) {
    if (s->kind == S_FORMATTED) {
        value *shown = eval(c, s->kids[0]);
        const char *specification = s->kids[1] ? constant_text(c, eval(c, s->kids[1]), "a format") : "";
        return value_text(c, value_format(c, shown, specification, s->integer));
    }
    return text_join(c, "", s->count, (value **)eval_items(c, s->kids, s->count).items);
}

static value *logic_item(compiler *c, value **operands, G_GNUC_UNUSED size_t count, const void *context) {
    return value_bool(c, op2(c, *(const opcode *)context, value_truth(c, operands[0]), value_truth(c, operands[1])));
}

static value *elementwise_logic(compiler *c, opcode op, value *a, value *b) {
    return broadcast(c, OVER_ARRAYS, (value *[]){a, b}, 2, logic_item, &op);
}

/* Evaluates what is about to be tested for its truth. */
static value *eval_tested(compiler *c, syntax *s) {
    value *v = eval(c, s);
    if (s->kind == S_UNARY && s->op == O_INVERT && innermost_item(v)->kind == V_INT)
        refuse(c, "'~' of an int flips its bits, which is true for both 0 and 1; write `not`");
    return v;
}

typedef struct {
    syntax *operand;
    value *settled; /* the operand before it */
    bool is_array;
} logic_step;

static value *with_truth(compiler *c, value *v) { return value_pair(c, v, value_bool(c, value_truth(c, v))); }

static value *go_on(compiler *c, void *context) {
    logic_step *step = context;
    value *v = eval_tested(c, step->operand);
    step->is_array = v->is_array;
    return with_truth(c, v->is_array ? c->none : v);
}

static value *stop_here(compiler *c, void *context) { return with_truth(c, ((logic_step *)context)->settled); }

/* Operands that do not mix, as in `muons and muons[0].pt > 20`, leave a value that is good only for its truth. */
static value *eval_logic(compiler *c, syntax *s) {
    opcode op = s->kind == S_AND ? OP_AND : OP_OR;
    value *v = eval_tested(c, s->kids[0]);
    for (size_t i = 1; i < s->count; i++) {
        logic_step step = {s->kids[i], v, v->is_array};
        node *open = v->is_array ? NULL : value_truth(c, v);
        if (open && op != OP_AND) open = negation(c, open);
        if (open == c->g->no) break;
        if (open == c->g->yes) {
            v = eval_tested(c, s->kids[i]);
            continue;
        }
        value *pair = open ? branch(c, open, (path){go_on, &step}, (path){stop_here, &step}) : NULL;
        if (!pair || step.is_array) {
            v = elementwise_logic(c, op, v, eval_tested(c, s->kids[i]));
        } else if ((v = pair->items[0])->kind == V_UNUSABLE) {
            v = value_unusable(c, v->complaint, v->loop);
            v->data = pair->items[1]->data;
        }
    }
    bool as_in_c = s->integer && innermost_item(v)->kind != V_BOOL;
    return as_in_c ? value_unary(c, O_NOT, value_unary(c, O_NOT, v)) : v;
}

static bool is_bit_pattern(const syntax *s) {
    const char *text = s->where.file->text + s->where.begin;
    return s->kind == S_INT && text[0] == '0' && g_ascii_isalpha(text[1]);
}

static bool is_one_of(const syntax *s, uint64_t a, uint64_t b) {
    return s->kind == S_INT && (s->integer == a || s->integer == b);
}

/* In ROOT's formulas, which are pasted into options, and on paper, `^` is a power. */
static bool may_mean_power(const compiler *c, const syntax *s) {
    const syntax *left = s->kids[0], *right = s->kids[1];
    if (is_bit_pattern(left) || is_bit_pattern(right)) return false;
    const syntax *whole = g_hash_table_lookup(c->trees, s->where.file);
    if (whole->kind != S_BLOCK) return true;
    /* It binds more loosely than arithmetic, so the 2 of `2 * n^2 + 1` lies deeper in the tree. */
    while (left->kind == S_BINARY && !left->parenthesised) left = left->kids[1];
    while ((right->kind == S_BINARY && !right->parenthesised) || right->kind == S_UNARY) right = right->kids[0];
    bool tight = !g_ascii_isspace(s->where.file->text[s->kids[0]->where.end]);
    return is_one_of(left, 2, 10) || is_one_of(right, 2, 3) || (tight && (left->kind == S_INT || right->kind == S_INT));
}

static value *apply_binary(compiler *c, const syntax *s, value *left, value *right) {
    bool numbers = innermost_item(left)->kind != V_BOOL || innermost_item(right)->kind != V_BOOL;
    if (s->op == O_BIT_XOR && numbers && may_mean_power(c, s))
        refuse(c, "'^' is no power: write '**' for a power, or xor(a, b) for the exclusive or of bits");
    return value_binary(c, s->op, left, right);
}

static value *eval_operand(compiler *c, syntax *s, const syntax *comparison) {
    if (!syntax_is_bare_bit_operation(s)) return value_as_written(c, eval(c, s), s);
    value *sides[] = {eval_operand(c, s->kids[0], comparison), eval_operand(c, s->kids[1], comparison)};
    for (int i = 0; i < 2; i++) {
        value_kind kind = innermost_item(sides[i])->kind;
        bool flag = kind == V_BOOL && !(s->op == O_BIT_XOR && innermost_item(sides[!i])->kind == V_BOOL);
        if (flag || (kind == V_FLOAT && s->op != O_BIT_XOR))
            refuse(c, "%s", syntax_precedence_complaint(&c->arena, comparison));
    }
    return apply_binary(c, s, sides[0], sides[1]);
}

static value *eval_comparison(compiler *c, syntax *s) {
    value *left = eval_operand(c, s->kids[0], s), *all = NULL;
    for (size_t i = 1; i < s->count; i++) {
        size_t first_edit = c->edits.count;
        value *right = eval_operand(c, s->kids[i]->kids[0], s);
        check_operand(c, left, first_edit);
        value *link = value_compare(c, s->kids[i]->op, left, right);
        all = all ? elementwise_logic(c, OP_AND, all, link) : link;
        left = right;
    }
    return all;
}

static value *eval_on_path(compiler *c, void *s) { return eval(c, s); }

node *eval_condition(compiler *c, syntax *s) {
    site outer = compiler_enter(c, s);
    node *truth = value_truth(c, eval_tested(c, s));
    compiler_leave(c, outer);
    return truth;
}

static value *eval_choice(compiler *c, syntax *s) {
    value *v =
        branch(c, eval_condition(c, s->kids[0]), (path){eval_on_path, s->kids[1]}, (path){eval_on_path, s->kids[2]});
    return v->data ? v : usable(c, v);
}

static value *eval_subscript(compiler *c, syntax *s) {
    value *owner = eval(c, s->kids[0]), *ends[3];
    if (s->kids[1]->kind != S_SLICE)
        return value_subscript(c, owner, index_as_written(c, owner, eval_after(c, s->kids[1], &owner, 1), s->kids[1]));
    for (int i = 0; i < 3; i++) ends[i] = s->kids[1]->kids[i] ? eval_after(c, s->kids[1]->kids[i], &owner, 1) : NULL;
    return value_slice(c, owner, ends[0], ends[1], ends[2]);
}

/* TTree::Draw takes `x>>h` and `x>>h(100, 0, 1)`. */
static void check_redirection(compiler *c, const syntax *s) {
    if (s->kind == S_UNARY) s = s->kids[0];
    if (s->kind == S_CALL) s = s->kids[0];
    if (s->kind != S_NAME || c->analysis->kind != ANALYSIS_DRAW || frame_lookup(c, c->frame, s->text)) return;
    if (name_as_column(c, s->text, NULL) || builtin_constant(c, s->text) || builtin_function(c, s->text)) return;
    refuse(c,
           "there is no column '%s', and '>>' names no histogram; leave it out, and give --bins and --range (in "
           "Python, bins= and range=)",
           s->text);
}

static value *eval_kind(compiler *c, syntax *s) {
    switch (s->kind) {
    case S_NAME:
    case S_ATTRIBUTE: return eval_path(c, s);
    case S_INT:
        return value_scalar(c, s->integer > INT64_MAX ? V_UINT : V_INT, integer(c, (int64_t)s->integer), c->g->yes);
    case S_FLOAT: return value_float(c, s->number);
    case S_STRING: return value_text(c, s->text);
    case S_BOOL: return value_bool(c, graph_bool(c->g, s->integer));
    case S_NONE: return c->none;
    case S_JOINED:
    case S_FORMATTED: return eval_string(c, s);
    case S_TUPLE: {
        pile items = eval_items(c, s->kids, s->count);
        return value_sequence(c, V_TUPLE, items.count, (value **)items.items);
    }
    case S_LIST: return eval_list(c, s);
    case S_DICT: return eval_dict(c, s);
    case S_UNARY: return value_unary(c, s->op, eval(c, s->kids[0]));
    case S_BINARY: {
        if (s->op == O_SHIFT_RIGHT) check_redirection(c, s->kids[1]);
        value *left = eval(c, s->kids[0]);
        return apply_binary(c, s, left, eval_after(c, s->kids[1], &left, 1));
    }
    case S_AND:
    case S_OR: return eval_logic(c, s);
    case S_COMPARE: return eval_comparison(c, s);
    case S_CHOICE: return eval_choice(c, s);
    case S_LAMBDA: return eval_function(c, s);
    case S_CALL: return eval_call(c, s);
    case S_SUBSCRIPT: return eval_subscript(c, s);
    case S_COMPREHENSION:
    case S_DICT_COMPREHENSION: return eval_comprehension(c, s);
    case S_SET: return set_of(c, eval_list(c, s));
    default: refuse(c, "'*' can only spread a list into a list, a tuple or a call");
    }
}

value *eval(compiler *c, syntax *s) {
    site outer = compiler_enter(c, s);
    value *v = value_identify(c, eval_kind(c, s));
    compiler_leave(c, outer);
    return v;
}
