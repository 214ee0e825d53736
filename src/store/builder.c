/* builder.c - cuts the arriving events into segments, and records where each one's components are. */
#include "store/builder.h"
#include "base/bits.h"
#include "source/columns.h"
#include "source/identity.h"
#include "store/origin.h"

/* A segment is a reader's partition. Its bitmaps, and the copy that an import makes of it, must stay small. */
enum { SEGMENT_EVENTS = 1 << 17, SEGMENT_BYTES = 64 << 20, SEGMENT_SPAN = 1 << 24, MAX_RUNS = 100 * 1000 };

static bool check_spelling(const char *name, barn_error *err) {
    static const char *const endings[] = {".h5", ".hdf5", ".lh5", ".root", ".csv", ".gz", NULL};
    for (const char *part = name; *part; part += 1 + strcspn(part + 1, "/"))
        if (!store_is_word(part + 1, strcspn(part + 1, "/")))
            return barn_fail(
                err, BARN_ERROR_USAGE,
                "'%s' cannot name a collection: its parts hold letters, digits and _-+=.,@ and start with no dot",
                name);
    const char *ending = strrchr(name, '.');
    return !ending || !g_strv_contains(endings, ending) ||
           barn_fail(err, BARN_ERROR_USAGE, "'%s' cannot name a collection, which has no ending like a file's", name);
}

static bool is_taken(const barn_rules *rules, const char *name) {
    g_autofree char *first = g_strconcat(name, BARN_HEADER_SUFFIX, NULL);
    g_autoptr(barn_stream) stream = barn_rules_open(rules, first, NULL);
    return stream != NULL;
}

static bool refuse_taken(const char *name, barn_error *err) {
    return barn_fail(err, BARN_ERROR_FAILED,
                     "the collection '%s' already exists; choose another name, or 'barn store rm' it", name);
}

bool store_check_new_name(const barn_rules *rules, const char *name, barn_error *err) {
    g_autofree char *url = barn_rules_write_url(rules, name, err);
    return url && check_spelling(name, err) && (!is_taken(rules, name) || refuse_taken(name, err));
}

void store_builder_free(store_builder *builder) {
    if (!builder) return;
    store_parts_clear(&builder->parts);
    store_header_free(builder->header);
    for (guint i = 0; i <= builder->plan->input->components->len; i++) barn_buffer_clear(&builder->lists[i].bits);
    for (size_t i = 0; i < builder->gathered_count; i++) barn_gather_clear(&builder->gathered[i]);
    barn_buffer_clear(&builder->pointer_bytes);
    barn_buffer_clear(&builder->chosen_rows);
    barn_buffer_clear(&builder->some_marks);
    g_hash_table_unref(builder->borrowed);
    if (builder->runs) g_hash_table_unref(builder->runs);
    g_free(builder->channels);
    g_free(builder->lists);
    g_free(builder->gathered);
    g_free(builder->name);
    g_free(builder);
}

store_builder *store_builder_new(const store_plan *plan, const char *name, barn_pool *pool, bool leads,
                                 barn_error *err) {
    const store_header *output = plan->output;
    store_builder *builder = g_new(store_builder, 1);
    *builder = (store_builder){plan,
                               g_strdup(name),
                               store_header_new(),
                               .borrowed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                               .channels = g_new0(store_channel, output->components->len + 1),
                               .lists = g_new0(store_rowset, plan->input->components->len + 1)};
    store_header *header = builder->header;
    header->table = "";
    g_array_append_vals(header->fields, output->fields->data, output->fields->len);
    g_array_append_vals(header->columns, output->columns->data, output->columns->len);
    g_array_append_vals(header->components, output->components->data, output->components->len);
    if ((!leads || store_check_new_name(plan->rules, name, err)) &&
        store_parts_init(&builder->parts, plan, builder->name, header, pool, leads, err))
        return builder;
    store_builder_free(builder);
    return NULL;
}

static uint64_t borrow(store_builder *builder, const store_file *file) {
    g_autofree char *key = g_strjoin("\n", file->name, file->identity, file->table, NULL);
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->borrowed, key));
    if (!number) {
        number = 1 + store_header_add_file(builder->header, file);
        g_hash_table_insert(builder->borrowed, g_steal_pointer(&key), GSIZE_TO_POINTER(number));
    }
    return number - 1;
}

