/* formula.c - see formula.h. It is a plan over a table in memory, whose columns are rewritten for each call. */
#include "stats/fit/formula.h"
#include "engine/engine.h"
#include "result/fill.h"
#include "source/columns.h"
#include "source/source.h"
#include <math.h>

enum { ROWS = 1024 };

struct barn_formula {
    size_t count;  /* of parameters */
    double *table; /* the column x, and then one for each parameter */
    barn_source *source;
    barn_analysis *analysis;
    barn_plan *plan;
    barn_result *result;
    barn_executor *executor;
    barn_reader *reader;
    double values[ROWS];
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(barn_formula, barn_formula_free)

void barn_formula_free(barn_formula *f) {
    if (!f) return;
    barn_reader_free(f->reader);
    barn_executor_free(f->executor);
    barn_result_free(f->result);
    barn_plan_free(f->plan);
    barn_analysis_free(f->analysis);
    barn_source_close(f->source);
    g_free(f->table);
    g_free(f);
}

static barn_source *open_table(const barn_formula *f, const char *const *parameters, barn_error *err) {
    g_autofree barn_field *fields = g_new(barn_field, f->count + 1);
    g_autofree barn_column *columns = g_new(barn_column, f->count + 1);
    for (size_t i = 0; i <= f->count; i++) {
        fields[i] = (barn_field){.name = i ? parameters[i - 1] : "x", .type = BARN_F64};
        columns[i] = (barn_column){.type = BARN_F64, .rows = ROWS, .values = f->table + i * ROWS};
    }
    return barn_source_from_columns("the shape", (barn_schema){f->count + 1, fields}, columns, 1, NULL, NULL, err);
}

barn_formula *barn_formula_new(const char *text, const char *const *parameters, size_t count, barn_error *err) {
    g_autoptr(barn_formula) f = g_new0(barn_formula, 1);
    f->count = count;
    f->table = g_new0(double, (count + 1) * ROWS);
    if (!(f->source = open_table(f, parameters, err)) || !(f->analysis = barn_analysis_select(text, err))) return NULL;
    barn_plan_options options = {f->source->info.table, f->source->info.schema, .rows = BARN_ROWS_KEPT};
    if (!(f->plan = barn_plan_compile(f->analysis, &options, err))) return NULL;
    barn_schema kept = barn_plan_rows(f->plan)->schema;
    if (kept.count != 1 || kept.fields->depth > 0 || kept.fields->type == BARN_STRING) {
        barn_fail(err, BARN_ERROR_USAGE, "'%s' is not one number", text);
        return NULL;
    }
    size_t used;
    const size_t *columns = barn_plan_columns(f->plan, &used);
    f->executor = barn_executor_new(f->plan, f->result = barn_result_new(), err);
    f->reader = f->executor ? barn_reader_new(f->source, columns, used, err) : NULL;
    return f->reader ? g_steal_pointer(&f) : NULL;
}

static bool take_rows(void *context, const barn_batch *batch, barn_error *err) {
    if (batch->rows == 0) return true;
    double *values = ((barn_formula *)context)->values + batch->partition_rows[0];
    const barn_column *column = batch->columns;
    if (!barn_values_widen(column->values, column->type, batch->rows, values, BARN_F64, err)) return false;
    for (size_t i = 0; column->valid && i < batch->rows; i++) values[i] = column->valid[i] ? values[i] : NAN;
    return true;
}

void barn_formula_apply(barn_formula *f, const double *parameters, size_t count, double *x) {
    for (size_t i = 0; i < f->count * ROWS; i++) f->table[ROWS + i] = parameters[i / ROWS];
    for (size_t first = 0; first < count; first += ROWS) {
        size_t rows = MIN(ROWS, count - first);
        memcpy(f->table, x + first, rows * sizeof *x);
        barn_error ignored;
        barn_partition partition;
        bool ok = barn_reader_seek(f->reader, 0, &partition, &ignored) &&
                  barn_executor_run(f->executor, f->reader, rows, &(barn_run_hooks){take_rows, .context = f}, &ignored);
        for (size_t i = 0; i < rows; i++) x[first + i] = ok ? f->values[i] : NAN;
    }
}
