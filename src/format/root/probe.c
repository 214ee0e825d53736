/* probe.c - looks at a branch's first entry, for the few things that its description does not tell. */
#include "format/root/reader.h"

typedef struct {
    barn_read_cost cost;
    root_loader loader;
    root_track track;
} probe;

static bool probe_open(probe *p, barn_stream *stream, const root_object *branch) {
    p->loader.fetch = barn_fetch_new(stream, 0, NULL, NULL, &p->cost);
    p->track = (root_track){.loader = &p->loader, .baskets = root_baskets_of(branch)};
    return root_track_load(&p->track, 0, true, NULL) && root_track_delimit(&p->track, NULL, NULL);
}

static void probe_clear(probe *p) {
    root_track_clear(&p->track);
    root_loader_clear(&p->loader);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(probe, probe_clear)

root_shape *root_probe_clones(root_shaper *shaper, barn_stream *stream, const root_object *branch, bool named) {
    g_auto(probe) p = {0};
    barn_cursor c = probe_open(&p, stream, branch) ? root_track_entry(&p.track, 0) : (barn_cursor){0};
    if (named) barn_cursor_bytes(&c, barn_cursor_u8(&c) + 1);
    root_text item = root_clones_begin(&c).item_class;
    if (c.failed) return root_shape_opaque(shaper, "its TClonesArray has no first entry to tell its class");
    return root_shape_of_clones(shaper, barn_arena_text(shaper->arena, item.text, item.size));
}

bool root_probe_misfits(barn_stream *stream, const root_column *column, barn_type type, size_t mark_count) {
    g_auto(probe) p = {0};
    if (!probe_open(&p, stream, column->layout.branch)) return false;
    g_auto(barn_buffer) scratch = {0};
    g_autofree const uint8_t **marks = g_new0(const uint8_t *, mark_count + 1);
    root_slot slot = {.column = column, .track = &p.track};
    barn_column out = {.type = type, .depth = column->depth, .rows = 1};
    barn_error err;
    bool fits = root_read_walk(&slot, &(root_request){{.count = 1}, &scratch, marks}, &out, &err);
    root_slot_clear(&slot);
    return !fits && err.code == BARN_ERROR_FORMAT;
}
