/* header.c - a header in memory, and its way to and from the stored form. */
#include "store/header.h"
#include "dataset/dataset.h"
#include <math.h>

store_header *store_header_new(void) {
    store_header *header = g_new0(store_header, 1);
    header->about = json_object_new_object();
    header->fields = g_array_new(false, false, sizeof(barn_field));
    header->columns = g_array_new(false, false, sizeof(store_column));
    header->components = g_array_new(false, false, sizeof(store_component));
    header->files = g_array_new(false, false, sizeof(store_file));
    return header;
}

void store_header_free(store_header *header) {
    if (!header) return;
    json_object_put(header->about);
    g_array_unref(header->fields);
    g_array_unref(header->columns);
    g_array_unref(header->components);
    g_array_unref(header->files);
    barn_buffer_clear(&header->segments);
    barn_buffer_clear(&header->pointers);
    barn_arena_clear(&header->arena);
    g_free(header);
}

uint64_t store_header_add_file(store_header *header, const store_file *file) {
    barn_arena *arena = &header->arena;
    store_file copy = *file;
    copy.name = barn_arena_text_or_null(arena, file->name);
    copy.owner = barn_arena_text_or_null(arena, file->owner);
    copy.identity = barn_arena_text_or_null(arena, file->identity);
    copy.table = barn_arena_text_or_null(arena, file->table);
    size_t count = file->settings ? g_strv_length((char **)file->settings) : 0;
    const char **settings = barn_arena_new(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++) settings[i] = barn_arena_text_or_null(arena, file->settings[i]);
    copy.settings = settings;
    g_array_append_val(header->files, copy);
    return header->files->len - 1;
}

store_pointer *store_header_add_segment(store_header *header, uint64_t events, barn_error *err) {
    store_segment segment = {header->events, events};
    store_pointer *pointers = barn_buffer_extend(&header->pointers, header->components->len + 1, sizeof *pointers, err);
    if (!pointers || !barn_buffer_append(&header->segments, &segment, sizeof segment, err)) return NULL;
    header->events += events;
    return pointers;
}

static void set_flag(json_object *json, const char *key, bool flag) {
    if (flag) json_object_object_add(json, key, json_object_new_boolean(true));
}

static void put_column(json_object *json, const barn_field *field, const store_column *column) {
    json_put_raw_text(json, "name", field->name);
    json_put_raw_text(json, "type", barn_type_name(field->type));
    json_put_count(json, "depth", field->depth);
    json_put_count(json, "component", column->component);
    set_flag(json, "nullable", field->nullable);
    set_flag(json, "alias", field->alias);
    if (field->original) json_put_count(json, "same_as", field->original - 1);
    json_put_raw_text(json, "unreadable", field->unreadable);
}

static void put_file(json_object *json, const store_file *file) {
    json_put_raw_text(json, file->own ? "suffix" : "name", file->name);
    json_put_raw_text(json, "owner", file->owner);
    json_put_raw_text(json, "identity", file->identity);
    json_put_count(json, "events", file->events);
    if (file->own) json_put_count(json, "bytes", file->bytes);
    json_put_raw_text(json, "table", file->table);
    json_object *settings = file->settings[0] ? json_put_object(json, "settings") : NULL;
    for (const char *const *setting = file->settings; *setting; setting += 2)
        json_put_raw_text(settings, setting[0], setting[1]);
}

