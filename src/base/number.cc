/* number.cc - the C face of std::to_chars, which finds the shortest digits twenty times sooner than printf does. */
#include <barn/number.h>
#include <charconv>
#include <cmath>

char *barn_format_double(double value, char text[BARN_NUMBER_SIZE]) {
    double size = std::fabs(value);
    bool is_plain = value == 0 || (size >= 1e-4 && size < 1e15);
    auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
    *std::to_chars(text, text + BARN_NUMBER_SIZE - 1, std::isnan(value) ? size : value, format).ptr = 0;
    return text;
}
