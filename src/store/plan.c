/* plan.c - see plan.h. */
#include "store/plan.h"
#include "column/masks.h"
#include "source/columns.h"

#define MAIN_COMPONENT "main"

static const uint64_t default_file_bytes = 2000 * 1000 * 1000;

bool store_may_be_collection(const char *url) {
    return barn_is_logical(url) || g_str_has_suffix(url, BARN_HEADER_SUFFIX);
}

bool store_is_word(const char *word, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (!g_ascii_isalnum(word[i]) && (guchar)word[i] < 0x80 && !strchr("_-+=.,@", word[i])) return false;
    return size > 0 && word[0] != '.';
}

static void cluster_clear(store_cluster *cluster) {
    g_array_unref(cluster->fields);
    g_array_unref(cluster->sources);
}

void store_plan_free(store_plan *plan) {
    if (!plan) return;
    barn_rules_free(plan->rules);
    store_collection_close(plan->parent);
    store_header_free(plan->input);
    store_header_free(plan->output);
    g_array_unref(plan->reads);
    g_array_unref(plan->clusters);
    g_free(plan);
}

static store_column *column_at(const store_header *header, size_t i) {
    return &g_array_index(header->columns, store_column, i);
}

/* Returns the number of components if there is none of that name. */
static size_t find_component(const store_header *header, const char *name) {
    size_t i = 0;
    while (i < header->components->len && !g_str_equal(store_component_at(header, i)->name, name)) i++;
    return i;
}

static size_t add_component(store_header *header, const char *name, bool own) {
    size_t found = find_component(header, name);
    if (found == header->components->len)
        g_array_append_val(header->components, ((store_component){barn_arena_text_or_null(&header->arena, name), own}));
    return found;
}

/* Moves the columns that match and are not `claimed` yet into a component. Returns whether any matches. */
static bool claim(store_header *input, const char *pattern, size_t component, bool *claimed) {
    barn_schema schema = store_schema(input);
    bool any = false;
    for (size_t i = 0; i < schema.count; i++) {
        if (!h5_name_matches(pattern, schema.fields[i].name)) continue;
        size_t real = schema.fields[i].original ? schema.fields[i].original - 1 : i;
        if (!claimed[real]) column_at(input, real)->component = component;
        any = claimed[real] = true;
    }
    return any;
}

static bool define_components(store_plan *plan, barn_error *err) {
    g_autofree bool *claimed = g_new0(bool, plan->input->fields->len + 1);
    for (const char *const *rule = plan->options.components; rule && *rule; rule++) {
        g_auto(GStrv) words = g_strsplit_set(*rule, "=,", -1);
        if (!strchr(*rule, '=') || strchr(*rule, '=') != strpbrk(*rule, "=,") ||
            !store_is_word(g_strstrip(words[0]), strlen(g_strstrip(words[0]))) || strchr(words[0], '.') ||
            g_str_equal(words[0], "all"))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "'%s' does not define a component; write one like 'tag=run,event,MET'", *rule);
        size_t component = add_component(plan->input, words[0], false);
        for (char **pattern = words + 1; *pattern; pattern++)
            if (!claim(plan->input, g_strstrip(*pattern), component, claimed))
                return barn_fail(err, BARN_ERROR_NOT_FOUND, "the component '%s': no column matches '%s'", words[0],
                                 *pattern);
    }
    return true;
}

static bool is_user_component(const char *name) {
    return g_str_equal(name, STORE_USER_COMPONENT) || g_str_has_prefix(name, STORE_USER_COMPONENT "_");
}

static bool own_one(store_header *input, const char *word, barn_error *err) {
    bool all = g_str_equal(word, "all"), user = g_str_equal(word, STORE_USER_COMPONENT), found = user;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < input->components->len; i++) {
        store_component *component = store_component_at(input, i);
        if (all || g_str_equal(word, component->name) || (user && is_user_component(component->name)))
            found = component->own = true;
        g_string_append_printf(names, "'%s', ", component->name);
    }
    if (found) return true;
    g_autofree bool *claimed = g_new0(bool, input->fields->len + 1);
    g_autofree char *name = g_strcanon(g_strdup(word), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    return claim(input, word, add_component(input, name, true), claimed) ||
           barn_fail(err, BARN_ERROR_NOT_FOUND, "cannot own '%s': it is none of %s'all', and matches no column", word,
                     names->str);
}

