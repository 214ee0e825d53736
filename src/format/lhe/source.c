/* source.c - Les Houches event files as a format: one table, with pylhe's names for its columns. */
#include "format/format.h"
#include "format/lhe/lhe.h"
#include "source/identity.h"

#define EVENT(NAME, TYPE)                                                                                              \
    { .name = "eventinfo." NAME, .type = BARN_##TYPE }
#define PARTICLE(NAME, TYPE)                                                                                           \
    { .name = "particles." NAME, .type = BARN_##TYPE, .depth = 1, .lengths = 1 }

static const char TABLE[] = "events";

static const barn_field FIELDS[LHE_FIRST_WEIGHT] = {
    EVENT("nparticles", I32), EVENT("pid", I32),         EVENT("weight", F64),    EVENT("scale", F64),
    EVENT("aqed", F64),       EVENT("aqcd", F64),        PARTICLE("id", I32),     PARTICLE("status", I32),
    PARTICLE("mother1", I32), PARTICLE("mother2", I32),  PARTICLE("color1", I32), PARTICLE("color2", I32),
    PARTICLE("px", F64),      PARTICLE("py", F64),       PARTICLE("pz", F64),     PARTICLE("e", F64),
    PARTICLE("m", F64),       PARTICLE("lifetime", F64), PARTICLE("spin", F64),   PARTICLE("mother.@particles", I32),
};

typedef struct {
    barn_file base;
    barn_stream *stream;
} lhe_file;

static void close_source(barn_source *base) {
    lhe_source *source = (lhe_source *)base;
    g_hash_table_unref(source->weights);
    g_ptr_array_unref(source->declared);
    g_array_unref(source->fields);
    barn_buffer_clear(&source->partitions);
    barn_arena_clear(&source->arena);
    g_free(source);
}

/* The one table opens under any name, so that --tree can serve the other inputs of a mixed list. */
static barn_source *open_source(barn_file *file, const char *table, barn_error *err) {
    static const barn_source_ops ops = {.new_reader = lhe_reader_new, .close = close_source};
    lhe_source *source = g_new(lhe_source, 1);
    *source = (lhe_source){.base = {.ops = &ops, .info = {.table = TABLE, .notes = source->notes}},
                           .stream = ((lhe_file *)file)->stream,
                           .fields = g_array_new(false, false, sizeof(barn_field)),
                           .declared = g_ptr_array_new(),
                           .weights = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_append_vals(source->fields, FIELDS, LHE_FIRST_WEIGHT);
    if (table && !g_str_equal(table, TABLE)) {
        source->base.idle_option = BARN_TABLE_OPTION;
        source->base.idle_reason = "a Les Houches file holds one table";
    }
    if (!lhe_survey(source, err) || !barn_marks_add_file(&source->base.marks, file->stream, err)) {
        close_source(&source->base);
        return NULL;
    }
    source->base.info.schema = (barn_schema){source->fields->len, (barn_field *)source->fields->data};
    return &source->base;
}

static const barn_object *list_objects(G_GNUC_UNUSED barn_file *file, size_t *count, G_GNUC_UNUSED barn_error *err) {
    static const barn_object table = {.path = TABLE, .kind = BARN_OBJECT_TABLE, .class_name = "LHE"};
    *count = 1;
    return &table;
}

static void close_file(barn_file *file) {
    barn_stream_close(((lhe_file *)file)->stream);
    g_free(file);
}

static barn_file *open_file(barn_stream *stream, G_GNUC_UNUSED const char *const *settings, barn_error *err) {
    static const barn_file_ops ops = {.objects = list_objects, .open_source = open_source, .close = close_file};
    lhe_file *file = g_new(lhe_file, 1);
    *file = (lhe_file){{.ops = &ops}, stream};
    if (barn_stream_spool(stream, err)) return &file->base;
    close_file(&file->base);
    return NULL;
}

/* Only a byte-order mark, an XML declaration and comments may come before the first tag. */
static barn_match match(const uint8_t *head, size_t size) {
    lhe_text text = {(const char *)head, (const char *)head + size}, word;
    if (size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0) text.at += 3;
    lhe_text before = lhe_content(text);
    if (lhe_next_word(&before, &word)) return BARN_MATCH_NO;
    for (lhe_tag tag; lhe_next_tag(&text, &tag);)
        if (!lhe_is(tag.name, "?xml")) return lhe_is(tag.name, "LesHouchesEvents") ? BARN_MATCH_SURE : BARN_MATCH_NO;
    return BARN_MATCH_NO;
}

const barn_format barn_format_lhe = {
    .name = "LHE", .endings = (const char *const[]){".lhe", ".lhe.gz", NULL}, .match = match, .open = open_file};