json_object *store_header_to_json(const store_header *header) {
    json_object *json = json_object_new_object();
    json_put_count(json, "version", STORE_VERSION);
    json_put_count(json, "events", header->events);
    json_put_raw_text(json, "table", header->table);
    json_object *components = json_put_array(json, "components");
    for (guint i = 0; i < header->components->len; i++) {
        json_object *component = json_append_object(components);
        json_put_raw_text(component, "name", store_component_at(header, i)->name);
        set_flag(component, "own", store_component_at(header, i)->own);
    }
    json_object *columns = json_put_array(json, "columns");
    for (guint i = 0; i < header->fields->len; i++)
        put_column(json_append_object(columns), &g_array_index(header->fields, barn_field, i),
                   &g_array_index(header->columns, store_column, i));
    json_object *files = json_put_array(json, "files");
    for (guint i = 0; i < header->files->len; i++) put_file(json_append_object(files), store_file_at(header, i));
    if (header->origin) json_put(json, "origin", barn_origin_to_json(header->origin));
    if (header->ledger) json_put(json, "ledger", barn_ledger_to_json(header->ledger));
    json_put(json, "about", json_object_get(header->about));
    return json;
}

/* Segments are unsigned numbers of seven bits a byte, lowest first; the top bit says that more follow. */
static uint8_t *put_number(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = value | 0x80;
    *out++ = value;
    return out;
}

bool store_header_write_segments(const store_header *header, barn_buffer *out, barn_error *err) {
    enum { LONGEST_POINTER = 7 * 10 };
    size_t width = header->components->len + 1;
    for (size_t i = 0; i < store_segment_count(header); i++) {
        uint8_t *next = barn_buffer_extend(out, width, LONGEST_POINTER, err);
        if (!next) return false;
        next = put_number(next, store_segment_at(header, i).events);
        for (const store_pointer *p = store_pointers_at(header, i); p < store_pointers_at(header, i) + width; p++) {
            uint64_t numbers[] = {p->file,        p->rows.first,   p->rows.size, p->rows.last - p->rows.first,
                                  p->rows.offset, p->rows.checksum};
            for (size_t k = 0; k < (p->rows.size ? G_N_ELEMENTS(numbers) : 3); k++) next = put_number(next, numbers[k]);
        }
        out->size = next - (uint8_t *)out->data;
    }
    return true;
}

typedef struct {
    const uint8_t *next, *end;
    bool broken;
} numbers;

/* No number has more than 56 bits, so sums of a few cannot overflow. */
static uint64_t take_number(numbers *in) {
    uint64_t value = 0;
    for (int shift = 0; shift < 56 && in->next < in->end; shift += 7) {
        value |= (uint64_t)(*in->next & 0x7f) << shift;
        if (*in->next++ < 0x80) return value;
    }
    in->broken = true;
    return 0;
}

static bool damaged(barn_error *err, const char *what) {
    return barn_fail(err, BARN_ERROR_FORMAT, "the collection's header has damaged %s", what);
}

static bool parse_segments(store_header *header, numbers in, barn_error *err) {
    while (in.next < in.end) {
        uint64_t events = take_number(&in);
        if (events == 0 || events > STORE_MAX_SEGMENT) return damaged(err, "segments");
        store_pointer *pointers = store_header_add_segment(header, events, err);
        if (!pointers) return false;
        for (store_pointer *p = pointers; p <= pointers + header->components->len; p++) {
            *p = (store_pointer){.file = take_number(&in)};
            p->rows.first = take_number(&in);
            p->rows.size = take_number(&in);
            p->rows.last = p->rows.first + (p->rows.size ? take_number(&in) : events - 1);
            p->rows.offset = p->rows.size ? take_number(&in) : 0;
            p->rows.checksum = p->rows.size ? take_number(&in) : 0;
            bool inside = p == pointers
                              ? !header->ledger || p->file < header->ledger->count
                              : p->file < header->files->len && p->rows.last < store_file_at(header, p->file)->events;
            if (in.broken || !inside) return damaged(err, "segments");
        }
    }
    return true;
}

static bool get_flag(json_object *json, const char *key) {
    return json_object_get_boolean(barn_json_optional(json, key, json_type_boolean));
}

static const char *get_text(store_header *header, json_object *json, const char *key) {
    return barn_arena_text_or_null(&header->arena, barn_json_optional_text(json, key));
}