static bool choose_owned(store_plan *plan, barn_error *err) {
    if (plan->kind == STORE_IMPORT) return own_one(plan->input, "all", err);
    for (const char *const *list = plan->options.own; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit(*list, ",", -1);
        for (char **word = words; *word; word++)
            if (!own_one(plan->input, g_strstrip(*word), err)) return false;
    }
    return true;
}

static void inherit_columns(store_plan *plan, barn_schema schema) {
    store_header *input = plan->input;
    const store_header *parent = plan->parent ? plan->parent->header : NULL;
    bool keeps_owning = plan->kind == STORE_MERGE && !plan->options.borrow;
    for (guint i = 0; parent && i < parent->components->len; i++)
        add_component(input, store_component_at(parent, i)->name, keeps_owning && store_component_at(parent, i)->own);
    g_array_append_vals(input->fields, schema.fields, schema.count);
    for (size_t i = 0; i < schema.count; i++) {
        bool known = parent && i < parent->columns->len;
        const char *name = known ? store_component_at(parent, column_at(parent, i)->component)->name : MAIN_COMPONENT;
        g_array_append_val(input->columns, ((store_column){add_component(input, name, false), schema.fields[i].name}));
    }
}

/* Inputs may have different masks, so these are copied. A skim makes its own. */
static void own_masks(store_plan *plan) {
    for (guint i = 0; i < plan->input->fields->len; i++) {
        barn_field *field = &g_array_index(plan->input->fields, barn_field, i);
        if (!barn_is_mask(field) || field->unreadable) continue;
        field->alias = true;
        column_at(plan->input, i)->component = add_component(plan->input, STORE_MASK_COMPONENT, true);
        store_component_at(plan->input, column_at(plan->input, i)->component)->own = true;
    }
}

static bool is_run_column(const barn_field *field) {
    static const char *const names[] = {"run",   "runnumber", "run_number",          "run_id",
                                        "runid", "runnum",    "eventinfo.runnumber", NULL};
    g_autofree char *name = g_ascii_strdown(field->name, -1);
    return g_strv_contains(names, name) && field->depth == 0 && field->type >= BARN_I8 && field->type <= BARN_U64;
}

static void choose_reads(store_plan *plan) {
    barn_schema schema = store_schema(plan->input);
    for (size_t i = 0; i < schema.count; i++) {
        if (schema.fields[i].unreadable || schema.fields[i].original) continue;
        if (plan->kind == STORE_SKIM && barn_is_mask(&schema.fields[i])) continue;
        bool is_run = plan->run_slot < 0 && is_run_column(&schema.fields[i]);
        if (is_run) plan->run_slot = (int)plan->reads->len;
        if (is_run || store_component_at(plan->input, column_at(plan->input, i)->component)->own)
            g_array_append_val(plan->reads, i);
    }
}

static bool take_options(store_plan *plan, const barn_store_options *options, barn_error *err) {
    if (options) plan->options = *options;
    if (!plan->options.file_bytes) plan->options.file_bytes = default_file_bytes;
    if (barn_dataset_size(plan->dataset) == 0) return barn_fail(err, BARN_ERROR_USAGE, "there is no input");
    const char *first = barn_dataset_url(plan->dataset, 0);
    if (store_may_be_collection(first)) plan->parent = store_collection_open(first, NULL);
    if (!plan->options.compression && plan->parent && plan->kind == STORE_MERGE)
        plan->options.compression = barn_json_optional_text(plan->parent->header->about, "compression");
    if (!plan->options.compression) plan->options.compression = "gzip";
    return h5_compression_parse(plan->options.compression, &plan->compression, err) &&
           h5_packing_check(plan->options.packing, NULL, err) && (plan->rules = barn_rules_load(err));
}

