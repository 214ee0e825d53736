/* key.c - infers the event key from the names of the integer columns that tables share.
 *
 * The tables that take part are those with the most widely shared name that means "event". A table of runs or of
 * settings thus stays out. Of the columns that all of them have, the key is those named like ids. Only where no name
 * means "event" is it every shared column, and is then doubtful. In a file whose tables nest, an event is a slice. */
#include "format/hdf5/key.h"
#include "format/hdf5/nest.h"

/* In the order in which ids sort. */
typedef enum { ID_FILE, ID_RUN, ID_SUBRUN, ID_CYCLE, ID_EVENT, ID_NONE } id_kind;

static bool is_one_of(const char *word, size_t size, const char *list) {
    g_autofree char *spaced = g_strdup_printf(" %.*s ", (int)size, word);
    return strstr(list, spaced) != NULL;
}

static id_kind kind_of(const char *name) {
    static const char *const stems[] = {
        [ID_FILE] = " file dataset sample ",
        [ID_RUN] = " run ",
        [ID_SUBRUN] = " subrun lumi lumiblock luminosityblock lumisec lumisection ls lb ",
        [ID_CYCLE] = " cycle batch ",
        [ID_EVENT] = " event events evt evnt ev evn eid ievent ievt iev entry group ",
    };
    static const char endings[] = "  id ids no nr num number idx index key seq ";
    g_autoptr(GString) letters = g_string_new(NULL);
    for (; *name; name++)
        if (g_ascii_isalnum(*name)) g_string_append_c(letters, g_ascii_tolower(*name));
    for (size_t cut = MIN(letters->len, 16); cut > 0; cut--)
        for (id_kind kind = ID_FILE; kind < ID_NONE; kind++)
            if (is_one_of(letters->str, cut, stems[kind]) && is_one_of(letters->str + cut, letters->len - cut, endings))
                return kind;
    return ID_NONE;
}

static bool can_be_id(const h5_column *column) {
    return column->values.type && h5_is_integer(column->values.type) && !column->scaled && !column->list_count &&
           column->axis_count <= 1 && h5_values_in_row(&column->values) <= H5_MAX_ID_WIDTH;
}

static const h5_column *find_column(const h5_table *table, const char *name) {
    const h5_column *found = NULL;
    for (const h5_column *c = table->columns; c < table->columns + table->column_count; c++)
        if (g_ascii_strcasecmp(c->name, name) == 0 && (!found || g_str_equal(c->name, name))) found = c;
    return found;
}

/* A part of the key may go by several names, as in "Event ID=Event". The first that the table has counts. */
static const h5_column *find_part(const h5_table *table, const char *part) {
    const h5_column *found = find_column(table, part);
    g_auto(GStrv) names = g_strsplit(part, "=", -1);
    for (char **name = names; *name && !found; name++) found = find_column(table, g_strstrip(*name));
    return found;
}

bool h5_key_columns(const h5_key *key, const h5_table *table, const h5_column **columns) {
    for (size_t i = 0; i < key->count; i++)
        if (!(columns[i] = find_part(table, key->names[i])) || !can_be_id(columns[i])) return false;
    return key->count > 0 && (key->given || !table->self_contained);
}

bool h5_key_has(const h5_key *key, const h5_table *table, const h5_column *column) {
    for (size_t i = 0; i < key->count; i++)
        if (find_part(table, key->names[i]) == column) return true;
    return false;
}

static bool has_id(const h5_table *table, const char *name) {
    const h5_column *column = find_column(table, name);
    return column && can_be_id(column) && !table->self_contained;
}

/* The integer column that most tables have, by preference one that means "event". NULL if no two share one. */
static const char *find_anchor(const h5_catalog *catalog, const h5_table **holder) {
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *best = NULL;
    size_t best_score = 0;
    for (const h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++) {
        for (const h5_column *c = table->columns; c < table->columns + table->column_count; c++) {
            if (table->self_contained || !can_be_id(c)) continue;
            char *name = g_ascii_strdown(c->name, -1);
            size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name)) + 1;
            g_hash_table_insert(counts, name, GSIZE_TO_POINTER(count));
            if (count < 2) continue;
            size_t score = count + (kind_of(c->name) == ID_EVENT ? catalog->table_count : 0);
            if (score <= best_score) continue;
            best_score = score;
            best = c->name;
            *holder = table;
        }
    }
    return best;
}

