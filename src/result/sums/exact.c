/* exact.c - see exact.h. */
#include "result/sums/exact.h"
#include "result/sums/limbs.h"
#include <math.h>

enum {
    MAX_PENDING = 1 << 29, /* each addition moves a digit by less than 2^33 */
    HIGHEST_POSITION = 2045,
    MAX_BITS = HIGHEST_POSITION + 53 + 64, /* of 2^64 terms */
    SAMPLED_VALUES = 16,
    EXPONENT_SIZE = 8,
};

/* A digit has 32 bits of room above its own 32, so additions need not carry: they only count towards MAX_PENDING.
 * Afterwards every digit but the top one, which holds the sign, is within 32 bits again. */
static void carry(int64_t digits[BARN_EXACT_DIGITS]) {
    for (int i = 0; i + 1 < BARN_EXACT_DIGITS; i++) {
        digits[i + 1] += digits[i] >> BARN_EXACT_DIGIT_BITS;
        digits[i] &= UINT32_MAX;
    }
}

static void count_additions(barn_exact *sum, uint32_t count) {
    sum->pending += count;
    if (sum->pending < MAX_PENDING) return;
    carry(sum->digits);
    sum->pending = 0;
}

void barn_exact_add_integer(barn_exact *sum, barn_int128 value, int position) {
    /* Four digits of the value, and one that its shift spills into. */
    g_assert(position >= 0 && position / BARN_EXACT_DIGIT_BITS + 4 < BARN_EXACT_DIGITS);
    int64_t *digit = sum->digits + position / BARN_EXACT_DIGIT_BITS, sign = value < 0 ? -1 : 1;
    for (barn_uint128 rest = value < 0 ? -(barn_uint128)value : (barn_uint128)value; rest; digit++) {
        uint64_t piece = (uint64_t)(uint32_t)rest << position % BARN_EXACT_DIGIT_BITS;
        digit[0] += sign * (uint32_t)piece;
        digit[1] += sign * (uint32_t)(piece >> BARN_EXACT_DIGIT_BITS);
        rest >>= BARN_EXACT_DIGIT_BITS;
    }
    count_additions(sum, 1);
}

int barn_window_position(double largest) {
    int position;
    barn_double_split(largest == 0 ? 1 : largest, &position);
    return CLAMP(position - 52, 0, HIGHEST_POSITION + 1 - BARN_WINDOW_SHIFTS);
}

static G_GNUC_NO_INLINE void add_one(barn_exact *sum, double value) {
    int position;
    int64_t significand = barn_double_split(value, &position);
    if (isfinite(value))
        barn_exact_add_integer(sum, significand, position);
    else
        sum->infinities |= barn_infinity_bits(value);
}

static void add_one_by_one(barn_exact *sum, int position, size_t n, const double *values) {
    barn_int128 window = 0;
    for (size_t i = 0; i < n; i++) {
        if (barn_window_add(&window, position, values[i]) || values[i] == 0) continue;
        add_one(sum, values[i]);
        barn_exact_add_integer(sum, window, position); /* it may have been full */
        window = 0;
    }
    barn_exact_add_integer(sum, window, position);
}

void barn_exact_add(barn_exact *sum, size_t n, const double *values) {
    if (!values) {
        barn_exact_add_integer(sum, n, BARN_POSITION_OF_ONE);
        return;
    }
    /* A poor guess at the window costs speed alone: what does not fit goes to the digits. */
    double largest = 0;
    for (size_t i = 0; i < MIN(n, SAMPLED_VALUES); i++)
        if (fabs(values[i]) > largest) largest = fabs(values[i]);
    int position = barn_window_position(largest);
    for (size_t first = 0; first < n; first += BARN_LIMB_TERMS) {
        size_t count = MIN(n - first, BARN_LIMB_TERMS);
        barn_limbs limbs = {0};
        if (barn_limbs_sum(&limbs, position, count, values + first))
            barn_exact_add_integer(sum, barn_limbs_join(limbs), position);
        else
            add_one_by_one(sum, position, count, values + first);
    }
}

void barn_exact_merge(barn_exact *into, const barn_exact *from) {
    g_assert(into->pending < MAX_PENDING && from->pending < MAX_PENDING); /* so no digit overflows */
    for (int i = 0; i < BARN_EXACT_DIGITS; i++) into->digits[i] += from->digits[i];
    into->infinities |= from->infinities;
    count_additions(into, from->pending + 1);
}

bool barn_exact_magnitude(const barn_exact *sum, uint32_t digits[BARN_EXACT_DIGITS]) {
    int64_t carried = 0;
    for (int i = 0; i < BARN_EXACT_DIGITS; i++) {
        carried += sum->digits[i];
        digits[i] = (uint32_t)carried;
        carried >>= BARN_EXACT_DIGIT_BITS;
    }
    if (carried >= 0) return false;
    /* The digits are the two's complement of a negative sum. */
    uint64_t complement = 1;
    for (int i = 0; i < BARN_EXACT_DIGITS; i++) {
        complement += (uint32_t)~digits[i];
        digits[i] = (uint32_t)complement;
        complement >>= BARN_EXACT_DIGIT_BITS;
    }
    return true;
}