store_plan *store_plan_new(store_kind kind, barn_dataset *dataset, const barn_store_options *options,
                           const barn_run_options *run, barn_error *err) {
    g_autoptr(store_plan) plan = g_new(store_plan, 1);
    *plan = (store_plan){kind,
                         dataset,
                         .input = store_header_new(),
                         .reads = g_array_new(false, false, sizeof(size_t)),
                         .run_slot = -1,
                         .output = store_header_new(),
                         .clusters = g_array_new(false, false, sizeof(store_cluster))};
    g_array_set_clear_func(plan->clusters, (GDestroyNotify)cluster_clear);
    const barn_schema *schema = take_options(plan, options, err) ? barn_dataset_schema(dataset, run, err) : NULL;
    if (!schema) return NULL;
    inherit_columns(plan, *schema);
    if (!define_components(plan, err) || !choose_owned(plan, err)) return NULL;
    own_masks(plan);
    if (plan->input->components->len >= STORE_MAX_COMPONENTS) {
        barn_fail(err, BARN_ERROR_LIMIT, "a collection has fewer than %d components", STORE_MAX_COMPONENTS);
        return NULL;
    }
    choose_reads(plan);
    return g_steal_pointer(&plan);
}

static char *plain_name(const char *name) { return g_strdelimit(g_strdup(name), ".:", '_'); }

/* A kept list of records hides the whole of an older one, which it may not refer to. */
static bool find_hidden(const store_plan *plan, barn_schema kept, bool *hidden, barn_error *err) {
    barn_schema schema = store_schema(plan->input);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t k = 0; k < kept.count; k++) {
        g_hash_table_add(names, plain_name(kept.fields[k].name));
        const char *mark = strstr(kept.fields[k].name, ".@");
        g_autofree char *path = mark ? g_strndup(kept.fields[k].name, mark - kept.fields[k].name) : NULL;
        for (size_t i = 0; path && i < schema.count; i++) {
            if (!h5_name_matches(path, schema.fields[i].name)) continue;
            if (!is_user_component(store_component_at(plan->input, column_at(plan->input, i)->component)->name) ||
                g_str_equal(path, mark + 2))
                return barn_fail(err, BARN_ERROR_ANALYSIS,
                                 "keep(%s=...) would hide the input's own '%s'; choose another name", path,
                                 schema.fields[i].name);
            hidden[i] = true;
        }
    }
    for (size_t i = 0; i < schema.count && kept.count; i++) {
        g_autofree char *name = plain_name(schema.fields[i].name);
        hidden[i] |= g_hash_table_contains(names, name);
    }
    for (size_t i = 0; i < schema.count; i++)
        hidden[i] |= schema.fields[i].original && hidden[schema.fields[i].original - 1];
    for (size_t i = 0; i < schema.count && plan->kind == STORE_SKIM; i++)
        hidden[i] |= barn_is_mask(&schema.fields[i]) && !schema.fields[i].unreadable;
    return true;
}

static store_cluster *cluster_at(const store_plan *plan, size_t i) {
    return &g_array_index(plan->clusters, store_cluster, i);
}

static size_t find_cluster(store_plan *plan, const char *component) {
    g_autofree char *name = g_strdup(component);
    for (const char *const *list = plan->options.clusters; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit_set(*list, ", ", -1);
        if (!g_strv_contains((const char *const *)words, component) && !g_str_equal(*list, "all")) continue;
        g_free(name);
        name = g_strjoinv("+", words);
        break;
    }
    for (guint i = 0; i < plan->clusters->len; i++)
        if (g_str_equal(cluster_at(plan, i)->name, name)) return i;
    store_cluster cluster = {barn_arena_text_or_null(&plan->output->arena, name),
                             g_array_new(false, false, sizeof(barn_field)), g_array_new(false, false, sizeof(size_t))};
    g_array_append_val(plan->clusters, cluster);
    return plan->clusters->len - 1;
}

/* Adds a column, and its component if that is new. `source` counts as in store_cluster. */
static void add_output(store_plan *plan, barn_field field, store_component from, size_t origin, size_t source) {
    store_header *output = plan->output;
    size_t component = 0;
    if (!field.unreadable && !field.original) {
        component = add_component(output, from.name, from.own);
        plan->origins[component] = origin;
        if (from.own) {
            /* Masks lie beside the first columns, where other programs see them too. */
            bool joins_first = barn_is_mask(&field) && plan->clusters->len > 0;
            plan->clusters_of[component] = joins_first ? 0 : find_cluster(plan, from.name);
            const store_cluster *cluster = cluster_at(plan, plan->clusters_of[component]);
            g_array_append_val(cluster->fields, field);
            g_array_append_val(cluster->sources, source);
        }
    }
    g_array_append_val(output->fields, field);
    g_array_append_val(output->columns, ((store_column){component, field.name}));
}

