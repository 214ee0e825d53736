/* lookup.c - a stored histogram as a table, clamped at its edges. */
#include "base/arena.h"
#include "format/format.h"
#include "functions/edges.h"
#include "functions/loaders.h"
#include <barn/histogram.h>

typedef struct {
    uint32_t bins[BARN_MAX_AXES];
    double *edges[BARN_MAX_AXES];
    barn_type parameters[BARN_MAX_AXES];
    double *cells; /* with the flow bins, which are never looked at */
    barn_arena arena;
} table;

static bool table_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                       size_t *failed_row, barn_error *err) {
    (void)failed_row, (void)err;
    const table *t = self;
    for (size_t row = 0; row < rows; row++) {
        size_t cell = 0;
        for (size_t axis = 0; axis < count; axis++) {
            double x = ((const double *)arguments[axis].values)[row];
            cell = cell * (t->bins[axis] + 2) + 1 + barn_edges_find(t->edges[axis], t->bins[axis], x);
        }
        ((double *)out)[row] = t->cells[cell];
    }
    return true;
}

static void table_free(void *self) {
    barn_arena_clear(&((table *)self)->arena);
    g_free(self);
}

bool barn_lookup_load(const char *path, const char *name, barn_function *out, barn_error *err) {
    g_autoptr(barn_file) file = barn_file_open(path, NULL, err);
    g_autoptr(barn_histogram) histogram = file ? barn_file_histogram(file, name, err) : NULL;
    if (!histogram) return false;
    size_t count;
    const barn_axis_spec *axes = barn_histogram_axes(histogram, &count);
    table *t = g_new0(table, 1);
    bool ok = (t->cells = barn_arena_try_alloc(&t->arena, barn_histogram_cells(histogram) * sizeof(double))) != NULL;
    for (size_t axis = 0; ok && axis < count; axis++) {
        t->parameters[axis] = BARN_F64;
        t->bins[axis] = axes[axis].bins;
        ok = (t->edges[axis] = barn_arena_try_alloc(&t->arena, axes[axis].bins * sizeof(double))) != NULL;
        for (uint32_t i = 0; ok && i < axes[axis].bins; i++) t->edges[axis][i] = barn_axis_spec_edge(&axes[axis], i);
    }
    if (!ok) {
        table_free(t);
        return barn_fail(err, BARN_ERROR_LIMIT, "out of memory for the histogram '%s'", name);
    }
    barn_histogram_read(histogram, t->cells, NULL);
    *out = (barn_function){t, (int)count, t->parameters, BARN_F64, table_call, table_free};
    return true;
}
