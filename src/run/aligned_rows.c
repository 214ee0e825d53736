/* aligned_rows.c - see aligned_rows.h. */
#include "run/aligned_rows.h"
#include "source/columns.h"

bool barn_aligned_schema(barn_schema kept, barn_arena *arena, barn_schema *aligned, barn_error *err) {
    barn_field *fields = barn_arena_new(arena, barn_field, kept.count + 1);
    for (size_t i = 0; i < kept.count; i++) {
        fields[i] = kept.fields[i];
        fields[i].nullable |= fields[i].depth == 0;
        if (g_str_equal(fields[i].name, BARN_PASSED))
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "--aligned writes a column '" BARN_PASSED "' itself; keep that value under another name");
    }
    fields[kept.count] = (barn_field){.name = BARN_PASSED, .type = BARN_BOOL};
    *aligned = (barn_schema){kept.count + 1, fields};
    return true;
}

/* `picks` has for each row the number of a kept one, counted from 1; or 0. */
static bool pick_rows(barn_aligned_rows *rows, const barn_batch *kept, const barn_buffer *picks, barn_error *err) {
    const int64_t *chosen = picks->data;
    size_t count = picks->size / sizeof *chosen, width = kept->schema.count;
    barn_column *columns = barn_arena_new(&rows->arena, barn_column, width + 1);
    rows->columns = barn_arena_new(&rows->arena, barn_gather, width + 1);
    rows->batch = (barn_batch){.rows = count, .columns = columns};
    if (!barn_aligned_schema(kept->schema, &rows->arena, &rows->batch.schema, err) ||
        !barn_buffer_resize(&rows->passed, count, 1, err))
        return false;
    for (size_t i = 0; i < count; i++) ((uint8_t *)rows->passed.data)[i] = chosen[i] > 0;
    columns[width] = (barn_column){.type = BARN_BOOL, .rows = count, .values = rows->passed.data};
    g_auto(barn_gather) choices = {0};
    for (size_t i = 0; i < width; i++) {
        const barn_field *field = &kept->schema.fields[i];
        if (kept->rows == count) {
            columns[i] = kept->columns[i];
            continue;
        }
        if (!barn_gather_start(&choices, field->type, field->depth, err) || !barn_gather_blank(&choices, err) ||
            (kept->rows && !barn_gather_rows(&choices, &kept->columns[i], NULL, kept->rows, err)) ||
            !barn_gather_start(&rows->columns[i], field->type, field->depth, err) ||
            !barn_gather_rows(&rows->columns[i], &choices.column, chosen, count, err))
            return false;
        columns[i] = rows->columns[i].column;
    }
    return true;
}

static bool pick_none(barn_buffer *picks, size_t count, barn_error *err) {
    if (!barn_buffer_resize(picks, count, sizeof(int64_t), err)) return false;
    memset(picks->data, 0, picks->size);
    return true;
}

bool barn_aligned_rows_spread(barn_aligned_rows *rows, const barn_batch *kept, barn_error *err) {
    const uint64_t *places = kept->partition_rows;
    g_auto(barn_buffer) picks = {0};
    if (!pick_none(&picks, places[kept->rows - 1] - places[0] + 1, err)) return false;
    for (size_t i = 0; i < kept->rows; i++) ((int64_t *)picks.data)[places[i] - places[0]] = (int64_t)i + 1;
    return pick_rows(rows, kept, &picks, err);
}

bool barn_aligned_rows_blank(barn_aligned_rows *rows, barn_schema kept, size_t count, barn_error *err) {
    g_auto(barn_buffer) picks = {0};
    return pick_none(&picks, count, err) && pick_rows(rows, &(barn_batch){.schema = kept}, &picks, err);
}

void barn_aligned_rows_clear(barn_aligned_rows *rows) {
    for (size_t i = 0; i < rows->batch.schema.count; i++) barn_gather_clear(&rows->columns[i]);
    barn_buffer_clear(&rows->passed);
    barn_arena_clear(&rows->arena);
}
