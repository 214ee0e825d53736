/* decode.c - the column encodings. The loops are written for the compiler to vectorise.
 * A split page holds the first byte of every element, then every second byte, and so on. */
#include "format/rntuple/decode.h"
#include "column/offsets.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

typedef enum { PLAIN, SPLIT, ZIGZAG /* and split */, BITS, TRUNCATED, QUANTISED } packing;

static const struct column_type {
    rntuple_content content;
    barn_type type;
    uint8_t min_bits, max_bits;
    packing packing;
} column_types[] = {
    [0x00] = {RNTUPLE_INTEGER, BARN_BOOL, 1, 1, BITS},    [0x01] = {RNTUPLE_INTEGER, BARN_U8, 8, 8, PLAIN},
    [0x02] = {RNTUPLE_INTEGER, BARN_I8, 8, 8, PLAIN},     [0x03] = {RNTUPLE_INTEGER, BARN_I8, 8, 8, PLAIN},
    [0x04] = {RNTUPLE_INTEGER, BARN_U8, 8, 8, PLAIN},     [0x05] = {RNTUPLE_INTEGER, BARN_I16, 16, 16, PLAIN},
    [0x06] = {RNTUPLE_INTEGER, BARN_U16, 16, 16, PLAIN},  [0x07] = {RNTUPLE_INTEGER, BARN_I32, 32, 32, PLAIN},
    [0x08] = {RNTUPLE_INTEGER, BARN_U32, 32, 32, PLAIN},  [0x09] = {RNTUPLE_INTEGER, BARN_I64, 64, 64, PLAIN},
    [0x0A] = {RNTUPLE_INTEGER, BARN_U64, 64, 64, PLAIN},  [0x0B] = {RNTUPLE_REAL, BARN_F32, 16, 16, PLAIN},
    [0x0C] = {RNTUPLE_REAL, BARN_F32, 32, 32, PLAIN},     [0x0D] = {RNTUPLE_REAL, BARN_F64, 64, 64, PLAIN},
    [0x0E] = {RNTUPLE_INDEX, BARN_U32, 32, 32, PLAIN},    [0x0F] = {RNTUPLE_INDEX, BARN_U32, 64, 64, PLAIN},
    [0x10] = {RNTUPLE_SWITCH, BARN_U32, 96, 96, PLAIN},   [0x11] = {RNTUPLE_INTEGER, BARN_I16, 16, 16, ZIGZAG},
    [0x12] = {RNTUPLE_INTEGER, BARN_U16, 16, 16, SPLIT},  [0x13] = {RNTUPLE_INTEGER, BARN_I32, 32, 32, ZIGZAG},
    [0x14] = {RNTUPLE_INTEGER, BARN_U32, 32, 32, SPLIT},  [0x15] = {RNTUPLE_INTEGER, BARN_I64, 64, 64, ZIGZAG},
    [0x16] = {RNTUPLE_INTEGER, BARN_U64, 64, 64, SPLIT},  [0x17] = {RNTUPLE_REAL, BARN_F32, 16, 16, SPLIT},
    [0x18] = {RNTUPLE_REAL, BARN_F32, 32, 32, SPLIT},     [0x19] = {RNTUPLE_REAL, BARN_F64, 64, 64, SPLIT},
    [0x1A] = {RNTUPLE_INDEX, BARN_U32, 32, 32, SPLIT},    [0x1B] = {RNTUPLE_INDEX, BARN_U32, 64, 64, SPLIT},
    [0x1C] = {RNTUPLE_REAL, BARN_F32, 10, 31, TRUNCATED}, [0x1D] = {RNTUPLE_REAL, BARN_F32, 1, 32, QUANTISED},
};

rntuple_content rntuple_encoding_content(const rntuple_encoding *encoding) {
    if (encoding->code >= G_N_ELEMENTS(column_types)) return RNTUPLE_UNKNOWN;
    const struct column_type *type = &column_types[encoding->code];
    return encoding->bits >= type->min_bits && encoding->bits <= type->max_bits ? type->content : RNTUPLE_UNKNOWN;
}

barn_type rntuple_encoding_type(const rntuple_encoding *encoding) { return column_types[encoding->code].type; }

#define DEFINE_KERNELS(BYTES, T)                                                                                       \
    BARN_VECTORISED static void unsplit_##BYTES(const uint8_t *restrict in, size_t stride, size_t count,               \
                                                uint8_t *restrict out) {                                               \
        for (size_t i = 0; i < count; i++)                                                                             \
            for (size_t byte = 0; byte < BYTES; byte++) out[i * BYTES + byte] = in[byte * stride + i];                 \
    }                                                                                                                  \
    static void unzigzag_##BYTES(T *values, size_t count) {                                                            \
        for (size_t i = 0; i < count; i++) values[i] = (T)(values[i] >> 1 ^ -(values[i] & 1));                         \
    }
DEFINE_KERNELS(2, uint16_t)
DEFINE_KERNELS(4, uint32_t)
DEFINE_KERNELS(8, uint64_t)

