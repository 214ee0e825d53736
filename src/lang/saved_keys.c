/* saved_keys.c - keeps the keys of a plan in the disk cache, so that a run that finds all its outputs need not compile.
 */
#include "base/build.h"
#include "engine/kernels/kernels.h"
#include "lang/analysis.h"
#include "lang/asked.h"
#include "lang/output_keys.h"
#include <sys/stat.h>

/* The outputs, the variations, the files, the columns asked for, which constants are read, and three counts. */
#define PACKED_TYPE "(a(ttbyay)aayaayaayayttt)"

barn_plan_keys *barn_plan_keys_new(void) {
    barn_plan_keys *keys = g_new(barn_plan_keys, 1);
    *keys = (barn_plan_keys){.outputs = g_array_new(false, true, sizeof(barn_output_key)),
                             .variations = g_ptr_array_new(),
                             .files = g_ptr_array_new(),
                             .asked = g_ptr_array_new(),
                             .sample_read = g_byte_array_new(),
                             .follows_from_text = true,
                             .leaders = g_array_new(false, false, sizeof(size_t)),
                             .texts = g_string_chunk_new(1024)};
    return keys;
}

void barn_plan_keys_free(barn_plan_keys *keys) {
    if (!keys) return;
    g_array_unref(keys->outputs);
    g_ptr_array_unref(keys->variations);
    g_ptr_array_unref(keys->files);
    g_ptr_array_unref(keys->asked);
    g_byte_array_unref(keys->sample_read);
    g_array_unref(keys->leaders);
    g_string_chunk_free(keys->texts);
    g_free(keys);
}

static bool is_pipe(const barn_analysis *analysis, const char *name) {
    g_autofree char *path = analysis_path(analysis, name);
    struct stat status;
    return path && stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

void barn_keying_note_file(const barn_keying *keying, barn_analysis *analysis, const char *name, bool is_code) {
    if (!keying || keying->needed) return;
    barn_plan_keys *keys = keying->keys;
    keys->follows_from_text &= !is_code;
    for (guint i = 0; i < keys->files->len; i += 2)
        if (g_str_equal(keys->files->pdata[i], name)) return;
    const barn_opened_file *file = barn_analysis_open_file(analysis, name, NULL);
    keys->follows_from_text &= file && !is_pipe(analysis, name);
    g_ptr_array_add(keys->files, g_string_chunk_insert(keys->texts, name));
    g_ptr_array_add(keys->files, g_string_chunk_insert(keys->texts, file ? file->digest : ""));
}

void barn_keying_note_asked(const barn_keying *keying, const char *name, const char *lack) {
    if (!keying || keying->needed) return;
    g_ptr_array_add(keying->keys->asked, g_string_chunk_insert(keying->keys->texts, name));
    g_ptr_array_add(keying->keys->asked, g_string_chunk_insert(keying->keys->texts, lack ? lack : ""));
}

/* The plan of `kept_totals` has no keys. */
_Static_assert(sizeof(barn_plan_options) == 88, "a new option that can change a plan must go into this key");

barn_key barn_compilation_key(const barn_analysis *analysis, const barn_plan_options *options) {
    g_autoptr(GString) parts = g_string_new(NULL);
    g_autofree char *text = barn_analysis_text_digest(analysis);
    const kernels *set = kernels_choose(NULL);
    const char *texts[] = {barn_build(), set ? set->name : NULL, g_getenv("BARN_FUSE"),
                           text,         options->weight_column, options->skim_cuts};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) barn_key_add_text(parts, texts[i]);
    uint64_t numbers[] = {analysis->seed,        analysis->handed_in.count, options->rows,
                          options->sample_count, options->schema.count,     options->table_weight != NULL};
    barn_key_add_bytes(parts, numbers, sizeof numbers);
    if (options->table_weight) barn_key_add_bytes(parts, options->table_weight, sizeof *options->table_weight);
    for (size_t i = 0; i < options->sample_count; i++) {
        const barn_constant *constant = &options->sample[i];
        barn_key_add_text(parts, constant->key);
        barn_key_add_number(parts, constant->type);
        if (constant->type == BARN_STRING)
            barn_key_add_text(parts, constant->text);
        else if (constant->type == BARN_F64)
            barn_key_add_bytes(parts, &constant->number, sizeof constant->number);
        else
            barn_key_add_number(parts, (uint64_t)constant->integer);
    }
    for (size_t i = 0; i < options->schema.count; i++) {
        const barn_field *field = &options->schema.fields[i];
        uint32_t traits[] = {field->type,  (uint32_t)field->depth, field->nullable,
                             field->alias, field->original,        field->unreadable != NULL};
        barn_key_add_text(parts, field->name);
        barn_key_add_text(parts, field->stored_type);
        barn_key_add_bytes(parts, traits, sizeof traits);
    }
    return barn_key_of(parts);
}

