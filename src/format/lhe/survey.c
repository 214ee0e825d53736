/* survey.c - one pass over the tags of a Les Houches file. It costs a fraction of reading the numbers, and it alone can
 * tell an event from one inside a comment, and find a weight that only a late event has. */
#include "format/lhe/lhe.h"

#ifndef LHE_BLOCK
#define LHE_BLOCK (1 << 20)
#endif

enum { LONGEST_ELEMENT = 1 << 28, MOST_WEIGHTS = 100000, LONGEST_NAME = 1000 };

typedef struct {
    uint64_t events, last; /* how many have the weight, and the number of the last one, from 1 */
} weight_use;

typedef struct {
    lhe_source *source;
    enum { IN_HEADER, AMONG_EVENTS, AFTER_END } place;
    uint64_t events;
    GArray *uses;     /* of weight_use, by column */
    GPtrArray *infos; /* the names in <weightinfo>, which serve where there is no <initrwgt> */
    GString *scratch;
} survey;

static void clear_survey(survey *s) {
    g_array_unref(s->uses);
    g_ptr_array_unref(s->infos);
    g_string_free(s->scratch, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, clear_survey)

size_t lhe_weight_column(const lhe_source *source, lhe_text name, GString *scratch) {
    g_string_append_len(g_string_truncate(scratch, 0), name.at, MIN(name.end - name.at, LONGEST_NAME + 1));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(source->weights, scratch->str));
}

static bool keep_name(survey *s, lhe_text text, size_t count, char **name, barn_error *err) {
    if (count >= MOST_WEIGHTS || text.end - text.at > LONGEST_NAME)
        return barn_fail(err, BARN_ERROR_LIMIT, "it has over %d weights, or one with a name of over %d bytes",
                         MOST_WEIGHTS, LONGEST_NAME);
    *name = barn_arena_text(&s->source->arena, text.at, text.end - text.at);
    return true;
}

static bool count_weight(survey *s, lhe_text text, barn_error *err) {
    lhe_source *source = s->source;
    size_t column = lhe_weight_column(source, text, s->scratch);
    if (column == 0) {
        char *name = NULL;
        if (!keep_name(s, text, source->fields->len - LHE_FIRST_WEIGHT, &name, err)) return false;
        column = source->fields->len;
        barn_field field = {.name = barn_arena_printf(&source->arena, "weights.%s", name), .type = BARN_F64};
        g_array_append_val(source->fields, field);
        g_hash_table_insert(source->weights, name, GSIZE_TO_POINTER(column));
        g_array_set_size(s->uses, column + 1);
    }
    weight_use *use = &g_array_index(s->uses, weight_use, column);
    use->events += use->last != s->events;
    use->last = s->events;
    return true;
}

static bool declare(survey *s, const lhe_tag *tag, const char *attribute, GPtrArray *names, barn_error *err) {
    lhe_text text;
    char *name = NULL;
    if (!lhe_attribute(tag, attribute, &text)) return true;
    if (!keep_name(s, text, names->len, &name, err)) return false;
    g_ptr_array_add(names, name);
    return true;
}

static bool read_numbers(lhe_text *text, double *numbers, size_t count) {
    lhe_text word;
    for (size_t i = 0; i < count; i++)
        if (!lhe_next_word(text, &word) || !lhe_number(word, &numbers[i])) return false;
    return true;
}

/* The notes are for people, so an <init> that makes no sense only leaves them out. */
static void describe_run(lhe_source *source, lhe_text text) {
    double run[10], process[4], cross_section = 0;
    if (source->notes[0] || !read_numbers(&text, run, G_N_ELEMENTS(run))) return;
    for (size_t i = 0; (double)i < run[9]; i++) {
        if (!read_numbers(&text, process, G_N_ELEMENTS(process))) return;
        cross_section += process[0];
    }
    source->notes[0] = "beams";
    source->notes[1] =
        barn_arena_printf(&source->arena, "%.10g at %g GeV, %.10g at %g GeV", run[0], run[2], run[1], run[3]);
    source->notes[2] = "cross section";
    source->notes[3] = barn_arena_printf(&source->arena, "%.10g pb", cross_section);
}

static bool take_header_tag(survey *s, const lhe_tag *tag, lhe_text rest, barn_error *err) {
    lhe_source *source = s->source;
    if (lhe_is(tag->name, "weight")) return declare(s, tag, "id", source->declared, err);
    if (lhe_is(tag->name, "weightinfo")) return declare(s, tag, "name", s->infos, err);
    if (lhe_is(tag->name, "init")) describe_run(source, lhe_content(rest));
    if (lhe_is(tag->name, "/init")) {
        if (source->declared->len == 0) g_ptr_array_extend(source->declared, s->infos, NULL, NULL);
        s->place = AMONG_EVENTS;
    }
    return true;
}

