/* ops.h - every operation of a plan, listed once.
 *
 * An operation runs over lanes: a block of events, of objects or of combinations. A lane holds a B (a byte, 0 or 1),
 * an I (int64_t; also positions, unsigned numbers and the numbers of strings) or an F (double). Lane-wise operations
 * never fail and accept any bits: what may go wrong is computed as a B, and handed to CHECK. */
#ifndef BARN_ENGINE_GRAPH_OPS_H
#define BARN_ENGINE_GRAPH_OPS_H

#include "base/maths.h"
#include <stdint.h>

typedef enum { LANE_B, LANE_I, LANE_F } lane_type;
typedef uint8_t lane_B;
typedef int64_t lane_I;
typedef double lane_F;

typedef union {
    lane_I i;
    lane_B b;
    lane_F f;
    const void *pointer;
} immediate;

/* Where pt is 0, ROOT stores pz plus or minus this as eta. */
enum { BEAM_ETA = 22756 };

/* pt sinh(eta), which is NaN for a particle along the beam: its pz is then in eta. The lower bound leaves room for an
 * eta that was rounded for storage, and the upper one keeps out TLorentzVector's 1e11, which holds no pz. */
static inline double pz_or_beam(double pz, double eta) {
    double size = __builtin_fabs(eta), beam = eta - __builtin_copysign(BEAM_ETA, eta);
    return (__builtin_isnan(pz) & (size > BEAM_ETA - 256) & (size < 1e9)) ? beam : pz;
}

/* The sign and payload of a computed NaN depend on the CPU, so nothing that shows them may see more than this one. */
static inline double one_nan(double x) { return x == x ? x : __builtin_nan(""); }

/* clang-format off */

/* Operations that the compiler vectorises: X(name, result, operand, expression of a). */
#define UNARY_OPS(X) \
    X(NOT, B, B, a ^ 1) \
    X(BOOL_TO_INT, I, B, a) \
    X(INT_TO_FLOAT, F, I, (double)a) \
    X(UINT_TO_FLOAT, F, I, (double)(uint64_t)a) \
    X(FLOAT_TO_INT, I, F, (int64_t)(fabs(a) < 0x1p63 ? a : -0x1p63)) \
    X(FLOAT_BITS, I, F, ((immediate){.f = one_nan(a)}).i) \
    X(ONE_NAN, F, F, one_nan(a)) \
    X(FNEG, F, F, -a) \
    X(FABS, F, F, fabs(a)) \
    X(SQUARE, F, F, a * a) \
    X(SQRT, F, F, sqrt(a)) \
    X(FLOOR, F, F, floor(a)) \
    X(CEIL, F, F, ceil(a)) \
    X(TRUNC, F, F, trunc(a)) \
    X(RINT, F, F, rint(a))

/* X(name, result, type of a, type of b, expression). */
#define BINARY_OPS(X) \
    X(AND, B, B, B, a & b) \
    X(OR, B, B, B, a | b) \
    X(XOR, B, B, B, a ^ b) \
    X(FADD, F, F, F, a + b) \
    X(FSUB, F, F, F, a - b) \
    X(FMUL, F, F, F, a * b) \
    X(FDIV, F, F, F, a / b) \
    X(COPYSIGN, F, F, F, copysign(a, one_nan(b))) \
    X(OR_BEAM, F, F, F, pz_or_beam(a, b)) \
    X(FLT, B, F, F, a < b) \
    X(FLE, B, F, F, a <= b) \
    X(FEQ, B, F, F, a == b) \
    X(IADD, I, I, I, (uint64_t)a + (uint64_t)b) \
    X(ISUB, I, I, I, (uint64_t)a - (uint64_t)b) \
    X(IMUL, I, I, I, (uint64_t)a * (uint64_t)b) \
    X(IAND, I, I, I, a & b) \
    X(IOR, I, I, I, a | b) \
    X(IXOR, I, I, I, a ^ b) \
    X(IMIN, I, I, I, a < b ? a : b) \
    X(IMAX, I, I, I, a > b ? a : b) \
    X(SHL, I, I, I, (uint64_t)b < 64 ? (uint64_t)a << (b & 63) : 0) \
    X(SHR, I, I, I, a >> ((uint64_t)b < 64 ? b : 63)) \
    X(USHR, I, I, I, (uint64_t)b < 64 ? (uint64_t)a >> (b & 63) : 0) \
    X(ILT, B, I, I, a < b) \
    X(ULT, B, I, I, (uint64_t)a < (uint64_t)b) \
    X(IEQ, B, I, I, a == b) \
    X(MIX, I, I, I, mix(a, b))

