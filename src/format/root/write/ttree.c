/* ttree.c - the TTree object, with a branch and a leaf for each column. Members are in the order of classes.c. */
#include "format/root/write/classes.h"
#include "format/root/write/table.h"

enum { USUAL_BASKET_SIZE = 32000, USUAL_OFFSET_COUNT = 1000 };

static const struct {
    char code;
    const char *leaf_class, *name;
} types[BARN_TYPE_COUNT] = {
    [BARN_BOOL] = {'O', "TLeafO", "bool"},          [BARN_I8] = {'B', "TLeafB", "char"},
    [BARN_U8] = {'b', "TLeafB", "unsigned char"},   [BARN_I16] = {'S', "TLeafS", "short"},
    [BARN_U16] = {'s', "TLeafS", "unsigned short"}, [BARN_I32] = {'I', "TLeafI", "int"},
    [BARN_U32] = {'i', "TLeafI", "unsigned int"},   [BARN_I64] = {'L', "TLeafL", "Long64_t"},
    [BARN_U64] = {'l', "TLeafL", "ULong64_t"},      [BARN_F32] = {'F', "TLeafF", "float"},
    [BARN_F64] = {'D', "TLeafD", "double"},         [BARN_STRING] = {0, NULL, "string"},
};

typedef struct {
    const root_table *table;
    root_pen *pen;
    size_t key_size;
    GArray *leaves;       /* of uint32_t: the tag that refers to each */
    GHashTable *counters; /* from a root_kept to the tag of its leaf */
} tree_writer;

/* The values of a column, or its flags. */
typedef struct {
    const root_kept *column;
    barn_field field;
    size_t first, stride; /* of its baskets, among those that the column has stored */
} branch;

static const root_stored *basket_at(const branch *b, size_t index) {
    return &g_array_index(b->column->stored, root_stored, b->first + index * b->stride);
}

static size_t begin_array(root_pen *pen, size_t count) {
    size_t frame = root_begin_list(pen, 3, count);
    root_put(pen, 4, 0); /* the lowest index */
    return frame;
}

static void put_features(root_pen *pen) {
    size_t frame = root_begin_frame(pen, 0);
    root_put(pen, 4, ROOT_FEATURES_CHECKSUM);
    root_put(pen, 1, 0);
    root_end_count(pen, frame);
}

static void put_zeros(root_pen *pen, size_t count) {
    while (count--) root_put(pen, 1, 0);
}

static void put_leaf(tree_writer *t, const branch *b, const char *title) {
    enum { TAG_OFFSET = 2 };
    root_pen *pen = t->pen;
    barn_type type = b->field.type;
    bool is_object = root_needs_class(b->column, b->field.type), counts = b->column->counts && b->first == 0;
    size_t pointer = root_begin_pointer(pen, is_object ? "TLeafElement" : types[type].leaf_class);
    uint32_t tag = t->key_size + pointer + TAG_OFFSET;
    g_array_append_val(t->leaves, tag);
    if (counts) g_hash_table_insert(t->counters, (void *)b->column, GUINT_TO_POINTER(tag));

    size_t frame = root_begin_frame(pen, 1), base = root_begin_frame(pen, 2), width = barn_type_size(type);
    root_put_named(pen, b->field.name, title);
    root_put(pen, 4, 1); /* fLen */
    root_put(pen, 4, is_object ? 0 : width);
    root_put(pen, 4, 0); /* fOffset */
    root_put(pen, 1, counts);
    root_put(pen, 1, !is_object && g_ascii_islower(types[type].code));
    root_put(pen, 4, is_object ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(t->counters, b->column->counter)));
    root_end_count(pen, base);
    if (is_object) {
        root_put(pen, 8, UINT64_MAX); /* fID and fType are -1 */
    } else {
        root_put(pen, width, 0);
        root_put(pen, width, counts ? b->column->longest : 0); /* by which ROOT sizes its buffers */
    }
    root_end_count(pen, frame);
    root_end_count(pen, pointer);
}

