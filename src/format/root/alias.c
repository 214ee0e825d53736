/* alias.c - the aliases of TTree::SetAlias as columns, and a reader that computes them from the branches. */
#include "base/buffer.h"
#include "format/root/formula.h"
#include "format/root/tree.h"

enum { MOST_ALIASES = 10000 };

static const barn_field *field_at(const root_tree *tree, size_t column) {
    return &g_array_index(tree->fields, barn_field, column);
}

static void add_other_name(root_tree *tree, const char *name, size_t column) {
    barn_field field = *field_at(tree, column);
    field.name = name;
    field.alias = true;
    if (!field.original) field.original = column + 1;
    g_array_append_val(tree->fields, field);
    g_ptr_array_add(tree->columns, tree->columns->pdata[column]);
}

static void add_computed(root_tree *tree, const char *name, const char *text, const root_formula_names *names) {
    barn_arena *arena = &tree->document.arena;
    root_column *column = barn_arena_new(arena, root_column, 1);
    root_formula *formula = barn_arena_new(arena, root_formula, 1);
    const char *problem = root_formula_compile(formula, text, names, arena);
    barn_field field = {.name = name,
                        .type = formula->is_condition ? BARN_BOOL : BARN_F64,
                        .stored_type = barn_arena_printf(arena, "alias of %.200s", text)};
    if (problem) field.unreadable = barn_arena_printf(arena, "it is an alias, and %s", problem);
    for (const root_operand *o = formula->operands; !problem && o < formula->operands + formula->operand_count; o++) {
        field.nullable |= o->item != ROOT_FORMULA_WHOLE;
        field.depth |= o->item == ROOT_FORMULA_WHOLE && field_at(tree, o->column)->depth;
    }
    field.nullable &= field.depth == 0;
    column->formula = formula;
    g_array_append_val(tree->fields, field);
    g_ptr_array_add(tree->columns, column);
}

bool root_tree_add_aliases(root_tree *tree, barn_error *err) {
    const root_object *list = root_get_object(tree->document.object, "fAliases");
    if (root_item_count(list) == 0) return true;
    if (root_item_count(list) > MOST_ALIASES)
        return barn_fail(err, BARN_ERROR_LIMIT, "it has more than %d aliases", MOST_ALIASES);
    barn_arena *arena = &tree->document.arena;
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < tree->fields->len; i++)
        g_hash_table_insert(columns, (void *)field_at(tree, i)->name, GSIZE_TO_POINTER(i + 1));
    for (size_t i = 0; i < root_item_count(list); i++) {
        root_text stored = root_get_text(root_item(list, i), "fName");
        root_text text = root_get_text(root_item(list, i), "fTitle");
        char *name = barn_arena_text(arena, stored.text, stored.size);
        if (!*name || g_hash_table_contains(columns, name) || g_hash_table_contains(texts, name)) continue;
        g_hash_table_insert(texts, name, g_strstrip(barn_arena_text(arena, text.text, text.size)));
        g_ptr_array_add(names, name);
    }
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i], *text = g_hash_table_lookup(texts, name);
        size_t column = GPOINTER_TO_SIZE(g_hash_table_lookup(columns, text));
        if (column)
            add_other_name(tree, name, column - 1);
        else
            add_computed(tree, name, text, &(root_formula_names){tree->fields, columns, texts});
    }
    return true;
}

typedef struct {
    const root_formula *formula; /* NULL for a branch's own column */
    size_t first;                /* of its slots in the reader of branches */
    barn_buffer values, offsets, valid;
} alias_slot;

typedef struct {
    barn_reader base;
    barn_reader *branches;
    alias_slot *slots;
    size_t slot_count;
    barn_column operands[ROOT_FORMULA_MOST_STEPS];
    double values[ROOT_FORMULA_MOST_STEPS], stack[ROOT_FORMULA_MOST_STEPS];
} alias_reader;

static double number_at(const barn_column *column, size_t index) {
#define AS_DOUBLE(TAG, T)                                                                                              \
    case BARN_##TAG: return (double)((const T *)column->values)[index];
    switch (column->type) {
        BARN_NUMBERS(AS_DOUBLE)
    default: return ((const uint8_t *)column->values)[index];
    }
#undef AS_DOUBLE
}

/* How many values a row has: as many as its shortest list, and none if a subscript is past the end. */
static size_t count_values(const alias_reader *r, const root_formula *formula, size_t row) {
    size_t count = SIZE_MAX;
    for (size_t i = 0; i < formula->operand_count; i++) {
        if (r->operands[i].depth == 0) continue;
        const uint32_t *offsets = r->operands[i].offsets[0] + row;
        int64_t length = offsets[1] - offsets[0], item = formula->operands[i].item;
        if (item >= length) return 0;
        if (item == ROOT_FORMULA_WHOLE) count = MIN(count, (size_t)length);
    }
    return count == SIZE_MAX ? 1 : count;
}

