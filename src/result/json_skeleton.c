/* json_skeleton.c - a result's JSON without its histograms, which are then parsed one at a time. So the text may have
 * any size, its values never all exist at once, and a histogram that is not wanted costs only a look at its brackets.
 */
#include "result/json.h"

enum { SMALL_TEXT = 16 << 20 };

typedef struct {
    const char *text, *next, *end;
    const barn_result_choice *choice;
    barn_buffer *out;
    barn_error *err;
} scan;

static bool damaged(const scan *s) {
    return barn_fail(s->err, BARN_ERROR_FORMAT, "the JSON is damaged or cut off at byte %td", s->next - s->text);
}

/* The end of the string that starts at `next`, or NULL. */
static const char *skip_string(const char *next, const char *end) {
    while ((next = memchr(next + 1, '"', (size_t)(end - next - 1)))) {
        size_t escapes = 0;
        while (*(next - 1 - escapes) == '\\') escapes++;
        if (escapes % 2 == 0) return next + 1;
    }
    return NULL;
}

/* The end of the value that starts at `next`, or NULL. Whether it is well formed is for the parser to say. */
static const char *skip_value(const char *next, const char *end) {
    static const bool matters[256] = {['"'] = true, ['{'] = true, ['}'] = true, ['['] = true, [']'] = true};
    if (next < end && !matters[(uint8_t)*next]) {
        while (next < end && *next != ',' && *next != '}' && !g_ascii_isspace(*next)) next++;
        return next;
    }
    for (size_t depth = 0; next && next < end;) {
        if (*next == '"')
            next = skip_string(next, end);
        else if (*next == '{' || *next == '[')
            depth++, next++;
        else if (depth-- == 0)
            return NULL;
        else
            next++;
        if (depth == 0) return next;
        while (next && next < end && !matters[(uint8_t)*next]) next++;
    }
    return NULL;
}

static char peek(scan *s) {
    while (s->next < s->end && g_ascii_isspace(*s->next)) s->next++;
    return s->next < s->end ? *s->next : '\0';
}

static bool take(scan *s, char expected) {
    if (peek(s) != expected) return false;
    s->next++;
    return true;
}

static bool pass_value(scan *s) {
    const char *end = skip_value(s->next, s->end);
    if (!end || end == s->next) return damaged(s);
    s->next = end;
    return true;
}

static bool emit(scan *s, const char *text) { return barn_buffer_append(s->out, text, strlen(text), s->err); }

static char *read_key(scan *s) {
    const char *start = s->next;
    if (!pass_value(s)) return NULL;
    size_t size = (size_t)(s->next - start);
    if (!memchr(start, '\\', size)) return g_strndup(start + 1, size - 2);
    g_autoptr(json_object) key = barn_json_parse(start, size, s->err);
    return key ? g_strdup(json_object_get_string(key)) : NULL;
}

/* What a value is. An owner is a result, a sample, a variation or the state of one. */
typedef enum { OTHER, OWNER, OWNERS, HISTOGRAMS, HISTOGRAM } role;

/* How far down the owners are. Each level comes once, in this order. */
typedef enum { IN_RESULT, IN_STATE, IN_SAMPLE, IN_VARIATION } level;

static role role_of_member(role parent, const char *key, level *at) {
    if (parent == OWNERS) return OWNER;
    if (parent == HISTOGRAMS) return HISTOGRAM;
    if (g_str_equal(key, barn_output_keys[BARN_HISTOGRAMS])) return HISTOGRAMS;
    static const char *const keys[] = {[IN_STATE] = "state", [IN_SAMPLE] = "samples", [IN_VARIATION] = "variations"};
    for (level deeper = *at + 1; deeper <= IN_VARIATION; deeper++) {
        if (!g_str_equal(key, keys[deeper])) continue;
        *at = deeper;
        return deeper == IN_STATE ? OWNER : OWNERS;
    }
    return OTHER;
}

static bool scan_value(scan *s, role own, level at);

static bool scan_member(scan *s, role parent, level at, size_t *kept) {
    if (peek(s) != '"') return damaged(s);
    const char *start = s->next;
    g_autofree char *key = read_key(s);
    if (!key) return false;
    if (!take(s, ':')) return damaged(s);
    const char *colon = s->next;
    peek(s);
    role own = role_of_member(parent, key, &at);
    bool is_unwanted =
        own == HISTOGRAM && ((at == IN_VARIATION && s->choice->nominal_only) || !barn_result_is_chosen(s->choice, key));
    if (is_unwanted) return pass_value(s);
    return emit(s, (*kept)++ ? "," : "") && barn_buffer_append(s->out, start, (size_t)(colon - start), s->err) &&
           scan_value(s, own, at);
}

static bool scan_value(scan *s, role own, level at) {
    const char *start = s->next;
    if (own == HISTOGRAM && peek(s) != 'n') {
        char place[32];
        g_snprintf(place, sizeof place, "%td", start - s->text);
        return pass_value(s) && emit(s, place);
    }
    if (own == OTHER || !take(s, '{'))
        return pass_value(s) && barn_buffer_append(s->out, start, (size_t)(s->next - start), s->err);
    if (!emit(s, "{")) return false;
    size_t kept = 0;
    for (bool more = peek(s) != '}'; more; more = take(s, ','))
        if (!scan_member(s, own, at, &kept)) return false;
    return take(s, '}') ? emit(s, "}") : damaged(s);
}

json_object *barn_json_skeleton(const char *text, size_t size, const barn_result_choice *choice, barn_error *err) {
    g_auto(barn_buffer) out = {0};
    scan s = {text, text, text + size, choice, &out, err};
    peek(&s);
    bool ok = scan_value(&s, OWNER, IN_RESULT) && ((peek(&s) == '\0' && s.next == s.end) || damaged(&s));
    json_object *skeleton = ok ? barn_json_parse(out.data, out.size, err) : NULL;
    /* The parser tells the byte and the cause from the whole text, where it can afford that. */
    if (!skeleton && size < SMALL_TEXT) json_object_put(barn_json_parse(text, size, err));
    return skeleton;
}

json_object *barn_json_flesh(const char *text, size_t size, json_object *place, barn_error *err) {
    uint64_t start = json_object_get_uint64(place);
    const char *end = start < size ? skip_value(text + start, text + size) : NULL;
    if (!json_object_is_type(place, json_type_int) || !end)
        return barn_fail(err, BARN_ERROR_FORMAT, "it is no histogram"), NULL;
    json_object *json = barn_json_parse(text + start, (size_t)(end - text) - start, err);
    if (!json) barn_error_prefix(err, "in what starts at byte %" PRIu64, start);
    return json;
}