/* Operations done one lane at a time, in scalar.c; the same form. The counts give -1 where they overflow. */
#define SCALAR_OPS(X) \
    X(IADD_OVERFLOWS, B, I, I, __builtin_add_overflow(a, b, &(int64_t){0})) \
    X(ISUB_OVERFLOWS, B, I, I, __builtin_sub_overflow(a, b, &(int64_t){0})) \
    X(IMUL_OVERFLOWS, B, I, I, __builtin_mul_overflow(a, b, &(int64_t){0})) \
    X(IPOW_OVERFLOWS, B, I, I, !integer_power(a, b, &(int64_t){0})) \
    X(IPOW, I, I, I, wrapped_power(a, b)) \
    X(IDIV, I, I, I, floor_quotient(a, b)) \
    X(IMOD, I, I, I, (uint64_t)a - (uint64_t)floor_quotient(a, b) * (uint64_t)b) \
    X(UDIV, I, I, I, b ? (uint64_t)a / (uint64_t)b : 0) \
    X(UMOD, I, I, I, b ? (uint64_t)a % (uint64_t)b : 0) \
    X(GCD, I, I, I, common_divisor(a, b)) \
    X(ISQRT, I, I, I, integer_root(a + 0 * b)) \
    X(COUNT_COMBINATIONS, I, I, I, count_tuples(a, b, false)) \
    X(COUNT_PERMUTATIONS, I, I, I, count_tuples(a, b, true)) \
    X(INT_ORDER, F, I, F, int_order(a, b)) \
    X(UINT_ORDER, F, I, F, uint_order(a, b)) \
    X(FLOOR_DIVIDE, F, F, F, float_floor_quotient(a, b)) \
    X(MODULO, F, F, F, float_modulo(a, b)) \
    X(FMOD, F, F, F, fmod(a, b)) \
    X(REMAINDER, F, F, F, remainder(a, b)) \
    X(NEXTAFTER, F, F, F, nextafter(a, b)) \
    X(LDEXP, F, F, I, ldexp(a, (int)CLAMP(b, -5000, 5000))) \
    X(ROUND_DIGITS, F, F, I, round_digits(a, b))

/* UNARY_MATHS and BINARY_MATHS are in base/maths.h. */

/* What fuse.c makes of two operations: X(name, result, type of the operands, their number, the outer operation, which of
 * its operands is the inner one, the inner one, expression of a, b, c, d). Each rounds just as the two would. */
