/* builtins.c - finds a built-in name. Functions that are simplest in the language itself are written in it. */
#include "lang/builtins/builtins.h"
#include <math.h>

static const builtin *const tables[] = {histogram_builtins, output_builtins, reduction_builtins, maths_builtins,
                                        iteration_builtins, tuple_builtins,  record_builtins,    row_builtins,
                                        outside_builtins,   choice_builtins, table_builtins};

typedef struct {
    const char *name;
    site_file file;
} written_function;

#define WRITTEN(name, rest)                                                                                            \
    {                                                                                                                  \
#name, { NULL, "def " #name rest }                                                                             \
    }
static const written_function written[] = {
    WRITTEN(degrees, "(x): return x * (180 / 3.141592653589793)"),
    WRITTEN(radians, "(x): return x * (3.141592653589793 / 180)"),
    WRITTEN(xor, "(a, b): return a ^ b"),
    WRITTEN(divmod, "(a, b): return a // b, a % b"),
    WRITTEN(modf,
            "(x): return copysign(0.0, x) if isinf(x) else fmod(x, 1), x if isinf(x) else copysign(x - fmod(x, 1), x)"),
    WRITTEN(ulp, "(x): return abs(x) if isinf(x) else nextafter(abs(x), 1e999) - abs(x)"),
    WRITTEN(frexp, "(x):\n"
                   " if x == 0 or not isfinite(x): return x, 0\n"
                   " n = floor(log2(abs(x))) + 1\n"
                   " n += (abs(ldexp(x, -n)) >= 1) - (abs(ldexp(x, -n)) < 0.5)\n"
                   " return ldexp(x, -n), n"),
    WRITTEN(factorial, "(n): return perm(n, n)"),
    WRITTEN(lcm, "(*numbers):\n"
                 " m = 1\n"
                 " for n in numbers: m = 0 if m == 0 or n == 0 else abs(m // gcd(m, n) * n)\n"
                 " return m"),
    WRITTEN(isclose, "(a, b, *, rel_tol=1e-9, abs_tol=0.0):\n"
                     " d = abs(a - b)\n"
                     " return a == b or isfinite(d) and d <= max(rel_tol * max(abs(a), abs(b)), abs_tol)"),
    WRITTEN(dist, "(p, q): return sqrt(sum((a - b) ** 2 for a, b in zip(p, q, strict=True)))"),
    WRITTEN(sumprod, "(p, q): return sum(a * b for a, b in zip(p, q, strict=True))"),
    WRITTEN(prod, "(items, *, start=1):\n"
                  " for x in items:\n"
                  "  if x is not None: start = start * x\n"
                  " return start"),
    WRITTEN(map, "(function, *lists): return [function(*items) for items in zip(*lists)]"),
    WRITTEN(filter, "(function, items): return [x for x in items if (x if function is None else function(x))]"),
    WRITTEN(chain, "(*lists): return [x for items in lists for x in items]"),
    WRITTEN(pairwise, "(items): return zip(items, list(items)[1:])"),
    WRITTEN(combinations_with_replacement, "(items, r):\n"
                                           " items = list(items)\n"
                                           " return [tuple(items[t[k] - k] for k in range(r))"
                                           " for t in combinations(range(len(items) + r - 1), r)]"),
    WRITTEN(mean, "(items):\n"
                  " count = sum(x is not None for x in items)\n"
                  " return sum(x * 1.0 for x in items) / count if count else None"),
    WRITTEN(argmin, "(items): return index_of_best(min, items)"),
    WRITTEN(argmax, "(items): return index_of_best(max, items)"),
    WRITTEN(index_of_best, "(best, items):\n"
                           " at_nan = min(i for i, x in enumerate(items) if x != x)\n"
                           " return best(enumerate(items), key=lambda pair: pair[1])[0] if at_nan is None else at_nan"),
    WRITTEN(linspace,
            "(start, stop, num=50, endpoint=True):\n"
            " step = (stop - start) / max(num - 1 if endpoint else num, 1)\n"
            " return float([stop if endpoint and 0 < i == num - 1 else i * step + start for i in range(num)])"),
    WRITTEN(transverse_mass, "(a, b): return sqrt(2 * abs(a.pt * b.pt - a.px * b.px - a.py * b.py))"),
    WRITTEN(vector_dot, "(v, w): return v.e * w.e - v.px * w.px - v.py * w.py - v.pz * w.pz"),
    WRITTEN(vector_angle, "(v, w):\n"
                          " size, along = v.p * w.p, v.px * w.px + v.py * w.py + v.pz * w.pz\n"
                          " return acos(clip(where(size == 0, 0.0, along / size), -1.0, 1.0))"),
    WRITTEN(vector_in_rest_frame_of,
            "(v, w):\n"
            " along, mass = v.px * w.px + v.py * w.py + v.pz * w.pz, sqrt(w.mass2)\n"
            " k = (along / (w.e + mass) - v.e) / mass\n"
            " return p4(px=v.px + k * w.px, py=v.py + k * w.py, pz=v.pz + k * w.pz, e=(v.e * w.e - along) / mass)"),
    WRITTEN(set_distinct, "(items): return [x for i, x in enumerate(items)"
                          " if not any(y == x or y is None and x is None for y in items[:i])]"),
    WRITTEN(set_union, "(s, *others): return set(chain(s, *others))"),
    WRITTEN(set_intersection, "(s, other): return set(x for x in s if x in other)"),
    WRITTEN(set_difference, "(s, other): return set(x for x in s if not x in other)"),
    WRITTEN(set_symmetric_difference,
            "(s, other): return set_union(set_difference(s, other), set_difference(other, s))"),
    WRITTEN(set_issubset, "(s, other): return all(x in other or x is None and None in other for x in s)"),
    WRITTEN(set_issuperset, "(s, other): return set_issubset(other, s)"),
    WRITTEN(set_isdisjoint, "(s, other): return not any(x in other for x in s)"),
    WRITTEN(set_add, "(s, x): return set_union(s, [x])"),
    WRITTEN(set_update, "(s, *others): return set_union(s, *others)"),
    WRITTEN(set_discard, "(s, x): return set_difference(s, [x])"),
    WRITTEN(list_count, "(items, x): return sum(item == x for item in items)"),
    WRITTEN(list_index, "(items, x): return min(i for i, item in enumerate(items) if item == x)"),
    WRITTEN(list_insert, "(items, i, x): return items[:i] + [x] + items[i:]"),
    WRITTEN(list_remove, "(items, x):\n"
                         " i = list_index(items, x)\n"
                         " assert i is not None, 'the item to remove is not in the list'\n"
                         " return items[:i] + items[i + 1:]"),
    WRITTEN(list_pop, "(items, i=-1):\n"
                      " i = i + len(items) if i < 0 else i\n"
                      " assert 0 <= i < len(items), 'the list has no such item to pop'\n"
                      " return items[:i] + items[i + 1:], items[i]"),
};

