/* ledger.c - see ledger.h. */
#include "source/ledger.h"
#include "io/rules.h"
#include <math.h>
#include <xxhash.h>

const char *barn_ancestor_key(const barn_ancestor *ancestor, barn_arena *arena) {
    g_autofree char *text = g_strjoin("\n", ancestor->url, ancestor->identity, ancestor->table, NULL);
    XXH128_hash_t hash = XXH3_128bits(text, strlen(text));
    return barn_arena_printf(arena, "%016" PRIx64 "%016" PRIx64, (uint64_t)hash.high64, (uint64_t)hash.low64);
}

bool barn_ancestor_is_one_file(const barn_ancestor *ancestor) {
    return !ancestor->lumped || (!strstr(ancestor->url, BARN_LUMP_SEPARATOR) && !barn_names_collection(ancestor->url));
}

bool barn_names_collection(const char *url) {
    static const char *const endings[] = {".root", ".h5", ".hdf5", ".lh5", ".csv", ".gz", NULL};
    const char *ending = strrchr(url, '.');
    return g_str_has_suffix(url, BARN_HEADER_SUFFIX) ||
           (barn_is_logical(url) && !(ending && g_strv_contains(endings, ending)));
}

bool barn_ancestor_is_reduced(const barn_ancestor *ancestor) {
    if (isnan(ancestor->stated_events)) return !isnan(ancestor->stated_sum);
    return ancestor->stated_events > (double)ancestor->held.events;
}

bool barn_ledger_weight(const barn_ledger *ledger, double *weight) {
    *weight = ledger->count ? ledger->ancestors[0].weight : 1;
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->ancestors[i].weight != *weight) return false;
    return true;
}

void barn_ledger_attach(const barn_ledger *ledger, barn_source_info *info) {
    info->origin = &ledger->origin;
    info->has_weight = barn_ledger_weight(ledger, &info->weight) && info->weight != 1;
}

static void own_sums(barn_origin *origin, barn_arena *arena) {
    const char **names = barn_arena_new(arena, const char *, origin->sum_count + 1);
    double *sums = barn_arena_new(arena, double, origin->sum_count + 1);
    for (size_t i = 0; i < origin->sum_count; i++) {
        names[i] = barn_arena_text_or_null(arena, origin->sum_columns[i]);
        sums[i] = origin->sums[i];
    }
    origin->sum_columns = names;
    origin->sums = sums;
}

barn_ledger *barn_ledger_copy(const barn_ledger *ledger, barn_arena *arena) {
    barn_ledger *copy = barn_arena_copy(arena, ledger, sizeof *ledger);
    own_sums(&copy->origin, arena);
    copy->ancestors = barn_arena_new(arena, barn_ancestor, ledger->count + 1);
    for (size_t i = 0; i < ledger->count; i++) {
        barn_ancestor *a = &copy->ancestors[i];
        *a = ledger->ancestors[i];
        a->url = barn_arena_text_or_null(arena, a->url);
        a->table = barn_arena_text_or_null(arena, a->table);
        a->identity = barn_arena_text_or_null(arena, a->identity);
        a->via = barn_arena_text_or_null(arena, a->via);
        own_sums(&a->held, arena);
    }
    copy->cuts = barn_arena_text_or_null(arena, ledger->cuts);
    copy->aligned.url = barn_arena_text_or_null(arena, ledger->aligned.url);
    copy->aligned.parent = barn_arena_text_or_null(arena, ledger->aligned.parent);
    if (ledger->of_partition)
        copy->of_partition = barn_arena_copy(arena, ledger->of_partition, ledger->partitions * sizeof(uint32_t));
    return copy;
}

json_object *barn_origin_to_json(const barn_origin *origin) {
    json_object *json = json_object_new_object();
    json_put(json, "events", json_object_new_uint64(origin->events));
    json_object *sums = json_put(json, "sums", json_object_new_object());
    for (size_t i = 0; i < origin->sum_count; i++) {
        json_object *parts = json_object_object_get(sums, origin->sum_columns[i]);
        if (!parts) parts = json_put(sums, origin->sum_columns[i], json_object_new_array());
        json_object_array_add(parts, barn_json_number(origin->sums[i]));
    }
    return json;
}

