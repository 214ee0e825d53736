/* sample_uses.c - see sample_uses.h.
 *
 * It goes by the syntax, so that it holds whichever way the compiler takes. A key that is only tested against literals,
 * as in sample.name.startswith("tt"), counts by the outcomes. Any other use of a key counts by its value, and any other
 * use of the sample by all its values. */
#include "lang/sample_uses.h"
#include "lang/analysis.h"
#include "lang/values/vector.h"

typedef enum { USE_VALUE, USE_STARTS, USE_ENDS, USE_HOLDS, USE_EQUALS, USE_BELOW, USE_ABOVE } use_kind;

typedef struct {
    use_kind kind;
    const char *key;  /* empty for all */
    const char *text; /* the literal of a test, unless that is a number */
    long double number;
} sample_use;

static void add_use(barn_analysis *a, sample_use use) {
    use.key = barn_arena_text_or_null(&a->arena, use.key);
    use.text = barn_arena_text_or_null(&a->arena, use.text);
    pile_add(&a->arena, &a->sample_uses, barn_arena_copy(&a->arena, &use, sizeof use));
}

static bool is_key(const syntax *s) {
    return s->kind == S_ATTRIBUTE && s->kids[0]->kind == S_NAME && strcmp(s->kids[0]->text, "sample") == 0;
}

static bool is_literal(const syntax *s) { return s->kind == S_STRING || s->kind == S_INT || s->kind == S_FLOAT; }

static bool add_test(barn_analysis *a, use_kind kind, const syntax *key, const syntax *literal) {
    if (!is_key(key) || !is_literal(literal)) return false;
    long double number = literal->kind == S_INT ? (long double)literal->integer : literal->number;
    add_use(a, (sample_use){kind, key->text, literal->kind == S_STRING ? literal->text : NULL, number});
    return true;
}

static bool add_tests(barn_analysis *a, use_kind kind, const syntax *key, const syntax *literals) {
    bool all = (literals->kind == S_TUPLE || literals->kind == S_LIST) && literals->count > 0;
    for (size_t i = 0; all && i < literals->count; i++) all = add_test(a, kind, key, literals->kids[i]);
    return all;
}

static bool note_comparison(barn_analysis *a, const syntax *s) {
    if (s->kind != S_COMPARE || s->count != 2) return false;
    const syntax *left = s->kids[0], *right = s->kids[1]->kids[0];
    operator_kind op = s->kids[1]->op;
    if (op == O_IN || op == O_NOT_IN)
        return add_test(a, USE_HOLDS, right, left) || add_tests(a, USE_EQUALS, left, right);
    if (op == O_IS || op == O_IS_NOT) return false;
    if (op == O_EQUAL || op == O_NOT_EQUAL)
        return add_test(a, USE_EQUALS, left, right) || add_test(a, USE_EQUALS, right, left);
    if (op == O_LESS || op == O_GREATER_EQUAL)
        return add_test(a, USE_BELOW, left, right) || add_test(a, USE_ABOVE, right, left);
    return add_test(a, USE_ABOVE, left, right) || add_test(a, USE_BELOW, right, left);
}

static bool note_method(barn_analysis *a, const syntax *s) {
    if (s->kind != S_CALL || s->count != 2 || s->kids[0]->kind != S_ATTRIBUTE) return false;
    const syntax *method = s->kids[0];
    bool starts = strcmp(method->text, "startswith") == 0;
    if (!starts && strcmp(method->text, "endswith") != 0) return false;
    use_kind kind = starts ? USE_STARTS : USE_ENDS;
    return add_test(a, kind, method->kids[0], s->kids[1]) || add_tests(a, kind, method->kids[0], s->kids[1]);
}