static bool parse_component(store_header *header, json_object *json) {
    store_component component = {get_text(header, json, "name"), get_flag(json, "own")};
    g_array_append_val(header->components, component);
    return component.name && header->components->len <= STORE_MAX_COMPONENTS;
}

static bool parse_column(store_header *header, json_object *json) {
    uint64_t depth, component, same_as;
    if (!barn_json_count(json, "depth", &depth, NULL) || depth > BARN_MAX_DEPTH ||
        !barn_json_count(json, "component", &component, NULL) || component >= header->components->len)
        return false;
    barn_field field = {.name = get_text(header, json, "name"),
                        .depth = (int)depth,
                        .nullable = get_flag(json, "nullable"),
                        .alias = get_flag(json, "alias"),
                        .original = barn_json_count(json, "same_as", &same_as, NULL) ? MIN(same_as, INT32_MAX) + 1 : 0,
                        .unreadable = get_text(header, json, "unreadable")};
    while (field.type <= BARN_STRING && g_strcmp0(barn_json_optional_text(json, "type"), barn_type_name(field.type)))
        field.type++;
    g_array_append_val(header->fields, field);
    g_array_append_val(header->columns, ((store_column){component, field.name}));
    return field.name && field.type <= BARN_STRING;
}

static bool resolve_aliases(store_header *header) {
    barn_schema schema = store_schema(header);
    for (size_t i = 0; i < schema.count; i++) {
        uint32_t original = schema.fields[i].original;
        if (original > schema.count || (original && schema.fields[original - 1].original)) return false;
        if (original)
            g_array_index(header->columns, store_column, i) =
                g_array_index(header->columns, store_column, original - 1);
    }
    return true;
}

static bool parse_file(store_header *header, json_object *json) {
    const char *suffix = barn_json_optional_text(json, "suffix");
    store_file file = {.name = suffix ? suffix : barn_json_optional_text(json, "name"),
                       .own = suffix != NULL,
                       .owner = barn_json_optional_text(json, "owner"),
                       .identity = barn_json_optional_text(json, "identity"),
                       .table = barn_json_optional_text(json, "table")};
    if (!file.name || !file.identity || !barn_json_count(json, "events", &file.events, NULL)) return false;
    if (suffix && (suffix[0] != '.' || strchr(suffix, '/') || !barn_json_count(json, "bytes", &file.bytes, NULL)))
        return false;
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    json_object *settings = barn_json_optional(json, "settings", json_type_object);
    if (settings) {
        json_object_object_foreach(settings, name, value) {
            if (!json_object_is_type(value, json_type_string)) return false;
            g_ptr_array_add(words, name);
            g_ptr_array_add(words, (char *)json_object_get_string(value));
        }
    }
    g_ptr_array_add(words, NULL);
    file.settings = (const char *const *)words->pdata;
    store_header_add_file(header, &file);
    return true;
}

static bool parse_totals(store_header *header, json_object *json) {
    json_object *origin = json_object_object_get(json, "origin"), *ledger = json_object_object_get(json, "ledger");
    if (origin) header->origin = barn_arena_new(&header->arena, barn_origin, 1);
    if (ledger) header->ledger = barn_ledger_parse(ledger, &header->arena);
    return (!origin || barn_origin_parse(origin, &header->arena, header->origin)) && (!ledger || header->ledger);
}

static bool parse_each(store_header *header, json_object *json, const char *key,
                       bool (*parse)(store_header *, json_object *), barn_error *err) {
    json_object *list = barn_json_optional(json, key, json_type_array);
    for (size_t i = 0; list && i < json_object_array_length(list); i++)
        if (!parse(header, json_object_array_get_idx(list, i))) return damaged(err, key);
    return list || damaged(err, key);
}

