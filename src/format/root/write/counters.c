/* counters.c - the columns that give the lengths of lists.
 *
 * Nothing here is decided by the rows, so the files that one analysis makes have one layout, and hadd can merge them.
 * The lists whose names start with Jet have a counter nJet: the kept one, or else one with the lengths of the first. It
 * counts those of which the schema says that they have its lengths. The others carry their own. */
#include "format/root/write/table.h"

static size_t first_word(const char *name) {
    size_t lead = strspn(name, "_");
    return lead + strcspn(name + lead, "_");
}

static bool are_alike(const root_kept *a, const root_kept *b) {
    return a == b || (a->field.lengths && a->field.lengths == b->field.lengths);
}

/* By the most words that the name starts with. */
static root_kept *find_kept_counter(const root_table *table, const root_kept *column) {
    g_autofree char *wanted = g_strconcat("n", column->field.name, NULL);
    for (char *end = wanted + strlen(wanted); end; end = strrchr(wanted, '_')) {
        *end = 0;
        root_kept *found = g_hash_table_lookup(table->names, wanted);
        if (found && found->field.depth == 0 && found->field.type >= BARN_I32 && found->field.type <= BARN_U64 &&
            are_alike(found, column))
            return found;
    }
    return NULL;
}

/* NULL if a kept column has the name. */
static root_kept *find_made_counter(root_table *table, const root_kept *column) {
    const char *own = column->field.name;
    char *name = barn_arena_printf(&table->arena, "n%.*s", (int)first_word(own), own);
    root_kept *counter = g_hash_table_lookup(table->names, name);
    if (g_hash_table_contains(table->names, name)) return counter && counter->is_made ? counter : NULL;
    counter = root_table_add_column(table, (barn_field){.name = name, .type = BARN_I32});
    counter->is_made = true;
    g_hash_table_insert(table->names, name, counter);
    return counter;
}

void root_counters_assign(root_table *table) {
    for (size_t i = 0; i < table->given; i++) {
        root_kept *column = root_table_column(table, i);
        if (column->field.depth == 0) continue;
        root_kept *counter = find_kept_counter(table, column);
        if (!counter && !(counter = find_made_counter(table, column))) continue;
        column->counter = counter;
        if (!counter->leader) counter->leader = column;
        column->is_counted = are_alike(column, counter->leader);
        /* Where no other list is like the first, all of them are vectors, and not all but one. */
        if (column->is_counted)
            counter->counts = counter->leader->is_counted = true;
        else if (!counter->has_followers)
            counter->counts = counter->leader->is_counted = false;
        counter->has_followers |= column->is_counted && column != counter->leader;
    }
}

/* As in ROOT, a negative length stands for none. */
static uint64_t length_at(const root_kept *counter, size_t row) {
    const void *values = counter->values.data;
    switch (counter->field.type) {
    case BARN_I32: return MAX(((const int32_t *)values)[row], 0);
    case BARN_U32: return ((const uint32_t *)values)[row];
    default: return MAX(((const int64_t *)values)[row], 0);
    }
}

/* False if a kept counter has other lengths than its leader. */
static bool take_lengths(root_kept *counter, size_t rows) {
    const uint32_t *offsets = counter->leader->offsets[0].data;
    for (size_t i = 0; i < rows; i++) {
        uint32_t length = offsets[i + 1] - offsets[i];
        counter->longest = MAX(counter->longest, length);
        if (counter->is_made)
            ((uint32_t *)counter->values.data)[i] = length;
        else if (length_at(counter, i) != length)
            return false;
    }
    return true;
}

bool root_counters_fill(root_table *table, barn_error *err) {
    for (size_t i = 0; i < table->given; i++) {
        const root_kept *column = root_table_column(table, i);
        root_kept *counter = column->counter;
        bool agrees = true;
        if (counter && counter->leader == column) {
            if (counter->is_made && !barn_buffer_resize(&counter->values, table->rows, sizeof(uint32_t), err))
                return false;
            agrees = take_lengths(counter, table->rows);
        } else if (counter && column->is_counted) {
            agrees = memcmp(counter->leader->offsets[0].data, column->offsets[0].data, column->offsets[0].size) == 0;
        }
        if (!agrees)
            return barn_fail(
                err, BARN_ERROR_FORMAT,
                "the lists of '%s' lack the lengths of '%s', which its input says they have; keep it under "
                "a name that starts otherwise",
                column->field.name, counter->field.name);
    }
    return true;
}
