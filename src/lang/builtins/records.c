/* records.c - functions that make records, measure between them, or reach columns by name. */
#include "column/unknown.h"
#include "lang/asked.h"
#include "lang/builtins/builtins.h"
#include "lang/output_keys.h"
#include "lang/values/vector.h"

static value *run_record(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (unnamed_count(a)) refuse(c, "record() takes named fields, as in record(x=1)");
    return record_of_fields(c, &a->names, &a->values);
}

static value *make_vector(compiler *c, value **given, size_t count, const void *names) {
    node *parts[COORDINATE_COUNT] = {0}, *valid = c->g->yes;
    for (size_t i = 0; i < count; i++) {
        const char *name = ((const pile *)names)->items[i];
        vector_part part = vector_part_named(name, &(int){0});
        if (part == PART_COUNT) refuse(c, "p4() has no part '%s'; record() takes any fields", name);
        if (given[i]->kind == V_NONE) return c->none;
        if (!is_number(given[i])) refuse_value(c, given[i], scratch_printf(c, "'%s' must be a number", name));
        if (parts[part]) refuse(c, "p4() is given its %s twice", coordinate_name(part));
        parts[part] = as_float(c, given[i]);
        valid = both(c, valid, given[i]->valid);
    }
    if (count == 0) parts[PX] = parts[PY] = real(c, 0);
    unsigned there = mask_of(parts, COORDINATE_COUNT);
    if (chosen_coordinates(there) != there)
        refuse(c, "p4() needs px and py, or pt and phi; it may add one of pz, eta, theta and rapidity, and e or mass");
    coordinates_resolve(c, parts, (suspects){0}, NULL, valid);
    return vector_new(c, parts, valid);
}

static value *run_p4(compiler *c, const arguments *a, G_GNUC_UNUSED int variant) {
    if (unnamed_count(a)) refuse(c, "p4() takes named parts, as in p4(pt=30, eta=0, phi=1, mass=0)");
    return broadcast(c, OVER_LISTS, (value **)a->values.items, a->values.count, make_vector, &a->names);
}

/* A record's eta or phi, which need not be part of a whole four-vector. A number is an angle. */
static value *angle_of(compiler *c, value *v, vector_part part, bool takes_numbers) {
    if (v->kind == V_NONE || (takes_numbers && is_number(v))) return v;
    if (is_vector(v)) return vector_get(c, v, part);
    if (v->kind != V_RECORD) refuse_value(c, v, "this needs a record with a direction");
    value *angle = field_find(c, v, part == ETA ? "Eta" : "Phi");
    if (angle) return angle;
    return field_path(c, v, (const char *[]){part == ETA ? "eta" : "phi"}, 1);
}

static value *distance(compiler *c, value **pair, G_GNUC_UNUSED size_t count, const void *with_eta) {
    value *phi =
        value_binary(c, O_SUBTRACT, angle_of(c, pair[0], PHI, !with_eta), angle_of(c, pair[1], PHI, !with_eta));
    if (!is_number(phi)) return phi;
    node *turns = op1(c, OP_RINT, op2(c, OP_FMUL, as_float(c, phi), real(c, 1 / (2 * G_PI))));
    node *wrapped = op2(c, OP_FSUB, as_float(c, phi), op2(c, OP_FMUL, turns, real(c, 2 * G_PI)));
    if (!with_eta) return value_scalar(c, V_FLOAT, wrapped, phi->valid);
    value *eta = value_binary(c, O_SUBTRACT, angle_of(c, pair[0], ETA, false), angle_of(c, pair[1], ETA, false));
    if (!is_number(eta)) return eta;
    node *squares =
        op2(c, OP_FADD, op2(c, OP_FMUL, as_float(c, eta), as_float(c, eta)), op2(c, OP_FMUL, wrapped, wrapped));
    return value_scalar(c, V_FLOAT, op1(c, OP_SQRT, squares), both(c, phi->valid, eta->valid));
}

static value *run_distance(compiler *c, const arguments *a, int with_eta) {
    value *pair[2];
    take_arguments(c, a, "a b", pair);
    return broadcast(c, OVER_LISTS, pair, 2, distance, with_eta ? &with_eta : NULL);
}

/* Before a name is taken for that of no column. */
static void check_columns_known(compiler *c, const char *name) {
    barn_schema schema = c->columns->schema;
    for (const barn_field *field = schema.fields; field < schema.fields + schema.count; field++)
        if (field->unreadable && g_str_equal(field->name, BARN_UNKNOWN_COLUMNS))
            refuse(c, "cannot tell whether the input has '%s': %s", name, field->unreadable);
}

/* A recipe asks for what only some versions of a format have, and spells it rightly. */
static void note_asked(compiler *c, const char *name, bool is_there) {
    if (c->g->site.file && analysis_is_recipe(c->g->site.file->name)) return;
    void **noted = compiler_memo(c, is_there ? '+' : '-', name, strlen(name));
    if (*noted) return;
    *noted = c;
    barn_nearest nearest = {.wanted = name};
    if (!is_there) offer_columns(c, &nearest);
    const char *lack = is_there ? NULL : scratch_printf(c, "no input has '%s'%s", name, suggestion(c, &nearest));
    barn_analysis_note_asked(c->analysis, name, lack);
    barn_keying_note_asked(c->keying, name, lack);
}

static value *run_col(compiler *c, const arguments *a, int asks) {
    value *in[2] = {0};
    take_arguments(c, a, asks ? "name" : "name default~", in);
    const char *name = constant_text(c, in[0], "a column's name");
    value *column = name_as_column(c, name, NULL);
    if (!column) check_columns_known(c, name);
    bool is_there = column && !is_start_of_longer_names(c, column);
    if (asks || in[1]) note_asked(c, name, is_there);
    if (asks) return value_bool(c, graph_bool(c->g, is_there));
    if (in[1] && !is_there) return in[1];
    const char *subscript = column ? NULL : strchr(name, '[');
    const char *list = subscript ? barn_arena_text(&c->arena, name, (size_t)(subscript - name)) : NULL;
    if (list && name_as_column(c, list, NULL))
        refuse(c, "no column '%s'; a subscript goes outside the name, as in col(\"%s\")%s", name, list, subscript);
    if (!column) refuse_column(c, name);
    return usable(c, column);
}

static value *run_getattr(compiler *c, const arguments *a, int asks) {
    value *in[3] = {0};
    take_arguments(c, a, asks ? "record name" : "record name default~", in);
    const char *name = constant_text(c, in[1], "a field's name");
    value *field = field_find(c, in[0], name);
    if (!field) check_columns_known(c, name);
    if (field && is_start_of_longer_names(c, field)) field = NULL;
    if (asks) return value_bool(c, graph_bool(c->g, field));
    return !field && in[2] ? in[2] : field_path(c, in[0], &name, 1);
}

const builtin record_builtins[] = {
    {"delta_r", run_distance, true},
    {"delta_phi", run_distance, false},
    {"p4", run_p4, 0},
    {"record", run_record, 0},
    {"col", run_col, false},
    {"has", run_col, true},
    {"getattr", run_getattr, false},
    {"hasattr", run_getattr, true},
    {0},
};
