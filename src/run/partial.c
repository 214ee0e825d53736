/* partial.c - merges partials, and turns them into bytes and back.
 *
 *   barn-checkpoint/3 CHECKSUM         XXH3 of all that follows this line, in 16 hexadecimal digits
 *   JOB                                see checkpoint.c; this line and the STAMP differ in version 1
 *   INPUT FIRST END PARTITIONS STAMP   a line for each stretch; PARTITIONS counts from 1, and 0 is "not known"
 *   RESULT                             as in result/archive.h, or JSON in versions 1 and 2; unless there is none */
#include "run/partial.h"
#include "result/archive.h"
#include "result/fill.h"
#include <xxhash.h>

#define FORMAT_NAME "barn-checkpoint/"
#define VERSION '3'
#define FIRST_LINE FORMAT_NAME "%c %016" PRIx64 "\n"

void barn_partial_clear(barn_partial *partial) {
    g_clear_pointer(&partial->result, barn_result_free);
    g_clear_pointer(&partial->ledger, g_array_unref);
}

static bool join(barn_stretch *last, const barn_stretch *next) {
    if (last->input != next->input || next->first < last->first || next->first > last->end) return false;
    last->end = MAX(last->end, next->end);
    last->partitions = MAX(last->partitions, next->partitions);
    return true;
}

void barn_partial_note(barn_partial *partial, barn_stretch stretch) {
    if (!partial->ledger) partial->ledger = g_array_new(false, false, sizeof stretch);
    GArray *ledger = partial->ledger;
    if (ledger->len == 0 || !join(&g_array_index(ledger, barn_stretch, ledger->len - 1), &stretch))
        g_array_append_val(ledger, stretch);
}

bool barn_partial_move(barn_partial *into, barn_partial *from, barn_error *err) {
    for (guint i = 0; from->ledger && i < from->ledger->len; i++)
        barn_partial_note(into, g_array_index(from->ledger, barn_stretch, i));
    bool ok = true;
    if (from->result && into->result) {
        ok = barn_result_merge(into->result, from->result, err);
    } else if (from->result) {
        into->result = g_steal_pointer(&from->result);
        ok = barn_result_align_labels(into->result, err); /* as a merge would */
    }
    barn_partial_clear(from);
    return ok;
}

static int compare_stretches(const void *first, const void *second) {
    const barn_stretch *a = first, *b = second;
    if (a->input != b->input) return a->input < b->input ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

void barn_partial_tidy(barn_partial *partial) {
    if (!partial->ledger) return;
    g_autoptr(GArray) loose = g_steal_pointer(&partial->ledger);
    g_array_sort(loose, compare_stretches);
    for (guint i = 0; i < loose->len; i++) barn_partial_note(partial, g_array_index(loose, barn_stretch, i));
}

bool barn_partial_pack(barn_partial *partial, const char *description, barn_buffer *out, barn_error *err) {
    g_autoptr(GString) body = g_string_new(description);
    g_string_append_c(body, '\n');
    barn_partial_tidy(partial);
    for (guint i = 0; partial->ledger && i < partial->ledger->len; i++) {
        const barn_stretch *s = &g_array_index(partial->ledger, barn_stretch, i);
        g_string_append_printf(body, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 "\n", s->input,
                               s->first, s->end, s->partitions + 1, s->stamp);
    }
    /* The first line has one length, so it can be written over once the checksum is known. */
    g_autofree char *blank = g_strdup_printf(FIRST_LINE, VERSION, UINT64_C(0));
    size_t start = out->size, size = strlen(blank);
    if (!barn_buffer_append(out, blank, size, err) || !barn_buffer_append(out, body->str, body->len, err) ||
        (partial->result && !barn_result_pack(partial->result, out, err)))
        return false;
    char *first = (char *)out->data + start;
    g_autofree char *head =
        g_strdup_printf(FIRST_LINE, VERSION, (uint64_t)XXH3_64bits(first + size, out->size - start - size));
    memcpy(first, head, size);
    return true;
}

/* Returns a copy of the line at *next, and moves on. NULL if no line ends before `end`. */
static char *take_line(const char **next, const char *end) {
    const char *start = *next, *stop = memchr(start, '\n', end - start);
    if (!stop) return NULL;
    *next = stop + 1;
    return g_strndup(start, stop - start);
}

static bool parse_stretch(const char *line, barn_stretch *stretch) {
    enum { NUMBERS = 5 };
    guint64 n[NUMBERS];
    g_auto(GStrv) words = g_strsplit(line, " ", NUMBERS);
    for (int i = 0; i < NUMBERS; i++)
        if (!words[i] || !g_ascii_string_to_unsigned(words[i], 10, 0, i == 3 ? INT64_MAX : UINT64_MAX, &n[i], NULL))
            return false;
    *stretch = (barn_stretch){n[0], n[1], n[2], (int64_t)n[3] - 1, n[4]};
    return stretch->first <= stretch->end;
}

static bool damaged(barn_error *err) { return barn_fail(err, BARN_ERROR_FORMAT, "the checkpoint is damaged"); }

static bool check_first_line(const char **next, const char *end, barn_error *err) {
    const char *start = *next;
    g_autofree char *line = take_line(next, end);
    if (!line || !g_str_has_prefix(line, FORMAT_NAME)) return barn_fail(err, BARN_ERROR_FORMAT, "not a checkpoint");
    const char *version = line + strlen(FORMAT_NAME);
    if (*version < '1' || *version > VERSION || version[1] != ' ')
        return barn_fail(err, BARN_ERROR_UNSUPPORTED, "the checkpoint is from a later version of barn");
    g_autofree char *right = g_strdup_printf(FIRST_LINE, *version, (uint64_t)XXH3_64bits(*next, end - *next));
    return (strlen(right) == (size_t)(*next - start) && memcmp(right, start, strlen(right)) == 0) || damaged(err);
}

bool barn_partial_absorb(barn_partial *into, const char *text, size_t size, char **description, barn_error *err) {
    const char *next = text, *end = text + size;
    if (!check_first_line(&next, end, err)) return false;
    g_autofree char *first_line = take_line(&next, end);
    if (!first_line) return damaged(err);
    g_auto(barn_partial) found = {0};
    while (next < end && g_ascii_isdigit(*next)) {
        g_autofree char *line = take_line(&next, end);
        barn_stretch stretch;
        if (!line || !parse_stretch(line, &stretch)) return damaged(err);
        barn_partial_note(&found, stretch);
    }
    if (next < end && !(found.result = barn_result_unpack(next, end - next, err))) return false;
    if (description) *description = g_steal_pointer(&first_line);
    return barn_partial_move(into, &found, err);
}
