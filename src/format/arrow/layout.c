/* layout.c - the table of Arrow's formats. */
#include "format/arrow/layout.h"

static const char *const own_formats[BARN_TYPE_COUNT] = {"b", "c", "C", "s", "S", "i", "I", "l", "L", "f", "g", "u"};

const char *barn_arrow_format(barn_type type) { return own_formats[type]; }

/* "d:PRECISION,SCALE[,BITS]" */
static arrow_layout decimal_layout(const char *format) {
    g_auto(GStrv) numbers = g_strsplit(format + 2, ",", 3);
    if (g_strv_length(numbers) < 2) return (arrow_layout){.kind = ARROW_OTHER};
    int64_t bits = numbers[2] ? g_ascii_strtoll(numbers[2], NULL, 10) : 128;
    bool known = bits == 32 || bits == 64 || bits == 128;
    return (arrow_layout){known ? ARROW_DECIMAL : ARROW_OTHER, BARN_F64, bits / 8,
                          (int)g_ascii_strtoll(numbers[1], NULL, 10)};
}

arrow_layout barn_arrow_layout(const char *format) {
    static const struct {
        const char *prefix;
        arrow_kind kind;
        barn_type type;
        int size;
    } known[] = {
        {"+s", ARROW_STRUCT, BARN_BOOL, 0},      {"+l", ARROW_LIST, BARN_I32, 0},
        {"+L", ARROW_LIST, BARN_I64, 0},         {"+m", ARROW_LIST, BARN_I32, 0},
        {"+vl", ARROW_LIST_VIEW, BARN_I32, 0},   {"+vL", ARROW_LIST_VIEW, BARN_I64, 0},
        {"b", ARROW_BITS, BARN_BOOL, 0},         {"e", ARROW_HALF, BARN_F64, 0},
        {"u", ARROW_TEXT, BARN_STRING, 4},       {"z", ARROW_TEXT, BARN_STRING, 4},
        {"U", ARROW_TEXT, BARN_STRING, 8},       {"Z", ARROW_TEXT, BARN_STRING, 8},
        {"vu", ARROW_TEXT_VIEW, BARN_STRING, 0}, {"vz", ARROW_TEXT_VIEW, BARN_STRING, 0},
        {"tdD", ARROW_PLAIN, BARN_I32, 0},       {"tts", ARROW_PLAIN, BARN_I32, 0},
        {"ttm", ARROW_PLAIN, BARN_I32, 0},       {"tt", ARROW_PLAIN, BARN_I64, 0},
        {"tdm", ARROW_PLAIN, BARN_I64, 0},       {"ts", ARROW_PLAIN, BARN_I64, 0},
        {"tD", ARROW_PLAIN, BARN_I64, 0},        {"n", ARROW_NULLS, BARN_BOOL, 0},
    };
    for (barn_type type = BARN_I8; type <= BARN_F64; type++)
        if (strcmp(format, own_formats[type]) == 0) return (arrow_layout){.kind = ARROW_PLAIN, .type = type};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_has_prefix(format, known[i].prefix))
            return (arrow_layout){known[i].kind, known[i].type, known[i].size, 0};
    if (g_str_has_prefix(format, "+w:"))
        return (arrow_layout){.kind = ARROW_FIXED_LIST, .size = g_ascii_strtoll(format + 3, NULL, 10)};
    return g_str_has_prefix(format, "d:") ? decimal_layout(format) : (arrow_layout){.kind = ARROW_OTHER};
}
