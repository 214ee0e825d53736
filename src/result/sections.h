/* sections.h - the outputs of a result as bytes, for archive.h. Numbers, texts, sums and cells are those of
 * sums/pack.h.
 *
 * A section goes through the parts of the result, which are its samples or else the result itself. Each gives a number
 * and so many records. A record's `variation` is 0 for the nominal outputs, and counts the part's variations from 1.
 *
 *   variations   name:text
 *   cuts         variation name:text events weight:sum
 *   regions      variation name:text size: barn_cut's `region`, for the nominal cuts that have one. It may be absent
 *   summaries    variation name:text json:text
 *   histogram    variation axes:text cells; the axes are UHI's array or the members of its object, or empty
 *                if they are those of the last record
 */
#ifndef BARN_RESULT_SECTIONS_H
#define BARN_RESULT_SECTIONS_H

#include "result/state.h"
#include "result/sums/pack.h"

typedef enum {
    BARN_SECTION_VARIATIONS,
    BARN_SECTION_CUTS,
    BARN_SECTION_REGIONS,
    BARN_SECTION_SUMMARIES,
    BARN_SECTION_NOMINAL,
    BARN_SECTION_VARIED,
} barn_section_kind;

typedef struct {
    barn_section_kind kind;
    const char *histogram; /* for the last two kinds */
} barn_section;

static inline size_t barn_part_count(const barn_result *result) { return MAX(result->samples.count, 1); }
static inline barn_result *barn_part_at(const barn_result *result, size_t index) {
    return result->samples.count ? result->samples.entries[index].item : (barn_result *)result;
}

/* Replaces the content of `out`. */
bool barn_section_write(const barn_result *result, barn_section section, barn_buffer *out, barn_error *err);
/* The result has its samples by now, and for all but the first kind its variations too. */
bool barn_section_read(barn_result *result, barn_section section, const barn_buffer *bytes, barn_error *err);

#endif
