/* row_schema.c - compiles for each input, and merges the shapes of the rows. */
#include "run/row_schema.h"
#include "column/masks.h"
#include "run/packet.h"
#include "run/threads/traversal.h"

typedef struct {
    barn_dataset *dataset;
    barn_planner *planner;
    bool all;
    pthread_mutex_t lock;
    barn_arena arena;
    atomic_size_t first; /* the lowest input so far, which gives the order of the columns; or SIZE_MAX */
    barn_batch shape;
} shape_search;

static const char *url_of(const barn_dataset *dataset, size_t input) {
    return dataset->local ? "another rank's input" : barn_dataset_url(dataset, input);
}

/* Widens the fields of `a`, which is ours to change, by those of `b`. */
static bool widen(const barn_dataset *dataset, const barn_batch *a, size_t a_input, const barn_batch *b, size_t b_input,
                  barn_error *err) {
    for (size_t i = 0; i < a->schema.count; i++) {
        barn_field *field = (barn_field *)&a->schema.fields[i];
        if (barn_is_mask(field)) continue;
        size_t found = barn_schema_find(b->schema, field->name, i);
        if (found == SIZE_MAX)
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the rows of '%s' have the column '%s', and those of '%s' do not",
                             url_of(dataset, a_input), field->name, url_of(dataset, b_input));
        if (!barn_field_widen(field, &b->schema.fields[found]))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "'%s' and '%s' give the column '%s' in different shapes, or as text and as numbers",
                             url_of(dataset, MIN(a_input, b_input)), url_of(dataset, MAX(a_input, b_input)),
                             field->name);
    }
    bool same = a->skim_count == b->skim_count;
    for (size_t i = 0; same && i < a->skim_count; i++) same = strcmp(a->skim_names[i], b->skim_names[i]) == 0;
    return same || barn_fail(err, BARN_ERROR_ANALYSIS, "the analysis makes other skims for '%s' than for '%s'",
                             url_of(dataset, a_input), url_of(dataset, b_input));
}

/* Inputs may differ in their variations, as data and simulation do. */
static void join_masks(barn_arena *arena, barn_batch *into, barn_schema other) {
    g_autofree barn_field *fields = g_new(barn_field, into->schema.count + other.count + 1);
    barn_batch joined = *into;
    joined.schema.fields = memcpy(fields, into->schema.fields, into->schema.count * sizeof *fields);
    barn_masks_join(&joined.schema, other);
    if (joined.schema.count > into->schema.count) *into = barn_shape_copy(arena, &joined);
}

bool barn_widen_row_schema(const barn_dataset *dataset, barn_batch *shape, size_t input, const barn_batch *later,
                           size_t later_input, barn_arena *arena, barn_error *err) {
    g_auto(barn_arena) scratch = {0};
    barn_batch theirs = barn_shape_copy(&scratch, later);
    if (!widen(dataset, shape, input, &theirs, later_input, err) ||
        !widen(dataset, &theirs, later_input, shape, input, err))
        return false;
    join_masks(arena, shape, theirs.schema);
    return true;
}

static bool merge(shape_search *s, size_t input, const barn_batch *shape, barn_error *err) {
    size_t before = s->first;
    barn_batch known = s->shape;
    bool compared = before != SIZE_MAX && s->all;
    if (input >= before)
        return !compared || barn_widen_row_schema(s->dataset, &s->shape, before, shape, input, &s->arena, err);
    s->shape = barn_shape_copy(&s->arena, shape);
    s->first = input;
    return !compared || barn_widen_row_schema(s->dataset, &s->shape, input, &known, before, &s->arena, err);
}

static bool open_input(void *context, barn_traversal_input *input, barn_error *err) {
    shape_search *s = context;
    const barn_plan *plan = barn_planner_get(s->planner, input->index, input->source, err);
    if (!plan) return false;
    pthread_mutex_lock(&s->lock);
    bool ok = merge(s, input->index, barn_plan_rows(plan), err);
    pthread_mutex_unlock(&s->lock);
    barn_planner_drop(s->planner, plan);
    return ok;
}

static bool wants(void *context, G_GNUC_UNUSED size_t input, G_GNUC_UNUSED uint64_t partition) {
    const shape_search *s = context;
    return s->all || s->first == SIZE_MAX;
}

static bool pack(void *context, barn_buffer *out, barn_error *err) {
    const shape_search *s = context;
    return s->first == SIZE_MAX || barn_packet_begin(out, &(barn_place){.input = s->first}, &s->shape, err);
}

static bool absorb(void *context, const void *bytes, G_GNUC_UNUSED size_t size, barn_error *err) {
    g_auto(barn_arena) scratch = {0};
    barn_packet packet = barn_packet_read(bytes, &scratch);
    return merge(context, packet.place.input, &packet.shape, err);
}

static void clear(void *context) { ((shape_search *)context)->first = SIZE_MAX; }

bool barn_find_row_schema(barn_dataset *dataset, barn_planner *planner, bool all, const barn_run_options *options,
                          barn_arena *arena, barn_batch *shape, barn_error *err) {
    static const barn_traversal_ops ops = {.open = open_input, .wants = wants, .takes_held = true};
    shape_search s = {dataset, planner, all, PTHREAD_MUTEX_INITIALIZER, .first = SIZE_MAX};
    barn_run_options own = *options;
    own.share = own.shares = 0;
    own.threads = all ? own.threads : 1;
    g_autoptr(barn_traversal) traversal = barn_traversal_new(dataset, &own, BARN_TRAVERSAL_SHARED, &ops, &s, err);
    bool ok = traversal && barn_traversal_finish(traversal, err) &&
              barn_ranks_reduce(own.ranks, &(barn_reduction){&s, pack, absorb, clear}, err) &&
              (s.first != SIZE_MAX || barn_fail(err, BARN_ERROR_USAGE, "there is no input"));
    if (ok) *shape = barn_shape_copy(arena, &s.shape);
    barn_arena_clear(&s.arena);
    return ok;
}
