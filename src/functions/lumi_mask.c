/* lumi_mask.c - a list of certified luminosity blocks: {"RUN": [[FIRST, LAST], ...], ...}, with both ends included. */
#include "base/owned.h"
#include "functions/document.h"
#include "functions/loaders.h"

/* A run and a block are one number, with the run in the upper half. */
typedef struct {
    uint64_t first, last;
} span;

static bool fits(int64_t number) { return number >= 0 && number <= UINT32_MAX; }

static bool contains(const GArray *spans, uint64_t key) {
    const span *all = (const span *)(void *)spans->data;
    size_t low = 0, high = spans->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].last < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans->len && all[low].first <= key;
}

static bool mask_call(void *self, size_t rows, const barn_argument *arguments, size_t count, void *out,
                      size_t *failed_row, barn_error *err) {
    (void)count, (void)failed_row, (void)err;
    const int64_t *runs = arguments[0].values, *blocks = arguments[1].values;
    uint8_t *good = out;
    for (size_t i = 0; i < rows; i++)
        if (i > 0 && runs[i] == runs[i - 1] && blocks[i] == blocks[i - 1])
            good[i] = good[i - 1];
        else
            good[i] = fits(runs[i]) && fits(blocks[i]) && contains(self, (uint64_t)runs[i] << 32 | (uint64_t)blocks[i]);
    return true;
}

static json_object *parse_object(const char *text, size_t size, barn_error *err) {
    json_tokener *tokener = json_tokener_new();
    g_autoptr(json_object) value = json_tokener_parse_ex(tokener, text, (int)size);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    const char *why = NULL;
    if (problem == json_tokener_continue)
        why = "it ends early";
    else if (problem != json_tokener_success)
        why = json_tokener_error_desc(problem);
    else if (end < size)
        why = "more text follows";
    else if (!json_object_is_type(value, json_type_object))
        why = "it does not start with '{'";
    if (!why) return g_steal_pointer(&value);
    size_t line = 1;
    for (size_t i = 0; i < MIN(end, size); i++) line += text[i] == '\n';
    barn_fail(err, BARN_ERROR_FORMAT, "not a JSON object: %s (line %zu)", why, line);
    return NULL;
}

static bool read_block(json_object *pair, size_t index, uint64_t *block) {
    json_object *number = json_object_array_get_idx(pair, index);
    *block = (uint64_t)json_object_get_int64(number);
    return json_object_is_type(number, json_type_int) && fits((int64_t)*block);
}

static bool add_run(GArray *spans, const char *key, json_object *pairs, barn_error *err) {
    guint64 run;
    if (!g_ascii_string_to_unsigned(key, 10, 0, UINT32_MAX, &run, NULL) || !json_object_is_type(pairs, json_type_array))
        return barn_fail(err, BARN_ERROR_FORMAT, "not a luminosity mask: \"%s\" is not a run with a list of ranges",
                         key);
    for (size_t i = 0; i < json_object_array_length(pairs); i++) {
        json_object *pair = json_object_array_get_idx(pairs, i);
        span blocks;
        if (!json_object_is_type(pair, json_type_array) || json_object_array_length(pair) != 2 ||
            !read_block(pair, 0, &blocks.first) || !read_block(pair, 1, &blocks.last) || blocks.first > blocks.last)
            return barn_fail(err, BARN_ERROR_FORMAT, "run %s has %.40s in place of a range [FIRST, LAST]", key,
                             json_object_to_json_string(pair));
        g_array_append_val(spans, ((span){run << 32 | blocks.first, run << 32 | blocks.last}));
    }
    return true;
}

static int by_first(const void *lhs, const void *rhs) {
    const span *a = lhs, *b = rhs;
    return (a->first > b->first) - (a->first < b->first);
}

static void mask_free(void *self) { g_array_unref(self); }

bool barn_lumi_mask_parse(const char *text, size_t size, barn_function *out, barn_error *err) {
    static const barn_type parameters[] = {BARN_I64, BARN_I64};
    g_autoptr(json_object) runs = parse_object(text, size, err);
    if (!runs) return false;
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(span));
    json_object_iter run;
    json_object_object_foreachC(runs, run) {
        if (!add_run(spans, run.key, run.val, err)) return false;
    }
    g_array_sort(spans, by_first);
    span *all = (span *)(void *)spans->data;
    for (size_t i = 1; i < spans->len; i++) all[i].last = MAX(all[i].last, all[i - 1].last); /* ranges may overlap */
    *out = (barn_function){g_steal_pointer(&spans), 2, parameters, BARN_BOOL, mask_call, mask_free};
    return true;
}

bool barn_lumi_mask_load(const char *path, barn_function *out, barn_error *err) {
    g_auto(barn_buffer) text = {0};
    return barn_document_read(path, &text, err) && barn_lumi_mask_parse(text.data, text.size, out, err);
}
