/* reader.h - what the ways of reading a tree's columns share. */
#ifndef BARN_FORMAT_ROOT_READER_H
#define BARN_FORMAT_ROOT_READER_H

#include "format/root/basket.h"
#include "format/root/tree.h"

enum { ROOT_MOST_ITEMS = 1 << 28 }; /* at one level of one read */

typedef struct root_counter root_counter;

typedef enum {
    ROOT_READ_WALK,
    ROOT_READ_FIXED,   /* every entry has the same numbers at the same place */
    ROOT_READ_COUNTED, /* an entry is nothing but as many items as its counter says */
    ROOT_READ_VECTOR,  /* an entry is a std::vector of numbers */
} root_method;

/* One column of a reader, and the memory that it hands out. */
typedef struct {
    const root_column *column;
    root_method method;
    const root_shape *item;          /* FIXED and COUNTED: a number, or an array of them */
    size_t item_start, entry_size;   /* FIXED */
    root_track *track, *inner_track; /* columns of one branch share its track */
    root_counter *counter;           /* or NULL */
    barn_buffer offsets[BARN_MAX_DEPTH + 1], values;
} root_slot;

/* The lengths that a leaf or branch gives to others, as running totals over a window of entries.
 * The window covers whole baskets of those others, so each basket's size is checked against its counts. */
struct root_counter {
    root_slot slot;
    bool covered; /* the window holds the current partition */
    uint64_t first, end;
    barn_buffer sums; /* end - first + 1 */
    uint64_t offsets_first;
    barn_buffer offsets; /* from 0, for the rows last asked for: all columns of a collection get the very same */
};

/* Rows to read, with `first` counted from the start of the tree. */
typedef struct {
    barn_rows rows;
    barn_buffer *scratch;
    const uint8_t **marks; /* see root_member */
} root_request;

/* Each fills the arrays of `out`. */
bool root_read_fixed(root_slot *slot, const root_request *request, barn_column *out, barn_error *err);
bool root_read_vector(root_slot *slot, const root_request *request, barn_column *out, barn_error *err);
bool root_read_walk(root_slot *slot, const root_request *request, barn_column *out, barn_error *err);
/* If a basket disagrees with the counter, this changes the slot's method to ROOT_READ_WALK and reads nothing. */
bool root_read_counted(root_slot *slot, const root_request *request, barn_column *out, barn_error *err);

/* Chooses the fastest method that suits the slot's column. */
void root_slot_choose_method(root_slot *slot);
void root_slot_clear(root_slot *slot);

/* Makes the window hold the given entries. */
bool root_counter_cover(root_counter *counter, uint64_t first, uint64_t end, const root_request *request,
                        barn_error *err);
const uint32_t *root_counter_offsets(root_counter *counter, const barn_rows *rows, barn_error *err);

/* The running totals from the start of a track's basket on; NULL if the window does not hold the basket. */
static inline const uint32_t *root_counter_sums(const root_counter *counter, const root_track *track) {
    if (!counter || track->first < counter->first || track->end > counter->end) return NULL;
    return (const uint32_t *)counter->sums.data + (track->first - counter->first);
}

static inline bool root_check_items(uint64_t items, barn_error *err) {
    return items <= ROOT_MOST_ITEMS ||
           barn_fail(err, BARN_ERROR_LIMIT, "one batch of events holds %" PRIu64 " values; the limit is 2^28", items);
}

#endif