/* What a collection borrows in its turn is pointed at directly. */
static uint64_t borrow_from(store_builder *builder, barn_source *source, uint64_t number) {
    const store_collection *parent = store_source_of(source) ? store_source_of(source)->collection : NULL;
    g_autofree char *identity = barn_identity_for_pointers(&source->info);
    store_file file = parent ? *store_file_at(parent->header, number)
                             : (store_file){.identity = identity,
                                            .events = source->info.events,
                                            .table = source->info.table,
                                            .settings = builder->plan->dataset->settings};
    g_autofree char *name = parent ? store_file_name(parent, &file) : barn_url_absolute(source->info.url);
    if (file.own) file.owner = parent->name;
    file.name = name;
    file.own = false;
    return borrow(builder, &file);
}

static void open_segment(store_builder *builder, const barn_place *place, const store_piece *piece) {
    builder->channels[0].file = store_ancestor_of(place);
    builder->partition = place->index;
    for (guint c = 0; c < builder->header->components->len; c++) {
        if (store_component_at(builder->header, c)->own) continue;
        store_channel theirs = piece->channels[1 + builder->plan->origins[c]];
        builder->channels[1 + c] = (store_channel){borrow_from(builder, place->source, theirs.file), theirs.list};
    }
}

static bool close_segment(store_builder *builder, barn_error *err) {
    if (builder->events == 0) return true;
    store_rowlist lists[STORE_MAX_COMPONENTS + 1];
    for (guint i = 0; i <= builder->plan->input->components->len; i++)
        if (builder->lists[i].count &&
            !store_rowset_finish(&builder->lists[i], &builder->pointer_bytes, &lists[i], err))
            return false;
    store_pointer *pointers = store_header_add_segment(builder->header, builder->events, err);
    if (!pointers) return false;
    for (guint i = 0; i <= builder->header->components->len; i++) {
        if (i == 0 || !store_component_at(builder->header, i - 1)->own) {
            pointers[i] = (store_pointer){builder->channels[i].file, lists[builder->channels[i].list]};
            continue;
        }
        uint64_t file = builder->parts.parts[builder->plan->clusters_of[i - 1]].file;
        uint64_t end = store_file_at(builder->header, file)->events;
        pointers[i] = (store_pointer){file, {.first = end - builder->events, .last = end - 1}};
    }
    builder->events = builder->bytes = 0;
    return true;
}

static bool borrows(const store_header *header) {
    for (guint c = 0; c < header->components->len; c++)
        if (!store_component_at(header, c)->own) return true;
    return false;
}

/* Pointers stay within one partition of their input, so that a reader moves through each only once. */
static bool continues_segment(const store_builder *builder, const barn_place *place, uint64_t entry) {
    if (builder->events >= SEGMENT_EVENTS || builder->bytes >= SEGMENT_BYTES ||
        store_ancestor_of(place) != builder->channels[0].file)
        return false;
    if (place->index == builder->partition) return true;
    return !borrows(builder->header) && entry > builder->lists[0].last &&
           entry - builder->lists[0].first < SEGMENT_SPAN;
}

static bool add_pointers(store_builder *builder, const store_piece *piece, const uint64_t *marks, barn_error *err) {
    for (size_t list = 0; list < piece->channel_count; list++) {
        bool used = list == 0;
        for (guint c = 0; c < builder->header->components->len; c++) used |= builder->channels[1 + c].list == list;
        if (used && !store_rowset_add(&builder->lists[list], &piece->lists[list], marks, err)) return false;
    }
    return true;
}

static void add_run(store_builder *builder, int64_t run) {
    if (!builder->runs || (run == builder->last_run && g_hash_table_size(builder->runs))) return;
    builder->last_run = run;
    if (!g_hash_table_contains(builder->runs, &run)) g_hash_table_add(builder->runs, g_memdup2(&run, sizeof run));
    if (g_hash_table_size(builder->runs) > MAX_RUNS) g_clear_pointer(&builder->runs, g_hash_table_unref);
}

static bool list_marked(store_builder *builder, const store_piece *piece, const uint64_t *marks, barn_error *err) {
    if (!barn_buffer_resize(&builder->chosen_rows, piece->rows, sizeof(int64_t), err)) return false;
    int64_t *next = builder->chosen_rows.data;
    for (size_t first = 0; first < piece->rows; first += 64)
        for (uint64_t bits = marks[first / 64]; bits; bits &= bits - 1)
            *next++ = (int64_t)first + __builtin_ctzll(bits);
    return true;
}

/* The marks of some of the chosen rows, for a piece that goes into several segments. */
static const uint64_t *mark_some(store_builder *builder, const store_piece *piece, const int64_t *chosen, size_t first,
                                 size_t count, barn_error *err) {
    if (!barn_buffer_resize(&builder->some_marks, barn_bitmap_words(piece->rows), sizeof(uint64_t), err)) return NULL;
    uint64_t *marks = memset(builder->some_marks.data, 0, builder->some_marks.size);
    for (size_t i = first; i < first + count; i++) {
        size_t row = chosen ? (size_t)chosen[i] : i;
        marks[row / 64] |= (uint64_t)1 << row % 64;
    }
    return marks;
}