static bool goes_with(const h5_catalog *catalog, const char *anchor, const char *name) {
    for (const h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++)
        if (has_id(table, anchor) && !has_id(table, name)) return false;
    return true;
}

static void infer(h5_key *key, const h5_catalog *catalog) {
    const h5_table *holder = NULL;
    const char *anchor = find_anchor(catalog, &holder);
    if (!anchor) return;
    key->doubtful = kind_of(anchor) != ID_EVENT;
    for (id_kind kind = ID_FILE; kind <= (key->doubtful ? ID_NONE : ID_EVENT); kind++)
        for (const h5_column *c = holder->columns; c < holder->columns + holder->column_count; c++)
            if (key->count < H5_MAX_ID_WIDTH && can_be_id(c) && kind_of(c->name) == kind &&
                goes_with(catalog, anchor, c->name))
                key->names[key->count++] = c->name;
}

static void add_slices(h5_key *key, const h5_catalog *catalog) {
    if (key->count == 0 || key->count == H5_MAX_ID_WIDTH || key->doubtful || !h5_catalog_nests(catalog)) return;
    for (const h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++) {
        if (!h5_slice_column(table) || h5_indices_of(table).count) continue;
        key->names[key->count++] = h5_slice_column(table)->name;
        return;
    }
}

static bool check_name(const h5_catalog *catalog, const char *name, barn_error *err) {
    barn_nearest nearest = {.wanted = name};
    for (const h5_table *table = catalog->tables; table < catalog->tables + catalog->table_count; table++) {
        const h5_column *column = find_column(table, name);
        if (column && can_be_id(column)) return true;
        if (column)
            return barn_fail(err, BARN_ERROR_FORMAT, "--event-key: '%s' of the table '%s' is not a column of integers",
                             name, table->path);
        for (size_t i = 0; i < table->column_count; i++) barn_nearest_offer(&nearest, table->columns[i].name);
    }
    g_autofree char *hint = nearest.best ? g_strdup_printf("; did you mean '%s'?", nearest.best) : g_strdup("");
    return barn_fail(err, BARN_ERROR_NOT_FOUND, "--event-key: no table has a column '%s'%s", name, hint);
}

static bool check_part(const h5_catalog *catalog, const char *part, barn_error *err) {
    if (check_name(catalog, part, NULL)) return true;
    g_auto(GStrv) names = g_strsplit(part, "=", -1);
    for (char **name = names; *name; name++)
        if (!check_name(catalog, g_strstrip(*name), err)) return false;
    return true;
}

bool h5_key_choose(h5_key *key, const h5_catalog *catalog, const char *setting, barn_error *err) {
    barn_arena *arena = &catalog->file->arena;
    *key = (h5_key){.given = setting != NULL, .text = ""};
    if (catalog->events) return true;
    if (!setting) {
        infer(key, catalog);
        add_slices(key, catalog);
    }
    g_auto(GStrv) names = g_strsplit(setting ? setting : "", ",", -1);
    for (char **name = names; *name; name++) {
        if (!*g_strstrip(*name)) continue;
        if (key->count == H5_MAX_ID_WIDTH)
            return barn_fail(err, BARN_ERROR_USAGE, "--event-key takes at most %d columns", H5_MAX_ID_WIDTH);
        if (!check_part(catalog, *name, err)) return false;
        key->names[key->count++] = barn_arena_text(arena, *name, strlen(*name));
    }
    for (size_t i = 0; i < key->count; i++)
        key->text = barn_arena_printf(arena, "%s%s%s", key->text, i ? "," : "", key->names[i]);
    return true;
}