bool barn_digits_span(const uint32_t digits[BARN_EXACT_DIGITS], int *lowest, int *highest) {
    int top = BARN_EXACT_DIGITS - 1, bottom = 0;
    while (top >= 0 && !digits[top]) top--;
    if (top < 0) return false;
    while (!digits[bottom]) bottom++;
    *lowest = bottom * BARN_EXACT_DIGIT_BITS + __builtin_ctz(digits[bottom]);
    *highest = top * BARN_EXACT_DIGIT_BITS + 31 - __builtin_clz(digits[top]);
    return true;
}

uint64_t barn_digits_at(const uint32_t digits[BARN_EXACT_DIGITS], int position) {
    barn_uint128 bits = 0;
    int first = position / BARN_EXACT_DIGIT_BITS;
    for (int i = MIN(first + 2, BARN_EXACT_DIGITS - 1); i >= first; i--)
        bits = bits << BARN_EXACT_DIGIT_BITS | digits[i];
    return (uint64_t)(bits >> position % BARN_EXACT_DIGIT_BITS);
}

double barn_exact_round(const barn_exact *sum, bool *inexact) {
    static const double not_finite[] = {0, INFINITY, -INFINITY, NAN};
    if (sum->infinities) return not_finite[sum->infinities & BARN_EXACT_NAN];
    uint32_t digits[BARN_EXACT_DIGITS];
    bool negative = barn_exact_magnitude(sum, digits);
    int lowest, highest;
    if (!barn_digits_span(digits, &lowest, &highest)) return 0;
    /* The last of the top 64 bits stands for all below it, so the one conversion rounds as the whole would. */
    int position = MAX(highest - 63, 0);
    double rounded =
        ldexp((double)(barn_digits_at(digits, position) | (lowest < position)), position - BARN_POSITION_OF_ONE);
    if (inexact) *inexact |= highest - lowest >= 53 || isinf(rounded);
    return negative ? -rounded : rounded;
}

static const char *const infinity_names[] = {NULL, "inf", "-inf", "nan"};
static const char hexadecimal[] = "0123456789abcdef";

/* Writes backwards from `end`, and returns the start. */
static char *prepend_exponent(char *end, int position) {
    int exponent = position - BARN_POSITION_OF_ONE;
    char *start = end;
    for (int rest = abs(exponent); rest || start == end; rest /= 10) *--start = (char)('0' + rest % 10);
    if (exponent < 0) *--start = '-';
    *--start = 'p';
    return start;
}

void barn_exact_print(const barn_exact *sum, GString *out) {
    uint32_t digits[BARN_EXACT_DIGITS];
    bool negative = barn_exact_magnitude(sum, digits);
    int lowest, highest;
    if (sum->infinities || !barn_digits_span(digits, &lowest, &highest)) {
        g_string_append(out, sum->infinities ? infinity_names[sum->infinities & BARN_EXACT_NAN] : "0");
        return;
    }
    if (negative) g_string_append_c(out, '-');
    for (int position = highest - (highest - lowest) % 4; position >= lowest; position -= 4)
        g_string_append_c(out, hexadecimal[barn_digits_at(digits, position) & 15]);
    char text[EXPONENT_SIZE], *end = text + sizeof text, *start = prepend_exponent(end, lowest);
    g_string_append_len(out, start, end - start);
}

void barn_window_print(barn_int128 window, int position, GString *out) {
    if (!window) {
        g_string_append_c(out, '0');
        return;
    }
    barn_uint128 magnitude = window < 0 ? -(barn_uint128)window : (barn_uint128)window;
    int zeros = (uint64_t)magnitude ? __builtin_ctzll((uint64_t)magnitude) : 64 + __builtin_ctzll(magnitude >> 64);
    char text[1 + 32 + EXPONENT_SIZE], *end = text + sizeof text, *start = prepend_exponent(end, position + zeros);
    for (magnitude >>= zeros; magnitude; magnitude >>= 4) *--start = hexadecimal[magnitude & 15];
    if (window < 0) *--start = '-';
    g_string_append_len(out, start, end - start);
}

static bool parse_word(const char *word, const char *end, barn_exact *sum) {
    size_t size = (size_t)(end - word);
    if (size == 1 && *word == '0') return true;
    for (uint32_t bits = 1; bits <= BARN_EXACT_NAN; bits++)
        if (size == strlen(infinity_names[bits]) && memcmp(word, infinity_names[bits], size) == 0) {
            sum->infinities = bits;
            return true;
        }
    bool negative = *word == '-';
    word += negative;
    const char *mark = word + strspn(word, hexadecimal);
    if (mark == word || *mark != 'p' || mark + 1 == end) return false;
    char *stop;
    gint64 exponent = g_ascii_strtoll(mark + 1, &stop, 10);
    if (stop != end || exponent < -BARN_POSITION_OF_ONE || exponent > MAX_BITS ||
        exponent + BARN_POSITION_OF_ONE + 4 * (mark - word) > MAX_BITS)
        return false;
    for (int position = (int)exponent + BARN_POSITION_OF_ONE; mark > word; position += 4) {
        int digit = g_ascii_xdigit_value(*--mark);
        barn_exact_add_integer(sum, negative ? -digit : digit, position);
    }
    return true;
}

bool barn_exact_parse(const char **text, barn_exact *sum) {
    *sum = (barn_exact){0};
    const char *word = *text, *end = word + strcspn(word, " ");
    *text = end + (*end == ' ');
    return parse_word(word, end, sum);
}
