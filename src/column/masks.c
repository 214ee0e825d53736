/* masks.c - see masks.h. */
#include "column/masks.h"

/* The size of the nominal mask's name, with which this one starts; 0 if it is no mask's. */
static size_t stem_size(const char *name) {
    size_t number = strspn(name, "0123456789"), size = number + strlen(BARN_MASK);
    return g_str_has_prefix(name + number, BARN_MASK) && (!name[size] || name[size] == ':') ? size : 0;
}

bool barn_is_mask(const barn_field *field) {
    return field->type == BARN_BOOL && field->depth == 0 && stem_size(field->name) > 0;
}

const char *barn_mask_variation(const barn_field *mask) {
    const char *rest = mask->name + stem_size(mask->name);
    return *rest ? rest + 1 : NULL;
}

size_t barn_mask_match(barn_schema schema, const barn_field *mask) {
    size_t stem = stem_size(mask->name), nominal = SIZE_MAX;
    for (size_t i = 0; i < schema.count; i++) {
        const barn_field *field = &schema.fields[i];
        if (!barn_is_mask(field) || strncmp(field->name, mask->name, stem) != 0) continue;
        if (g_str_equal(field->name, mask->name)) return i;
        if (!field->name[stem]) nominal = i;
    }
    return nominal;
}

size_t barn_mask_find(barn_schema schema, const char *variation) {
    g_autofree char *name = g_strjoin(":", BARN_MASK, variation, NULL);
    return barn_mask_match(schema, &(barn_field){.name = name});
}

void barn_masks_join(barn_schema *schema, barn_schema other) {
    for (const barn_field *field = other.fields; field < other.fields + other.count; field++) {
        if (!barn_is_mask(field)) continue;
        size_t found = barn_mask_match(*schema, field);
        if (found == SIZE_MAX || !g_str_equal(schema->fields[found].name, field->name))
            ((barn_field *)schema->fields)[schema->count++] = *field;
    }
}

barn_field barn_mask_left_out(const char *name) {
    return (barn_field){
        .name = name,
        .type = BARN_BOOL,
        .alias = true,
        .unreadable = "the input has only the nominal rows of an analysis in which this variation kept other events; "
                      "write them with 'barn skim', which keeps those of every variation"};
}
