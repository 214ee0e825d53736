/* identity.c - see identity.h. */
#include "source/identity.h"
#include "io/stream.h"
#include <xxhash.h>

enum { PIECE_SIZE = 4096 };
enum { VERSION, NAME, CONTENT, OPTIONS, STAMP, PART_COUNT };

/* Always PART_COUNT texts, of which those that the identity lacks are empty. */
static char **split(const char *identity) {
    bool first_version = !g_str_has_prefix(identity, "2:");
    g_autofree char *full = first_version ? g_strconcat("1:", identity, NULL) : g_strdup(identity);
    char **parts = g_strsplit(full, ":", first_version ? NAME + 1 : PART_COUNT);
    size_t count = g_strv_length(parts);
    parts = g_renew(char *, parts, PART_COUNT + 1);
    while (count < PART_COUNT) parts[count++] = g_strdup("");
    parts[PART_COUNT] = NULL;
    return parts;
}

static bool agree(const char *a, const char *b) { return !*a || !*b || g_str_equal(a, b); }

static bool same_events(char **a, char **b) {
    return g_str_equal(a[NAME], b[NAME]) && agree(a[CONTENT], b[CONTENT]) && (*a[NAME] || (*a[CONTENT] && *b[CONTENT]));
}

char *barn_identity_exact(const barn_source_info *info) {
    return info->identity && info->stamp ? g_strjoin(":", info->identity, info->stamp, NULL) : g_strdup(info->identity);
}

char *barn_identity_for_pointers(const barn_source_info *info) {
    if (!info->identity) return NULL;
    g_auto(GStrv) parts = split(info->identity);
    if (*parts[NAME] || *parts[CONTENT] != '~') return g_strdup(info->identity);
    return info->stamp ? barn_identity_exact(info) : NULL;
}

bool barn_identity_matches(const char *stored, const barn_source_info *info) {
    if (!stored || !info->identity) return stored == info->identity;
    g_auto(GStrv) was = split(stored);
    g_auto(GStrv) is = split(info->identity);
    if (g_str_equal(was[VERSION], "1")) return same_events(was, is) || g_strcmp0(stored, info->stamp) == 0;
    return same_events(was, is) && g_str_equal(was[OPTIONS], is[OPTIONS]) &&
           agree(was[STAMP], info->stamp ? info->stamp : "");
}

bool barn_identity_same_events(const char *a, const char *b) {
    if (!a || !b) return false;
    g_auto(GStrv) first = split(a);
    g_auto(GStrv) second = split(b);
    return same_events(first, second);
}

char *barn_identity_key(const char *identity) {
    if (!identity || !g_str_has_prefix(identity, "2:")) return g_strdup(identity);
    g_auto(GStrv) parts = split(identity);
    return g_strjoin(":", parts[VERSION], parts[NAME], parts[CONTENT], "", NULL);
}

char *barn_identity_name(const char *identity) {
    g_auto(GStrv) parts = split(identity ? identity : "");
    return g_strdup(parts[NAME]);
}

void barn_identity_add_source(barn_source_info *info, const barn_source_info *other, const char *how,
                              barn_arena *arena) {
    if (!info->identity || !other->identity) {
        info->identity = info->stamp = NULL;
        return;
    }
    g_auto(GStrv) parts = split(info->identity);
    g_autofree char *options = g_strjoin(":", parts[OPTIONS], other->identity, how, NULL);
    info->identity = barn_arena_printf(arena, "%s:%s:%s:%016" PRIx64, parts[VERSION], parts[NAME], parts[CONTENT],
                                       (uint64_t)XXH3_64bits(options, strlen(options)));
    if (other->stamp) info->stamp = barn_arena_printf(arena, "%s+%s", info->stamp ? info->stamp : "", other->stamp);
}

void barn_marks_add(barn_marks *marks, const void *bytes, size_t size) {
    marks->hash = XXH3_64bits_withSeed(bytes, size, marks->hash);
    marks->any = true;
}

bool barn_marks_add_ranges(barn_marks *marks, barn_stream *stream, const barn_range *ranges, size_t count,
                           barn_error *err) {
    g_assert(count <= BARN_MARKED_RANGES);
    g_autofree uint8_t *bytes = g_malloc((size_t)BARN_MARKED_RANGES * PIECE_SIZE);
    barn_range ends[BARN_MARKED_RANGES];
    size_t end_count = 0, total = 0;
    for (const barn_range *range = ranges; range < ranges + count; range++) {
        bool repeats = range > ranges && range[-1].offset == range->offset && range[-1].size == range->size;
        if (repeats || !range->size || !barn_stream_check(stream, range->offset, range->size, NULL)) continue;
        size_t size = MIN(range->size, PIECE_SIZE);
        ends[end_count++] = (barn_range){range->offset + range->size - size, size, bytes + total};
        total += size;
    }
    if (!barn_stream_read_ranges(stream, ends, end_count, NULL, err)) return false;
    barn_marks_add(marks, bytes, total);
    return true;
}

bool barn_marks_add_file(barn_marks *marks, barn_stream *stream, barn_error *err) {
    if (!stream || barn_stream_size(stream) < 0) return true;
    uint64_t size = (uint64_t)barn_stream_size(stream), stored_size = GUINT64_TO_LE(size);
    barn_range parts[BARN_MARKED_RANGES];
    for (size_t i = 0; i < BARN_MARKED_RANGES; i++) {
        uint64_t start = size * i / BARN_MARKED_RANGES, end = size * (i + 1) / BARN_MARKED_RANGES;
        parts[i] = (barn_range){start, end - start, NULL};
    }
    parts[0].size = MIN(parts[0].size, PIECE_SIZE); /* so that it is the head of the file which counts */
    barn_marks_add(marks, &stored_size, sizeof stored_size);
    marks->whole = size <= (uint64_t)BARN_MARKED_RANGES * PIECE_SIZE;
    return barn_marks_add_ranges(marks, stream, parts, BARN_MARKED_RANGES, err);
}

void barn_identity_complete(barn_source *source) {
    barn_source_info *info = &source->info;
    const barn_file *file = source->file;
    barn_marks marks = source->marks;
    if (!info->identity && !marks.any) return;
    g_autofree char *name = g_strdelimit(g_strdup(info->identity ? info->identity : ""), ":", '-');
    g_autofree char *content = g_strdup_printf("%s%016" PRIx64, marks.whole ? "" : "~", marks.hash);
    source->identity = g_strjoin(":", "2", name, marks.any ? content : "", file->options ? file->options : "", NULL);
    info->identity = source->identity;
    info->stamp = file->stream ? barn_stream_stamp(file->stream) : NULL;
}
