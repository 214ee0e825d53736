/* schema.c - one schema for all the inputs of a dataset. */
#include "column/masks.h"
#include "run/threads/traversal.h"
#include "source/columns.h"

/* What the inputs so far say of one name. */
typedef struct {
    barn_field field;
    size_t seen_in, inputs; /* an input that has it, and how many do */
} sighting;

typedef struct {
    barn_dataset *dataset;
    pthread_mutex_t lock;
    barn_arena arena;
    GHashTable *sightings; /* by name */
    size_t first;          /* the lowest input that opened */
    barn_schema schema;    /* its own */
    size_t opened;
} merger;

static void merge_field(merger *m, size_t input, const barn_field *field) {
    sighting *seen = g_hash_table_lookup(m->sightings, field->name);
    if (!seen) {
        seen = barn_arena_new(&m->arena, sighting, 1);
        *seen = (sighting){*barn_fields_copy(&m->arena, (barn_schema){1, field}), input, 1};
        g_hash_table_insert(m->sightings, (char *)seen->field.name, seen);
        return;
    }
    seen->inputs++;
    const char *url = barn_dataset_url(m->dataset, input);
    if (seen->field.unreadable) return;
    if (field->unreadable)
        seen->field.unreadable = barn_arena_printf(&m->arena, "in '%s', %s", url, field->unreadable);
    else if (!barn_field_widen(&seen->field, field))
        seen->field.unreadable =
            barn_arena_printf(&m->arena, "'%s' and '%s' hold it in different shapes, or as text and as numbers",
                              barn_dataset_url(m->dataset, MIN(seen->seen_in, input)),
                              barn_dataset_url(m->dataset, MAX(seen->seen_in, input)));
}

static bool merge_input(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    merger *m = context;
    barn_schema schema = barn_source_describe(input->source)->schema;
    pthread_mutex_lock(&m->lock);
    if (input->index < m->first) {
        m->first = input->index;
        m->schema = (barn_schema){schema.count, barn_fields_copy(&m->arena, schema)};
    }
    m->opened++;
    for (size_t i = 0; i < schema.count; i++) merge_field(m, input->index, &schema.fields[i]);
    pthread_mutex_unlock(&m->lock);
    return true;
}

/* Counting told that some input lacks these columns; a second look tells which. */
static bool blame_input(void *context, barn_traversal_input *input, G_GNUC_UNUSED barn_error *err) {
    merger *m = context;
    barn_schema schema = barn_source_describe(input->source)->schema;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < schema.count; i++) g_hash_table_add(names, (char *)schema.fields[i].name);
    for (size_t i = 0; i < m->schema.count; i++) {
        sighting *seen = g_hash_table_lookup(m->sightings, m->schema.fields[i].name);
        if (!seen->field.unreadable && !barn_is_mask(&seen->field) && !g_hash_table_contains(names, seen->field.name))
            seen->field.unreadable =
                barn_arena_printf(&m->arena, "'%s' lacks it; store inputs with other columns apart",
                                  barn_dataset_url(m->dataset, input->index));
    }
    return true;
}

static bool any_unexplained(void *context, G_GNUC_UNUSED size_t input, G_GNUC_UNUSED uint64_t partition) {
    const merger *m = context;
    for (size_t i = 0; i < m->schema.count; i++) {
        const sighting *seen = g_hash_table_lookup(m->sightings, m->schema.fields[i].name);
        if (!seen->field.unreadable && !barn_is_mask(&seen->field) && seen->inputs < m->opened) return true;
    }
    return false;
}

static gint by_name(gconstpointer a, gconstpointer b) {
    return strcmp(((const sighting *)a)->field.name, ((const sighting *)b)->field.name);
}

/* Adds the columns that the first input lacks. Without them, an analysis would take it that no input has them. */
static void add_later_columns(merger *m) {
    barn_field *fields = barn_arena_new(&m->arena, barn_field, m->schema.count + g_hash_table_size(m->sightings) + 1);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < m->schema.count; i++) {
        fields[i] = m->schema.fields[i];
        g_hash_table_add(listed, (char *)fields[i].name);
    }
    m->schema.fields = fields;
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(m->sightings), by_name);
    for (GList *each = all; each; each = each->next) {
        const sighting *seen = each->data;
        if (g_hash_table_contains(listed, seen->field.name)) continue;
        fields[m->schema.count] = seen->field;
        fields[m->schema.count++].original = 0;
    }
}

static bool merge_all(merger *m, const barn_run_options *given, barn_error *err) {
    static const barn_traversal_ops merge = {.open = merge_input},
                                    blame = {.open = blame_input, .wants = any_unexplained};
    barn_run_options options = {.threads = barn_run_threads(given), .skip_bad_files = given && given->skip_bad_files};
    if (!barn_traversal_run(m->dataset, &options, BARN_TRAVERSAL_DYNAMIC, &merge, m, err)) return false;
    add_later_columns(m);
    options.threads = 1;
    return !any_unexplained(m, 0, 0) ||
           barn_traversal_run(m->dataset, &options, BARN_TRAVERSAL_DYNAMIC, &blame, m, err);
}

static void keep_schema(merger *m) {
    barn_dataset *dataset = m->dataset;
    barn_field *fields = (barn_field *)m->schema.fields;
    for (size_t i = 0; i < m->schema.count; i++) {
        uint32_t original = fields[i].original; /* as the first input counts, which need not be the first seen */
        fields[i] = ((sighting *)g_hash_table_lookup(m->sightings, fields[i].name))->field;
        fields[i].original = original;
    }
    pthread_mutex_lock(&dataset->lock);
    barn_schema kept = {m->schema.count, barn_fields_copy(&dataset->arena, m->schema)};
    dataset->schema = barn_arena_copy(&dataset->arena, &kept, sizeof kept);
    pthread_mutex_unlock(&dataset->lock);
}

const barn_schema *barn_dataset_schema(barn_dataset *dataset, const barn_run_options *options, barn_error *err) {
    if (dataset->schema) return dataset->schema;
    g_autoptr(GHashTable) sightings = g_hash_table_new(g_str_hash, g_str_equal);
    merger m = {dataset, PTHREAD_MUTEX_INITIALIZER, .sightings = sightings, .first = SIZE_MAX};
    bool ok = merge_all(&m, options, err);
    if (ok) keep_schema(&m);
    barn_arena_clear(&m.arena);
    return ok ? dataset->schema : NULL;
}