static void add_inherited(store_plan *plan, const bool *hidden, bool makes_user_columns) {
    barn_schema schema = store_schema(plan->input);
    const char *older = STORE_USER_COMPONENT;
    for (int n = 1; makes_user_columns && find_component(plan->input, older) < plan->input->components->len; n++)
        older = barn_arena_printf(&plan->output->arena, STORE_USER_COMPONENT "_%d", n);
    g_autofree uint32_t *numbers = g_new0(uint32_t, schema.count + 1);
    for (size_t i = 0, slot = 0; i < schema.count; i++) {
        numbers[i + 1] = hidden[i] ? 0 : plan->output->fields->len + 1;
        size_t origin = column_at(plan->input, i)->component;
        store_component from = *store_component_at(plan->input, origin);
        if (g_str_equal(from.name, STORE_USER_COMPONENT)) from.name = older;
        if (!hidden[i]) add_output(plan, schema.fields[i], from, origin, slot);
        slot += slot < plan->reads->len && g_array_index(plan->reads, size_t, slot) == i;
    }
    for (guint i = 0; i < plan->output->fields->len; i++) {
        barn_field *field = &g_array_index(plan->output->fields, barn_field, i);
        if ((field->original = numbers[field->original]))
            *column_at(plan->output, i) = *column_at(plan->output, field->original - 1);
    }
}

static bool check_choices(const store_plan *plan, barn_error *err) {
    if (plan->output->components->len == 0)
        return barn_fail(err, BARN_ERROR_FORMAT, "the inputs share no column that barn can read");
    for (const char *const *list = plan->options.clusters; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit_set(*list, ", ", -1);
        for (char **word = words; *word; word++) {
            size_t found = find_component(plan->output, *word);
            if (**word && !g_str_equal(*list, "all") &&
                (found == plan->output->components->len || !store_component_at(plan->output, found)->own))
                return barn_fail(err, BARN_ERROR_USAGE, "the cluster '%s' names '%s', which is no owned component",
                                 *list, *word);
        }
    }
    g_autoptr(GArray) written = g_array_new(false, false, sizeof(barn_field));
    for (guint i = 0; i < plan->clusters->len; i++)
        g_array_append_vals(written, cluster_at(plan, i)->fields->data, cluster_at(plan, i)->fields->len);
    return h5_packing_check(plan->options.packing, &(barn_schema){written->len, (const void *)written->data}, err);
}

/* Every skim name has masks for the same variations, so those of the first stand for all. */
static void add_masks(store_plan *plan, barn_schema kept) {
    for (size_t k = plan->kept_count; k < kept.count; k++) {
        const char *name = kept.fields[k].name + (kept.fields[k].name[0] == '0');
        if (!g_str_has_prefix(name, BARN_MASK)) continue;
        barn_field mask = {
            .name = barn_arena_text_or_null(&plan->output->arena, name), .type = BARN_BOOL, .alias = true};
        add_output(plan, mask, (store_component){STORE_MASK_COMPONENT, true}, 0,
                   plan->reads->len + plan->kept_count + plan->mask_count++);
    }
}

bool store_plan_finish(store_plan *plan, barn_schema rows, barn_error *err) {
    while (plan->kept_count < rows.count && !barn_is_mask(&rows.fields[plan->kept_count])) plan->kept_count++;
    barn_schema kept = {plan->kept_count, rows.fields};
    g_autofree bool *hidden = g_new0(bool, plan->input->fields->len + 1);
    if (!find_hidden(plan, kept, hidden, err)) return false;
    add_inherited(plan, hidden, kept.count > 0);
    const barn_field *fields = barn_fields_copy(&plan->output->arena, kept);
    for (size_t k = 0; k < kept.count; k++)
        add_output(plan, fields[k], (store_component){STORE_USER_COMPONENT, true}, 0, plan->reads->len + k);
    add_masks(plan, rows);
    return check_choices(plan, err);
}