value *builtin_function(compiler *c, const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const builtin *b = tables[i]; b->name; b++)
            if (*b->name == *name && strcmp(b->name, name) == 0)
                return value_copy(c, &(value){.kind = V_FUNCTION, .valid = c->g->yes, .builtin = b});
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++) {
        if (strcmp(written[i].name, name) != 0) continue;
        value *function = eval_function(c, compiler_parse(c, &written[i].file, false)->kids[0]);
        function->frame = NULL;
        function->made_in = c->g->root;
        return function;
    }
    return NULL;
}

value *call_written(compiler *c, const char *name, value *a, value *b) {
    return call_with(c, builtin_function(c, name), &(arguments){.values = {(void *[]){a, b}, b ? 2 : 1, 2}});
}

void builtin_offer_names(barn_nearest *nearest) {
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const builtin *b = tables[i]; b->name; b++) barn_nearest_offer(nearest, b->name);
    for (size_t i = 0; i < G_N_ELEMENTS(written); i++) barn_nearest_offer(nearest, written[i].name);
}

static value *constant_value(compiler *c, const barn_constant *constant) {
    switch (constant->type) {
    case BARN_BOOL: return value_bool(c, graph_bool(c->g, constant->integer));
    case BARN_I64: return value_int(c, constant->integer);
    case BARN_F64: return value_float(c, constant->number);
    default: return value_text(c, constant->text);
    }
}

static value *sample_record(compiler *c) {
    value *sample = value_with_field(c, record_at(c, NULL, integer(c, 0)), "name", value_text(c, ""), false);
    sample = value_with_field(c, sample, "is_data", value_bool(c, c->g->no), false);
    for (const barn_constant *k = c->options->sample; k && k < c->options->sample + c->options->sample_count; k++) {
        value *v = constant_value(c, k);
        sample = value_with_field(c, sample, k->key, v, false);
    }
    return sample;
}

value *builtin_constant(compiler *c, const char *name) {
    static const struct {
        const char *name;
        double number;
    } numbers[] = {{"pi", G_PI}, {"tau", 2 * G_PI}, {"e", G_E}, {"inf", INFINITY}, {"nan", NAN}};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (strcmp(numbers[i].name, name) == 0) return value_float(c, numbers[i].number);
    if (strcmp(name, "entry") == 0)
        return value_scalar(c, V_INT, graph_node(c->g, OP_ENTRY, LANE_I, (immediate){0}, 1, &c->g->root->index),
                            c->g->yes);
    if (strcmp(name, "math") == 0 || strcmp(name, "itertools") == 0)
        return value_copy(c, &(value){.kind = V_MODULE, .valid = c->g->yes});
    return strcmp(name, "sample") == 0 ? sample_record(c) : NULL;
}
