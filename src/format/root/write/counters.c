/* counters.c - the columns that give the lengths of lists.
 *
 * Columns with the same first word share a counter for as long as their lists agree in length. One that disagrees moves
 * to a copy. A kept column nJet serves as the counter while it is right. */
#include "format/root/write/table.h"

static size_t first_word(const char *name) {
    size_t lead = strspn(name, "_");
    return lead + strcspn(name + lead, "_");
}

/* Narrower ones might not hold the lengths of the lists that move to a copy. */
static bool can_count(const root_kept *column) {
    const barn_field *field = &column->field;
    return field->depth == 0 && !field->nullable && field->type >= BARN_I32 && field->type <= BARN_U64;
}

/* By the most words that the name starts with. */
static root_kept *find_kept_counter(const root_table *table, const char *name) {
    g_autofree char *wanted = g_strconcat("n", name, NULL);
    for (char *end = wanted + strlen(wanted); end; end = strrchr(wanted, '_')) {
        *end = 0;
        root_kept *found = g_hash_table_lookup(table->names, wanted);
        if (found && can_count(found)) return found;
    }
    return NULL;
}

static root_kept *make_counter(root_table *table, barn_type type) {
    root_kept *counter = root_table_add_column(table, (barn_field){.type = type});
    counter->is_made = true;
    return counter;
}

void root_counters_assign(root_table *table) {
    g_autoptr(GHashTable) by_word = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < table->given; i++) {
        root_kept *column = root_table_column(table, i);
        const char *name = column->field.name;
        if (column->field.depth == 0 || (column->counter = find_kept_counter(table, name))) continue;
        char *word = barn_arena_text(&table->arena, name, first_word(name));
        if (!(column->counter = g_hash_table_lookup(by_word, word)))
            g_hash_table_insert(by_word, word, column->counter = make_counter(table, BARN_I32));
    }
}

static bool agrees(const root_kept *counter, const root_kept *column, size_t rows) {
    const uint32_t *offsets = column->offsets[0].data;
    if (counter->leader) return memcmp(counter->leader->offsets[0].data, offsets, rows * 4 + 4) == 0;
    bool is_wide = barn_type_size(counter->field.type) == 8;
    for (size_t i = 0; !counter->is_made && i < rows; i++) {
        uint64_t length = is_wide ? ((uint64_t *)counter->values.data)[i] : ((uint32_t *)counter->values.data)[i];
        if (length != offsets[i + 1] - offsets[i]) return false;
    }
    return true;
}

static root_kept *sibling_of(root_table *table, root_kept *counter) {
    if (counter->sibling) return counter->sibling;
    root_kept *copy = counter->sibling = make_counter(table, counter->field.type);
    g_array_append_vals(copy->stored, counter->stored->data, counter->stored->len);
    if (table->kind->unshare) table->kind->unshare(table, copy);
    copy->longest = counter->longest;
    return copy;
}

static bool take_lengths(root_kept *counter, root_kept *leader, size_t rows, barn_error *err) {
    const uint32_t *offsets = leader->offsets[0].data;
    size_t size = barn_type_size(counter->field.type);
    if (!barn_buffer_resize(&counter->values, rows, size, err)) return false;
    for (size_t i = 0; i < rows; i++) {
        uint32_t length = offsets[i + 1] - offsets[i];
        counter->longest = MAX(counter->longest, length);
        if (size == 8)
            ((uint64_t *)counter->values.data)[i] = length;
        else
            ((uint32_t *)counter->values.data)[i] = length;
    }
    counter->leader = leader;
    return true;
}

bool root_counters_fill(root_table *table, barn_error *err) {
    for (size_t i = 0; i < table->columns->len; i++)
        root_table_column(table, i)->leader = root_table_column(table, i)->sibling = NULL;
    for (size_t i = 0; i < table->given; i++) {
        root_kept *column = root_table_column(table, i);
        if (!column->counter) continue;
        while (!agrees(column->counter, column, table->rows)) column->counter = sibling_of(table, column->counter);
        if (!column->counter->leader && !take_lengths(column->counter, column, table->rows, err)) return false;
    }
    return true;
}

static bool ends_word(char c) { return !c || c == '_'; }

/* How much of `name` is whole words with which `other` starts too. */
static size_t common_words(const char *name, size_t most, const char *other) {
    size_t same = 0;
    while (same < most && name[same] == other[same]) same++;
    while (same > 0 && !(ends_word(name[same]) && ends_word(other[same]))) same--;
    return same;
}

/* By the first word of its columns or, if other counters have that word too, by all the words that they share. */
static void name_counter(root_table *table, root_kept *counter, const char *example) {
    size_t word = first_word(example), common = strlen(example);
    bool has_rival = false;
    for (size_t i = 0; i < table->given; i++) {
        const root_kept *column = root_table_column(table, i);
        if (column->counter == counter)
            common = common_words(example, common, column->field.name);
        else if (column->counter)
            has_rival |= common_words(example, word, column->field.name) == word;
    }
    char *name = barn_arena_printf(&table->arena, "n%.*s", (int)(has_rival ? common : word), example);
    while (g_hash_table_contains(table->names, name)) name = barn_arena_printf(&table->arena, "%s_", name);
    g_hash_table_insert(table->names, name, counter);
    counter->field.name = name;
}

void root_counters_name(root_table *table) {
    for (size_t i = 0; i < table->given; i++) {
        const root_kept *column = root_table_column(table, i);
        if (column->counter && column->counter->members++ == 0 && column->counter->is_made)
            name_counter(table, column->counter, column->field.name);
    }
}
