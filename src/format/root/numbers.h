/* numbers.h - ROOT's stored numbers: big-endian, and perhaps packed as Double32_t or Float16_t. */
#ifndef BARN_FORMAT_ROOT_NUMBERS_H
#define BARN_FORMAT_ROOT_NUMBERS_H

#include "base/base.h"

typedef enum {
    ROOT_PLAIN,
    ROOT_AS_FLOAT,  /* a double kept as a float */
    ROOT_SCALED,    /* 32 bits: lowest + n / factor */
    ROOT_TRUNCATED, /* 8 bits of exponent, then 16 that hold the sign and `mantissa_bits` */
} root_packing;

typedef struct {
    barn_type type;
    uint32_t width; /* stored bytes */
    root_packing packing;
    int mantissa_bits;
    double lowest, factor;
} root_number;

/* Describes one of ROOT's type codes; false if it is no number. A packed type's `title` may give "[low,high,bits]". */
bool root_number_describe(int code, const char *title, root_number *number);
/* The code of a C++ or ROOT type name, or 0. */
int root_number_code(const char *type_name);

/* Turns stored numbers into `number->type`. The arrays do not overlap. */
void root_numbers_decode(const root_number *number, const uint8_t *stored, size_t count, void *values);

/* One plain stored number. */
int64_t root_number_integer(barn_type type, const uint8_t *stored);
double root_number_real(barn_type type, const uint8_t *stored);

#endif
