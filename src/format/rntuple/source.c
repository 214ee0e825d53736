/* source.c - opens an RNTuple and describes it. */
#include "format/rntuple/source.h"
#include "format/rntuple/rntuple.h"
#include "source/identity.h"

static void source_close(barn_source *base) {
    rntuple_source *source = (rntuple_source *)base;
    rntuple_layout_clear(&source->layout);
    rntuple_descriptor_clear(&source->descriptor);
    g_free(source);
}

static int64_t slice_clusters(rntuple_source *source) {
    rntuple_descriptor *d = &source->descriptor;
    source->first_partitions = barn_arena_new(&d->arena, uint64_t, d->clusters->len);
    uint64_t count = 0;
    for (size_t i = 0; i < d->clusters->len; i++) {
        source->first_partitions[i] = count;
        count += (rntuple_cluster_at(d, i)->rows + RNTUPLE_SLICE_ROWS - 1) / RNTUPLE_SLICE_ROWS;
    }
    return (int64_t)count;
}

static const char *const *make_notes(rntuple_descriptor *d) {
    const char *notes[] = {"format",
                           d->version,
                           "writer",
                           d->writer,
                           "clusters",
                           barn_arena_printf(&d->arena, "%u", d->clusters->len),
                           *d->description ? "description" : NULL,
                           d->description,
                           NULL};
    return barn_arena_copy(&d->arena, notes, sizeof notes);
}

/* The footer's checksum covers where the pages are, and not what they hold. */
static bool mark_content(rntuple_source *source, barn_error *err) {
    const rntuple_descriptor *d = &source->descriptor;
    const rntuple_page *pages = d->pages.data;
    size_t page_count = d->pages.size / sizeof *pages, count = MIN(page_count, BARN_MARKED_RANGES);
    barn_range ranges[BARN_MARKED_RANGES];
    for (size_t i = 0; i < count; i++) {
        const rntuple_page *page = &pages[i * page_count / count];
        bool spans_keys = d->max_key_size && page->size > d->max_key_size;
        ranges[i] = (barn_range){page->offset, spans_keys ? d->max_key_size : page->size, NULL};
    }
    return barn_marks_add_ranges(&source->base.marks, d->stream, ranges, count, err);
}

barn_source *barn_rntuple_open(barn_stream *stream, const char *path, const uint8_t *anchor, size_t anchor_size,
                               barn_error *err) {
    static const barn_source_ops ops = {.new_reader = rntuple_reader_new, .close = source_close};
    rntuple_source *source = g_new0(rntuple_source, 1);
    rntuple_descriptor *d = &source->descriptor;
    if (!rntuple_descriptor_read(d, stream, anchor, anchor_size, err) ||
        !rntuple_layout_make(&source->layout, d, err) || !mark_content(source, err)) {
        barn_error_prefix(err, "RNTuple '%s'", path);
        source_close(&source->base);
        return NULL;
    }
    source->base.ops = &ops;
    source->base.info = (barn_source_info){
        .table = barn_arena_text(&d->arena, path, strlen(path)),
        .schema = {source->layout.fields->len, (const barn_field *)(void *)source->layout.fields->data},
        .events = (int64_t)d->rows,
        .partitions = slice_clusters(source),
        .identity = barn_arena_printf(&d->arena, "%016" PRIx64, d->fingerprint),
        .notes = make_notes(d),
    };
    return &source->base;
}