/* Each list has a place for the next basket. */
static void put_basket_lists(const tree_writer *t, const branch *b) {
    size_t count = root_cluster_count(t->table);
    root_put(t->pen, 1, 1);
    for (size_t i = 0; i <= count; i++) root_put(t->pen, 4, i < count ? basket_at(b, i)->place.size : 0);
    root_put(t->pen, 1, 1);
    for (size_t i = 0; i <= count; i++) root_put(t->pen, 8, root_cluster_start(t->table, i));
    root_put(t->pen, 1, 1);
    for (size_t i = 0; i <= count; i++) root_put(t->pen, 8, i < count ? basket_at(b, i)->place.position : 0);
}

static void put_plain_branch(tree_writer *t, const branch *b) {
    root_pen *pen = t->pen;
    const char *name = b->field.name;
    bool is_object = root_needs_class(b->column, b->field.type);
    g_autofree char *leaf_title =
        b->field.depth && !is_object ? g_strdup_printf("%s[%s]", name, b->column->counter->field.name) : g_strdup(name);
    g_autofree char *title = g_strdup_printf("%s/%c", leaf_title, types[b->field.type].code);
    size_t count = root_cluster_count(t->table);
    uint64_t rows = root_cluster_start(t->table, count), plain = 0, packed = 0;
    for (size_t i = 0; i < count; i++) plain += basket_at(b, i)->count, packed += basket_at(b, i)->place.size;

    size_t frame = root_begin_frame(pen, 13);
    root_put_named(pen, name, is_object ? name : title);
    root_put_object(pen, "TAttFill", &(root_setting){0});
    root_put(pen, 4, t->table->file->compression);
    root_put(pen, 4, USUAL_BASKET_SIZE);
    root_put(pen, 4, b->field.depth || is_object ? USUAL_OFFSET_COUNT : 0);
    root_put(pen, 4, count); /* fWriteBasket */
    root_put(pen, 8, rows);
    put_features(pen);
    root_put(pen, 4, 0);         /* fOffset */
    root_put(pen, 4, count + 1); /* fMaxBaskets */
    root_put(pen, 4, 0);         /* fSplitLevel */
    root_put(pen, 8, rows);
    root_put(pen, 8, 0); /* fFirstEntry */
    root_put(pen, 8, plain);
    root_put(pen, 8, packed);
    root_end_count(pen, begin_array(pen, 0)); /* fBranches */
    size_t leaves = begin_array(pen, 1);
    put_leaf(t, b, leaf_title);
    root_end_count(pen, leaves);
    root_end_count(pen, begin_array(pen, 0)); /* fBaskets */
    put_basket_lists(t, b);
    root_put_string(pen, ""); /* fFileName */
    root_end_count(pen, frame);
}

/* What a TBranchElement adds. The checksum of a class without members is a hash of its name. */
static void put_class(root_pen *pen, const barn_field *field) {
    g_autoptr(GString) name = g_string_new(types[field->type].name);
    for (int level = 0; level < field->depth; level++)
        g_string_append(g_string_prepend(name, "vector<"), level ? " >" : ">");
    uint32_t checksum = 0;
    for (size_t i = 0; i < name->len; i++) checksum = 3 * checksum + name->str[i];
    root_put_string(pen, name->str);
    put_zeros(pen, 2); /* fParentName and fClonesName */
    root_put(pen, 4, checksum);
    root_put(pen, 2, field->depth ? 6 : 2);          /* fClassVersion */
    root_put(pen, 4, UINT32_MAX);                    /* fID */
    root_put(pen, 4, field->depth ? 0 : UINT32_MAX); /* fType */
    root_put(pen, 4, UINT32_MAX);                    /* fStreamerType */
    put_zeros(pen, 12);                              /* fMaximum, and no counters */
}

static void put_branch(tree_writer *t, const branch *b) {
    bool is_object = root_needs_class(b->column, b->field.type);
    size_t pointer = root_begin_pointer(t->pen, is_object ? "TBranchElement" : "TBranch");
    size_t frame = is_object ? root_begin_frame(t->pen, 10) : 0;
    put_plain_branch(t, b);
    if (is_object) {
        put_class(t->pen, &b->field);
        root_end_count(t->pen, frame);
    }
    root_end_count(t->pen, pointer);
}