static bool take_outer_tag(survey *s, const lhe_tag *tag, barn_error *err) {
    if (lhe_is(tag->name, "LesHouchesEvents") || lhe_is(tag->name, "init") || lhe_is(tag->name, "event"))
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "another file seems to begin after event %" PRIu64 "; give each as an input of its own",
                         s->events);
    if (lhe_is(tag->name, "/event"))
        return barn_fail(err, BARN_ERROR_FORMAT, "event %" PRIu64 " has no <event>", s->events + 1);
    if (lhe_is(tag->name, "eventgroup"))
        s->source->base.info.warning = "the members of each <eventgroup> count as separate events, so statistical "
                                       "errors ignore that they are correlated";
    if (lhe_is(tag->name, "/LesHouchesEvents")) s->place = AFTER_END;
    return true;
}

/* Moves `text` past the event whose tag it follows, unless the end of that is not in it. */
static bool take_event(survey *s, lhe_text *text, bool *whole, barn_error *err) {
    lhe_text rest = *text, name, value;
    lhe_tag tag;
    while ((*whole = lhe_next_tag(&rest, &tag)) && !lhe_is(tag.name, "/event"))
        if (lhe_is(tag.name, "event"))
            return barn_fail(err, BARN_ERROR_FORMAT, "event %" PRIu64 " has no </event>", s->events + 1);
    if (!*whole) return true;
    s->events++;
    lhe_weights weights = {.declared = s->source->declared, .rest = {text->at, tag.start}};
    *text = rest;
    while (lhe_next_weight(&weights, &name, &value))
        if (!count_weight(s, name, err)) return false;
    return true;
}

/* Takes what is whole from the text at `offset` in the file. Its events become a partition. */
static bool take_block(survey *s, lhe_text *text, uint64_t offset, bool is_last, barn_error *err) {
    const char *start = text->at;
    lhe_partition partition = {.first_row = s->events};
    lhe_tag tag;
    for (bool whole = true; whole && lhe_next_tag(text, &tag);) {
        if (s->place == IN_HEADER) {
            whole = is_last || !lhe_is(tag.name, "init") || lhe_content(*text).end < text->end;
            if (whole && !take_header_tag(s, &tag, *text, err)) return false;
        } else if (s->place == AMONG_EVENTS && lhe_is(tag.name, "event")) {
            if (!take_event(s, text, &whole, err)) return false;
            if (whole && partition.rows++ == 0) partition.offset = offset + (tag.start - start);
            if (whole) partition.size = offset + (text->at - start) - partition.offset;
        } else if (!take_outer_tag(s, &tag, err)) {
            return false;
        }
        if (!whole) text->at = tag.start;
    }
    return partition.rows == 0 || barn_buffer_append(&s->source->partitions, &partition, sizeof partition, err);
}

static bool take_blocks(survey *s, barn_error *err) {
    g_auto(barn_buffer) block = {0};
    uint64_t offset = 0, total = barn_stream_size(s->source->stream);
    for (size_t wanted = LHE_BLOCK; wanted <= LONGEST_ELEMENT;) {
        size_t size = MIN(wanted, total - offset);
        bool is_last = offset + size == total;
        if (!barn_buffer_resize(&block, size, 1, err) ||
            !barn_stream_read_at(s->source->stream, offset, size, block.data, NULL, err))
            return false;
        lhe_text text = {block.data, (char *)block.data + size};
        if (!take_block(s, &text, offset, is_last, err)) return false;
        if (is_last) return true;
        size_t taken = text.at - (char *)block.data;
        wanted = taken > 0 ? LHE_BLOCK : 2 * wanted;
        offset += taken;
    }
    return barn_fail(err, BARN_ERROR_LIMIT, "the event or comment at byte %" PRIu64 " does not end within 256 MB",
                     offset);
}

bool lhe_survey(lhe_source *source, barn_error *err) {
    g_auto(survey) s = {.source = source,
                        .uses = g_array_new(false, true, sizeof(weight_use)),
                        .infos = g_ptr_array_new(),
                        .scratch = g_string_new(NULL)};
    if (!take_blocks(&s, err)) return false;
    if (s.place == IN_HEADER) return barn_fail(err, BARN_ERROR_FORMAT, "it has no </init>: it is cut short or damaged");
    if (s.place != AFTER_END)
        return barn_fail(err, BARN_ERROR_FORMAT,
                         "it is cut short after %" PRIu64 " events; to use these, end it with </LesHouchesEvents> "
                         "after the last </event>",
                         s.events);
    for (size_t i = LHE_FIRST_WEIGHT; i < source->fields->len; i++)
        g_array_index(source->fields, barn_field, i).nullable = g_array_index(s.uses, weight_use, i).events < s.events;
    source->base.info.events = (int64_t)s.events;
    source->base.info.partitions = (int64_t)(source->partitions.size / sizeof(lhe_partition));
    return true;
}
