/* types.c - chooses the columns' types and the decimal mark, so that what follows the sample cannot be misread.
 *
 * A column is of the kind of most of its cells; the others are errors when they are read. Whole numbers make an integer
 * column only if the sample is the whole file, or if they near the end of what a double counts exactly. */
#include "column/whole.h"
#include "format/csv/layout.h"

static const uint64_t LARGE = UINT64_C(1) << 50;

static void choose_type(csv_column *column, const csv_kinds *seen, bool whole_file) {
    size_t numbers = seen->kinds[CSV_NUMBER], bools = seen->kinds[CSV_BOOL];
    size_t texts = seen->kinds[CSV_TEXT] - (numbers ? seen->signed_oddly : 0);
    if (texts > numbers + bools)
        column->type = BARN_STRING;
    else if (bools && !numbers)
        column->type = BARN_BOOL;
    else
        column->type = BARN_F64;
    if (column->type != BARN_F64 || seen->whole < numbers) return;
    bool unsigned_only = seen->largest > (uint64_t)INT64_MAX + seen->negative;
    if (numbers && (whole_file || seen->largest >= LARGE) && !(unsigned_only && seen->negative))
        column->type = unsigned_only ? BARN_U64 : BARN_I64;
    else
        column->stays_exact = true;
}

/* Without a number that is sure of its mark, it stays open, and each number is judged as it is read. */
static void choose_mark(csv_dialect *dialect, const csv_kinds *all, char given) {
    if (all->sure[0] || all->sure[1])
        dialect->decimal = all->sure[1] > all->sure[0] ? ',' : '.';
    else if (dialect->separator == ',' && !all->marked[1])
        dialect->decimal = '.';
    if (given) dialect->decimal = given;
    dialect->grouped = given || all->grouped;
}

static bool check_named_types(const csv_layout *layout, GHashTable *by_name, GHashTable *types, barn_error *err) {
    GHashTableIter iterator;
    void *name;
    g_hash_table_iter_init(&iterator, types);
    while (g_hash_table_iter_next(&iterator, &name, NULL)) {
        if (g_hash_table_contains(by_name, name)) continue;
        barn_nearest nearest = {.wanted = name};
        for (size_t i = 0; i < layout->dialect.width; i++) barn_nearest_offer(&nearest, layout->columns[i].name);
        if (!nearest.best) return barn_fail(err, BARN_ERROR_USAGE, "--types: there is no column '%s'", nearest.wanted);
        return barn_fail(err, BARN_ERROR_USAGE, "--types: there is no column '%s'; did you mean '%s'?", nearest.wanted,
                         nearest.best);
    }
    return true;
}

bool barn_csv_choose_types(csv_layout *layout, const csv_block *sample, const csv_options *options, barn_error *err) {
    csv_dialect *dialect = &layout->dialect;
    layout->fields = barn_arena_new(&layout->arena, barn_field, dialect->width);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    csv_kinds all = {0};
    for (size_t i = 0; i < dialect->width; i++) {
        csv_column *column = &layout->columns[i];
        csv_kinds seen = barn_csv_count_kinds(sample, dialect, i);
        const barn_type *given = g_hash_table_lookup(options->types, column->name);
        if (given)
            column->type = *given;
        else
            choose_type(column, &seen, sample->final);
        if (i == 0)
            dialect->doubts_comments = !options->comment_given && (column->type == BARN_STRING || !sample->rows);
        for (size_t mark = 0; mark < 2 && column->type != BARN_STRING; mark++) {
            all.marked[mark] += seen.marked[mark];
            all.sure[mark] += seen.sure[mark];
            all.grouped |= seen.grouped;
        }

        barn_field *field = &layout->fields[i], *namesake = g_hash_table_lookup(by_name, column->name);
        *field = (barn_field){.name = column->name, .type = column->type, .nullable = true};
        if (column->stays_exact && seen.whole) field->stored_type = BARN_WHOLE_NUMBERS;
        if (namesake)
            field->unreadable = namesake->unreadable = "several columns have this name; rename them with --names";
        g_hash_table_insert(by_name, (void *)column->name, field);
    }
    choose_mark(dialect, &all, options->decimal);
    return check_named_types(layout, by_name, options->types, err);
}