/* Replaces the columns by their chosen rows. */
static bool narrow(store_builder *builder, barn_column *columns, size_t column_count, const int64_t *chosen,
                   size_t count, barn_error *err) {
    if (!builder->gathered) builder->gathered = g_new0(barn_gather, builder->gathered_count = column_count);
    for (size_t i = 0; i < column_count; i++) {
        barn_gather *gather = &builder->gathered[i];
        if (!barn_gather_start(gather, columns[i].type, columns[i].depth, err) ||
            !barn_gather_rows(gather, &columns[i], chosen, count, err))
            return false;
        columns[i] = gather->column;
    }
    return true;
}

static bool enter_segment(store_builder *builder, const barn_place *place, const store_piece *piece, barn_error *err) {
    const store_word *word = piece->lists[0].data;
    if (!continues_segment(builder, place, 64 * word->index + __builtin_ctzll(word->mask)) &&
        !close_segment(builder, err))
        return false;
    if (builder->events == 0) open_segment(builder, place, piece);
    builder->partition = place->index;
    return true;
}

/* Writes the columns in steps, each within one segment and one file of each cluster. */
static bool add_in_steps(store_builder *builder, const barn_place *place, const store_piece *piece,
                         const barn_column *columns, size_t column_count, const int64_t *chosen, size_t count,
                         barn_error *err) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < column_count; i++) bytes += barn_column_packed_size(&columns[i], columns[i].type);
    for (size_t done = 0, step; done < count; done += step) {
        if (!enter_segment(builder, place, piece, err)) return false;
        step = MIN(count - done, SEGMENT_EVENTS - builder->events);
        store_parts_room(&builder->parts, columns, done, &step);
        if (step == 0) {
            if (!close_segment(builder, err) ||
                !store_parts_continue(&builder->parts, columns, done, count - done, err))
                return false;
            continue;
        }
        const uint64_t *marks = NULL;
        if ((step < piece->rows && !(marks = mark_some(builder, piece, chosen, done, step, err))) ||
            !store_parts_append(&builder->parts, columns, done, step, err) || !add_pointers(builder, piece, marks, err))
            return false;
        builder->events += step;
        builder->bytes += bytes * step / count;
    }
    return true;
}

bool store_builder_add(store_builder *builder, const barn_place *place, const store_piece *piece,
                       const barn_column *columns, size_t column_count, const uint64_t *marks, barn_error *err) {
    size_t count = marks ? 0 : piece->rows;
    for (size_t i = 0; marks && i < barn_bitmap_words(piece->rows); i++) count += barn_bits_count(marks[i]);
    if (count == 0) return true;
    const int64_t *runs = piece->runs.data;
    bool one_run = piece->runs.size <= sizeof *runs, copies = builder->plan->clusters->len > 0;
    if (one_run && runs) add_run(builder, runs[0]);
    if (one_run && !copies && count <= SEGMENT_EVENTS) {
        if (!enter_segment(builder, place, piece, err)) return false;
        builder->events += count;
        return add_pointers(builder, piece, marks, err);
    }
    if (count < piece->rows && !list_marked(builder, piece, marks, err)) return false;
    const int64_t *chosen = count < piece->rows ? builder->chosen_rows.data : NULL;
    for (size_t i = 0; !one_run && i < count; i++) add_run(builder, runs[chosen ? (size_t)chosen[i] : i]);
    if (!copies) column_count = 0;
    g_autofree barn_column *own = g_memdup2(columns, column_count * sizeof *columns);
    return (!chosen || narrow(builder, own, column_count, chosen, count, err)) &&
           add_in_steps(builder, place, piece, own, column_count, chosen, count, err);
}

bool store_builder_finish(store_builder *builder, barn_error *err) {
    return close_segment(builder, err) && store_parts_finish(&builder->parts, err);
}

static int by_value(gconstpointer a, gconstpointer b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The three byte strings of a header, in the order of their tables. */
enum { JSON, SEGMENTS, POINTERS, HEADER_PARTS };

static bool print_header(store_builder *builder, barn_buffer *json, barn_buffer *segments, barn_error *err) {
    if (builder->runs) {
        json_object *runs = json_object_new_array();
        g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(builder->runs), by_value);
        for (GList *run = sorted; run; run = run->next)
            json_object_array_add(runs, json_object_new_int64(*(int64_t *)run->data));
        json_object_object_add(builder->header->about, "runs", runs);
    }
    g_autofree char *text = barn_json_take_print(store_header_to_json(builder->header), err);
    return text && barn_buffer_append(json, text, strlen(text), err) &&
           store_header_write_segments(builder->header, segments, err);
}

