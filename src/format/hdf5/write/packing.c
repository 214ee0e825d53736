/* packing.c - see packing.h. */
#include "format/hdf5/write/packing.h"
#include "format/hdf5/layout.h"
#include <math.h>

bool h5_name_matches(const char *pattern, const char *name) {
    g_autofree char *whole = g_strdelimit(g_strdup(pattern), ".:", '_');
    g_autofree char *prefix = g_strconcat(whole, "_*", NULL);
    g_autofree char *plain = g_strdelimit(g_strdup(name), ".:", '_');
    return g_pattern_match_simple(whole, plain) || g_pattern_match_simple(prefix, plain);
}

static bool parse_number(const char *text, double *value) {
    char *end;
    *value = g_ascii_strtod(text, &end);
    return end > text && !*end && isfinite(*value);
}

static bool parse(const char *text, h5_packing *packing) {
    guint64 bits;
    if (g_ascii_string_to_unsigned(text, 10, 1, 52, &bits, NULL)) {
        *packing = (h5_packing){H5_FEWER_BITS, .bits = bits};
        return true;
    }
    g_auto(GStrv) words = g_strsplit(text, ":", 3);
    if (g_strv_length(words) < 2) return false;
    *packing = (h5_packing){H5_SCALED, .stored = BARN_I8};
    while (packing->stored <= BARN_U32 && !g_str_equal(words[0], barn_type_name(packing->stored))) packing->stored++;
    return packing->stored <= BARN_U32 && parse_number(words[1], &packing->scale) && packing->scale > 0 &&
           (!words[2] || parse_number(words[2], &packing->offset));
}

static bool applies(const char *rule, const char *name, barn_type type) {
    if (type != BARN_F32 && type != BARN_F64) return false;
    g_autofree char *pattern = g_strndup(rule, strrchr(rule, '=') - rule);
    return h5_name_matches(pattern, name);
}

bool h5_packing_check(const char *const *rules, const barn_schema *schema, barn_error *err) {
    for (; rules && *rules; rules++) {
        const char *sign = strrchr(*rules, '=');
        if (!sign || !parse(sign + 1, &(h5_packing){0}))
            return barn_fail(err, BARN_ERROR_USAGE,
                             "cannot pack by '%s': write COLUMNS=BITS (1 to 52), or COLUMNS=TYPE:STEP[:OFFSET] with an "
                             "integer type of up to 32 bits, as in '*_eta=int16:0.001'",
                             *rules);
        bool used = !schema;
        for (size_t i = 0; !used && i < schema->count; i++)
            used = applies(*rules, schema->fields[i].name, schema->fields[i].type);
        if (!used)
            return barn_fail(err, BARN_ERROR_USAGE, "'%s' matches no floating-point column that is written", *rules);
    }
    return true;
}

h5_packing h5_packing_choose(const char *const *rules, const char *name, barn_type type) {
    while (rules && *rules && !applies(*rules, name, type)) rules++;
    h5_packing packing = {H5_AS_IT_IS, .stored = type};
    if (rules && *rules) parse(strrchr(*rules, '=') + 1, &packing);
    if (packing.kind != H5_SCALED) packing.stored = type;
    return packing;
}

/* Rounds to the nearest, but never up to infinity; what is not finite stays as it is. */
#define DEFINE_ROUND(NAME, WORD, MANTISSA)                                                                             \
    static void NAME(const char *values, size_t count, unsigned bits, WORD *restrict out) {                            \
        const WORD one = 1, exponent = (WORD)-1 >> 1 >> MANTISSA << MANTISSA;                                          \
        const WORD step = one << (MANTISSA - MIN(bits, MANTISSA));                                                     \
        for (size_t i = 0; i < count; i++) {                                                                           \
            WORD word;                                                                                                 \
            memcpy(&word, values + i * sizeof word, sizeof word);                                                      \
            WORD near = (word + step / 2) & -step;                                                                     \
            out[i] = (word & exponent) == exponent ? word : (near & exponent) == exponent ? word & -step : near;       \
        }                                                                                                              \
    }
DEFINE_ROUND(round_floats, uint32_t, 23)
DEFINE_ROUND(round_doubles, uint64_t, 52)

static bool scale(const h5_packing *packing, barn_type type, const void *values, size_t count, void *out,
                  barn_error *err) {
    size_t size = barn_type_size(packing->stored);
    int64_t not_a_number = h5_scaled_nan(packing->stored), least = not_a_number + 1 - ((int64_t)1 << 8 * size);
    for (size_t i = 0; i < count; i++) {
        double value = type == BARN_F32 ? ((const float *)values)[i] : ((const double *)values)[i];
        double steps = rint((value - packing->offset) / packing->scale);
        if (steps < (double)least || steps >= (double)not_a_number)
            return barn_fail(err, BARN_ERROR_LIMIT, "%g does not fit %s in steps of %g, which holds %g to %g", value,
                             barn_type_name(packing->stored), packing->scale,
                             packing->offset + (double)least * packing->scale,
                             packing->offset + (double)(not_a_number - 1) * packing->scale);
        int64_t code = isnan(steps) ? not_a_number : (int64_t)steps;
        if (size == 1) ((uint8_t *)out)[i] = code;
        if (size == 2) ((uint16_t *)out)[i] = code;
        if (size == 4) ((uint32_t *)out)[i] = code;
    }
    return true;
}

const void *h5_pack(const h5_packing *packing, barn_type type, const void *values, size_t count, barn_buffer *out,
                    barn_error *err) {
    if (packing->kind == H5_AS_IT_IS && type != BARN_BOOL) return values;
    out->size = 0;
    if (!barn_buffer_resize(out, count, barn_type_size(packing->stored), err)) return NULL;
    if (packing->kind == H5_SCALED) return scale(packing, type, values, count, out->data, err) ? out->data : NULL;
    if (type == BARN_F32) round_floats(values, count, packing->bits, out->data);
    if (type == BARN_F64) round_doubles(values, count, packing->bits, out->data);
    for (size_t i = 0; type == BARN_BOOL && i < count; i++)
        ((uint8_t *)out->data)[i] = ((const uint8_t *)values)[i] != 0;
    return out->data;
}
