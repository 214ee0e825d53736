/* ancestors.c - an input's own ledger, and the totals that a generated file states beside its events. */
#include "dataset/ancestors.h"
#include "column/masks.h"
#include "dataset/lumps.h"
#include "format/format.h"
#include "io/mark.h"
#include "source/columns.h"
#include "source/identity.h"
#include <math.h>

#define RUNS_TABLE "Runs"

enum { STEP_ROWS = 1 << 12 };

static barn_ancestor describe_itself(const barn_source_info *info, barn_arena *arena) {
    g_autofree char *resolved = barn_url_is_local_path(info->url) ? realpath(info->url, NULL) : NULL;
    g_autofree char *absolute = barn_url_absolute(info->url);
    /* As it will be stored, so that its key stays the same. */
    g_autofree char *url = g_utf8_make_valid(resolved ? resolved : absolute, -1);
    g_autofree char *identity = barn_identity_key(info->identity);
    return (barn_ancestor){.url = barn_arena_text_or_null(arena, url),
                           .table = barn_arena_text_or_null(arena, info->table),
                           .identity = barn_arena_text_or_null(arena, identity ? identity : ""),
                           .whole = true,
                           .counted = info->events >= 0 && barn_mask_find(info->schema, NULL) == SIZE_MAX,
                           .doubted = (resolved && barn_is_marked(resolved)) ||
                                      (barn_names_collection(info->url) && barn_may_have_runs(info->schema)),
                           .weight = info->has_weight ? info->weight : 1,
                           .held.events = MAX(info->events, 0),
                           .stated_events = NAN,
                           .stated_sum = NAN};
}

barn_ledger *barn_input_ledger(const barn_source *source, barn_arena *arena) {
    const barn_ledger *stored = barn_ledger_of(&source->info);
    barn_ancestor itself = describe_itself(&source->info, arena);
    barn_ledger *ledger = barn_ledger_copy(stored ? stored : &(barn_ledger){.ancestors = &itself, .count = 1}, arena);
    const char *via = ledger->of_kept_rows ? barn_ancestor_key(&itself, arena) : NULL;
    for (size_t i = 0; via && i < ledger->count; i++) ledger->ancestors[i].via = via;
    return ledger;
}

bool barn_sum_column(barn_reader *reader, size_t slot, size_t mask, double factor, barn_exact *sum, barn_error *err) {
    double values[STEP_ROWS];
    for (barn_rows run = {0}; (run.count = MIN(STEP_ROWS, reader->partition.rows - run.first));
         run.first += run.count) {
        barn_column column, events = {0};
        if (!barn_reader_read(reader, slot, &run, &column, err) ||
            !barn_values_widen(column.values, column.type, run.count, values, BARN_F64, err))
            return false;
        for (size_t i = 0; column.valid && i < run.count; i++) values[i] = column.valid[i] ? values[i] : NAN;
        if (mask != SIZE_MAX && !barn_reader_read(reader, mask, &run, &events, err)) return false;
        for (size_t i = 0; events.values && i < run.count; i++)
            values[i] = ((const uint8_t *)events.values)[i] ? values[i] : 0;
        for (size_t i = 0; factor != 1 && i < run.count; i++) values[i] *= factor;
        barn_exact_add(sum, run.count, values);
    }
    return true;
}

static bool sum_table(barn_source *table, const char *name, barn_exact *sum, barn_error *err) {
    size_t column;
    if (!barn_source_find(table, name, &column, err)) return false;
    const barn_field *field = &table->info.schema.fields[column];
    if (field->depth > 0 || field->type == BARN_STRING)
        return barn_fail(err, BARN_ERROR_ANALYSIS, "%s: '%s' is not one number a row", table->info.url, name);
    g_autoptr(barn_reader) reader = barn_reader_new(table, &column, 1, err);
    barn_partition partition;
    for (uint64_t index = 0; reader && barn_reader_seek(reader, index, &partition, err); index++) {
        if (!partition.exists) return true;
        if (!barn_sum_column(reader, 0, SIZE_MAX, 1, sum, err)) break;
    }
    return false;
}

/* Some productions spell the names with a final _, and a file merged from both kinds has both columns. */
static bool read_stated(barn_source *runs, const char *name, double *value, barn_error *err) {
    g_autofree char *other = g_strconcat(name, "_", NULL);
    const char *spellings[] = {name, other};
    for (size_t i = 0, column; i < G_N_ELEMENTS(spellings) && (isnan(*value) || *value == 0); i++) {
        barn_exact sum = {0};
        if (!barn_source_find(runs, spellings[i], &column, NULL)) continue;
        if (!sum_table(runs, spellings[i], &sum, err)) return false;
        *value = barn_exact_round(&sum, NULL);
    }
    return true;
}

bool barn_ancestor_read_runs(barn_file *file, barn_ancestor *ancestor, barn_error *err) {
    size_t count = 0, i = 0;
    const barn_object *objects = barn_file_objects(file, &count, err);
    if (!objects) return false;
    while (i < count && !(objects[i].kind == BARN_OBJECT_TABLE && g_str_equal(objects[i].path, RUNS_TABLE))) i++;
    if (i == count || g_strcmp0(ancestor->table, RUNS_TABLE) == 0) return true;
    g_autoptr(barn_source) runs = barn_source_open(file, RUNS_TABLE, err);
    if (!runs || !read_stated(runs, "genEventCount", &ancestor->stated_events, err) ||
        !read_stated(runs, "genEventSumw", &ancestor->stated_sum, err))
        return false;
    /* A table that tells of fewer events than there are is not about all of these. */
    if (runs->info.events == 0 || ancestor->stated_events < (double)ancestor->held.events)
        ancestor->stated_events = ancestor->stated_sum = NAN;
    return true;
}