static double compute(alias_reader *r, const root_formula *formula, size_t row, size_t index) {
    for (size_t i = 0; i < formula->operand_count; i++) {
        const barn_column *column = &r->operands[i];
        size_t item = formula->operands[i].item == ROOT_FORMULA_WHOLE ? index : (size_t)formula->operands[i].item;
        r->values[i] = number_at(column, column->depth ? column->offsets[0][row] + item : row);
    }
    return root_formula_run(formula, r->values, r->stack);
}

static bool compute_rows(alias_reader *r, alias_slot *slot, const barn_field *field, size_t rows, barn_column *out,
                         barn_error *err) {
    if (!barn_buffer_resize(&slot->offsets, rows + 1, sizeof(uint32_t), err) ||
        !barn_buffer_resize(&slot->valid, rows, 1, err))
        return false;
    uint32_t *offsets = slot->offsets.data;
    uint8_t *valid = slot->valid.data;
    offsets[0] = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t count = count_values(r, slot->formula, row);
        valid[row] = count > 0;
        offsets[row + 1] = offsets[row] + (field->depth ? count : 1);
    }
    if (!barn_buffer_resize(&slot->values, offsets[rows], barn_type_size(field->type), err)) return false;
    for (size_t row = 0; row < rows; row++) {
        for (size_t at = offsets[row]; at < offsets[row + 1]; at++) {
            double value = valid[row] ? compute(r, slot->formula, row, at - offsets[row]) : 0;
            if (field->type == BARN_BOOL)
                ((uint8_t *)slot->values.data)[at] = value != 0;
            else
                ((double *)slot->values.data)[at] = value;
        }
    }
    *out = (barn_column){.type = field->type,
                         .depth = field->depth,
                         .rows = rows,
                         .offsets = {field->depth ? offsets : NULL},
                         .values = slot->values.data,
                         .valid = field->nullable ? valid : NULL};
    return true;
}

static bool read_slot(alias_reader *r, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    alias_slot *slot = &r->slots[index];
    if (!slot->formula) return barn_reader_read(r->branches, slot->first, rows, out, err);
    barn_rows with_values = *rows;
    with_values.offsets_only = false;
    for (size_t i = 0; i < slot->formula->operand_count; i++)
        if (!barn_reader_read(r->branches, slot->first + i, &with_values, &r->operands[i], err)) return false;
    return compute_rows(r, slot, &r->base.source->info.schema.fields[r->base.columns[index]], rows->count, out, err);
}

static bool reader_read(barn_reader *base, size_t index, const barn_rows *rows, barn_column *out, barn_error *err) {
    alias_reader *r = (alias_reader *)base;
    bool ok = read_slot(r, index, rows, out, err);
    base->cost = r->branches->cost;
    return ok;
}

static bool reader_seek(barn_reader *base, uint64_t index, barn_partition *partition, barn_error *err) {
    return barn_reader_seek(((alias_reader *)base)->branches, index, partition, err);
}

static void reader_free(barn_reader *base) {
    alias_reader *r = (alias_reader *)base;
    for (alias_slot *slot = r->slots; slot < r->slots + r->slot_count; slot++) {
        barn_buffer_clear(&slot->values);
        barn_buffer_clear(&slot->offsets);
        barn_buffer_clear(&slot->valid);
    }
    barn_reader_free(r->branches);
    g_free(r->slots);
    g_free(r);
}

static const root_formula *formula_of(const barn_source *source, size_t column) {
    return ((const root_column *)((const root_tree *)source)->columns->pdata[column])->formula;
}

barn_reader *root_alias_reader_new(barn_source *source, const size_t *columns, size_t count, barn_error *err) {
    static const barn_reader_ops ops = {.seek = reader_seek, .read = reader_read, .free = reader_free};
    bool computes = false;
    for (size_t i = 0; i < count; i++) computes |= formula_of(source, columns[i]) != NULL;
    if (!computes) return root_reader_new(source, columns, count, err);

    alias_reader *r = g_new0(alias_reader, 1);
    r->base.ops = &ops;
    r->slots = g_new0(alias_slot, count);
    r->slot_count = count;
    g_autoptr(GArray) needed = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < count; i++) {
        const root_formula *formula = formula_of(source, columns[i]);
        r->slots[i] = (alias_slot){.formula = formula, .first = needed->len};
        if (!formula) g_array_append_val(needed, columns[i]);
        for (size_t k = 0; formula && k < formula->operand_count; k++)
            g_array_append_val(needed, formula->operands[k].column);
    }
    r->branches = barn_reader_new(source, (const size_t *)(void *)needed->data, needed->len, err);
    if (r->branches) return &r->base;
    reader_free(&r->base);
    return NULL;
}
