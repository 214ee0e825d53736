/* uncertainties.c - sorts variations into uncertainties: as they are described, and the rest by their names. */
#include "result/described/processes.h"

static void clear_pair(void *pair) { g_free(((barn_pair *)pair)->stem); }

static void free_uncertainty(void *memory) {
    barn_uncertainty *u = memory;
    g_free(u->name);
    g_ptr_array_unref(u->variations);
    g_array_unref(u->pairs);
    g_free(u->has_part);
    g_free(u);
}

static barn_uncertainty *find_uncertainty(const barn_processes *processes, const char *name) {
    for (guint i = 0; i < processes->uncertainties->len; i++) {
        barn_uncertainty *u = processes->uncertainties->pdata[i];
        if (g_str_equal(u->name, name)) return u;
    }
    return NULL;
}

static barn_uncertainty *add_uncertainty(barn_processes *processes, const char *name, json_object *entry) {
    barn_uncertainty *u = g_new(barn_uncertainty, 1);
    *u = (barn_uncertainty){g_strdup(name),
                            entry ? barn_uncertainty_combination(entry) : BARN_PAIR,
                            entry,
                            g_ptr_array_new(),
                            g_array_new(false, false, sizeof(barn_pair)),
                            .has_part = g_new0(bool, processes->parts->len)};
    g_array_set_clear_func(u->pairs, clear_pair);
    g_ptr_array_add(processes->uncertainties, u);
    return u;
}

static bool add_variation(barn_uncertainty *u, const char *variation, barn_error *err) {
    bool is_down = false;
    g_autofree char *stem = barn_variation_stem(variation, &is_down);
    if (json_get(u->entry, "up") || json_get(u->entry, "down")) is_down = json_text_is(u->entry, "down", variation);
    g_ptr_array_add(u->variations, (char *)variation);
    for (guint i = 0; i < u->pairs->len; i++) {
        barn_pair *pair = &g_array_index(u->pairs, barn_pair, i);
        if (u->combination != BARN_PAIR && (!stem || g_strcmp0(pair->stem, stem) != 0)) continue;
        const char **side = is_down ? &pair->down : &pair->up;
        if (*side)
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the variations '%s' and '%s' are both one side of the uncertainty '%s'; rename one",
                             *side, variation, u->name);
        *side = variation;
        return true;
    }
    barn_pair pair = {g_steal_pointer(&stem), is_down ? NULL : variation, is_down ? variation : NULL};
    g_array_append_val(u->pairs, pair);
    return true;
}

static bool add_described(barn_processes *processes, size_t index, const char *name, json_object *entry,
                          barn_error *err) {
    const barn_part *part = barn_processes_part(processes, index);
    barn_uncertainty *u = find_uncertainty(processes, name);
    if (u && !json_object_equal(u->entry, entry))
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "the samples describe the uncertainty '%s' in two ways; give one file with --samples", name);
    if (!u) {
        u = add_uncertainty(processes, name, entry);
        BARN_EACH_NAMED(variation, processes->variations) {
            if (barn_uncertainty_has_variation(name, entry, variation->name) && !add_variation(u, variation->name, err))
                return false;
        }
    }
    const barn_sample_info *info = &part->result->info;
    u->has_part[index] = barn_uncertainty_has_sample(entry, part->name, info->group, info->is_data);
    return true;
}

/* The described uncertainty that has the variation for that part, or NULL. With `index` SIZE_MAX, for any part. */
static const barn_uncertainty *describer_of(const barn_processes *processes, const char *variation, size_t index,
                                            const barn_uncertainty *except) {
    for (guint i = 0; i < processes->uncertainties->len; i++) {
        const barn_uncertainty *u = processes->uncertainties->pdata[i];
        if (u->entry && u != except && (index == SIZE_MAX || u->has_part[index]) &&
            g_ptr_array_find(u->variations, variation, NULL))
            return u;
    }
    return NULL;
}

static bool check_counted_once(const barn_processes *processes, const char *variation, barn_error *err) {
    for (guint i = 0; i < processes->parts->len; i++) {
        const barn_uncertainty *first = describer_of(processes, variation, i, NULL);
        const barn_uncertainty *second = first ? describer_of(processes, variation, i, first) : NULL;
        if (second)
            return barn_fail(err, BARN_ERROR_ANALYSIS,
                             "the variation '%s' is in both the uncertainties '%s' and '%s'; narrow a pattern",
                             variation, first->name, second->name);
    }
    return true;
}

/* The name with a # for each number, such as 12, 0.5 or 0p5; or NULL if it has none. */
static char *family_of(const char *variation) {
    GString *family = g_string_new(NULL);
    for (const char *c = variation; *c; c++) {
        bool follows_digit = family->len && family->str[family->len - 1] == '#';
        if (follows_digit && (g_ascii_isdigit(*c) || (strchr("p.", *c) && g_ascii_isdigit(c[1])))) continue;
        g_string_append_c(family, g_ascii_isdigit(*c) ? '#' : *c);
    }
    return g_string_free(family, !strchr(family->str, '#'));
}

static bool add_undescribed(barn_processes *processes, const char *variation, GHashTable *families, barn_error *err) {
    g_autofree char *stem = barn_variation_stem(variation, &(bool){false});
    const char *name = stem ? stem : variation;
    if (!*name) name = "variation";
    barn_uncertainty *u = find_uncertainty(processes, name);
    /* A pair that a family's pattern happens to match is still one of its own in the samples outside that family. */
    const barn_uncertainty *describer = describer_of(processes, variation, SIZE_MAX, NULL);
    if (describer && (!stem || describer->combination == BARN_PAIR || (u && u->entry))) return true;
    if (u && u->entry)
        return barn_fail(err, BARN_ERROR_ANALYSIS,
                         "the uncertainty '%s' does not include the variation '%s', which would be another of that "
                         "name; rename one",
                         name, variation);
    if (!u) u = add_uncertainty(processes, name, NULL);
    for (guint i = 0; i < processes->parts->len; i++) u->has_part[i] = !describer_of(processes, variation, i, NULL);
    char *family = stem ? NULL : family_of(variation);
    barn_uncertainty *kin = family ? g_hash_table_lookup(families, family) : NULL;
    if (kin) u->kin = kin->name;
    if (kin && !kin->kin) kin->kin = u->name;
    if (family) g_hash_table_insert(families, family, kin ? kin : u);
    return add_variation(u, variation, err);
}

bool barn_processes_find_uncertainties(barn_processes *processes, barn_error *err) {
    processes->uncertainties = g_ptr_array_new_with_free_func(free_uncertainty);
    for (guint i = 0; i < processes->parts->len; i++) {
        json_object *described = barn_processes_part(processes, i)->uncertainties;
        if (!described) continue;
        json_object_object_foreach(described, name, entry) {
            if (!add_described(processes, i, name, entry, err)) return false;
        }
    }
    g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    BARN_EACH_NAMED(variation, processes->variations) {
        if (!check_counted_once(processes, variation->name, err) ||
            !add_undescribed(processes, variation->name, families, err))
            return false;
    }
    return true;
}