bool store_builder_pack(store_builder *builder, barn_buffer *out, barn_error *err) {
    g_auto(barn_buffer) json = {0}, segments = {0};
    if (!print_header(builder, &json, &segments, err)) return false;
    uint64_t sizes[HEADER_PARTS] = {json.size, segments.size, builder->pointer_bytes.size};
    return barn_buffer_append(out, sizes, sizeof sizes, err) && barn_buffer_append(out, json.data, json.size, err) &&
           barn_buffer_append(out, segments.data, segments.size, err) &&
           barn_buffer_append(out, builder->pointer_bytes.data, builder->pointer_bytes.size, err);
}

bool store_builder_append_packed(store_builder *builder, const uint8_t *packed, barn_error *err) {
    uint64_t sizes[HEADER_PARTS];
    memcpy(sizes, packed, sizeof sizes);
    const uint8_t *json = packed + sizeof sizes, *segments = json + sizes[JSON];
    g_autoptr(store_header) more = store_header_parse((const char *)json, sizes[JSON], segments, sizes[SEGMENTS], err);
    if (!more) return false;
    g_autofree uint64_t *numbers = g_new(uint64_t, more->files->len + 1);
    for (guint i = 0; i < more->files->len; i++)
        numbers[i] = store_file_at(more, i)->own ? store_header_add_file(builder->header, store_file_at(more, i))
                                                 : borrow(builder, store_file_at(more, i));
    for (size_t s = 0; s < store_segment_count(more); s++) {
        store_pointer *pointers = store_header_add_segment(builder->header, store_segment_at(more, s).events, err);
        if (!pointers) return false;
        for (guint i = 0; i <= more->components->len; i++) {
            pointers[i] = store_pointers_at(more, s)[i];
            if (i > 0) pointers[i].file = numbers[pointers[i].file];
            if (pointers[i].rows.size) pointers[i].rows.offset += builder->pointer_bytes.size;
        }
    }
    json_object *runs = barn_json_optional(more->about, "runs", json_type_array);
    if (!runs) g_clear_pointer(&builder->runs, g_hash_table_unref);
    for (size_t i = 0; runs && i < json_object_array_length(runs); i++)
        add_run(builder, json_object_get_int64(json_object_array_get_idx(runs, i)));
    return barn_buffer_append(&builder->pointer_bytes, segments + sizes[SEGMENTS], sizes[POINTERS], err);
}

/* Pointers are dense already and carry their own checksums; stored in one piece, each list can be read by itself. */
static bool add_table(h5_outfile *outfile, const char *name, const barn_buffer *bytes, h5_compression compression,
                      barn_error *err) {
    outfile->compression = compression;
    h5_node *table = h5_outfile_new_table(outfile), *column = h5_outfile_new_column(outfile, BARN_U8, 0);
    if (compression == H5_UNCOMPRESSED) column->chunk_rows = MAX(bytes->size, 1);
    h5_node_adopt(outfile->root, name, table);
    h5_node_adopt(table, STORE_BYTES_COLUMN, column);
    return h5_outfile_append(outfile, column, bytes->data, bytes->size, err);
}

bool store_builder_commit(store_builder *builder, barn_error *err) {
    h5_outfile *first = builder->parts.first;
    json_object_object_add(builder->header->about, "uuid", json_object_new_string(first->uuid));
    g_auto(barn_buffer) json = {0}, segments = {0};
    bool ok = print_header(builder, &json, &segments, err) &&
              add_table(first, STORE_HEADER_TABLE, &json, H5_GZIP, err) &&
              add_table(first, STORE_SEGMENT_TABLE, &segments, H5_GZIP, err) &&
              add_table(first, STORE_POINTER_TABLE, &builder->pointer_bytes, H5_UNCOMPRESSED, err) &&
              h5_outfile_commit(first, err);
    if (ok) return true;
    /* The name may have been given although the commit failed, say when a server's answer was lost. */
    g_autoptr(store_collection) there = store_collection_open(builder->name, NULL);
    if (!there) return false;
    return g_strcmp0(barn_json_optional_text(there->header->about, "uuid"), first->uuid) == 0 ||
           refuse_taken(builder->name, err);
}

void store_builder_keep_files(store_builder *builder) { g_ptr_array_set_size(builder->parts.named, 0); }
