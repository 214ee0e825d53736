/* lookup.c - a stored histogram as a table, clamped at its edges. */
#include "base/arena.h"
#include "base/owned.h"
#include "functions/edges.h"
#include "functions/loaders.h"
#include "result/fill.h"
#include <xxhash.h>

enum { ROWS = BARN_FUNCTION_ROWS };

typedef struct {
    uint32_t bins[BARN_MAX_AXES];
    double *ladders[BARN_MAX_AXES]; /* of the edges between bins */
    double *cells;                  /* with the flow bins, which are never looked at */
    size_t cell_count;
    barn_split_function split;
    barn_arena arena;
} table;

static bool find_cells(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    (void)failed_row, (void)err;
    const table *t = self;
    for (size_t first = 0; first < rows; first += ROWS) {
        size_t size = MIN(ROWS, rows - first);
        uint64_t cells[ROWS] = {0};
        for (size_t axis = 0; axis < count; axis++) {
            uint64_t bins[ROWS] = {0};
            const double *x = arguments[axis].values;
            barn_ladders_climb(t->ladders[axis], barn_ladder_width(t->bins[axis] - 1), size, x + first, bins);
            for (size_t i = 0; i < size; i++) cells[i] = cells[i] * (t->bins[axis] + 2) + 1 + bins[i];
        }
        memcpy((uint64_t *)out + first, cells, size * sizeof *cells);
    }
    return true;
}

/* `out` may be the cells themselves. */
static bool read_cells(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    (void)count, (void)failed_row, (void)err;
    const table *t = self;
    const uint64_t *cells = arguments->values;
    for (size_t i = 0; i < rows; i++)
        memcpy((double *)out + i, &t->cells[cells[i] < t->cell_count ? cells[i] : 0], sizeof(double));
    return true;
}

static bool table_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    return find_cells(self, rows, arguments, count, out, failed_row, err) &&
           read_cells(self, rows, &(barn_argument){BARN_I64, false, out}, 1, out, failed_row, err);
}

const barn_split_function *barn_lookup_split(const barn_function *function) {
    return function->call == table_call ? &((const table *)function->self)->split : NULL;
}

static bool add_axis(table *t, const barn_axis_spec *spec) {
    barn_half *search = &t->split.search;
    size_t axis = search->count++, size = barn_ladder_width(spec->bins - 1) * sizeof(double);
    double *ladder = t->ladders[axis] = barn_arena_try_alloc(&t->arena, size);
    if (!ladder) return false;
    for (uint32_t i = 1; i < spec->bins; i++) ladder[i] = barn_axis_spec_edge(spec, i);
    barn_ladder_fill(ladder, ladder + 1, spec->bins - 1);
    t->bins[axis] = spec->bins;
    search->arguments[axis] = (uint8_t)axis;
    search->types[axis] = BARN_F64;
    search->cost += 6 + 3 * g_bit_storage(spec->bins);
    uint64_t *digest = t->split.search.digest;
    XXH128_hash_t own = XXH3_128bits(ladder, size);
    uint64_t joined[] = {digest[0], digest[1], own.low64, own.high64, spec->bins};
    XXH128_hash_t all = XXH3_128bits(joined, sizeof joined);
    memcpy(digest, &all, sizeof all);
    return true;
}

static void table_free(void *self) {
    barn_arena_clear(&((table *)self)->arena);
    g_free(self);
}

bool barn_lookup_load(const char *path, const char *name, barn_function *out, barn_error *err) {
    g_autoptr(barn_histogram) histogram = barn_histogram_load(path, name, err);
    if (!histogram) return false;
    size_t count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &count);
    if (barn_storage_is_graph(barn_histogram_storage(histogram)))
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "'%s' is a graph, which has no bins", name);
    for (size_t axis = 0; axis < count; axis++)
        if (barn_axis_is_category(&axes[axis])) return barn_lookup_take_labelled(g_steal_pointer(&histogram), out, err);
    table *t = g_new0(table, 1);
    t->cell_count = barn_histogram_cells(histogram);
    bool ok = (t->cells = barn_arena_try_alloc(&t->arena, t->cell_count * sizeof(double))) != NULL;
    for (size_t axis = 0; ok && axis < count; axis++) ok = add_axis(t, &axes[axis]);
    if (!ok) {
        table_free(t);
        return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the histogram '%s'", name);
    }
    barn_histogram_read(histogram, t->cells, NULL);
    barn_half *search = &t->split.search, *value = &t->split.value;
    search->function = (barn_function){t, (int)count, search->types, BARN_I64, find_cells, NULL};
    search->never_fails = true;
    *value = (barn_half){
        {t, 1, value->types, BARN_F64, read_cells, NULL}, .types = {BARN_I64}, .cost = 4, .never_fails = true};
    *out = (barn_function){t, (int)count, search->types, BARN_F64, table_call, table_free};
    return true;
}