static json_object *ancestor_to_json(const barn_ancestor *a) {
    json_object *json = a->counted ? barn_origin_to_json(&a->held) : json_object_new_object();
    json_put(json, "url", barn_json_text(a->url));
    json_put(json, "identity", barn_json_text(a->identity));
    if (a->table) json_put(json, "table", barn_json_text(a->table));
    if (a->via) json_put(json, "via", barn_json_text(a->via));
    if (a->whole) json_put(json, "whole", json_object_new_boolean(true));
    if (a->lumped) json_put(json, "lumped", json_object_new_boolean(true));
    if (a->doubted) json_put(json, "doubted", json_object_new_boolean(true));
    if (a->scaled) json_put(json, "scaled", json_object_new_boolean(true));
    if (a->mixed) json_put(json, "mixed", json_object_new_boolean(true));
    if (a->weight != 1) json_put(json, "weight", barn_json_number(a->weight));
    if (!isnan(a->stated_events)) json_put(json, "stated_events", barn_json_number(a->stated_events));
    if (!isnan(a->stated_sum)) json_put(json, "stated_sum", barn_json_number(a->stated_sum));
    return json;
}

json_object *barn_ledger_to_json(const barn_ledger *ledger) {
    json_object *json = json_object_new_array();
    for (size_t i = 0; i < ledger->count; i++) json_object_array_add(json, ancestor_to_json(&ledger->ancestors[i]));
    if (!ledger->aligned.is_aligned || ledger->count == 0) return json;
    json_object *aligned = json_put(json_object_array_get_idx(json, 0), "aligned", json_object_new_object());
    json_put(aligned, "url", barn_json_text(ledger->aligned.url));
    if (ledger->aligned.parent) json_put(aligned, "parent", barn_json_text(ledger->aligned.parent));
    if (ledger->aligned.of_groups) json_put(aligned, "of_groups", json_object_new_boolean(true));
    if (ledger->aligned.after) json_put_count(aligned, "unique_after", ledger->aligned.after);
    return json;
}

bool barn_origin_parse(json_object *json, barn_arena *arena, barn_origin *origin) {
    json_object *sums = barn_json_optional(json, "sums", json_type_object);
    if (!sums || !barn_json_count(json, "events", &origin->events, NULL)) return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    json_object_object_foreach(sums, name, parts) {
        if (!json_object_is_type(parts, json_type_array)) return false;
        const char *kept = barn_arena_text_or_null(arena, name);
        for (size_t i = 0; i < json_object_array_length(parts); i++) {
            double part;
            if (!barn_json_to_double(json_object_array_get_idx(parts, i), &part)) return false;
            g_ptr_array_add(names, (char *)kept);
            g_array_append_val(values, part);
        }
    }
    origin->sum_count = names->len;
    origin->sum_columns = barn_arena_copy(arena, names->pdata, names->len * sizeof(char *));
    origin->sums = barn_arena_copy(arena, values->data, values->len * sizeof(double));
    return true;
}

static bool parse_number(json_object *json, const char *key, double absent, double *value) {
    *value = absent;
    json_object *member = json_object_object_get(json, key);
    return !member || barn_json_to_double(member, value);
}