#define FUSED_OPS(X) \
    X(ADD_SQUARE, F, F, 2, FADD, 1, SQUARE, a + b * b) \
    X(TWO_SQUARES, F, F, 2, ADD_SQUARE, 0, SQUARE, a * a + b * b) \
    X(THREE_SQUARES, F, F, 3, ADD_SQUARE, 0, TWO_SQUARES, a * a + b * b + c * c) \
    X(LENGTH_2D, F, F, 2, SQRT, 0, TWO_SQUARES, sqrt(a * a + b * b)) \
    X(SQUARE_LESS, F, F, 2, FSUB, 0, SQUARE, a * a - b) \
    X(INTERVAL, F, F, 4, SQUARE_LESS, 1, THREE_SQUARES, a * a - (b * b + c * c + d * d)) \
    X(ROOT_OF_SIZE, F, F, 1, SQRT, 0, FABS, sqrt(fabs(a))) \
    X(SIGNED_ROOT, F, F, 2, COPYSIGN, 0, ROOT_OF_SIZE, copysign(sqrt(fabs(a)), one_nan(b))) \
    X(DISTANCE, F, F, 2, FABS, 0, FSUB, fabs(a - b)) \
    X(SIZE_BELOW, B, F, 2, FLT, 0, FABS, fabs(a) < b) \
    X(ADD_THREE, F, F, 3, FADD, 0, FADD, a + b + c) \
    X(ADD_PRODUCT, F, F, 3, FADD, 1, FMUL, a + b * c) \
    X(LESS_PRODUCT, F, F, 3, FSUB, 1, FMUL, a - b * c) \
    X(MULTIPLY_THREE, F, F, 3, FMUL, 0, FMUL, a * b * c) \
    X(LONGITUDINAL, F, F, 3, OR_BEAM, 0, FMUL, pz_or_beam(a * b, c)) \
    X(ROUND_PRODUCT, F, F, 2, RINT, 0, FMUL, rint(a * b)) \
    X(WRAP, F, F, 4, LESS_PRODUCT, 1, ROUND_PRODUCT, a - rint(b * c) * d) \
    X(BIT_FIELD, I, I, 3, IAND, 0, USHR, ((uint64_t)b < 64 ? (uint64_t)a >> (b & 63) : 0) & c) \
    X(ADD_BIT_FIELD, I, I, 4, IADD, 1, BIT_FIELD, (uint64_t)a + (((uint64_t)c < 64 ? (uint64_t)b >> (c & 63) : 0) & d)) \
    X(ADD_LOW_BITS, I, I, 3, IADD, 1, IAND, (uint64_t)a + (uint64_t)(b & c)) \
    X(ADD_HIGH_BITS, I, I, 3, IADD, 1, USHR, (uint64_t)a + ((uint64_t)c < 64 ? (uint64_t)b >> (c & 63) : 0)) \
    X(ADD_DIFFERENCE, I, I, 3, IADD, 1, ISUB, (uint64_t)a + (uint64_t)b - (uint64_t)c)

/* All else. A "position" counts the elements of one list level of a batch, or of an array; one that is out of range
 * reads an unspecified value. An "array" holds the items of a list for all lanes of its scope, end to end. */
#define OTHER_OPS(X) \
    X(SELECT)       /* (condition, a, b) */ \
    X(CONSTANT) \
    X(TABLE)        /* a constant array */ \
    X(VARIATION)    /* whether the variation is one of a set; it is resolved before the plan is made */ \
    X(BROADCAST)    /* (constant) in every lane */ \
    X(INDEX)        /* the event's row in the batch, or the item's index in its loop */ \
    X(OWNER)        /* each lane's lane in the parent scope; (condition) for a filter, (count) for a loop */ \
    X(ITEM)         /* (start, in the parent of a loop): that plus the item's index */ \
    X(STATE)        /* (first value) of what a loop carries from round to round */ \
    X(REAL)         /* in a loop that goes across: the lane is an item, and no padding */ \
    X(GATHER)       /* (value of an outer scope, its lanes) */ \
    X(WHERE)        /* (condition): the list of the lanes where it holds, for FILLS */ \
    X(CHECK)        /* (value, failed, row, details...): the value, or an error */ \
    X(CALL)         /* (row, arguments...) of a function from outside */ \
    X(RESULT)       /* (a CALL with several results): one of them */ \
    X(ENTRY)        /* (row) */ \
    X(LOAD)         /* (position) in a view */ \
    X(PRESENT)      /* (position): the value is not missing */ \
    X(START)        /* (position): where the list's items start */ \
    X(LENGTH)       /* (position) */ \
    X(AT)           /* (array, position) */ \
    X(AT_SUM)       /* (array of F, two or three positions): the sum of its values there */ \
    X(AT_MASS)      /* (arrays of e, px, py and pz, two or three positions): the mass of the sum there */ \
    X(TRIPLET_MASS) /* (those arrays; a list's start and length, in the parent of a loop; owner, rank): likewise */ \
    X(BIN)          /* (x): its bin on an axis, 0 being underflow; x is a string for categories */ \
    X(COMBINATION)  /* (n, rank): the k indices, packed */ \
    X(PERMUTATION)  /* (n, rank) */ \
    X(TEXT_ORDER)   /* (a, b): negative, 0 or positive */ \
    X(TEXT_STARTS)  /* (text, part) */ \
    X(TEXT_ENDS)    /* (text, part) */ \
    X(TEXT_HOLDS)   /* (text, part) */ \
    X(TEXT_LENGTH)  /* (text) */ \
    X(STARTS)       /* (count): the sum of the counts of earlier lanes */ \
    X(ARRAY_STARTS) /* (array of counts): likewise */ \
    X(GROUP)        /* (array of owners): the positions, stably sorted by owner */ \
    X(SORT)         /* (array of keys, array of "is not None", count): each lane's indices in sorted order */ \
    /* Sinks run in an inner scope and leave their result in an outer one: (owner there, operands...). */ \
    X(SCATTER)      /* (value): the last lane's, or 0 */ \
    X(SUM)          /* (value): integers give INT64_MIN where they overflow */ \
    X(ANY)          /* (condition) */ \
    X(COUNT)        /* (condition) */ \
    X(BEST)         /* (key, value): the value of the first lane with the least or greatest key */ \
    X(FOLD)         /* (first, in the outer scope; terms...): see fold_kind */ \
    X(FOLD_ACROSS)  /* (first, mask, terms...): the same in a loop that goes across, for the lanes of the mask */ \
    X(BEST_ACROSS)  /* (mask, key, value) */ \
    X(COLLECT)      /* (value): an array */ \
    /* Effects are sinks into the result. */ \
    X(DEMAND)       /* (check): does nothing, but makes it run */ \
    X(FILL)         /* (cell[, weight, row]) */ \
    X(FILL_EACH)    /* (weight, row, layer, then for each axis its bin, or a label if it grows) */ \
    X(CUT)          /* ([weight]) */ \
    X(SUMMARIZE)    /* (weight, row, features...[, group]) */ \
    X(FILLS)        /* (weight or true, row, then a cell and a WHERE for each histogram) */ \
    X(GENERATOR)    /* (weight, row): the sum of generator weights */ \
    X(ROWS)         /* (arrays...): see row_layout */ \
    /* Steps that the scheduler adds. */ \
    X(READ) X(PATTERN) X(RESET) X(LOOP) X(ROUNDS)

