/* fast_float.cc - the C face of fast_float, which rounds as strtod does in a fifth of the time. */
#include <fast_float/fast_float.h>

extern "C" bool barn_csv_parse_double(const char *begin, const char *end, char mark, double *value) {
    fast_float::parse_options options(fast_float::chars_format::general, mark);
    auto parsed = fast_float::from_chars_advanced(begin, end, *value, options);
    return parsed.ec != std::errc::invalid_argument && parsed.ptr == end;
}