/* A source from the cache has no file. */
static barn_source *with_file(barn_dataset *dataset, size_t input, barn_source *source, barn_error *err) {
    return source->file ? barn_source_ref(source) : barn_dataset_open(dataset, input, err);
}

barn_ledger *barn_input_ledger_read(barn_dataset *dataset, size_t input, barn_source *source, barn_arena *arena,
                                    barn_error *err) {
    barn_ledger *ledger = barn_input_ledger(source, arena);
    for (barn_ancestor *a = ledger->ancestors; a < ledger->ancestors + ledger->count; a++)
        if (a->lumped && isnan(a->stated_events) && isnan(a->stated_sum))
            barn_lump_trace(dataset, source->info.schema, a);
    if (source->info.origin) return ledger;
    ledger->ancestors[0].doubted |= source->doubted;
    if (source->info.partitions < 0) return ledger;
    g_autoptr(barn_source) own = with_file(dataset, input, source, err);
    if (own) ledger->ancestors[0].doubted |= own->doubted;
    return own && (!own->file || barn_ancestor_read_runs(own->file, ledger->ancestors, err)) ? ledger : NULL;
}

/* Bins count as in ROOT: the first is 1. `rest` is what follows the histogram's name. */
static bool sum_bin(barn_file *file, const char *path, const char *rest, barn_exact *sum, barn_error *err) {
    g_autoptr(barn_histogram) histogram = barn_file_histogram(file, path, err);
    if (!histogram) return false;
    size_t axes = 0;
    uint32_t bins = barn_histogram_axes(histogram, &axes)->bins;
    g_autofree char *number = g_str_has_suffix(rest, "]") ? g_strndup(rest + 1, strlen(rest) - 2) : g_strdup("");
    guint64 bin = 1;
    if (axes != 1 || (*rest ? !g_ascii_string_to_unsigned(number, 10, 1, bins, &bin, NULL) : bins != 1))
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "%s: name a bin of a histogram with one axis, from %s[1] to %s[%" PRIu32 "]", file->url, path,
                         path, bins);
    g_autofree double *values = g_new(double, barn_histogram_cells(histogram));
    barn_histogram_read(histogram, values, NULL);
    barn_exact_add(sum, 1, &values[bin]);
    return true;
}

static bool sum_named(barn_file *file, const char *name, barn_exact *sum, barn_error *err) {
    size_t count = 0;
    const barn_object *objects = barn_file_objects(file, &count, err);
    if (!objects) return false;
    const char *path = NULL; /* the longest, since spill.beam.pot may be of the table spill.beam and not of spill */
    for (const barn_object *object = objects; object < objects + count; object++) {
        if (!g_str_has_prefix(name, object->path)) continue;
        const char *rest = name + strlen(object->path);
        if (object->kind == BARN_OBJECT_HISTOGRAM && (!*rest || *rest == '['))
            return sum_bin(file, object->path, rest, sum, err);
        if (object->kind != BARN_OBJECT_TABLE || !*rest || !strchr("./:", *rest)) continue;
        if (!path || strlen(object->path) > strlen(path)) path = object->path;
    }
    if (path) {
        g_autoptr(barn_source) table = barn_source_open(file, path, err);
        return table && sum_table(table, name + strlen(path) + 1, sum, err);
    }
    return barn_fail(err, BARN_ERROR_ANALYSIS,
                     "%s has no '%s'; write a number, 'events', TREE.COLUMN or HISTOGRAM[BIN]", file->url, name);
}

barn_source *barn_ancestor_open(const barn_dataset *dataset, const barn_ancestor *ancestor, barn_error *err) {
    g_autoptr(barn_source) source = barn_source_open_leniently(ancestor->url, ancestor->table, dataset->settings, err);
    g_autofree char *identity = source ? barn_identity_key(source->info.identity) : NULL;
    if (source && (ancestor->lumped || g_strcmp0(identity, ancestor->identity) == 0)) return g_steal_pointer(&source);
    if (source) barn_fail(err, BARN_ERROR_ANALYSIS, "'%s' has changed", ancestor->url);
    if (err) err->code = BARN_ERROR_ANALYSIS;
    return NULL;
}

bool barn_ancestor_named_sum(barn_dataset *dataset, size_t input, barn_source *source, const barn_ancestor *ancestor,
                             const char *name, barn_exact *sum, barn_error *err) {
    g_autoptr(barn_source) own =
        source->info.origin ? barn_ancestor_open(dataset, ancestor, err) : with_file(dataset, input, source, err);
    if (!own && source->info.origin)
        return barn_error_prefix(err, "give a number, since the file that the events were taken from cannot tell it");
    if (own && !own->file) return barn_fail(err, BARN_ERROR_ANALYSIS, "%s has no '%s'", ancestor->url, name);
    return own && sum_named(own->file, name, sum, err);
}

bool barn_same_column(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("._:", *a) && strchr("._:", *b))) return false;
    return *a == *b;
}

bool barn_origin_sum(const barn_origin *origin, const char *column, barn_exact *sum) {
    const char *found = NULL;
    for (size_t i = 0; i < origin->sum_count; i++) {
        const char *name = origin->sum_columns[i];
        if (g_str_equal(name, column) || (!found && barn_same_column(name, column))) found = name;
    }
    for (size_t i = 0; found && i < origin->sum_count; i++)
        if (g_str_equal(origin->sum_columns[i], found)) barn_exact_add(sum, 1, &origin->sums[i]);
    return found != NULL;
}
