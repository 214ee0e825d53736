/* sections.c - see sections.h. */
#include "result/sections.h"
#include "result/histogram/axis.h"
#include "result/json.h"
#include "result/summary/summary.h"

typedef struct {
    barn_section section;
    barn_buffer *out;
    const barn_histogram *last; /* whose axes were written last */
} writer;

static const barn_outputs *outputs_at(const barn_result *part, size_t variation) {
    return variation ? part->variations.entries[variation - 1].item : &part->nominal;
}

static bool write_variations(writer *w, const barn_result *part, barn_error *err) {
    if (!barn_pack_number(w->out, part->variations.count, err)) return false;
    BARN_EACH_NAMED(variation, part->variations) {
        if (!barn_pack_text(w->out, variation->name, err)) return false;
    }
    return true;
}

static bool write_cut(const barn_cut *cut, barn_buffer *out, barn_error *err) {
    return barn_pack_number(out, cut->events, err) && barn_exact_pack(&cut->weight, out, err);
}

static bool write_summary(const barn_summary *summary, barn_buffer *out, barn_error *err) {
    g_autofree char *text = barn_json_take_print(barn_summary_to_json(summary), err);
    return text && barn_pack_text(out, text, err);
}

static bool write_named(writer *w, const barn_result *part, barn_output_kind kind, barn_error *err) {
    size_t count = 0;
    for (size_t v = 0; v <= part->variations.count; v++) count += outputs_at(part, v)->lists[kind].count;
    if (!barn_pack_number(w->out, count, err)) return false;
    for (size_t v = 0; v <= part->variations.count; v++) {
        BARN_EACH_NAMED(output, outputs_at(part, v)->lists[kind]) {
            if (!barn_pack_number(w->out, v, err) || !barn_pack_text(w->out, output->name, err) ||
                !(kind == BARN_CUTS ? write_cut(output->item, w->out, err) : write_summary(output->item, w->out, err)))
                return false;
        }
    }
    return true;
}

static bool write_regions(writer *w, const barn_result *part, barn_error *err) {
    size_t count = 0;
    BARN_EACH_NAMED(entry, part->nominal.lists[BARN_CUTS]) count += ((const barn_cut *)entry->item)->region > 0;
    if (!barn_pack_number(w->out, count, err)) return false;
    BARN_EACH_NAMED(entry, part->nominal.lists[BARN_CUTS]) {
        size_t size = ((const barn_cut *)entry->item)->region;
        if (size && !(barn_pack_number(w->out, 0, err) && barn_pack_text(w->out, entry->name, err) &&
                      barn_pack_number(w->out, size, err)))
            return false;
    }
    return true;
}

static bool write_histogram(writer *w, const barn_histogram *histogram, barn_error *err) {
    bool repeats = w->last && barn_histogram_same_axes(w->last, histogram);
    g_autofree char *axes = repeats ? NULL : barn_histogram_print_axes(histogram, err);
    w->last = histogram;
    return (repeats || axes) && barn_pack_text(w->out, repeats ? "" : axes, err) &&
           barn_cells_pack(&histogram->cells, w->out, err);
}

static bool write_histograms(writer *w, const barn_result *part, barn_error *err) {
    bool is_varied = w->section.kind == BARN_SECTION_VARIED;
    size_t first = is_varied, end = is_varied ? part->variations.count + 1 : 1, count = 0;
    g_autofree const barn_histogram **found = g_new(const barn_histogram *, end);
    for (size_t v = first; v < end; v++) {
        found[v] = barn_named_find(&outputs_at(part, v)->lists[BARN_HISTOGRAMS], w->section.histogram);
        count += found[v] != NULL;
    }
    if (!barn_pack_number(w->out, count, err)) return false;
    for (size_t v = first; v < end; v++)
        if (found[v] && !(barn_pack_number(w->out, v, err) && write_histogram(w, found[v], err))) return false;
    return true;
}

static bool write_part(writer *w, const barn_result *part, barn_error *err) {
    switch (w->section.kind) {
    case BARN_SECTION_VARIATIONS: return write_variations(w, part, err);
    case BARN_SECTION_CUTS: return write_named(w, part, BARN_CUTS, err);
    case BARN_SECTION_REGIONS: return write_regions(w, part, err);
    case BARN_SECTION_SUMMARIES: return write_named(w, part, BARN_SUMMARIES, err);
    default: return write_histograms(w, part, err);
    }
}

bool barn_section_write(const barn_result *result, barn_section section, barn_buffer *out, barn_error *err) {
    writer w = {section, out, NULL};
    out->size = 0;
    for (size_t i = 0; i < barn_part_count(result); i++)
        if (!write_part(&w, barn_part_at(result, i), err)) return false;
    return true;
}

typedef struct {
    barn_section section;
    barn_packed in;
    barn_storage storage; /* of the histogram that was read last */
    barn_axes last;
    size_t axis_count;
} reader;

static void clear_axes(reader *r) { barn_axes_clear(&r->last); }

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reader, clear_axes)

static bool read_axes(reader *r, const char *members, barn_error *err) {
    g_autofree char *text = g_strconcat(*members == '[' ? "{\"axes\":" : "{", members, "}", NULL);
    g_autoptr(json_object) uhi = barn_json_parse(text, strlen(text), err);
    clear_axes(r);
    return uhi && barn_uhi_read_shape(uhi, &r->storage, &r->last, &r->axis_count, err);
}

static bool read_record(reader *r, barn_result *part, barn_error *err) {
    barn_section_kind kind = r->section.kind;
    uint64_t number = kind == BARN_SECTION_VARIATIONS ? 0 : barn_unpack_number(&r->in);
    const char *text = barn_unpack_text(&r->in);
    r->in.malformed |= number > part->variations.count;
    if (!barn_packed_check(&r->in, err)) return false;
    const char *variation = number ? part->variations.entries[number - 1].name : NULL;

    if (kind == BARN_SECTION_VARIATIONS) return barn_result_book_variation(part, text, err);
    if (kind == BARN_SECTION_CUTS) {
        barn_cut *cut = barn_result_book_cut(part, variation, text, err);
        if (!cut) return false;
        cut->events += barn_unpack_number(&r->in);
        barn_exact_unpack(&r->in, &cut->weight);
        return true;
    }
    if (kind == BARN_SECTION_REGIONS) {
        barn_cut *cut = barn_result_book_cut(part, NULL, text, err);
        if (cut) cut->region = barn_unpack_number(&r->in);
        return cut != NULL;
    }
    if (kind == BARN_SECTION_SUMMARIES) {
        const char *printed = barn_unpack_text(&r->in);
        g_autoptr(json_object) json = barn_json_parse(printed, strlen(printed), err);
        return json && barn_result_add_summary_json(part, variation, text, json, err);
    }
    if (*text && !read_axes(r, text, err)) return false;
    barn_histogram *histogram =
        barn_result_book_read(part, variation, r->section.histogram, r->storage, r->last.axes, r->axis_count, err);
    return histogram && barn_cells_unpack(&r->in, &histogram->cells, err);
}

bool barn_section_read(barn_result *result, barn_section section, const barn_buffer *bytes, barn_error *err) {
    g_auto(reader) r = {section, .in = {bytes->data, (uint8_t *)bytes->data + bytes->size, false}};
    for (size_t i = 0; i < barn_part_count(result); i++)
        for (uint64_t left = barn_unpack_number(&r.in); left > 0; left--)
            if (!read_record(&r, barn_part_at(result, i), err)) return false;
    r.in.malformed |= r.in.next != r.in.end;
    return barn_packed_check(&r.in, err);
}