static bool parse_members(store_header *header, json_object *json, numbers segments, barn_error *err) {
    uint64_t version, events;
    if (!barn_json_count(json, "version", &version, err) || !barn_json_count(json, "events", &events, err))
        return false;
    if (version > STORE_VERSION)
        return barn_fail(err, BARN_ERROR_UNSUPPORTED,
                         "the collection has version %" PRIu64
                         " of the format, and this barn reads up to %d; upgrade barn",
                         version, STORE_VERSION);
    json_object *about = barn_json_optional(json, "about", json_type_object);
    if (!about || !(header->table = get_text(header, json, "table"))) return damaged(err, "members");
    json_object_put(header->about);
    header->about = json_object_get(about);
    return parse_each(header, json, "components", parse_component, err) &&
           parse_each(header, json, "columns", parse_column, err) &&
           (resolve_aliases(header) || damaged(err, "aliases")) && parse_each(header, json, "files", parse_file, err) &&
           (parse_totals(header, json) || damaged(err, "sums")) && parse_segments(header, segments, err) &&
           (header->events == events || damaged(err, "segments"));
}

store_header *store_header_parse(const char *json, size_t json_size, const uint8_t *segments, size_t segments_size,
                                 barn_error *err) {
    g_autoptr(json_object) parsed = barn_json_parse(json, json_size, err);
    g_autoptr(store_header) header = store_header_new();
    numbers in = {segments, segments_size ? segments + segments_size : segments, false};
    return parsed && parse_members(header, parsed, in, err) ? g_steal_pointer(&header) : NULL;
}

/* A merge that has no ledger added up the totals of its parts, and so those of siblings several times. Siblings show by
 * their names, or by a total that is a multiple of the events in the files that they point into. */
static bool may_repeat_totals(const store_header *header, json_object *parents) {
    if (g_strcmp0(barn_json_optional_text(header->about, "kind"), "merge") != 0) return false;
    const char *text = barn_json_optional_text(json_object_object_get(header->about, "analysis"), "text");
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; text && strstr(text, "skim(") && parents && i < json_object_array_length(parents); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(parents, i));
        if (name && !g_hash_table_add(stems, g_path_get_dirname(name))) return true;
    }
    uint64_t events = 0;
    for (guint i = 0; i < header->files->len; i++) {
        const store_file *file = store_file_at(header, i);
        events += file->own || file->owner ? 0 : file->events;
    }
    return events > 0 && header->origin->events > events && header->origin->events % events == 0;
}

/* Siblings have the same parents and the same totals. */
static barn_ledger *lump_parents(const store_header *header, barn_arena *arena) {
    json_object *parents = barn_json_optional(header->about, "parents", json_type_array);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; parents && i < json_object_array_length(parents); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(parents, i));
        g_string_append_printf(names, "%s%s", i ? BARN_LUMP_SEPARATOR : "", name ? name : "");
    }
    g_autoptr(json_object) totals = barn_origin_to_json(header->origin);
    barn_ancestor all = {.url = names->str,
                         .identity = json_object_to_json_string(totals),
                         .counted = !may_repeat_totals(header, parents),
                         .lumped = true,
                         .weight = 1,
                         .held = *header->origin,
                         .stated_events = NAN,
                         .stated_sum = NAN};
    return barn_ledger_copy(&(barn_ledger){*header->origin, &all, .count = 1}, arena);
}

barn_ledger *store_header_ledger(const store_header *header, barn_arena *arena) {
    if (!header->ledger || header->ledger->count == 0) return header->origin ? lump_parents(header, arena) : NULL;
    barn_ledger *ledger = barn_arena_copy(arena, header->ledger, sizeof *ledger);
    if (header->origin) ledger->origin = *header->origin;
    json_object *cuts = barn_json_optional(header->about, STORE_CUTS, json_type_array);
    if (cuts) ledger->cuts = barn_arena_text_or_null(arena, json_print(cuts));
    ledger->partitions = store_segment_count(header);
    uint32_t *ancestors = barn_arena_new(arena, uint32_t, ledger->partitions + 1);
    for (size_t s = 0; s < ledger->partitions; s++) ancestors[s] = store_pointers_at(header, s)->file;
    ledger->of_partition = ancestors;
    return ledger;
}