void analysis_note_sample_uses(barn_analysis *a, const syntax *s) {
    if (!s || note_comparison(a, s) || note_method(a, s)) return;
    if (is_key(s)) {
        add_use(a, (sample_use){USE_VALUE, .key = s->text});
        return;
    }
    bool is_name = s->kind == S_NAME || s->kind == S_ATTRIBUTE;
    if ((is_name && strcmp(s->text, "sample") == 0) || (s->kind == S_CALL && is_key(s->kids[0])))
        add_use(a, (sample_use){USE_VALUE, .key = ""});
    if (s->kind == S_CALL && s->kids[0]->kind == S_NAME && strcmp(s->kids[0]->text, "event_weight") == 0)
        add_use(a, (sample_use){USE_VALUE, .key = BARN_SCALE_CONSTANT});
    /* As Muon_pt may spell Muon.pt. */
    if (s->kind == S_NAME && g_str_has_prefix(s->text, "sample_"))
        add_use(a, (sample_use){USE_VALUE, .key = s->text + strlen("sample_")});
    for (size_t i = 0; i < s->count; i++) analysis_note_sample_uses(a, s->kids[i]);
}

bool barn_analysis_uses_sample(const barn_analysis *a) { return a->sample_uses.count > 0; }

bool barn_analysis_uses_scale(const barn_analysis *a) {
    for (size_t i = 0; i < a->sample_uses.count; i++)
        if (strcmp(((const sample_use *)a->sample_uses.items[i])->key, BARN_SCALE_CONSTANT) == 0) return true;
    return false;
}

/* All separators are one, and sample.a.b may be the key a_b. */
static bool may_name(const char *used, const char *key) {
    for (; *used; used++, key++)
        if (*used != *key && !(*key && strchr("._:/", *used) && strchr("._:/", *key))) return false;
    return true;
}

static bool is_coordinate(const char *name) { return vector_part_named(name, &(int){0}) != PART_COUNT; }

static void append_value(GString *out, const barn_constant *k) {
    if (k->type == BARN_STRING)
        g_string_append_printf(out, "%zu:%s", strlen(k->text), k->text);
    else if (k->type == BARN_F64)
        g_string_append_printf(out, "%a;", k->number);
    else
        g_string_append_printf(out, "%" PRId64 ";", k->integer);
}

/* False if the test is none that this file knows for the constant's type. */
static bool find_outcome(const sample_use *use, const barn_constant *k, int *outcome) {
    if (use->kind == USE_VALUE || !use->text != (k->type != BARN_STRING)) return false;
    if (!use->text) {
        long double number = k->type == BARN_F64 ? k->number : (long double)k->integer;
        if (use->kind == USE_EQUALS) *outcome = number == use->number;
        if (use->kind == USE_BELOW) *outcome = number < use->number;
        if (use->kind == USE_ABOVE) *outcome = number > use->number;
        /* Within these bounds, which keep out NaN, ints and floats compare alike. */
        return use->kind >= USE_EQUALS && number > -0x1p53 && number < 0x1p53;
    }
    switch (use->kind) {
    case USE_STARTS: *outcome = g_str_has_prefix(k->text, use->text); return true;
    case USE_ENDS: *outcome = g_str_has_suffix(k->text, use->text); return true;
    case USE_HOLDS: *outcome = strstr(k->text, use->text) != NULL; return true;
    default: *outcome = strcmp(k->text, use->text) == 0; return use->kind == USE_EQUALS;
    }
}

void barn_analysis_describe_sample(const barn_analysis *a, const barn_constant *sample, size_t count, GString *out) {
    size_t coordinates = 0;
    for (const barn_constant *k = sample; k < sample + count; k++) {
        g_string_append_printf(out, "%zu:%s%d;", strlen(k->key), k->key, k->type);
        coordinates += is_coordinate(k->key);
    }
    bool sets_coordinate = false;
    for (size_t i = 0; i < a->sample_uses.count; i++) {
        const sample_use *use = a->sample_uses.items[i];
        sets_coordinate |= use->kind == USE_VALUE && is_coordinate(use->key);
        for (const barn_constant *k = sample; k < sample + count; k++) {
            int outcome = 0;
            if (!may_name(use->key, k->key)) continue;
            if (strlen(use->key) == strlen(k->key) && find_outcome(use, k, &outcome))
                g_string_append_c(out, (char)('A' + outcome));
            else
                append_value(g_string_append_c(out, '='), k);
        }
    }
    /* A sample that is or becomes a four-vector has properties that follow from its coordinates. */
    for (const barn_constant *k = sample; k < sample + count; k++)
        if (is_coordinate(k->key) && (coordinates > 1 || sets_coordinate)) append_value(out, k);
}