/* clang-format on */

#define OP_ENUMERATOR(NAME, ...) OP_##NAME,
#define PLAIN_ENUMERATOR(NAME) OP_##NAME,
#define LANEWISE_OPS(X) UNARY_OPS(X) BINARY_OPS(X) SCALAR_OPS(X) UNARY_MATHS(X) BINARY_MATHS(X) FUSED_OPS(X)
typedef enum { LANEWISE_OPS(OP_ENUMERATOR) OTHER_OPS(PLAIN_ENUMERATOR) } opcode;

/* What a FOLD does with each term in turn. The last two are Python's min(term, total) and max(term, total). */
typedef enum { FOLD_SUM, FOLD_PRODUCT, FOLD_LAST, FOLD_MIN, FOLD_MAX, FOLD_KINDS } fold_kind;
enum { MAX_FOLD_TERMS = 16 };
/* The immediate of a COLLECT whose value is each lane's lane in the array's scope. */
enum { COLLECT_LANES = 1 };

enum { LANEWISE_COUNT = OP_SELECT + 1 };

static inline int op_is_lanewise(opcode op) { return op <= OP_SELECT; }
static inline int op_is_sink(opcode op) { return op >= OP_SCATTER && op <= OP_ROWS; }
static inline int op_is_effect(opcode op) { return op >= OP_DEMAND && op <= OP_ROWS; }
static inline int op_is_fold(opcode op) { return op == OP_FOLD || op == OP_FOLD_ACROSS; }
static inline int op_goes_across(opcode op) { return op == OP_FOLD_ACROSS || op == OP_BEST_ACROSS; }
static inline int op_fills_output(opcode op) { return op >= OP_FILL && op <= OP_SUMMARIZE; }
static inline int op_reads_view(opcode op) { return op >= OP_LOAD && op <= OP_LENGTH; }
/* How many of its `count` inputs, the last ones, are positions to fetch by. */
static inline uint32_t op_positions(opcode op, uint32_t count) {
    if (op == OP_GATHER || op == OP_AT || op == OP_AT_SUM) return count - 1;
    return op_reads_view(op) ? 1 : 0;
}

#endif
