/* numbers.c - see numbers.h. */
#include "format/root/numbers.h"
#include "format/root/streamer.h"
#include <stdlib.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

static const struct {
    barn_type type;
    const char *names[5];
} codes[ROOT_TYPE_ARRAY_OF] = {
    [ROOT_TYPE_CHAR] = {BARN_I8, {"char", "Char_t", "signed char", "int8_t"}},
    [ROOT_TYPE_SHORT] = {BARN_I16, {"short", "Short_t", "int16_t"}},
    [ROOT_TYPE_INT] = {BARN_I32, {"int", "Int_t", "int32_t"}},
    [ROOT_TYPE_LONG] = {BARN_I64, {"long", "Long_t", "int64_t"}},
    [ROOT_TYPE_FLOAT] = {BARN_F32, {"float", "Float_t"}},
    [ROOT_TYPE_COUNTER] = {BARN_I32, {"int"}},
    [ROOT_TYPE_DOUBLE] = {BARN_F64, {"double", "Double_t"}},
    [ROOT_TYPE_DOUBLE32] = {BARN_F64, {"Double32_t"}},
    [ROOT_TYPE_LEGACY_CHAR] = {BARN_I8, {"Text_t"}},
    [ROOT_TYPE_UCHAR] = {BARN_U8, {"unsigned char", "UChar_t", "uint8_t"}},
    [ROOT_TYPE_USHORT] = {BARN_U16, {"unsigned short", "UShort_t", "uint16_t"}},
    [ROOT_TYPE_UINT] = {BARN_U32, {"unsigned int", "UInt_t", "unsigned", "uint32_t"}},
    [ROOT_TYPE_ULONG] = {BARN_U64, {"unsigned long", "ULong_t", "uint64_t", "size_t"}},
    [ROOT_TYPE_BITS] = {BARN_U32, {"unsigned int"}},
    [ROOT_TYPE_LONG64] = {BARN_I64, {"long long", "Long64_t"}},
    [ROOT_TYPE_ULONG64] = {BARN_U64, {"unsigned long long", "ULong64_t"}},
    [ROOT_TYPE_BOOL] = {BARN_BOOL, {"bool", "Bool_t"}},
    [ROOT_TYPE_FLOAT16] = {BARN_F32, {"Float16_t"}},
};

int root_number_code(const char *type_name) {
    for (int code = 1; code < ROOT_TYPE_ARRAY_OF; code++)
        if (g_strv_contains(codes[code].names, type_name)) return code;
    return 0;
}

/* ROOT knows five multiples of pi in a range, and takes any other text that has "pi" in it for pi. */
static double parse_bound(const char *text) {
    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (!strstr(lower, "pi")) return g_ascii_strtod(lower, NULL);
    double value = G_PI;
    if (strstr(lower, "2pi") || strstr(lower, "2*pi") || strstr(lower, "twopi")) value = 2 * G_PI;
    if (strstr(lower, "pi/2")) value = G_PI / 2;
    if (strstr(lower, "pi/4")) value = G_PI / 4;
    return strchr(lower, '-') ? -value : value;
}

/* The range is the first pair of brackets with a comma in it: others are dimensions. */
static void parse_range(const char *title, double *low, double *high, long *bits) {
    for (const char *open = strchr(title, '['), *close; open; open = strchr(close, '[')) {
        close = strchr(open, ']');
        if (!close) return;
        g_autofree char *inside = g_strndup(open + 1, close - open - 1);
        g_auto(GStrv) parts = g_strsplit(inside, ",", 3);
        if (g_strv_length(parts) < 2) continue;
        *low = parse_bound(parts[0]);
        *high = parse_bound(parts[1]);
        if (parts[2]) *bits = strtol(parts[2], NULL, 10);
        return;
    }
}

static void choose_packing(root_number *number, const char *title) {
    enum { MOST_MANTISSA_BITS = 14, FLOAT16_MANTISSA_BITS = 12 };
    double low = 0, high = 0;
    long bits = 32;
    parse_range(title, &low, &high, &bits);
    if (bits < 2 || bits > 32) bits = 32;
    number->width = 4;
    if (low < high) {
        number->packing = ROOT_SCALED;
        number->lowest = low;
        number->factor = (bits < 32 ? (double)(1UL << bits) : UINT32_MAX) / (high - low);
    } else if (bits <= MOST_MANTISSA_BITS || number->type == BARN_F32) {
        number->packing = ROOT_TRUNCATED;
        number->mantissa_bits = bits <= MOST_MANTISSA_BITS ? (int)bits : FLOAT16_MANTISSA_BITS;
        number->width = 3;
    } else {
        number->packing = ROOT_AS_FLOAT;
    }
}