static void gather(packing how, size_t width, const uint8_t *page, size_t total, size_t first, size_t count,
                   void *out) {
    if (how == PLAIN) {
        memcpy(out, page + first * width, count * width);
        return;
    }
    /* The page has left the nearer caches, and each byte's plane is a stream of its own: fetch for the next batch. */
    for (size_t byte = 0; byte < width; byte++)
        for (size_t i = first + count; i < MIN(total, first + 2 * count); i += 64)
            __builtin_prefetch(page + byte * total + i, 0, 2);
    if (width == 2)
        unsplit_2(page + first, total, count, out);
    else if (width == 4)
        unsplit_4(page + first, total, count, out);
    else
        unsplit_8(page + first, total, count, out);
    if (how == ZIGZAG && width == 2) unzigzag_2(out, count);
    if (how == ZIGZAG && width == 4) unzigzag_4(out, count);
    if (how == ZIGZAG && width == 8) unzigzag_8(out, count);
}

static void unpack_bools(const uint8_t *page, size_t first, size_t count, uint8_t *out) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint16_t pair;
        memcpy(&pair, page + (first + i) / 8, sizeof pair);
        /* Byte k keeps bit k of the eight, and the addition carries it to the byte's top. */
        uint64_t spread = (uint8_t)(pair >> first % 8) * UINT64_C(0x0101010101010101) & UINT64_C(0x8040201008040201);
        spread = (spread + UINT64_C(0x7f7f7f7f7f7f7f7f)) >> 7 & UINT64_C(0x0101010101010101);
        memcpy(out + i, &spread, sizeof spread);
    }
    for (; i < count; i++) out[i] = page[(first + i) / 8] >> (first + i) % 8 & 1;
}

static uint32_t packed_at(const uint8_t *page, unsigned bits, size_t index) {
    uint64_t word;
    memcpy(&word, page + index * bits / 8, sizeof word);
    return (uint32_t)(word >> index * bits % 8 & ((UINT64_C(1) << bits) - 1));
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A half's exponent and mantissa, moved into a float's, stand for its value divided by 2^112. */
static float float_from_half(uint16_t half) {
    uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13;
    float value =
        (half & 0x7c00) != 0x7c00 ? float_from_bits(magnitude) * 0x1p112F : float_from_bits(magnitude | 0x7f800000);
    return half & 0x8000 ? -value : value;
}

enum { BLOCK = 256 };

/* The reals that are not stored as the type that they are read as. At most BLOCK of them. */
static void widen_reals(const rntuple_encoding *encoding, const uint8_t *page, size_t total, size_t first, size_t count,
                        double *out) {
    packing how = column_types[encoding->code].packing;
    unsigned bits = encoding->bits;
    if (how == TRUNCATED) {
        for (size_t i = 0; i < count; i++) out[i] = float_from_bits(packed_at(page, bits, first + i) << (32 - bits));
    } else if (how == QUANTISED) {
        double step = (encoding->high - encoding->low) / (double)((UINT64_C(1) << bits) - 1);
        for (size_t i = 0; i < count; i++) out[i] = packed_at(page, bits, first + i) * step + encoding->low;
    } else if (bits == 16) {
        uint16_t halves[BLOCK];
        gather(how, sizeof *halves, page, total, first, count, halves);
        for (size_t i = 0; i < count; i++) out[i] = float_from_half(halves[i]);
    } else {
        float singles[BLOCK];
        gather(how, sizeof *singles, page, total, first, count, singles);
        for (size_t i = 0; i < count; i++) out[i] = singles[i];
    }
}

static void convert_reals(const rntuple_encoding *encoding, barn_type type, const uint8_t *page, size_t total,
                          size_t first, size_t count, void *out) {
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t size = MIN(BLOCK, count - done);
        double wide[BLOCK];
        widen_reals(encoding, page, total, first + done, size, type == BARN_F64 ? (double *)out + done : wide);
        for (size_t i = 0; i < size && type == BARN_F32; i++) ((float *)out)[done + i] = (float)wide[i];
    }
}

void rntuple_decode(const rntuple_encoding *encoding, barn_type type, const uint8_t *page, size_t total, size_t first,
                    size_t count, void *out) {
    const struct column_type *stored = &column_types[encoding->code];
    if (stored->packing == BITS)
        unpack_bools(page, first, count, out);
    else if (stored->content == RNTUPLE_REAL &&
             (stored->packing == QUANTISED || encoding->bits != 8 * barn_type_size(type)))
        convert_reals(encoding, type, page, total, first, count, out);
    else
        gather(stored->packing, encoding->bits / 8, page, total, first, count, out);
}

static bool is_zero(const uint8_t *bytes, size_t size) {
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

bool rntuple_decode_indices(const rntuple_encoding *encoding, const uint8_t *page, size_t total, uint32_t *out) {
    size_t width = encoding->bits / 8;
    if (column_types[encoding->code].packing == PLAIN) {
        uint32_t high = 0;
        for (size_t i = 0; i < total; i++) memcpy(&out[i], page + i * width, sizeof *out);
        for (size_t i = 0; i < total && width == 8; i++) high |= packed_at(page, 32, 2 * i + 1);
        return high == 0;
    }
    uint32_t sum = 0;
    for (size_t done = 0; done < total; done += BLOCK) {
        size_t count = MIN(BLOCK, total - done);
        unsplit_4(page + done, total, count, (uint8_t *)(out + done));
        sum = barn_offsets_accumulate(out + done, count, sum, out + done);
    }
    return width == 4 || is_zero(page + 4 * total, 4 * total);
}