static bool parse_ancestor(json_object *json, barn_arena *arena, barn_ancestor *a) {
    *a = (barn_ancestor){
        .url = barn_arena_text_or_null(arena, barn_json_optional_text(json, "url")),
        .table = barn_arena_text_or_null(arena, barn_json_optional_text(json, "table")),
        .identity = barn_arena_text_or_null(arena, barn_json_optional_text(json, "identity")),
        .via = barn_arena_text_or_null(arena, barn_json_optional_text(json, "via")),
        .whole = json_object_get_boolean(barn_json_optional(json, "whole", json_type_boolean)),
        .lumped = json_object_get_boolean(barn_json_optional(json, "lumped", json_type_boolean)),
        .doubted = json_object_get_boolean(barn_json_optional(json, "doubted", json_type_boolean)),
        .scaled = json_object_get_boolean(barn_json_optional(json, "scaled", json_type_boolean)),
        .mixed = json_object_get_boolean(barn_json_optional(json, "mixed", json_type_boolean)),
        .counted = json_object_object_get_ex(json, "events", NULL),
    };
    return a->url && a->identity && (!a->counted || barn_origin_parse(json, arena, &a->held)) &&
           parse_number(json, "weight", 1, &a->weight) && parse_number(json, "stated_events", NAN, &a->stated_events) &&
           parse_number(json, "stated_sum", NAN, &a->stated_sum);
}

/* Files that hadd has joined have no one parent. */
static void parse_alignment(json_object *ancestor, barn_arena *arena, barn_alignment *aligned) {
    json_object *json = barn_json_optional(ancestor, "aligned", json_type_object);
    const char *url = barn_json_optional_text(json, "url");
    if (!url) return;
    const char *parent = aligned->is_aligned ? NULL : barn_json_optional_text(json, "parent");
    uint64_t after = 0;
    if (!aligned->is_aligned) barn_json_count(json, "unique_after", &after, NULL);
    *aligned =
        (barn_alignment){true, barn_arena_text_or_null(arena, url), barn_arena_text_or_null(arena, parent),
                         json_object_get_boolean(barn_json_optional(json, "of_groups", json_type_boolean)), after};
}

/* In files that hadd has joined, several ancestors have some. */
static const char *parse_cuts(json_object *ancestors, barn_arena *arena) {
    g_autoptr(json_object) all = json_object_new_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_length(ancestors); i++) {
        json_object *cuts = barn_json_optional(json_at(ancestors, i), "cuts", json_type_array);
        if (!cuts || !g_hash_table_add(seen, (char *)barn_arena_text_or_null(arena, json_print(cuts)))) continue;
        for (size_t k = 0; k < json_length(cuts); k++) json_append(all, json_object_get(json_at(cuts, k)));
    }
    return json_length(all) ? barn_arena_text_or_null(arena, json_print(all)) : NULL;
}

barn_ledger *barn_ledger_parse(json_object *json, barn_arena *arena) {
    if (!json_object_is_type(json, json_type_array)) return NULL;
    barn_ledger *ledger = barn_arena_new(arena, barn_ledger, 1);
    ledger->count = json_object_array_length(json);
    ledger->cuts = parse_cuts(json, arena);
    ledger->ancestors = barn_arena_try_alloc(arena, (ledger->count + 1) * sizeof(barn_ancestor));
    for (size_t i = 0; ledger->ancestors && i < ledger->count; i++) {
        if (!parse_ancestor(json_object_array_get_idx(json, i), arena, &ledger->ancestors[i])) return NULL;
        parse_alignment(json_object_array_get_idx(json, i), arena, &ledger->aligned);
        ledger->origin.events += ledger->ancestors[i].held.events;
    }
    return ledger->ancestors ? ledger : NULL;
}

void barn_ledger_attach_kept(const char *text, barn_arena *arena, barn_source_info *info) {
    if (!text) return;
    g_autoptr(json_object) json = barn_json_parse(text, strlen(text), NULL);
    barn_ledger *ledger = barn_ledger_parse(json, arena);
    barn_ancestor unknown = {.url = "", .identity = "", .weight = 1, .stated_events = NAN, .stated_sum = NAN};
    if (!ledger || ledger->count == 0)
        ledger = barn_ledger_copy(&(barn_ledger){.ancestors = &unknown, .count = 1}, arena);
    ledger->of_kept_rows = true;
    barn_ledger_attach(ledger, info);
}