bool root_number_describe(int code, const char *title, root_number *number) {
    if (code <= 0 || code >= ROOT_TYPE_ARRAY_OF || !codes[code].names[0]) return false;
    *number = (root_number){.type = codes[code].type, .width = barn_type_size(codes[code].type)};
    if (code == ROOT_TYPE_DOUBLE32 || code == ROOT_TYPE_FLOAT16) choose_packing(number, title);
    return true;
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double unpack(const root_number *number, const uint8_t *stored) {
    if (number->packing == ROOT_AS_FLOAT) return float_from_bits(barn_load_be32(stored));
    if (number->packing == ROOT_SCALED) return barn_load_be32(stored) / number->factor + number->lowest;
    uint32_t rest = stored[1] << 8 | stored[2], sign = 2U << number->mantissa_bits;
    float size = float_from_bits((uint32_t)stored[0] << 23 | (rest & (sign - 1)) << (23 - number->mantissa_bits));
    return rest & sign ? -size : size;
}

#define SWAP_ALL(BITS)                                                                                                 \
    for (size_t i = 0; i < size; i += (BITS) / 8) {                                                                    \
        uint##BITS##_t value;                                                                                          \
        memcpy(&value, stored + i, sizeof value);                                                                      \
        value = GUINT##BITS##_FROM_BE(value);                                                                          \
        memcpy(values + i, &value, sizeof value);                                                                      \
    }

static void swap(size_t width, const uint8_t *restrict stored, size_t size, uint8_t *restrict values) {
    switch (width) {
    case 2: SWAP_ALL(16) break;
    case 4: SWAP_ALL(32) break;
    case 8: SWAP_ALL(64) break;
    default: memcpy(values, stored, size);
    }
}

#ifdef __x86_64__
/* Returns how many bytes it did. A basket has left the cache by the time that it is read, so this fetches ahead. */
__attribute__((target("avx2"))) static size_t swap_avx2(size_t width, const uint8_t *stored, size_t size,
                                                        uint8_t *values) {
    enum { LINE = 64, AHEAD = 2048 };
    __m128i places = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m256i order = _mm256_broadcastsi128_si256(_mm_xor_si128(places, _mm_set1_epi8((char)(width - 1))));
    size_t done = 0;
    for (; done + LINE <= size; done += LINE) {
        __builtin_prefetch(stored + done + AHEAD);
        for (size_t i = done; i < done + LINE; i += sizeof order)
            _mm256_storeu_si256((__m256i *)(values + i),
                                _mm256_shuffle_epi8(_mm256_loadu_si256((const __m256i *)(stored + i)), order));
    }
    return done;
}
#endif

void root_numbers_decode(const root_number *number, const uint8_t *stored, size_t count, void *values) {
    if (count == 0) return;
    if (number->packing != ROOT_PLAIN) {
        for (size_t i = 0; i < count; i++) {
            double value = unpack(number, stored + i * number->width);
            if (number->type == BARN_F32) {
                ((float *)values)[i] = (float)value;
            } else {
                ((double *)values)[i] = value;
            }
        }
        return;
    }
    size_t size = count * number->width, done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) done = swap_avx2(number->width, stored, size, values);
#endif
    swap(number->width, stored + done, size - done, (uint8_t *)values + done);
}

int64_t root_number_integer(barn_type type, const uint8_t *stored) {
    switch (type) {
    case BARN_BOOL:
    case BARN_U8: return stored[0];
    case BARN_I8: return (int8_t)stored[0];
    case BARN_I16: return (int16_t)(stored[0] << 8 | stored[1]);
    case BARN_U16: return stored[0] << 8 | stored[1];
    case BARN_I32: return (int32_t)barn_load_be32(stored);
    case BARN_U32: return barn_load_be32(stored);
    case BARN_I64:
    case BARN_U64: return (int64_t)barn_load_be64(stored);
    default: { /* ROOT 3 and 4 count entries in doubles */
        double value = root_number_real(type, stored);
        return value >= 0 && value < 0x1p62 ? (int64_t)value : -1;
    }
    }
}

double root_number_real(barn_type type, const uint8_t *stored) {
    if (type == BARN_F32) return float_from_bits(barn_load_be32(stored));
    if (type != BARN_F64) return (double)root_number_integer(type, stored);
    uint64_t bits = barn_load_be64(stored);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