static GVariant *pack_texts(const GPtrArray *texts) {
    return g_variant_new_bytestring_array((const char *const *)texts->pdata, texts->len);
}

void barn_plan_keys_save(const barn_plan_keys *keys, const barn_plan_options *options, barn_disk_cache *cache,
                         barn_key compilation) {
    if (!keys->follows_from_text) return;
    GVariantBuilder outputs;
    g_variant_builder_init(&outputs, G_VARIANT_TYPE("a(ttbyay)"));
    for (guint i = 0; i < keys->outputs->len; i++) {
        const barn_output_key *o = &g_array_index(keys->outputs, barn_output_key, i);
        g_variant_builder_add(&outputs, "(ttby^ay)", o->key.low, o->key.high, o->is_complete, o->kind, o->name);
    }
    GVariant *read = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, options->sample_read, options->sample_count, 1);
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new("(a(ttbyay)@aay@aay@aay@ayttt)", &outputs, pack_texts(keys->variations), pack_texts(keys->files),
                      pack_texts(keys->asked), read, keys->cells, keys->columns, keys->kept_columns));
    barn_disk_cache_put(cache, BARN_ENTRY_OUTPUT, compilation, g_variant_get_data(packed), g_variant_get_size(packed));
}

static void unpack_texts(barn_plan_keys *keys, const char *const *texts, GPtrArray *into) {
    for (; *texts; texts++) g_ptr_array_add(into, g_string_chunk_insert(keys->texts, *texts));
}

static barn_plan_keys *unpack(const barn_buffer *bytes) {
    g_autoptr(GVariant) packed = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(PACKED_TYPE), bytes->data, bytes->size, false, NULL, NULL));
    barn_plan_keys *keys = barn_plan_keys_new();
    g_autoptr(GVariantIter) outputs = NULL;
    g_autoptr(GVariant) read = NULL;
    g_autofree const char **variations = NULL, **files = NULL, **asked = NULL;
    g_variant_get(packed, "(a(ttbyay)^a&ay^a&ay^a&ay@ayttt)", &outputs, &variations, &files, &asked, &read,
                  &keys->cells, &keys->columns, &keys->kept_columns);
    barn_key key;
    gboolean is_complete = false;
    guchar kind = 0;
    const char *name = NULL;
    while (g_variant_iter_next(outputs, "(ttby^&ay)", &key.low, &key.high, &is_complete, &kind, &name)) {
        barn_output_key o = {key, is_complete, kind, g_string_chunk_insert(keys->texts, name)};
        g_array_append_val(keys->outputs, o);
    }
    unpack_texts(keys, variations, keys->variations);
    unpack_texts(keys, files, keys->files);
    unpack_texts(keys, asked, keys->asked);
    g_byte_array_append(keys->sample_read, g_variant_get_data(read), (guint)g_variant_get_size(read));
    return keys;
}

barn_plan_keys *barn_plan_keys_load(barn_analysis *analysis, barn_disk_cache *cache, barn_key compilation) {
    g_auto(barn_buffer) bytes = {0};
    if (!barn_disk_cache_get(cache, BARN_ENTRY_OUTPUT, compilation, &bytes)) return NULL;
    g_autoptr(barn_plan_keys) keys = unpack(&bytes);
    for (guint i = 0; i < keys->files->len; i += 2) {
        const char *name = keys->files->pdata[i];
        const barn_opened_file *file = is_pipe(analysis, name) ? NULL : barn_analysis_open_file(analysis, name, NULL);
        if (!file || !g_str_equal(file->digest, keys->files->pdata[i + 1])) return NULL;
    }
    for (guint i = 0; i + 1 < keys->asked->len; i += 2) {
        const char *lack = keys->asked->pdata[i + 1];
        barn_analysis_note_asked(analysis, keys->asked->pdata[i], *lack ? lack : NULL);
    }
    return g_steal_pointer(&keys);
}