static void put_branches(tree_writer *t) {
    g_autoptr(GPtrArray) order = root_table_in_order(t->table);
    size_t count = order->len;
    for (guint i = 0; i < order->len; i++) count += ((root_kept *)order->pdata[i])->field.nullable;
    size_t frame = begin_array(t->pen, count);
    for (guint i = 0; i < order->len; i++) {
        const root_kept *column = order->pdata[i];
        put_branch(t, &(branch){column, column->field, 0, 1 + column->field.nullable});
        if (!column->field.nullable) continue;
        g_autofree char *name = g_strconcat(column->field.name, ROOT_VALID_SUFFIX, NULL);
        put_branch(t, &(branch){column, {.name = name, .type = BARN_BOOL, .depth = column->field.depth}, 1, 2});
    }
    root_end_count(t->pen, frame);
    frame = begin_array(t->pen, count);
    for (guint i = 0; i < t->leaves->len; i++) root_put(t->pen, 4, g_array_index(t->leaves, uint32_t, i));
    root_end_count(t->pen, frame);
}

static uint64_t cluster_rows(const root_table *table, size_t index) {
    return root_cluster_start(table, index + 1) - root_cluster_start(table, index);
}

static void put_sizes(root_pen *pen, const root_table *table) {
    uint64_t plain = 0, packed = 0;
    for (size_t i = 0; i < table->columns->len; i++) {
        const GArray *stored = root_table_column(table, i)->stored;
        for (guint k = 0; k < stored->len; k++) {
            plain += g_array_index(stored, root_stored, k).count;
            packed += g_array_index(stored, root_stored, k).place.size;
        }
    }
    root_put(pen, 8, plain);
    for (int i = 0; i < 3; i++) root_put(pen, 8, packed); /* fZipBytes, fSavedBytes and fFlushedBytes */
}

/* Each cluster is a range of its own, but for the last, whose size is fAutoFlush. */
static void put_clusters(root_pen *pen, const root_table *table) {
    const uint64_t no_limit = 1000000000000;
    size_t count = root_cluster_count(table), ranges = count ? count - 1 : 0;
    root_put(pen, 4, ranges);
    root_put(pen, 8, no_limit);             /* fMaxEntries */
    root_put(pen, 8, no_limit);             /* fMaxEntryLoop */
    root_put(pen, 8, 0);                    /* fMaxVirtualSize */
    root_put(pen, 8, (uint64_t)-300000000); /* fAutoSave */
    root_put(pen, 8, count ? cluster_rows(table, ranges) : (uint64_t)-30000000);
    root_put(pen, 8, 1000000); /* fEstimate */
    root_put(pen, 1, ranges > 0);
    for (size_t i = 0; i < ranges; i++) root_put(pen, 8, root_cluster_start(table, i + 1) - 1);
    root_put(pen, 1, ranges > 0);
    for (size_t i = 0; i < ranges; i++) root_put(pen, 8, cluster_rows(table, i));
}

static void describe(root_table *table) {
    root_record record = {"TTree", table->name, table->name, .compressed = true, .listed = true};
    root_pen *pen = &table->file->object;
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) counters = g_hash_table_new(NULL, NULL);
    size_t frame = root_begin_frame(pen, 20);
    root_put_named(pen, table->name, table->name);
    root_put_object(pen, "TAttLine", &(root_setting){0});
    root_put_object(pen, "TAttFill", &(root_setting){0});
    root_put_object(pen, "TAttMarker", &(root_setting){0});
    root_put(pen, 8, root_cluster_start(table, root_cluster_count(table)));
    put_sizes(pen, table);
    root_put_double(pen, 1); /* fWeight */
    root_put(pen, 4, 0);     /* fTimerInterval */
    root_put(pen, 4, 25);    /* fScanField */
    root_put(pen, 4, 0);     /* fUpdate */
    root_put(pen, 4, USUAL_OFFSET_COUNT);
    put_clusters(pen, table);
    put_features(pen);
    put_branches(&(tree_writer){table, pen, root_key_size(&record), leaves, counters});
    put_zeros(pen, 7 * sizeof(uint32_t)); /* no aliases, index, friends, user's objects or references */
    root_end_count(pen, frame);
    if (pen->bytes.size >= ROOT_BYTE_COUNT)
        pen->failed = !barn_fail(pen->err, BARN_ERROR_LIMIT, "the tree has too many baskets; write several files");
    root_put_record(table->file, table->file->top, &record);
}

const root_table_kind root_ttree_kind = {.has_valid_branches = true,
                                         .start = root_baskets_start_column,
                                         .store = root_baskets_store_column,
                                         .describe = describe};
